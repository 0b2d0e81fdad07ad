"""The sweeps that a server shows: the bundled one, and those in `IPBP_HOME/sweeps`."""

from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ipbp_core.errors import InputError, NotFoundError, StorageError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.store.home import Shelf, remove_folder
from ipbp_core.studies.sweep.folder import LOCK_FILE, SWEEP_FILE
from ipbp_core.studies.sweep.result import Sweep, with_tables

BUNDLED_SWEEPS = Path(__file__).parents[2] / "bundled_sweeps"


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
        sweep = Sweep.model_validate_json((folder / SWEEP_FILE).read_bytes())
    except (OSError, ValidationError):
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
            pass
    except Timeout:
        raise InputError(f"The sweep {sweep_id} is still running. Wait for it, or cancel it.") from None
    remove_folder(folder)


def _folders(home: Path) -> dict[str, Path]:
    own, bundled = (Shelf(root, "sweep").folders() for root in (user_sweeps(home), BUNDLED_SWEEPS))
    folders = own | {f"{name}-bundled" if name in own else name: folder for name, folder in bundled.items()}
    return {name: folder for name, folder in folders.items() if (folder / SWEEP_FILE).exists()}
