"""A probe as one zip file. Only the files that a probe has are read, and no entry's name is ever used as a path."""

import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO, cast

from ipbp_core.corpus.bundles import SmallReads
from ipbp_core.errors import LimitError, ProbeError
from ipbp_core.staging import staged
from ipbp_core.store.file_names import RECORD_FILE, is_probe_file

_BLOCK_BYTES = 1 << 20
_JSON_SHARE = 20  # JSON takes up to about that many times its size once it is decoded


def pack(files: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return stream.getvalue()


def unpack(source: Path | IO[bytes], name: str, limit: int) -> dict[str, bytes]:
    """The probe may lie in a folder within the archive, as it does when a probe's folder is zipped by hand."""
    try:
        with (
            source.open("rb") if isinstance(source, Path) else source as stream,
            zipfile.ZipFile(SmallReads(cast(io.RawIOBase, stream))) as archive,
        ):
            entries = {PurePosixPath(entry.filename.replace("\\", "/")): entry for entry in archive.infolist()}
            folders = [path.parent for path in entries if path.name == RECORD_FILE]
            if len(folders) != 1:
                raise ProbeError(f"{name} must hold one {RECORD_FILE}, and holds {len(folders)}. Pack one probe.")
            wanted = {
                path.name: entry
                for path, entry in entries.items()
                if path.parent == folders[0] and is_probe_file(path.name)
            }
            if sum(entry.file_size for entry in wanted.values()) > limit:
                raise LimitError(f"{name} unpacks to more than {limit:,} bytes, which IPBP_MAX_FILE_BYTES allows.")
            if large := [x for x in wanted if x.endswith(".json") and wanted[x].file_size > limit // _JSON_SHARE]:
                raise LimitError(f"{large[0]} in {name} takes more than a twentieth of IPBP_MAX_FILE_BYTES.")
            # zipfile bounds a read by the size asked for only under these two methods.
            if any(x.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for x in wanted.values()):
                raise ProbeError(f"{name} is packed with an unusual method. Pack it again as an ordinary zip file.")
            return {file: _unpacked(archive.open(entry)) for file, entry in wanted.items()}
    except LimitError:
        raise
    except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError, OverflowError, zlib.error) as error:
        raise ProbeError(f"{name} is not a readable zip archive of a probe ({error}). Download it again.") from None


def _unpacked(entry: IO[bytes]) -> bytes:
    shutil.copyfileobj(entry, content := io.BytesIO(), _BLOCK_BYTES)
    return content.getvalue()


def check_archive_path(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path):
        if not overwrite:
            raise ProbeError(f"{path} exists. Choose another name, or ask to overwrite it.")
        with_probe = False
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                with_probe = RECORD_FILE in archive.namelist() and all(map(is_probe_file, archive.namelist()))
        if not with_probe:
            raise ProbeError(f"{path} holds other things than a probe. Choose another name.")
    elif not os.access(path.absolute().parent, os.W_OK):
        raise ProbeError(f"Cannot save a probe to {path}: its folder is missing or cannot be written to.")


def write_archive(path: Path, files: Mapping[str, bytes], *, overwrite: bool) -> None:
    check_archive_path(path, overwrite=overwrite)
    try:
        with staged(path, replace=overwrite) as draft:
            draft.write_bytes(pack(files))
    except OSError as error:
        raise ProbeError(f"Cannot save a probe to {path}: {error.strerror}. Nothing there was changed.") from None
