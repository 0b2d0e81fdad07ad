"""The last steps of a fit, for every pooling and decoder: setting its temperature, and scoring it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.runnable import describe
from ipbp_core.corpus.identifying import treebank_languages
from ipbp_core.corpus.several import kept_apart, language_of
from ipbp_core.corpus.treebank import Example, Treebank, count_words
from ipbp_core.decoding.parser import Parser
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.evaluation.held_out import score_model_free_controls
from ipbp_core.evaluation.predictions import Predictions
from ipbp_core.options import DECODERS, DEFAULT_DECODER, DEFAULT_POOLING, POOLINGS, DecoderName, OrientationName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, ControlName, Fitted, HeldOut, ScoredTreebank, Temperature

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
        choice: parser.best_temperature([each for _, found in read for each in found[choice]], trees)
        for choice, parser in parsers.items()
    }


def with_temperatures(parsers: Mapping[Choice, Parser], temperatures: Mapping[Choice, float]) -> dict[Choice, Parser]:
    return {choice: replace(parser, temperature=temperatures.get(choice, 1.0)) for choice, parser in parsers.items()}


def outcomes_of(predictions: Predictions[Choice], choices: Iterable[Choice]) -> dict[Choice, list[Outcome]]:
    return {choice: predictions.outcomes(choice) for choice in choices}
