"""The treebanks kept in `IPBP_HOME/treebanks`. Each is a folder with its text and its report."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from threading import Lock
from typing import Literal

from ipbp_core.corpus.bundles import Bundle, in_split_order
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.report import TreebankReport, report_on
from ipbp_core.corpus.treebank import MOST_TREEBANKS, Treebank, parse_treebank
from ipbp_core.errors import LimitError
from ipbp_core.frozen import Frozen
from ipbp_core.settings import Settings
from ipbp_core.store.folders import place_folder
from ipbp_core.store.home import Shelf, cannot_store, free_id, remove_folder
from ipbp_core.tabular import Rows, Tabular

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


class TreebankList(Frozen, Tabular):
    treebanks: tuple[StoredTreebank, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable treebank, each with the cause."""

    def _rows(self) -> Rows:
        names = ("id", "name", "sentences", "words", "skipped", "language", "licence")
        return ({name: getattr(each, name) for name in names} for each in self.treebanks)

    def _notes(self) -> list[str]:
        return list(self.unreadable.values())


class TreebankStore:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shelf = Shelf(settings.home / "treebanks", "treebank")

    def add_all(self, given: TextFile | Bundle) -> list[StoredTreebank]:
        """Each file of a folder or an archive becomes a treebank, train first. If one is unusable, none is kept."""
        if not isinstance(given, Bundle):
            return [self.add(given)]
        if len(names := in_split_order(given)) > MOST_TREEBANKS:
            raise LimitError(
                f"{given.name} has {len(names):,} treebank files, and {MOST_TREEBANKS} can be added at once. Join "
                "them into one file for each split."
            )
        reports = [report_on(file, self._settings) for file in given.files(names)]
        return [self._keep(file, report, None, {}) for file, report in zip(given.files(names), reports, strict=True)]

    def add(self, file: TextFile, licence_text: str | None = None, **provenance: str | None) -> StoredTreebank:
        return self._keep(file, report_on(file, self._settings), licence_text, provenance)

    def _keep(
        self, file: TextFile, report: TreebankReport, licence_text: str | None, provenance: dict[str, str | None]
    ) -> StoredTreebank:
        """A file that is already kept under the same name is not kept twice, but a damaged copy is mended."""
        hashing = hashlib.sha256()
        for chunk in file.chunks():
            hashing.update(chunk.encode())
        digest = hashing.hexdigest()
        with _adding:
            same = next((x for x in self.listing().treebanks if (x.sha256, x.name) == (digest, file.name)), None)
            chosen = same.id if same else free_id(_ENDINGS.sub("", file.name), self._shelf.folders(), "treebank")
            if same and not provenance and self._is_whole(same):
                return same
            stored = StoredTreebank.model_validate(dict(report) | provenance | {"id": chosen, "sha256": digest})
            files: dict[str, bytes | Iterable[bytes]] = {
                _TEXT_FILE: map(str.encode, file.chunks()),
                _REPORT_FILE: stored.model_dump_json(exclude={"id"}, indent=2).encode(),
            }
            if licence_text:
                files["LICENSE.txt"] = licence_text.encode()
            try:
                place_folder(self._shelf.root / chosen, files, replace=bool(same))
            except OSError as error:
                raise cannot_store(file.name, self._settings.home, error) from None
        return stored

    def get(self, treebank_id: str) -> StoredTreebank:
        try:
            stored = json.loads((self._shelf.folder(treebank_id) / _REPORT_FILE).read_bytes())
            return StoredTreebank.model_validate(stored | {"id": treebank_id})
        except (OSError, ValueError, TypeError, RecursionError):
            raise self._shelf.damaged(treebank_id, _REPORT_FILE) from None

    def listing(self) -> TreebankList:
        found, unreadable = self._shelf.read_all(self.get)
        return TreebankList(treebanks=found, unreadable=unreadable)

    def path_of(self, treebank_id: str) -> Path:
        return self._shelf.folder(treebank_id) / _TEXT_FILE

    def read(self, treebank_id: str, *, strict: bool = False) -> Treebank:
        """The treebank under the name that it was uploaded with, which messages then use."""
        if not self._is_whole(stored := self.get(treebank_id)):
            raise self._shelf.damaged(treebank_id, _TEXT_FILE)
        with self.path_of(treebank_id).open("rb") as stream:
            return parse_treebank(TextFile(stream, stored.name, None), strict=strict)

    def delete(self, treebank_id: str) -> None:
        remove_folder(self._shelf.folder(treebank_id))

    def _is_whole(self, stored: StoredTreebank) -> bool:
        try:
            with self.path_of(stored.id).open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest() == stored.sha256
        except OSError:
            return False
