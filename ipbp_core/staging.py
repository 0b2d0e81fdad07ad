"""Writing a file or a folder so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(target: Path, *, replace: bool) -> Iterator[Path]:
    """A path at which to write a file or a folder, which then takes the place of `target`.

    Without `replace`, only an empty folder gives way. On any failure, `target` stays as it was.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".saving-", dir=target.parent))
    new = staging / "new"
    old = staging / "old"
    try:
        yield new
        for file in new.iterdir() if new.is_dir() else [new]:
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        if target.exists() and not replace:
            target.rmdir()  # fails unless it is an empty folder
        elif target.is_dir():
            target.rename(old)  # a rename replaces a file, but not a folder
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(staging, ignore_errors=True)
