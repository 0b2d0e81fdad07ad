"""The pass over training sentences that a fit and the baseline study share: a pilot sample, then the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Protocol

import numpy as np
import torch

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.precision import settle_precision
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.allocator import return_freed_memory
from ipbp_core.compute.context import Context
from ipbp_core.compute.passes import Resumable
from ipbp_core.compute.spool import Spool, temporary_file
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example, Treebank, treebank_of
from ipbp_core.estimation.maps import Layout
from ipbp_core.estimation.statistics import Observation, Plan, Statistics, Tags
from ipbp_core.estimation.tagger import tag_classes
from ipbp_core.names import RARE_BELOW, PrecisionName
from ipbp_core.options import TrainingOptions
from ipbp_core.record import LabelRecord, Tagset
from ipbp_core.scores import View, rows_drift
from ipbp_core.training.cluster import spread
from ipbp_core.training.watching import Watch, watched_sweep

_Group = list[tuple[PieceScores, Example]]

_CHECKED_SENTENCES = 32
_PILOT_SENTENCES = 400
_SUMMARY_SENTENCES = 3000
_SUMMARY_SCORES = 200_000_000
_SUMMARY_SCORES_OF_SEVERAL = 450_000_000
_SAMPLE_SCORES = 100_000_000  # a sample is held in memory, so a model with many heads gets a smaller one


class SideStatistics(Resumable, Protocol):
    """Something else that is gathered from the same forward passes."""

    def start(self, scorer: Scorer, pilot: Sequence[tuple[PieceScores, Tree]], plan: Plan) -> None: ...

    def update(self, batch: Sequence[tuple[PieceScores, Tree]]) -> None: ...


@dataclass(frozen=True)
class _Held:
    """Sentences whose scores are needed again once the word summaries have been learned from them."""

    spool: Spool
    device: torch.device
    examples: list[Sequence[Example]] = field(default_factory=list)

    def append(self, batch: Sequence[Observation], own: Sequence[Example]) -> None:
        self.spool.append({"scores": torch.cat([scores.flatten(0, 1) for scores, _ in batch])})
        self.examples.append(own)

    def batches(self) -> Iterator[tuple[list[Observation], Sequence[Example]]]:
        for held, own in zip(self.spool, self.examples, strict=True):
            sizes = [len(each.words) + 1 for each in own]
            tables = held["scores"].to(self.device).split([size**2 for size in sizes])
            yield [(x.view(size, size, -1), each.tree) for x, size, each in zip(tables, sizes, own, strict=True)], own

    def __iter__(self) -> Iterator[Observation]:
        return (each for batch, _ in self.batches() for each in batch)


def leading(examples: Sequence[Example], most: int, model: AttentionModel) -> Sequence[Example]:
    """The first `most` examples, or as many as have scores that fit in memory together."""
    room = _SAMPLE_SCORES // (model.layers * model.heads)
    for taken, example in enumerate(examples[:most], 1):
        size = max(len(example.words), len(model.align(example.words).ids) // 2)  # a pilot keeps its pieces' scores
        if (room := room - size**2) < 0:
            return examples[:taken]
    return examples[:most]


def settle(model: AttentionModel, precision: PrecisionName, examples: Sequence[Example]) -> None:
    """Settle the model's precision by a trial on the first few examples."""
    settle_precision(model, precision, [each.words for each in leading(examples, _CHECKED_SENTENCES, model)])


def summary_sentences(examples: Sequence[Example], model: AttentionModel, layout: Layout | None) -> int:
    """How many of the first examples the word summaries are learned from. Their scores wait in a temporary file.

    They are half of the sentences, but at most 3,000 and 800 MB, and at least the pilot. Several treebanks get two
    thirds, but at most 3,000 each and 1.8 GB in all.
    """
    most, room = min(_SUMMARY_SENTENCES, len(examples) // 2), _SUMMARY_SCORES
    if layout and layout.treebanks > 1:  # each of them needs examples of its own
        most, room = min(_SUMMARY_SENTENCES * layout.treebanks, 2 * len(examples) // 3), _SUMMARY_SCORES_OF_SEVERAL
    held = np.cumsum([(len(example.words) + 1) ** 2 for example in examples[:most]]) * model.layers * model.heads
    return max(int((held <= room).sum()), len(leading(examples, _PILOT_SENTENCES, model)))


def label_records(train: Treebank) -> tuple[LabelRecord, ...]:
    heights: defaultdict[str, list[int]] = defaultdict(list)
    for example in train.examples:
        for label, height in zip(example.tree.labels, example.tree.heights(), strict=True):
            heights[label].append(height)
    counts = Counter({label: len(heights[label]) for label in sorted(heights, key=str.lower)})
    return tuple(
        LabelRecord(name=label, count=count, rare=count < RARE_BELOW, height=round(fmean(heights[label]), 4))
        for label, count in counts.most_common()
    )


def accumulate(
    examples: Sequence[Example],
    labels: Sequence[str],
    model: AttentionModel,
    options: TrainingOptions,
    context: Context,
    *,
    what: str = "Fitting",
    layout: Layout | None = None,
    side_statistics: Sequence[SideStatistics] = (),
    cluster: Any = None,
    visible: bool = False,
    watch: Watch | None = None,
    internals: bool = False,
    tagset: Tagset | None = None,
    dialects: Sequence[str] = (),
    left_over: int = 0,
) -> tuple[Scorer, Statistics]:
    """One pass over examples in random order. The first of them fix the plan, and their scores are used twice.

    With a Dask client as `cluster`, its workers take the rest, and `side_statistics` get nothing. With
    `visible`, a causal model's visible scores get statistics of their own. `watch` is shown every sentence.
    With `internals`, the scorer keeps the weights and the hidden states, for `side_statistics` to read. With the
    `layout` of the numbered examples, the maps are gathered too, and with a `tagset` or the names of several treebanks
    as `dialects`, their discriminant. The last `left_over` examples are for the caller to add.
    """
    scorer = Scorer(model, model.usual_pieces if options.pieces == "auto" else options.pieces, "raw", context.progress)
    scorer = replace(scorer, weights=internals, hidden=internals)
    first = leading(examples, _PILOT_SENTENCES, model)
    groups = list(_groups(scorer, first, watch, f"{what} (pilot)"))
    pilot = [(each, example.tree) for group in groups for each, example in group]
    if options.scores == "centred" or (options.scores == "auto" and rows_drift([scorer.read(x) for x, _ in pilot])):
        scorer = replace(scorer, kind="centred")
    view = View("visible", scorer.kind == "centred") if visible and model.causal else None
    plan = Plan.from_pilot([(scorer.read(each), tree) for each, tree in pilot], labels, view, layout)
    for side in side_statistics:
        side.start(scorer, pilot, plan)
    del pilot

    def read(group: _Group) -> tuple[list[Observation], list[Example]]:
        for side in side_statistics:
            side.update([(each, example.tree) for each, example in group])
        return [(scorer.read(each), x.tree) for each, x in group], [example for _, example in group]

    second = examples[len(first) : summary_sentences(examples, model, layout)]
    with temporary_file() as file:
        held = _Held(Spool(file), model.device)
        while groups:
            held.append(*read(groups.pop(0)))
        for group in _groups(scorer, second, watch, f"{what} (word summaries)") if second else ():
            held.append(*read(group))
            del group
        return_freed_memory()
        tags = _tags([each for own in held.examples for each in own], tagset or Tagset(upos=(), subtyped=()), dialects)
        if second or tags:
            plan = plan.with_summaries(held, tags)
        statistics = Statistics(plan)

        def add(batch: Sequence[Observation], own: Sequence[Example]) -> None:
            statistics.update(batch, [example.number for example in own])

        for batch, own in held.batches():
            add(batch, own)
    others = examples[len(first) + len(second) : len(examples) - left_over]
    if cluster:
        spread(cluster, scorer, others, statistics, watch, what)
        return scorer, statistics
    for group in _groups(scorer, others, watch, what, statistics, *side_statistics):
        add(*read(group))
        del group  # before the next group's scores are made
    return scorer, statistics


def _tags(examples: Sequence[Example], tagset: Tagset, dialects: Sequence[str]) -> Tags | None:
    def classes(example: Example) -> torch.Tensor:
        own = torch.tensor([name == treebank_of(example) for name in dialects]).expand(len(example.words), -1)
        return torch.cat([tag_classes(example, tagset), own], 1)

    sizes = [size for size in map(len, (tagset.upos, tagset.subtyped, dialects)) if size]
    return (sizes, list(map(classes, examples))) if sizes else None


def _groups(
    scorer: Scorer, examples: Sequence[Example], watch: Watch | None, what: str, *kept: Resumable
) -> Iterator[_Group]:
    for indices, captured in watched_sweep(scorer, examples, watch, what, *kept):
        yield [(each, examples[index]) for index, each in zip(indices, captured, strict=True)]
        del captured
