"""The frozen result of a pass: all the numbers of a probe."""

from dataclasses import dataclass

from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.histograms import Histograms
from ipbp_core.estimation.information import Information, measure_information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.statistics import Statistics, ViewStatistics
from ipbp_core.options import MeasureName, OrientationName
from ipbp_core.scores import TRANSPOSED, View

SELECTING_MEASURES: tuple[MeasureName, ...] = ("binary", "positive")
TREEBANK_MEASURES: tuple[MeasureName, ...] = (*SELECTING_MEASURES, "all")


@dataclass(frozen=True)
class SingleHeads:
    """What each head tells alone: all that the paper's pooling needs."""

    view: View
    densities: Densities
    information: dict[MeasureName, Information]

    @staticmethod
    def from_histograms(histograms: Histograms, view: View | None = None) -> "SingleHeads":
        measures = measure_information(histograms.counts)
        return SingleHeads(view or View(), _densities(histograms), {x: measures[x] for x in SELECTING_MEASURES})


@dataclass(frozen=True)
class ViewEstimates(SingleHeads):
    """Every measure and every pooling, under one view."""

    noise: dict[MeasureName, Information] | None
    """Under shuffled classes, each row's largest value over the heads."""
    joint: JointDensities
    by_treebank: tuple[dict[MeasureName, Information], ...]
    """In the order of the record's `treebanks`."""


@dataclass(frozen=True)
class Estimates(ViewEstimates):
    """Its own fields are those of the paper's orientation."""

    transposed: SingleHeads
    visible: ViewEstimates | None

    @classmethod
    def of(cls, statistics: Statistics, *, with_noise: bool = True) -> "Estimates":
        labels = len(statistics.plan.labels)
        return cls(
            **vars(_of_view(statistics.original, labels, with_noise=with_noise)),
            transposed=SingleHeads.from_histograms(statistics.transposed, TRANSPOSED),
            visible=_of_view(statistics.visible, labels, with_noise=with_noise) if statistics.visible else None,
        )

    def under(self, orientation: OrientationName | None) -> SingleHeads:
        """Check a user's choice with `ProbeRecord.require_orientation` first, which gives the reason for a refusal."""
        found = {None: self, "original": self, "transposed": self.transposed, "visible": self.visible}[orientation]
        assert found
        return found


def _of_view(statistics: ViewStatistics, labels: int, *, with_noise: bool) -> ViewEstimates:
    noise = None
    if with_noise and statistics.shuffled:
        noise = {
            name: Information(measure.bits.amax(1, keepdim=True), measure.entropy)
            for name, measure in measure_information(statistics.shuffled.counts).items()
        }
    return ViewEstimates(
        statistics.plan.view,
        _densities(statistics.histograms),
        measure_information(statistics.histograms.counts),
        noise,
        JointDensities.estimate(statistics.plan.features, statistics.moments, labels),
        tuple(map(_of_treebank, statistics.by_treebank.counts)) if statistics.by_treebank else (),
    )


def _of_treebank(counts: Float[Tensor, "cls head bin"]) -> dict[MeasureName, Information]:
    measures = measure_information(counts[None])
    return {name: measures[name] for name in TREEBANK_MEASURES}


def _densities(histograms: Histograms) -> Densities:
    return Densities.estimate(histograms.grid, histograms.counts.sum(0), histograms.overflows.clone())
