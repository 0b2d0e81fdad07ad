"""What a probe knows about single heads: mutual-information tables and densities."""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor

from ipbp_core.errors import InputError, require_choice
from ipbp_core.estimation.estimates import ProbeData, SingleHeads, ViewEstimates
from ipbp_core.estimation.information import Information, mixed
from ipbp_core.export.charts import draw_curves, draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.languages import language_code
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import (
    DEFAULT_ALPHA,
    EVERY_TREEBANK,
    MEASURES,
    NO_ARC,
    RARE_BELOW,
    MeasureName,
    OrientationName,
    PoolingName,
)
from ipbp_core.pooling.choice import selected_heads
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.position import share_looking_ahead
from ipbp_core.record import ProbeRecord
from ipbp_core.tabular import Rows, Tabular

_ALL_CLASSES = "all"
_BEST = 10
_RARE = f"† marks a label with under {RARE_BELOW} examples, whose values are unreliable."
_CERTAIN = "Under this measure the label is certain, so there is no entropy to divide by."


class RankedHead(Frozen):
    layer: int
    head: int
    rank_beside: int | None
    """Its rank from 1 under the measure `ranked_beside`."""


class MutualInformation(Frozen, Tabular):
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
    """For each label, the `[layer, head]` pairs that vote for it in `selected_by`, under this orientation."""
    selected_by: PoolingName
    orientation: OrientationName
    best: list[list[RankedHead]]
    """For each label, the ten heads with the most information, the best first."""
    ranked_beside: MeasureName | None
    """A second measure that those heads are ranked under, which shows how much of their rank is word order."""
    hidden_share: tuple[float, ...] | None
    """For each label, the share of its arcs read from scores that the causal mask hides; null for an encoder."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why `noise_floor`, or a label's values, are null."""
    treebank: str | None = None
    """The one that was measured; null for all sentences together. Under `every`, a value is the lowest in any."""
    treebanks_counted: tuple[int, ...] | None = None
    """For each label, how many treebanks its values rest on: those with at least 20 examples of it."""
    rare: tuple[str, ...]
    """The labels with under 20 examples. Their values are unreliable, and usually far too high."""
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
            yield cell | settings | {"noise_floor": floor, "rare": label in self.rare} | hidden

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
    orientation: OrientationName | None,
    *,
    normalized: bool,
    treebank: str | None = None,
) -> MutualInformation:
    require_choice("measure", measure, MEASURES)
    record = data.record
    orientation = record.table_orientation(orientation)
    estimates = data.estimates.under(orientation)
    information = _measured(estimates, measure)
    model = record.model
    labels = (_ALL_CLASSES,) if measure == "all" else (*record.label_names, NO_ARC)[: len(information.bits)]
    own = None if treebank is None else _within(record, estimates, measure, treebank, normalized=normalized)
    if own:
        table, lacking = own.values, own.reasons
        information = Information(own.values, own.entropy)  # it ranks the heads
    else:
        table = information.normalized if normalized else information.bits
        lacking = dict.fromkeys((~information.defined).nonzero()[:, 0].tolist() if normalized else (), _CERTAIN)
    values = table.view(-1, model.layers, model.heads).double().round(decimals=9).tolist()
    reasons = {labels[row]: reason for row, reason in lacking.items()}
    for row in lacking:
        values[row] = [[None] * model.heads for _ in range(model.layers)]

    floor = None
    if own:
        reasons["noise_floor"] = "The shuffled-label control is for all treebanks together, so one has no noise floor."
    elif not isinstance(estimates, ViewEstimates):
        reasons["noise_floor"] = "Transposed scores have no shuffled-label control."
    elif estimates.noise:
        noise = estimates.noise[measure]
        largest = (noise.normalized if normalized else noise.bits)[:, 0].double().round(decimals=9).tolist()
        floor = tuple(None if label in reasons else value for label, value in zip(labels, largest, strict=True))
    else:
        reasons["noise_floor"] = "This probe has no shuffled-label control. A refit without --no-controls adds it."

    pooling: PoolingName = "ipbp-mixed" if measure in ("mixed", "positive") else "ipbp"
    votes = selected_heads(estimates, Method(pooling))[: len(labels)] & (measure != "all")
    beside: MeasureName = "binary" if measure == "beyond-position" else "beyond-position"
    other = None if measure == "all" or own else estimates.information.get(beside)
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
        orientation=orientation,
        best=[_best(information, other, row, model) for row in range(len(labels))],
        ranked_beside=beside if other else None,
        hidden_share=_hidden_share(data, measure, orientation)[: len(labels)] if model.causal and not own else None,
        reasons=reasons,
        treebank=own.treebank if own else None,
        treebanks_counted=own.counted if own else None,
        rare=() if measure == "all" else _rare_labels(record),
        notes=record.notes_on(orientation),
    )


@dataclass(frozen=True)
class _Within:
    """A measure in one of the probe's treebanks, or its lowest value in any."""

    treebank: str
    values: Float[Tensor, "row head"]
    entropy: Float[Tensor, " row"]
    counted: tuple[int, ...]
    """For each row, how many treebanks its values rest on."""
    reasons: dict[int, str]
    """Why a row has no values."""


def _within(
    record: ProbeRecord, estimates: SingleHeads, measure: MeasureName, treebank: str, *, normalized: bool
) -> _Within:
    """A label counts in a treebank only if it is not rare there, since few examples give too high a value."""
    chosen = _chosen(record, treebank)
    if not isinstance(estimates, ViewEstimates):
        raise InputError("Transposed scores are not measured for each treebank. Choose the orientation original.")
    measures = [_measured_within(estimates.by_treebank[index], measure) for index in chosen]
    rows = len(measures[0].bits)
    counts = [[record.treebanks[index].counts.get(label, 0) for label in record.label_names] for index in chosen]
    enough = torch.ones(len(chosen), rows, dtype=torch.bool)
    if measure != "all":
        enough[:, : len(record.labels)] = torch.tensor(counts) >= RARE_BELOW
    enough &= torch.stack([each.defined for each in measures])

    tables = torch.stack([each.normalized if normalized else each.bits for each in measures])
    entropies = torch.stack([each.entropy for each in measures])
    counted = enough.sum(0)
    usable = counted >= min(2, len(chosen))
    name = record.treebanks[chosen[0]].name if len(chosen) == 1 else EVERY_TREEBANK
    why = f"{name} has under" if len(chosen) == 1 else "Fewer than two treebanks have"
    return _Within(
        name,
        tables.masked_fill(~enough[..., None], torch.inf).amin(0).where(usable[:, None], 0),
        entropies.masked_fill(~enough, torch.inf).amin(0).where(usable, 0),
        tuple((counted * usable).tolist()),
        dict.fromkeys((~usable).nonzero()[:, 0].tolist(), f"{why} {RARE_BELOW} examples of this label."),
    )


def _chosen(record: ProbeRecord, treebank: str) -> list[int]:
    names = [each.name for each in record.treebanks]
    if not names:
        raise InputError("This probe keeps no figures for single treebanks. A fit on several treebanks keeps them.")
    if treebank in names:
        return [names.index(treebank)]
    if treebank == EVERY_TREEBANK:
        return list(range(len(names)))
    code = language_code(treebank)
    found = [index for index, each in enumerate(record.treebanks) if code and each.language == code]
    if len(found) == 1:
        return found
    if found:
        raise InputError(f"Several treebanks are in {treebank}. Choose one of {', '.join(names[at] for at in found)}.")
    raise InputError(f"This probe has no treebank {treebank!r}. Choose {EVERY_TREEBANK}, or one of {', '.join(names)}.")


def _measured_within(measures: dict[MeasureName, Information], measure: MeasureName) -> Information:
    if measure == "mixed":
        return mixed(measures["binary"], measures["positive"], DEFAULT_ALPHA)
    if measure not in measures:
        raise InputError(f"The measure {measure} is not kept for each treebank. Choose binary, positive, mixed or all.")
    return measures[measure]


def _rare_labels(record: ProbeRecord) -> tuple[str, ...]:
    return tuple(label.name for label in record.labels if label.rare)


def _measured(estimates: SingleHeads, measure: MeasureName) -> Information:
    if measure in estimates.information:
        return estimates.information[measure]
    if measure == "mixed":
        return mixed(estimates.information["binary"], estimates.information["positive"], DEFAULT_ALPHA)
    raise InputError(f"Transposed scores do not have the measure {measure}. Choose binary, positive or mixed.")


def by_information(information: Information, row: int) -> list[int]:
    """The heads' places, the most informative first."""
    places: list[int] = information.bits[row].argsort(descending=True, stable=True).tolist()
    return places


def _best(information: Information, other: Information | None, row: int, model: ModelRecord) -> list[RankedHead]:
    beside = by_information(other, row) if other else None
    return [
        RankedHead(**Head.at(place, model)._asdict(), rank_beside=beside.index(place) + 1 if beside else None)
        for place in by_information(information, row)[:_BEST]
    ]


def _hidden_share(data: ProbeData, measure: MeasureName, orientation: OrientationName) -> tuple[float, ...]:
    """A score is hidden when its key follows its query. The measure `all` has one row, for the arcs of every label."""
    ahead = share_looking_ahead(data.positions[:, :-1].sum(1, keepdim=True) if measure == "all" else data.positions)
    shares = {"original": ahead, "transposed": 1 - ahead, "visible": torch.zeros_like(ahead)}[orientation]
    return tuple(shares.round(decimals=4).tolist())


def density(data: ProbeData, layer: int, head: int, label: str, orientation: OrientationName | None) -> Density:
    record = data.record
    orientation = record.table_orientation(orientation)
    classes = (*record.label_names, NO_ARC)
    require_choice("label", label, classes)
    index = Head(layer, head).place(record.model)
    own = classes.index(label)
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
