"""Finding probes and reading their records. Free of torch, so that listing them is quick."""

import codecs
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from ipbp_core.errors import InputError, NotFoundError, ProbeError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.options import DEFAULT_PROBE
from ipbp_core.record import FORMAT_VERSION, ProbeRecord
from ipbp_core.store.file_names import ARCHIVE_SUFFIX, RECORD_FILE, is_probe_file, study_in
from ipbp_core.store.home import free_id, remove_folder
from ipbp_core.store.migrations import Upgrade, upgrades_from
from ipbp_core.tabular import Rows, Tabular

BUNDLED = Path(__file__).parents[1] / "bundled"
_BUNDLED_LATER = {"xlm-roberta-base"}
"""A user's probe could have such an id before the bundled one came, so the user's keeps it."""


def user_probes(home: Path) -> Path:
    return home / "probes"


def probe_folders(home: Path) -> dict[str, Path]:
    """Every probe by id: the default first, then the other bundled ones, then those in `IPBP_HOME/probes`."""
    bundled, own = (_folders_in(parent) for parent in (BUNDLED, user_probes(home)))
    # A user's probe can have a bundled one's name, and neither may hide the other.
    taken = {folder.name for folder in own} & _BUNDLED_LATER
    folders = {f"{folder.name}-bundled" if folder.name in taken else folder.name: folder for folder in bundled}
    for folder in own:
        folders[f"{folder.name}-local" if folder.name in folders else folder.name] = folder
    return folders


def _folders_in(parent: Path) -> list[Path]:
    folders = (folder for folder in parent.glob("*/") if not folder.name.startswith("."))
    return sorted(folders, key=lambda path: (path.name != DEFAULT_PROBE, path.name))


def folder_of(probe_id: str, home: Path) -> Path:
    folders = probe_folders(home)
    if probe_id not in folders:
        raise NotFoundError(f"There is no probe {quoted(str(probe_id))}. The probes are: {', '.join(folders)}.")
    return folders[probe_id]


def free_probe_id(wish: str, home: Path, also_taken: Sequence[str] = ()) -> str:
    return free_id(wish, [*probe_folders(home), *also_taken], "probe")


def locate(probe: str | os.PathLike[str], home: Path) -> tuple[str, Path]:
    """The id and folder of a probe given by either, or of its archive. A path that holds a probe wins over an id."""
    folder = Path(probe).expanduser()
    if folder.suffix == ARCHIVE_SUFFIX and os.path.isfile(folder):
        return folder.stem, folder
    # Unlike Path's methods, these are false for a name that no file can have.
    if os.path.isfile(folder / RECORD_FILE) or (os.path.isdir(folder) and str(probe) not in probe_folders(home)):
        return folder.resolve().name, folder
    return str(probe), folder_of(str(probe), home)


def locate_own(probe: str, home: Path) -> Path:
    """The folder of a probe that is to be changed. A bundled probe's id is refused."""
    _, folder = locate(probe, home)
    if folder.parent == BUNDLED and not os.path.isdir(probe):
        raise InputError(f"{probe} is part of IPBP, so it cannot be changed. Work on a copy of it.")
    return folder


def upload_mark(probe_id: str, home: Path) -> Path:
    """The file that marks an uploaded probe whose model the server may not load."""
    return user_probes(home) / ".uploaded" / probe_id


def remove_upload_mark(probe_id: str, home: Path) -> None:
    with suppress(OSError):
        upload_mark(probe_id, home).unlink()


def deletable_folder(probe_id: str, home: Path) -> Path:
    folder = folder_of(probe_id, home)
    if folder.parent == BUNDLED:
        raise InputError(f"{probe_id} is part of IPBP, so it cannot be deleted.")
    return folder


def delete_own(probe_id: str, home: Path) -> None:
    remove_folder(deletable_folder(probe_id, home))
    remove_upload_mark(probe_id, home)


def damaged(where: object, cause: object) -> ProbeError:
    return ProbeError(f"The probe in {where} is damaged: {cause}. Restore it from a copy, or fit it again.")


def read_files(folder: Path, wanted: Callable[[str], bool] = is_probe_file) -> dict[str, bytes]:
    try:
        return {path.name: path.read_bytes() for path in sorted(folder.iterdir()) if wanted(path.name)}
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename or '').name} cannot be read ({error.strerror})") from None


@dataclass(frozen=True)
class StoredRecord:
    record: ProbeRecord
    checksums: dict[str, Any]
    """Of the tensor files beside it."""
    upgrades: list[Upgrade]
    """The steps that the record has been through, and that the tensors still need."""


def decode_record(files: Mapping[str, bytes], folder: object) -> StoredRecord:
    try:
        stored = from_json(files[RECORD_FILE].removeprefix(codecs.BOM_UTF8))  # unlike json, it refuses a lone surrogate
    except KeyError:
        raise damaged(folder, f"{RECORD_FILE} is missing") from None
    except ValueError as error:
        raise damaged(folder, f"{RECORD_FILE} is not JSON ({error})") from None
    if not isinstance(stored, dict) or "format_version" not in stored:
        raise damaged(folder, f"{RECORD_FILE} has no format version")
    upgrades = upgrades_from(stored["format_version"])
    if upgrades is None:
        raise ProbeError(
            f"The probe in {folder} has format version {stored['format_version']!r}, and this IPBP reads "
            f"version {FORMAT_VERSION}. Upgrade IPBP, or fit the probe again."
        )
    for upgrade in upgrades:
        stored = upgrade.record(stored)
    try:
        record = ProbeRecord.model_validate(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        raise damaged(folder, f"{'.'.join(map(str, problem['loc']))} in {RECORD_FILE}: {problem['msg']}") from None
    checksums = stored.get("files")
    return StoredRecord(record, checksums if isinstance(checksums, dict) else {}, upgrades)


def read_record(folder: Path) -> ProbeRecord:
    return decode_record(read_files(folder, lambda name: name == RECORD_FILE), folder).record


class ProbeSummary(Frozen):
    id: str
    model: str
    layers: int
    heads: int
    treebank: str
    sentences: int
    bundled: bool
    studies: tuple[str, ...]
    languages: tuple[str, ...] = ()
    """ISO 639 codes. Empty if they are not known."""


class ProbeList(Frozen, Tabular):
    probes: tuple[ProbeSummary, ...]
    """The default comes first."""
    unreadable: dict[str, str]
    """The ids of folders that hold no readable probe, each with the cause."""

    def _rows(self) -> Rows:
        return map(dict, self.probes)

    def _notes(self) -> list[str]:
        return list(self.unreadable.values())


def list_probes(home: Path) -> ProbeList:
    probes = []
    unreadable = {}
    for probe_id, folder in probe_folders(home).items():
        try:
            record = read_record(folder)
        except ProbeError as error:
            unreadable[probe_id] = str(error)
            continue
        probes.append(
            ProbeSummary(
                id=probe_id,
                model=record.model.name,
                layers=record.model.layers,
                heads=record.model.heads,
                treebank=record.treebank.name,
                sentences=record.treebank.sentences,
                bundled=folder.parent == BUNDLED,
                studies=tuple(study for path in sorted(folder.glob("*.json")) if (study := study_in(path.name))),
                languages=record.languages,
            )
        )
    return ProbeList(probes=tuple(probes), unreadable=unreadable)


def probe_fitted_on(languages: Collection[str], home: Path) -> str | None:
    """The id of the first probe that was fitted on all of these."""
    return next((each.id for each in list_probes(home).probes if set(languages) <= set(each.languages)), None)
