"""Everything that one pass over a treebank accumulates. Only the maps' part grows with the treebank."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.passes import Composite, Resumable
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes, pair_components, roles
from ipbp_core.estimation.correlations import Discriminant
from ipbp_core.estimation.densities import Grid, Histograms, smooth
from ipbp_core.estimation.features import Features, Lesson
from ipbp_core.estimation.information import overall_information
from ipbp_core.estimation.joint import cell_of
from ipbp_core.estimation.maps import Layout, MapPlan, MapStatistics
from ipbp_core.estimation.moments import Moments
from ipbp_core.names import OrientationName
from ipbp_core.scores import TRANSPOSED, AttentionScores, Pairs, View, pair_scores
from ipbp_core.tables.layout import MAX_HEADS

Observation = tuple[AttentionScores, Tree]
Tags = tuple[Sequence[int], Sequence[Float[Tensor, "word tag"]]]
"""The sizes of some groups of classes, and each sentence's indicators of them. A word has at most one of a group."""

_SLICE_PAIRS = 16_000


@dataclass(frozen=True)
class ViewPlan:
    view: View
    grid: Grid
    features: Features
    discriminant: Discriminant | None = None
    """Of the words' tags and then of their treebanks, from their descriptions."""

    @classmethod
    def from_pilot(
        cls, view: View, pilot: Sequence[Observation], labels: Sequence[str], most_heads: int | None = None
    ) -> "ViewPlan":
        viewed = [view(scores) for scores, _ in pilot]
        grid = Grid.covering_all(map(pair_scores, viewed))
        information = torch.zeros(len(grid.low))
        if len(information) > (most_heads or MAX_HEADS):
            histograms = Histograms(grid, len(labels) + 1)
            for scores, (_, tree) in zip(viewed, pilot, strict=True):
                histograms.update(pair_scores(scores), pair_classes(tree, Pairs.of(len(tree.governors)), labels))
            smoothed = torch.stack([smooth(x)[0] for x in histograms.counts.sum(0)])
            information = torch.from_numpy(overall_information(smoothed).bits[0])
        lessons = list(_lessons(view, pilot, labels))
        features = Features.choose(lessons, information, visible=view.orientation == "visible", most=most_heads)
        return cls(view, grid, features)

    def with_summaries(self, sample: Iterable[Observation], labels: Sequence[str], tags: Tags | None) -> "ViewPlan":
        """The tags' discriminant comes from the same covariance, which is nearly all of the work."""
        before, size = self.features, self.features.summary.shape[1]
        lessons = _lessons(self.view, sample, labels)
        if not tags:
            return replace(self, features=before.with_summaries(before.correlations(lessons), size))
        sizes, classes = tags
        lessons = ((scores, torch.cat([own, more], 1)) for (scores, own), more in zip(lessons, classes, strict=True))
        correlations = before.correlations(lessons)
        features = before.with_summaries(correlations, size, first := roles(next(iter(sample))[1], labels).shape[1])
        groups = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=first))]
        mean = correlations.mean + before.profile_centre - features.profile_centre
        return replace(self, features=features, discriminant=correlations.discriminant(groups, mean))

    def to(self, device: torch.device) -> "ViewPlan":
        discriminant = self.discriminant and self.discriminant.to(device)
        return ViewPlan(self.view, self.grid.to(device), self.features.to(device), discriminant)


@dataclass(frozen=True)
class Plan:
    """What a pilot sample fixes before the pass. Statistics merge when they share one."""

    labels: tuple[str, ...]
    original: ViewPlan
    transposed_grid: Grid
    visible: ViewPlan | None
    maps: MapPlan | None = None

    @classmethod
    def from_pilot(
        cls,
        pilot: Sequence[Observation],
        labels: Sequence[str],
        visible: View | None = None,
        layout: Layout | None = None,
    ) -> "Plan":
        """With a `layout`, the pass also gathers the maps."""
        plan = cls(
            tuple(labels),
            ViewPlan.from_pilot(View(), pilot, labels),
            Grid.covering_all(pair_scores(TRANSPOSED(scores)) for scores, _ in pilot),
            ViewPlan.from_pilot(visible, pilot, labels) if visible else None,
        )
        grids: dict[OrientationName, Grid] = {"original": plan.original.grid, "transposed": plan.transposed_grid}
        if plan.visible:
            grids["visible"] = plan.visible.grid
        return replace(plan, maps=MapPlan.from_pilot(layout, grids, [x for x, _ in pilot]) if layout else None)

    def with_summaries(self, sample: Iterable[Observation], tags: Tags | None = None) -> "Plan":
        """The same plan, with its word summaries learned again from a larger sample, which is read repeatedly."""
        visible = self.visible and self.visible.with_summaries(sample, self.labels, tags)
        return replace(self, original=self.original.with_summaries(sample, self.labels, tags), visible=visible)

    @property
    def device(self) -> torch.device:
        return self.original.grid.low.device

    def to(self, device: torch.device) -> "Plan":
        visible = self.visible and self.visible.to(device)
        maps = self.maps and self.maps.to(device)
        return Plan(self.labels, self.original.to(device), self.transposed_grid.to(device), visible, maps)


class ViewStatistics(Composite):
    """All that one view needs for every pooling."""

    def __init__(self, plan: ViewPlan, classes: int) -> None:
        self.plan = plan
        self.histograms = Histograms(plan.grid, classes)
        self.moments = Moments(plan.grid.low.device)

    def update(
        self, batch: Sequence[AttentionScores], cells: Int[Tensor, " pair"], classes: Int[Tensor, " pair"]
    ) -> Float[Tensor, "pair head"]:
        """It gives back the pairs' scores under its view."""
        viewed = list(map(self.plan.view, batch))
        vectors = self.plan.features.vectors
        self.moments.update(_joined([vectors(x, Pairs.of(len(x) - 1, x.device)) for x in viewed]), cells)
        scores = _joined(list(map(pair_scores, viewed)))
        self.histograms.update(scores, classes)
        return scores

    def merge(self, other: "ViewStatistics") -> None:
        self.histograms.merge(other.histograms)
        self.moments.merge(other.moments)

    def _parts(self) -> dict[str, Resumable]:
        return {"histograms": self.histograms, "moments": self.moments}


class Statistics(Composite):
    def __init__(self, plan: Plan) -> None:
        classes = len(plan.labels) + 1
        self.plan = plan
        self.original = ViewStatistics(plan.original, classes)
        self.transposed = Histograms(plan.transposed_grid, classes)
        self.visible = ViewStatistics(plan.visible, classes) if plan.visible else None
        self.maps = MapStatistics(plan.maps) if plan.maps else None

    @property
    def views(self) -> dict[OrientationName, ViewStatistics]:
        """Those that have joint densities."""
        return {"original": self.original, "visible": self.visible} if self.visible else {"original": self.original}

    def update(self, batch: Sequence[Observation], numbers: Sequence[int] = ()) -> None:
        """The maps need each sentence's number. A batch goes in slices, so that long sentences take no more memory."""
        sizes = [len(tree.governors) ** 2 for _, tree in batch]
        most = _SLICE_PAIRS * block_scale(self.plan.device)
        starts = np.unique(np.cumsum([0, *sizes[:-1]]) // most, return_index=True)[1]
        for start, end in pairwise([*starts, len(batch)]):
            self._update(batch[start:end], numbers[start:end])

    def _update(self, batch: Sequence[Observation], numbers: Sequence[int]) -> None:
        labels = self.plan.labels
        sentences = [(tree, Pairs.of(len(tree.governors))) for _, tree in batch]
        components = torch.cat([pair_components(tree, pairs, labels) for tree, pairs in sentences])
        bands = torch.cat([pairs.bands for _, pairs in sentences])
        cells = cell_of(components, bands).to(self.plan.device)
        classes = components.clamp(max=len(labels)).to(self.plan.device)
        scores = [each for each, _ in batch]
        viewed: dict[OrientationName, Tensor] = {
            "original": self.original.update(scores, cells, classes),
            "transposed": _joined([pair_scores(TRANSPOSED(each)) for each in scores]),
        }
        self.transposed.update(viewed["transposed"], classes)
        if self.visible:
            viewed["visible"] = self.visible.update(scores, cells, classes)
        if self.maps:
            self.maps.update(numbers, scores, viewed, bands, is_arc=components < len(labels))

    def merge(self, other: "Statistics") -> None:
        mine, theirs = ((each.plan.labels, each._parts().keys()) for each in (self, other))
        if mine != theirs:
            raise ValueError("Statistics merge only when they have the same labels, views and maps.")
        for name, part in self._parts().items():
            part.merge(getattr(other, name))

    def _parts(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if part is not None and name != "plan"}


def _lessons(view: View, sample: Iterable[Observation], labels: Sequence[str]) -> Iterator[Lesson]:
    return ((view(scores), roles(tree, labels)) for scores, tree in sample)


def _joined(parts: list[Tensor]) -> Tensor:
    """One long sentence is not copied."""
    return torch.cat(parts) if len(parts) > 1 else parts[0]
