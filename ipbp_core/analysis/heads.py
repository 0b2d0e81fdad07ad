"""What a probe knows about single heads: mutual-information tables and densities."""

import numpy as np
from pydantic import Field

from ipbp_core.analysis.criteria import (
    rank_of,
    rare_labels,
)
from ipbp_core.analysis.maps import (
    LOW_COVERAGE,
    HeadMap,
    caution_on_errors,
    head_map,
    measures_kept,
    measures_offered,
)
from ipbp_core.errors import require_choice
from ipbp_core.export.charts import draw_curves, draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    LOOKING,
    NO_ARC,
    RARE_BELOW,
    CellDirection,
    MapOrientation,
    MeasureName,
    OrientationName,
    PoolingName,
)
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.voters import selected_heads
from ipbp_core.record import ProbeRecord, absent
from ipbp_core.tables.layout import POSITION_REACH
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.tabular import Rows, Tabular

_BEST = 10
_RARE = f"† marks a label with under {RARE_BELOW} examples, whose values are unreliable."
_UNCOVERED = "‡ marks a label of which under half the arcs have look-alikes. Its values speak only for those arcs."

WITHOUT_ERRORS = absent("standard errors and the measure `matched`")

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
    layer_numbers: tuple[int, ...]
    """The model's own number for each layer of the tables."""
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
    ties: tuple[int | None, ...] | None
    """For each label, how many other heads are tied with the first. They may be more than `best` lists."""
    ranked_beside: MeasureName | None
    """A second measure that those heads are ranked under, which shows how much of a rank is word class or order."""
    measures: tuple[MeasureName, ...]
    """Those that the probe gives for the orientation and the treebank that were asked for."""
    hidden_share: tuple[float, ...] | None
    """For each label, the share of its arcs read from scores that the causal mask hides; null for an encoder."""
    coverage: tuple[float, ...] | None = None
    """Under `matched`, the share of each label's arcs that have pairs like them to be told from."""
    contrasts: tuple[int, ...] | None = None
    """Under `matched`, how many different pairs each label's arcs are told from."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why `errors`, `noise_floor`, or a label's values, are null."""
    cautions: dict[str, str] = Field(default_factory=dict)
    """What to know beside `errors`, or beside one label's values."""
    treebank: str | None = None
    """The one that was measured; null for all sentences together. Under `every`, a value is the lowest in any."""
    treebanks_counted: tuple[int, ...] | None = None
    """For each label, how many treebanks its values rest on: those with at least 20 examples of it."""
    rare: tuple[str, ...]
    """The labels with under 20 examples or, under `matched`, under 20 pairs to tell them from. Their values are
    unreliable."""
    notes: tuple[str, ...] = ()

    def to_svg(self) -> str:
        marks = dict.fromkeys(self.cautions, " ‡") | dict.fromkeys(self.rare, " †")
        names = [label + marks.get(label, "") for label in self.labels]
        notes = [note for note in (_RARE, _UNCOVERED) if any(name.endswith(note[0]) for name in names)]
        if any(label in self.reasons for label in self.labels):
            notes.append("A grey cell has no value.")
        if self.orientation != "either":
            notes.append(f"Each head is read as it looks {LOOKING[self.orientation]}.")
        origin = f"IPBP, probe {self.probe}, mutual information, measure {self.measure}, orientation {self.orientation}"
        caption = f"{origin}, treebank {self.treebank}" if self.treebank else origin
        directions = self.directions if self.orientation == "either" else None
        unit = self.unit.capitalize()
        drawing = draw_heatmap(self.values, names, unit, layer_numbers=self.layer_numbers, directions=directions)
        return to_svg([drawing], caption, [*notes, *self.notes])

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def _rows(self) -> Rows:
        settings = {"probe": self.probe, "measure": self.measure, "unit": self.unit, "orientation": self.orientation}
        if self.treebank:
            settings["treebank"] = self.treebank
        for row, layer, head in np.ndindex(np.array(self.values).shape):
            label = self.labels[row]
            value = self.values[row][layer][head]
            cell = {"label": label, "layer": self.layer_numbers[layer], "head": head, "value": value}
            floor = self.noise_floor[row] if self.noise_floor else None
            hidden = {"hidden_share": self.hidden_share[row]} if self.hidden_share and any(self.hidden_share) else {}
            known = {
                "noise_floor": floor,
                "rare": label in self.rare,
                "standard_error": self.errors[row][layer][head] if self.errors else None,
                "direction": self.directions[row][layer][head] if self.directions and value is not None else None,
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
    """Which way the head looks here. Under `either` it is the way that has more `binary` information."""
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
        looking = f"These are the head’s scores as it looks {LOOKING[self.orientation]}."
        return to_svg(drawings, caption, [looking, *rare, *self.notes])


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
    labels = found.labels
    rows = range(len(labels))
    reasons = {labels[row]: reason for row, reason in found.lacking.items()}

    def table(cells: np.ndarray) -> Table:
        listed: Table = np.where(np.isnan(cells), np.array(None), cells).reshape(len(labels), model.layers, -1).tolist()
        return listed

    floor = None
    if found.noise is not None:
        floor = tuple(map(found.floor, rows))
    else:
        reasons["noise_floor"] = why_no_noise_floor(found)
    if found.errors is None:
        reasons["errors"] = WITHOUT_ERRORS

    voting = "original" if found.orientation == "either" else found.orientation
    pooling: PoolingName = "ipbp-mixed" if measure in ("mixed", "positive") else "ipbp"
    votes = selected_heads(data.heads(voting), Method(pooling))[: len(labels)] & (measure != "all")
    beside = _beside(data, measure, found)
    other = head_map(data, beside, found.orientation) if beside else None
    return MutualInformation(
        probe=probe,
        measure=measure,
        normalized=normalized,
        unit=unit_of(measure, normalized=normalized),
        labels=labels,
        layer_numbers=model.layer_numbers,
        values=table(found.shown),
        errors=None if found.errors is None else table(found.rounded(found.errors)),
        directions=None
        if found.directions is None
        else found.directions.reshape(-1, model.layers, model.heads).tolist(),
        entropy=tuple(measured.entropy.tolist()),
        noise_floor=floor,
        selected=[[list(Head.at(place, model)) for place in np.flatnonzero(row).tolist()] for row in votes],
        selected_by=pooling,
        orientation=found.orientation,
        best=[best_heads(found, other, row, model) for row in rows],
        ties=None
        if found.errors is None
        else tuple(None if x is None else int(x.sum()) - 1 for x in map(found.tied, rows)),
        ranked_beside=beside,
        measures=tuple(measures_offered(data, orientation, by_treebank=bool(found.treebank))),
        hidden_share=hidden_shares(data, measure, found),
        coverage=None if measured.coverage is None else tuple(found.coverage(row) or 0 for row in rows),
        contrasts=None if measured.contrasts is None else tuple(measured.contrasts.tolist()),
        reasons=reasons,
        cautions=_cautions(record, found),
        treebank=found.treebank,
        treebanks_counted=found.counted,
        rare=() if measure == "all" else rare_labels(record, found),
        notes=found.notes,
    )


def unit_of(measure: MeasureName, *, normalized: bool = True) -> str:
    """`matched` asks a question of one bit, so its share is in bits too."""
    return "share of entropy" if normalized and measure != "matched" else "bits"


def why_no_noise_floor(found: HeadMap) -> str:
    if found.treebank:
        return "The shuffled-label control is for all treebanks together, so one has no noise floor."
    return "These scores have no shuffled-label control. A refit without --no-controls adds it."


def _cautions(record: ProbeRecord, found: HeadMap) -> dict[str, str]:
    cautions = {"errors": caution} if (caution := caution_on_errors(record, found)) else {}
    for row, label in enumerate(found.labels):
        if row not in found.lacking and (coverage := found.coverage(row)) is not None and coverage < LOW_COVERAGE:
            cautions[label] = (
                f"Only {coverage:.0%} of the `{label}` arcs have look-alikes to be told from, so these values speak "
                "only for those arcs."
            )
    return cautions


def _beside(data: ProbeData, measure: MeasureName, found: HeadMap) -> MeasureName | None:
    """A measure that tells how much of a rank comes from word order and word class, or for those two, `binary`."""
    if measure == "all" or found.treebank:
        return None
    offered: tuple[MeasureName, ...] = ("matched", "beyond-position")
    kept = measures_kept(data, found.orientation)
    return "binary" if measure in offered else next((name for name in offered if name in kept), None)


def best_heads(
    found: HeadMap, other: HeadMap | None, row: int, model: ModelRecord, most: int | None = _BEST
) -> list[RankedHead]:
    beside = other.shown[row] if other and other.row(found.labels[row]) is not None else None
    known = row not in found.lacking
    tied = found.tied(row)
    return [
        RankedHead(
            **Head.at(place, model)._asdict(),
            rank_beside=None if beside is None else rank_of(beside, place),
            value=found.shown[row, place] if known else None,
            interval=found.interval(row, place),
            tied=None if tied is None else bool(tied[place]),
            direction=found.direction(row, place) if known else None,
        )
        for place in found.ranked(row)[:most]
    ]


def hidden_shares(data: ProbeData, measure: MeasureName, found: HeadMap) -> tuple[float, ...] | None:
    """A score is hidden when its key follows its query. The measure `all` has one row, for the arcs of every label."""
    if not data.record.model.causal or found.treebank:
        return None
    counts = data.positions[:, :-1].sum(1, keepdims=True) if measure == "all" else data.positions
    ahead = counts[POSITION_REACH + 1 : 2 * POSITION_REACH + 1].sum(0) / counts.sum(0).clip(min=1)
    shares = {"original": ahead, "transposed": 1 - ahead, "visible": np.zeros_like(ahead)}[found.orientation]
    return tuple(shares.round(decimals=4).tolist())[: len(found.labels)]


def best_for_label(data: ProbeData, chosen: MapOrientation | None, label: str) -> list[tuple[Head, OrientationName]]:
    """The first three in the `binary` map, each with the direction in which it is read."""
    found, row = head_map(data, "binary", chosen), data.record.label_names.index(label)
    return [(Head.at(place, data.record.model), found.orientation_at(row, place)) for place in found.ranked(row)[:3]]


def density(data: ProbeData, layer: int, head: int, label: str, chosen: MapOrientation | None) -> Density:
    """Under `either`, it is of the direction in which the head has more `binary` information about the label."""
    record = data.record
    classes = (*record.label_names, NO_ARC)
    require_choice("label", label, classes)
    index = Head(layer, head).place(record.model)
    own = classes.index(label)
    orientation = head_map(data, "binary", chosen).orientation_at(own, index)
    densities = data.heads(orientation).densities
    likelihoods = densities.mass(index) / densities.step[index]

    def curve(name: str, members: list[int]) -> Curve:
        counts = densities.counts[members]
        if not counts.sum():
            return Curve(name=name, count=0, likelihood=None, bandwidth=None, reason="There are no such pairs.")
        single = len(members) == 1
        return Curve(
            name=name,
            count=int(counts.sum()),
            likelihood=tuple((counts @ likelihoods[members] / counts.sum()).tolist()),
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
        grid=tuple(densities.points(index).tolist()),
        curves=(curve(label, [own]), *others),
        posterior=tuple(densities.posteriors(index)[own].tolist()),
        prior=float(densities.priors[own]),
        overflows=int(densities.overflows[index]),
        rare=label in rare_labels(record),
        notes=record.notes_on(orientation),
    )
