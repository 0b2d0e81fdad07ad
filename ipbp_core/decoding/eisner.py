"""Projective trees with exactly one word under ROOT (Eisner 1996), in O(n³).

Scores are `[dependent, governor]` with n rows for the words and n + 1 columns: column 0 is ROOT.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

Array = np.ndarray
Choice = Callable[[Array], tuple[Array, Array]]
"""Reduces alternatives on the last axis to their value and each one's share of it."""


def best_projective_trees(scores: Float[Array, "batch dependent governor"]) -> list[list[int]]:
    trees: list[list[int]] = _arc_shares(scores, _best).argmax(-1).tolist()
    return trees


def projective_marginals(scores: Float[Array, "batch dependent governor"]) -> Float[Array, "batch dependent governor"]:
    """Each arc's probability when a tree's is proportional to the exponential of its summed scores."""
    return _arc_shares(scores, _sum)


def _best(options: Array) -> tuple[Array, Array]:
    return options.max(-1), np.arange(options.shape[-1]) == options.argmax(-1)[..., None]


def _sum(options: Array) -> tuple[Array, Array]:
    top = options.max(-1, keepdims=True)
    weights = np.exp(options - top)
    total = weights.sum(-1, keepdims=True)
    return (top + np.log(total))[..., 0], weights / total


def _arc_shares(scores: Array, choose: Choice) -> Array:
    """Fill the chart from short spans to long, then hand a share of 1 back down through the same choices.

    `complete[h, e]` is word h with all its descendants on one side, as far as word e.
    `incomplete[h, d]` is the arc from h to d with everything between them.
    """
    batch, n, _ = scores.shape
    complete, incomplete = np.zeros((2, batch, n, n))
    steps = []
    for width in range(1, n):
        left = np.arange(n - width)[:, None]
        right, split = left + width, left + np.arange(width)
        i, j = left[:, 0], right[:, 0]
        between, joins = choose(complete[:, left, split] + complete[:, right, split + 1])
        incomplete[:, i, j] = between + scores[:, j, i + 1]
        incomplete[:, j, i] = between + scores[:, i, j + 1]
        complete[:, i, j], rightward = choose(incomplete[:, left, split + 1] + complete[:, split + 1, right])
        complete[:, j, i], leftward = choose(incomplete[:, right, split] + complete[:, split, left])
        steps.append((left, right, split, joins, rightward, leftward))
    _, roots = choose(scores[:, :, 0] + complete[:, :, 0] + complete[:, :, -1])

    complete_share, arc_share = np.zeros((2, batch, n, n))
    complete_share[:, :, 0] += roots
    complete_share[:, :, -1] += roots
    for left, right, split, joins, rightward, leftward in reversed(steps):
        share = complete_share[:, left, right] * rightward
        arc_share[:, left, split + 1] += share
        complete_share[:, split + 1, right] += share
        share = complete_share[:, right, left] * leftward
        arc_share[:, right, split] += share
        complete_share[:, split, left] += share
        share = (arc_share[:, left, right] + arc_share[:, right, left]) * joins
        complete_share[:, left, split] += share
        complete_share[:, right, split + 1] += share
    return np.concatenate([roots[..., None], arc_share.transpose(0, 2, 1)], -1)
