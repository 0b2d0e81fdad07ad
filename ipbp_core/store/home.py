"""Naming and removing the folders under `IPBP_HOME`."""

import json
import re
import secrets
import shutil
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ipbp_core.errors import InputError, NotFoundError, StorageError, quoted

Kept = TypeVar("Kept")
About = TypeVar("About", bound=BaseModel)

_ABOUT_FILE = "about.json"
_LONGEST = 60
_ID = re.compile(rf"[A-Za-z0-9](?:[\w.-]{{0,{_LONGEST + 18}}}[A-Za-z0-9])?", re.ASCII)


@dataclass(frozen=True)
class Shelf:
    """A folder under `IPBP_HOME`, with a folder of its own for each thing that is kept there."""

    root: Path
    noun: str
    """What one such thing is called, for messages."""

    def folders(self) -> dict[str, Path]:
        return {path.name: path for path in sorted(self.root.glob("*/")) if not path.name.startswith(".")}

    def folder(self, kept_id: str) -> Path:
        if kept_id not in (folders := self.folders()):
            known = f"The {self.root.name} are: {', '.join(folders)}." if folders else "None has been added yet."
            raise NotFoundError(f"There is no {self.noun} {quoted(str(kept_id))}. {known}")
        return folders[kept_id]

    def about(self, kept_id: str, kind: type[About]) -> About:
        try:
            stored = json.loads((self.folder(kept_id) / _ABOUT_FILE).read_bytes())
            return kind.model_validate(stored | {"id": kept_id})
        except (OSError, ValueError, TypeError, RecursionError):
            raise self.damaged(kept_id, _ABOUT_FILE) from None

    def read_all(self, read: Callable[[str], Kept]) -> tuple[tuple[Kept, ...], dict[str, str]]:
        """Everything that can be read, and then the ids of the rest, each with the cause."""
        found = []
        unreadable = {}
        for kept_id in self.folders():
            try:
                found.append(read(kept_id))
            except (StorageError, NotFoundError) as error:
                unreadable[kept_id] = str(error)
        return tuple(found), unreadable

    def damaged(self, kept_id: str, file: str) -> StorageError:
        return StorageError(
            f"The {file} of the {self.noun} {kept_id} is damaged, or from a later IPBP. Delete it, and add it again."
        )


def about_file(about: BaseModel) -> dict[str, bytes]:
    """The file that `Shelf.about` reads, by its name. It leaves out the id, which is the folder's name."""
    return {_ABOUT_FILE: about.model_dump_json(exclude={"id"}).encode()}


def require_id(name: str) -> None:
    if not _ID.fullmatch(name) or name.endswith(".zip"):
        raise InputError(
            f"{quoted(name)} cannot be a name. Use up to {_LONGEST + 20} ASCII letters, digits, dots, dashes and "
            "underscores, with a letter or digit at each end, and no .zip."
        )


def free_id(wish: str, taken: Collection[str], fallback: str) -> str:
    """An id like `wish` that is safe as a folder's name, and differs from all `taken` even where case is ignored."""
    plain = unicodedata.normalize("NFKD", wish).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^\w.]+", "-", plain)[:_LONGEST].strip("-._").replace(".zip", "-zip") or fallback
    lowered = {each.lower() for each in taken}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}").lower() not in lowered)


def cannot_store(name: str, home: Path, error: OSError) -> StorageError:
    return StorageError(f"Cannot store {name} in {home}: {error.strerror}. Nothing was changed.")


def remove_folder(folder: Path) -> None:
    """It is moved aside first, so that it is never seen half deleted. Of a link, only the link goes."""
    aside = folder.with_name(f".deleting-{secrets.token_hex(6)}")
    try:
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder.rename(aside), ignore_errors=True)
    except OSError as error:
        raise StorageError(f"Cannot delete {folder}: {error.strerror}.") from None
