"""Writing, reading and removing a file or a folder whole, whoever else does so too, and whoever is killed midway.

A change to NAME is made under a lock, `.NAME.ipbp-lock`. The draft is `.NAME.ipbp-new`, and a folder that gives way
to it is `.NAME.ipbp-old` for a moment. The lock's file is made first and removed last. So if it is there and nobody
holds it, a process was killed, and whoever takes the lock next puts things right.
"""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

Read = TypeVar("Read")
Contents = Mapping[str, bytes | Iterable[bytes]]

_LOCK = re.compile(r"\.(.+)\.ipbp-lock", re.DOTALL)
_DISCARDED = re.compile(r"\.deleting-[0-9a-f]{12}")
_POLL_SECONDS = 0.01


class _Held(threading.local):
    def __init__(self) -> None:
        self.locks: set[Path] = set()


_held = _Held()


@contextmanager
def locked(target: Path, *, wait: bool = True) -> Iterator[None]:
    """No other thread or process changes `target` within the block. Without `wait`, a busy one is a `TimeoutError`."""
    lock = _beside(target, "lock")
    if lock in _held.locks:
        yield
        return
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock).acquire(blocking=wait, poll_interval=_POLL_SECONDS):
        _held.locks.add(lock)
        try:
            _recover(target)
            yield
        finally:
            _held.locks.remove(lock)
            # An old folder that could not be put back must keep the lock's file, by which it is found.
            if not _beside(target, "old").exists():
                with suppress(OSError):
                    lock.unlink()  # filelock sees that a file which it waited for is gone, and makes another


@contextmanager
def staged(target: Path, *, replace: bool) -> Iterator[Path]:
    """A path at which to write a file or a folder, which then takes the place of `target`.

    Without `replace`, only an empty folder gives way. On any failure, `target` stays as it was.
    """
    with locked(target):
        clear_leftovers(target.parent)
        new = _beside(target, "new")
        try:
            yield new
            for file in filter(Path.is_file, [new, *new.glob("*")]):
                with file.open("rb+") as stream:
                    os.fsync(stream.fileno())
            if target.exists() and not replace:
                target.rmdir()  # fails unless it is an empty folder
            elif target.is_dir():
                target.rename(_beside(target, "old"))  # a rename replaces a file, but not a folder
            new.replace(target)
        finally:
            _recover(target)


def place_folder(target: Path, files: Contents, *, replace: bool) -> None:
    """Stage a folder of these files. A large one can be given in chunks."""
    with staged(target, replace=replace) as folder:
        folder.mkdir()
        for name, content in files.items():
            with (folder / name).open("wb") as stream:
                stream.writelines([content] if isinstance(content, bytes) else content)


def remove(target: Path) -> None:
    """It is never seen half deleted, and a full disk is no obstacle. Of a link, only the link goes."""
    with locked(target):
        _discard(target)


def read_whole(folder: Path, read: Callable[[], Read]) -> Read:
    """What `read` finds in one state of a folder. The lock is needed only if a change came between."""
    before = _stamp(folder)
    try:
        found = read()
        if _stamp(folder) == before:
            return found
    except OSError:
        if not is_folder(folder) or (before and _stamp(folder) == before):
            raise
    with locked(folder.resolve()):
        return read()


def is_folder(path: Path) -> bool:
    """It is also true while one folder is taking another's place there."""
    if os.path.isdir(path):
        return True
    with suppress(OSError, ValueError, RuntimeError):  # a name that no file can have
        path = path.resolve()
        return _beside(path, "old").is_dir() or path.is_dir()  # the exchange may have ended meanwhile
    return False


def folders_in(parent: Path) -> list[Path]:
    """The folders that are not hidden, in order, with any that a killed process had moved aside."""
    clear_leftovers(parent)
    names = {lock[1] if (lock := _LOCK.fullmatch(name)) else name for name in _names_in(parent)}
    return [parent / name for name in sorted(names) if not name.startswith(".") and is_folder(parent / name)]


def clear_leftovers(parent: Path) -> None:
    """Undo what killed processes left half done in a folder. What a live one is doing stays."""
    for name in _names_in(parent):
        if lock := _LOCK.fullmatch(name):
            with suppress(OSError), locked(parent / lock[1], wait=False):
                pass
        elif _DISCARDED.fullmatch(name):
            shutil.rmtree(parent / name, ignore_errors=True)


def _recover(target: Path) -> None:
    old = _beside(target, "old")
    if os.path.lexists(old) and not os.path.lexists(target):
        old.rename(target)
    _discard(old)
    _discard(_beside(target, "new"))


def _discard(path: Path) -> None:
    """A folder is renamed first, so that what a kill leaves of it is never taken for a whole one."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path.rename(path.with_name(f".deleting-{secrets.token_hex(6)}")), ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _beside(target: Path, role: str) -> Path:
    return target.parent.resolve() / f".{target.name}.ipbp-{role}"


def _names_in(parent: Path) -> list[str]:
    try:
        return os.listdir(parent)
    except OSError:
        return []


def _stamp(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
