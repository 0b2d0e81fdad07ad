"""The frozen result of a pass: all the numbers of a probe."""

from dataclasses import dataclass

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.histograms import Histograms
from ipbp_core.estimation.information import Information, measure_information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.statistics import Statistics
from ipbp_core.options import MeasureName

SELECTING_MEASURES: tuple[MeasureName, ...] = ("binary", "positive")


@dataclass(frozen=True)
class SingleHeads:
    """What each head tells alone: all that the paper's pooling needs."""

    densities: Densities
    information: dict[MeasureName, Information]

    @staticmethod
    def from_histograms(histograms: Histograms) -> "SingleHeads":
        measures = measure_information(histograms.counts)
        return SingleHeads(_densities(histograms), {name: measures[name] for name in SELECTING_MEASURES})


@dataclass(frozen=True)
class Estimates(SingleHeads):
    transposed: SingleHeads
    noise: dict[MeasureName, Information] | None
    """Under shuffled classes, each row's largest value over the heads."""
    joint: JointDensities

    @classmethod
    def of(cls, statistics: Statistics, *, with_noise: bool = True) -> "Estimates":
        noise = None
        if with_noise and statistics.shuffled:
            noise = {
                name: Information(measure.bits.amax(1, keepdim=True), measure.entropy)
                for name, measure in measure_information(statistics.shuffled.counts).items()
            }
        return cls(
            _densities(statistics.histograms),
            measure_information(statistics.histograms.counts),
            SingleHeads.from_histograms(statistics.transposed),
            noise,
            JointDensities.estimate(statistics.plan.features, statistics.moments, len(statistics.plan.labels)),
        )


def _densities(histograms: Histograms) -> Densities:
    return Densities.estimate(histograms.grid, histograms.counts.sum(0), histograms.overflows.clone())
