"""What the scores say about one word: a few numbers for each head, and which words it attends to."""

from functools import cached_property, lru_cache

import torch
from jaxtyping import Float, Int
from torch import Tensor

Parts = Float[Tensor, "word part head"]

PARTS = {False: 20, True: 15}
"""How many numbers a whole profile has for each head, by whether the scores are visible ones.

Their order is part of the stored format: a new one goes last.
"""

_RECEIVED = {False: 16, True: 12}  # the place of the attention that a word gets from all
_LEAST_RECEIVED = 1e-3


class Rows:
    """A sentence's table of scores, or only the rows of some `queries`.

    Each row adds its own share to the words' `sums`. So when a few scores move, only their rows are read again.
    """

    def __init__(
        self, scores: Float[Tensor, "row key head"], queries: Int[Tensor, " row"] | None = None, *, visible: bool
    ) -> None:
        self._scores = scores
        self._is_whole = queries is None
        self._visible = visible
        self._words = torch.arange(scores.shape[1], device=scores.device)
        self._queries = self._words if queries is None else queries

    def sums(self) -> Parts:
        """The profiles, before `profiles` takes the log of one part."""
        scores = self._scores
        weights, log_totals = self._softmax
        own = self._at(*_places(len(self._words), scores.device, visible=self._visible))
        earlier = self._words <= self._queries[:, None]
        given = [weights[self._words[: len(scores)], self._queries], weights[:, 0]]  # to itself and to ROOT
        if self._visible:  # the table holds each visible score twice, on both sides of its diagonal
            sides = torch.stack([earlier, self._words >= self._queries[:, None]], 1).to(scores.dtype)
            whole = self._placed(torch.cat([log_totals, sides / sides.sum(2, keepdim=True) @ scores], 1))
        else:
            of_row = self._placed(torch.cat([log_totals, scores.mean(1, keepdim=True)], 1))
            whole = torch.cat([of_row, scores.sum(0)[:, None] / len(self._words)], 1)
            given.append(((earlier & (self._words > 0)).to(scores.dtype)[:, None] @ weights)[:, 0])
        received = weights.sum(0)[:, None]
        return torch.cat([own[:, :3], whole, own[:, 3:], received, self._placed(torch.stack(given, 1))], 1)

    def attended(self, cues: Float[Tensor, "word cue"]) -> Float[Tensor, "row context"]:
        """For each head, the mean cues of the words that a row's word attends to."""
        weights, _ = self._softmax
        return torch.bmm(cues.T.expand(len(weights), -1, -1), weights).transpose(1, 2).flatten(1)

    @cached_property
    def _softmax(self) -> tuple[Float[Tensor, "row key head"], Float[Tensor, "row 1 head"]]:
        """The weights, and the log of what each row's exponentials add up to."""
        scores = self._scores
        if self._visible:
            scores = scores.masked_fill((self._words > self._queries[:, None])[..., None], -torch.inf)
        weights = scores.softmax(1)
        return weights, scores.amax(1, keepdim=True) - weights.amax(1, keepdim=True).log()

    def _at(self, queries: Int[Tensor, "word part"], keys: Int[Tensor, "word part"]) -> Parts:
        """0 for a query whose row is not here."""
        if self._is_whole:
            return self._scores[queries, keys]
        is_row = queries[..., None] == self._queries
        return self._scores[is_row.long().argmax(-1), keys] * is_row.any(-1, keepdim=True)

    def _placed(self, values: Float[Tensor, "row part head"]) -> Parts:
        if self._is_whole:
            return values
        return values.new_zeros(len(self._words), *values.shape[1:]).index_copy(0, self._queries, values)


def profiles(sums: Parts, parts: int, *, visible: bool) -> Float[Tensor, "word profile"]:
    """The first `parts` numbers for each head."""
    before, received, after = sums.tensor_split([_RECEIVED[visible], _RECEIVED[visible] + 1], 1)
    return torch.cat([before, (received + _LEAST_RECEIVED).log(), after], 1)[:, :parts].flatten(1)


@lru_cache(maxsize=256)
def _places(size: int, device: torch.device, *, visible: bool) -> tuple[Tensor, Tensor]:
    """The query and the key of each single score in a profile: three of the word's own, then those of its neighbours.

    ROOT stands in for the neighbour beyond either end.
    """
    words = torch.arange(size)
    root = torch.zeros_like(words)
    before = (words - 1).clamp(min=0)
    own = [(words, words), (words, root), (words, before) if visible else (root, words)]
    places = list(own)
    for neighbours in (before, (words + 1) % size):
        places += [(queries[neighbours], keys[neighbours]) for queries, keys in own]
        places += [] if visible else [(words, neighbours), (neighbours, words)]
    queries, keys = (torch.stack(each, 1).to(device) for each in zip(*places, strict=True))
    return queries, keys
