"""All that turns a sentence's scores into a tree with probabilities. Parsing, scoring and calibration share it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.names import DecoderName
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.scores import AttentionScores

Key = TypeVar("Key", bound=Hashable)

_LOWEST_TEMPERATURE = 0.25
_HIGHEST_TEMPERATURE = 100
_TEMPERATURE_TOLERANCE = 0.02  # of its logarithm, and far less than another sample of sentences would change it
_CERTAINTY = 1e-4  # no arc counts as surer than this, so that one gross error cannot set the temperature


@dataclass(frozen=True)
class Decoded:
    candidates: Candidates
    governors: list[int]
    marginals: Float[np.ndarray, "dependent governor"] | None
    """Each arc's probability; None from a parser with no temperature."""


@dataclass(frozen=True)
class Parser:
    pooling: Pooling
    labels: Sequence[str]
    decoder: DecoderName
    temperature: float | None = None

    def parse(self, batch: Sequence[AttentionScores]) -> list[Decoded]:
        return decode_all({0: self}, {0: Candidates.read(batch, self.pooling, self.labels)})[0]


def read_all(parsers: Mapping[Key, Parser], batch: Sequence[AttentionScores]) -> dict[Key, list[Candidates]]:
    """Each parser's candidate arcs. Parsers that differ only in their decoder share the work."""
    by_pooling: dict[int, list[Candidates]] = {}
    for parser in parsers.values():
        if id(parser.pooling) not in by_pooling:
            by_pooling[id(parser.pooling)] = Candidates.read(batch, parser.pooling, parser.labels)
    return {key: by_pooling[id(parser.pooling)] for key, parser in parsers.items()}


def decode_all(parsers: Mapping[Key, Parser], read: Mapping[Key, Sequence[Candidates]]) -> dict[Key, list[Decoded]]:
    """All parsers with one decoder are decoded together, since most of a short sentence's time is Python's."""
    decoded: dict[Key, list[Decoded]] = {key: [] for key in parsers}
    for decoder in dict.fromkeys(parser.decoder for parser in parsers.values()):
        keys = [key for key, parser in parsers.items() if parser.decoder == decoder for _ in read[key]]
        sentences = [each for key in dict.fromkeys(keys) for each in read[key]]
        heated = {at: heat for at, key in enumerate(keys) if (heat := parsers[key].temperature) is not None}
        found = arc_marginals([sentences[at] for at in heated], decoder, list(heated.values()))
        marginals = dict(zip(heated, found, strict=True))
        for at, governors in enumerate(best_governors(sentences, decoder)):
            decoded[keys[at]].append(Decoded(sentences[at], governors, marginals.get(at)))
    return decoded


def fit_temperature(sentences: Sequence[tuple[Candidates, Tree]], decoder: DecoderName) -> float:
    """The temperature with the least log loss of "this arc is right", from 0.25 to 100, by Brent's method."""
    from scipy.optimize import minimize_scalar  # slow to import, and parsing does not need it

    readings = [candidates for candidates, _ in sentences]
    trees = best_governors(readings, decoder)
    right = np.concatenate([np.equal(tree, gold.governors) for tree, (_, gold) in zip(trees, sentences, strict=True)])
    if right.all():  # the loss then falls to 0, and rounding would decide where the search stops
        return _LOWEST_TEMPERATURE

    def loss(log_temperature: float) -> float:
        marginals = arc_marginals(readings, decoder, [np.exp(log_temperature)] * len(readings))
        stated = np.concatenate([each[range(len(tree)), tree] for each, tree in zip(marginals, trees, strict=True)])
        return float(-np.log(np.where(right, stated, 1 - stated).clip(min=_CERTAINTY)).sum())

    bounds = np.log([_LOWEST_TEMPERATURE, _HIGHEST_TEMPERATURE])
    best = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": _TEMPERATURE_TOLERANCE})
    return float(f"{np.exp(best.x):.3g}")
