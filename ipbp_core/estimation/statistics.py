"""Everything that one pass over a treebank accumulates. Its size does not grow with the treebank."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.passes import Resumable, State, nest, unnest
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes, pair_components, word_classes
from ipbp_core.estimation.densities import smooth
from ipbp_core.estimation.features import MAX_HEADS, Features
from ipbp_core.estimation.histograms import Grid, Histograms
from ipbp_core.estimation.information import overall_information
from ipbp_core.estimation.joint import cell_of
from ipbp_core.estimation.moments import Moments
from ipbp_core.scores import AttentionScores, Pairs, pair_scores

Observation = tuple[AttentionScores, Tree]
_SLICE_PAIRS = 16_000


@dataclass(frozen=True)
class Plan:
    """What a pilot sample fixes before the pass. Statistics merge when they share one."""

    labels: tuple[str, ...]
    grid: Grid
    transposed_grid: Grid
    features: Features

    @classmethod
    def from_pilot(cls, pilot: Sequence[Observation], labels: Sequence[str]) -> "Plan":
        grid = Grid.covering_all(pair_scores(scores) for scores, _ in pilot)
        transposed_grid = Grid.covering_all(pair_scores(scores, transposed=True) for scores, _ in pilot)
        information = torch.zeros(len(grid.low))
        if len(information) > MAX_HEADS:
            histograms = Histograms(grid, len(labels) + 1, bands=1)
            for scores, tree in pilot:
                pairs = Pairs.of(len(tree.governors))
                histograms.update(pair_scores(scores), pair_classes(tree, pairs, labels))
            information = overall_information(torch.stack([smooth(x)[0] for x in histograms.counts.sum(0)])).bits[0]
        classes = torch.cat([word_classes(tree, labels) for _, tree in pilot])
        features = Features.choose([scores for scores, _ in pilot], classes, information)
        return cls(tuple(labels), grid, transposed_grid, features)

    def to(self, device: torch.device) -> "Plan":
        return Plan(self.labels, self.grid.to(device), self.transposed_grid.to(device), self.features.to(device))


class Shuffler:
    """Deals out a treebank's classes in random order: a permutation of all its pairs that never holds them all."""

    def __init__(self, counts: Sequence[int], seed: int) -> None:
        self._left, self._seed = np.array(counts), seed

    def deal(self, pairs: int) -> Int[Tensor, " pair"]:
        # Seeded by how far the deal has come, so that what is left is its whole state.
        random = np.random.default_rng([self._seed, self._left.sum()])
        drawn = random.multivariate_hypergeometric(self._left, pairs)
        self._left -= drawn
        return torch.from_numpy(random.permutation(np.repeat(np.arange(len(drawn)), drawn)))

    def state(self) -> State:
        return {"left": torch.from_numpy(self._left)}

    def restore(self, state: State) -> None:
        self._left = state["left"].numpy().copy()


class Statistics:
    """With a `shuffler`, the same scores are also binned under shuffled classes, for the noise floor."""

    def __init__(self, plan: Plan, shuffler: Shuffler | None = None) -> None:
        classes = len(plan.labels) + 1
        self.plan = plan
        self.histograms = Histograms(plan.grid, classes)
        self.transposed = Histograms(plan.transposed_grid, classes, bands=1)
        self.shuffled = Histograms(plan.grid, classes) if shuffler else None
        self.moments = Moments(plan.grid.low.device)
        self._shuffler = shuffler

    def update(self, batch: Sequence[Observation]) -> None:
        """In slices, so that long sentences take no more memory than short ones."""
        sizes = [len(tree.governors) ** 2 for _, tree in batch]
        dealt = self._shuffler.deal(sum(sizes)).split(sizes) if self._shuffler else ()
        most = _SLICE_PAIRS * block_scale(self.plan.grid.low.device)
        starts = np.unique(np.cumsum([0, *sizes[:-1]]) // most, return_index=True)[1]
        for start, end in pairwise([*starts, len(batch)]):
            self._update(batch[start:end], dealt[start:end])

    def _update(self, batch: Sequence[Observation], dealt: Sequence[Tensor]) -> None:
        labels, device = self.plan.labels, self.plan.grid.low.device
        sentences = [(tree, Pairs.of(len(tree.governors))) for _, tree in batch]
        components = torch.cat([pair_components(tree, pairs, labels) for tree, pairs in sentences]).to(device)
        classes, bands = components.clamp(max=len(labels)), torch.cat([x.bands for _, x in sentences]).to(device)

        def gathered(read: Callable[[AttentionScores], Tensor]) -> Tensor:
            return torch.cat([read(scores) for scores, _ in batch]) if len(batch) > 1 else read(batch[0][0])

        vectors = self.plan.features.vectors
        self.moments.update(gathered(lambda x: vectors(x, Pairs.of(len(x) - 1, x.device))), cell_of(components, bands))
        self.transposed.update(gathered(partial(pair_scores, transposed=True)), classes)
        self.histograms.update(scores := gathered(pair_scores), classes, bands)
        if self.shuffled:
            self.shuffled.update(scores, torch.cat(list(dealt)).to(device), bands)

    def merge(self, other: "Statistics") -> None:
        if self.plan.labels != other.plan.labels or (self.shuffled is None) != (other.shuffled is None):
            raise ValueError("Statistics merge only when they have the same labels and controls.")
        self.histograms.merge(other.histograms)
        self.transposed.merge(other.transposed)
        self.moments.merge(other.moments)
        if self.shuffled and other.shuffled:
            self.shuffled.merge(other.shuffled)

    def state(self) -> State:
        return nest(self._parts())

    def restore(self, state: State) -> None:
        unnest(self._parts(), state)

    def _parts(self) -> dict[str, Resumable]:
        return {name: part for name, part in vars(self).items() if part is not None and part is not self.plan}
