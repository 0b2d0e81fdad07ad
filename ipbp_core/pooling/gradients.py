"""Integrated gradients of an arc's joint log odds: each head's effect, on the way from an average pair with no arc."""

from collections.abc import Callable

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.features import Features
from ipbp_core.scores import AttentionScores, Pairs

Slopes = Callable[[Tensor, Tensor], Tensor]
"""Given vectors and what they were computed from, the gradient of their log odds with respect to that."""

_STEPS = 128
_NODES = 16


def through_summaries(
    features: Features, scores: AttentionScores, pair: Pairs, start: Float[Tensor, "1 feature"], slopes: Slopes
) -> Float[Tensor, " kept"]:
    """The pair's scores move within the sentence's table, and the summaries, which depend on them, follow.

    Each point of the way needs the summaries again, so it takes the few points of Gauss-Legendre quadrature.
    """
    ends = torch.cat([pair.dependents, pair.governors])
    vector_at = features.of_moving_pair(scores, ends)
    heads = len(features.heads)
    first = start[0, : features.ways * heads].view(-1, heads) * features.spread + features.centre
    way = scores[ends, ends.flip(0)][: features.ways] - first
    total = torch.zeros_like(way)
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        point = (first + float(node + 1) / 2 * way).requires_grad_()
        total += float(weight) / 2 * slopes(vector_at(point), point)
    return (total * way).sum(0)


def along_vector(
    features: Features, scores: AttentionScores, pair: Pairs, start: Float[Tensor, "1 feature"], slopes: Slopes
) -> Float[Tensor, " kept"]:
    """The whole vector moves in a straight line. It suits summaries that hold little of the pair's own scores."""
    way = features.vectors(scores, pair) - start
    midpoints = (torch.arange(_STEPS, device=scores.device)[:, None] + 0.5) / _STEPS
    path = (start + midpoints * way).requires_grad_()
    heads = len(features.heads)
    return (slopes(path, path).mean(0) * way[0])[: features.ways * heads].view(-1, heads).sum(0)
