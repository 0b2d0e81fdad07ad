"""The pass of a fit and of its control, with what refined pooling and the tagger add to the statistics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch

from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.devices import Context, return_freed_memory
from ipbp_core.compute.passes import announce
from ipbp_core.corpus.treebank import Example
from ipbp_core.estimation.classes import word_classes
from ipbp_core.estimation.correction import Contests, fit_correction
from ipbp_core.estimation.estimates import Estimates, Refinement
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
"""Words times labels, which their temporary file follows: 120,000 words take about 1 GB under UD's 37 labels."""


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
    later = _correction_sample(examples, len(labels), model, layout) if is_refined else ()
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
        left_over=len(later),
    )
    return_freed_memory()
    refinements = {}
    if is_refined:
        plain = Refinement(labels.index(ROOT_LABEL), count_transitions((x.tree for x in examples), labels))
        with ExitStack() as files:
            contests = {name: Contests(files.enter_context(TemporaryFile())) for name in statistics.views}
            if later:
                _add_contests(contests, later, scorer, statistics, plain, watch, f"{what} (correction)")
                announce("Estimating")
            corrections = {name: fit_correction(own) for name, own in contests.items() if own}
        return_freed_memory()
        refinements = {name: replace(plain, correction=corrections.get(name)) for name in statistics.views}
    taggers = {}
    if tagset:
        counts = count_tags(examples, labels, tagset)
        found = {name: view.plan.discriminant for name, view in statistics.views.items()}
        taggers = {name: Tagger(tagset, own.to(torch.device("cpu")), counts) for name, own in found.items() if own}
    return Gathered(scorer, statistics, refinements, taggers)


def _correction_sample(
    examples: Sequence[Example], labels: int, model: AttentionModel, layout: Layout | None
) -> Sequence[Example]:
    """At most the last half. The summaries fit their own sentences too well, so it has none of those."""
    free = examples[max(summary_sentences(examples, model, layout), len(examples) // 2) :]
    entries = np.cumsum([len(example.words) * labels for example in reversed(free)])
    return free[int((entries > CORRECTION_ENTRIES).sum()) :]


def _add_contests(
    contests: Mapping[OrientationName, Contests],
    examples: Sequence[Example],
    scorer: Scorer,
    statistics: Statistics,
    plain: Refinement,
    watch: Watch | None,
    stage: str,
) -> None:
    """The examples join the statistics too."""
    labels, model = statistics.plan.labels, scorer.model
    poolings = {
        name: RefinedPooling(
            JointDensities.estimate(view.plan.features, view.moments, len(labels)),
            plain,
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
        for name, pooling in poolings.items():
            if len((contest := pooling.contest(batch, gold)).words):
                contests[name].append(contest)
        statistics.update([(x, each.tree) for x, each in zip(batch, own, strict=True)], [x.number for x in own])
