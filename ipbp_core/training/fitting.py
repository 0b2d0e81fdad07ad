"""Fitting a probe: one streaming pass, a temperature, then held-out scores beside their controls."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import product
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
from ipbp_core.decoding.parser import Parser, read_all
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.estimation.statistics import Shuffler
from ipbp_core.evaluation.accuracy import score
from ipbp_core.evaluation.held_out import predict, score_model_free_controls
from ipbp_core.evaluation.predictions import Predictions
from ipbp_core.options import DECODERS, POOLINGS, DecoderName, OrientationName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.position import count_positions
from ipbp_core.pooling.selection import default_budget
from ipbp_core.record import (
    FORMAT_VERSION,
    Accuracy,
    ControlName,
    ControlsRecord,
    FitSettings,
    Fitted,
    HeldOut,
    ProbeRecord,
    Temperature,
)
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

Choice = tuple[Method, DecoderName]
Read = tuple[list[int], dict[Choice, list[Candidates]]]
"""Some sentences' indices, and their candidate arcs for each parser."""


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
    scorer, statistics = accumulate(
        rest, labels, model, options, context, shuffler=shuffler, cluster=cluster, visible=True
    )

    # The held-back sentences set the temperatures, and only then join the statistics.
    held_scores = list(scorer([example.words for example in held_back], "Calibrating"))
    parsers = _parsers(Estimates.of(statistics, with_noise=False), model, labels)
    held_read = [(indices, read_all(parsers, batch)) for indices, batch in held_scores]
    temperatures = _temperatures(parsers, held_read, held_back)
    scores: dict[Choice, Accuracy] = {}
    if held_back and not held_out:
        predictions = Predictions(_heated(parsers, temperatures), held_back)
        for indices, read in held_read:
            predictions.add(indices, read)
        scores = _scored(predictions, parsers)
        del predictions
    announce("Estimating")
    for indices, batch in held_scores:
        statistics.update([(each, held_back[index].tree) for index, each in zip(indices, batch, strict=True)])
    estimates = Estimates.of(statistics)
    del statistics, parsers, held_scores, held_read

    if held_out:
        parsers = _heated(_parsers(estimates, model, labels), temperatures)
        scores = _scored(predict(scorer, tested.examples, parsers, "Scoring"), parsers)
        del parsers
    positions = count_positions((example.tree for example in rest), labels)
    all_positions = positions + count_positions((example.tree for example in held_back), labels)
    model_free: list[Accuracy] = []
    random_weights: dict[Choice, Accuracy] = {}
    if scores:
        model_free = score_model_free_controls(
            tested.examples, all_positions if held_out else positions, DECODERS, labels
        )
        if options.controls:
            random_weights = _score_random_weights(
                control_sample, tested.examples, labels, scorer, options, context, cluster
            )

    def fitted(*, visible: bool) -> Fitted:
        own, untrained_scores = (
            [each for (method, _), each in found.items() if method.visible == visible]
            for found in (scores, random_weights)
        )
        result = HeldOut(
            treebank=describe(tested), from_training=not held_out, scores=(*own, *model_free, *untrained_scores)
        )
        return Fitted(
            temperatures=tuple(
                Temperature(pooling=method.pooling, decoder=decoder, value=value)
                for (method, decoder), value in temperatures.items()
                if method.visible == visible
            ),
            held_out=result if own else None,
        )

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
        **dict(fitted(visible=False)),
        controls=ControlsRecord(random_weights_sentences=len(control_sample)) if random_weights else None,
        visible=fitted(visible=True) if estimates.visible else None,
    )
    return ProbeData(record, estimates, all_positions), model


def _parsers(estimates: Estimates, model: AttentionModel, labels: Sequence[str]) -> dict[Choice, Parser]:
    """Every pooling under every decoder, and the same again for visible scores if there are any."""
    orientations: list[OrientationName | None] = [None, "visible"] if estimates.visible else [None]
    parsers: dict[Choice, Parser] = {}
    for orientation, name in product(orientations, POOLINGS):
        method = Method(name, orientation=orientation)
        pooling = make_pooling(estimates, method, model.device, model.precision)
        parsers |= {(method, decoder): Parser(pooling, labels, decoder) for decoder in DECODERS}
    return parsers


def _temperatures(
    parsers: Mapping[Choice, Parser], read: Sequence[Read], examples: Sequence[Example]
) -> dict[Choice, float]:
    if count_words(examples) < _MIN_CALIBRATION_WORDS:
        logger.warning("The treebank is too small to set a temperature, so arc probabilities are not calibrated.")
        return {}
    trees = [examples[index].tree for indices, _ in read for index in indices]
    return {
        choice: parser.best_temperature([each for _, found in read for each in found[choice]], trees)
        for choice, parser in parsers.items()
    }


def _heated(parsers: Mapping[Choice, Parser], temperatures: Mapping[Choice, float]) -> dict[Choice, Parser]:
    return {choice: replace(parser, temperature=temperatures.get(choice, 1.0)) for choice, parser in parsers.items()}


def _scored(
    predictions: Predictions[Choice], choices: Iterable[Choice], control: ControlName | None = None
) -> dict[Choice, Accuracy]:
    return {
        (method, decoder): score(predictions.outcomes((method, decoder)), method.pooling, decoder, control)
        for method, decoder in choices
    }


def _score_random_weights(
    train: Sequence[Example],
    tested: Sequence[Example],
    labels: Sequence[str],
    real: Scorer,
    options: FitOptions,
    context: Context,
    cluster: Any,
) -> dict[Choice, Accuracy]:
    model, training = untrained(real, options, context)
    precision = choose_precision(options.precision, context.settings)
    settle_precision(model, precision, [each.words for each in leading(train, _CHECKED_SENTENCES, model)])
    order = shuffled(train, options.seed)
    scorer, statistics = accumulate(
        order, labels, model, training, context, what="Random weights", cluster=cluster, visible=True
    )
    parsers = _parsers(Estimates.of(statistics), model, labels)
    del statistics
    return _scored(predict(scorer, tested, parsers, "Scoring random weights"), parsers, "random-weights")
