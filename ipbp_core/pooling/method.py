"""A pooling's name and settings, as a user chooses them. It is free of torch."""

from dataclasses import dataclass, replace
from typing import Any

from ipbp_core.errors import InputError, require_choice, require_range
from ipbp_core.head_ids import HeadSet
from ipbp_core.names import DEFAULT_ALPHA, ORIENTATIONS, POOLINGS, OrientationName, PoolingName
from ipbp_core.record import ProbeRecord


def default_budget(heads: int) -> int:
    """The paper's 2,000 (class, head) pairs for 1,024 heads, scaled to this model."""
    return round(2000 * heads / 1024)


@dataclass(frozen=True)
class Takes:
    """Which settings a pooling has."""

    budget: bool = False
    alpha: bool = False
    transposed: bool = False
    heads: bool = True
    orientation: OrientationName | None = None
    """Its own default, if it does not follow the probe's."""


_TAKES: dict[PoolingName, Takes] = {
    "refined": Takes(heads=False),
    "joint": Takes(),
    "ipbp": Takes(budget=True, transposed=True, orientation="original"),
    "ipbp-mixed": Takes(budget=True, alpha=True, transposed=True, orientation="original"),
}


@dataclass(frozen=True)
class Method:
    """A setting that is None has its default, which `for_probe` fills in."""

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
        if self.heads and not self.takes.heads:
            raise InputError(
                f"The pooling {self.pooling} mixes all heads, so it cannot read only some. Choose joint, ipbp or "
                "ipbp-mixed, or name no pooling."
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

    @property
    def origin(self) -> dict[str, Any]:
        """The fields with which a result says how it was read. Take them from what `for_probe` returns."""
        return vars(self) | {"heads": self.heads.heads if self.heads else None}

    def orientation_for(self, record: ProbeRecord) -> OrientationName:
        """The paper's poolings keep the paper's orientation by default, and the others take the probe's."""
        record.require_orientation(self.orientation)
        return self.orientation or self.takes.orientation or record.orientation

    def for_probe(self, record: ProbeRecord) -> "Method":
        """The same method, with a value for every setting that its pooling has and with None for the rest."""
        record.require_pooling(self.pooling)
        usual_budget = default_budget(len(self.heads.places)) if self.heads else record.settings.budget
        return replace(
            self,
            budget=usual_budget if self.takes.budget and self.budget is None else self.budget,
            alpha=DEFAULT_ALPHA if self.takes.alpha and self.alpha is None else self.alpha,
            orientation=self.orientation_for(record),
        )

    def is_as_fitted(self, usual_budget: int) -> bool:
        """Whether a fit sets a temperature for these settings, and scores them."""
        usual = self.budget in (None, usual_budget) and self.alpha in (None, DEFAULT_ALPHA)
        return usual and not self.heads and self.orientation != "transposed"
