"""Projective trees with exactly one word under ROOT (Eisner 1996), in O(n³).

Scores are `[dependent, governor]` with n rows for the words and n + 1 columns: column 0 is ROOT.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from ipbp_core.compute.pausing import pause

Array = np.ndarray
Choice = Callable[[Array], tuple[Array, Array]]
"""Reduces alternatives on the first axis to their value and each one's share of it."""


def best_projective_trees(scores: Float[Array, "batch dependent governor"]) -> list[list[int]]:
    trees: list[list[int]] = _arc_shares(scores, _best).argmax(-1).tolist()
    return trees


def projective_marginals(scores: Float[Array, "batch dependent governor"]) -> Float[Array, "batch dependent governor"]:
    """Each arc's probability when a tree's is proportional to the exponential of its summed scores."""
    return _arc_shares(scores, _sum)


def _best(options: Array) -> tuple[Array, Array]:
    return options.max(0), np.equal.outer(np.arange(len(options)), options.argmax(0))


def _sum(options: Array) -> tuple[Array, Array]:
    top = options.max(0)
    weights = np.exp(np.maximum(options - top, -100))  # a processor is slow at underflow
    total = weights.sum(0)
    return top + np.log(total), weights / total


def _arc_shares(scores: Array, choose: Choice) -> Array:
    """Fill the chart from short spans to long, then hand a share of 1 back down through the same choices.

    A complete span is a word with all its descendants on its `right` or `left`, and an arc span is an arc with all
    that lies under it. Spans are kept as `[width, first word, sentence]` and, in the arrays named `_by_end`, as
    `[width, last word, sentence]`. So the parts that a span can be made of are slices.
    """
    batch, n, _ = scores.shape
    between_words = scores[:, :, 1:]
    steps = []
    right, right_by_end, left, left_by_end, right_arc, left_arc_by_end = np.zeros((6, n, n, batch))
    for w in range(1, n):
        pause()
        inner, joins = choose(right[:w, :-w] + left_by_end[w - 1 :: -1, w:])
        right_arc[w, :-w] = inner + between_words.diagonal(-w, 1, 2).T
        left_arc_by_end[w, w:] = inner + between_words.diagonal(w, 1, 2).T
        right[w, :-w], rightward = choose(right_arc[1 : w + 1, :-w] + right_by_end[w - 1 :: -1, w:])
        left[w, :-w], leftward = choose(left[:w, :-w] + left_arc_by_end[w:0:-1, w:])
        right_by_end[w, w:] = right[w, :-w]
        left_by_end[w, w:] = left[w, :-w]
        steps.append((w, joins, rightward, leftward))
    _, roots = choose(scores[:, :, 0].T + left[:, 0] + right_by_end[::-1, -1])

    # From here on, the same names hold each span's share.
    right, right_by_end, left, left_by_end, right_arc, left_arc_by_end = np.zeros((6, n, n, batch))
    left[:, 0] = right_by_end[::-1, -1] = roots
    shares = np.zeros((n, n + 1, batch))
    words = np.arange(n)
    shares[:, 0] = roots
    for w, joins, rightward, leftward in reversed(steps):
        pause()
        share = (right[w, :-w] + right_by_end[w, w:]) * rightward
        right_arc[1 : w + 1, :-w] += share
        right_by_end[w - 1 :: -1, w:] += share
        share = (left[w, :-w] + left_by_end[w, w:]) * leftward
        left[:w, :-w] += share
        left_arc_by_end[w:0:-1, w:] += share
        share = (right_arc[w, :-w] + left_arc_by_end[w, w:]) * joins
        right[:w, :-w] += share
        left_by_end[w - 1 :: -1, w:] += share
        shares[words[w:], words[:-w] + 1] = right_arc[w, :-w]
        shares[words[:-w], words[w:] + 1] = left_arc_by_end[w, w:]
    return shares.transpose(2, 0, 1)
