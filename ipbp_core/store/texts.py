"""The texts that are kept in `IPBP_HOME/texts` for jobs to parse. Each is a folder with its text in UTF-8."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from threading import Lock
from typing import Literal

from ipbp_core.corpus.files import TextFile
from ipbp_core.errors import InputError
from ipbp_core.frozen import Frozen
from ipbp_core.settings import Settings
from ipbp_core.store.folders import place_folder
from ipbp_core.store.home import Shelf, about_file, cannot_store, free_id, remove_folder

_TEXT_FILE = "text.txt"
_adding = Lock()


class StoredText(Frozen):
    format_version: Literal[1] = 1
    id: str
    name: str
    characters: int


class TextList(Frozen):
    texts: tuple[StoredText, ...]
    unreadable: dict[str, str]
    """The ids of folders that hold no readable text, each with the cause."""


class TextStore:
    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        self._shelf = Shelf(settings.home / "texts", "text")

    def add(self, file: TextFile) -> StoredText:
        """It may be prose or CoNLL-U. Only its encoding is checked, since the way to split it depends on the probe."""
        if not any(map(str.strip, file.chunks())):
            raise InputError(f"{file.name} is empty.")
        characters = sum(map(len, file.chunks()))
        with _adding:
            chosen = free_id(PurePath(file.name).stem, self._shelf.folders(), "text")
            about = StoredText(id=chosen, name=file.name, characters=characters)
            content: dict[str, bytes | Iterable[bytes]] = {_TEXT_FILE: map(str.encode, file.chunks())}
            try:
                place_folder(self._shelf.root / chosen, content | about_file(about), replace=False)
            except OSError as error:
                raise cannot_store(file.name, self._home, error) from None
        return about

    def get(self, text_id: str) -> StoredText:
        return self._shelf.about(text_id, StoredText)

    def listing(self) -> TextList:
        found, unreadable = self._shelf.read_all(self.get)
        return TextList(texts=found, unreadable=unreadable)

    @contextmanager
    def open(self, text_id: str) -> Iterator[TextFile]:
        about = self.get(text_id)
        try:
            stream = (self._shelf.folder(text_id) / _TEXT_FILE).open("rb")
        except OSError:
            raise self._shelf.damaged(text_id, _TEXT_FILE) from None
        with stream:
            file = TextFile(stream, about.name, None)
            if sum(map(len, file.chunks())) != about.characters:
                raise self._shelf.damaged(text_id, _TEXT_FILE)
            yield file

    def delete(self, text_id: str) -> None:
        remove_folder(self._shelf.folder(text_id))
