"""What a sweep found. It is stored as `sweep.json`, and served as it is."""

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
from ipbp_core.record import NOT_CAUSAL, ControlName, FitSettings, LabelRecord, TreebankRecord, hidden_scores_notes
from ipbp_core.tabular import Rows, Tabular

SweepMeasure = Literal["binary", "beyond-position"]
SweepOrientation = Literal["original", "visible"]

CHECKPOINTS_FOLDER = "checkpoints"
TABLES_FILE = "information.safetensors"
DIGITS = 7


class StepInformation(Frozen, Tabular):
    """Every head's mutual information with every label at one step, in bits."""

    sweep: str
    step: int
    measure: SweepMeasure
    orientation: SweepOrientation
    labels: tuple[str, ...]
    values: list[list[list[float]]]
    """`[label][layer][head]`."""
    notes: tuple[str, ...] = ()

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _rows(self) -> Rows:
        origin = {"step": self.step, "sweep": self.sweep, "measure": self.measure, "orientation": self.orientation}
        for row, layer, head in np.ndindex(np.shape(self.values)):
            cell = {"label": self.labels[row], "layer": layer, "head": head, "bits": self.values[row][layer][head]}
            yield cell | origin


class HeadCourse(Frozen, Tabular):
    """One head's mutual information with every label at every step, in bits."""

    sweep: str
    layer: int
    head: int
    measure: SweepMeasure
    orientation: SweepOrientation
    labels: tuple[str, ...]
    steps: tuple[int, ...]
    values: list[list[float]]
    """`[label][step]`."""
    notes: tuple[str, ...] = ()

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _rows(self) -> Rows:
        origin = self.model_dump(include={"sweep", "layer", "head", "measure", "orientation"})
        for label, course in zip(self.labels, self.values, strict=True):
            for step, bits in zip(self.steps, course, strict=True):
                yield {"label": label, "step": step, "bits": bits} | origin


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
    orientation: SweepOrientation
    bits: tuple[float, ...]
    heads: tuple[Head, ...]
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
    def orientation(self) -> SweepOrientation:
        """The default of its tables and exports, which is that of its probes."""
        return "visible" if self.rows[0].visible else "original"

    def mutual_information(
        self, step: int | None = None, measure: SweepMeasure = "binary", *, orientation: SweepOrientation | None = None
    ) -> StepInformation:
        """Every head's information at one step, which is the last by default. It is read from the sweep's folder."""
        orientation = orientation or self.orientation
        rows = {row.step: row for row in self.rows}
        step = max(rows) if step is None else step
        if step not in rows:
            raise NotFoundError(f"The sweep {self.id} has no step {step}. Its steps are {', '.join(map(str, rows))}.")
        return StepInformation(
            sweep=self.id,
            step=step,
            measure=measure,
            orientation=orientation,
            labels=tuple(label.name for label in self.labels),
            values=self._table(rows[step], measure, orientation).tolist(),
            notes=self._notes_on(orientation),
        )

    def head(
        self, layer: int, head: int, measure: SweepMeasure = "binary", *, orientation: SweepOrientation | None = None
    ) -> HeadCourse:
        """One head's information at every step. It is read from the sweep's folder."""
        Head(layer, head).place(self.rows[0].loaded)  # it refuses a head that the model lacks
        orientation = orientation or self.orientation
        columns = [self._table(row, measure, orientation)[:, layer, head] for row in self.rows]
        return HeadCourse(
            sweep=self.id,
            layer=layer,
            head=head,
            measure=measure,
            orientation=orientation,
            labels=tuple(label.name for label in self.labels),
            steps=tuple(row.step for row in self.rows),
            values=np.stack(columns, 1).tolist(),
            notes=self._notes_on(orientation),
        )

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

    def _table(self, row: SweepRow, measure: SweepMeasure, orientation: SweepOrientation) -> np.ndarray:
        require_choice("measure", measure, get_args(SweepMeasure))
        require_choice("orientation", orientation, get_args(SweepOrientation))
        if orientation == "visible" and not row.visible:
            raise InputError(f"{row.model} {NOT_CAUSAL}")
        if self._folder is None:
            raise InputError("This sweep was read from JSON, which lacks the tables. Call `sweep` with its folder.")
        shape = (len(self.labels), row.loaded.layers, row.loaded.heads)
        return read_table(self._folder, row.checkpoint, table_key(measure, orientation), shape)

    def _notes_on(self, orientation: SweepOrientation) -> tuple[str, ...]:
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


def table_key(measure: SweepMeasure, orientation: SweepOrientation) -> str:
    return f"{orientation}/{measure}"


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
