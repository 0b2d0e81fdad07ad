"""The heads that vote in the paper's poolings, and their weights. It is free of torch."""

import numpy as np
from jaxtyping import Bool, Float, Int

from ipbp_core.names import DEFAULT_ALPHA, RARE_BELOW
from ipbp_core.pooling.method import Method, default_budget
from ipbp_core.tables.measures import Information, falling, mixed
from ipbp_core.tables.single_heads import HeadTables

_ALWAYS_KEPT = 5


def selected_heads(heads: HeadTables, method: Method) -> Bool[np.ndarray, "cls head"]:
    importance = weighing(heads, method).normalized
    budget = default_budget(importance.shape[1]) if method.budget is None else method.budget
    return select_heads(importance, heads.densities.counts, budget)


def weighing(heads: HeadTables, method: Method) -> Information:
    binary = heads.information["binary"]
    if not method.takes.alpha:
        return binary
    return mixed(binary, heads.information["positive"], DEFAULT_ALPHA if method.alpha is None else method.alpha)


def select_heads(
    importance: Float[np.ndarray, "cls head"], counts: Int[np.ndarray, " cls"], budget: int
) -> Bool[np.ndarray, "cls head"]:
    """The `budget` most important pairs, and each class's top five. A rare class gets only its five."""
    selected = np.zeros(importance.shape, bool)
    common = counts >= RARE_BELOW
    ranked = falling(np.where(common[:, None], importance, -np.inf), None)
    selected.flat[ranked[: min(budget, int(common.sum()) * importance.shape[1])]] = True
    np.put_along_axis(selected, falling(importance)[:, :_ALWAYS_KEPT], True, 1)
    return selected
