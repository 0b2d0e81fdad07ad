"""Naming and removing the folders under `IPBP_HOME`."""

import re
import secrets
import shutil
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import Path

from ipbp_core.errors import InputError, StorageError, quoted
from ipbp_core.settings import Settings

_LONGEST = 60
_ID = re.compile(rf"[A-Za-z0-9](?:[\w.-]{{0,{_LONGEST + 18}}}[A-Za-z0-9])?", re.ASCII)


def home() -> Path:
    return Settings.read().home.expanduser()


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
    return next(name for n in count(1) if (name := stem + f"-{n}" * (n > 1)).lower() not in lowered)


def cannot_store(name: str, error: OSError) -> StorageError:
    return StorageError(f"Cannot store {name} in {home()}: {error.strerror}. Nothing was changed.")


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
