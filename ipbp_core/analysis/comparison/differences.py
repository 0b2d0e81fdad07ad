"""Two probes head by head: whether their models' heads correspond, and how far each one's information moved."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from ipbp_core.analysis.maps import directions_read, head_map
from ipbp_core.analysis.use import Table
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelPlace, ModelRecord
from ipbp_core.models.source import TRAINERS_FOLDER
from ipbp_core.names import CELL_DIRECTIONS, CellDirection, MapOrientation, MeasureName
from ipbp_core.record import absent
from ipbp_core.tables.measures import Measure, falling
from ipbp_core.tables.probe_data import ProbeData

UNLIKE = "the models differ in architecture or size"
_MOVED = 20
_LEAST_ERROR = 1e-5  # rounding alone moves a value this far between two fits of one model
_PAIRINGS = 999
_CHANCE = 0.01
_LEAST_LIKENESS = 0.25
_PLAIN_LIKENESS = 0.9


class Kinship(NamedTuple):
    shared: bool
    """Whether the two models share an origin, so that their heads correspond."""
    reason: str
    """A clause that can follow "because"."""


class MovedHead(Frozen):
    label: str
    layer: int
    head: int
    direction: CellDirection | None
    first: float
    second: float
    difference: float
    standard_error: float | None
    beyond_noise: bool | None


class HeadComparison(Frozen):
    """Two probes whose models share an origin. Tables are `[label][layer][head]`, in the comparison's unit."""

    probes: tuple[int, int]
    """The places of the first and the second among the comparison's `probes`."""
    origin: str
    """How it is known that they share one."""
    first: Table
    second: Table
    directions: list[list[list[CellDirection]]] | None
    """Under `either`, both probes are read in one direction for each cell: that in which the two together tell more.
    So a head that has turned round shows as a change. It is null under any other orientation."""
    difference: Table
    """The second less the first."""
    standard_error: Table | None
    """Of the difference, by leaving the same group of documents out of both probes."""
    threshold: float | None
    """Standard errors that chance passes in any cell of the table 5% of the time, by Student's t and Bonferroni's
    bound."""
    beyond_noise: int | None
    """Cells whose difference passes it."""
    moved: tuple[MovedHead, ...]
    """The largest differences."""
    reasons: dict[str, str]
    """Why `standard_error` is null, and with it `threshold` and `beyond_noise`."""


def kinship(one: ProbeData, other: ProbeData, labels: Sequence[str]) -> Kinship:
    """The records decide where they can. A fine-tuned copy's record does not name its base, so then the maps do."""
    first, second = one.record.model, other.record.model
    if len({(x.architecture, x.layer_numbers, x.heads) for x in (first, second)}) > 1:
        return Kinship(False, UNLIKE)
    if reason := _recorded_origin(first, second):
        return Kinship(True, reason)
    correlation, chance = likeness(_profiles(one, labels), _profiles(other, labels))
    # With very few heads, no pairing can stand out from the others, however alike the heads are.
    if correlation >= _PLAIN_LIKENESS or (correlation >= _LEAST_LIKENESS and chance <= _CHANCE):
        return Kinship(True, f"their maps agree head by head (correlation {correlation:.2f})")
    if first.same_as(second):  # a model that has moved, and was probed on very different sentences
        return Kinship(True, "the models have the same fingerprint")
    return Kinship(
        False,
        "the models have the same architecture and size, but neither their records nor their maps show that one was "
        f"trained from the other (correlation head by head {correlation:z.2f})",
    )


def _recorded_origin(one: ModelRecord, other: ModelRecord) -> str | None:
    if one.name == other.name and one.same_as(other):
        return "they are probes of one model"
    runs = [_run_of(one), _run_of(other)]
    bases = [_run_of(x.adapter.base) if x.adapter else None for x in (one, other)]
    if bases[0] == runs[1] or bases[1] == runs[0]:
        return "one model is an adapter of the other"
    if bases[0] and bases[0] == bases[1]:
        return "the models are adapters of one base"
    # A folder that has been written again may hold any model.
    if runs[0] == runs[1] and (one.name != other.name or (one.revision and other.revision)):
        return "the models are checkpoints of one run"
    return None


def _run_of(place: ModelPlace) -> str:
    """A repository stands for all its revisions, and a run's folder for the checkpoints in it."""
    path = PurePath(place.name)
    return str(path.parent if not place.revision and TRAINERS_FOLDER.fullmatch(path.name) else path)


def _profiles(data: ProbeData, labels: Sequence[str]) -> Float[np.ndarray, "layer head feature"]:
    """From what every probe has, so that the verdict is the same under any measure and orientation."""
    rows = list(map(data.record.label_names.index, labels))
    shares = np.concatenate([data.maps[each].whole["binary"].normalized[rows] for each in CELL_DIRECTIONS])
    return np.reshape(shares.T.astype(float) ** 0.5, (data.record.model.layers, data.record.model.heads, -1))


def likeness(
    one: Float[np.ndarray, "layer head feature"], other: Float[np.ndarray, "layer head feature"]
) -> tuple[float, float]:
    """The mean correlation of heads with the same name, and the share of random pairings that reach it.

    Models that were trained apart agree on what a layer does, but not on which of its heads does it. So each layer's
    mean is removed, and the random pairings stay within layers.
    """

    def standardised(table: np.ndarray) -> np.ndarray:
        centred = table - table.mean(1, keepdims=True)
        unit: np.ndarray = centred / np.linalg.norm(centred, axis=2, keepdims=True).clip(1e-12)
        return unit

    cosines = standardised(one) @ standardised(other).transpose(0, 2, 1)
    layers, heads = np.indices(cosines.shape[:2])
    pairings = np.random.default_rng(0).permuted(np.tile(heads, (_PAIRINGS, 1, 1)), axis=2)
    found = cosines[layers, heads, heads].mean()
    reached = cosines[layers, heads, pairings].mean((1, 2)) >= found - 1e-12
    return float(found), float((reached.sum() + 1) / (_PAIRINGS + 1))


class Paired(NamedTuple):
    """Two maps of the same rows and heads, each cell read in one direction for both."""

    first: Float[np.ndarray, "row head"]
    second: Float[np.ndarray, "row head"]
    direction: np.ndarray
    """For each cell, the place of its direction among those given."""
    error: Float[np.ndarray, "row head"] | None
    threshold: float | None


def paired(first: Sequence[Measure], second: Sequence[Measure], rows: tuple[list[int], list[int]]) -> Paired:
    """Each probe gives a measure for each direction, and the rows of the shared labels.

    A document falls in the same group in any fit, so the errors hold for the same, overlapping or disjoint documents.
    The direction is chosen by the two values' sum, which favours neither probe.
    """
    sides = list(zip((first, second), rows, strict=True))
    values = np.array([[x.normalized[own] for x in measures] for measures, own in sides], float)
    direction = values.sum(0).argmax(0)
    one, other = np.take_along_axis(values, direction[None, None], 1)[:, 0]

    moves, counts = [], []
    for measures, own in sides:
        for each in measures:
            if each.deviations is None or each.groups is None or each.groups[own].min() < 2:
                return Paired(one, other, direction, None, None)
            moves.append(each.deviations[:, own].astype(float))
            counts.append(int(each.groups[own].min()))
    before, after = np.split(np.stack(moves), 2)
    error = np.take_along_axis(np.linalg.norm(after - before, axis=1), direction[None], 0)[0].clip(min=_LEAST_ERROR)
    return Paired(one, other, direction, error, -float(stdtrit(min(counts) - 1, 0.025 / error.size)))


def compare_heads(
    places: tuple[int, int],
    probes: Mapping[str, ProbeData],
    orientations: Sequence[MapOrientation],
    measure: MeasureName,
    labels: Sequence[str],
    origin: str,
) -> HeadComparison:
    """`probes` are the two by their names, and `orientations` those of their maps."""
    one, other = probes.values()
    model = one.record.model
    ways = list(map(directions_read, orientations))
    if len(ways[0]) != len(ways[1]):  # an older probe has the map in only one direction
        ways = [min(ways, key=len)] * 2
    measures = [
        [head_map(data, measure, x).measure for x in own] for data, own in zip(probes.values(), ways, strict=True)
    ]
    rows = [list(map(data.record.label_names.index, labels)) for data in (one, other)]
    found = paired(measures[0], measures[1], (rows[0], rows[1]))

    difference = (found.second - found.first).round(decimals=6)
    error = None if found.error is None else found.error.round(decimals=6)
    threshold = None if found.threshold is None else round(found.threshold, 2)
    beyond = None if error is None or threshold is None else abs(difference) > threshold * error
    directions = np.array(CELL_DIRECTIONS, object)[found.direction] if len(ways[0]) > 1 else None
    shape = (len(labels), model.layers, model.heads)

    def table(values: np.ndarray) -> Table:
        rounded: Table = values.round(decimals=6).reshape(shape).tolist()
        return rounded

    largest = falling(abs(difference), None)[:_MOVED].tolist()
    moved = (
        MovedHead(
            label=labels[row],
            **Head.at(place, model)._asdict(),
            direction=None if directions is None else directions[row, place],
            first=round(float(found.first[row, place]), 6),
            second=round(float(found.second[row, place]), 6),
            difference=float(difference[row, place]),
            standard_error=None if error is None else float(error[row, place]),
            beyond_noise=None if beyond is None else bool(beyond[row, place]),
        )
        for row, place in (divmod(cell, difference.shape[1]) for cell in largest)
    )
    older = [name for name, own in zip(probes, measures, strict=True) if own[0].deviations is None]
    why = f"{older[0]}: {absent('standard errors')}" if older else "A probe has too few documents to give errors."
    return HeadComparison(
        probes=places,
        origin=origin,
        first=table(found.first),
        second=table(found.second),
        directions=None if directions is None else directions.reshape(shape).tolist(),
        difference=table(difference),
        standard_error=None if error is None else table(error),
        threshold=threshold,
        beyond_noise=None if beyond is None else int(beyond.sum()),
        moved=tuple(moved),
        reasons={"standard_error": why} if error is None else {},
    )
