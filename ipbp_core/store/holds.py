"""Holds, which keep what some work needs under `IPBP_HOME` from being deleted, by any process."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ipbp_core.errors import IpbpError, NotFoundError, StorageError
from ipbp_core.frozen import Frozen
from ipbp_core.staging import is_folder, locked, remove, staged


class HeldError(IpbpError):
    """Something cannot be deleted yet, since work that has not ended needs it."""


class _Hold(Frozen):
    reason: str
    folders: tuple[str, ...]
    """Relative to `IPBP_HOME`, which may move."""


class Holds:
    """Each holder has a file in `IPBP_HOME/holds`. Placing and deleting share one lock, so one of them comes first."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._root = home / "holds"

    def place(self, holder: str, reason: str, folders: Iterable[Path]) -> None:
        """It stands until it is released. `reason` ends a refusal's message, so it gives the remedy too."""
        own = [folder for folder in folders if folder.is_relative_to(self._home)]
        hold = _Hold(reason=reason, folders=tuple(map(self._name, own)))
        try:
            with locked(self._root):
                if gone := [folder.name for folder in own if not is_folder(folder)]:
                    raise NotFoundError(f"{gone[0]} has just been deleted. Add it again, or choose another.")
                with staged(self._file(holder), replace=True) as draft:
                    draft.write_bytes(hold.model_dump_json().encode())
        except OSError as error:
            raise StorageError(f"Cannot write to {self._root}: {error.strerror}. Nothing was changed.") from None

    def release(self, holder: str) -> None:
        try:
            self._file(holder).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot delete {self._file(holder)}: {error.strerror}.") from None

    def holders(self) -> list[str]:
        return sorted(path.stem for path in self._root.glob("[!.]*.json"))

    def delete_unless_held(self, folder: Path) -> None:
        try:
            with locked(self._root):
                if reason := self._reason_to_keep(folder):
                    raise HeldError(f"Cannot delete {folder.name}, which is in use. {reason}")
                remove(folder)
        except OSError as error:
            raise StorageError(f"Cannot delete {folder}: {error.strerror}.") from None

    def _reason_to_keep(self, folder: Path) -> str | None:
        for holder in self.holders():
            with suppress(FileNotFoundError, ValidationError):  # it has just been released, or it is no hold
                hold = _Hold.model_validate_json(self._file(holder).read_bytes())
                if self._name(folder) in hold.folders:
                    return hold.reason
        return None

    def _name(self, folder: Path) -> str:
        return folder.relative_to(self._home).as_posix()

    def _file(self, holder: str) -> Path:
        return self._root / f"{holder}.json"
