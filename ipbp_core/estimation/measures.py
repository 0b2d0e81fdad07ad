"""A measure of information as a map shows it: corrected for bias, with standard errors and a noise floor.

Scores are counted apart for groups of whole documents, and the measure is taken again with each group left out. That
jackknife gives the bias and the errors. The noise floor comes from the same counts with their classes shuffled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from scipy.special import stdtrit
from torch import Tensor

from ipbp_core.estimation.densities import BINS, Grid, convolved, scott_bandwidth
from ipbp_core.estimation.information import Information

COARSE_BINS = BINS // 2
SHUFFLES = 5
_NO_SMOOTHING = 0.1  # in bins: a kernel this narrow leaves a histogram as it is
_ROW_AXES = {"errors": 1, "deviations": 1}
_BY_HEAD = {"bits", *_ROW_AXES}


@dataclass(frozen=True)
class Measure(Information):
    """A probe that was fitted before a part was kept has None for it."""

    errors: Float[Tensor, "unit row head"] | None = None
    """The standard errors of `bits`, and then those of `normalized`."""
    deviations: Float[Tensor, "group row head"] | None = None
    """How far `normalized` moves when each group is left out, scaled so that the squares add up to its variance.
    The differences of two cells' deviations give their paired error. Only the whole of a fit keeps them."""
    groups: Int[Tensor, " row"] | None = None
    """How many groups the errors rest on."""
    noise: Float[Tensor, " row"] | None = None
    """In bits, the largest value of any head in any shuffle. It is not corrected for bias, and so errs high."""
    coverage: Float[Tensor, " row"] | None = None
    """Under `matched`, the share of the label's arcs that have pairs like them to be told from."""
    contrasts: Int[Tensor, " row"] | None = None
    """Under `matched`, how many different pairs those are."""

    @property
    def parts(self) -> dict[str, Tensor]:
        return {x.name: part for x in fields(self) if (part := getattr(self, x.name)) is not None}

    @property
    def reach(self) -> Float[Tensor, " row"] | None:
        """The standard errors on each side of a 95% interval, by Student's t."""
        if self.groups is None:
            return None
        return torch.from_numpy(stdtrit(np.maximum(self.groups.numpy() - 1, 1), 0.975))

    @classmethod
    def by_rows(cls, rows: Sequence[Self]) -> Self:
        return cls(**{name: torch.cat([x.parts[name] for x in rows], _ROW_AXES.get(name, 0)) for name in rows[0].parts})

    @classmethod
    def by_heads(cls, blocks: Sequence[Self]) -> Self:
        """Blocks of one table's heads. What belongs to a row is the same in each, but for the noise."""
        parts = blocks[0].parts
        for name in parts.keys() & _BY_HEAD:
            parts[name] = torch.cat([x.parts[name] for x in blocks], -1)
        if "noise" in parts:
            parts["noise"] = torch.stack([x.parts["noise"] for x in blocks]).amax(0)
        return cls(**parts)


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


def jackknife(copies: Information, filled: Bool[Tensor, " group"]) -> Measure:
    """`copies` are measured on what `left_out` gives, and `filled` says which groups have any sentence.

    A row that lies wholly in one group cannot be corrected, and its error is about as large as its value.
    """
    copies = copies.bounded()
    groups = int(filled.sum())
    scale = ((groups - 1) / max(groups, 1)) ** 0.5

    def spread(values: Tensor) -> tuple[Tensor, Tensor]:
        moves = (values[1:] - values[0]) * filled[:, None, None]
        mean = moves.sum(0) / max(groups, 1)
        return mean, (moves - mean) * filled[:, None, None] * scale

    shares = copies.normalized
    mean_move, deviations = spread(shares)
    bias = (groups - 1) * mean_move * copies.defined.all(0)[:, None]
    entropy = copies.entropy[0].clone()
    errors = torch.stack([spread(copies.bits)[1].norm(dim=0), deviations.norm(dim=0)])
    bits = (shares[0] - bias).clamp(0, 1) * entropy[:, None]
    return Measure(bits, entropy, errors.bfloat16(), deviations.bfloat16(), torch.full(entropy.shape, groups))


def noise_of(shuffles: Information) -> Float[Tensor, " row"]:
    return shuffles.bounded().bits.amax((0, 2))


def larger(one: Measure, other: Measure) -> tuple[Measure, Bool[Tensor, "row head"]]:
    """Each cell from the larger of two measures of the same rows, and where that is `other`."""
    taken = other.bits > one.bits
    parts = one.parts
    for name in parts.keys() & _BY_HEAD:
        parts[name] = torch.where(taken, other.parts[name], parts[name])
    if one.noise is not None and other.noise is not None:
        parts["noise"] = torch.maximum(one.noise, other.noise)
    return Measure(**parts), taken
