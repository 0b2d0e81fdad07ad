"""A pooling that is shown only some of the heads. The others are left out of the probe, and still run in the model."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.scores import ArcScores, AttentionScores


class SubsetPooling:
    """The scores may lack any layers after the last of these heads."""

    def __init__(self, pooling: ExplainedPooling, places: Sequence[int], device: torch.device) -> None:
        self._pooling = pooling
        self._places = torch.tensor(places, device=device)
        self.explanation = f"{pooling.explanation} Only the chosen heads are read, and nothing that mixes all heads."

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        return self._pooling.arc_scores([scores[..., self._places] for scores in batch])

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return self._pooling.over_labels(arcs)

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        return self._pooling.arc(scores[..., self._places], dependent, governor)

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        effects = self._pooling.head_effects(scores[..., self._places], dependent, governor, label)
        return scores.new_zeros(scores.shape[-1]).index_copy_(0, self._places, effects)
