"""How well each head does on each instance of one split."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.passes import State, nest, unnest
from ipbp_core.estimation.densities import Densities, smooth
from ipbp_core.estimation.histograms import Grid, Histograms, split_position
from ipbp_core.estimation.information import overall_information
from ipbp_core.options import RANKING_SETS, SLICES, RankingName, SetName
from ipbp_core.studies.controls.candidates import CandidateValues, credit
from ipbp_core.studies.controls.instances import Instance

WHOLE = len(SLICES)
"""In place of a slice: all instances."""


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
        return (100 * overall_information(smooth(binned)[0]).normalized[0].clamp(0, 1)).numpy()

    def posteriors(self) -> dict[str, Float[Tensor, "head bin"]]:
        """For each relation, P(a candidate is the real dependent | score) on the grid."""
        found = {}
        for relation in self._relation_names:
            real = self._of(relation, "real")
            densities = Densities.estimate(real.grid, real.counts.sum(0), real.overflows)
            found[relation] = torch.stack([densities.posteriors(head)[0] for head in range(len(real.overflows))])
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
