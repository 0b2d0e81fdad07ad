"""A probe's files, in a folder or in one zip archive. Their names are part of the stored format.

Every change is made under the probe's lock and appears whole, and nothing but a probe is ever replaced.
"""

import hashlib
import io
import logging
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, cast

from ipbp_core.corpus.bundles import SmallReads
from ipbp_core.errors import LimitError, ProbeError
from ipbp_core.settings import Settings
from ipbp_core.staging import clear_leftovers, is_folder, locked, read_whole, staged

logger = logging.getLogger(__name__)

ARCHIVE_SUFFIX = ".zip"
RECORD_FILE = "probe.json"
DENSITIES_FILE = "densities.safetensors"
JOINT_FILE = "joint.safetensors"
VISIBLE_FILE = "visible.safetensors"
REFINED_FILE = "refined.safetensors"
SENTENCES_FILE = "sentences.safetensors"
MEANS_FILE = "means.safetensors"
CONVENTIONS_FILE = "conventions.json"
_TENSOR_FILES = (DENSITIES_FILE, JOINT_FILE, VISIBLE_FILE, REFINED_FILE, SENTENCES_FILE, MEANS_FILE)
FIT_FILES = (RECORD_FILE, CONVENTIONS_FILE, *_TENSOR_FILES)

# The ending tells a study from a user's own JSON file with no list of studies. Two studies are stored without it.
_STUDY_FILE = re.compile(r"([a-z][a-z-]{0,39})\.study\.json")
_PLAINLY_NAMED = ("baselines", "controls")
_SET_ASIDE_FILE = re.compile(r"[a-z][a-z-]{0,39}\.[0-9a-f]{8}\.set-aside\.json")
_LITTER = re.compile(
    r"""
    \.DS_Store | \._.* | __MACOSX | \.AppleDouble | \.localized | Icon\r  # macOS
    | (eh)?Thumbs\.db | desktop\.ini | \$RECYCLE\.BIN | System\ Volume\ Information | .*:Zone\.Identifier  # Windows
    | \.directory | \.Trash.* | lost\+found | \.nfs[0-9a-f]+ | \.fuse_hidden.* | @eaDir  # Linux, and network drives
    | .*~ | \..*\.sw[a-p] | \..*\.kate-swp | \.\#.* | \#.*\# | \.~lock\..* | ~\$.* | \.ipynb_checkpoints  # editors
    """,
    re.IGNORECASE | re.VERBOSE,
)

_BLOCK_BYTES = 1 << 20
_JSON_SHARE = 20  # JSON takes up to about that many times its size once it is decoded


def study_file(study: str) -> str:
    return f"{study}.json" if study in _PLAINLY_NAMED else f"{study}.study.json"


def study_in(file: str) -> str | None:
    """The study that a file of this name holds, if it holds one."""
    named = _STUDY_FILE.fullmatch(file)
    study = named[1] if named else file.removesuffix(".json")
    return study if file == study_file(study) else None


def studies_among(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {study: content for file, content in files.items() if (study := study_in(file))}


def is_probe_file(file: str) -> bool:
    return file in FIT_FILES or study_in(file) is not None


def is_litter(name: str) -> bool:
    """Whether an operating system or an editor leaves such a file or folder unasked."""
    return bool(_LITTER.fullmatch(name))


def _is_ours(file: str) -> bool:
    return is_probe_file(file) or bool(_SET_ASIDE_FILE.fullmatch(file))


def _is_archive(path: Path) -> bool:
    return path.suffix == ARCHIVE_SUFFIX and not os.path.isdir(path)


def damaged(where: object, cause: object) -> ProbeError:
    return ProbeError(f"The probe in {where} is damaged: {cause}. Restore it from a copy, or fit it again.")


def read_files(path: Path, settings: Settings, wanted: Callable[[str], bool] = is_probe_file) -> dict[str, bytes]:
    if _is_archive(path):
        return unpack(path, str(path), settings.max_file_bytes, wanted)
    return read_folder(path, wanted)


def read_folder(folder: Path, wanted: Callable[[str], bool] = is_probe_file) -> dict[str, bytes]:
    """The files are all of one fit, even if another is being saved there."""
    try:
        return read_whole(folder, lambda: {x.name: x.read_bytes() for x in sorted(folder.iterdir()) if wanted(x.name)})
    except OSError as error:
        raise damaged(folder, f"{Path(error.filename or '').name} cannot be read ({error.strerror})") from None


def pack(files: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return stream.getvalue()


def unpack(
    source: Path | IO[bytes], name: str, limit: int, wanted: Callable[[str], bool] = is_probe_file
) -> dict[str, bytes]:
    """The files of an archive. No entry's name is ever used as a path.

    The probe may lie in a folder within the archive, as it does when a probe's folder is zipped by hand.
    """
    try:
        with (
            source.open("rb") if isinstance(source, Path) else source as stream,
            zipfile.ZipFile(SmallReads(cast(io.RawIOBase, stream))) as archive,
        ):
            entries = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
            folders = [path.parent for path in entries if path.name == RECORD_FILE]
            if len(folders) != 1:
                raise ProbeError(f"{name} must hold one {RECORD_FILE}, and holds {len(folders)}. Pack one probe.")
            chosen = {
                path.name: entry for path, entry in entries.items() if path.parent == folders[0] and wanted(path.name)
            }
            if sum(entry.file_size for entry in chosen.values()) > limit:
                raise LimitError(f"{name} unpacks to more than {limit:,} bytes, which IPBP_MAX_FILE_BYTES allows.")
            if large := [x for x in chosen if x.endswith(".json") and chosen[x].file_size > limit // _JSON_SHARE]:
                raise LimitError(f"{large[0]} in {name} takes more than a twentieth of IPBP_MAX_FILE_BYTES.")
            # zipfile bounds a read by the size asked for only under these two methods.
            if any(x.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for x in chosen.values()):
                raise ProbeError(f"{name} is packed with an unusual method. Pack it again as an ordinary zip file.")
            return {file: _unpacked(archive.open(entry)) for file, entry in chosen.items()}
    except LimitError:
        raise
    except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError, OverflowError, zlib.error) as error:
        raise ProbeError(f"{name} is not a readable zip archive of a probe ({error}). Download it again.") from None


def _unpacked(entry: IO[bytes]) -> bytes:
    shutil.copyfileobj(entry, content := io.BytesIO(), _BLOCK_BYTES)
    return content.getvalue()


class Draft:
    """What a probe's folder or archive is to hold. It starts as what is there."""

    def __init__(self, path: Path, files: Mapping[str, bytes]) -> None:
        self.path = path
        self.files = dict(files)
        self.notes: list[str] = []
        """What the user is told once the draft is stored."""

    def put_fit(self, files: Mapping[str, bytes]) -> None:
        """The fit among these files takes the place of the one that is there. The studies stay."""
        self.files = {name: content for name, content in self.files.items() if name not in FIT_FILES}
        self.files |= {name: content for name, content in files.items() if name in FIT_FILES}

    def put_study(self, study: str, content: bytes) -> None:
        if self.files.get(study_file(study), content) != content:
            self.withdraw_study(study, "has given way to the new one")
        self.files[study_file(study)] = content

    def withdraw_study(self, study: str, why: str) -> None:
        self.set_aside(study, self.files.pop(study_file(study)), f"The earlier study of {study} {why}")

    def set_aside(self, study: str, content: bytes, why: str) -> None:
        """Keep a study among the probe's files, under a name that nothing reads."""
        file = f"{study}.{hashlib.sha256(content).hexdigest()[:8]}.set-aside.json"
        self.files[file] = content
        self.notes.append(f"{why}. It is kept as {file} in {self.path}.")


@contextmanager
def editing(path: Path, *, overwrite: bool) -> Iterator[Draft]:
    """The draft is stored when the block ends. Until then, nobody else can change the probe."""
    check_target(path, overwrite=overwrite)
    target = path.resolve()
    try:
        with locked(target):
            check_target(path, overwrite=overwrite)  # another may have saved there while this one waited
            before = read_files(path, Settings.read(), _is_ours) if target.exists() else {}
            yield (draft := Draft(path, before))
            if _is_archive(path):
                _write_file(target, pack(draft.files))
            else:
                _write_folder(target, before, draft.files)
    except OSError as error:
        raise _unwritable(path, error) from None
    for note in draft.notes:
        logger.warning("%s", note)


def write_files(path: Path, files: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Store a fit that is already encoded. Any studies of an earlier one are set aside."""
    with editing(path, overwrite=overwrite) as draft:
        for study in studies_among(draft.files):
            draft.withdraw_study(study, "was attached to another fit")
        draft.put_fit(files)


def _write_folder(folder: Path, before: Mapping[str, bytes], after: Mapping[str, bytes]) -> None:
    changed = [name for name, content in after.items() if before.get(name) != content]
    if before.keys() <= after.keys() and set(changed).isdisjoint(FIT_FILES):
        for name in sorted(changed, key=is_probe_file):  # a study is set aside before it is written over
            _write_file(folder / name, after[name])
        return
    with staged(folder, replace=True) as new:
        new.mkdir()
        for name, content in after.items():
            (new / name).write_bytes(content)
        for litter in (path for path in folder.glob("*") if is_litter(path.name)):
            with suppress(OSError):  # an editor's copy may hold unsaved work, but it is no reason to lose a fit
                (shutil.copytree if litter.is_dir() else shutil.copyfile)(litter, new / litter.name)


def _write_file(path: Path, content: bytes) -> None:
    with staged(path, replace=True) as new:
        new.write_bytes(content)


def check_target(path: Path, *, overwrite: bool) -> None:
    """Refuse a folder or archive that a probe cannot be saved to. Call it before a long fit, too."""
    try:
        (_check_archive if _is_archive(path) else _check_folder)(path, overwrite=overwrite)
    except OSError as error:
        raise _unwritable(path, error) from None


def _check_folder(folder: Path, *, overwrite: bool) -> None:
    there = is_folder(folder)
    nearest = folder.resolve().parent if there else next(filter(Path.exists, (folder, *folder.absolute().parents)))
    if not nearest.is_dir():
        raise ProbeError(f"{nearest} is a file, so {folder} cannot hold a probe. Choose another folder.")
    if there:
        with locked(folder.resolve()):
            clear_leftovers(folder)
            held = {path.name for path in folder.glob("*") if not is_litter(path.name)}
        # With no record beside it, a study's file is the user's own.
        only_probe = all(map(_is_ours, held)) if RECORD_FILE in held else held <= set(_TENSOR_FILES)
        if not only_probe or folder.resolve() == Path.cwd():
            raise ProbeError(f"{folder} is in use for other things than a probe. Choose a new or empty folder.")
        if held and not overwrite:
            raise ProbeError(f"{folder} already holds a probe. Choose another folder, or ask to overwrite it.")
    tempfile.TemporaryFile(dir=nearest).close()


def _check_archive(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path):
        if not overwrite:
            raise ProbeError(f"{path} exists. Choose another name, or ask to overwrite it.")
        held = []
        with suppress(zipfile.BadZipFile, FileNotFoundError), zipfile.ZipFile(path) as archive:
            held = [name for name in archive.namelist() if not any(map(is_litter, PurePosixPath(name).parts))]
        if RECORD_FILE not in held or not all(map(_is_ours, held)):
            raise ProbeError(f"{path} holds other things than a probe. Choose another name.")
    if not os.access(path.resolve().parent, os.W_OK):
        raise ProbeError(f"Cannot save a probe to {path}: its folder is missing or cannot be written to.")


def _unwritable(path: Path, error: OSError) -> ProbeError:
    return ProbeError(f"Cannot save a probe to {path}: {error.strerror}. Nothing there was changed.")
