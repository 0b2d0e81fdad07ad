"""What every head makes of each candidate word, under each ranking method, from as few forward passes as can serve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment, PieceScores, piece_memberships
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable, steps
from ipbp_core.options import RankingName
from ipbp_core.studies.controls.instances import Instance

if TYPE_CHECKING:
    from ipbp_core.attention.patterns import PatternReader

TOP = 3


@dataclass(frozen=True)
class CandidateValues:
    """One governor of one sentence. The candidates are the sentence's other words, in order."""

    instances: Sequence[int]
    values: dict[RankingName, Float[Tensor, "head candidate"]]
    """Under `mi`, the scores before the softmax."""


def credit(values: Float[Tensor, "*batch candidate"], target: int) -> Float[Tensor, "*batch"]:
    """The chance that the target is among the top three when ties are broken at random."""
    own = values[..., target, None]
    return ((TOP - (values > own).sum(-1)) / (values == own).sum(-1)).clamp(0, 1)


@dataclass(frozen=True)
class _Unit:
    """A sentence's plain pass, and the masked passes of as many of its governors as fit in a batch with it."""

    words: tuple[str, ...]
    pieces: int
    governors: dict[int, list[int]]


class Schedule:
    """A pass serves every relation, control task and ranking method that needs it."""

    def __init__(self, instances: Sequence[Instance], reader: PatternReader) -> None:
        self._reader = reader
        model = reader.model
        wanted: defaultdict[tuple[str, ...], defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, instance in enumerate(instances):
            wanted[instance.words][instance.governor].append(index)
        units = []
        for words, governors in wanted.items():
            pieces = len(model.align(words).ids)
            items = list(governors.items())
            room = max(1, model.batch_size(pieces) - 1)
            units += [_Unit(words, pieces, dict(items[at : at + room])) for at in range(0, len(items), room)]

        # The sort is stable, so a sentence's substituted versions stay together and can share masked passes.
        self._batches: list[list[_Unit]] = []
        passes = 0
        for unit in sorted(units, key=lambda unit: unit.pieces):
            passes += 1 + len(unit.governors)
            if not self._batches or passes > model.batch_size(unit.pieces):
                self._batches.append([])
                passes = 1 + len(unit.governors)
            self._batches[-1].append(unit)
        self.words = [sum(len(unit.words) * (1 + len(unit.governors)) for unit in batch) for batch in self._batches]

    def run(self, scorer: Scorer, what: str, *kept: Resumable, toward: bool) -> Iterator[CandidateValues]:
        """With `toward`, a word is valued by its attention to the governor, and otherwise by the governor's to it."""
        for step in steps(what, self.words, kept, scorer.model.identity, show=scorer.progress):
            units = [(unit, self._reader.model.align(unit.words)) for unit in self._batches[step]]
            yield from self._batch(units, scorer, toward=toward)

    def _batch(
        self, units: Sequence[tuple[_Unit, Alignment]], scorer: Scorer, *, toward: bool
    ) -> Iterator[CandidateValues]:
        reader = self._reader
        needed = dict.fromkeys(
            ids for unit, each in units for ids in (each.ids, *(reader.masked(each, word) for word in unit.governors))
        )
        patterns = dict(zip(needed, reader.run(list(needed)), strict=True))
        memberships = piece_memberships([alignment for _, alignment in units], reader.model.device)
        for (unit, alignment), members in zip(units, memberships, strict=True):
            plain = patterns[alignment.ids]
            scores = scorer.read(PieceScores(plain.scores, members))
            for governor, instances in unit.governors.items():
                attended = plain.between_words(members, governor, toward=toward)
                moved = reader.movement(plain, patterns[reader.masked(alignment, governor)], members, governor)
                values: dict[RankingName, Tensor] = {"attention": attended[0], "leave-one-out": moved[0]}
                if len(attended) > 1:
                    values |= {"norm": attended[1], "leave-one-out-norm": moved[1]}
                values["mi"] = (scores[:, governor] if toward else scores[governor]).T
                others = torch.tensor([word for word in range(1, len(scores)) if word != governor])
                yield CandidateValues(
                    instances, {name: each.cpu().index_select(1, others) for name, each in values.items()}
                )
