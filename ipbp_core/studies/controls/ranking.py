"""The controlled ranking of heads, and how far two rankings agree."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.errors import InputError
from ipbp_core.options import CONTROL_TASKS, ControlTaskName, SetName

BEST_HEADS = 5
CONDITIONS: dict[str, tuple[ControlTaskName, ...]] = {
    {0: "none", 3: "all"}.get(size, "+".join(chosen)): chosen
    for size in range(4)
    for chosen in combinations(CONTROL_TASKS, size)
}
_MAX_WEIGHT = 100


def require_weight(weight: float) -> None:
    if not (math.isfinite(weight) and 0 <= weight <= _MAX_WEIGHT):
        raise InputError(f"The controls' weight λ is {weight}. Give a number from 0 to {_MAX_WEIGHT}.")


def controlled(
    sets: Mapping[SetName, Float[np.ndarray, "*batch head"] | Sequence[float]],
    controls: Sequence[ControlTaskName],
    weight: float,
) -> Float[np.ndarray, "*batch head"] | None:
    """The score on real instances, less λ times the mean score on the controls. None if a set has no instance."""
    if "real" not in sets or any(name not in sets for name in controls):
        return None
    penalty = np.array([sets[name] for name in controls]).mean(0) if controls else 0
    # Rounded, so that heads whose scores are equal are tied whatever the order of the arithmetic.
    scores: np.ndarray = np.round(np.asarray(sets["real"]) - weight * penalty, 6)
    return scores


def ranked(scores: Float[np.ndarray, "*batch head"]) -> Int[np.ndarray, "*batch head"]:
    """Heads from best to worst. Of two that tie, the earlier comes first."""
    return np.argsort(-scores, axis=-1, kind="stable")


def overlap(one: Float[np.ndarray, " head"], other: Float[np.ndarray, " head"]) -> Float[np.ndarray, " k"]:
    """For k from 1, the percent of the top k heads that two rankings share."""
    shared_from = np.maximum(ranked(one).argsort(), ranked(other).argsort())
    shared: np.ndarray = 100 * np.bincount(shared_from, minlength=len(one)).cumsum() / np.arange(1, len(one) + 1)
    return shared
