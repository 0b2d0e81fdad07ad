"""Fitting a probe: a pilot sample, one streaming pass, a temperature, then held-out scores beside their controls."""

from __future__ import annotations

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from ipbp_core.analysis.evaluation import score_model_free_controls, score_poolings
from ipbp_core.corpus.sentence import main_script
from ipbp_core.corpus.treebank import Example, Treebank
from ipbp_core.decoding.calibration import fit_temperature
from ipbp_core.decoding.trees import Candidates
from ipbp_core.errors import InputError
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.statistics import Plan, Shuffler, Statistics
from ipbp_core.options import DECODERS, POOLINGS, PiecesName, PoolingName, ScoresName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.position import count_positions
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.pooling.selection import RARE_BELOW, default_budget
from ipbp_core.record import (
    FORMAT_VERSION,
    Accuracy,
    ControlsRecord,
    FitSettings,
    HeldOut,
    LabelRecord,
    ModelRecord,
    ProbeRecord,
    Temperature,
)
from ipbp_core.scores import AttentionScores, centred, in_batches, rows_drift
from ipbp_core.scoring import Scorer, describe, load_model, runnable
from ipbp_core.storage import Contents

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

_PILOT_SENTENCES = 400
_HELD_BACK_SENTENCES = 300
_SAMPLE_SCORES = 100_000_000  # both samples are held in memory, so a model with many heads gets smaller ones
_MIN_CALIBRATION_WORDS = 50


@dataclass(frozen=True)
class FitOptions:
    """See `Probe.fit`."""

    limit: int | None = None
    pieces: PiecesName | Literal["auto"] = "auto"
    scores: ScoresName | Literal["auto"] = "auto"
    subtypes: bool = False
    controls: bool = False
    control_limit: int | None = None
    strict: bool = False
    seed: int = 0
    language: str | None = None
    licence: str | None = None
    credit: str | None = None
    progress: bool = False


def fit(train: Treebank, held_out: Treebank | None, model: AttentionModel, options: FitOptions) -> Contents:
    train = _prepared(runnable(train, model, strict=options.strict), options)
    held_out = held_out and runnable(held_out, model, strict=options.strict)
    label_records = _label_records(train)
    labels = [label.name for label in label_records]

    shuffled = random.Random(options.seed).sample(train.examples, len(train.examples))
    held_back = _leading(shuffled, min(_HELD_BACK_SENTENCES, -(-(len(shuffled) - 1) // 10)), model)
    rest = shuffled[len(held_back) :]
    counts = [label.count for label in label_records]
    no_arcs = sum(len(example.words) ** 2 for example in shuffled) - sum(counts)
    shuffler = Shuffler([*counts, no_arcs], options.seed) if options.controls else None
    scorer, statistics = _accumulate(rest, labels, model, options, shuffler)

    # The held-back sentences set the temperatures, and only then join the statistics.
    held_scores = list(scorer.of_examples(held_back, "Calibrating"))
    poolings = _poolings(Estimates.of(statistics, with_noise=False), model)
    record = ProbeRecord(
        format_version=FORMAT_VERSION,
        package_version=version("ipbp"),
        model=ModelRecord(**{field: getattr(model, field) for field in ModelRecord.model_fields}),
        treebank=describe(train),
        language=options.language,
        script=main_script(word for example in train.examples for word in example.words),
        licence=options.licence,
        credit=options.credit,
        settings=FitSettings(
            pieces=scorer.pieces,
            scores=scorer.kind,
            subtypes=options.subtypes,
            precision="float32",
            limit=options.limit,
            seed=options.seed,
            budget=default_budget(model.layers * model.heads),
        ),
        labels=label_records,
        temperatures=_temperatures(held_scores, held_back, poolings, labels),
        held_out=None,
        controls=None,
    )
    scores: list[Accuracy] = []
    if held_back and not held_out:
        scores = score_poolings(held_scores, held_back, poolings, DECODERS, labels, temperature=record.temperature)
    _update(statistics, held_scores, held_back)
    estimates = Estimates.of(statistics)
    del statistics, poolings, held_scores

    tested = held_out or Treebank(train.name, tuple(held_back))
    seen = train.examples if held_out else rest
    if held_out:
        scored, poolings = scorer.of_examples(tested.examples, "Scoring"), _poolings(estimates, model)
        scores = score_poolings(scored, tested.examples, poolings, DECODERS, labels, temperature=record.temperature)
        del poolings
    if scores:
        positions = count_positions((example.tree for example in seen), labels)
        scores += score_model_free_controls(tested.examples, positions, DECODERS, labels)
        controls = None
        if options.controls:
            sample = _sample(seen, options.control_limit, options.seed)
            scores += _score_random_weights(sample, tested.examples, labels, scorer, options)
            controls = ControlsRecord(random_weights_sentences=len(sample))
        result = HeldOut(treebank=describe(tested), from_training=not held_out, scores=tuple(scores))
        record = record.model_copy(update={"held_out": result, "controls": controls})
    return Contents(record, estimates, count_positions((example.tree for example in train.examples), labels))


def _prepared(train: Treebank, options: FitOptions) -> Treebank:
    examples = _sample(train.examples, options.limit, options.seed)
    if not options.subtypes:
        examples = [replace(example, tree=example.tree.without_subtypes()) for example in examples]
    if all(len(example.words) == 1 for example in examples):
        raise InputError(
            f"Every sentence taken from {train.name} is a single word, so there are no arcs to learn from."
        )
    return replace(train, examples=tuple(examples))


def _sample(examples: Sequence[Example], limit: int | None, seed: int) -> Sequence[Example]:
    """A random sample, since a treebank's first sentences are often all of one genre."""
    if limit is None or limit >= len(examples):
        return examples
    return [examples[index] for index in sorted(random.Random(seed).sample(range(len(examples)), limit))]


def _leading(examples: Sequence[Example], most: int, model: AttentionModel) -> Sequence[Example]:
    """The first `most` examples, or as many as have scores that fit in memory together."""
    room = _SAMPLE_SCORES // (model.layers * model.heads)
    for taken, example in enumerate(examples[:most], 1):
        if (room := room - len(example.words) ** 2) < 0:
            return examples[:taken]
    return examples[:most]


def _label_records(train: Treebank) -> tuple[LabelRecord, ...]:
    heights: defaultdict[str, list[int]] = defaultdict(list)
    for example in train.examples:
        for label, height in zip(example.tree.labels, example.tree.heights(), strict=True):
            heights[label].append(height)
    counts = Counter({label: len(heights[label]) for label in sorted(heights)})
    return tuple(
        LabelRecord(name=label, count=count, rare=count < RARE_BELOW, height=round(fmean(heights[label]), 4))
        for label, count in counts.most_common()
    )


def _accumulate(
    examples: Sequence[Example],
    labels: Sequence[str],
    model: AttentionModel,
    options: FitOptions,
    shuffler: Shuffler | None = None,
    what: str = "Fitting",
) -> tuple[Scorer, Statistics]:
    """One pass over examples in random order. The first of them are the pilot, whose scores are used twice."""
    pieces: PiecesName = options.pieces if options.pieces != "auto" else "last" if model.causal else "mean"
    scorer = Scorer(model, pieces, "raw", options.progress)
    first = _leading(examples, _PILOT_SENTENCES, model)
    pilot = list(scorer.of_examples(first, f"{what} (pilot)"))
    if options.scores == "centred" or (options.scores == "auto" and rows_drift([scores for _, scores in pilot])):
        scorer = replace(scorer, kind="centred")
        pilot = [(index, centred(scores)) for index, scores in pilot]
    statistics = Statistics(Plan.from_pilot([(scores, first[index].tree) for index, scores in pilot], labels), shuffler)
    _update(statistics, pilot, first)
    del pilot
    others = examples[len(first) :]
    _update(statistics, scorer.of_examples(others, what), others)
    return scorer, statistics


def _update(statistics: Statistics, scored: Iterable[tuple[int, AttentionScores]], examples: Sequence[Example]) -> None:
    for indices, batch in in_batches(scored):
        statistics.update([(scores, examples[index].tree) for index, scores in zip(indices, batch, strict=True)])


def _poolings(estimates: Estimates, model: AttentionModel) -> dict[PoolingName, Pooling]:
    budget = default_budget(model.layers * model.heads)
    return {name: make_pooling(estimates, name, budget, model.device) for name in POOLINGS}


def _temperatures(
    scored: Sequence[tuple[int, AttentionScores]],
    examples: Sequence[Example],
    poolings: dict[PoolingName, Pooling],
    labels: Sequence[str],
) -> tuple[Temperature, ...]:
    if sum(len(example.words) for example in examples) < _MIN_CALIBRATION_WORDS:
        logger.warning("The treebank is too small to set a temperature, so arc probabilities are not calibrated.")
        return ()
    temperatures = []
    for name, pooling in poolings.items():
        sentences = [
            (candidates, examples[index].tree)
            for indices, batch in in_batches(scored)
            for index, candidates in zip(indices, Candidates.read(batch, pooling, labels), strict=True)
        ]
        temperatures += [
            Temperature(pooling=name, decoder=decoder, value=round(fit_temperature(sentences, decoder), 4))
            for decoder in DECODERS
        ]
    return tuple(temperatures)


def _score_random_weights(
    train: Sequence[Example], tested: Sequence[Example], labels: Sequence[str], real: Scorer, options: FitOptions
) -> list[Accuracy]:
    """Fit and score the same architecture with untrained weights, read in the same way."""
    model = load_model(real.model.name, real.model.device, revision=real.model.revision, random_seed=options.seed)
    options = replace(options, pieces=real.pieces, scores=real.kind)
    shuffled = random.Random(options.seed).sample(train, len(train))
    scorer, statistics = _accumulate(shuffled, labels, model, options, what="Random weights")
    poolings = _poolings(Estimates.of(statistics), model)
    del statistics
    scored = scorer.of_examples(tested, "Scoring random weights")
    return score_poolings(scored, tested, poolings, DECODERS, labels, control="random-weights")
