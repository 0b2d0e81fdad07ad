"""Predicted trees as CoNLL-U."""

from ipbp_core.corpus.reading import DEPREL, DEPS, HEAD, ID
from ipbp_core.corpus.sentence import Tree


def with_tree(conllu: str, tree: Tree) -> str:
    """A sentence's block with HEAD and DEPREL from `tree` and DEPS cleared. Everything else is untouched."""
    lines = []
    for line in conllu.split("\n"):
        row = line.split("\t")
        if not line.startswith("#"):
            if row[ID].isdigit():
                word = int(row[ID]) - 1
                row[HEAD], row[DEPREL] = str(tree.governors[word]), tree.labels[word]
            row[DEPS] = "_"
        lines.append("\t".join(row))
    return "\n".join(lines) + "\n\n"
