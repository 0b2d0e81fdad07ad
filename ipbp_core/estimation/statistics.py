"""Everything that one pass over a treebank accumulates. Its size does not grow with the treebank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes, pair_components, word_classes
from ipbp_core.estimation.densities import smooth
from ipbp_core.estimation.features import MAX_HEADS, Features
from ipbp_core.estimation.histograms import Grid, Histograms
from ipbp_core.estimation.information import overall_information
from ipbp_core.estimation.joint import cell_of
from ipbp_core.estimation.moments import Moments
from ipbp_core.scores import AttentionScores, Pairs

Observation = tuple[AttentionScores, Tree]


def _pair_scores(scores: AttentionScores) -> Float[Tensor, "pair head"]:
    pairs = Pairs.of(len(scores) - 1)
    return scores[pairs.dependents, pairs.governors]


@dataclass(frozen=True)
class Plan:
    """What a pilot sample fixes before the pass. Statistics merge when they share one."""

    labels: tuple[str, ...]
    grid: Grid
    features: Features

    @classmethod
    def from_pilot(cls, pilot: Sequence[Observation], labels: Sequence[str]) -> "Plan":
        extremes = [extreme for scores, _ in pilot for extreme in _pair_scores(scores).aminmax(dim=0)]
        grid = Grid.covering(torch.stack(extremes))
        information = torch.zeros(len(grid.low))
        if len(information) > MAX_HEADS:
            histograms = Histograms(grid, len(labels) + 1)
            for scores, tree in pilot:
                pairs = Pairs.of(len(tree.governors))
                histograms.update(_pair_scores(scores), pair_classes(tree, pairs, labels), pairs.bands)
            information = overall_information(torch.stack([smooth(x)[0] for x in histograms.counts.sum(0)])).bits[0]
        classes = torch.cat([word_classes(tree, labels) for _, tree in pilot])
        return cls(tuple(labels), grid, Features.choose([scores for scores, _ in pilot], classes, information))


class Shuffler:
    """Deals out a treebank's classes in random order: a permutation of all its pairs that never holds them all."""

    def __init__(self, counts: Sequence[int], seed: int) -> None:
        self._left = np.array(counts)
        self._random = np.random.default_rng(seed)

    def deal(self, pairs: int) -> Int[Tensor, " pair"]:
        drawn = self._random.multivariate_hypergeometric(self._left, pairs)
        self._left -= drawn
        return torch.from_numpy(self._random.permutation(np.repeat(np.arange(len(drawn)), drawn)))


class Statistics:
    """With a `shuffler`, the same scores are also binned under shuffled classes, for the noise floor."""

    def __init__(self, plan: Plan, shuffler: Shuffler | None = None) -> None:
        self.plan = plan
        self.histograms = Histograms(plan.grid, len(plan.labels) + 1)
        self.shuffled = Histograms(plan.grid, len(plan.labels) + 1) if shuffler else None
        self.moments = Moments()
        self._shuffler = shuffler

    def update(self, batch: Sequence[Observation]) -> None:
        labels = self.plan.labels
        parts = []
        for scores, tree in batch:
            pairs = Pairs.of(len(tree.governors))
            vectors = self.plan.features.vectors(scores, pairs)
            parts.append((_pair_scores(scores), vectors, pair_components(tree, pairs, labels), pairs.bands))
        scores, vectors, components, bands = map(torch.cat, zip(*parts, strict=True))
        self.histograms.update(scores, components.clamp(max=len(labels)), bands)
        self.moments.update(vectors, cell_of(components, bands))
        if self.shuffled and self._shuffler:
            self.shuffled.update(scores, self._shuffler.deal(len(scores)), bands)

    def merge(self, other: "Statistics") -> None:
        if self.plan.labels != other.plan.labels or (self.shuffled is None) != (other.shuffled is None):
            raise ValueError("Statistics merge only when they have the same labels and controls.")
        self.histograms.merge(other.histograms)
        self.moments.merge(other.moments)
        if self.shuffled and other.shuffled:
            self.shuffled.merge(other.shuffled)
