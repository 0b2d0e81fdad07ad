"""How well each head does on each instance, under each ranking method, from as few forward passes as can serve."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment, piece_memberships
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable, State, nest, steps, unnest
from ipbp_core.estimation.densities import Grid, Histograms, estimate_densities, smooth, split_position
from ipbp_core.estimation.information import overall_information
from ipbp_core.names import RANKING_SETS, SLICES, RankingName, SetName
from ipbp_core.studies.controls.tasks import Instance

TOP = 3

WHOLE = len(SLICES)
"""In place of a slice: all instances."""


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
            scores = scorer.read(plain.piece_scores(members))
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


class Tally:
    """Each instance's ACC@3 credit under each method, and histograms of the candidates' scores for `mi`.

    Under `mi` a head ranks candidates by its posterior, so there is credit only if `posteriors` is given.
    """

    def __init__(
        self,
        instances: Sequence[Instance],
        methods: Sequence[RankingName],
        grid: Grid,
        posteriors: Mapping[str, Float[Tensor, "head bin"]] | None = None,
    ) -> None:
        self.instances = instances
        self.methods = methods
        self._grid = grid
        self._posteriors = posteriors
        self._hits = torch.zeros(len(instances), len(methods), len(grid.low))
        self._relations = np.array([instance.relation for instance in instances])
        self._sets = np.array([instance.set for instance in instances])
        self._slices = np.array([instance.slices for instance in instances])
        self.sentences = np.array([instance.sentence for instance in instances])
        # Only held-out instances are sliced. The target is class 0, and a histogram's bands are the slices.
        self._sliced = posteriors is not None
        self._relation_names = list(dict.fromkeys(self._relations.tolist()))
        self._histograms = {
            f"{index} {name}": Histograms(grid, 2, bands=len(SLICES) if self._sliced else 1)
            for index, name in product(range(len(self._relation_names)), RANKING_SETS)
        }

    def add(self, candidates: CandidateValues) -> None:
        scores = candidates.values["mi"].T.contiguous()
        for index in candidates.instances:
            instance = self.instances[index]
            values = dict(candidates.values)
            target = instance.dependent - 1 - (instance.dependent > instance.governor)
            values["mi"] = self._posterior(instance.relation, scores)
            self._hits[index] = credit(torch.stack([values[method] for method in self.methods]), target)
            if instance.set in RANKING_SETS:
                bands = torch.tensor(instance.slices if self._sliced else (0,))
                classes = (torch.arange(len(scores)) != target).long().repeat(len(bands))
                self._of(instance.relation, instance.set).update(
                    scores.repeat(len(bands), 1), classes, bands.repeat_interleave(len(scores))
                )

    def chosen(self, relation: str, name: SetName, part: int = WHOLE) -> np.ndarray:
        """The indices of a set's instances, in one slice or in all."""
        in_part = part == WHOLE or (self._slices == part).any(1)
        return np.flatnonzero((self._relations == relation) & (self._sets == name) & in_part)

    def hits(self, chosen: np.ndarray) -> Float[np.ndarray, "instance method head"]:
        return np.take(self._hits.numpy(), chosen, 0)

    def information(self, relation: str, name: SetName, part: int = WHOLE) -> Float[np.ndarray, " head"]:
        """Between a candidate's score and its being the target, in percent of that event's entropy."""
        counts = self._of(relation, name).counts
        # The first three slices are the lengths, which between them hold every instance once.
        binned = counts[:3].sum(0) if part == WHOLE else counts[part]
        shares: np.ndarray = 100 * overall_information(smooth(binned)[0]).normalized[0].clip(0, 1)
        return shares

    def posteriors(self) -> dict[str, Float[Tensor, "head bin"]]:
        """For each relation, P(a candidate is the real dependent | score) on the grid."""
        found = {}
        for relation in self._relation_names:
            real = self._of(relation, "real")
            densities = estimate_densities(real.grid, real.counts.sum(0), real.overflows)
            table = np.stack([densities.posteriors(head)[0] for head in range(len(real.overflows))])
            found[relation] = torch.from_numpy(table)
        return found

    def state(self) -> State:
        return nest(self._histograms) | {"hits": self._hits}

    def restore(self, state: State) -> None:
        unnest(self._histograms, state)
        self._hits.copy_(state["hits"])

    def _of(self, relation: str, name: SetName) -> Histograms:
        return self._histograms[f"{self._relation_names.index(relation)} {name}"]

    def _posterior(self, relation: str, scores: Float[Tensor, "candidate head"]) -> Float[Tensor, "head candidate"]:
        if self._posteriors is None:
            return torch.zeros_like(scores.T)
        table = self._posteriors[relation]
        (below, fraction) = split_position(self._grid.positions(scores).T)
        return table.gather(1, below).lerp(table.gather(1, below + 1), fraction.double()).float()
