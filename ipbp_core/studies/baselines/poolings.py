"""The paper's baselines as poolings."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.histograms import Histograms
from ipbp_core.pooling.choice import papers_pooling
from ipbp_core.pooling.independent import IndependentPooling, Vote
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.selection import select_heads
from ipbp_core.scores import ArcScores, AttentionScores, View, pair_scores
from ipbp_core.studies.baselines.importances import Importance

_RAW_HEADS = 8


def by_importance(
    densities: Densities, importance: Importance, budget: int, device: torch.device
) -> IndependentPooling:
    """The paper's pooling, with heads chosen and weighted by something other than mutual information."""
    selected = select_heads(importance.ranking, densities.counts, budget)
    return IndependentPooling(densities, selected, importance.weights, device, View())


class RawPooling(Vote):
    """No densities: each class's top eight heads by information say the softmax of their score over its row."""

    def __init__(self, bits: Float[Tensor, "cls head"], device: torch.device) -> None:
        best = bits.argsort(dim=1, descending=True, stable=True)[:, :_RAW_HEADS]
        super().__init__(torch.zeros_like(bits, dtype=torch.bool).scatter_(1, best, True), bits, device)

    def _values(self, scores: AttentionScores) -> Float[Tensor, "pair head"]:
        return pair_scores(scores.log_softmax(1))

    def _log_opinions(self, values: Float[Tensor, "pair head"]) -> Float[Tensor, "pair voter"]:
        return values.gather(1, self._heads.expand(len(values), -1))


class ArcOnlyPooling:
    """The paper's pooling with two classes, arc and no-arc. It gives every label the same score."""

    def __init__(self, histograms: Histograms, budget: int, device: torch.device) -> None:
        counts = histograms.counts.sum(0)
        merged = Histograms(histograms.grid, 2, bands=1)
        merged.counts[0] = torch.stack([counts[:-1].sum(0), counts[-1]])
        self._labels = len(counts) - 1
        self._pooling = papers_pooling(SingleHeads.from_histograms(merged), Method("ipbp", budget), device)

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        return [arcs.expand(-1, -1, self._labels) for arcs in self._pooling.arc_scores(batch)]

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return self._pooling.over_labels(arcs)
