"""The paper's pooling, which treats heads as independent voters (its Eq. 6 and 7)."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.histograms import BINS, split_position
from ipbp_core.pooling.protocol import as_table
from ipbp_core.scores import ArcScores, AttentionScores, Pairs

_BLOCK_PAIRS = 4096
_TINY = 1e-30


class IndependentPooling:
    """G_l is the weighted geometric mean of P(l | score) over l's heads, and P(l) = G_l · Π_{k≠l} (1 − G_k)."""

    explanation = (
        "Each head selected for this label is given its weight in the geometric mean, times the log of how far its "
        "score raises the label's probability above the prior. Other heads have no vote for the label."
    )

    def __init__(
        self,
        densities: Densities,
        selected: Bool[Tensor, "cls head"],
        weights: Float[Tensor, "cls head"],
        device: torch.device,
    ) -> None:
        heads, classes = selected.T.nonzero().T
        tables = torch.cat([densities.posteriors(head)[selected[:, head]] for head in heads.unique().tolist()])
        weights = weights.clamp(min=_TINY) * selected
        votes = torch.zeros(len(heads), len(selected))
        votes[torch.arange(len(heads)), classes] = (weights / weights.sum(1, keepdim=True))[classes, heads]

        self._grid = densities.grid.to(device)
        self._log_priors = densities.priors.clamp(min=_TINY).log().float().to(device)
        self._heads, self._votes = heads.to(device), votes.to(device)
        self._tables = tables.float().flatten().to(device)
        self._rows = torch.arange(len(heads), device=device) * BINS

    def _log_posteriors(self, scores: Float[Tensor, "pair head"]) -> Float[Tensor, "pair voter"]:
        below, fraction = (part.index_select(1, self._heads) for part in split_position(self._grid.positions(scores)))
        index = below + self._rows
        return torch.lerp(self._tables[index], self._tables[1:][index], fraction).clamp_(min=_TINY).log_()

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        return list(map(self._sentence, batch))

    def _sentence(self, scores: AttentionScores) -> ArcScores:
        pairs = Pairs.of(len(scores) - 1, scores.device)
        blocks = scores[pairs.dependents, pairs.governors].split(_BLOCK_PAIRS)
        log_for = torch.cat([self._log_posteriors(block) @ self._votes for block in blocks])
        log_against = torch.log(-torch.expm1(log_for.clamp(max=-1e-7)))
        log_probability = log_for - log_against + log_against.sum(1, keepdim=True)
        return as_table(log_probability[:, :-1], pairs)

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.amax(-1)

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        raised = self._log_posteriors(scores[dependent, governor][None])[0] - self._log_priors[label]
        return scores.new_zeros(scores.shape[-1]).index_add_(0, self._heads, raised * self._votes[:, label])
