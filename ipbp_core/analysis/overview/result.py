"""The overview of a probe's heads."""

from pydantic import Field

from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.options import MeasureName, OrientationName
from ipbp_core.tabular import Rows, Tabular


class Standout(Frozen):
    """The most informative head for one common label. Ranks count from 1, and heads that tie share the last."""

    label: str
    layer: int
    head: int
    share: float
    """Of the label's entropy."""
    median_share: float
    """That of the median head."""
    rank_beyond_position: int | None
    """Its rank once word order is known. Only the measure `binary`, over all treebanks together, has it."""
    rank_by_use: int | None
    """Its rank in the attached use map; null if there is none, or if that lacks the label."""


class Overview(Frozen, Tabular):
    probe: str
    measure: MeasureName
    orientation: OrientationName
    treebank: str | None
    common_labels: tuple[str, ...]
    """Those with at least 1% of the arcs and at least 50, by falling count, without `root`."""
    standouts: tuple[Standout, ...]
    """The largest share first. A label is left out if its best head is under 5% or within the noise floor."""
    findings: tuple[str, ...]
    """Sentences on the standouts. Labels stand between backticks."""
    strongest_first: tuple[Head, ...]
    """Every head, by its mean share over the common labels, or over all labels if none is common."""
    clustered: tuple[Head, ...]
    """Every head, in the order of Ward's clustering over the same labels, each scaled to its best head."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why there is no `use`."""

    def _rows(self) -> Rows:
        origin = {"probe": self.probe, "measure": self.measure, "orientation": self.orientation}
        return (dict(each) | origin | {"treebank": self.treebank} for each in self.standouts)

    def _notes(self) -> tuple[str, ...]:
        return self.findings
