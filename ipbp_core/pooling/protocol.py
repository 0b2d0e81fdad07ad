"""What every pooling offers, so that decoding, evaluation and the pages are written once."""

from collections.abc import Sequence
from math import isqrt
from typing import Protocol

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.scores import ArcScores, AttentionScores, Pairs

IMPOSSIBLE = -1e4
"""The score of what a pooling has no evidence for. It is finite, so that some tree always exists."""


class Pooling(Protocol):
    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]: ...

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        """One score for an arc, from those of its labels."""
        ...


class ExplainedPooling(Pooling, Protocol):
    explanation: str
    """How `head_effects` are found, for the reader."""

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        """One cell of `arc_scores`, without the work for the others."""
        ...

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        """How far each head moves one arc's evidence, in nats: above 0 for the arc, below 0 against it."""
        ...


def as_table(values: Float[Tensor, "pair label"], pairs: Pairs, words: int | None = None) -> ArcScores:
    """If some of the sentence's pairs are left out, give its number of `words`. Those pairs are impossible."""
    words = words or isqrt(len(values))
    table = torch.full((words, words + 1, values.shape[1]), IMPOSSIBLE, device=values.device)
    table[pairs.dependents - 1, pairs.governors] = values.clamp(min=IMPOSSIBLE)
    return table
