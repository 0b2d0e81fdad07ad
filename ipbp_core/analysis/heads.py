"""What a probe knows about single heads: mutual-information tables and densities."""

import numpy as np
import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from ipbp_core.analysis.maps import HeadMap, head_map, measures_kept
from ipbp_core.errors import require_choice
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.export.charts import draw_curves, draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    NO_ARC,
    RARE_BELOW,
    CellDirection,
    MapOrientation,
    MeasureName,
    OrientationName,
    PoolingName,
)
from ipbp_core.pooling.choice import selected_heads
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.position import share_looking_ahead
from ipbp_core.record import ProbeRecord, absent
from ipbp_core.tabular import Rows, Tabular

_ALL_CLASSES = "all"
_BEST = 10
_RARE = f"† marks a label with under {RARE_BELOW} examples, whose values are unreliable."

Table = list[list[list[float | None]]]


class RankedHead(Frozen):
    layer: int
    head: int
    rank_beside: int | None
    """Its rank from 1 under the measure `ranked_beside`."""
    value: float | None = None
    interval: tuple[float, float] | None = None
    """95%, by Student's t over the groups of documents."""
    tied: bool | None = None
    """Whether the first head's lead over it is within their paired 95% error. The first is tied with itself."""
    direction: CellDirection | None = None


class MutualInformation(Frozen, Tabular):
    probe: str
    measure: MeasureName
    normalized: bool
    unit: str
    labels: tuple[str, ...]
    """By falling count, then `no-arc`. `positive` and `matched` have no `no-arc`, and `all` has the one row `all`."""
    values: Table
    """`[label][layer][head]`. They are corrected for bias wherever they have `errors`."""
    errors: Table | None
    """The values' standard errors, by leaving out groups of whole documents."""
    directions: list[list[list[CellDirection]]] | None
    """Which way each cell's head looks: `original` is from the dependent, and `transposed` from the governor. It is
    null under `visible`, where the later word always looks at the earlier."""
    entropy: tuple[float, ...]
    """For each label, in bits: the most that a head could tell."""
    noise_floor: tuple[float | None, ...] | None
    """For each label, the largest value of any head in five shuffles of the classes."""
    selected: list[list[list[int]]]
    """For each label, the `[layer, head]` pairs that vote for it in `selected_by`. Under `either` they are those of
    the paper's orientation."""
    selected_by: PoolingName
    orientation: MapOrientation
    best: list[list[RankedHead]]
    """For each label, the ten heads with the most information, the best first."""
    ranked_beside: MeasureName | None
    """A second measure that those heads are ranked under, which shows how much of their rank is word order."""
    hidden_share: tuple[float, ...] | None
    """For each label, the share of its arcs read from scores that the causal mask hides; null for an encoder."""
    coverage: tuple[float, ...] | None = None
    """Under `matched`, the share of each label's arcs that have pairs like them to be told from."""
    contrasts: tuple[int, ...] | None = None
    """Under `matched`, how many different pairs each label's arcs are told from."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why `errors`, `noise_floor`, or a label's values, are null."""
    treebank: str | None = None
    """The one that was measured; null for all sentences together. Under `every`, a value is the lowest in any."""
    treebanks_counted: tuple[int, ...] | None = None
    """For each label, how many treebanks its values rest on: those with at least 20 examples of it."""
    rare: tuple[str, ...]
    """The labels with under 20 examples or, under `matched`, under 20 pairs to tell them from. Their values are
    unreliable."""
    notes: tuple[str, ...] = ()

    def to_svg(self) -> str:
        names = [f"{label} †" if label in self.rare else label for label in self.labels]
        notes = [_RARE] if self.rare else []
        if any(label in self.reasons for label in self.labels):
            notes.append("A grey cell has no value.")
        origin = f"IPBP, probe {self.probe}, mutual information, measure {self.measure}, orientation {self.orientation}"
        caption = f"{origin}, treebank {self.treebank}" if self.treebank else origin
        return to_svg([draw_heatmap(self.values, names, self.unit.capitalize())], caption, [*notes, *self.notes])

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def _rows(self) -> Rows:
        settings = {"probe": self.probe, "measure": self.measure, "unit": self.unit, "orientation": self.orientation}
        if self.treebank:
            settings["treebank"] = self.treebank
        for row, layer, head in np.ndindex(np.array(self.values).shape):
            label = self.labels[row]
            cell = {"label": label, "layer": layer, "head": head, "value": self.values[row][layer][head]}
            floor = self.noise_floor[row] if self.noise_floor else None
            hidden = {"hidden_share": self.hidden_share[row]} if self.notes and self.hidden_share else {}
            known = {
                "noise_floor": floor,
                "rare": label in self.rare,
                "standard_error": self.errors[row][layer][head] if self.errors else None,
                "direction": self.directions[row][layer][head] if self.directions else None,
            }
            yield cell | settings | known | hidden | ({"coverage": self.coverage[row]} if self.coverage else {})

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _picture(self) -> str:
        return self.to_svg()


class Curve(Frozen):
    name: str
    count: int
    likelihood: tuple[float, ...] | None
    """Probability density at each grid point."""
    bandwidth: float | None
    """In units of score. A mixture of several labels has no single one."""
    reason: str | None = None


class Density(Frozen, Tabular):
    layer: int
    head: int
    label: str
    orientation: OrientationName
    grid: tuple[float, ...]
    curves: tuple[Curve, ...]
    """The label, the other arcs, and no arc. For the label `no-arc`: no arc, and all arcs."""
    posterior: tuple[float, ...]
    """P(label | score) at each grid point."""
    prior: float
    overflows: int
    """Pairs whose score fell beyond the grid and was counted at its edge."""
    rare: bool
    """Whether the label has under 20 examples, which makes its curve and its posterior unreliable."""
    notes: tuple[str, ...] = ()

    def _rows(self) -> Rows:
        origin = {"layer": self.layer, "head": self.head, "label": self.label, "orientation": self.orientation}
        for curve in self.curves:
            for at, likelihood in enumerate(curve.likelihood or ()):
                point = {"score": self.grid[at], "likelihood": likelihood, "posterior": self.posterior[at]}
                yield {"curve": curve.name} | point | origin | {"rare": self.rare}

    def _picture(self) -> str:
        curves = {curve.name: curve.likelihood for curve in self.curves if curve.likelihood}
        drawings = [
            draw_curves(self.grid, curves, "Score", "Probability density"),
            draw_curves(self.grid, {self.label: self.posterior}, "Score", "Posterior probability"),
        ]
        rare = [f"The label has under {RARE_BELOW} examples, so its curves are unreliable."] if self.rare else []
        caption = f"IPBP, head {self.layer}.{self.head}, orientation {self.orientation}"
        return to_svg(drawings, caption, [*rare, *self.notes])


def mutual_information(
    probe: str,
    data: ProbeData,
    measure: MeasureName,
    orientation: MapOrientation | None,
    *,
    normalized: bool,
    treebank: str | None = None,
) -> MutualInformation:
    record = data.record
    model = record.model
    found = head_map(data, measure, orientation, treebank, normalized=normalized)
    measured = found.measure
    labels = (_ALL_CLASSES,) if measure == "all" else (*record.label_names, NO_ARC)[: len(found.values)]
    reasons = {labels[row]: reason for row, reason in found.lacking.items()}

    def table(values: Float[Tensor, "row head"]) -> Table:
        rounded = values.view(-1, model.layers, model.heads).double().round(decimals=9).tolist()
        empty: list[list[float | None]] = [[None] * model.heads] * model.layers
        return [empty if row in found.lacking else own for row, own in enumerate(rounded)]

    floor = None
    if found.noise is not None:
        largest = found.noise.double().round(decimals=9).tolist()
        floor = tuple(None if label in reasons else value for label, value in zip(labels, largest, strict=True))
    elif found.treebank:
        reasons["noise_floor"] = "The shuffled-label control is for all treebanks together, so one has no noise floor."
    else:
        reasons["noise_floor"] = "These scores have no shuffled-label control. A refit without --no-controls adds it."
    if found.errors is None:
        reasons["errors"] = absent("standard errors")

    voting = "original" if found.orientation == "either" else found.orientation
    pooling: PoolingName = "ipbp-mixed" if measure in ("mixed", "positive") else "ipbp"
    votes = selected_heads(data.estimates.under(voting), Method(pooling))[: len(labels)] & (measure != "all")
    beside = _beside(data, measure, found)
    other = head_map(data, beside, found.orientation) if beside else None
    return MutualInformation(
        probe=probe,
        measure=measure,
        normalized=normalized,
        unit="share of entropy" if normalized and measure != "matched" else "bits",
        labels=labels,
        values=table(found.values),
        errors=None if found.errors is None else table(found.errors),
        directions=None
        if found.directions is None
        else found.directions.reshape(-1, model.layers, model.heads).tolist(),
        entropy=tuple(measured.entropy.tolist()),
        noise_floor=floor,
        selected=[[list(Head.at(place, model)) for place in row.nonzero()[:, 0].tolist()] for row in votes],
        selected_by=pooling,
        orientation=found.orientation,
        best=[_best(found, other, row, model) for row in range(len(labels))],
        ranked_beside=beside,
        hidden_share=_hidden_share(data, measure, voting)[: len(labels)] if model.causal and not treebank else None,
        coverage=None if measured.coverage is None else tuple(measured.coverage.double().round(decimals=4).tolist()),
        contrasts=None if measured.contrasts is None else tuple(measured.contrasts.tolist()),
        reasons=reasons,
        treebank=found.treebank,
        treebanks_counted=found.counted,
        rare=() if measure == "all" else _rare_labels(record, None if treebank else measured.contrasts),
        notes=found.notes,
    )


def _beside(data: ProbeData, measure: MeasureName, found: HeadMap) -> MeasureName | None:
    """A measure that tells how much of a rank comes from word order and word class, or for those two, `binary`."""
    if measure == "all" or found.treebank:
        return None
    offered: tuple[MeasureName, ...] = ("matched", "beyond-position")
    kept = measures_kept(data, found.orientation)
    return "binary" if measure in offered else next((name for name in offered if name in kept), None)


def _rare_labels(record: ProbeRecord, contrasts: Tensor | None = None) -> tuple[str, ...]:
    return tuple(
        label.name
        for row, label in enumerate(record.labels)
        if label.rare or (contrasts is not None and contrasts[row] < RARE_BELOW)
    )


def _best(found: HeadMap, other: HeadMap | None, row: int, model: ModelRecord) -> list[RankedHead]:
    beside = other.ranked(row) if other and row < len(other.values) and row not in other.lacking else None
    known = row not in found.lacking
    intervals, tied = (found.intervals(row), found.tied(row)) if known else (None, None)
    return [
        RankedHead(
            **Head.at(place, model)._asdict(),
            rank_beside=beside.index(place) + 1 if beside else None,
            value=round(float(found.values[row, place]), 9) if known else None,
            interval=None if intervals is None else tuple(intervals[place].double().numpy().round(9)),
            tied=None if tied is None else bool(tied[place]),
            direction=None if found.directions is None else found.directions[row, place],
        )
        for place in found.ranked(row)[:_BEST]
    ]


def _hidden_share(data: ProbeData, measure: MeasureName, orientation: OrientationName) -> tuple[float, ...]:
    """A score is hidden when its key follows its query. The measure `all` has one row, for the arcs of every label."""
    ahead = share_looking_ahead(data.positions[:, :-1].sum(1, keepdim=True) if measure == "all" else data.positions)
    shares = {"original": ahead, "transposed": 1 - ahead, "visible": torch.zeros_like(ahead)}[orientation]
    return tuple(shares.round(decimals=4).tolist())


def density(data: ProbeData, layer: int, head: int, label: str, chosen: MapOrientation | None) -> Density:
    """Under `either`, it is of the direction in which the head has more `binary` information about the label."""
    record = data.record
    classes = (*record.label_names, NO_ARC)
    require_choice("label", label, classes)
    index = Head(layer, head).place(record.model)
    own = classes.index(label)
    orientation = head_map(data, "binary", chosen).orientation_at(own, index)
    densities = data.estimates.under(orientation).densities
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
        orientation=orientation,
        grid=tuple(densities.grid.points(index).tolist()),
        curves=(curve(label, [own]), *others),
        posterior=tuple(densities.posteriors(index)[own].tolist()),
        prior=float(densities.priors[own]),
        overflows=int(densities.overflows[index]),
        rare=label in _rare_labels(record),
        notes=record.notes_on(orientation),
    )
