"""Roots as other tools write them, turned into the single root of CoNLL-U."""

from collections import Counter
from collections.abc import Sequence

from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.options import ROOT_LABEL

_OF_A_ROOT = (ROOT_LABEL, "_", "-", "--")


def without_own_governors(tree: Tree) -> Tree:
    """spaCy makes the root word its own governor. Under any other label than a root's, that stays a cycle."""
    arcs = enumerate(zip(tree.governors, tree.labels, strict=True), 1)
    governors = (0 if governor == word and _is_of_a_root(label) else governor for word, (governor, label) in arcs)
    return Tree(tuple(governors), tree.labels)


def with_one_root(tree: Tree, forms: Sequence[str]) -> Tree:
    """The main root is a word before a mark, and then the one with most dependents. The others hang from it."""
    roots = [word for word, governor in enumerate(tree.governors, 1) if not governor]
    if len(roots) < 2:
        return tree
    dependents = Counter(tree.governors)
    is_word = {word: any(map(str.isalnum, forms[word - 1])) for word in roots}
    main = max(roots, key=lambda word: (is_word[word], dependents[word]))
    governors = list(tree.governors)
    labels = list(tree.labels)
    for word in set(roots) - {main}:
        governors[word - 1] = main
        if _is_of_a_root(labels[word - 1]):
            labels[word - 1] = "dep" if is_word[word] else "punct"
    return Tree(tuple(governors), tuple(labels))


def _is_of_a_root(label: str) -> bool:
    return base_label(label).lower() in _OF_A_ROOT
