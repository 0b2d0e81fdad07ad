"""The probes that have ids: finding, listing, adding and deleting them. Free of torch, so that all this is quick."""

import codecs
import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from ipbp_core.errors import InputError, NotFoundError, ProbeError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.names import DEFAULT_PROBE
from ipbp_core.record import FORMAT_VERSION, ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.staging import clear_leftovers, is_folder, locked, place_folder, read_whole, remove
from ipbp_core.store.files import ARCHIVE_SUFFIX, RECORD_FILE, damaged, read_folder, study_in
from ipbp_core.store.holds import Holds
from ipbp_core.store.migrations import READABLE_VERSIONS, Stored, migrate_record
from ipbp_core.store.shelves import cannot_store, free_id, shelved
from ipbp_core.tabular import Rows, Tabular

logger = logging.getLogger(__name__)

BUNDLED = Path(__file__).parents[1] / "bundled"
_FIT_ID = re.compile(r"[0-9a-f]{64}")
_ABANDONED_SECONDS = 3600
_KEPT_SUMMARIES = 4096


def user_probes(home: Path) -> Path:
    return home / "probes"


def probe_folders(home: Path) -> dict[str, Path]:
    """Every probe by id: the default first, then the other bundled ones, then those in `IPBP_HOME/probes`."""
    folders = dict(sorted(shelved(BUNDLED).items(), key=lambda item: item[0] != DEFAULT_PROBE))
    own = shelved(user_probes(home))
    # A user's probe can have a bundled one's name, and no probe may hide another.
    for name, folder in own.items():
        folders[free_id(f"{name}-local", own, name) if name in folders else name] = folder
    return folders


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
    if is_folder(folder) and (str(probe) not in probe_folders(home) or _holds_record(folder)):
        return folder.resolve().name, folder
    return str(probe), folder_of(str(probe), home)


def _holds_record(folder: Path) -> bool:
    with suppress(OSError):
        return bool(read_whole(folder, (folder / RECORD_FILE).stat))
    return False


def locate_own(probe: str, home: Path) -> Path:
    """The folder of a probe that is to be changed. A bundled probe's id is refused."""
    _, folder = locate(probe, home)
    if folder.parent == BUNDLED and not os.path.isdir(probe):
        raise InputError(f"{probe} is part of IPBP, so it cannot be changed. Work on a copy of it.")
    return folder


@dataclass(frozen=True)
class StoredRecord:
    """What `probe.json` holds."""

    record: ProbeRecord
    checksums: dict[str, Any]
    """Of the fit's other files, by name."""
    fit_id: str


def fit_id_of(stored: Stored) -> str:
    """SHA-256 of a record and its checksums as they were first stored. Saving the fit again carries it over."""
    if isinstance(carried := stored.get("fit_id"), str) and _FIT_ID.fullmatch(carried):
        return carried
    return hashlib.sha256(json.dumps(stored).encode()).hexdigest()


def decode_record(files: Mapping[str, bytes], folder: object) -> StoredRecord:
    try:
        stored = from_json(files[RECORD_FILE].removeprefix(codecs.BOM_UTF8))  # unlike json, it refuses a lone surrogate
    except KeyError:
        raise damaged(folder, f"{RECORD_FILE} is missing") from None
    except ValueError as error:
        raise damaged(folder, f"{RECORD_FILE} is not JSON ({error})") from None
    if not isinstance(stored, dict) or "format_version" not in stored:
        raise damaged(folder, f"{RECORD_FILE} has no format version")
    if stored["format_version"] not in READABLE_VERSIONS:
        raise ProbeError(
            f"The probe in {folder} has format version {stored['format_version']!r}, and this IPBP reads "
            f"version {FORMAT_VERSION}. Upgrade IPBP, or fit the probe again."
        )
    try:
        record = ProbeRecord.model_validate(migrate_record(stored))
    except ValidationError as error:
        problem = error.errors()[0]
        raise damaged(folder, f"{'.'.join(map(str, problem['loc']))} in {RECORD_FILE}: {problem['msg']}") from None
    checksums = stored.get("files")
    return StoredRecord(record, checksums if isinstance(checksums, dict) else {}, fit_id_of(stored))


def _stored_record(folder: Path) -> StoredRecord:
    return decode_record(read_folder(folder, lambda name: name == RECORD_FILE), folder)


def read_record(folder: Path) -> ProbeRecord:
    return _stored_record(folder).record


def read_fit_id(folder: Path) -> str:
    """What tells this fit from any other. It stays when a study is attached, and in a copy or a migration."""
    return _brief(folder, _stamps(folder))[1]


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


def summary_of(
    probe_id: str, record: ProbeRecord, studies: Sequence[str] = (), *, bundled: bool = False
) -> ProbeSummary:
    return ProbeSummary(
        id=probe_id,
        model=record.model.name,
        layers=record.model.layers,
        heads=record.model.heads,
        treebank=record.treebank.name,
        sentences=record.treebank.sentences,
        bundled=bundled,
        studies=tuple(studies),
        languages=record.languages,
    )


def _stamps(folder: Path) -> object:
    """They change with the record, and when a study is added or removed."""
    try:
        return tuple((x.st_ino, x.st_ctime_ns, x.st_size) for x in map(os.stat, (folder, folder / RECORD_FILE)))
    except OSError:
        return object()


@lru_cache(maxsize=_KEPT_SUMMARIES)
def _brief(folder: Path, _stamps: object) -> tuple[ProbeSummary, str]:
    """Its summary and its fit's id. Every page lists probes and jobs, and a record can be a megabyte of JSON."""
    stored = _stored_record(folder)
    studies = [study for path in sorted(folder.glob("*.json")) if (study := study_in(path.name))]
    return summary_of(folder.name, stored.record, studies, bundled=folder.parent == BUNDLED), stored.fit_id


def list_probes(home: Path | None = None) -> ProbeList:
    """The bundled probes and those in `IPBP_HOME/probes`. `Probe.load` takes their ids."""
    probes = []
    unreadable = {}
    for probe_id, folder in probe_folders(home or Settings.read().home).items():
        try:
            probes.append(_brief(folder, _stamps(folder))[0].model_copy(update={"id": probe_id}))
        except ProbeError as error:
            unreadable[probe_id] = str(error)
    return ProbeList(probes=tuple(probes), unreadable=unreadable)


def probe_fitted_on(needed: Collection[str], wanted: Collection[str], home: Path) -> str | None:
    """Of the probes that were fitted on all the `needed` languages, the first that has most of the `wanted` ones."""
    fitting = {each.id: set(each.languages) for each in list_probes(home).probes if set(needed) <= set(each.languages)}
    return max(fitting, key=lambda probe: len(fitting[probe].intersection(wanted)), default=None)


def add_probe(probe_id: str, files: Mapping[str, bytes], home: Path, *, foreign: bool) -> None:
    """Keep an uploaded probe under a free id. It is `foreign` if it names a model that its sender may not load."""
    folder = user_probes(home) / probe_id
    try:
        with locked(folder):
            if folder.exists():
                raise InputError(f"There is already a probe called {probe_id}. Choose another name.")
            _drop_stray_mark(probe_id, home)
            try:
                if foreign:  # first, so that the probe is never there without it
                    _foreign_mark(probe_id, home).parent.mkdir(exist_ok=True)
                    _foreign_mark(probe_id, home).touch()
                place_folder(folder, files, replace=False)
            finally:
                _drop_stray_mark(probe_id, home)
    except OSError as error:
        raise cannot_store(probe_id, home, error) from None


def is_foreign(probe_id: str, home: Path) -> bool:
    folder = folder_of(probe_id, home)
    return folder.parent != BUNDLED and os.path.lexists(_foreign_mark(folder.name, home))


def delete_probe(probe_id: str, home: Path | None = None) -> None:
    """Delete a probe from `IPBP_HOME/probes` with its studies, unless a job needs it. The id is never a path."""
    home = home or Settings.read().home
    folder = folder_of(probe_id, home)
    if folder.parent == BUNDLED:
        raise InputError(f"{probe_id} is part of IPBP, so it cannot be deleted.")
    Holds(home).delete_unless_held(folder)
    _drop_stray_mark(folder.name, home)


def _foreign_mark(name: str, home: Path) -> Path:
    return user_probes(home) / ".uploaded" / name


def _drop_stray_mark(name: str, home: Path) -> None:
    """Drop the mark unless its probe is there, or is being stored."""
    folder = user_probes(home) / name
    with suppress(OSError), locked(folder, wait=False):
        if not folder.exists():
            _foreign_mark(name, home).unlink()


def tidy(home: Path) -> None:
    """Restore or clear all that killed saves, uploads and deletions left under `IPBP_HOME`."""
    for folder in (home, *home.glob("*/"), *home.glob("*/[!.]*/"), *home.glob("sweeps/*/*/")):
        clear_leftovers(folder)
    for mark in user_probes(home).glob(".uploaded/*"):
        _drop_stray_mark(mark.name, home)
    for shelf in ("probes", "treebanks", "texts", "pairs"):
        for staging in (home / shelf).glob(".saving-*/"):
            with suppress(OSError):
                _settle_unnamed(staging)


def _settle_unnamed(staging: Path) -> None:
    """Version 0.1.0 staged under no lock and kept no name, so only its age shows that a save was abandoned."""
    old = staging / "old"
    if old.is_dir() and (staging / "new").is_dir():
        restored = old.rename(staging.with_name(free_id("restored", shelved(staging.parent), "restored")))
        logger.warning("A save was interrupted. What it was to replace is now %s.", restored)
        remove(staging)
    elif time.time() - staging.stat().st_mtime > _ABANDONED_SECONDS:
        remove(staging)
