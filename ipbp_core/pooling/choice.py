"""Building the pooling that a method names, over all heads or over some."""

from collections.abc import Callable, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.estimates import Estimates, SingleHeads, ViewEstimates, joint_of
from ipbp_core.names import PoolingName
from ipbp_core.pooling.independent import IndependentPooling
from ipbp_core.pooling.joint import JointPooling
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.pooling.refined import RefinedPooling
from ipbp_core.pooling.voters import selected_heads, weighing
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


def _refined(heads: SingleHeads, method: Method, device: torch.device, precision: str) -> RefinedPooling:
    assert isinstance(heads, ViewEstimates)
    assert heads.refinement  # `Method.for_probe` refuses a probe without it
    return RefinedPooling(heads.joint, heads.refinement, device, getattr(torch, precision), heads.view)


def _joint(heads: SingleHeads, method: Method, device: torch.device, precision: str) -> JointPooling:
    assert isinstance(heads, ViewEstimates)  # a `Method` allows it no other view
    joint = joint_of(heads.joint, method.heads.places) if method.heads else heads.joint
    return JointPooling(joint, len(heads.densities.counts) - 1, device, getattr(torch, precision), heads.view)


def papers_pooling(
    heads: SingleHeads, method: Method, device: torch.device, precision: str = "float32"
) -> IndependentPooling:
    """It is cheap, so it runs in float32 whatever the model's `precision`."""
    if method.heads:
        heads = heads.only(method.heads.places)
    weights = weighing(heads, method).bits
    return IndependentPooling(heads.densities, selected_heads(heads, method), weights, device, heads.view)


_BUILDERS: dict[PoolingName, Callable[[SingleHeads, Method, torch.device, str], ExplainedPooling]] = {
    "refined": _refined,
    "joint": _joint,
    "ipbp": papers_pooling,
    "ipbp-mixed": papers_pooling,
}


def make_pooling(
    estimates: Estimates, method: Method, device: torch.device, precision: str = "float32"
) -> ExplainedPooling:
    """`precision` is the model's. Only estimates without visible scores take a method that names no orientation."""
    assert method.orientation or not estimates.visible  # the record knows the default: see `Method.for_probe`
    pooling = _BUILDERS[method.pooling](estimates.under(method.orientation or "original"), method, device, precision)
    return SubsetPooling(pooling, method.heads.places, device) if method.heads else pooling
