"""The shelves under `IPBP_HOME` that keep a user's texts, files of minimal pairs and treebanks."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BufferedReader
from itertools import count
from pathlib import Path, PurePath
from typing import ClassVar, Generic, Literal, TypeVar

from anyascii import anyascii

from ipbp_core.corpus.bundles import Bundle, in_split_order
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.minimal_pairs import MinimalPair, Paradigm, paradigm_of, parse_paradigms
from ipbp_core.corpus.pair_layouts import BLIMP_FIELDS, Found, Sides, judged_pairs
from ipbp_core.corpus.report import TreebankReport, report_on
from ipbp_core.corpus.sheets import Row, json_rows
from ipbp_core.corpus.treebank import MOST_TREEBANKS, Treebank, parse_treebank
from ipbp_core.errors import InputError, LimitError, NotFoundError, StorageError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.settings import Settings
from ipbp_core.staging import Contents, folders_in, locked, place_folder, read_whole
from ipbp_core.store.files import is_litter
from ipbp_core.store.holds import Holds
from ipbp_core.tabular import Rows, Tabular

About = TypeVar("About", bound=Frozen)

_LONGEST = 60
_ID = re.compile(rf"[A-Za-z0-9](?:[\w.-]{{0,{_LONGEST + 18}}}[A-Za-z0-9])?", re.ASCII)
_TREEBANK_ENDINGS = re.compile(r"(?i)(\.(conll\w*|txt|tsv|gz|bz2|xz))+$")


def require_id(name: str) -> None:
    if not _ID.fullmatch(name) or name.endswith(".zip"):
        raise InputError(
            f"{quoted(name)} cannot be a name. Use up to {_LONGEST + 20} ASCII letters, digits, dots, dashes and "
            "underscores, with a letter or digit at each end, and no .zip."
        )


def free_id(wish: str, taken: Collection[str], fallback: str) -> str:
    """An id like `wish` that is safe as a folder's name, and differs from all `taken` even where case is ignored."""
    plain = anyascii(wish)
    stem = re.sub(r"[^\w.]+", "-", plain)[:_LONGEST].strip("-._").replace(".zip", "-zip") or fallback
    lowered = {each.lower() for each in taken}
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}").lower() not in lowered)


def cannot_store(name: str, home: Path, error: OSError) -> StorageError:
    return StorageError(f"Cannot store {name} in {home}: {error.strerror}. Nothing was changed.")


def shelved(root: Path) -> dict[str, Path]:
    """The folders on a shelf, by id."""
    return {folder.name: folder for folder in folders_in(root) if not is_litter(folder.name)}


class Shelf(Generic[About]):
    """A folder with one folder for each thing that is kept, named by its id. That holds the text, and what it is."""

    _folder_name: ClassVar[str]
    _noun: ClassVar[str]
    _text_file: ClassVar[str]
    _about_file: ClassVar[str] = "about.json"
    _about: type[About]

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = settings.home / self._folder_name

    def folder(self, kept_id: str) -> Path:
        if kept_id not in (folders := shelved(self._root)):
            known = f"The {self._folder_name} are: {', '.join(folders)}." if folders else "None has been added yet."
            raise NotFoundError(f"There is no {self._noun} {quoted(str(kept_id))}. {known}")
        return folders[kept_id]

    def path_of(self, kept_id: str) -> Path:
        return self.folder(kept_id) / self._text_file

    def get(self, kept_id: str) -> About:
        return self._described(self.folder(kept_id))

    def delete(self, kept_id: str) -> None:
        Holds(self._settings.home).delete_unless_held(self.folder(kept_id))

    def _described(self, folder: Path) -> About:
        try:
            stored = json.loads(read_whole(folder, (folder / self._about_file).read_bytes))
            return self._about.model_validate(stored | {"id": folder.name})
        except (OSError, ValueError, TypeError, RecursionError):
            raise self._damaged(folder.name, self._about_file) from None

    def _all(self) -> tuple[tuple[About, ...], dict[str, str]]:
        """Everything that can be read, and then the ids of the rest, each with the cause."""
        found = []
        unreadable = {}
        for kept_id, folder in shelved(self._root).items():
            try:
                found.append(self._described(folder))
            except StorageError as error:
                unreadable[kept_id] = str(error)
        return tuple(found), unreadable

    def _open(self, kept_id: str) -> BufferedReader:
        path = self.path_of(kept_id)
        try:
            return read_whole(path.parent, lambda: path.open("rb"))
        except OSError:
            raise self._damaged(kept_id, self._text_file) from None

    @contextmanager
    def _adding(self, name: str) -> Iterator[None]:
        """An id that is free stays so within the block."""
        try:
            with locked(self._root):
                yield
        except OSError as error:
            raise cannot_store(name, self._settings.home, error) from None

    def _find(self, wanted: Callable[[About], bool]) -> About | None:
        return next(filter(wanted, self._all()[0]), None)

    def _free_id(self, wish: str, fallback: str) -> str:
        return free_id(wish, shelved(self._root), fallback)

    def _place(self, kept_id: str, about: About, text: Iterable[str], others: Contents | None = None) -> About:
        files: Contents = {
            self._text_file: map(str.encode, text),
            self._about_file: about.model_dump_json(exclude={"id"}, indent=2).encode(),
            **(others or {}),
        }
        place_folder(self._root / kept_id, files, replace=kept_id in shelved(self._root))
        return about

    def _damaged(self, kept_id: str, file: str) -> StorageError:
        return StorageError(
            f"The {file} of the {self._noun} {kept_id} is damaged, or from a later IPBP. Delete it, and add it again."
        )


class StoredText(Frozen):
    format_version: Literal[1] = 1
    id: str
    name: str
    characters: int


class TextList(Frozen):
    texts: tuple[StoredText, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable text, each with the cause."""


class TextStore(Shelf[StoredText]):
    """Texts to parse, in UTF-8."""

    _folder_name = "texts"
    _noun = "text"
    _text_file = "text.txt"
    _about = StoredText

    def add(self, file: TextFile) -> StoredText:
        """It may be prose or CoNLL-U. Only its encoding is checked, since the way to split it depends on the probe."""
        if not any(map(str.strip, file.chunks())):
            raise InputError(f"{file.name} is empty.")
        characters = sum(map(len, file.chunks()))
        with self._adding(file.name):
            chosen = self._free_id(PurePath(file.name).stem, "text")
            return self._place(chosen, StoredText(id=chosen, name=file.name, characters=characters), file.chunks())

    def listing(self) -> TextList:
        found, unreadable = self._all()
        return TextList(texts=found, unreadable=unreadable)

    @contextmanager
    def open(self, text_id: str) -> Iterator[TextFile]:
        about = self.get(text_id)
        with self._open(text_id) as stream:
            file = TextFile(stream, about.name, None)
            if sum(map(len, file.chunks())) != about.characters:
                raise self._damaged(text_id, self._text_file)
            yield file


class PairFile(Frozen):
    format_version: Literal[1] = 1
    id: str
    name: str
    pairs: int
    skipped: int
    """Pairs left out because they repeat, because their two sentences are the same, or as the notes say."""
    checksum: str
    notes: tuple[str, ...] = ()
    """They tell of pairs that are in doubt, and of the other files of an archive."""


class PairFileList(Frozen):
    pair_files: tuple[PairFile, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable pairs, each with the cause."""


class PairFileStore(Shelf[PairFile]):
    """Minimal pairs, as BLiMP's JSON Lines."""

    _folder_name = "pairs"
    _noun = "file of pairs"
    _text_file = "pairs.jsonl"
    _about = PairFile

    def add_all(self, file: TextFile, sides: Sides | None) -> list[PairFile]:
        """Each file of an archive is kept by itself. If one is unusable, none is kept."""
        return [self._keep(paradigm) for paradigm in parse_paradigms(file, self._settings, sides)]

    def _keep(self, paradigm: Paradigm) -> PairFile:
        """The same pairs under the same name are written over themselves, and so are not kept twice."""
        name, checksum = paradigm.name, paradigm.checksum
        lines = (json.dumps(dict(zip(BLIMP_FIELDS, (x.good, x.bad), strict=True))) + "\n" for x in paradigm.pairs)
        with self._adding(name):
            same = self._find(lambda kept: (kept.checksum, kept.name) == (checksum, name))
            about = PairFile(
                id=same.id if same else self._free_id(PurePath(name.replace("/", "-")).stem, "pairs"),
                name=name,
                pairs=len(paradigm.pairs),
                skipped=paradigm.skipped,
                checksum=checksum,
                notes=paradigm.notes,
            )
            return self._place(about.id, about, lines)

    def listing(self) -> PairFileList:
        found, unreadable = self._all()
        return PairFileList(pair_files=found, unreadable=unreadable)

    def read(self, file_id: str) -> Paradigm:
        """An earlier release kept a linguist's stars, and took judgements for sentences. Both are mended here."""
        about = self.get(file_id)
        rows = self._stored_rows(about)
        found = judged_pairs(rows) or [Found(row.place, *row.cells) for row in rows]
        paradigm = paradigm_of(about.name, found, vouched=True)
        notes = paradigm.notes or about.notes
        return replace(paradigm, skipped=about.skipped + paradigm.skipped, notes=notes)

    def _stored_rows(self, about: PairFile) -> list[Row]:
        with self._open(about.id) as stream, suppress(InputError, UnicodeError):
            header, *rows = json_rows(TextFile(stream, about.name, None))
            if tuple(header.cells) == BLIMP_FIELDS:
                stored = Paradigm(about.name, tuple(MinimalPair(*row.cells) for row in rows))
                if stored.checksum == about.checksum:
                    return [Row(f"{about.name}, pair {number}", row.cells) for number, row in enumerate(rows, 1)]
        raise self._damaged(about.id, self._text_file)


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


class TreebankStore(Shelf[StoredTreebank]):
    """Treebanks, as CoNLL-U in UTF-8, each with its report and any licence."""

    _folder_name = "treebanks"
    _noun = "treebank"
    _text_file = "treebank.conllu"
    _about_file = "treebank.json"
    _about = StoredTreebank

    def add_all(self, given: TextFile | Bundle) -> list[StoredTreebank]:
        """Each file of a folder or an archive becomes a treebank, train first. If one is unusable, none is kept.

        The parts of a UD file become one treebank.
        """
        if not isinstance(given, Bundle):
            return [self.add(given)]
        if len(names := in_split_order(given)) > MOST_TREEBANKS:
            raise LimitError(
                f"{given.name} has {len(names):,} treebank files, and {MOST_TREEBANKS} can be added at once. Join "
                "them into one file for each split."
            )
        reports = [report_on(file, self._settings) for file in given.whole_files(names)]
        files = given.whole_files(names)
        return [self._keep(file, report, None, {}) for file, report in zip(files, reports, strict=True)]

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
        with self._adding(file.name):
            same = self._find(lambda kept: (kept.sha256, kept.name) == (digest, file.name))
            if same and not provenance and self._is_whole(same):
                return same
            chosen = same.id if same else self._free_id(_TREEBANK_ENDINGS.sub("", file.name), "treebank")
            about = StoredTreebank.model_validate(dict(report) | provenance | {"id": chosen, "sha256": digest})
            licence = {"LICENSE.txt": licence_text.encode()} if licence_text else {}
            return self._place(chosen, about, file.chunks(), licence)

    def listing(self) -> TreebankList:
        found, unreadable = self._all()
        return TreebankList(treebanks=found, unreadable=unreadable)

    def read(self, treebank_id: str, *, strict: bool = False, quiet: bool = False) -> Treebank:
        """The treebank under the name that it was uploaded with, which messages then use."""
        if not self._is_whole(about := self.get(treebank_id)):
            raise self._damaged(treebank_id, self._text_file)
        with self._open(treebank_id) as stream:
            return parse_treebank(TextFile(stream, about.name, None), strict=strict, quiet=quiet)

    def _is_whole(self, about: StoredTreebank) -> bool:
        with suppress(OSError, StorageError), self._open(about.id) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == about.sha256
        return False


def list_treebanks() -> TreebankList:
    """The treebanks in `IPBP_HOME/treebanks`, each with its counts and its faults."""
    return TreebankStore(Settings.read()).listing()


def delete_treebank(treebank_id: str) -> None:
    """Delete a treebank from `IPBP_HOME/treebanks`, unless a job needs it. Probes that were fitted on it stay."""
    TreebankStore(Settings.read()).delete(treebank_id)
