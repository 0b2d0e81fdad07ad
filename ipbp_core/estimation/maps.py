"""The maps of what each head tells about each label: what a pass gathers for them, and the measures that follow.

A table for every treebank, group, band and label would be far larger than the arcs in it. So the arcs and their
look-alikes are kept one by one, at a byte for each head, and only the many other pairs are counted during the pass.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.passes import Additive, State
from ipbp_core.corpus.groups import GROUPS, Grouping, deal
from ipbp_core.corpus.treebank import Example, kept_apart
from ipbp_core.estimation.contrast import Contrast, LookAlikes, PairIndex, PairSet, Side, divergence, owners_of
from ipbp_core.estimation.densities import Grid, convolved
from ipbp_core.estimation.information import one_against_rest, overall_information
from ipbp_core.estimation.measures import (
    COARSE_BINS,
    bandwidth_of,
    coarse_bins,
    counted,
    jackknife,
    left_out,
    noise_of,
    shuffled,
)
from ipbp_core.names import DEFAULT_ALPHA, MeasureName, OrientationName
from ipbp_core.pausing import pause
from ipbp_core.scores import AttentionScores, Pairs, View, log_weights, pair_scores
from ipbp_core.tables.layout import BANDS
from ipbp_core.tables.measures import Information, Maps, Measure, Measures, mixed

_BLOCK_HEADS = 8
_BLOCK_SCORES = 1 << 18


@dataclass(frozen=True)
class Layout:
    """All that the maps need to know of a fit's sentences. It takes no model, and so comes before the pass."""

    labels: int
    treebanks: int
    """How many get maps of their own; 0 if there is only one."""
    grouping: Grouping
    owners: Int[np.ndarray, " sentence"]
    """Each sentence's treebank."""
    first_arcs: Int[np.ndarray, " sentence+1"]
    """Arcs lie end to end, one for each word."""
    arc_labels: Int[np.ndarray, " arc"]
    arc_bands: Int[np.ndarray, " arc"]
    index: PairIndex
    contrasts: tuple[Contrast, ...]
    """For each label."""

    @classmethod
    def of(cls, examples: Sequence[Example], labels: Sequence[str], seed: int) -> "Layout":
        apart, owners = kept_apart(examples), owners_of(examples)
        sizes = [len(example.words) for example in examples]
        first_arcs = np.cumsum([0, *sizes])
        sentences = np.repeat(np.arange(len(examples)), sizes)
        words = np.arange(len(sentences)) - first_arcs[sentences] + 1
        governors = np.array([governor for example in examples for governor in example.tree.governors])
        codes = {label: code for code, label in enumerate(labels)}
        arc_labels = np.array([codes[label] for example in examples for label in example.tree.labels])
        bands = Pairs(torch.from_numpy(words), torch.from_numpy(governors)).bands.numpy()

        index = PairIndex(examples)
        arcs = index.numbers(sentences, words, governors)
        alike, random = LookAlikes(examples, owners), np.random.default_rng(seed)
        contrasts = tuple(alike.matched(arcs[arc_labels == code], random) for code in codes.values())
        return cls(len(labels), len(apart), deal(examples), owners, first_arcs, arc_labels, bands, index, contrasts)

    @cached_property
    def contrasted(self) -> Int[np.ndarray, " pair"]:
        """The pairs of every contrast, in order and each once."""
        return np.unique(np.concatenate([side.numbers for contrast in self.contrasts for side in contrast]))

    @cached_property
    def first_contrasted(self) -> Int[np.ndarray, " sentence+1"]:
        return np.searchsorted(self.contrasted, self.index.starts)


@dataclass(frozen=True)
class MapPlan:
    layout: Layout
    grids: Mapping[OrientationName, Grid]
    weight_grids: Mapping[OrientationName, Grid]
    """For the log weights that `matched` reads. A causal model gives weights only to its visible pairs."""

    @classmethod
    def from_pilot(
        cls, layout: Layout, grids: Mapping[OrientationName, Grid], pilot: Sequence[AttentionScores]
    ) -> "MapPlan":
        visible = "visible" in grids
        weighed: list[OrientationName] = ["visible"] if visible else list(grids)
        weight_grids = {
            name: Grid.covering_all(pair_scores(View(name)(log_weights(x, visible=visible))) for x in pilot)
            for name in weighed
        }
        return cls(layout, grids, weight_grids)

    def to(self, device: torch.device) -> "MapPlan":
        moved = ({name: grid.to(device) for name, grid in each.items()} for each in (self.grids, self.weight_grids))
        return MapPlan(self.layout, *moved)


class MapStatistics(Additive):
    """Each sentence fills its own rows of the kept pairs, so the statistics of shards add up."""

    def __init__(self, plan: MapPlan) -> None:
        self._plan = plan
        self._layout = layout = plan.layout
        low = plan.grids["original"].low
        # The whole is counted by group and band, and after it each treebank by group alone.
        self._cells = GROUPS * (BANDS + layout.treebanks)
        # One cell more takes the arcs, which is quicker than leaving them out.
        shape = (len(low), (self._cells + 1) * COARSE_BINS)
        self._no_arcs = {name: low.new_zeros(shape, dtype=torch.int32) for name in plan.grids}
        self._arcs, self._contrasted = (
            {name: torch.zeros(rows, len(low), dtype=torch.uint8) for name in grids}
            for grids, rows in ((plan.grids, len(layout.arc_labels)), (plan.weight_grids, len(layout.contrasted)))
        )

    def update(
        self,
        numbers: Sequence[int],
        scores: Sequence[AttentionScores],
        viewed: Mapping[OrientationName, Float[Tensor, "pair head"]],
        bands: Int[Tensor, " pair"],
        *,
        is_arc: Bool[Tensor, " pair"],
    ) -> None:
        """The pairs of these sentences lie end to end in `viewed`, `bands` and `is_arc`."""
        layout = self._layout
        device = scores[0].device
        sizes = [(len(each) - 1) ** 2 for each in scores]
        groups, owners = (
            torch.from_numpy(x[list(numbers)].repeat(sizes)) for x in (layout.grouping.groups, layout.owners)
        )
        cells = torch.stack([groups * BANDS + bands, (BANDS + owners) * GROUPS + groups][: 1 + bool(layout.treebanks)])
        offsets = cells.masked_fill_(is_arc, self._cells).mul_(COARSE_BINS).to(device)
        arcs = is_arc.nonzero()[:, 0].to(device)
        arc_rows = _rows(layout.first_arcs, numbers)
        rows = max(1, _BLOCK_SCORES * block_scale(device) // scores[0].shape[-1])
        for name, grid in self._plan.grids.items():
            table = self._no_arcs[name]
            for block, own in zip(viewed[name].split(rows), offsets.split(rows, 1), strict=True):
                places = (coarse_bins(grid, block).T.contiguous()[:, None] + own).flatten(1)
                table.scatter_add_(1, places, table.new_ones(()).expand(places.shape))
            self._arcs[name][arc_rows] = coarse_bins(grid, viewed[name][arcs]).cpu()
        self._update_contrasted(numbers, scores)

    def _update_contrasted(self, numbers: Sequence[int], scores: Sequence[AttentionScores]) -> None:
        layout = self._layout
        grids = self._plan.weight_grids
        rows = _rows(layout.first_contrasted, numbers)
        sizes = np.diff(layout.first_contrasted)[list(numbers)]
        pairs = layout.contrasted[rows] - layout.index.starts[list(numbers)].repeat(sizes)
        places = np.array(np.divmod(pairs, np.repeat([len(own) for own in scores], sizes)))
        by_sentence = torch.from_numpy(places).to(scores[0].device).split(sizes.tolist(), 1)
        found: dict[OrientationName, list[Tensor]] = {name: [] for name in grids}
        for own, (words, others) in zip(scores, by_sentence, strict=True):
            weights = log_weights(own, visible="visible" in grids)
            for name, parts in found.items():
                parts.append(View(name)(weights)[words + 1, others])
        for name, parts in found.items():
            self._contrasted[name][rows] = coarse_bins(grids[name], torch.cat(parts)).cpu()

    def state(self) -> State:
        parts = {"no-arcs": self._no_arcs, "arcs": self._arcs, "contrasted": self._contrasted}
        return {f"{part}.{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}

    def estimate(self, noise_seed: int | None) -> dict[OrientationName, Maps]:
        """Every sentence must have been added. With no seed, there is no noise floor."""
        owners = range(self._layout.treebanks)
        return {
            name: Maps(self._measures(name, None, noise_seed), tuple(self._measures(name, x, None) for x in owners))
            for name in self._plan.grids
        }

    def _measures(self, name: OrientationName, owner: int | None, noise_seed: int | None) -> Measures:
        """Of one treebank, or with no `owner` of all."""
        random = None if noise_seed is None else np.random.default_rng(noise_seed)
        layout = self._layout
        own = np.ones(len(layout.owners), bool) if owner is None else layout.owners == owner
        filled = np.isin(np.arange(GROUPS), layout.grouping.groups[own])
        sizes = np.diff(layout.first_arcs)
        arcs = own.repeat(sizes).nonzero()[0]
        bands, classes = BANDS if owner is None else 1, layout.labels + 1
        homes = layout.arc_bands % bands * GROUPS + layout.grouping.groups.repeat(sizes)
        cells = torch.from_numpy((homes * classes + layout.arc_labels)[arcs])
        table = self._no_arcs[name].cpu().unflatten(1, (-1, COARSE_BINS))
        first = 0 if owner is None else (BANDS + owner) * GROUPS
        no_arcs = table[:, first : first + GROUPS * bands].unflatten(1, (GROUPS, bands))

        blocks = []
        for bins, others in zip(
            self._arcs[name][arcs].split(_BLOCK_HEADS, 1), no_arcs.split(_BLOCK_HEADS), strict=True
        ):
            counts = counted(bins, cells, bands * GROUPS * classes).unflatten(0, (bands, GROUPS, classes))
            counts[:, :, -1] = others.permute(2, 1, 0, 3)
            blocks.append(_of_block(counts, filled, random))
            pause()
        measures = {measure: Measure.by_heads([block[measure] for block in blocks]) for measure in blocks[0]}
        if name in self._contrasted:
            measures["matched"] = self._matched(self._contrasted[name], own, arcs, filled, random)
        return measures if owner is None else {key: replace(x, deviations=None) for key, x in measures.items()}

    def _matched(
        self,
        bins: UInt8[Tensor, "pair head"],
        own: Bool[np.ndarray, " sentence"],
        arcs: Int[np.ndarray, " arc"],
        filled: Bool[np.ndarray, " group"],
        random: np.random.Generator | None,
    ) -> Measure:
        layout = self._layout

        def side(pairs: PairSet) -> Side:
            numbers, weights = pairs.among(own[layout.index.sentences(pairs.numbers)])
            groups = layout.grouping.groups[layout.index.sentences(numbers)]
            rows = np.searchsorted(layout.contrasted, numbers)
            return Side(bins[rows], torch.from_numpy(groups), torch.from_numpy(weights))

        rows = []
        for contrast, count in zip(
            layout.contrasts, np.bincount(layout.arc_labels[arcs], None, layout.labels), strict=True
        ):
            first, second = map(side, contrast)
            coverage = (first.weights.sum() / max(count, 1)).float().clamp(max=1)[None].numpy()
            row = divergence(first, second, filled, random)
            rows.append(replace(row, coverage=coverage, contrasts=np.array([len(second.weights)])))
        return Measure.by_rows(rows)


def _rows(starts: Int[np.ndarray, " sentence+1"], numbers: Sequence[int]) -> Int[np.ndarray, " row"]:
    return np.concatenate([np.arange(starts[number], starts[number + 1]) for number in numbers])


def _of_block(
    counts: Float[Tensor, "band group cls head bin"],
    filled: Bool[np.ndarray, " group"],
    random: np.random.Generator | None,
) -> Measures:
    def shuffles(by_group: Tensor) -> Tensor:
        assert random
        whole = by_group.sum(0)
        drawn = shuffled(whole, whole[:, 0].sum(-1), random)
        return convolved(drawn, bandwidth_of(drawn)).float()

    def measured(copies_of: Callable[[Tensor], Tensor]) -> dict[MeasureName, Information]:
        found = _by_class(copies_of(counts.sum(0)))
        return found | {"beyond-position": _within_bands(counts, copies_of)} if len(counts) > 1 else found

    measures = {name: jackknife(copies, filled) for name, copies in measured(left_out).items()}
    if not random:
        return measures
    return {name: replace(measures[name], noise=noise_of(copies)) for name, copies in measured(shuffles).items()}


def _by_class(counts: Float[Tensor, "copy cls head bin"]) -> dict[MeasureName, Information]:
    binary, positive = one_against_rest(counts), one_against_rest(counts[:, :-1])
    return {
        "binary": binary,
        "positive": positive,
        "mixed": mixed(binary, positive, DEFAULT_ALPHA),
        "all": overall_information(counts),
    }


def _within_bands(
    counts: Float[Tensor, "band group cls head bin"], copies_of: Callable[[Tensor], Tensor]
) -> Information:
    """I(score; class is l or not | band). Most labels are in few bands, and only those are measured."""
    sizes, bits, entropies = [], [], []
    for band in counts:
        if (present := band[:, :, 0].sum((0, 2)) > 0).any():
            copies = copies_of(band[:, present])
            within = one_against_rest(copies)
            sizes.append(size := copies[:, :, 0].sum((1, 2))[:, None].numpy())
            bits.append(np.zeros((len(copies), *band.shape[1:3]), np.float32))
            entropies.append(np.zeros((len(copies), len(present)), np.float32))
            bits[-1][:, present.numpy()] = within.bits * size[..., None]
            entropies[-1][:, present.numpy()] = within.entropy * size
    total = np.sum(sizes, 0).clip(min=1)
    return Information(np.sum(bits, 0) / total[..., None], np.sum(entropies, 0) / total)
