"""The treebanks kept in `IPBP_HOME/treebanks`. Each is a folder with its text and its report."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import Literal

from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.report import TreebankReport, report_on
from ipbp_core.corpus.treebank import Treebank, parse_treebank
from ipbp_core.errors import NotFoundError, StorageError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.store.folders import place_folder
from ipbp_core.store.home import cannot_store, free_id, home, remove_folder

_REPORT_FILE = "treebank.json"
_TEXT_FILE = "treebank.conllu"
_ENDINGS = re.compile(r"(?i)(\.(conll\w*|txt|tsv|gz|bz2|xz))+$")
_adding = Lock()


class StoredTreebank(TreebankReport):
    format_version: Literal[1] = 1
    id: str
    sha256: str
    """Of the text, as UTF-8 with plain line ends."""
    licence: str | None = None
    credit: str | None = None
    language: str | None = None


class TreebankList(Frozen):
    treebanks: tuple[StoredTreebank, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable treebank, each with the cause."""


def add(file: TextFile, licence_text: str | None = None, **provenance: str | None) -> StoredTreebank:
    """A file that is already kept under the same name is not kept twice, but a damaged copy is mended."""
    report, name, hashing = report_on(file), file.name, hashlib.sha256()
    for chunk in file.chunks():
        hashing.update(chunk.encode())
    digest = hashing.hexdigest()
    with _adding:
        same = next((x for x in listing().treebanks if (x.sha256, x.name) == (digest, name)), None)
        chosen = same.id if same else free_id(_ENDINGS.sub("", name), _folders(), "treebank")
        if same and not provenance and _is_whole(same):
            return same
        stored = StoredTreebank.model_validate(dict(report) | provenance | {"id": chosen, "sha256": digest})
        files: dict[str, bytes | Iterable[bytes]] = {
            _TEXT_FILE: map(str.encode, file.chunks()),
            _REPORT_FILE: stored.model_dump_json(exclude={"id"}, indent=2).encode(),
        }
        files |= {"LICENSE.txt": licence_text.encode()} if licence_text else {}
        try:
            place_folder(home() / "treebanks" / chosen, files, replace=bool(same))
        except OSError as error:
            raise cannot_store(name, error) from None
    return stored


def get(treebank_id: str) -> StoredTreebank:
    try:
        stored = json.loads((_folder(treebank_id) / _REPORT_FILE).read_bytes())
        return StoredTreebank.model_validate(stored | {"id": treebank_id})
    except (OSError, ValueError, TypeError, RecursionError):
        raise _damaged(treebank_id, _REPORT_FILE) from None


def listing() -> TreebankList:
    found, unreadable = [], {}
    for treebank_id in _folders():
        try:
            found.append(get(treebank_id))
        except (StorageError, NotFoundError) as error:
            unreadable[treebank_id] = str(error)
    return TreebankList(treebanks=tuple(found), unreadable=unreadable)


def path_of(treebank_id: str) -> Path:
    return _folder(treebank_id) / _TEXT_FILE


def read(treebank_id: str, *, strict: bool = False) -> Treebank:
    """Under the name that it was uploaded with, which messages then use."""
    if not _is_whole(stored := get(treebank_id)):
        raise _damaged(treebank_id, _TEXT_FILE)
    with path_of(treebank_id).open("rb") as stream:
        return parse_treebank(TextFile(stream, stored.name, limited=False), strict=strict)


def delete(treebank_id: str) -> None:
    remove_folder(_folder(treebank_id))


def _is_whole(stored: StoredTreebank) -> bool:
    try:
        with path_of(stored.id).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == stored.sha256
    except OSError:
        return False


def _folders() -> dict[str, Path]:
    return {path.name: path for path in sorted(home().glob("treebanks/*/")) if not path.name.startswith(".")}


def _folder(treebank_id: str) -> Path:
    if treebank_id not in (folders := _folders()):
        known = f"The treebanks are: {', '.join(folders)}." if folders else "None has been added yet."
        raise NotFoundError(f"There is no treebank {quoted(treebank_id)}. {known}")
    return folders[treebank_id]


def _damaged(treebank_id: str, file: str) -> StorageError:
    return StorageError(
        f"The {file} of the treebank {treebank_id} is damaged, or from a later IPBP. Delete it, and add it again."
    )
