"""What a probe knows about single heads: mutual-information tables and densities."""

import numpy as np
import torch
from pydantic import Field

from ipbp_core.errors import require_choice
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.export.heatmaps import draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.options import MEASURES, NO_ARC, MeasureName, PoolingName
from ipbp_core.pooling.choice import Method, selected_heads
from ipbp_core.record import ProbeRecord

_ALL_CLASSES = "all"


class MutualInformation(Frozen):
    probe: str
    measure: MeasureName
    normalized: bool
    unit: str
    labels: tuple[str, ...]
    """By falling count, then `no-arc`. `positive` has no `no-arc`, and `all` has the single row `all`."""
    values: list[list[list[float | None]]]
    """`[label][layer][head]`."""
    entropy: tuple[float, ...]
    """For each label, in bits: the most that a head could tell."""
    noise_floor: tuple[float | None, ...] | None
    """For each label, the largest value of any head when the classes are shuffled."""
    selected: list[list[list[int]]]
    """For each label, the `[layer, head]` pairs that vote for it in the pooling `selected_by`."""
    selected_by: PoolingName
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why `noise_floor`, or a label's values, are null."""

    def to_svg(self) -> str:
        drawing = draw_heatmap(self.values, self.labels, self.unit.capitalize())
        return to_svg([drawing], f"IPBP, probe {self.probe}, mutual information, measure {self.measure}")

    def to_csv(self) -> str:
        settings = {"probe": self.probe, "measure": self.measure, "unit": self.unit}
        return csv_table(
            {"label": self.labels[row], "layer": layer, "head": head, "value": self.values[row][layer][head]} | settings
            for row, layer, head in np.ndindex(np.array(self.values).shape)
        )

    def _repr_svg_(self) -> str:
        return self.to_svg()


class Curve(Frozen):
    name: str
    count: int
    likelihood: tuple[float, ...] | None
    """Probability density at each grid point."""
    bandwidth: float | None
    """In units of score. A mixture of several labels has no single one."""
    reason: str | None = None


class Density(Frozen):
    layer: int
    head: int
    label: str
    grid: tuple[float, ...]
    curves: tuple[Curve, ...]
    """The label, the other arcs, and no arc. For the label `no-arc`: no arc, and all arcs."""
    posterior: tuple[float, ...]
    """P(label | score) at each grid point."""
    prior: float
    overflows: int
    """Pairs whose score fell beyond the grid and was counted at its edge."""


def mutual_information(
    probe: str, record: ProbeRecord, estimates: Estimates, measure: MeasureName, *, normalized: bool
) -> MutualInformation:
    require_choice("measure", measure, MEASURES)
    information, model = estimates.information[measure], record.model
    labels = (_ALL_CLASSES,) if measure == "all" else (*record.label_names, NO_ARC)[: len(information.bits)]
    table = (information.normalized if normalized else information.bits).view(-1, model.layers, model.heads)
    values = table.double().round(decimals=9).tolist()
    reasons = {}
    for row in (~information.defined).nonzero()[:, 0].tolist() if normalized else ():
        values[row] = [[None] * model.heads for _ in range(model.layers)]
        reasons[labels[row]] = "Under this measure the label is certain, so there is no entropy to divide by."

    floor = None
    if estimates.noise:
        noise = estimates.noise[measure]
        largest = (noise.normalized if normalized else noise.bits)[:, 0].double().round(decimals=9).tolist()
        floor = tuple(None if label in reasons else value for label, value in zip(labels, largest, strict=True))
    else:
        reasons["noise_floor"] = "This probe was fitted without --controls, so it has no shuffled-label control."

    pooling: PoolingName = "ipbp-mixed" if measure in ("mixed", "positive") else "ipbp"
    votes = selected_heads(estimates, Method(pooling))[: len(labels)] & (measure != "all")
    return MutualInformation(
        probe=probe,
        measure=measure,
        normalized=normalized,
        unit="share of entropy" if normalized else "bits",
        labels=labels,
        values=values,
        entropy=tuple(information.entropy.tolist()),
        noise_floor=floor,
        selected=[row.view(model.layers, model.heads).nonzero().tolist() for row in votes],
        selected_by=pooling,
        reasons=reasons,
    )


def density(record: ProbeRecord, estimates: Estimates, layer: int, head: int, label: str) -> Density:
    classes = (*record.label_names, NO_ARC)
    require_choice("label", label, classes)
    index = Head(layer, head).place(record.model)
    own = classes.index(label)
    densities = estimates.densities
    likelihoods = densities.mass(index) / densities.grid.step[index]

    def curve(name: str, members: list[int]) -> Curve:
        counts = densities.counts[torch.tensor(members, dtype=torch.int64)]
        if not counts.sum():
            return Curve(name=name, count=0, likelihood=None, bandwidth=None, reason="There are no such pairs.")
        single = len(members) == 1
        return Curve(
            name=name,
            count=int(counts.sum()),
            likelihood=tuple((counts.double() @ likelihoods[members] / counts.sum()).tolist()),
            bandwidth=float(densities.bandwidths[members[0], index]) if single else None,
            reason=None if single else "This is a mixture of labels, each with its own bandwidth.",
        )

    arcs = [other for other in range(len(record.labels)) if other != own]
    others = [curve("all arcs", arcs)] if label == NO_ARC else [curve("other arcs", arcs), curve("no arc", [-1])]
    return Density(
        layer=layer,
        head=head,
        label=label,
        grid=tuple(densities.grid.points(index).tolist()),
        curves=(curve(label, [own]), *others),
        posterior=tuple(densities.posteriors(index)[own].tolist()),
        prior=float(densities.priors[own]),
        overflows=int(densities.overflows[index]),
    )
