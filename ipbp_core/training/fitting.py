"""Fitting a probe: one streaming pass, a temperature, then held-out scores beside their controls."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ipbp_core.attention.opening import load_model
from ipbp_core.attention.precision import settle_precision
from ipbp_core.attention.runnable import describe
from ipbp_core.attention.scorer import Scorer
from ipbp_core.attention.source import ModelSource
from ipbp_core.compute.context import Context
from ipbp_core.compute.devices import choose_precision
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.sentence import main_script
from ipbp_core.corpus.treebank import Example, Files, Treebank, count_words, too_small
from ipbp_core.decoding.calibration import fit_temperature
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.estimation.statistics import Shuffler
from ipbp_core.evaluation.held_out import Read, read_batch, score_model_free_controls, score_poolings
from ipbp_core.options import DECODERS, POOLINGS, PoolingName
from ipbp_core.pooling.choice import Method, make_pooling
from ipbp_core.pooling.position import count_positions
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.pooling.selection import default_budget
from ipbp_core.record import FORMAT_VERSION, Accuracy, ControlsRecord, FitSettings, HeldOut, ProbeRecord, Temperature
from ipbp_core.training.accumulating import (
    accumulate,
    label_records,
    leading,
    require_room_for_untrained,
    untrained,
)
from ipbp_core.training.options import FitOptions
from ipbp_core.training.preparing import prepare, sample, shuffled, with_labels

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

_HELD_BACK_SENTENCES = 300
_CHECKED_SENTENCES = 32
_MIN_CALIBRATION_WORDS = 50


def fit(
    treebank: Files, tested_on: Files | None, source: ModelSource, options: FitOptions, context: Context, cluster: Any
) -> tuple[ProbeData, AttentionModel]:
    """The probe, and its model for further use. `cluster` is a Dask client, or None."""
    precision = choose_precision(options.precision, context.settings)
    prepared = prepare(treebank, tested_on, partial(load_model, source, context), options, context)
    model = prepared.model
    if options.controls:
        require_room_for_untrained(model)
    train = with_labels(prepared.train, subtypes=options.subtypes)
    held_out = prepared.held_out
    if warning := too_small(len(train.examples)):
        logger.warning(warning)
    records = label_records(train)
    labels = [label.name for label in records]

    order = shuffled(train.examples, options.seed)
    held_back = leading(order, min(_HELD_BACK_SENTENCES, -(-(len(order) - 1) // 10)), model)
    rest = order[len(held_back) :]
    tested = held_out or Treebank(train.name, tuple(held_back))
    seen = train.examples if held_out else rest
    control_sample = sample(seen, options.control_limit, options.seed)
    expect(count_words(order, held_out.examples if held_out else ()))
    expect(count_words(control_sample, tested.examples) if options.controls else 0)

    settle_precision(model, precision, [each.words for each in leading(rest, _CHECKED_SENTENCES, model)])
    counts = [label.count for label in records]
    no_arcs = sum(len(example.words) ** 2 for example in order) - sum(counts)
    shuffler = Shuffler([*counts, no_arcs], options.seed) if options.controls else None
    scorer, statistics = accumulate(rest, labels, model, options, context, shuffler=shuffler, cluster=cluster)

    # The held-back sentences set the temperatures, and only then join the statistics.
    held_scores = list(scorer([example.words for example in held_back], "Calibrating"))
    poolings = _poolings(Estimates.of(statistics, with_noise=False), model)
    held_read = [read_batch(batch, poolings, labels) for batch in held_scores]
    record = ProbeRecord(
        format_version=FORMAT_VERSION,
        package_version=version("ipbp"),
        model=model.record,
        treebank=describe(train),
        language=options.language,
        script=main_script(word for example in train.examples for word in example.words),
        licence=options.licence,
        credit=options.credit,
        settings=FitSettings(
            pieces=scorer.pieces,
            scores=scorer.kind,
            subtypes=options.subtypes,
            precision=model.precision,
            limit=options.limit,
            seed=options.seed,
            budget=default_budget(model.layers * model.heads),
        ),
        labels=records,
        temperatures=_temperatures(held_read, held_back),
        held_out=None,
        controls=None,
    )
    scores: list[Accuracy] = []
    if held_back and not held_out:
        scores = score_poolings(held_read, held_back, poolings, labels, temperature=record.temperature)
    announce("Estimating")
    for indices, batch in held_scores:
        statistics.update([(each, held_back[index].tree) for index, each in zip(indices, batch, strict=True)])
    estimates = Estimates.of(statistics)
    del statistics, poolings, held_scores, held_read

    if held_out:
        poolings = _poolings(estimates, model)
        scores = score_poolings(scorer, tested.examples, poolings, labels, temperature=record.temperature)
        del poolings
    positions = count_positions((example.tree for example in rest), labels)
    all_positions = positions + count_positions((example.tree for example in held_back), labels)
    if scores:
        scores += score_model_free_controls(tested.examples, all_positions if held_out else positions, DECODERS, labels)
        controls = None
        if options.controls:
            scores += _score_random_weights(control_sample, tested.examples, labels, scorer, options, context, cluster)
            controls = ControlsRecord(random_weights_sentences=len(control_sample))
        result = HeldOut(treebank=describe(tested), from_training=not held_out, scores=tuple(scores))
        record = record.model_copy(update={"held_out": result, "controls": controls})
    return ProbeData(record, estimates, all_positions), model


def _poolings(estimates: Estimates, model: AttentionModel) -> dict[PoolingName, Pooling]:
    return {name: make_pooling(estimates, Method(name), model.device, model.precision) for name in POOLINGS}


def _temperatures(read: Sequence[Read], examples: Sequence[Example]) -> tuple[Temperature, ...]:
    if count_words(examples) < _MIN_CALIBRATION_WORDS:
        logger.warning("The treebank is too small to set a temperature, so arc probabilities are not calibrated.")
        return ()
    temperatures = []
    for name in POOLINGS:
        sentences = [
            (each, examples[at].tree) for indices, found in read for at, each in zip(indices, found[name], strict=True)
        ]
        temperatures += [
            Temperature(pooling=name, decoder=decoder, value=round(fit_temperature(sentences, decoder), 4))
            for decoder in DECODERS
        ]
    return tuple(temperatures)


def _score_random_weights(
    train: Sequence[Example],
    tested: Sequence[Example],
    labels: Sequence[str],
    real: Scorer,
    options: FitOptions,
    context: Context,
    cluster: Any,
) -> list[Accuracy]:
    model, training = untrained(real, options, context)
    precision = choose_precision(options.precision, context.settings)
    settle_precision(model, precision, [each.words for each in leading(train, _CHECKED_SENTENCES, model)])
    scorer, statistics = accumulate(
        shuffled(train, options.seed), labels, model, training, context, what="Random weights", cluster=cluster
    )
    poolings = _poolings(Estimates.of(statistics), model)
    del statistics
    return score_poolings(scorer, tested, poolings, labels, control="random-weights")
