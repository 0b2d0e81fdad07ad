"""Reading one map out of a probe: a measure, in one direction or the better of two, for all treebanks or some."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float

from ipbp_core.errors import InputError, require_choice
from ipbp_core.languages import language_code
from ipbp_core.names import (
    CELL_DIRECTIONS,
    DEFAULT_ALPHA,
    EVERY_TREEBANK,
    LOOKING,
    MEASURES,
    NO_ARC,
    RARE_BELOW,
    CellDirection,
    MapOrientation,
    MeasureName,
    OrientationName,
)
from ipbp_core.record import ProbeRecord, absent
from ipbp_core.tables.measures import Measure, Measures, falling, larger, mixed
from ipbp_core.tables.probe_data import ProbeData

_CERTAIN = "Under this measure the label is certain, so there is no entropy to divide by."
_UNMATCHED = "No pair of words looks like this label's arcs without being an arc."
_NAMED_TREEBANKS = 3
_ALL_CLASSES = "all"
_DIGITS = 9
LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class HeadMap:
    """Its tables are in the unit that was asked for, and its heads run layer by layer."""

    orientation: MapOrientation
    labels: tuple[str, ...]
    """The rows' names."""
    measure: Measure
    """For chosen treebanks, its `bits` and errors are already in that unit."""
    values: Float[np.ndarray, "row head"]
    errors: Float[np.ndarray, "row head"] | None
    noise: Float[np.ndarray, " row"] | None
    ceiling: Float[np.ndarray, " row"]
    """The most that a head could tell."""
    transposed: Bool[np.ndarray, "row head"]
    """The cells whose head looks from the governor."""
    lacking: dict[int, str]
    """Why a row has no values."""
    treebank: str | None
    counted: tuple[int, ...] | None
    """For each row, how many treebanks its values rest on."""
    notes: tuple[str, ...]

    @cached_property
    def directions(self) -> np.ndarray | None:
        names = np.array(CELL_DIRECTIONS, object)
        return None if self.orientation == "visible" else names[self.transposed.astype(int)]

    @cached_property
    def shown(self) -> Float[np.ndarray, "row head"]:
        """The values as results give them: rounded, and NaN in a row that has none."""
        return self.rounded(self.values)

    def rounded(self, table: np.ndarray) -> np.ndarray:
        """Any table of this map's rows, as `shown` has the values."""
        rounded = table.astype(float).round(_DIGITS)
        rounded[list(self.lacking)] = np.nan
        return rounded

    def row(self, label: str) -> int | None:
        """The result is None if the map has no values for the label."""
        return row if label in self.labels and (row := self.labels.index(label)) not in self.lacking else None

    def floor(self, row: int) -> float | None:
        return None if self.noise is None or row in self.lacking else float(self.rounded(self.noise)[row])

    def coverage(self, row: int) -> float | None:
        return None if self.measure.coverage is None else round(float(self.measure.coverage[row]), 4)

    def direction(self, row: int, place: int) -> CellDirection | None:
        return None if (read := self.orientation_at(row, place)) == "visible" else read

    def orientation_at(self, row: int, place: int) -> OrientationName:
        if self.orientation != "either":
            return self.orientation
        return "transposed" if self.transposed[row, place] else "original"

    def ranked(self, row: int) -> list[int]:
        """The heads' places, the most informative first."""
        places: list[int] = falling(self.values[row]).tolist()
        return places

    @cached_property
    def _reach(self) -> Float[np.ndarray, " row"] | None:
        return self.measure.reach

    def intervals(self, row: int) -> Float[np.ndarray, "head end"] | None:
        if self.errors is None or (reach := self._reach) is None:
            return None
        ends: np.ndarray = self.values[row, :, None] + self.errors[row, :, None] * np.float32(reach[row]) * np.array(
            [-1, 1], np.float32
        )
        return ends.clip(0, float(self.ceiling[row]))

    def interval(self, row: int, place: int) -> tuple[float, float] | None:
        if row in self.lacking or (intervals := self.intervals(row)) is None:
            return None
        low, high = intervals[place].astype(float).round(_DIGITS).tolist()
        return low, high

    def tied(self, row: int) -> Bool[np.ndarray, " head"] | None:
        """The heads that the best one does not lead beyond their 95% error. In one treebank that error is unpaired."""
        if row in self.lacking or self.errors is None or (reach := self._reach) is None:
            return None
        best = self.ranked(row)[0]
        if (deviations := self.measure.deviations) is None:
            values, errors = self.values[row], np.hypot(self.errors[row], self.errors[row, best])
        else:
            moves = deviations[:, row]
            values, errors = self.measure.normalized[row], np.linalg.norm(moves - moves[:, best, None], axis=0)
        tied: np.ndarray = values[best] - values <= reach[row] * errors
        return tied


def measures_kept(data: ProbeData, orientation: MapOrientation, *, by_treebank: bool = False) -> list[MeasureName]:
    """Those that the probe has under this orientation, for all sentences together or for each treebank."""
    maps = [data.maps[each] for each in directions_read(orientation)]
    tables = [table for each in maps for table in (each.by_treebank if by_treebank else [each.whole])]
    return [name for name in MEASURES if all({"mixed": "positive"}.get(name, name) in table for table in tables)]


def measures_offered(data: ProbeData, orientation: MapOrientation | None, *, by_treebank: bool) -> list[MeasureName]:
    """Those that `head_map` gives when it is asked for this orientation, or for none."""
    record = data.record
    read = (record.table_orientation(orientation), orientation or record.orientation)
    kept = {name for each in read for name in measures_kept(data, each, by_treebank=by_treebank)}
    return [name for name in MEASURES if name in kept]


def head_map(
    data: ProbeData,
    name: MeasureName,
    orientation: MapOrientation | None,
    treebank: str | None = None,
    *,
    normalized: bool = True,
) -> HeadMap:
    """With no orientation, a measure that an older probe has in only one direction is read in that one."""
    require_choice("measure", name, MEASURES)
    record = data.record
    chosen = None if treebank is None else _chosen(record, treebank)
    read = record.table_orientation(orientation)
    notes = [*record.notes_on(read)]
    if name not in measures_kept(data, read, by_treebank=bool(chosen)):
        if orientation or name not in measures_kept(data, record.orientation, by_treebank=bool(chosen)):
            raise InputError(why_not_kept(record, name, read, by_treebank=bool(chosen)))
        read = record.orientation
        notes.append(
            f"Each head is read here only as it looks {LOOKING[read]}. {absent('the other direction of this map')}"
        )

    sides = [data.maps[each] for each in directions_read(read)]
    counted = None
    if chosen:
        lowest = [
            _lowest(record, [_measured(x.by_treebank[at], name) for at in chosen], chosen, normalized) for x in sides
        ]
        measures, counted = [each for each, _ in lowest], lowest[0][1]
    else:
        measures = [_measured(each.whole, name) for each in sides]
    measure, transposed = measures[0], np.full(measures[0].bits.shape, read == "transposed")
    if read == "either":
        measure, transposed = larger(*measures)

    divided = normalized and not chosen
    noise = measure.noise
    if noise is not None and divided:
        noise = noise / measure.divisors
    treebank = None if not chosen else EVERY_TREEBANK if len(chosen) > 1 else record.treebanks[chosen[0]].name
    undefined = np.flatnonzero(~measure.defined).tolist() if normalized or chosen or name == "matched" else []
    return HeadMap(
        orientation=read,
        labels=(_ALL_CLASSES,) if name == "all" else (*record.label_names, NO_ARC)[: len(measure.bits)],
        measure=measure,
        values=measure.normalized if divided else measure.bits,
        errors=None if measure.errors is None else measure.errors[int(divided)],
        noise=noise,
        ceiling=np.ones_like(measure.entropy) if normalized else measure.entropy,
        transposed=transposed,
        lacking=dict.fromkeys(undefined, _why_lacking(name, treebank)),
        treebank=treebank,
        counted=counted,
        notes=(*notes, *_notes_on_treebanks(record, name, treebank)),
    )


def directions_read(orientation: MapOrientation) -> tuple[OrientationName, ...]:
    return CELL_DIRECTIONS if orientation == "either" else (orientation,)


def _measured(measures: Measures, name: MeasureName) -> Measure:
    if name in measures:
        return measures[name]
    return Measure(**vars(mixed(measures["binary"], measures["positive"], DEFAULT_ALPHA)))


def why_not_kept(record: ProbeRecord, name: MeasureName, orientation: MapOrientation, *, by_treebank: bool) -> str:
    if by_treebank and name == "beyond-position":
        return "The measure beyond-position is not kept for each treebank. Choose another, such as matched."
    if name == "matched" and record.model.causal and orientation != "visible":
        return "The measure matched reads attention weights, which hidden scores do not have. Choose `visible`."
    where = " for each treebank" if by_treebank else ""
    return absent(f"the measure {name}{where}" + ("" if name == "matched" else f" in the orientation {orientation}"))


def _why_lacking(name: MeasureName, treebank: str | None) -> str:
    if not treebank:
        return _UNMATCHED if name == "matched" else _CERTAIN
    who = "Fewer than two treebanks have" if treebank == EVERY_TREEBANK else f"{treebank} has under"
    like = ", and as many pairs like them" if name == "matched" else ""
    return f"{who} {RARE_BELOW} examples of this label{like}."


def _notes_on_treebanks(record: ProbeRecord, name: MeasureName, treebank: str | None) -> list[str]:
    if name != "matched" or not (untagged := _named(record.untagged, treebank)):
        return []
    return [f"There are no UPOS tags in {untagged}, so pairs are matched there on their offset alone."]


def caution_on_errors(record: ProbeRecord, found: HeadMap) -> str | None:
    if found.errors is None or not (in_runs := _named(record.in_runs, found.treebank)):
        return None
    return in_runs_caution(in_runs)


def in_runs_caution(in_runs: str) -> str:
    return (
        f"Too few documents are marked in {in_runs}, so intervals and ties rest on runs of neighbouring sentences. The "
        "intervals are too narrow if the sentences of one text lie far apart in the file."
    )


def _named(treebanks: tuple[str, ...], chosen: str | None) -> str:
    """Those of them that a map rests on."""
    own = [each for each in treebanks if chosen in (None, EVERY_TREEBANK, each)]
    return ", ".join(own) if len(own) <= _NAMED_TREEBANKS else f"{len(own)} treebanks"


def _lowest(
    record: ProbeRecord, measures: list[Measure], chosen: list[int], normalized: bool
) -> tuple[Measure, tuple[int, ...]]:
    """Each cell's lowest value in these treebanks, with its error there, and how many count for each row.

    A label counts in a treebank only if it is not rare there. A row with too few treebanks has no entropy.
    """
    enough = np.stack([each.defined for each in measures])
    if enough.shape[1] >= len(record.labels):
        counts = [[record.treebanks[index].counts.get(label, 0) for label in record.label_names] for index in chosen]
        enough[:, : len(record.labels)] &= np.array(counts) >= RARE_BELOW
    parts = {name: np.stack([each.parts[name] for each in measures]) for name in measures[0].parts}
    if "contrasts" in parts:
        enough &= parts["contrasts"] >= RARE_BELOW
    counted = enough.sum(0)
    usable = counted >= min(2, len(chosen))

    tables = np.stack([each.normalized if normalized else each.bits for each in measures])
    tables = np.where(enough[..., None], tables, np.inf)
    by_row = {name: np.where(enough, x, x.max()).min(0) * usable for name, x in parts.items() if x.ndim == 2}
    lowest = Measure(np.where(usable[:, None], tables.min(0), 0), **by_row)
    if "errors" in parts:
        errors = np.take_along_axis(parts["errors"][:, int(normalized)], tables.argmin(0)[None], 0)
        lowest = replace(lowest, errors=errors)
    return lowest, tuple((counted * usable).tolist())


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
