"""The study of prefixes: fit what `read` needs for its trees, and score it beside the untrained model."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np
from safetensors import SafetensorError

from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.scorer import Scorer, describe
from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.compute.passes import expect
from ipbp_core.corpus.held_out import hold_out
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example, Treebank, count_words
from ipbp_core.decoding.parser import best_temperature
from ipbp_core.decoding.prefixes import Prefix, PrefixParser, choices, probabilities_of, stated
from ipbp_core.errors import InputError, LimitError, ProbeError
from ipbp_core.estimation.prefixes import PrefixEstimates, waits
from ipbp_core.estimation.stored import prefix_arrays, prefix_parts
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.inference.given import require_causal
from ipbp_core.inference.reading import Trees
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import MOST_REFINED_LABELS, PREFIXES
from ipbp_core.scores import View
from ipbp_core.store.integrity import defect_of_prefixes
from ipbp_core.store.packing import packed, unpacked
from ipbp_core.studies.prefixes.options import PrefixOptions
from ipbp_core.studies.prefixes.result import PrefixScore, PrefixSettings, PrefixStudy, WordsName
from ipbp_core.studies.table import Subject
from ipbp_core.training.accumulating import label_records, settle
from ipbp_core.training.control import require_room_for_untrained
from ipbp_core.training.prefixes import drawn_lengths, fit_prefixes, prefixes_of
from ipbp_core.training.preparing import prepare, read_both, sample, shuffled, with_labels

_HELD_BACK_SENTENCES = 200
_HELD_BACK_ONE_IN = 10


def for_reading(study: PrefixStudy, model: ModelRecord, context: Context) -> Trees:
    remedy = "Run `ipbp study prefixes` again, with --attach."
    if not model.same_as(study.model):
        raise ProbeError(f"The study of prefixes is of {study.model.name}, and not of this probe's model. {remedy}")
    try:
        arrays = unpacked(base64.b64decode(study.tensors), context.settings.max_file_bytes)
        if cause := defect_of_prefixes(arrays, model, len(study.labels)):
            raise ValueError(cause)
        parts = prefix_parts(arrays, study.labels)
    except LimitError:
        raise
    except (SafetensorError, LookupError, ValueError, TypeError, RuntimeError, zlib.error) as error:
        raise ProbeError(f"The study of prefixes is damaged ({error}). {remedy}") from None
    settings = study.settings
    view = View("visible", settings.centred)
    estimates = PrefixEstimates(study.labels, settings.pieces, view, *parts, settings.temperature)
    return Trees(PrefixParser(estimates, context.device, "float32"), study.summary)


def run_prefixes(subject: Subject, options: PrefixOptions) -> PrefixStudy:
    context, seed = subject.context, options.seed
    if subject.probe:
        require_causal(subject.probe.record.model)
    precision = choose_precision(options.precision or subject.held.stated, context.settings)
    given = read_both(*options.parts(context.settings), options, context)
    prepared = prepare(*given, partial(load_model, subject.source, context, precision), options, context)
    model, notes = prepared.model, list(prepared.notes)
    require_causal(model.record)
    if options.controls:
        require_room_for_untrained(model)
    train = with_labels(prepared.train, subtypes=False)
    labels = tuple(each.name for each in label_records(train))
    if len(labels) > MOST_REFINED_LABELS:
        raise LimitError(f"{train.name} has {len(labels):,} labels, and this study takes {MOST_REFINED_LABELS}.")
    wanted = min(_HELD_BACK_SENTENCES, -(-(len(train.examples) - 1) // _HELD_BACK_ONE_IN))
    kept, held_back, unscored = hold_out(train.examples, wanted, seed, most=_HELD_BACK_SENTENCES)
    if not held_back:
        raise InputError(f"{train.name} has too few different sentences to set the probabilities on. Give more.")
    tested = prepared.held_out or Treebank(train.name, held_back, len(unscored))
    if not prepared.held_out:
        notes.append("The scored sentences also set the temperature, which makes the calibration error optimistic.")
    order = shuffled(kept, seed)
    for_control = order[: options.control_limit] if options.controls else []
    control_tested = sample(tested.examples, options.control_limit, seed)
    expect(count_words(order, held_back, tested.examples))
    expect(count_words(for_control, held_back, control_tested) if for_control else 0)

    def fitted(own: AttentionModel, examples: Sequence[Example], what: str) -> _Reader:
        settle(own, precision, examples)
        scorer = Scorer(own, own.usual_pieces, "raw", context.progress)
        return _Reader(fit_prefixes(examples, labels, scorer, seed, what), scorer, seed).calibrated(held_back)

    reader = fitted(model, order, "Fitting")
    scores, estimates = reader.scores(tested.examples, "trained"), reader.parser.estimates
    record, source, used = model.record, model.source, model.precision
    del reader, model, prepared  # so that the untrained model finds room
    if for_control:
        twin = load_model(replace(source, random_seed=seed, expected=None), context)
        scores += fitted(twin, for_control, "Random weights").scores(control_tested, "untrained")
    return PrefixStudy(
        model=record,
        train=describe(replace(train, examples=kept)),
        held_out=describe(tested),
        settings=PrefixSettings(
            pieces=estimates.pieces,
            centred=estimates.view.centred,
            precision=used,
            temperature=estimates.temperature,
            control_sentences=len(for_control) or None,
            limit=options.limit,
            seed=seed,
        ),
        scores=tuple(scores),
        notes=tuple(notes),
        labels=labels,
        tensors=base64.b64encode(packed(prefix_arrays(estimates))).decode(),
    )


class _Reader:
    """It reads the random prefixes of sentences that have gold trees."""

    def __init__(self, estimates: PrefixEstimates, scorer: Scorer, seed: int) -> None:
        self.parser = PrefixParser(estimates, scorer.model.device, scorer.model.precision)
        self._scorer = scorer
        self._seed = seed

    def _batches(self, examples: Sequence[Example], what: str) -> Iterator[tuple[list[Prefix], Sequence[Tree]]]:
        """Each sentence has `PREFIXES` in a row."""
        view = self.parser.estimates.view
        for indices, batch in self._scorer([each.words for each in examples], what):
            drawn = [
                each
                for scores, example in zip(batch, map(examples.__getitem__, indices), strict=True)
                for each in prefixes_of(view(scores), example.tree, drawn_lengths(example, self._seed))
            ]
            yield self.parser.parse([scores for scores, _ in drawn]), [tree for _, tree in drawn]

    def calibrated(self, examples: Sequence[Example]) -> "_Reader":
        pairs = [each for batch in self._batches(examples, "Calibrating") for each in zip(*batch, strict=True)]
        found = [prefix for prefix, _ in pairs]
        right = np.concatenate([choices(prefix.tree) == choices(gold) for prefix, gold in pairs])
        temperature = best_temperature(lambda own: np.concatenate(_stated(found, own)), right)
        return _Reader(replace(self.parser.estimates, temperature=temperature), self._scorer, self._seed)

    def scores(self, examples: Sequence[Example], weights: Literal["trained", "untrained"]) -> list[PrefixScore]:
        outcomes: dict[WordsName, list[Outcome]] = {name: [] for name in get_args(WordsName)}
        for found, gold in self._batches(examples, "Scoring"):
            rows = list(zip(gold, found, _stated(found, self.parser.estimates.temperature), strict=True))
            for start in range(0, len(rows), PREFIXES):
                for name, own in outcomes.items():
                    own += filter(None, [_outcome(rows[start : start + PREFIXES], name)])
        return [
            PrefixScore.model_validate(dict(score(own, None, None)) | {"weights": weights, "scored": name})
            for name, own in outcomes.items()
            if own
        ]


def _stated(prefixes: Sequence[Prefix], temperature: float) -> list[np.ndarray]:
    return list(map(stated, (each.tree for each in prefixes), probabilities_of(prefixes, temperature)))


def _outcome(prefixes: Sequence[tuple[Tree, Prefix, np.ndarray]], scored: WordsName) -> Outcome | None:
    """The scored words of one sentence's prefixes, end to end, since the bootstrap draws whole sentences."""
    words = []
    for gold, found, probabilities in prefixes:
        own = list(zip(choices(gold), gold.labels, choices(found.tree), found.tree.labels, probabilities, strict=True))
        waiting = [word for word, is_waiting in zip(own, waits(gold), strict=True) if is_waiting]
        words += {"all": own, "newest": own[-1:], "waiting": waiting}[scored]
    if not words:
        return None
    governors, labels, chosen, named, chances = zip(*words, strict=True)
    return Outcome(Tree(governors, labels), Tree(chosen, named), named, chances)
