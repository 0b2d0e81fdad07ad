"""All that turns a sentence's scores into a tree with probabilities. Parsing, scoring and calibration share it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.options import DecoderName
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.scores import AttentionScores

_TEMPERATURES = 2.0 ** np.arange(-2, 7.1, 2 / 3)
_START = 5
_CERTAINTY = 1e-4  # no arc counts as surer than this, so that one gross error cannot set the temperature


def fit_temperature(sentences: Sequence[tuple[Candidates, Tree]], decoder: DecoderName) -> float:
    """Minimise the log loss of "this arc is right", downhill on a grid from 0.25 to 100 and then by a parabola."""
    readings = [candidates for candidates, _ in sentences]
    trees = best_governors(readings, decoder)
    right = np.concatenate([np.equal(tree, gold.governors) for tree, (_, gold) in zip(trees, sentences, strict=True)])
    if right.all():  # the loss then falls to 0, and rounding would decide where the search stops
        return float(_TEMPERATURES[0])

    @cache
    def loss(index: int) -> float:
        if not 0 <= index < len(_TEMPERATURES):
            return np.inf
        marginals = arc_marginals(readings, decoder, [_TEMPERATURES[index]] * len(readings))
        stated = np.concatenate([each[range(len(tree)), tree] for each, tree in zip(marginals, trees, strict=True)])
        return float(-np.log(np.where(right, stated, 1 - stated).clip(min=_CERTAINTY)).sum())

    best = _START
    for step in (-1, 1):
        while loss(best + step) < loss(best):
            best += step
    if best in (0, len(_TEMPERATURES) - 1) or loss(best - 1) == loss(best + 1) == loss(best):
        return float(_TEMPERATURES[best])
    around = range(best - 1, best + 2)
    curvature, slope, _ = np.polyfit(np.log(_TEMPERATURES[around]), list(map(loss, around)), 2)
    return float(np.exp(-slope / (2 * curvature)))


Key = TypeVar("Key", bound=Hashable)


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

    def best_temperature(self, candidates: Sequence[Candidates], gold: Sequence[Tree]) -> float:
        """The one at which its probabilities fit these sentences' gold trees best."""
        return round(fit_temperature(list(zip(candidates, gold, strict=True)), self.decoder), 4)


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
