"""What passes from a model to a pooling, and from a pooling to a decoder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import torch
from jaxtyping import Float, Int
from torch import Tensor

AttentionScores: TypeAlias = Float[Tensor, "query key head"]
"""Scaled query-key products of one sentence. Position 0 is ROOT, and heads run layer by layer."""

ArcScores: TypeAlias = Float[Tensor, "dependent governor label"]
"""Natural-log evidence for each labelled arc. Row 0 is the first word, and column 0 is ROOT."""


_DRIFT = 20


def rows_drift(sample: Sequence[AttentionScores]) -> bool:
    """Whether in some head the rows' means spread over 20 times as widely as the scores within a row."""
    between = torch.cat([scores.mean(1) for scores in sample]).std(0)
    within = torch.cat([scores.std(1) for scores in sample]).mean(0)
    return bool((between > _DRIFT * within + 1).any())


def centred(scores: AttentionScores) -> AttentionScores:
    """Scores less the mean of their query's row, a constant that softmax ignores."""
    return scores - scores.mean(1, keepdim=True)


Key = TypeVar("Key")
_BATCH_PAIRS = 16_384


def in_batches(scored: Iterable[tuple[Key, AttentionScores]]) -> Iterator[tuple[list[Key], list[AttentionScores]]]:
    """Sentences in groups with enough pairs for large matrix products, and few enough to bound memory."""
    keys, batch, pairs = [], [], 0
    for key, scores in scored:
        keys.append(key)
        batch.append(scores)
        pairs += len(scores) ** 2
        if pairs >= _BATCH_PAIRS:
            yield keys, batch
            keys, batch, pairs = [], [], 0
    if batch:
        yield keys, batch


BAND_NAMES = ("left 4+", "left 2-3", "left 1", "right 1", "right 2-3", "right 4+", "ROOT")
BANDS = len(BAND_NAMES)
ROOT_BAND = BANDS - 1


@dataclass(frozen=True)
class Pairs:
    """The n² candidate arcs of a sentence: each word with ROOT and with every other word."""

    dependents: Int[Tensor, " pair"]
    governors: Int[Tensor, " pair"]

    @classmethod
    def of(cls, words: int, device: torch.device | None = None) -> "Pairs":
        dependents = torch.arange(1, words + 1, device=device).repeat_interleave(words)
        others = torch.arange(words, device=device).repeat(words)
        return cls(dependents, others + (others >= dependents))

    def __getitem__(self, chosen: Tensor | slice) -> "Pairs":
        return Pairs(self.dependents[chosen], self.governors[chosen])

    @property
    def bands(self) -> Int[Tensor, " pair"]:
        """Where the governor lies from the dependent, as an index into `BAND_NAMES`."""
        offsets = self.governors - self.dependents
        edges = torch.tensor([-4, -2, -1, 1, 3], device=offsets.device)
        return torch.bucketize(offsets, edges).masked_fill(self.governors == 0, ROOT_BAND)
