"""Sweeps' folders: one that keeps each checkpoint as it is finished, and those that a server lists."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import ValidationError
from pydantic_core import from_json

from ipbp_core.errors import InputError, NotFoundError, StorageError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.staging import clear_leftovers, place_folder, remove, staged
from ipbp_core.store.files import is_litter
from ipbp_core.store.migrations import migrate_record, migrate_sweep
from ipbp_core.store.shelves import shelved
from ipbp_core.sweeps.measurement import Measured, Measurement
from ipbp_core.sweeps.result import CHECKPOINTS_FOLDER, TABLES_FILE, Sweep, checkpoint_folder, with_tables

if TYPE_CHECKING:
    from ipbp_core.sweeps.checkpoints import Checkpoint

BUNDLED_SWEEPS = Path(__file__).parents[1] / "bundled_sweeps"
SWEEP_FILE = "sweep.json"
LOCK_FILE = ".lock"
_PLAN_FILE = "plan.json"
_MEASUREMENT_FILE = "measurement.json"


class Listed(Frozen):
    """A checkpoint that the sweep has been given, now or earlier. Its own folder may be gone by now."""

    name: str
    model: str
    step: int | None
    stage: str


class Plan(Frozen):
    format_version: Literal[1] = 1
    conditions: dict[str, Any]
    """Everything that must be equal for two checkpoints' rows to belong in one table."""
    checkpoints: tuple[Listed, ...]


class _Stored(Frozen):
    measurement: Measurement
    tables_checksum: str

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = from_json(path.read_bytes())
        measurement = stored["measurement"]
        return cls.model_validate(
            stored | {"measurement": measurement | {"record": migrate_record(measurement["record"])}}
        )


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def begun(self) -> Plan | None:
        """The plan that binds later sweeps here. There is none until something is measured, so a slip can be mended."""
        path = self.path / _PLAN_FILE
        if not path.exists() or not (self.path / CHECKPOINTS_FOLDER).exists():
            return None
        try:
            return Plan.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise StorageError(f"{path} is damaged, or from a later IPBP. Choose a new folder.") from None

    def extend_plan(self, conditions: dict[str, Any], checkpoints: Sequence["Checkpoint"]) -> Plan:
        """Earlier checkpoints stay, since a trainer deletes old ones as it goes."""
        given = {each.name: _listed(each) for each in checkpoints}
        earlier = {each.name: each for each in begun.checkpoints} if (begun := self.begun()) else {}
        listed = given if given.keys() >= earlier.keys() else earlier | given
        plan = Plan(conditions=conditions, checkpoints=tuple(listed.values()))
        self._write(_PLAN_FILE, plan.model_dump_json(indent=2))
        return plan

    def measurement(self, checkpoint: str) -> Measurement | None:
        """The result is None if the checkpoint has not been measured, or if what was kept of it is damaged."""
        folder = checkpoint_folder(self.path, checkpoint)
        try:
            stored = _Stored.read(folder / _MEASUREMENT_FILE)
            checksum = hashlib.sha256((folder / TABLES_FILE).read_bytes()).hexdigest()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        return stored.measurement if checksum == stored.tables_checksum else None

    def measurements(self) -> dict[str, Measurement]:
        """Of all the checkpoints in the plan that have one."""
        listed = begun.checkpoints if (begun := self.begun()) else ()
        return {each.name: found for each in listed if (found := self.measurement(each.name))}

    def keep(self, checkpoint: str, measured: Measured) -> None:
        stored = _Stored(measurement=measured.measurement, tables_checksum=hashlib.sha256(measured.tables).hexdigest())
        files = {_MEASUREMENT_FILE: stored.model_dump_json().encode(), TABLES_FILE: measured.tables}
        place_folder(checkpoint_folder(self.path, checkpoint), files, replace=True)

    def publish(self, sweep: Sweep) -> None:
        self._write(SWEEP_FILE, sweep.model_dump_json())
        self._write("sweep.csv", sweep.to_csv())

    def _write(self, name: str, text: str) -> None:
        with staged(self.path / name, replace=True) as draft:
            draft.write_text(text, encoding="utf-8")


@contextmanager
def claimed(path: Path) -> Iterator[SweepFolder]:
    """The folder is new, empty or an earlier sweep's, and no other sweep can write to it within the block."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        held = [each.name for each in path.iterdir() if not each.name.startswith(".") and not is_litter(each.name)]
        if held and _PLAN_FILE not in held:
            raise InputError(f"{path} is in use for other things than a sweep. Choose a new or empty folder.")
        with FileLock(path / LOCK_FILE, timeout=0):
            for folder in (path, path / CHECKPOINTS_FOLDER):
                clear_leftovers(folder)  # a checkpoint that a killed sweep had moved aside counts as measured
            yield SweepFolder(path)
    except Timeout:
        raise InputError(f"Another sweep is writing to {path}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise StorageError(
            f"The sweep cannot use {error.filename or path}: {error.strerror}. Finished checkpoints are kept."
        ) from None


def _listed(checkpoint: "Checkpoint") -> Listed:
    source = checkpoint.source
    model = f"{source.name}@{source.revision}" if source.revision else source.name
    return Listed(name=checkpoint.name, model=model, step=checkpoint.step, stage=checkpoint.stage)


class ListedSweep(Frozen):
    id: str
    subject: str
    treebank: str
    checkpoints: int
    bundled: bool


class SweepList(Frozen):
    sweeps: tuple[ListedSweep, ...]
    """The user's own come first. One that is under way is listed as soon as it has a row."""
    unreadable: dict[str, str]
    """The ids of folders that hold no readable sweep, each with the cause."""


def user_sweeps(home: Path) -> Path:
    return home / "sweeps"


def sweep_folder(sweep_id: str, home: Path) -> Path:
    folders = _folders(home)
    if sweep_id not in folders:
        raise NotFoundError(f"There is no sweep {quoted(sweep_id)}. The sweeps are: {', '.join(folders)}.")
    return folders[sweep_id]


def read_sweep(sweep_id: str, folder: Path) -> Sweep:
    try:
        sweep = Sweep.model_validate(migrate_sweep(from_json((folder / SWEEP_FILE).read_bytes())))
    except (OSError, ValueError):
        raise StorageError(
            f"The {SWEEP_FILE} of the sweep {sweep_id} is damaged, or from a later IPBP. Run the sweep again, which "
            "rebuilds it from the checkpoints that were measured."
        ) from None
    return with_tables(sweep.model_copy(update={"id": sweep_id}), folder)


def list_sweeps(home: Path) -> SweepList:
    found = []
    unreadable = {}
    for sweep_id, folder in _folders(home).items():
        try:
            sweep = read_sweep(sweep_id, folder)
        except StorageError as error:
            unreadable[sweep_id] = str(error)
            continue
        found.append(
            ListedSweep(
                id=sweep_id,
                subject=sweep.subject,
                treebank=sweep.train.name,
                checkpoints=len(sweep.rows),
                bundled=folder.parent == BUNDLED_SWEEPS,
            )
        )
    return SweepList(sweeps=tuple(found), unreadable=unreadable)


def delete_sweep(sweep_id: str, home: Path) -> None:
    folder = sweep_folder(sweep_id, home)
    if folder.parent == BUNDLED_SWEEPS:
        raise InputError(f"The sweep {sweep_id} comes with IPBP, so it cannot be deleted.")
    try:
        with FileLock(folder / LOCK_FILE, timeout=0):
            remove(folder)
    except Timeout:
        raise InputError(f"The sweep {sweep_id} is still running. Wait for it, or cancel it.") from None
    except OSError as error:
        raise StorageError(f"Cannot delete {folder}: {error.strerror}.") from None


def _folders(home: Path) -> dict[str, Path]:
    own, bundled = shelved(user_sweeps(home)), shelved(BUNDLED_SWEEPS)
    folders = own | {f"{name}-bundled" if name in own else name: folder for name, folder in bundled.items()}
    return {name: folder for name, folder in folders.items() if (folder / SWEEP_FILE).exists()}
