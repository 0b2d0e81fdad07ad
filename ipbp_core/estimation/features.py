"""The vector that joint pooling sees for a pair of words: their scores in each head, and a summary of each word.

A summary starts from the word's profile, which has these numbers for each head. Weights are the softmax of a row.

- Three scores: with itself, to ROOT, and from ROOT.
- The log-sum-exp of its row, and the means of its row and of its column.
- For each neighbour, that word's three scores, and the scores to it and from it.
- The log of the weight that it gets from all words, and the weights that it gives to itself, to ROOT and to its left.

A table of visible scores is symmetric, which leaves 15 of these 20. The third score is then that to the word before,
the two means are those of the row up to the word and from the word on, and the scores to and from the neighbours and
the weight to the left are dropped.

Canonical correlation with the words' roles in the gold trees then picks directions twice: ten of the profile, which
are the cues, and up to 80 of the profile together with the cues of the words attended to, which are the summary.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Protocol, Self

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.estimation.correlations import BLOCK_WORDS, Correlations
from ipbp_core.scores import AttentionScores, Pairs
from ipbp_core.tables.layout import MAX_HEADS, PARTS

Parts = Float[Tensor, "word part head"]


_RECEIVED = {False: 16, True: 12}  # the place of the attention that a word gets from all
_LEAST_RECEIVED = 1e-3


_SUMMARY_SIZE = 80
_LEAST_SUMMARY_SIZE = 32
_SUMMARY_SPREAD = 2  # a score's is 1, so a small treebank's ridge holds the summaries back less
_SUMMARY_REACH = 24
_CUES = 10
_WORDS_PER_DIRECTION = 40

Lesson = tuple[AttentionScores, Float[Tensor, "word role"]]
"""A sentence's scores, and its words' roles."""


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


class PairFeatures(Protocol):
    """Anything that describes a pair of words by one vector, so that the joint estimator can be fitted on it."""

    @property
    def size(self) -> int: ...

    def to(self, device: torch.device) -> Self: ...

    def vectors(self, sentence: Float[Tensor, "word ..."], pairs: Pairs, /) -> Float[Tensor, "pair feature"]:
        """`sentence` has a row for ROOT and one for each word. Each feature is near 0, with about unit variance."""
        ...


@dataclass(frozen=True)
class Features:
    """Each head's score from dependent to governor, the same from governor to dependent, and a summary of each word.

    A word's cues are a linear map of its profile. Its summary is a linear map of its description: its profile, followed
    by the mean cues of the words that it attends to in each head.
    """

    heads: Int[Tensor, " kept"]
    centre: Float[Tensor, " kept"]
    spread: Float[Tensor, " kept"]
    cues: Float[Tensor, "profile cue"]
    profile_centre: Float[Tensor, " description"]
    summary: Float[Tensor, "description summary"]
    visible: bool = False
    """Whether it is given visible scores. A pair then has one score in each head, and not two."""

    @classmethod
    def of_scores(cls, heads: Tensor, centre: Tensor, spread: Tensor, *, visible: bool) -> "Features":
        """With no summaries."""
        return cls(heads, centre, spread, centre.new_zeros(0, 0), centre.new_zeros(0), centre.new_zeros(0, 0), visible)

    @classmethod
    def choose(
        cls,
        pilot: Sequence[Lesson],
        information: Float[Tensor, " head"],
        *,
        visible: bool = False,
        most: int | None = None,
    ) -> "Features":
        """From a pilot sample, and each head's mutual information with the class."""
        best = information.argsort(descending=True, stable=True)[: most or MAX_HEADS]
        heads = best.sort().values.to(pilot[0][0].device)
        spread, centre = torch.std_mean(torch.cat([scores[..., heads].flatten(0, 1) for scores, _ in pilot]), 0)
        bare = cls.of_scores(heads, centre, spread.clamp(min=1e-6), visible=visible)
        size = min(_SUMMARY_SIZE, max(_LEAST_SUMMARY_SIZE, sum(len(own) for _, own in pilot) // _WORDS_PER_DIRECTION))

        def profile(scores: AttentionScores) -> Tensor:
            return profiles(Rows(bare._kept(scores), visible=visible).sums(), PARTS[visible], visible=visible)

        of_profiles = _correlations(pilot, profile)
        cues = _stored(of_profiles.directions(_CUES))
        context = cues.new_zeros(len(heads) * cues.shape[1])
        cued = replace(bare, cues=cues, profile_centre=torch.cat([of_profiles.mean, context]))
        del of_profiles  # before the larger one is gathered
        return cued.with_summaries(cued.correlations(pilot), size)

    def correlations(self, sample: Iterable[Lesson]) -> Correlations:
        """Between the words' descriptions and their roles."""
        return _correlations(sample, lambda scores: self._descriptions(self._kept(scores)))

    def with_summaries(self, correlations: Correlations, size: int, roles: int | None = None) -> "Features":
        """The same scores and cues, with summaries of at most `size` numbers that follow the first `roles`."""
        middle, summary = correlations.mean, _stored(correlations.directions(size, roles))
        profile = len(self.cues)  # its centre stays, since the cues rest on it
        centre = torch.cat([self.profile_centre[:profile], self.profile_centre[profile:] + middle[profile:]])
        return replace(self, profile_centre=centre, summary=_SUMMARY_SPREAD * summary)

    @property
    def has_cues(self) -> bool:
        """Without them, a summary is a linear map of the word's own profile, or there is no summary."""
        return bool(self.cues.numel())

    @property
    def ways(self) -> int:
        """How many scores a pair has in each head."""
        return 1 if self.visible else 2

    @property
    def size(self) -> int:
        return self.ways * len(self.heads) + 2 * self.summary.shape[1]

    def to(self, device: torch.device) -> "Features":
        moved: dict[str, Any] = {name: x.to(device) for name, x in vars(self).items() if isinstance(x, Tensor)}
        return replace(self, **moved)

    def vectors(self, scores: AttentionScores, pairs: Pairs) -> Float[Tensor, "pair feature"]:
        return self.read(scores).vectors(pairs)

    def read(self, scores: AttentionScores) -> "ReadSentence":
        scores = self._kept(scores)
        descriptions = self._descriptions(scores)
        return ReadSentence(self, scores, self._summaries(descriptions), descriptions)

    def of_moving_pair(
        self, scores: AttentionScores, ends: Int[Tensor, "2"]
    ) -> Callable[[Float[Tensor, "way kept"]], Float[Tensor, "1 feature"]]:
        """The vector of a dependent and a governor, as a function of their scores. `scores` has only the kept heads.

        The summaries follow the two scores. The rest of the table is read once, however often the function is called.
        """
        own = scores[ends]
        rest = Rows(scores, visible=self.visible).sums() - Rows(own, ends, visible=self.visible).sums()
        cells = (torch.arange(2, device=ends.device), ends.flip(0))  # a visible score stands in both

        def vector(moved: Tensor) -> Tensor:
            rows = Rows(own.index_put(cells, moved), ends, visible=self.visible)
            words = self._summaries(self._description_of(rows, rest + rows.sums(), ends))
            return torch.cat([((moved - self.centre) / self.spread).flatten(), words.flatten()])[None]

        return vector

    def _kept(self, scores: AttentionScores) -> AttentionScores:
        return scores[..., self.heads] if len(self.heads) < scores.shape[-1] else scores

    def _summaries(self, descriptions: Float[Tensor, "word description"]) -> Float[Tensor, "word summary"]:
        words = descriptions @ self.summary
        # ROOT, or a word unlike any in the sample, can lie so far out that it drowns the rest.
        return words.clamp(-_SUMMARY_REACH, _SUMMARY_REACH) if self.has_cues else words

    def _descriptions(self, scores: AttentionScores) -> Float[Tensor, "word description"]:
        if not len(self.cues):
            return scores.new_zeros(len(scores), 0)
        rows = Rows(scores, visible=self.visible)
        return self._description_of(rows, rows.sums(), slice(None))

    def _description_of(self, rows: Rows, sums: Parts, words: Tensor | slice) -> Float[Tensor, "row description"]:
        """They come centred. The `words` are those of the rows."""
        size = len(self.cues)
        own = profiles(sums, size // len(self.heads), visible=self.visible) - self.profile_centre[:size]
        if not self.has_cues:
            return own[words]
        return torch.cat([own[words], rows.attended(own @ self.cues) - self.profile_centre[size:]], 1)


@dataclass(frozen=True)
class ReadSentence:
    """A sentence with its words' summaries, from which any pair's vector is quick to make."""

    features: Features
    scores: Float[Tensor, "query key kept"]
    words: Float[Tensor, "word summary"]
    descriptions: Float[Tensor, "word description"]

    def vectors(self, pairs: Pairs) -> Float[Tensor, "pair feature"]:
        features = self.features
        flat = self.scores.flatten(0, 1)
        ends = (pairs.dependents, pairs.governors)
        own = (
            flat.index_select(0, query * len(self.scores) + key).sub_(features.centre).div_(features.spread)
            for query, key in (ends, ends[::-1])[: features.ways]
        )
        return torch.cat([*own, *(self.words.index_select(0, end) for end in ends)], 1)

    def mapped(self, linear: Float[Tensor, "feature out"]) -> Float[Tensor, "dependent governor out"]:
        """`vectors @ linear` for all pairs, without making the vectors. Each word's share is computed once."""
        features = self.features
        of_scores, of_words = linear.tensor_split([features.ways * len(features.heads)])
        as_dependent, as_governor = (self.words @ each for each in of_words.tensor_split(2))
        table = as_dependent[:, None] + as_governor
        for way, own in enumerate(of_scores.tensor_split(features.ways)):
            scaled = own / features.spread[:, None]
            share = self.scores @ scaled - features.centre @ scaled
            table += share.transpose(0, 1) if way else share
        return table


def _correlations(sample: Iterable[Lesson], describe: Callable[[AttentionScores], Tensor]) -> Correlations:
    correlations = None
    for block in _blocks(sample):
        described = torch.cat([describe(scores)[1:] for scores, _ in block])
        roles = torch.cat([own for _, own in block])
        correlations = correlations or Correlations(described.mean(0), roles.shape[1])
        correlations.update(described, roles)
    assert correlations
    return correlations


def _stored(directions: Tensor) -> Tensor:
    """They are rounded to bfloat16 before anything is estimated with them, so that storing them in it loses nothing."""
    return directions.bfloat16().float()


def _blocks(sample: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    """Runs of sentences with enough words for a large matrix product."""
    block: list[Lesson] = []
    words = 0
    for scores, roles in sample:
        block.append((scores, roles))
        words += len(roles)
        if words >= BLOCK_WORDS:
            yield block
            block, words = [], 0
    if block:
        yield block
