"""A measure of information as a map shows it: corrected for bias, with standard errors and a noise floor.

Scores are counted apart for groups of whole documents, and the measure is taken again with each group left out. That
jackknife gives the bias and the errors. The noise floor comes from the same counts with their classes shuffled.
"""

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from torch import Tensor

from ipbp_core.estimation.densities import Grid, convolved, scott_bandwidth
from ipbp_core.tables.layout import BINS
from ipbp_core.tables.measures import Information, Measure

COARSE_BINS = BINS // 2
SHUFFLES = 5
_NO_SMOOTHING = 0.1  # in bins: a kernel this narrow leaves a histogram as it is


def coarse_bins(grid: Grid, scores: Float[Tensor, "pair head"]) -> UInt8[Tensor, "pair head"]:
    """A score beyond the grid is counted at its edge."""
    return grid.positions(scores).mul_(COARSE_BINS / BINS).clamp_(0, COARSE_BINS - 1).to(torch.uint8)


def coarse_points(grid: Grid, head: int) -> Float[Tensor, " bin"]:
    """The score in the middle of each of those bins."""
    return grid.low[head].double() + grid.step[head].double() * (torch.arange(COARSE_BINS) + 0.5) * BINS / COARSE_BINS


def counted(
    bins: UInt8[Tensor, "pair head"], cells: Int[Tensor, " pair"], size: int, weights: Tensor | None = None
) -> Float[Tensor, "cell head bin"]:
    heads = bins.shape[1]
    places = (cells[:, None] * heads + torch.arange(heads)).mul_(COARSE_BINS).add_(bins)
    each = None if weights is None else weights.repeat_interleave(heads)
    return places.flatten().bincount(each, size * heads * COARSE_BINS).view(size, heads, COARSE_BINS).double()


def bandwidth_of(counts: Float[Tensor, "*cell bin"]) -> Float[Tensor, "*cell"]:
    return scott_bandwidth(counts, least=_NO_SMOOTHING)


def left_out(
    counts: Float[Tensor, "group cls head bin"], bandwidth: Float[Tensor, "#cls head"] | None = None
) -> Float[Tensor, "copy cls head bin"]:
    """The smoothed counts of all groups, and then of all but each one.

    They share one bandwidth, so that the jackknife sees the bias of few examples and not that of smoothing.
    """
    filled = counts[:, :, 0].sum(-1) > 0
    bandwidth = (bandwidth_of(counts.sum(0)) if bandwidth is None else bandwidth).expand(counts.shape[1:3])
    copies = counts.new_zeros(len(counts) + 1, *counts.shape[1:])
    copies[1:][filled] = convolved(counts[filled], bandwidth, filled.nonzero()[:, 1]).neg_()
    whole = copies.sum(0).neg_()
    return copies.add_(whole).float()


def shuffled(
    counts: Float[Tensor, "cls head bin"], sizes: Float[Tensor, " cls"], random: np.random.Generator
) -> Float[Tensor, "shuffle cls head bin"]:
    """What classes of these sizes would count if each pair's class had nothing to do with its score."""
    pooled = counts.sum(0)
    shares = (pooled / pooled.sum(-1, keepdim=True)).numpy()
    drawn = random.multinomial(sizes.round().long().numpy()[:, None], shares, (SHUFFLES, *counts.shape[:2]))
    return torch.from_numpy(drawn).double()


def jackknife(copies: Information, filled: Bool[np.ndarray, " group"]) -> Measure:
    """`copies` are measured on what `left_out` gives, and `filled` says which groups have any sentence.

    A row that lies wholly in one group cannot be corrected, and its error is about as large as its value.
    """
    copies = copies.bounded()
    groups = int(filled.sum())
    scale = ((groups - 1) / max(groups, 1)) ** 0.5

    def spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves = (values[1:] - values[0]) * filled[:, None, None]
        mean = moves.sum(0) / max(groups, 1)
        return mean, (moves - mean) * filled[:, None, None] * scale

    shares = copies.normalized
    mean_move, deviations = spread(shares)
    bias = (groups - 1) * mean_move * copies.defined[..., None].all(0)
    entropy = copies.entropy[0].copy()
    errors = np.linalg.norm([spread(copies.bits)[1], deviations], axis=1)
    bits = (shares[0] - bias).clip(0, 1) * entropy[:, None]
    errors, deviations = (torch.from_numpy(x).bfloat16().float().numpy() for x in (errors, deviations))  # as stored
    return Measure(bits, entropy, errors, deviations, np.full(entropy.shape, groups))


def noise_of(shuffles: Information) -> Float[np.ndarray, " row"]:
    largest: np.ndarray = shuffles.bounded().bits.max((0, 2))
    return largest
