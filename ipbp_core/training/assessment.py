"""Every parser that a fit's estimates give: their temperatures, and their scores as the record keeps them."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Int

from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.scorer import describe
from ipbp_core.corpus.treebank import Example, Treebank, count_words, kept_apart, language_of
from ipbp_core.decoding.parser import Parser, Tagging, fit_temperatures, read_all
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.evaluation.held_out import Predictions, score_model_free_controls
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.names import DECODERS, DEFAULT_DECODER, POOLINGS, DecoderName, OrientationName, PoolingName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, ControlName, HeldOut, ScoredTreebank, Temperature
from ipbp_core.scores import Batch
from ipbp_core.text.language import treebank_languages

logger = logging.getLogger(__name__)

Choice = tuple[Method, DecoderName]
Outcomes = Mapping[Choice, Sequence[Outcome]]

_MIN_CALIBRATION_WORDS = 50


def all_parsers(estimates: Estimates, model: AttentionModel, labels: Sequence[str]) -> dict[Choice, Parser]:
    """Every pooling under every decoder, and the same again for visible scores if there are any."""
    orientations: list[OrientationName] = ["original", "visible"] if estimates.visible else ["original"]
    parsers: dict[Choice, Parser] = {}
    for orientation in orientations:
        tagging = Tagging.of(estimates.under(orientation), model.device)
        for name in (name for name in POOLINGS if name != "refined" or estimates.refinement):
            method = Method(name, orientation=orientation)
            pooling = make_pooling(estimates, method, model.device, model.precision)
            parsers |= {(method, each): Parser(pooling, labels, each, tagging=tagging) for each in DECODERS}
    return parsers


@dataclass(frozen=True)
class Calibration:
    temperatures: Mapping[Choice, Temperature]
    """Empty if there were under 50 words to set them."""
    outcomes: Outcomes = field(default_factory=dict)
    """On the sentences that set the temperatures, if those were scored."""

    @classmethod
    def of(
        cls, parsers: Mapping[Choice, Parser], batches: Sequence[Batch], examples: Sequence[Example], *, scored: bool
    ) -> Calibration:
        """`batches` hold the attention scores of `examples`, on which the parsers were not fitted."""
        read = [(indices, read_all(parsers, batch)) for indices, batch in batches]
        temperatures = {}
        if count_words(examples) < _MIN_CALIBRATION_WORDS:
            logger.warning("The treebank is too small to set a temperature, so arcs get no probabilities.")
        else:
            trees = [examples[index].tree for indices, _ in read for index in indices]
            for (method, decoder), parser in parsers.items():
                candidates = [each for _, found in read for each in found[method, decoder]]
                value, label = fit_temperatures(list(zip(candidates, trees, strict=True)), parser)
                temperatures[method, decoder] = Temperature(
                    pooling=method.pooling, decoder=decoder, value=value, label=label
                )
        calibration = cls(temperatures)
        if not (scored and examples):
            return calibration
        predictions = Predictions(calibration.applied_to(parsers), examples)
        for indices, found in read:
            predictions.add(indices, found)
        return replace(calibration, outcomes=predictions.all_outcomes())

    def applied_to(self, parsers: Mapping[Choice, Parser]) -> dict[Choice, Parser]:
        return {key: parser.heated(self.temperatures.get(key)) for key, parser in parsers.items()}

    def under(self, orientation: OrientationName) -> tuple[Temperature, ...]:
        return tuple(own for (method, _), own in self.temperatures.items() if method.orientation == orientation)


@dataclass(frozen=True)
class Assessment:
    """What every parser and every control made of the sentences that a fit is scored on."""

    tested: Treebank
    from_training: bool
    overlap: Overlap
    outcomes: Outcomes
    random_weights: Outcomes
    """On all of `tested` or on a sample of it, and empty without that control."""
    control_notes: Sequence[str]
    positions: Int[np.ndarray, "place cls"]
    labels: Sequence[str]

    def under(self, orientation: OrientationName) -> HeldOut:
        examples = self.tested.examples
        apart = kept_apart(examples)
        languages = treebank_languages(examples) if apart else {}
        return HeldOut(
            treebank=describe(self.tested),
            from_training=self.from_training,
            seen=self.overlap.seen,
            seen_sentences=self.overlap.seen_sentences,
            notes=(*self.overlap.notes, *self.control_notes),
            scores=self._scores(examples, self.outcomes, self.random_weights, orientation),
            treebanks=tuple(
                ScoredTreebank(
                    name=name,
                    language=language_of([examples[index] for index in indices], languages),
                    scores=self._scores_of_part(indices, orientation),
                )
                for name, indices in sorted(apart.items())
            ),
        )

    def _scores_of_part(self, indices: Sequence[int], orientation: OrientationName) -> tuple[Accuracy, ...]:
        """A control that was scored on a sample has too few of one treebank's sentences, and is left out."""
        examples = self.tested.examples
        own, untrained = (
            {choice: [each[index] for index in indices] for choice, each in found.items() if len(each) == len(examples)}
            for found in (self.outcomes, self.random_weights)
        )
        scores = self._scores([examples[index] for index in indices], own, untrained, orientation)
        return tuple(_with_tables_if_default(each, scores[0].pooling) for each in scores)

    def _scores(
        self, examples: Sequence[Example], own: Outcomes, untrained: Outcomes, orientation: OrientationName
    ) -> tuple[Accuracy, ...]:
        def scored(found: Outcomes, control: ControlName | None) -> list[Accuracy]:
            return [
                score(outcomes, method.pooling, decoder, control)
                for (method, decoder), outcomes in found.items()
                if method.orientation == orientation
            ]

        model_free = score_model_free_controls(examples, self.positions, DECODERS, self.labels)
        return (*scored(own, None), *model_free, *scored(untrained, "random-weights"))


def _with_tables_if_default(accuracy: Accuracy, default: PoolingName | None) -> Accuracy:
    """The tables of every method on every treebank would make the record megabytes long."""
    if accuracy.pooling in (default, None) and accuracy.decoder in (DEFAULT_DECODER, None):
        return accuracy
    return accuracy.model_copy(update={"reliability": (), "by_label": (), "by_length": (), "confusion": {}})
