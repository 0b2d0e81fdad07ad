"""Which heads vote for which class."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from ipbp_core.options import RARE_BELOW

_ALWAYS_KEPT = 5


def select_heads(
    importance: Float[Tensor, "cls head"], counts: Int[Tensor, " cls"], budget: int
) -> Bool[Tensor, "cls head"]:
    """The `budget` most important pairs, and each class's top five. A rare class gets only its five."""
    selected = torch.zeros(importance.shape, dtype=torch.bool)
    common = (counts >= RARE_BELOW)[:, None].expand_as(importance)
    ranked = importance.masked_fill(~common, -torch.inf).flatten().argsort(descending=True, stable=True)
    selected.view(-1)[ranked[: min(budget, int(common.sum()))]] = True
    return selected.scatter_(1, importance.argsort(dim=1, descending=True, stable=True)[:, :_ALWAYS_KEPT], True)
