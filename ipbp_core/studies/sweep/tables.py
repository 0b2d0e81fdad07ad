"""A sweep's tables of mutual information, as they are stored and as they are read: at one step, or of one head."""

from pathlib import Path
from typing import Literal
from urllib.parse import quote

import numpy as np
from jaxtyping import Float
from safetensors import SafetensorError, safe_open

from ipbp_core.errors import StorageError
from ipbp_core.frozen import Frozen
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

    def _rows(self) -> Rows:
        origin = self.model_dump(include={"sweep", "layer", "head", "measure", "orientation"})
        for label, course in zip(self.labels, self.values, strict=True):
            for step, bits in zip(self.steps, course, strict=True):
                yield {"label": label, "step": step, "bits": bits} | origin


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
