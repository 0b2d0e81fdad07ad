"""A pooling's name and settings, as a user chooses them. It is free of torch."""

from dataclasses import dataclass, replace
from typing import Any

from ipbp_core.errors import InputError, require_choice, require_range
from ipbp_core.head_ids import HeadSet
from ipbp_core.options import DEFAULT_ALPHA, ORIENTATIONS, POOLINGS, OrientationName, PoolingName


def default_budget(heads: int) -> int:
    """The paper's 2,000 (class, head) pairs for 1,024 heads, scaled to this model."""
    return round(2000 * heads / 1024)


@dataclass(frozen=True)
class Takes:
    """Which settings a pooling has."""

    budget: bool = False
    alpha: bool = False
    transposed: bool = False


_TAKES: dict[PoolingName, Takes] = {
    "joint": Takes(),
    "ipbp": Takes(budget=True, transposed=True),
    "ipbp-mixed": Takes(budget=True, alpha=True, transposed=True),
}


@dataclass(frozen=True)
class Method:
    """A setting that is None has its default. See `Probe.parse`."""

    pooling: PoolingName
    budget: int | None = None
    alpha: float | None = None
    orientation: OrientationName | None = None
    heads: HeadSet | None = None
    """The only heads that are read."""

    def __post_init__(self) -> None:
        require_choice("pooling", self.pooling, POOLINGS)
        require_range("budget", self.budget, 0)
        if self.orientation is not None:
            require_choice("orientation", self.orientation, ORIENTATIONS)
        if self.alpha is not None and not 0 <= self.alpha <= 1:
            raise InputError(f"Alpha is {self.alpha}. Give a weight from 0 to 1.")
        if self.budget is not None and not self.takes.budget:
            raise InputError(
                f"The pooling {self.pooling} chooses no heads, so it takes no budget. Choose ipbp or ipbp-mixed."
            )
        if self.orientation == "transposed" and not self.takes.transposed:
            raise InputError(
                f"The pooling {self.pooling} reads each pair both ways, so it cannot be transposed. Choose ipbp or "
                "ipbp-mixed."
            )
        if self.alpha is not None and not self.takes.alpha:
            raise InputError(f"Alpha mixes two measures, and {self.pooling} mixes none. Choose the pooling ipbp-mixed.")

    @property
    def takes(self) -> Takes:
        return _TAKES[self.pooling]

    @property
    def visible(self) -> bool:
        return self.orientation == "visible"

    @property
    def layers_needed(self) -> int | None:
        """How many of the model's layers must run; None for all."""
        return self.heads.heads[-1].layer + 1 if self.heads else None

    def as_origin(self, usual_budget: int) -> dict[str, Any]:
        """The fields with which a result says how it was read."""
        return vars(self.spelt_out(usual_budget)) | {"heads": self.heads.heads if self.heads else None}

    def spelt_out(self, usual_budget: int) -> "Method":
        """The same method, with a value for every setting that its pooling has and with None for the rest."""
        if self.heads:
            usual_budget = default_budget(len(self.heads.places))
        usual_orientation: OrientationName | None = "original" if self.takes.transposed else None
        return replace(
            self,
            budget=usual_budget if self.takes.budget and self.budget is None else self.budget,
            alpha=DEFAULT_ALPHA if self.takes.alpha and self.alpha is None else self.alpha,
            orientation=usual_orientation if self.orientation in (None, "original") else self.orientation,
        )

    def is_as_fitted(self, usual_budget: int) -> bool:
        """Whether a fit sets a temperature for these settings, and scores them."""
        fitted = Method(self.pooling, orientation="visible" if self.visible else None)
        return self.spelt_out(usual_budget) == fitted.spelt_out(usual_budget)
