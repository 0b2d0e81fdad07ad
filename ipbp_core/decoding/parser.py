"""All that turns a sentence's scores into a tree with probabilities. Parsing, scoring and calibration share it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.special import expit

from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.estimation.estimates import SingleHeads, ViewEstimates
from ipbp_core.estimation.features import ReadSentence
from ipbp_core.names import DecoderName
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.pooling.refined import RefinedPooling
from ipbp_core.record import Temperature
from ipbp_core.scores import AttentionScores

Key = TypeVar("Key", bound=Hashable)

_LOWEST_TEMPERATURE = 0.25
_HIGHEST_TEMPERATURE = 100
_TEMPERATURE_TOLERANCE = 0.02  # of its logarithm, and far less than another sample of sentences would change it
_CERTAINTY = 1e-4  # no arc counts as surer than this, so that one gross error cannot set the temperature


class Tagging:
    """One view's tagger on a device, with the features whose descriptions it reads."""

    def __init__(self, estimates: ViewEstimates, device: torch.device) -> None:
        assert estimates.tagger
        self.tagger = estimates.tagger
        self._view = estimates.view
        self._features = estimates.joint.features.to(device)
        self._discriminant = estimates.tagger.discriminant.to(device)

    @classmethod
    def of(cls, heads: SingleHeads, device: torch.device) -> "Tagging | None":
        return cls(heads, device) if isinstance(heads, ViewEstimates) and heads.tagger else None

    def read(self, batch: Sequence[AttentionScores]) -> tuple[list[ReadSentence], list[Float[np.ndarray, "word tag"]]]:
        sentences = [self._features.read(self._view(scores)) for scores in batch]
        evidence = [self._discriminant(each.descriptions[1:]) for each in sentences]
        return sentences, [own.numpy() for own in torch.cat(evidence).cpu().split(list(map(len, evidence)))]


@dataclass(frozen=True)
class Parser:
    pooling: Pooling
    labels: Sequence[str]
    decoder: DecoderName
    temperature: float | None = None
    label_temperature: float | None = None
    tagging: Tagging | None = None
    """Under refined pooling it must be that of the same view."""

    def heated(self, fitted: Temperature | None) -> "Parser":
        return replace(self, temperature=fitted.value, label_temperature=fitted.label) if fitted else self

    def named(self, tags: Sequence[Sequence[int]]) -> list[tuple[str | None, str | None]]:
        """Each word's UPOS tag and subtype, from what `Decoded.tags` gives."""
        return list(map(self.tagging.tagger.tagset.names, *tags)) if self.tagging else [(None, None)] * len(tags[0])

    def parse(self, batch: Sequence[AttentionScores]) -> list["Decoded"]:
        return decode_all({0: self}, read_all({0: self}, batch))[0]


@dataclass(frozen=True)
class Decoded:
    parser: Parser
    candidates: Candidates
    governors: list[int]
    marginals: Float[np.ndarray, "dependent governor"] | None
    """Each arc's probability; None from a parser with no temperature."""

    def _chosen(self, table: np.ndarray) -> np.ndarray:
        chosen: np.ndarray = table[np.arange(len(table)), self.governors]
        return chosen

    @cached_property
    def labels(self) -> Int[np.ndarray, " word"]:
        return self._chosen(self.candidates.best_labels)

    @property
    def probabilities(self) -> Float[np.ndarray, " word"] | None:
        return None if self.marginals is None else self._chosen(self.marginals)

    @property
    def label_probabilities(self) -> Float[np.ndarray, " word"] | None:
        """That the governor and the label are both right."""
        leads, temperature = self.candidates.leads, self.parser.label_temperature
        if self.marginals is None or leads is None or temperature is None:
            return None
        both: np.ndarray = self._chosen(self.marginals) * expit(self._chosen(leads) / temperature)
        return both

    @property
    def tags(self) -> Int[np.ndarray, "2 word"]:
        """As `Tagger.choose` gives them."""
        evidence, tagging = self.candidates.tag_evidence, self.parser.tagging
        if evidence is None or not tagging:
            return np.full((2, len(self.governors)), -1)
        return tagging.tagger.choose(evidence, self.labels)


def read_all(parsers: Mapping[Key, Parser], batch: Sequence[AttentionScores]) -> dict[Key, list[Candidates]]:
    """Each parser's candidate arcs. Parsers with one pooling share that work, and so do those with one tagger."""
    tagged = {each: each.read(batch) for each in {parser.tagging for parser in parsers.values()} if each}

    def read(parser: Parser) -> list[Candidates]:
        pooling = parser.pooling
        if not parser.tagging:
            return Candidates.read(batch, pooling, parser.labels)
        sentences, evidence = tagged[parser.tagging]
        tables = pooling.of_sentences(sentences) if isinstance(pooling, RefinedPooling) else pooling.arc_scores(batch)
        found = Candidates.of(tables, pooling, parser.labels)
        return [replace(each, tag_evidence=own) for each, own in zip(found, evidence, strict=True)]

    by_pooling = {key: read(parser) for key, parser in {id(x.pooling): x for x in parsers.values()}.items()}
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
            decoded[keys[at]].append(Decoded(parsers[keys[at]], sentences[at], governors, marginals.get(at)))
    return decoded


def fit_temperatures(sentences: Sequence[tuple[Candidates, Tree]], parser: Parser) -> tuple[float, float]:
    """Those that give the least log loss of "this governor is right", and of "its label is too"."""
    readings, gold = zip(*sentences, strict=True)
    decoded = decode_all({0: replace(parser, temperature=None)}, {0: readings})[0]
    attached = np.concatenate([np.equal(x.governors, own.governors) for x, own in zip(decoded, gold, strict=True)])
    names = np.array(list(map(base_label, parser.labels)))[np.concatenate([each.labels for each in decoded])]
    labelled = attached & (names == [base_label(label) for own in gold for label in own.labels])

    def stated(temperature: float) -> np.ndarray:
        marginals = arc_marginals(readings, parser.decoder, [temperature] * len(readings))
        return np.concatenate([each._chosen(own) for each, own in zip(decoded, marginals, strict=True)])

    temperature = best_temperature(stated, attached)
    of_governors = stated(temperature)
    leads = np.concatenate([x._chosen(x.candidates.leads) for x in decoded if x.candidates.leads is not None])
    return temperature, best_temperature(lambda own: of_governors * expit(leads / own), labelled)


def best_temperature(stated: Callable[[float], np.ndarray], right: np.ndarray) -> float:
    """From 0.25 to 100, by Brent's method."""
    from scipy.optimize import minimize_scalar  # slow to import, and parsing does not need it

    if right.all():  # the loss then falls to 0, and rounding would decide where the search stops
        return _LOWEST_TEMPERATURE

    def loss(log_temperature: float) -> float:
        own = stated(np.exp(log_temperature))
        return float(-np.log(np.where(right, own, 1 - own).clip(min=_CERTAINTY)).sum())

    bounds = np.log([_LOWEST_TEMPERATURE, _HIGHEST_TEMPERATURE])
    best = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": _TEMPERATURE_TOLERANCE})
    return float(f"{np.exp(best.x):.3g}")
