"""A counted grammar of labels: which dependent follows which, outward from a governor with a given label."""

from collections.abc import Iterable, Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree

Transitions = Int[Tensor, "side governor previous next"]
"""The left side comes first. The last `previous` is the start of a side, and the last `next` its end."""

_SHARED_STEPS = 10_000  # what all treebanks together count for in the grammar of one, which is some 3,000 words
_BACKOFF = 5  # how many examples a shorter context counts for


def count_transitions(trees: Iterable[Tree], labels: Sequence[str]) -> Transitions:
    codes = {label: code for code, label in enumerate(labels)}
    edge = [len(labels)]
    seen = []
    for tree in trees:
        own = [codes[label] for label in tree.labels]
        sides: list[tuple[list[int], list[int]]] = [([], []) for _ in range(len(own) + 1)]
        for word, governor in enumerate(tree.governors, 1):
            sides[governor][word > governor].append(own[word - 1])
        for label, (left, right) in zip(own, sides[1:], strict=True):
            for side, outward in enumerate((left[::-1], right)):
                seen += [(side, label, *step) for step in zip(edge + outward, outward + edge, strict=True)]
    counts = torch.zeros(2, len(labels), len(labels) + 1, len(labels) + 1, dtype=torch.int64)
    return counts.index_put_(tuple(torch.tensor(seen).T), counts.new_ones(()), accumulate=True)


def lifts(transitions: Transitions) -> Float[Tensor, "side governor previous next"]:
    """P(next | side, governor, previous) / P(next | side). The densities already know how common each label is."""
    counts = transitions.float()

    def smoothed(own: Tensor, shorter: Tensor | float) -> Tensor:
        return (own + _BACKOFF * shorter) / (own.sum(-1, keepdim=True) + _BACKOFF)

    alone = smoothed(counts.sum((1, 2), keepdim=True), 1 / counts.shape[-1])
    apart = smoothed(counts.sum(1, keepdim=True), alone) * smoothed(counts.sum(2, keepdim=True), alone) / alone
    return smoothed(counts, apart / apart.sum(-1, keepdim=True)) / alone


def lifts_of_each(transitions: Int[Tensor, "treebank side governor previous next"]) -> Tensor:
    """The treebanks' sides stand end to end."""
    whole = transitions.sum(0)
    shared = whole * min(1, _SHARED_STEPS / max(1, int(whole.sum())))
    return torch.cat([lifts(own + shared) for own in transitions])
