"""What each word and each pair of words is in the gold tree."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree
from ipbp_core.scores import Pairs
from ipbp_core.tables.layout import NO_ARC_KINDS


def word_classes(tree: Tree, labels: Sequence[str]) -> Int[Tensor, " word"]:
    return torch.tensor([labels.index(label) for label in tree.labels])


def pair_classes(tree: Tree, pairs: Pairs, labels: Sequence[str]) -> Int[Tensor, " pair"]:
    """The index of the pair's label, or `len(labels)` for no-arc."""
    return pair_components(tree, pairs, labels).clamp(max=len(labels))


def pair_components(tree: Tree, pairs: Pairs, labels: Sequence[str]) -> Int[Tensor, " pair"]:
    """The index of the pair's label, or `len(labels)` plus the index of its kind of no-arc."""
    # On arrays this small, numpy is several times as quick as torch.
    governor_of = np.array([-1, *tree.governors])
    dependents = pairs.dependents.numpy()
    offered = pairs.governors.numpy()
    governs = np.bincount(tree.governors, minlength=len(governor_of)) > 0
    gold = governor_of[dependents]
    above_offered = governor_of[offered]

    kinds = governs[offered] + 2 * (above_offered == gold)
    kinds[governor_of[gold] == offered] = NO_ARC_KINDS.index("grandparent")
    kinds[above_offered == dependents] = NO_ARC_KINDS.index("child")
    own = word_classes(tree, labels).numpy()[dependents - 1]
    return torch.from_numpy(np.where(gold == offered, own, len(labels) + kinds))


def roles(tree: Tree, labels: Sequence[str]) -> Float[Tensor, "word role"]:
    """Five groups of indicators, each with a place for every label.

    They are the word's own label if its governor is on the left, the same on the right, the labels of its dependents
    on the left, the same on the right, and its governor's label.
    """
    own = word_classes(tree, labels)
    words = torch.arange(len(own))
    governors = torch.tensor(tree.governors) - 1
    on_the_right = (governors > words).long()
    attached = governors >= 0
    found = torch.zeros(len(own), 5, len(labels))
    found[words, on_the_right, own] = 1
    found[governors[attached], 3 - on_the_right[attached], own[attached]] = 1
    found[words[attached], 4, own[governors[attached]]] = 1
    return found.flatten(1)
