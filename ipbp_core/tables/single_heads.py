"""What each head tells alone, which is all that the paper's pooling needs: its densities and its information."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.names import MeasureName
from ipbp_core.tables.layout import BINS
from ipbp_core.tables.measures import Information

SELECTING_MEASURES: tuple[MeasureName, ...] = ("binary", "positive")

_VANISHED = 1e-12  # the mass of a bin below which the data say nothing; the FFT's own error is near 1e-16


@dataclass(frozen=True)
class Densities:
    """The likelihood f(score | class) of every class and head, from `low` in steps of `step`. No-arc comes last."""

    low: Float[np.ndarray, " head"]
    step: Float[np.ndarray, " head"]
    log_mass: Float[np.ndarray, "cls head bin"]
    """Log of the class's probability in each bin, in float16."""
    bandwidths: Float[np.ndarray, "cls head"]
    counts: Int[np.ndarray, " cls"]
    overflows: Int[np.ndarray, " head"]

    @property
    def priors(self) -> Float[np.ndarray, " cls"]:
        priors: np.ndarray = self.counts / self.counts.sum()
        return priors

    def points(self, head: int) -> Float[np.ndarray, " bin"]:
        points: np.ndarray = self.low[head] + self.step[head] * np.arange(BINS, dtype=np.float32)
        return points

    def mass(self, head: int) -> Float[np.ndarray, "cls bin"]:
        logs = self.log_mass[:, head].astype(float)
        weights = np.exp(logs - logs.max(1, keepdims=True))
        mass: np.ndarray = weights / weights.sum(1, keepdims=True)
        return mass

    def posteriors(self, head: int) -> Float[np.ndarray, "cls bin"]:
        """P(class | score) at the grid points. Where every density vanishes it is the prior."""
        joint = (self.mass(head) + _VANISHED) * self.priors[:, None]
        posteriors: np.ndarray = joint / joint.sum(0)
        return posteriors


@dataclass(frozen=True)
class HeadTables:
    densities: Densities
    information: dict[MeasureName, Information]
    """As the paper measures it, with no correction for bias. Its poolings choose heads by it."""

    def only(self, places: Sequence[int]) -> Self:
        """Each head's own density and information do not depend on the others."""
        kept, whole = list(places), self.densities
        by_class = whole.log_mass[:, kept], whole.bandwidths[:, kept]
        densities = Densities(whole.low[kept], whole.step[kept], *by_class, whole.counts, whole.overflows[kept])
        information = {name: Information(each.bits[:, kept], each.entropy) for name, each in self.information.items()}
        return replace(self, densities=densities, information=information)
