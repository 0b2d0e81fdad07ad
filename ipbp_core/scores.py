"""What passes from a model to a pooling, and from a pooling to a decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from ipbp_core.names import OrientationName
from ipbp_core.tables.layout import ROOT_BAND

AttentionScores: TypeAlias = Float[Tensor, "query key head"]
"""Scaled query-key products of one sentence. Position 0 is ROOT, and heads run layer by layer."""

ArcScores: TypeAlias = Float[Tensor, "dependent governor label"]
"""Natural-log evidence for each labelled arc. Row 0 is the first word, and column 0 is ROOT."""

Batch: TypeAlias = tuple[list[int], list[AttentionScores]]
"""Some sentences' indices, and their scores."""

_DRIFT = 20


def rows_drift(sample: Sequence[AttentionScores]) -> bool:
    """Whether in some head the rows' means spread over 20 times as widely as the scores within a row."""
    between = torch.cat([scores.mean(1) for scores in sample]).std(0)
    within = torch.cat([scores.std(1) for scores in sample]).mean(0)
    return bool((between > _DRIFT * within + 1).any())


def centred(scores: AttentionScores) -> AttentionScores:
    """Scores less the mean of their query's row, a constant that softmax ignores."""
    return scores - scores.mean(1, keepdim=True)


@dataclass(frozen=True)
class Pairs:
    """The n² candidate arcs of a sentence: each word with ROOT and with every other word."""

    dependents: Int[Tensor, " pair"]
    governors: Int[Tensor, " pair"]

    @staticmethod
    @lru_cache(maxsize=64)
    def of(words: int, device: torch.device | None = None) -> "Pairs":
        dependents = torch.arange(1, words + 1, device=device).repeat_interleave(words)
        others = torch.arange(words, device=device).repeat(words)
        return Pairs(dependents, others + (others >= dependents))

    def __getitem__(self, chosen: Tensor | slice) -> "Pairs":
        return Pairs(self.dependents[chosen], self.governors[chosen])

    @cached_property
    def bands(self) -> Int[Tensor, " pair"]:
        """Where the governor lies from the dependent, as an index into `BAND_NAMES`."""
        offsets = self.governors - self.dependents
        edges = torch.tensor([-4, -2, -1, 1, 3], device=offsets.device)
        return torch.bucketize(offsets, edges).masked_fill(self.governors == 0, ROOT_BAND)


def pair_scores(scores: AttentionScores) -> Float[Tensor, "pair head"]:
    """Each pair's scores, with its dependent on the first axis."""
    pairs = Pairs.of(len(scores) - 1, scores.device)
    return scores.flatten(0, 1).index_select(0, pairs.dependents * len(scores) + pairs.governors)


@dataclass(frozen=True)
class View:
    """Which of a pair's two scores is read: it rearranges a table so that `[dependent, governor]` holds that one."""

    orientation: OrientationName = "original"
    centred: bool = False
    """Whether the scores come less their row's mean."""

    def __call__(self, scores: AttentionScores) -> AttentionScores:
        if self.orientation == "original":
            return scores
        if self.orientation == "transposed":
            return scores.transpose(0, 1)
        seen = visible_mask(scores)
        if self.centred:  # a whole row's mean would carry the hidden scores in
            scores = scores - (scores * seen).sum(1, keepdim=True) / seen.sum(1, keepdim=True)
        return torch.where(seen, scores, scores.transpose(0, 1))


TRANSPOSED = View("transposed")


def log_weights(scores: AttentionScores, *, visible: bool) -> AttentionScores:
    """The log-softmax of each query's scores: over all words, or over those that a causal model lets it see."""
    return (scores.masked_fill(~visible_mask(scores), -torch.inf) if visible else scores).log_softmax(1)


def visible_mask(scores: AttentionScores) -> Bool[Tensor, "query key 1"]:
    """What a causal model's mask lets through: a query's scores with itself and with earlier keys."""
    return torch.ones(len(scores), len(scores), dtype=torch.bool, device=scores.device).tril()[..., None]
