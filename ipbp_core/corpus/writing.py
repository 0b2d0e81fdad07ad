"""Predicted trees as CoNLL-U."""

import re
from collections.abc import Sequence

from ipbp_core.corpus.blocks import DEPREL, DEPS, HEAD, ID
from ipbp_core.corpus.sentence import Tree

_EMPTY_NODE = re.compile(r"(?m)^[0-9]+\.[0-9]+\t")


def write_conllu(sentences: Sequence[tuple[str, Tree]]) -> str:
    """Each block with HEAD and DEPREL from its tree, and DEPS cleared. Everything else is untouched.

    A file with empty nodes is valid only if all its sentences have an enhanced graph. DEPS then repeats the tree, and
    an empty node, which is not predicted, hangs from the root word as `dep`.
    """
    enhanced = any(_EMPTY_NODE.search(conllu) for conllu, _ in sentences)
    return "".join(_with_tree(conllu, tree, enhanced=enhanced) for conllu, tree in sentences)


def _with_tree(conllu: str, tree: Tree, *, enhanced: bool) -> str:
    lines = []
    for line in conllu.split("\n"):
        row = line.split("\t")
        if not line.startswith("#"):
            row[DEPS] = f"{tree.governors.index(0) + 1}:dep" if "." in row[ID] else "_"
            if row[ID].isdigit():
                word = int(row[ID]) - 1
                row[HEAD] = str(tree.governors[word])
                row[DEPREL] = tree.labels[word]
                row[DEPS] = f"{row[HEAD]}:{row[DEPREL]}" if enhanced else "_"
        lines.append("\t".join(row))
    return "\n".join(lines) + "\n\n"
