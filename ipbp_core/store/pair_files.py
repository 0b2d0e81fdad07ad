"""The files of minimal pairs that are kept in `IPBP_HOME/pairs`. Each is a folder with its pairs and their count."""

import json
from dataclasses import replace
from pathlib import PurePath
from threading import Lock
from typing import Literal

from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.minimal_pairs import BLIMP_FIELDS, Paradigm, parse_paradigm
from ipbp_core.errors import InputError
from ipbp_core.frozen import Frozen
from ipbp_core.settings import Settings
from ipbp_core.store.folders import place_folder
from ipbp_core.store.home import Shelf, about_file, cannot_store, free_id, remove_folder

_PAIRS_FILE = "pairs.jsonl"
_adding = Lock()


class PairFile(Frozen):
    format_version: Literal[1] = 1
    id: str
    name: str
    pairs: int
    skipped: int
    """Pairs left out because they repeat, or because their two sentences are the same."""
    checksum: str


class PairFileList(Frozen):
    pair_files: tuple[PairFile, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable pairs, each with the cause."""


class PairFileStore:
    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        self._shelf = Shelf(settings.home / "pairs", "file of pairs")

    def add(self, file: TextFile) -> PairFile:
        """The same pairs under the same name are written over themselves, and so are not kept twice."""
        paradigm = parse_paradigm(file)
        checksum = paradigm.checksum
        lines = (json.dumps(dict(zip(BLIMP_FIELDS, (x.good, x.bad), strict=True))) + "\n" for x in paradigm.pairs)
        with _adding:
            same = next((x for x in self.listing().pair_files if (x.checksum, x.name) == (checksum, file.name)), None)
            chosen = same.id if same else free_id(PurePath(file.name).stem, self._shelf.folders(), "pairs")
            about = PairFile(
                id=chosen, name=file.name, pairs=len(paradigm.pairs), skipped=paradigm.skipped, checksum=checksum
            )
            try:
                place_folder(
                    self._shelf.root / chosen,
                    {_PAIRS_FILE: map(str.encode, lines), **about_file(about)},
                    replace=bool(same),
                )
            except OSError as error:
                raise cannot_store(file.name, self._home, error) from None
        return about

    def get(self, file_id: str) -> PairFile:
        return self._shelf.about(file_id, PairFile)

    def listing(self) -> PairFileList:
        found, unreadable = self._shelf.read_all(self.get)
        return PairFileList(pair_files=found, unreadable=unreadable)

    def read(self, file_id: str) -> Paradigm:
        about = self.get(file_id)
        try:
            with (self._shelf.folder(file_id) / _PAIRS_FILE).open("rb") as stream:
                paradigm = parse_paradigm(TextFile(stream, about.name, None))
        except (OSError, InputError):
            paradigm = None
        if not paradigm or paradigm.checksum != about.checksum:
            raise self._shelf.damaged(file_id, _PAIRS_FILE)
        return replace(paradigm, skipped=about.skipped)

    def delete(self, file_id: str) -> None:
        remove_folder(self._shelf.folder(file_id))
