"""The paper's pooling, which treats heads as independent voters (its Eq. 6 and 7)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.estimation.densities import Grid, split_position
from ipbp_core.pooling.protocol import as_table
from ipbp_core.scores import ArcScores, AttentionScores, Pairs, View, pair_scores
from ipbp_core.tables.layout import BINS
from ipbp_core.tables.single_heads import Densities

_BLOCK_VOTES = 1 << 18
_TINY = 1e-30


class Vote(ABC):
    """G_l is the weighted geometric mean of what l's heads say, and P(l) = G_l · Π_{k≠l} (1 − G_k).

    A voter is one head speaking for one class. No-arc is the last class.
    """

    def __init__(
        self, selected: Bool[np.ndarray, "cls head"], weights: Float[np.ndarray, "cls head"], device: torch.device
    ) -> None:
        heads, classes = selected.T.nonzero()
        weights = weights.astype(np.float32).clip(min=_TINY) * selected
        shares = np.zeros((len(heads), len(selected)), np.float32)
        shares[np.arange(len(heads)), classes] = (weights / weights.sum(1, keepdims=True))[classes, heads]
        self._heads = torch.tensor(heads, device=device)
        self._shares = torch.from_numpy(shares).to(device)

    @abstractmethod
    def _values(self, scores: AttentionScores) -> Float[Tensor, "pair head"]:
        """What the voters look at."""

    @abstractmethod
    def _log_opinions(self, values: Float[Tensor, "pair head"]) -> Float[Tensor, "pair voter"]:
        """The log of the probability that each voter gives its class."""

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        log_probability = self._log_probabilities(torch.cat(list(map(self._values, batch))))
        pairs = [Pairs.of(len(scores) - 1, scores.device) for scores in batch]
        return list(map(as_table, log_probability.split([len(each.governors) for each in pairs]), pairs))

    def _log_probabilities(self, values: Float[Tensor, "pair head"]) -> Float[Tensor, "pair label"]:
        blocks = values.split(max(1, _BLOCK_VOTES * block_scale(self._heads.device) // len(self._heads)))
        log_for = torch.cat([self._log_opinions(block) @ self._shares for block in blocks])
        log_against = torch.log(-torch.expm1(log_for.clamp(max=-1e-7)))
        return (log_for - log_against + log_against.sum(1, keepdim=True))[:, :-1]

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.amax(-1)


class IndependentPooling(Vote):
    """Each voter says P(l | score). The view says which of a pair's two scores that is."""

    explanation = (
        "Each head selected for this label is given its weight in the geometric mean, times the log of how far its "
        "score raises the label's probability above the prior. Other heads have no vote for the label."
    )

    def __init__(
        self,
        densities: Densities,
        selected: Bool[np.ndarray, "cls head"],
        weights: Float[np.ndarray, "cls head"],
        device: torch.device,
        view: View,
    ) -> None:
        super().__init__(selected, weights, device)
        tables = np.concatenate([densities.posteriors(x)[selected[:, x]] for x in self._heads.unique().tolist()])
        parts = (densities.low, densities.step, np.log(densities.priors.clip(min=_TINY)), tables.ravel())
        low, step, self._log_priors, self._tables = (torch.from_numpy(x).float().to(device) for x in parts)
        self._view = view
        self._grid = Grid(low, step)
        self._rows = torch.arange(len(self._heads), device=device) * BINS

    def _values(self, scores: AttentionScores) -> Float[Tensor, "pair head"]:
        return pair_scores(self._view(scores))

    def _log_opinions(self, values: Float[Tensor, "pair head"]) -> Float[Tensor, "pair voter"]:
        voters = self._heads.expand(len(values), -1)
        below, fraction = (part.gather(1, voters) for part in split_position(self._grid.positions(values)))
        index = below.add_(self._rows).view(-1)
        ends = (table.index_select(0, index).view_as(fraction) for table in (self._tables, self._tables[1:]))
        return next(ends).lerp_(next(ends), fraction).clamp_(min=_TINY).log_()

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        return self._log_probabilities(self._view(scores)[dependent, governor][None])[0]

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        values = self._view(scores)[dependent, governor]
        raised = self._log_opinions(values[None])[0] - self._log_priors[label]
        return scores.new_zeros(scores.shape[-1]).index_add_(0, self._heads, raised * self._shares[:, label])
