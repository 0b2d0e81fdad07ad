"""A pooling by its name."""

import torch
from jaxtyping import Bool
from torch import Tensor

from ipbp_core.estimation.estimates import Estimates
from ipbp_core.options import MeasureName, PoolingName
from ipbp_core.pooling.independent import IndependentPooling
from ipbp_core.pooling.joint import JointPooling
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.pooling.selection import select_heads

SELECTING_MEASURE: dict[PoolingName, MeasureName] = {"ipbp": "binary", "ipbp-mixed": "mixed"}


def selected_heads(estimates: Estimates, pooling: PoolingName, budget: int) -> Bool[Tensor, "cls head"]:
    information = estimates.information[SELECTING_MEASURE[pooling]]
    return select_heads(information.normalized, estimates.densities.counts, budget)


def make_pooling(estimates: Estimates, name: PoolingName, budget: int, device: torch.device) -> ExplainedPooling:
    if name == "joint":
        return JointPooling(estimates.joint, len(estimates.densities.counts) - 1, device)
    weights = estimates.information[SELECTING_MEASURE[name]].bits
    return IndependentPooling(estimates.densities, selected_heads(estimates, name, budget), weights, device)
