"""The pass of a fit and of its control, with what refined pooling and the tagger add to the statistics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.allocator import return_freed_memory
from ipbp_core.compute.context import Context
from ipbp_core.compute.passes import announce
from ipbp_core.compute.spool import temporary_file
from ipbp_core.corpus.treebank import Example, kept_apart, treebank_of
from ipbp_core.estimation.classes import word_classes
from ipbp_core.estimation.correction import Contests, fit_correction
from ipbp_core.estimation.estimates import Dialects, Estimates, Refinement
from ipbp_core.estimation.grammar import count_transitions
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.maps import Layout
from ipbp_core.estimation.statistics import Statistics
from ipbp_core.estimation.tagger import Tagger, count_tags
from ipbp_core.names import MOST_REFINED_LABELS, ROOT_LABEL, OrientationName
from ipbp_core.options import TrainingOptions
from ipbp_core.pooling.refined import RefinedPooling
from ipbp_core.record import Tagset
from ipbp_core.training.accumulating import accumulate, summary_sentences
from ipbp_core.training.watching import Watch, watched_sweep

CORRECTION_ENTRIES = 4_500_000
"""Words times labels, which their temporary file follows: 120,000 words take about 1 GB under UD's 37 labels.

Several treebanks get a second round of as many, which densities that have seen the first round score.
"""
_DIALECT_ENTRIES = 4_000_000  # treebanks times the cube of the labels, which their grammars' size follows


@dataclass(frozen=True)
class Gathered:
    scorer: Scorer
    statistics: Statistics
    refinements: Mapping[OrientationName, Refinement]
    taggers: Mapping[OrientationName, Tagger]

    def estimates(self) -> Estimates:
        """With any sentences that have joined the statistics since."""
        return Estimates.of(self.statistics, self.refinements, self.taggers)


def gather(
    examples: Sequence[Example],
    labels: Sequence[str],
    model: AttentionModel,
    options: TrainingOptions,
    context: Context,
    *,
    cluster: Any,
    what: str = "Fitting",
    layout: Layout | None = None,
    watch: Watch | None = None,
    tagset: Tagset | None = None,
) -> Gathered:
    """As `accumulate`. The last examples are scored by the densities of the others first, to fit the correction."""
    is_refined = len(labels) <= MOST_REFINED_LABELS
    names = sorted(kept_apart(examples))
    names = names if is_refined and len(names) * len(labels) ** 3 <= _DIALECT_ENTRIES else []
    rounds = _correction_rounds(examples, len(labels), model, layout, several=bool(names)) if is_refined else []
    scorer, statistics = accumulate(
        examples,
        labels,
        model,
        options,
        context,
        what=what,
        layout=layout,
        cluster=cluster,
        visible=True,
        watch=watch,
        tagset=tagset,
        dialects=names,
        left_over=sum(map(len, rounds)),
    )
    return_freed_memory()
    tags = tagset.size if tagset else 0
    found = {name: own.to(torch.device("cpu")) for name, x in statistics.views.items() if (own := x.plan.discriminant)}
    refinements: dict[OrientationName, Refinement] = {}
    if is_refined:
        plain = Refinement(labels.index(ROOT_LABEL), count_transitions((x.tree for x in examples), labels))
        refinements = dict.fromkeys(statistics.views, plain)
    if names:
        trees = ((x.tree for x in examples if treebank_of(x) == name) for name in names)
        transitions = torch.stack([count_transitions(own, labels).int() for own in trees])
        refinements = {x: replace(plain, dialects=Dialects(own[tags:], transitions)) for x, own in found.items()}
    with ExitStack() as files:
        contests = {name: Contests(files.enter_context(temporary_file())) for name in refinements}
        for later in rounds:
            _add_contests(contests, later, scorer, statistics, refinements, names, watch, f"{what} (correction)")
            return_freed_memory()
            announce("Estimating")
        for name, held in contests.items():
            correction = fit_correction(held, len(names) or 1) if held else None
            refinements[name] = replace(refinements[name], correction=correction)
    return_freed_memory()
    taggers = {}
    if tagset:
        counts = count_tags(examples, labels, tagset)
        taggers = {name: Tagger(tagset, own[:tags], counts) for name, own in found.items()}
    return Gathered(scorer, statistics, refinements, taggers)


def _correction_rounds(
    examples: Sequence[Example], labels: int, model: AttentionModel, layout: Layout | None, *, several: bool
) -> list[Sequence[Example]]:
    """The last half at most, or two thirds of several treebanks. It has none of the summaries', which fit too well."""
    free = examples[max(summary_sentences(examples, model, layout), len(examples) // (2 + several)) :]
    entries = np.cumsum([len(example.words) * labels for example in reversed(free)])
    first, last = (int((entries > each * CORRECTION_ENTRIES).sum()) for each in (1 + several, 1))
    return [each for each in (free[first:last], free[last:]) if each]


def _add_contests(
    contests: Mapping[OrientationName, Contests],
    examples: Sequence[Example],
    scorer: Scorer,
    statistics: Statistics,
    plain: Mapping[OrientationName, Refinement],
    dialects: Sequence[str],
    watch: Watch | None,
    stage: str,
) -> None:
    """The examples join the statistics too."""
    labels, model = statistics.plan.labels, scorer.model
    poolings = {
        name: RefinedPooling(
            JointDensities.estimate(view.plan.features, view.moments, len(labels)),
            plain[name],
            model.device,
            getattr(torch, model.precision),
            view.plan.view,
        )
        for name, view in statistics.views.items()
    }
    for indices, captured in watched_sweep(scorer, examples, watch, stage, statistics, *contests.values()):
        batch, own = list(map(scorer.read, captured)), [examples[index] for index in indices]
        del captured
        governors = torch.tensor([governor for each in own for governor in each.tree.governors])
        gold = torch.stack([governors, torch.cat([word_classes(each.tree, labels) for each in own])])
        owners = [dialects.index(treebank_of(each)) for each in own if dialects]
        for name, pooling in poolings.items():
            if len((contest := pooling.contest(batch, gold, owners)).words):
                contests[name].append(contest)
        statistics.update([(x, each.tree) for x, each in zip(batch, own, strict=True)], [x.number for x in own])
