"""A pooling by its name and settings."""

from dataclasses import dataclass

import torch
from jaxtyping import Bool
from torch import Tensor

from ipbp_core.errors import InputError, require_choice, require_range
from ipbp_core.estimation.estimates import Estimates, SingleHeads
from ipbp_core.estimation.information import Information, mixed
from ipbp_core.options import DEFAULT_ALPHA, ORIENTATIONS, POOLINGS, OrientationName, PoolingName
from ipbp_core.pooling.independent import IndependentPooling
from ipbp_core.pooling.joint import JointPooling
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.pooling.selection import default_budget, select_heads


@dataclass(frozen=True)
class Method:
    """A pooling with its settings, where None is the default. See `Probe.parse`."""

    pooling: PoolingName
    budget: int | None = None
    alpha: float | None = None
    orientation: OrientationName | None = None

    def __post_init__(self) -> None:
        require_choice("pooling", self.pooling, POOLINGS)
        require_range("budget", self.budget, 0)
        if self.orientation is not None:
            require_choice("orientation", self.orientation, ORIENTATIONS)
        if self.alpha is not None and not 0 <= self.alpha <= 1:
            raise InputError(f"Alpha is {self.alpha}. Give a weight from 0 to 1.")
        if self.pooling == "joint" and (self.budget, self.orientation) != (None, None):
            raise InputError(
                "Joint pooling reads every head in both orientations, so it takes no budget or orientation. "
                "Choose the pooling ipbp or ipbp-mixed."
            )
        if self.alpha is not None and self.pooling != "ipbp-mixed":
            raise InputError(f"Alpha mixes two measures, and {self.pooling} mixes none. Choose the pooling ipbp-mixed.")

    def spelt_out(self, usual_budget: int) -> "Method":
        """With a value for every setting that the pooling has."""
        if self.pooling == "joint":
            return self
        budget = usual_budget if self.budget is None else self.budget
        alpha = DEFAULT_ALPHA if self.pooling == "ipbp-mixed" and self.alpha is None else self.alpha
        return Method(self.pooling, budget, alpha, self.orientation or "original")

    def is_default(self, usual_budget: int) -> bool:
        return self.spelt_out(usual_budget) == Method(self.pooling).spelt_out(usual_budget)


def make_pooling(
    estimates: Estimates, method: Method, device: torch.device, precision: str = "float32"
) -> ExplainedPooling:
    """`precision` is the model's."""
    if method.pooling == "joint":
        return JointPooling(estimates.joint, len(estimates.densities.counts) - 1, device, getattr(torch, precision))
    return papers_pooling(estimates.transposed if method.orientation == "transposed" else estimates, method, device)


def papers_pooling(heads: SingleHeads, method: Method, device: torch.device) -> IndependentPooling:
    weights, transposed = _information(heads, method).bits, method.orientation == "transposed"
    return IndependentPooling(heads.densities, selected_heads(heads, method), weights, device, transposed=transposed)


def selected_heads(heads: SingleHeads, method: Method) -> Bool[Tensor, "cls head"]:
    importance = _information(heads, method).normalized
    budget = default_budget(importance.shape[1]) if method.budget is None else method.budget
    return select_heads(importance, heads.densities.counts, budget)


def _information(heads: SingleHeads, method: Method) -> Information:
    binary, positive = heads.information["binary"], heads.information["positive"]
    if method.pooling == "ipbp":
        return binary
    return mixed(binary, positive, DEFAULT_ALPHA if method.alpha is None else method.alpha)
