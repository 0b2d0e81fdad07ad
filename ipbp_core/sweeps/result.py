"""What a sweep found. It is stored as `sweep.json`, and served as it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

import numpy as np
from jaxtyping import Float
from pydantic import PrivateAttr, computed_field
from safetensors import SafetensorError, safe_open

from ipbp_core.errors import InputError, NotFoundError, StorageError, require_choice
from ipbp_core.export.tables import csv_table, figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import MAP_ORIENTATIONS, CellDirection, MapOrientation
from ipbp_core.record import NOT_CAUSAL, ControlName, FitSettings, LabelRecord, TreebankRecord, hidden_scores_notes
from ipbp_core.tabular import Rows, Tabular

SweepMeasure = Literal["binary", "matched", "beyond-position"]
TablePart = Literal["bits", "errors", "transposed"]

CHECKPOINTS_FOLDER = "checkpoints"
TABLES_FILE = "information.safetensors"
DIGITS = 7
_MEASURE_AGAIN = "A sweep into a new folder adds both directions, standard errors and the measure `matched`."


class StepInformation(Frozen, Tabular):
    """Every head's mutual information with every label at one step, in bits."""

    sweep: str
    step: int
    measure: SweepMeasure
    orientation: MapOrientation
    labels: tuple[str, ...]
    """`matched` leaves out a label whose arcs have no look-alikes."""
    layer_numbers: tuple[int, ...]
    """The model's own number for each layer of the tables."""
    values: list[list[list[float]]]
    """`[label][layer][head]`."""
    errors: list[list[list[float]]] | None
    """The values' standard errors; null for a sweep of an earlier release."""
    directions: list[list[list[CellDirection]]] | None
    """`original` where a head looks from the dependent, and `transposed` from the governor; null under `visible`."""
    notes: tuple[str, ...] = ()

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _rows(self) -> Rows:
        origin = {"step": self.step, "sweep": self.sweep, "measure": self.measure, "orientation": self.orientation}
        for row, layer, head in np.ndindex(len(self.labels), *np.shape(self.values)[1:]):
            cell = {"label": self.labels[row], "layer": self.layer_numbers[layer], "head": head}
            yield (
                cell
                | {"bits": self.values[row][layer][head]}
                | origin
                | {
                    "standard_error": self.errors[row][layer][head] if self.errors else None,
                    "direction": self.directions[row][layer][head] if self.directions else None,
                }
            )


class HeadCourse(Frozen, Tabular):
    """One head's mutual information with every label at every step, in bits."""

    sweep: str
    layer: int
    head: int
    measure: SweepMeasure
    orientation: MapOrientation
    labels: tuple[str, ...]
    steps: tuple[int, ...]
    values: list[list[float]]
    """`[label][step]`."""
    errors: list[list[float]] | None
    directions: list[list[CellDirection]] | None
    """These two are as for one step."""
    notes: tuple[str, ...] = ()

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _rows(self) -> Rows:
        origin = self.model_dump(include={"sweep", "layer", "head", "measure", "orientation"})
        for row, at in np.ndindex(len(self.labels), len(self.steps)):
            yield (
                {"label": self.labels[row], "step": self.steps[at], "bits": self.values[row][at]}
                | origin
                | {
                    "standard_error": self.errors[row][at] if self.errors else None,
                    "direction": self.directions[row][at] if self.directions else None,
                }
            )


class StepAccuracy(Frozen):
    """Held-out attachment scores in percent, with 95% bootstrap intervals over sentences."""

    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None


class ControlledAccuracy(StepAccuracy):
    """The scores of `joint` with `eisner`, and those of its controls."""

    controls: dict[ControlName, StepAccuracy]


class PairsScore(Frozen):
    """The model's own accuracy on one file of minimal pairs. No probe has a part in it."""

    name: str
    pairs: int
    accuracy: float
    """The percent of pairs whose good sentence is the more probable."""
    accuracy_interval: tuple[float, float] | None


class SweepRow(ControlledAccuracy):
    """Its own scores are under the orientation `original`. Where it has `visible` ones, those are the default."""

    model: str
    """The checkpoint's folder, or `name@revision`."""
    checkpoint: str
    step: int
    loaded: ModelRecord
    """What was loaded: the commit, an adapter's base, and a tokenizer from elsewhere."""
    settings: FitSettings
    visible: ControlledAccuracy | None
    """The same from the scores that a causal model's mask lets through; null for an encoder."""
    pairs: tuple[PairsScore, ...]

    @property
    def scores(self) -> ControlledAccuracy:
        """Those of the default orientation."""
        return self.visible or self


class LabelCourse(Frozen):
    """One label's most informative head at each step. The lists follow the sweep's rows."""

    label: str
    measure: SweepMeasure
    orientation: MapOrientation
    bits: tuple[float, ...]
    errors: tuple[float, ...] | None = None
    """Their standard errors; null for a sweep of an earlier release."""
    heads: tuple[Head, ...]
    directions: tuple[CellDirection, ...] | None = None
    """Which way each of those heads looks; null under `visible`, and for a sweep of an earlier release."""
    coverage: float | None = None
    """Under `matched`, the share of the label's arcs that have look-alikes to be told from."""
    noise_floor: tuple[float | None, ...]
    """The most that any head tells when the labels are shuffled; null without the controls."""
    half_step: int | None
    """The first measured step with at least half of the last value. Null if that value is zero or only noise."""


class Sweep(Frozen, Tabular):
    format_version: Literal[1] = 1
    package_version: str
    id: str
    """The name of its folder."""
    subject: str
    """The run's folder, or the model whose revisions were taken."""
    steps: Literal["training steps", "places in the list"]
    """What `step` counts. Revisions whose steps are not known are numbered from 1, in the order that was given."""
    train: TreebankRecord
    held_out: TreebankRecord
    from_training: bool
    """No file was named for scoring, so the scores are those of held-back training sentences."""
    seen: bool = False
    """Whether the sentences named for scoring are training text, which makes the scores too high."""
    licence: str | None
    credit: str | None
    labels: tuple[LabelRecord, ...]
    common_labels: tuple[str, ...]
    """Those that have enough examples, and are no artefact."""
    rows: tuple[SweepRow, ...]
    """In training order."""
    courses: tuple[LabelCourse, ...]
    failures: dict[str, str]
    """The checkpoints that have no row, each with the cause."""
    summary: str
    notes: tuple[str, ...]
    _folder: Path | None = PrivateAttr(None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def orientation(self) -> Literal["original", "visible"]:
        """That of its accuracy, which is its probes' default for trees."""
        return "visible" if self.rows[0].visible else "original"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def map_orientation(self) -> MapOrientation:
        """The default of its tables of heads: `either` for an encoder, unless an earlier release measured it."""
        return "either" if "either" in self.kept_maps else self.orientation

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kept_maps(self) -> dict[MapOrientation, list[SweepMeasure]]:
        """The measures that it has under each orientation."""
        kept: dict[MapOrientation, list[SweepMeasure]] = {}
        for orientation, measure in dict.fromkeys((each.orientation, each.measure) for each in self.courses):
            kept.setdefault(orientation, []).append(measure)
        return kept

    def mutual_information(
        self, step: int | None = None, measure: SweepMeasure = "binary", *, orientation: MapOrientation | None = None
    ) -> StepInformation:
        """Every head's information at one step, which is the last by default. It is read from the sweep's folder."""
        rows = {row.step: row for row in self.rows}
        step = max(rows) if step is None else step
        if step not in rows:
            raise NotFoundError(f"The sweep {self.id} has no step {step}. Its steps are {', '.join(map(str, rows))}.")
        found = self._read([rows[step]], measure, orientation, np.s_[..., 0])
        return StepInformation(step=step, layer_numbers=rows[step].loaded.layer_numbers, **found)

    def head(
        self, layer: int, head: int, measure: SweepMeasure = "binary", *, orientation: MapOrientation | None = None
    ) -> HeadCourse:
        """One head's information at every step. It is read from the sweep's folder."""
        model = self.rows[0].loaded
        in_table = Head(layer, head).place(model) // model.heads
        found = self._read(self.rows, measure, orientation, np.s_[:, in_table, head])
        return HeadCourse(layer=layer, head=head, steps=tuple(row.step for row in self.rows), **found)

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def to_markdown(self) -> str:
        paradigms = self._paradigms()
        header = ["Checkpoint", "Step", "UAS", "LAS"]
        header += ["UAS, original orientation"] if self.rows[0].visible else []
        header += [f"UAS, {name}" for name in self.rows[0].scores.controls]
        table = markdown_table([*header, *paradigms], (_cells(row, paradigms) for row in self.rows))
        about = (
            f"A probe was fitted at each checkpoint on {self.train.sentences:,} sentences of {self.train.name}, and "
            f"scored on {self.held_out.sentences:,} {'seen sentences' if self.seen else 'others'}. Scores are in "
            f"percent, with 95% intervals, under joint pooling in the orientation {self.orientation}."
        )
        failures = [f"{name} has no row: {cause}" for name, cause in self.failures.items()]
        after = map(markdown_text, [self.summary, *self._notes_on("original"), *self.notes, *failures])
        return "\n\n".join([f"# Sweep of {markdown_text(self.subject)}", markdown_text(about), table, *after]) + "\n"

    def _read(
        self, rows: Sequence[SweepRow], measure: SweepMeasure, chosen: MapOrientation | None, part: tuple[Any, ...]
    ) -> dict[str, Any]:
        """The fields that both views have, for a `part` of the tables, whose axes are label, layer, head and row."""
        orientation = chosen or self.map_orientation
        self._require_kept(measure, orientation)
        if (folder := self._folder) is None:
            raise InputError("This sweep was read from JSON, which lacks the tables. Call `sweep` with its folder.")
        courses = [each for each in self.courses if (each.measure, each.orientation) == (measure, orientation)]
        model = self.rows[0].loaded
        shape = (len(courses), model.layers, model.heads)

        def table(name: TablePart) -> np.ndarray:
            key = table_key(measure, orientation, name)
            cells: np.ndarray = np.stack([read_table(folder, row.checkpoint, key, shape) for row in rows], -1)[part]
            return cells

        bits = table("bits")
        transposed = table("transposed") if orientation == "either" else np.full(bits.shape, orientation != "original")
        notes = self._notes_on(orientation)
        if not model.causal and "either" not in self.kept_maps:
            notes += (f"An earlier release measured only how heads look from the dependent. {_MEASURE_AGAIN}",)
        return {
            "sweep": self.id,
            "measure": measure,
            "orientation": orientation,
            "labels": tuple(each.label for each in courses),
            "values": bits.tolist(),
            "errors": table("errors").tolist() if courses[0].errors else None,
            "directions": None if orientation == "visible" else np.where(transposed, "transposed", "original").tolist(),
            "notes": notes,
        }

    def _require_kept(self, measure: SweepMeasure, orientation: MapOrientation) -> None:
        require_choice("measure", measure, get_args(SweepMeasure))
        require_choice("orientation", orientation, MAP_ORIENTATIONS)
        if measure in self.kept_maps.get(orientation, ()):
            return
        row = self.rows[0]
        if orientation == "visible" and not row.visible:
            raise InputError(f"{row.model} {NOT_CAUSAL}")
        kept = "; ".join(f"{', '.join(measures)} under {name}" for name, measures in self.kept_maps.items())
        advice = "" if self.courses[0].errors else f" {_MEASURE_AGAIN}"
        raise InputError(f"This sweep has no {measure} under the orientation {orientation}. It has {kept}.{advice}")

    def _notes_on(self, orientation: MapOrientation) -> tuple[str, ...]:
        return hidden_scores_notes(orientation, causal=self.rows[0].loaded.causal)

    def _paradigms(self) -> list[str]:
        return list(dict.fromkeys(each.name for row in self.rows for each in row.pairs))

    def _rows(self) -> Rows:
        """There is one for each checkpoint."""
        for row in self.rows:
            cells = {"model": row.model, "checkpoint": row.checkpoint, "step": row.step} | _scores(row.scores)
            cells |= _scores(row, "original_") | _scores(row.visible, "visible_") if row.visible else {}
            for name, control in row.scores.controls.items():
                cells |= _scores(control, f"{name.replace('-', '_')}_")
            scored = {each.name: each for each in row.pairs}
            for paradigm in self._paradigms():
                own = scored.get(paradigm)
                cells[f"pairs_{paradigm}_accuracy"] = own.accuracy if own else None
                cells[f"pairs_{paradigm}_interval"] = own.accuracy_interval if own else None
            cells |= {"train": self.train.name, "held_out": self.held_out.name}
            yield cells | {"orientation": self.orientation, "seen": self.seen}

    def _report(self) -> str:
        return self.to_markdown()


def table_key(measure: SweepMeasure, orientation: MapOrientation, part: TablePart) -> str:
    return f"{orientation}/{measure}" + ("" if part == "bits" else f"/{part}")


def checkpoint_folder(sweep_folder: Path, checkpoint: str) -> Path:
    """A revision can have a slash in its name, which is escaped."""
    return sweep_folder / CHECKPOINTS_FOLDER / quote(checkpoint, safe="")


def read_table(
    sweep_folder: Path, checkpoint: str, key: str, shape: tuple[int, int, int]
) -> Float[np.ndarray, "label layer head"]:
    damaged = StorageError(
        f"The tables of {checkpoint} in the sweep {sweep_folder.name} are missing or damaged. Run the sweep again, "
        "which measures only that checkpoint."
    )
    try:
        with safe_open(checkpoint_folder(sweep_folder, checkpoint) / TABLES_FILE, "numpy") as tables:
            table: np.ndarray = tables.get_tensor(key)
    except (OSError, SafetensorError):
        raise damaged from None
    if table.shape != shape or not np.isfinite(table).all():
        raise damaged
    return table.astype(np.float64).round(DIGITS)


def with_tables(sweep: Sweep, folder: Path) -> Sweep:
    """The same sweep, which now reads its tables from this folder."""
    placed = sweep.model_copy()
    placed._folder = folder
    return placed


def _scores(scores: StepAccuracy, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}{name}": getattr(scores, name) for name in StepAccuracy.model_fields}


def _cells(row: SweepRow, paradigms: list[str]) -> list[str]:
    own = row.scores
    cells = [row.checkpoint, f"{row.step:,}", figure(own.uas, own.uas_interval), figure(own.las, own.las_interval)]
    cells += [figure(row.uas, row.uas_interval)] if row.visible else []
    cells += [figure(control.uas) for control in own.controls.values()]
    scored = {each.name: figure(each.accuracy, each.accuracy_interval) for each in row.pairs}
    return [*cells, *(scored.get(name, figure(None)) for name in paradigms)]
