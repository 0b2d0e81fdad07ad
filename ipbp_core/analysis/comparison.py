"""Two probes side by side."""

from statistics import NormalDist
from typing import get_args

import numpy as np
import torch

from ipbp_core.analysis.maps import head_map
from ipbp_core.errors import InputError, require_choice
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.names import DEFAULT_DECODER, POOLINGS, RARE_BELOW, ComparedMeasure, MapOrientation, PoolingName
from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, HeldOut, ProbeRecord
from ipbp_core.tabular import Rows, Tabular

_UNIT = "share of entropy"
_MOVED = 20

Table = list[list[list[float]]]


class MovedHead(Frozen):
    label: str
    layer: int
    head: int
    first: float
    second: float
    difference: float
    standard_error: float
    beyond_noise: bool


class HeadComparison(Frozen):
    """Tables are `[label][layer][head]`, in shares of the label's entropy."""

    first: Table
    second: Table
    difference: Table
    """The second less the first."""
    standard_error: Table
    """Of the difference, from sampling alone, if the two probes' pairs were independent samples. That overstates it
    for probes that were fitted on the same sentences."""
    threshold: float
    """Standard errors that chance passes in any cell of the table 5% of the time, by Bonferroni's bound."""
    beyond_noise: int
    """Cells whose difference passes it."""
    moved: tuple[MovedHead, ...]
    """The largest differences."""


class DepthProfile(Frozen):
    depths: tuple[float, ...]
    """Each layer's middle, as a share of the model's depth."""
    best: list[list[float]]
    """`[label][layer]`: the layer's best head, in shares of the label's entropy."""


class LabelAccuracy(Frozen):
    """Percent for each probe, first then second, as its fit scored it. `label` is null for all words together."""

    label: str | None
    words: tuple[int, int]
    uas: tuple[float, float]
    las: tuple[float | None, float | None]


class Comparison(Frozen, Tabular):
    first: str
    second: str
    measure: ComparedMeasure
    orientations: tuple[MapOrientation, MapOrientation]
    """Of each probe's information, first then second."""
    pooling: PoolingName
    accuracy_orientations: tuple[MapOrientation, MapOrientation]
    """Of each probe's accuracy. They differ from `orientations` where the paper's pooling keeps its own default."""
    labels: tuple[str, ...]
    """Those that both probes have, rare ones apart."""
    heads: HeadComparison | None
    """Null unless the models have the same architecture and size."""
    depth: tuple[DepthProfile, DepthProfile]
    accuracy: tuple[LabelAccuracy, ...]
    notes: tuple[str, ...]
    """What else differs between the probes, and why anything is missing."""

    def to_svg(self) -> str:
        """The difference heatmap."""
        drawing = draw_heatmap(self._heads().difference, self.labels, f"Difference in {_UNIT}", difference=True)
        first, second = self.orientations
        probes = f"probe {self.second} (orientation {second}) less probe {self.first} (orientation {first})"
        return to_svg([drawing], f"IPBP, {probes}, measure {self.measure}", self.notes)

    def to_csv(self) -> str:
        return csv_table(self._by_head())

    def _rows(self) -> Rows:
        return self._by_head() if self.heads else self._by_depth()

    def _by_head(self) -> Rows:
        heads = self._heads()
        names = ("first", "second", "difference", "standard_error")
        settings = {"first_probe": self.first, "second_probe": self.second, "measure": self.measure, "unit": _UNIT}
        settings |= dict(zip(("first_orientation", "second_orientation"), self.orientations, strict=True))
        return (
            {"label": self.labels[row], "layer": layer, "head": head}
            | {name: getattr(heads, name)[row][layer][head] for name in names}
            | settings
            for row, layer, head in np.ndindex(np.shape(heads.first))
        )

    def _by_depth(self) -> Rows:
        return (
            {"probe": probe, "label": label, "layer": layer, "depth": depth, "best": profile.best[row][layer]}
            | {"measure": self.measure, "unit": _UNIT, "orientation": orientation}
            for probe, profile, orientation in zip(
                (self.first, self.second), self.depth, self.orientations, strict=True
            )
            for row, label in enumerate(self.labels)
            for layer, depth in enumerate(profile.depths)
        )

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _picture(self) -> str | None:
        return self.to_svg() if self.heads else None

    def _heads(self) -> HeadComparison:
        if not self.heads:
            raise InputError(
                "These probes' models differ in architecture or size, so there is no table of differences."
            )
        return self.heads


def compare(
    ids: tuple[str, str],
    probes: tuple[ProbeData, ProbeData],
    measure: ComparedMeasure,
    pooling: PoolingName,
    orientation: MapOrientation | None,
) -> Comparison:
    """Each probe is read under its own default orientation, unless one is named for both."""
    require_choice("measure to compare", measure, get_args(ComparedMeasure))
    require_choice("pooling", pooling, POOLINGS)
    one, other = (each.record for each in probes)
    common = [{label.name for label in record.labels if not label.rare} for record in (one, other)]
    labels = [name for name in one.label_names if name in common[0] & common[1]]
    if not labels:
        raise InputError(
            f"{ids[0]} and {ids[1]} share no label that has {RARE_BELOW} examples in both, so nothing compares."
        )
    read = (one.table_orientation(orientation), other.table_orientation(orientation))
    first, second = (_measured(probe, labels, measure, own) for probe, own in zip(probes, read, strict=True))
    alike = len({(x.model.architecture, x.model.layers, x.model.heads) for x in (one, other)}) == 1
    scored = (_scored_under(one, pooling, orientation), _scored_under(other, pooling, orientation))
    a, b = _held_out(one, scored[0]), _held_out(other, scored[1])
    accuracy = _accuracy(*(each.find(pooling, DEFAULT_DECODER) if each else None for each in (a, b)))
    notes = {
        "This compares a probe with itself, or with a copy of itself, so every difference is zero.": (
            one.model == other.model and probes[0].checksum == probes[1].checksum and read[0] == read[1]
        ),
        "The models differ in architecture or size, so heads are compared only by relative depth.": not alike,
        "The probes were fitted on different sentences, so a difference need not come from the models.": (
            one.treebank.checksum != other.treebank.checksum
        ),
        "The probes differ in pieces, centring, subtypes or precision.": any(
            getattr(one.settings, name) != getattr(other.settings, name)
            for name in ("pieces", "scores", "subtypes", "precision")
        ),
        f"{ids[0]} is read in the orientation {read[0]}, and {ids[1]} in {read[1]}.": read[0] != read[1],
        "A probe has no held-out scores in this orientation, so accuracy is not compared.": not accuracy,
        "Accuracy was scored on different sentences.": a and b and a.treebank.checksum != b.treebank.checksum,
    }
    for name, record, own, of_accuracy, held_out in zip(ids, (one, other), read, scored, (a, b), strict=True):
        notes[f"The accuracy of {name} is on sentences seen in its fit, so it is too high."] = (
            held_out and held_out.seen
        )
        notes |= {f"{name}: {note}": True for note in record.notes_on(own)}
        notes |= {f"The accuracy of {name}: {note}": of_accuracy != own for note in record.notes_on(of_accuracy)}
    return Comparison(
        first=ids[0],
        second=ids[1],
        measure=measure,
        orientations=read,
        pooling=pooling,
        accuracy_orientations=scored,
        labels=tuple(labels),
        heads=_compare_heads(labels, first, second) if alike else None,
        depth=(_profile(first[0]), _profile(second[0])),
        accuracy=accuracy,
        notes=tuple(note for note, applies in notes.items() if applies),
    )


def _measured(
    probe: ProbeData, labels: list[str], measure: ComparedMeasure, orientation: MapOrientation
) -> tuple[np.ndarray, np.ndarray]:
    """Normalised information and its variance, as `[label, layer, head]`."""
    found = head_map(probe, measure, orientation)
    rows = list(map(probe.record.label_names.index, labels))
    errors = torch.zeros_like(found.values) if found.errors is None else found.errors
    shape = (len(rows), probe.record.model.layers, -1)
    return found.values[rows].double().numpy().reshape(shape), errors[rows].square().double().numpy().reshape(shape)


def _compare_heads(
    labels: list[str], first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> HeadComparison:
    difference = second[0] - first[0]
    error = np.sqrt(first[1] + second[1])
    tables = {"first": first[0], "second": second[0], "difference": difference, "standard_error": error}
    tables = {name: table.round(6) for name, table in tables.items()}
    threshold = -NormalDist().inv_cdf(0.025 / difference.size)
    beyond = np.abs(difference) > threshold * error
    largest = np.unravel_index(np.argsort(-np.abs(difference), axis=None, kind="stable")[:_MOVED], difference.shape)
    moved = (
        MovedHead(
            label=labels[row],
            layer=layer,
            head=head,
            beyond_noise=bool(beyond[row, layer, head]),
            **{name: table[row, layer, head] for name, table in tables.items()},
        )
        for row, layer, head in zip(*largest, strict=True)
    )
    return HeadComparison(
        threshold=round(threshold, 2),
        beyond_noise=int(beyond.sum()),
        moved=tuple(moved),
        **{name: table.tolist() for name, table in tables.items()},
    )


def _profile(values: np.ndarray) -> DepthProfile:
    layers = values.shape[1]
    depths = tuple(round((layer + 0.5) / layers, 4) for layer in range(layers))
    return DepthProfile(depths=depths, best=values.max(2).round(6).tolist())


def _scored_under(record: ProbeRecord, pooling: PoolingName, chosen: MapOrientation | None) -> MapOrientation:
    return chosen if chosen and chosen != "either" else Method(pooling).orientation_for(record)


def _held_out(record: ProbeRecord, orientation: MapOrientation) -> HeldOut | None:
    """A fit scores nothing under `transposed`."""
    return None if orientation in ("transposed", "either") else record.under(orientation).held_out


def _accuracy(a: Accuracy | None, b: Accuracy | None) -> tuple[LabelAccuracy, ...]:
    if not a or not b:
        return ()
    others = {row.name: row for row in b.by_label}
    shared = [(row, others[row.name]) for row in a.by_label if row.name in others]
    return (
        LabelAccuracy(label=None, words=(a.words, b.words), uas=(a.uas, b.uas), las=(a.las, b.las)),
        *(
            LabelAccuracy(label=x.name, words=(x.words, y.words), uas=(x.uas, y.uas), las=(x.las, y.las))
            for x, y in shared
        ),
    )
