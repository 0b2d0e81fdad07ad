"""What each pair of words is in the gold tree."""

from collections.abc import Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree
from ipbp_core.scores import Pairs

NO_ARC_KINDS = (
    "other leaf",
    "other with dependents",
    "sibling leaf",
    "sibling with dependents",
    "grandparent",
    "child",
)
"""What the wrong governor really is to the dependent. Near misses look much like arcs, so each has its own density."""


def word_classes(tree: Tree, labels: Sequence[str]) -> Int[Tensor, " word"]:
    return torch.tensor([labels.index(label) for label in tree.labels])


def pair_classes(tree: Tree, pairs: Pairs, labels: Sequence[str]) -> Int[Tensor, " pair"]:
    """The index of the pair's label, or `len(labels)` for no-arc."""
    return pair_components(tree, pairs, labels).clamp(max=len(labels))


def pair_components(tree: Tree, pairs: Pairs, labels: Sequence[str]) -> Int[Tensor, " pair"]:
    """The index of the pair's label, or `len(labels)` plus the index of its kind of no-arc."""
    governor_of = torch.tensor([-1, *tree.governors])
    governs = torch.zeros(len(governor_of), dtype=torch.int64).index_fill_(0, governor_of[1:], 1)
    gold, offered = governor_of[pairs.dependents], pairs.governors

    kinds = governs[offered] + 2 * (governor_of[offered] == gold)
    kinds[governor_of[gold] == offered] = NO_ARC_KINDS.index("grandparent")
    kinds[governor_of[offered] == pairs.dependents] = NO_ARC_KINDS.index("child")
    return torch.where(gold == offered, word_classes(tree, labels)[pairs.dependents - 1], len(labels) + kinds)
