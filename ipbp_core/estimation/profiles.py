"""What the scores say about one word: a few numbers for each head, and which words it attends to."""

from collections.abc import Iterator
from itertools import islice

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.scores import AttentionScores, visible_mask

Part = Float[Tensor, "word head"]

PARTS = {False: 20, True: 15}
"""How many numbers a whole profile has for each head, by whether the scores are visible ones."""

_LEAST_RECEIVED = 1e-3


def profiles(scores: AttentionScores, parts: int, *, visible: bool) -> Float[Tensor, "word profile"]:
    """The first `parts` numbers for each head. Their order is part of the stored format: a new one goes last."""
    found = islice((_visible_parts if visible else _parts)(scores), parts)
    return torch.cat([scores.new_zeros(len(scores), 0), *found], 1)


def attended(
    scores: AttentionScores, cues: Float[Tensor, "word cue"], *, visible: bool
) -> Float[Tensor, "word context"]:
    """For each head, the mean cues of the words that a word attends to."""
    return torch.einsum("qkh,kc->qhc", _weights(scores, visible=visible), cues).flatten(1)


def _parts(scores: AttentionScores) -> Iterator[Part]:
    own = [scores.diagonal().T, scores[:, 0], scores[0]]  # with itself, to ROOT and from ROOT
    yield from own
    yield from (scores.logsumexp(1), scores.mean(1), scores.mean(0))
    words, before, after = _neighbours(scores)
    for neighbours in (before, after):
        yield from (part[neighbours] for part in own)
        yield from (scores[words, neighbours], scores[neighbours, words])
    weights = _weights(scores, visible=False)
    yield from _weight_parts(weights)
    yield (weights * visible_mask(scores))[:, 1:].sum(1)


def _visible_parts(scores: AttentionScores) -> Iterator[Part]:
    """The table holds each visible score twice, on both sides of its diagonal."""
    earlier = visible_mask(scores)
    words, before, after = _neighbours(scores)
    own = [scores.diagonal().T, scores[:, 0], scores[words, before]]
    yield from own
    yield scores.masked_fill(~earlier, -torch.inf).logsumexp(1)
    yield from ((scores * side).sum(1) / side.sum(1) for side in (earlier, earlier.transpose(0, 1)))
    yield from (part[neighbours] for neighbours in (before, after) for part in own)
    yield from _weight_parts(_weights(scores, visible=True))


def _weight_parts(weights: AttentionScores) -> Iterator[Part]:
    """The attention that a word gets from all, gives itself, and gives ROOT."""
    yield (weights.sum(0) + _LEAST_RECEIVED).log()
    yield weights.diagonal().T
    yield weights[:, 0]


def _weights(scores: AttentionScores, *, visible: bool) -> AttentionScores:
    return (scores.masked_fill(~visible_mask(scores), -torch.inf) if visible else scores).softmax(1)


def _neighbours(scores: AttentionScores) -> tuple[Tensor, Tensor, Tensor]:
    """Each word, the one before it and the one after it. ROOT stands in beyond either end."""
    words = torch.arange(len(scores), device=scores.device)
    return words, (words - 1).clamp(min=0), (words + 1) % len(scores)
