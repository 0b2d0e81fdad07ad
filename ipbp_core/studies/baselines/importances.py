"""How much a head matters to a class, by the paper's baselines that need only counts."""

from dataclasses import dataclass
from typing import TypeAlias

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.histograms import BINS, Histograms

Table: TypeAlias = Float[Tensor, "cls head"]

_SALIENT_SHARE = 0.005


@dataclass(frozen=True)
class Importance:
    ranking: Table
    """Heads are chosen by one threshold on this, over all classes."""
    weights: Table
    """The chosen heads' weights in the geometric mean."""

    @classmethod
    def of(cls, table: Table) -> "Importance":
        return cls(table.float().cpu(), table.float().cpu())


def probeless(histograms: Histograms) -> Importance:
    """Σ over the other classes of |difference of mean scores| (Eq. 8). Linear binning keeps means exactly."""
    counts = histograms.counts.sum(0)
    totals = counts.sum(-1)
    means = counts @ torch.arange(BINS).to(counts) / totals.clamp(min=1e-9) * histograms.grid.step
    present = totals > 0
    return Importance.of(((means[:, None] - means).abs() * present).sum(1) * present)


def intersection_over_union(histograms: Histograms) -> Importance:
    """Of "the class is l" and "the score is above the head's 99.5th percentile" (Eq. 9)."""
    counts = histograms.counts.sum(0)
    overall = counts.sum(0)
    salient = _SALIENT_SHARE * overall.sum(-1, keepdim=True)
    higher = overall.sum(-1, keepdim=True) - overall.cumsum(-1)
    share_above = ((salient - higher) / overall.clamp(min=1e-300)).clamp(0, 1)
    both = (counts * share_above).sum(-1)
    return Importance.of(both / (counts.sum(-1) + salient[:, 0] - both))
