"""Fitting a probe: one streaming pass, a temperature, then held-out scores beside their controls."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from torch import Tensor

from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.scorer import Scorer, describe
from ipbp_core.compute.allocator import keeping_freed_memory, return_freed_memory
from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.corpus.held_out import hold_out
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
)
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.maps import Layout
from ipbp_core.estimation.stored import arrays_of
from ipbp_core.estimation.tagger import tagset_of
from ipbp_core.evaluation.held_out import HeldOutPass, predict
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.evaluation.strongest import both_ways
from ipbp_core.model_record import ModelRecord
from ipbp_core.models.source import ModelSource
from ipbp_core.names import UNTAGGED, OrientationName
from ipbp_core.options import FitOptions
from ipbp_core.pooling.method import default_budget
from ipbp_core.pooling.position import count_positions
from ipbp_core.record import (
    ControlsRecord,
    FitSettings,
    Fitted,
    LabelRecord,
    ProbeRecord,
    TrainedTreebank,
    package_version,
)
from ipbp_core.scores import Batch
from ipbp_core.tables.measures import Maps
from ipbp_core.tables.probe_data import ProbeData, arrays_of_maps, named
from ipbp_core.tables.targets import Targets
from ipbp_core.text.language import treebank_languages
from ipbp_core.text.learning import learn_conventions
from ipbp_core.training.accumulating import label_records, leading, settle
from ipbp_core.training.assessment import Assessment, Calibration, Outcomes, all_parsers
from ipbp_core.training.control import Control, Twin
from ipbp_core.training.preparing import Prepared, prepare, shuffled, with_labels
from ipbp_core.training.refining import gather
from ipbp_core.training.watching import Watch, watched_sweep

logger = logging.getLogger(__name__)

_HELD_BACK_SENTENCES = 300
_HELD_BACK_ONE_IN = 10


@dataclass(frozen=True)
class _Sentences:
    """A fit's sentences, by the part that they play."""

    train: Treebank
    rest: Sequence[Example]
    """All of `train` that is not held back, in random order."""
    held_back: Sequence[Example]
    """Whole documents, which set the temperatures and only then join the probe."""
    unscored: Sequence[Example]
    """The sentences of those documents that cannot be scored. They join the probe with the others."""
    held_out: Treebank | None
    hashes: SentenceHashes
    label_records: tuple[LabelRecord, ...]
    languages: Mapping[str, str | None]
    """By file."""
    layout: Layout

    @property
    def labels(self) -> list[str]:
        return [label.name for label in self.label_records]

    @property
    def tested(self) -> Treebank:
        """What the probe is scored on."""
        return self.held_out or Treebank(self.train.name, tuple(self.held_back), len(self.unscored))

    @property
    def known(self) -> Sequence[Example]:
        """What the probe has been fitted on when it is scored."""
        return self.train.examples if self.held_out else self.rest


@dataclass(frozen=True)
class _Learned:
    """It does not hold the model."""

    model: ModelRecord
    settings: FitSettings
    estimates: Estimates
    maps: Mapping[OrientationName, Maps]
    targets: Targets
    head_means: tuple[Tensor, ...]
    calibration: Calibration


class Fit(NamedTuple):
    data: ProbeData
    source: ModelSource
    model: AttentionModel | None
    """For further use."""
    held_out: HeldOutPass


@keeping_freed_memory()
def fit(
    treebank: Files,
    tested_on: Files | None,
    source: ModelSource,
    options: FitOptions,
    context: Context,
    cluster: Any,
    *,
    with_strongest: bool = False,
) -> Fit:
    """`cluster` is a Dask client, or None. `with_strongest` also keeps each head's strongest held-out pairs.

    A model that can be loaded again makes way for a full control, so that the two are never in memory together.
    """
    precision = choose_precision(options.precision, context.settings)
    prepared = prepare(treebank, tested_on, partial(load_model, source, context, precision), options, context)
    model = prepared.model
    sentences = _divide(prepared, options)
    conventions = learn_conventions(prepared.train.examples, sentences.languages)
    del prepared  # with all the sentences that were not drawn
    control = Control.plan(sentences.known, sentences.tested.examples, model, options)
    expect(count_words(sentences.train.examples, sentences.held_out.examples if sentences.held_out else ()))
    expect(count_words(control.train, control.tested) if control else 0)

    settle(model, precision, sentences.rest)
    scorer, learned = _learn(sentences, model, options, context, cluster)
    read = _read_held_out(sentences, scorer, learned, with_strongest=with_strongest)
    twin, source = Twin.of(scorer, options), replace(model.source, expected=model.record)
    kept = None if control and options.controls and not source.copy else model
    del model, scorer
    untrained = control.run(twin, sentences.labels, options, context, cluster) if control else ({}, ())
    assessment = _assess(sentences, read.outcomes, *untrained) if sentences.tested.examples else None
    positions = count_positions((example.tree for example in sentences.train.examples), sentences.labels)
    tables = arrays_of_maps(learned.maps) | named("targets", learned.targets) | {"positions": positions}
    data = ProbeData(
        _record(sentences, learned, assessment, control, options),
        arrays_of(learned.estimates) | tables,
        head_means=tuple(each.numpy() for each in learned.head_means),
        conventions=conventions,
        sentence_hashes=sentences.hashes,
    )
    return Fit(data, source, kept, read)


def _divide(prepared: Prepared[AttentionModel], options: FitOptions) -> _Sentences:
    train = with_labels(balanced(prepared.train, options.words_each, options.seed), subtypes=options.subtypes)
    train = replace(train, examples=tuple(replace(x, number=number) for number, x in enumerate(train.examples)))
    if warning := too_small(len(train.examples)):
        logger.warning(warning)
    if len(by_treebank(train.examples)) > MOST_TREEBANKS:
        logger.warning("With more than %d treebanks, no figures are kept for each.", MOST_TREEBANKS)
    labels = label_records(train)
    if prepared.held_out:
        warn_of_unknown_labels(prepared.held_out, [label.name for label in labels])
    most = len(leading(shuffled(train.examples, options.seed), _HELD_BACK_SENTENCES, prepared.model))
    wanted = min(most, ceil((len(train.examples) - 1) / _HELD_BACK_ONE_IN))
    kept, held_back, unscored = hold_out(train.examples, wanted, options.seed, most=most)
    rest = shuffled(kept, options.seed)
    hashes = SentenceHashes.of(train.examples, prepared.given.examples)
    languages = treebank_languages(prepared.train.examples, options.language)
    layout = Layout.of(train.examples, [label.name for label in labels], options.seed)
    return _Sentences(train, rest, held_back, unscored, prepared.held_out, hashes, labels, languages, layout)


def _learn(
    sentences: _Sentences, model: AttentionModel, options: FitOptions, context: Context, cluster: Any
) -> tuple[Scorer, _Learned]:
    """The one pass over the training sentences."""
    labels = sentences.labels
    held_back = sentences.held_back
    watch = Watch(model)
    gathered = gather(
        sentences.rest,
        labels,
        model,
        options,
        context,
        cluster=cluster,
        layout=sentences.layout,
        watch=watch,
        tagset=tagset_of(sentences.rest),
    )
    scorer, statistics = gathered.scorer, gathered.statistics

    def scores_of(examples: Sequence[Example]) -> Iterator[Batch]:
        for indices, captured in watched_sweep(scorer, examples, watch, "Calibrating"):
            yield indices, list(map(scorer.read, captured))

    def join(examples: Sequence[Example], batches: Iterable[Batch]) -> None:
        for indices, batch in batches:
            own = [examples[index] for index in indices]
            observations = [(each, x.tree) for each, x in zip(batch, own, strict=True)]
            statistics.update(observations, [x.number for x in own])

    batches = list(scores_of(held_back))
    parsers = all_parsers(gathered.estimates(), model, labels)
    calibration = Calibration.of(parsers, batches, held_back, scored=not sentences.held_out)
    join(held_back, batches)
    join(sentences.unscored, scores_of(sentences.unscored))
    del batches, parsers
    return_freed_memory()
    announce("Estimating")
    assert statistics.maps
    maps = statistics.maps.estimate(None if options.controls is False else options.seed)
    settings = FitSettings(
        pieces=scorer.pieces,
        scores=scorer.kind,
        subtypes=options.subtypes,
        precision=model.precision,
        limit=options.limit,
        seed=options.seed,
        budget=default_budget(model.layers * model.heads),
        words_each=options.words_each,
    )
    watched = watch.targets.estimate(), watch.outputs.means()
    return scorer, _Learned(model.record, settings, gathered.estimates(), maps, *watched, calibration)


def _read_held_out(sentences: _Sentences, scorer: Scorer, learned: _Learned, *, with_strongest: bool) -> HeldOutPass:
    if not (sentences.held_out and sentences.held_out.examples):
        return HeldOutPass(learned.calibration.outcomes)
    parsers = learned.calibration.applied_to(all_parsers(learned.estimates, scorer.model, sentences.labels))
    examples = sentences.held_out.examples
    strongest = both_ways(examples, learned.model, scorer.kind) if with_strongest else []
    return HeldOutPass(predict(scorer, examples, parsers, "Scoring", strongest=strongest).all_outcomes(), strongest)


def _assess(sentences: _Sentences, outcomes: Outcomes, random_weights: Outcomes, notes: Sequence[str]) -> Assessment:
    labels, tested = sentences.labels, sentences.tested
    overlap = Overlap.of(tested, sentences.hashes if sentences.held_out else SentenceHashes.of(sentences.known))
    positions = count_positions((example.tree for example in sentences.known), labels)
    return Assessment(tested, not sentences.held_out, overlap, outcomes, random_weights, notes, positions, labels)


def _record(
    sentences: _Sentences,
    learned: _Learned,
    assessment: Assessment | None,
    control: Control | None,
    options: FitOptions,
) -> ProbeRecord:
    train = sentences.train
    visible = None
    if learned.estimates.visible:
        held_out = assessment.under("visible") if assessment else None
        visible = Fitted(temperatures=learned.calibration.under("visible"), held_out=held_out)
    controls = None
    if control and assessment and assessment.random_weights:
        controls = ControlsRecord(random_weights_sentences=len(control.train))
    return ProbeRecord(
        package_version=package_version(),
        model=learned.model,
        treebank=describe(train),
        treebanks=_treebank_records(train.examples, sentences.languages),
        language=options.language,
        languages=tuple(dict.fromkeys(filter(None, sentences.languages.values()))),
        script=main_script(word for example in train.examples for word in example.words),
        licence=options.licence,
        credit=options.credit,
        settings=learned.settings,
        labels=sentences.label_records,
        temperatures=learned.calibration.under("original"),
        held_out=assessment.under("original") if assessment else None,
        controls=controls,
        visible=visible,
        in_runs=sentences.layout.grouping.in_runs,
        untagged=_untagged(train.examples),
        pooling="refined" if learned.estimates.refinement else "joint",
        tagset=learned.estimates.tagger.tagset if learned.estimates.tagger else None,
    )


def _untagged(examples: Sequence[Example]) -> tuple[str, ...]:
    return tuple(
        name
        for name, indices in by_treebank(examples).items()
        if all(tag.upos == UNTAGGED for index in indices for tag in examples[index].tags)
    )


def _treebank_records(examples: Sequence[Example], languages: Mapping[str, str | None]) -> tuple[TrainedTreebank, ...]:
    records = []
    for name, indices in sorted(kept_apart(examples).items()):
        own = [examples[index] for index in indices]
        counts = dict(Counter(label for example in own for label in example.tree.labels).most_common())
        language = language_of(own, languages)
        records.append(
            TrainedTreebank(name=name, language=language, sentences=len(own), words=count_words(own), counts=counts)
        )
    return tuple(records)
