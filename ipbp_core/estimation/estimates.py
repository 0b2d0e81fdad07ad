"""The frozen result of a pass: all the numbers of a probe."""

from dataclasses import dataclass

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.information import Information, measure_information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.statistics import Statistics
from ipbp_core.options import MeasureName


@dataclass(frozen=True)
class Estimates:
    densities: Densities
    information: dict[MeasureName, Information]
    noise: dict[MeasureName, Information] | None
    """Under shuffled classes, each row's largest value over the heads."""
    joint: JointDensities

    @classmethod
    def of(cls, statistics: Statistics, *, with_noise: bool = True) -> "Estimates":
        plan, histograms = statistics.plan, statistics.histograms
        noise = None
        if with_noise and statistics.shuffled:
            noise = {
                name: Information(measure.bits.amax(1, keepdim=True), measure.entropy)
                for name, measure in measure_information(statistics.shuffled.counts).items()
            }
        return cls(
            Densities.estimate(histograms.grid, histograms.counts.sum(0), histograms.overflows.clone()),
            measure_information(histograms.counts),
            noise,
            JointDensities.estimate(plan.features, statistics.moments, len(plan.labels)),
        )
