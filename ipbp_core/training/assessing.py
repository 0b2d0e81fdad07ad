"""The last steps of a fit, for every pooling and decoder: setting its temperature, and scoring it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

from ipbp_core.corpus.treebank import Example, count_words
from ipbp_core.decoding.parser import Parser
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.evaluation.accuracy import score
from ipbp_core.evaluation.predictions import Predictions
from ipbp_core.options import DECODERS, POOLINGS, DecoderName, OrientationName
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, ControlName, Fitted, HeldOut, Temperature, TreebankRecord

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
    tested: TreebankRecord
    from_training: bool
    scores: Mapping[Choice, Accuracy]
    model_free: Sequence[Accuracy]
    random_weights: Mapping[Choice, Accuracy]

    def fitted(self, *, visible: bool) -> Fitted:
        """What the record keeps for visible scores, or for the paper's orientation."""

        def own(found: Mapping[Choice, Accuracy]) -> list[Accuracy]:
            return [each for (method, _), each in found.items() if method.visible == visible]

        scores = (*own(self.scores), *self.model_free, *own(self.random_weights))
        return Fitted(
            temperatures=tuple(
                Temperature(pooling=method.pooling, decoder=decoder, value=value)
                for (method, decoder), value in self.temperatures.items()
                if method.visible == visible
            ),
            held_out=HeldOut(treebank=self.tested, from_training=self.from_training, scores=scores) if scores else None,
        )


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


def accuracies(
    predictions: Predictions[Choice], choices: Iterable[Choice], control: ControlName | None = None
) -> dict[Choice, Accuracy]:
    return {
        (method, decoder): score(predictions.outcomes((method, decoder)), method.pooling, decoder, control)
        for method, decoder in choices
    }
