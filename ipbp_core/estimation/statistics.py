"""Everything that one pass over a treebank accumulates. Its size does not grow with the treebank."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.passes import Resumable, State, nest, unnest
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes, pair_components, roles
from ipbp_core.estimation.densities import Grid, Histograms, smooth
from ipbp_core.estimation.features import MAX_HEADS, Features, Lesson
from ipbp_core.estimation.information import overall_information
from ipbp_core.estimation.joint import cell_of
from ipbp_core.estimation.moments import Moments
from ipbp_core.scores import TRANSPOSED, AttentionScores, Pairs, View, pair_scores

Observation = tuple[AttentionScores, Tree]
_SLICE_PAIRS = 16_000


@dataclass(frozen=True)
class ViewPlan:
    view: View
    grid: Grid
    features: Features

    @classmethod
    def from_pilot(cls, view: View, pilot: Sequence[Observation], labels: Sequence[str]) -> "ViewPlan":
        viewed = [view(scores) for scores, _ in pilot]
        grid = Grid.covering_all(map(pair_scores, viewed))
        information = torch.zeros(len(grid.low))
        if len(information) > MAX_HEADS:
            histograms = Histograms(grid, len(labels) + 1, bands=1)
            for scores, (_, tree) in zip(viewed, pilot, strict=True):
                histograms.update(pair_scores(scores), pair_classes(tree, Pairs.of(len(tree.governors)), labels))
            information = overall_information(torch.stack([smooth(x)[0] for x in histograms.counts.sum(0)])).bits[0]
        lessons = list(_lessons(view, pilot, labels))
        return cls(view, grid, Features.choose(lessons, information, visible=view.orientation == "visible"))

    def refined(self, sample: Sequence[Observation], labels: Sequence[str]) -> "ViewPlan":
        size = self.features.summary.shape[1]
        return replace(self, features=self.features.with_summaries(_lessons(self.view, sample, labels), size))

    def to(self, device: torch.device) -> "ViewPlan":
        return ViewPlan(self.view, self.grid.to(device), self.features.to(device))


@dataclass(frozen=True)
class Plan:
    """What a pilot sample fixes before the pass. Statistics merge when they share one."""

    labels: tuple[str, ...]
    original: ViewPlan
    transposed_grid: Grid
    visible: ViewPlan | None
    treebanks: tuple[str, ...] = ()
    """The names of those that get information of their own."""

    @classmethod
    def from_pilot(
        cls,
        pilot: Sequence[Observation],
        labels: Sequence[str],
        visible: View | None = None,
        treebanks: Sequence[str] = (),
    ) -> "Plan":
        return cls(
            tuple(labels),
            ViewPlan.from_pilot(View(), pilot, labels),
            Grid.covering_all(pair_scores(TRANSPOSED(scores)) for scores, _ in pilot),
            ViewPlan.from_pilot(visible, pilot, labels) if visible else None,
            tuple(treebanks),
        )

    def refined(self, sample: Sequence[Observation]) -> "Plan":
        """The same plan, with its word summaries learned again from a larger sample."""
        visible = self.visible and self.visible.refined(sample, self.labels)
        return replace(self, original=self.original.refined(sample, self.labels), visible=visible)

    @property
    def device(self) -> torch.device:
        return self.original.grid.low.device

    def to(self, device: torch.device) -> "Plan":
        visible = self.visible and self.visible.to(device)
        return Plan(self.labels, self.original.to(device), self.transposed_grid.to(device), visible, self.treebanks)


class Shuffler:
    """Deals out a treebank's classes in random order: a permutation of all its pairs that never holds them all."""

    def __init__(self, counts: Sequence[int], seed: int) -> None:
        self._left = np.array(counts)
        self._seed = seed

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


@dataclass(frozen=True)
class _Gold:
    """What the pairs of some sentences are, end to end."""

    components: Int[Tensor, " pair"]
    classes: Int[Tensor, " pair"]
    bands: Int[Tensor, " pair"]
    shuffled: Int[Tensor, " pair"] | None
    treebanks: Int[Tensor, " pair"] | None


class ViewStatistics:
    """All that one view needs for its information, its noise floor and every pooling."""

    def __init__(self, plan: ViewPlan, classes: int, treebanks: int, *, shuffled: bool) -> None:
        self.plan = plan
        self.histograms = Histograms(plan.grid, classes)
        self.shuffled = Histograms(plan.grid, classes) if shuffled else None
        self.by_treebank = Histograms(plan.grid, classes, bands=treebanks) if treebanks else None
        """Its bands are the treebanks."""
        self.moments = Moments(plan.grid.low.device)

    def update(self, batch: Sequence[AttentionScores], gold: _Gold) -> None:
        viewed = list(map(self.plan.view, batch))
        vectors = self.plan.features.vectors
        self.moments.update(
            _joined([vectors(x, Pairs.of(len(x) - 1, x.device)) for x in viewed]), cell_of(gold.components, gold.bands)
        )
        scores = _joined(list(map(pair_scores, viewed)))
        self.histograms.update(scores, gold.classes, gold.bands)
        if self.shuffled and gold.shuffled is not None:
            self.shuffled.update(scores, gold.shuffled, gold.bands)
        if self.by_treebank and gold.treebanks is not None:
            self.by_treebank.update(scores, gold.classes, gold.treebanks)

    def merge(self, other: "ViewStatistics") -> None:
        self.histograms.merge(other.histograms)
        self.moments.merge(other.moments)
        if self.shuffled and other.shuffled:
            self.shuffled.merge(other.shuffled)
        if self.by_treebank and other.by_treebank:
            self.by_treebank.merge(other.by_treebank)

    def state(self) -> State:
        return nest(_parts(self))

    def restore(self, state: State) -> None:
        unnest(_parts(self), state)


class Statistics:
    """With a `shuffler`, the same scores are also binned under shuffled classes, for the noise floor."""

    def __init__(self, plan: Plan, shuffler: Shuffler | None = None) -> None:
        classes = len(plan.labels) + 1
        self.plan = plan
        of_view = partial(ViewStatistics, classes=classes, treebanks=len(plan.treebanks), shuffled=bool(shuffler))
        self.original = of_view(plan.original)
        self.transposed = Histograms(plan.transposed_grid, classes, bands=1)
        self.visible = of_view(plan.visible) if plan.visible else None
        self._shuffler = shuffler

    def update(self, batch: Sequence[Observation], treebanks: Iterable[str] = ()) -> None:
        """`treebanks` names each sentence's. A batch goes in slices, so that long sentences take no more memory."""
        owners = list(map(self.plan.treebanks.index, treebanks)) if self.plan.treebanks else []
        sizes = [len(tree.governors) ** 2 for _, tree in batch]
        dealt = self._shuffler.deal(sum(sizes)).split(sizes) if self._shuffler else ()
        most = _SLICE_PAIRS * block_scale(self.plan.device)
        starts = np.unique(np.cumsum([0, *sizes[:-1]]) // most, return_index=True)[1]
        for start, end in pairwise([*starts, len(batch)]):
            self._update(batch[start:end], dealt[start:end], owners[start:end])

    def _update(self, batch: Sequence[Observation], dealt: Sequence[Tensor], owners: Sequence[int]) -> None:
        labels = self.plan.labels
        device = self.plan.device
        sentences = [(tree, Pairs.of(len(tree.governors))) for _, tree in batch]
        components = torch.cat([pair_components(tree, pairs, labels) for tree, pairs in sentences]).to(device)
        sizes = torch.tensor([len(pairs.governors) for _, pairs in sentences])
        gold = _Gold(
            components,
            components.clamp(max=len(labels)),
            torch.cat([pairs.bands for _, pairs in sentences]).to(device),
            torch.cat(list(dealt)).to(device) if dealt else None,
            torch.tensor(owners).repeat_interleave(sizes).to(device) if self.plan.treebanks else None,
        )
        scores = [each for each, _ in batch]
        self.original.update(scores, gold)
        self.transposed.update(_joined([pair_scores(TRANSPOSED(each)) for each in scores]), gold.classes)
        if self.visible:
            self.visible.update(scores, gold)

    def merge(self, other: "Statistics") -> None:
        mine, theirs = ((each.plan.labels, each.plan.treebanks, _parts(each).keys()) for each in (self, other))
        if mine != theirs:
            raise ValueError("Statistics merge only when they have the same labels, treebanks, views and controls.")
        self.original.merge(other.original)
        self.transposed.merge(other.transposed)
        if self.visible and other.visible:
            self.visible.merge(other.visible)

    def state(self) -> State:
        return nest(_parts(self))

    def restore(self, state: State) -> None:
        unnest(_parts(self), state)


def _lessons(view: View, sample: Sequence[Observation], labels: Sequence[str]) -> Iterator[Lesson]:
    return ((view(scores), roles(tree, labels)) for scores, tree in sample)


def _parts(statistics: Statistics | ViewStatistics) -> dict[str, Resumable]:
    return {name: part for name, part in vars(statistics).items() if part is not None and name != "plan"}


def _joined(parts: list[Tensor]) -> Tensor:
    """One long sentence is not copied."""
    return torch.cat(parts) if len(parts) > 1 else parts[0]
