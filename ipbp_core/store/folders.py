"""Writing a folder, above all a probe's, so that it appears whole or not at all, and nothing else is ever lost."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from ipbp_core.errors import ProbeError
from ipbp_core.staging import staged
from ipbp_core.store.file_names import RECORD_FILE, TENSOR_FILES, is_probe_file


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that a probe cannot be saved to."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise ProbeError(f"{nearest} is a file, so {folder} cannot hold a probe. Choose another folder.")
        held = {path.name for path in folder.iterdir()} if nearest == folder else set()
        # With no record beside it, a study's file is the user's own.
        only_probe = all(map(is_probe_file, held)) if RECORD_FILE in held else held <= set(TENSOR_FILES)
        if not only_probe or folder.resolve() == Path.cwd():
            raise ProbeError(f"{folder} is in use for other things than a probe. Choose a new or empty folder.")
        if held and not overwrite:
            raise ProbeError(f"{folder} already holds a probe. Choose another folder, or ask to overwrite it.")
        tempfile.TemporaryFile(dir=folder.resolve().parent if nearest == folder else nearest).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def write_folder(folder: Path, files: Mapping[str, bytes], *, overwrite: bool) -> None:
    check_destination(folder, overwrite=overwrite)
    try:
        place_folder(folder.resolve(), files, replace=overwrite)
    except OSError as error:
        raise _unwritable(folder, error) from None


def place_folder(target: Path, files: Mapping[str, bytes | Iterable[bytes]], *, replace: bool) -> None:
    with staged(target, replace=replace) as folder:
        folder.mkdir()
        for name, content in files.items():
            with (folder / name).open("wb") as stream:
                stream.writelines([content] if isinstance(content, bytes) else content)


def _unwritable(folder: Path, error: OSError) -> ProbeError:
    return ProbeError(f"Cannot save a probe to {folder}: {error.strerror}. Nothing there was changed.")
