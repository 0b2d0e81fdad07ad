"""Fitting a probe: one streaming pass, a temperature, then held-out scores beside their controls."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.opening import load_model
from ipbp_core.attention.precision import settle_precision
from ipbp_core.attention.scorer import Scorer, describe
from ipbp_core.compute.devices import Context, choose_precision
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.labels import warn_of_unknown_labels
from ipbp_core.corpus.sentence import main_script
from ipbp_core.corpus.treebank import (
    MOST_TREEBANKS,
    Example,
    Files,
    Treebank,
    balanced,
    by_treebank,
    count_words,
    kept_apart,
    language_of,
    too_small,
    treebank_of,
)
from ipbp_core.decoding.parser import Parser, fit_temperature, read_all
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.estimates import Estimates, ProbeData
from ipbp_core.estimation.statistics import Shuffler
from ipbp_core.estimation.targets import TargetStatistics
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.evaluation.held_out import Predictions, predict, score_model_free_controls
from ipbp_core.models.source import ModelSource
from ipbp_core.options import DECODERS, DEFAULT_DECODER, DEFAULT_POOLING, POOLINGS, DecoderName, OrientationName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method, default_budget
from ipbp_core.pooling.position import count_positions
from ipbp_core.record import (
    FORMAT_VERSION,
    Accuracy,
    ControlName,
    ControlsRecord,
    FitSettings,
    Fitted,
    HeldOut,
    ProbeRecord,
    ScoredTreebank,
    Temperature,
    TrainedTreebank,
    package_version,
)
from ipbp_core.text.language import treebank_languages
from ipbp_core.text.learning import learn_conventions
from ipbp_core.training.accumulating import (
    accumulate,
    label_records,
    leading,
    require_room_for_untrained,
    untrained,
)
from ipbp_core.training.options import FitOptions
from ipbp_core.training.preparing import prepare, sample, shuffled, with_labels
from ipbp_core.training.watching import watched_sweep

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

logger = logging.getLogger(__name__)

_MIN_CALIBRATION_WORDS = 50

Choice = tuple[Method, DecoderName]
Read = tuple[list[int], dict[Choice, list[Candidates]]]
"""Some sentences' indices, and their candidate arcs for each parser."""


@dataclass(frozen=True)
class Assessment:
    temperatures: Mapping[Choice, float]
    tested: Treebank
    from_training: bool
    outcomes: Mapping[Choice, Sequence[Outcome]]
    random_weights: Mapping[Choice, Sequence[Outcome]]
    positions: Int[Tensor, "place cls"]
    labels: Sequence[str]

    def fitted(self, *, visible: bool) -> Fitted:
        """What the record keeps for visible scores, or for the paper's orientation."""
        return Fitted(
            temperatures=tuple(
                Temperature(pooling=method.pooling, decoder=decoder, value=value)
                for (method, decoder), value in self.temperatures.items()
                if method.visible == visible
            ),
            held_out=self._held_out(visible=visible) if self.outcomes else None,
        )

    def _held_out(self, *, visible: bool) -> HeldOut:
        examples = self.tested.examples
        apart = kept_apart(examples)
        languages = treebank_languages(examples) if apart else {}
        return HeldOut(
            treebank=describe(self.tested),
            from_training=self.from_training,
            scores=self._scores(range(len(examples)), visible=visible),
            treebanks=tuple(
                ScoredTreebank(
                    name=name,
                    language=language_of([examples[index] for index in indices], languages),
                    scores=tuple(map(_with_tables_if_default, self._scores(indices, visible=visible))),
                )
                for name, indices in sorted(apart.items())
            ),
        )

    def _scores(self, indices: Sequence[int], *, visible: bool) -> tuple[Accuracy, ...]:
        def own(found: Mapping[Choice, Sequence[Outcome]], control: ControlName | None) -> list[Accuracy]:
            return [
                score([outcomes[index] for index in indices], method.pooling, decoder, control)
                for (method, decoder), outcomes in found.items()
                if method.visible == visible
            ]

        examples = [self.tested.examples[index] for index in indices]
        model_free = score_model_free_controls(examples, self.positions, DECODERS, self.labels)
        return (*own(self.outcomes, None), *model_free, *own(self.random_weights, "random-weights"))


def _with_tables_if_default(accuracy: Accuracy) -> Accuracy:
    """The tables of every method on every treebank would make the record megabytes long."""
    if accuracy.pooling in (DEFAULT_POOLING, None) and accuracy.decoder in (DEFAULT_DECODER, None):
        return accuracy
    return accuracy.model_copy(update={"reliability": (), "by_label": (), "by_length": (), "confusion": {}})


def all_parsers(estimates: Estimates, model: AttentionModel, labels: Sequence[str]) -> dict[Choice, Parser]:
    """Every pooling under every decoder, and the same again for visible scores if there are any."""
    orientations: list[OrientationName | None] = [None, "visible"] if estimates.visible else [None]
    parsers: dict[Choice, Parser] = {}
    for orientation, name in product(orientations, POOLINGS):
        method = Method(name, orientation=orientation)
        pooling = make_pooling(estimates, method, model.device, model.precision)
        parsers |= {(method, decoder): Parser(pooling, labels, decoder) for decoder in DECODERS}
    return parsers


def best_temperatures(
    parsers: Mapping[Choice, Parser], read: Sequence[Read], examples: Sequence[Example]
) -> dict[Choice, float]:
    if count_words(examples) < _MIN_CALIBRATION_WORDS:
        logger.warning("The treebank is too small to set a temperature, so arc probabilities are not calibrated.")
        return {}
    trees = [examples[index].tree for indices, _ in read for index in indices]
    return {
        choice: fit_temperature(
            list(zip([x for _, found in read for x in found[choice]], trees, strict=True)), parser.decoder
        )
        for choice, parser in parsers.items()
    }


def with_temperatures(parsers: Mapping[Choice, Parser], temperatures: Mapping[Choice, float]) -> dict[Choice, Parser]:
    return {choice: replace(parser, temperature=temperatures.get(choice, 1.0)) for choice, parser in parsers.items()}


def outcomes_of(predictions: Predictions[Choice], choices: Iterable[Choice]) -> dict[Choice, list[Outcome]]:
    return {choice: predictions.outcomes(choice) for choice in choices}


_HELD_BACK_SENTENCES = 300
_CHECKED_SENTENCES = 32


def fit(
    treebank: Files, tested_on: Files | None, source: ModelSource, options: FitOptions, context: Context, cluster: Any
) -> tuple[ProbeData, AttentionModel]:
    """The probe, and its model for further use. `cluster` is a Dask client, or None."""
    precision = choose_precision(options.precision, context.settings)
    prepared = prepare(treebank, tested_on, partial(load_model, source, context, precision), options, context)
    model = prepared.model
    if options.controls:
        require_room_for_untrained(model)
    train = with_labels(balanced(prepared.train, options.words_each, options.seed), subtypes=options.subtypes)
    held_out = prepared.held_out
    if warning := too_small(len(train.examples)):
        logger.warning(warning)
    languages = treebank_languages(prepared.train.examples, options.language)
    treebanks = _treebank_records(train.examples, languages)
    records = label_records(train)
    labels = [label.name for label in records]
    if held_out:
        warn_of_unknown_labels(held_out, labels)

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
    targets = TargetStatistics(model.layers * model.heads, causal=model.causal)
    scorer, statistics = accumulate(
        rest,
        labels,
        model,
        options,
        context,
        shuffler=shuffler,
        cluster=cluster,
        visible=True,
        targets=targets,
        treebanks=[each.name for each in treebanks],
    )

    # The held-back sentences set the temperatures, and only then join the statistics.
    held_scores = [
        (indices, list(map(scorer.read, captured)))
        for indices, captured in watched_sweep(scorer, held_back, targets, "Calibrating")
    ]
    parsers = all_parsers(Estimates.of(statistics, with_noise=False), model, labels)
    held_read = [(indices, read_all(parsers, batch)) for indices, batch in held_scores]
    temperatures = best_temperatures(parsers, held_read, held_back)
    outcomes: dict[Choice, list[Outcome]] = {}
    if held_back and not held_out:
        predictions = Predictions(with_temperatures(parsers, temperatures), held_back)
        for indices, read in held_read:
            predictions.add(indices, read)
        outcomes = outcomes_of(predictions, parsers)
        del predictions
    announce("Estimating")
    for indices, batch in held_scores:
        own = [held_back[index] for index in indices]
        statistics.update([(each, x.tree) for each, x in zip(batch, own, strict=True)], map(treebank_of, own))
    estimates = Estimates.of(statistics)
    del statistics, parsers, held_scores, held_read

    if held_out:
        parsers = with_temperatures(all_parsers(estimates, model, labels), temperatures)
        outcomes = outcomes_of(predict(scorer, tested.examples, parsers, "Scoring"), parsers)
        del parsers
    positions = count_positions((example.tree for example in rest), labels)
    all_positions = positions + count_positions((example.tree for example in held_back), labels)
    random_weights: dict[Choice, list[Outcome]] = {}
    if outcomes and options.controls:
        random_weights = _random_weights(control_sample, tested.examples, labels, scorer, options, context, cluster)

    seen_positions = all_positions if held_out else positions
    assessment = Assessment(temperatures, tested, not held_out, outcomes, random_weights, seen_positions, labels)
    record = ProbeRecord(
        format_version=FORMAT_VERSION,
        package_version=package_version(),
        model=model.record,
        treebank=describe(train),
        treebanks=treebanks,
        language=options.language,
        languages=tuple(dict.fromkeys(filter(None, languages.values()))),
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
            words_each=options.words_each,
        ),
        labels=records,
        **dict(assessment.fitted(visible=False)),
        controls=ControlsRecord(random_weights_sentences=len(control_sample)) if random_weights else None,
        visible=assessment.fitted(visible=True) if estimates.visible else None,
    )
    conventions = learn_conventions(prepared.train.examples, languages)
    return ProbeData(record, estimates, all_positions, targets=targets.estimate(), conventions=conventions), model


def _treebank_records(examples: Sequence[Example], languages: Mapping[str, str | None]) -> tuple[TrainedTreebank, ...]:
    if len(by_treebank(examples)) > MOST_TREEBANKS:
        logger.warning("With more than %d treebanks, no figures are kept for each.", MOST_TREEBANKS)
    records = []
    for name, indices in sorted(kept_apart(examples).items()):
        own = [examples[index] for index in indices]
        counts = dict(Counter(label for example in own for label in example.tree.labels).most_common())
        language = language_of(own, languages)
        records.append(
            TrainedTreebank(name=name, language=language, sentences=len(own), words=count_words(own), counts=counts)
        )
    return tuple(records)


def _random_weights(
    train: Sequence[Example],
    tested: Sequence[Example],
    labels: Sequence[str],
    real: Scorer,
    options: FitOptions,
    context: Context,
    cluster: Any,
) -> dict[Choice, list[Outcome]]:
    model, training = untrained(real, options, context)
    precision = choose_precision(options.precision, context.settings)
    settle_precision(model, precision, [each.words for each in leading(train, _CHECKED_SENTENCES, model)])
    order = shuffled(train, options.seed)
    scorer, statistics = accumulate(
        order, labels, model, training, context, what="Random weights", cluster=cluster, visible=True
    )
    parsers = all_parsers(Estimates.of(statistics), model, labels)
    del statistics
    return outcomes_of(predict(scorer, tested, parsers, "Scoring random weights"), parsers)
