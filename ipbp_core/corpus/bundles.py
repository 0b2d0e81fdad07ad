"""The train, dev and test files in a folder, a zip or a tar archive. No entry's name is ever used as a path."""

import io
import logging
import os
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Literal, cast

from ipbp_core.corpus.files import DAMAGE, TextFile, open_bytes
from ipbp_core.errors import InputError, IpbpError, LimitError, StorageError, first_few, quoted, shown_name

logger = logging.getLogger(__name__)

_MOST_ENTRIES = 50_000
_LARGEST_READ = 2 << 20
_OF_OFFICE_DOCUMENTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (*DAMAGE, RuntimeError, ValueError, OverflowError)

Opener = Callable[[], IO[bytes]]

Split = Literal["train", "dev", "test"]
Purpose = Literal["fitting", "scoring"]

_NAMED_FILES = 6
# UD cuts a large file into parts, such as `de_hdt-ud-train-a-1.conllu`.
_PART = re.compile(r"(?P<whole>.+-ud-(?:train|dev|test))-[a-z0-9]{1,3}(?:-[0-9]+)?(?P<ending>\.conllu.*)")
_SPLITS: dict[Split, str] = {
    "train": "train(?:ing)?",
    "dev": "dev(?:el|elopment)?|val(?:id|idation)?",
    "test": "test(?:ing)?|eval|held-?out",
}
_SPLITS_FOR: dict[Purpose, tuple[Split, ...]] = {"fitting": ("train",), "scoring": ("dev", "test")}


class SmallReads(io.BufferedReader):
    """zipfile reads the list of entries at once, and keeps several times its size."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _LARGEST_READ:
            raise zipfile.BadZipFile("it has too many entries")
        return super().read(size)


@dataclass(frozen=True)
class Bundle:
    name: str
    members: Mapping[str, Opener]
    """By file name, in alphabetical order."""
    limit: int
    """The most bytes that its files may hold together, once unpacked."""

    def files(self, names: Iterable[str]) -> Iterator[TextFile]:
        """Each can be read until the next is asked for."""
        size = 0
        for name in names:
            try:
                stream = self.members[name]()
            except _DAMAGE as error:
                raise InputError(f"Cannot read {name} in {self.name} ({error}).") from None
            with stream:
                file = TextFile(stream, name, self.limit)
                if (size := size + file.size) > self.limit:
                    raise LimitError(
                        f"{self.name} unpacks to more than {self.limit:,} bytes. Give fewer files, or raise "
                        "IPBP_MAX_FILE_BYTES."
                    )
                yield file

    def whole_files(self, names: Sequence[str]) -> Iterator[TextFile]:
        """As `files`, with the parts of each UD file joined into one."""
        wholes = whole_names(names)
        groups = {whole: [name for name in names if wholes[name] == whole] for whole in wholes.values()}
        files = self.files(name for parts in groups.values() for name in parts)
        for whole, parts in groups.items():
            if len(parts) == 1:
                yield next(files)
                continue
            texts = (text for part in islice(files, len(parts)) for text in chain(part.chunks(), ["\n\n"]))
            with _temporary_copy(whole, map(str.encode, texts)) as joined:
                yield TextFile(joined, whole, None)


def whole_names(names: Iterable[str]) -> dict[str, str]:
    """The name of the UD file that each of these is a part of, or its own if it is not among other parts."""
    wholes = {name: _PART.sub(r"\g<whole>\g<ending>", name) for name in names}
    parts = Counter(whole for name, whole in wholes.items() if name != whole)
    return {name: whole if parts[whole] > 1 and whole not in wholes else name for name, whole in wholes.items()}


@contextmanager
def open_path(path: Path, limit: int) -> Iterator[TextFile | Bundle]:
    if os.path.isdir(path):  # `Path.is_dir` raises for a name that is too long
        entries = {PurePosixPath(*x.relative_to(path).parts): x for x in (*path.glob("*"), *path.glob("*/*"))}
        openers = {x: cast(Opener, partial(y.open, "rb")) for x, y in entries.items() if y.is_file()}
        yield _bundle(path.resolve().name, openers, limit)
        return
    with open_bytes(path, limit) as stream, open_stream(stream, path.name, limit) as opened:
        yield opened


def is_bundle(path: Path) -> bool:
    """It reads no more than a file's start, and nothing of a pipe."""
    if not os.path.isfile(path):
        return os.path.isdir(path)
    with open_bytes(path, 0) as stream:
        file = TextFile(stream, path.name, None)
    return file.is_zip or file.is_tar


@contextmanager
def open_stream(stream: IO[bytes], name: str, limit: int) -> Iterator[TextFile | Bundle]:
    file = TextFile(stream, name, limit)
    if not file.is_zip and not file.is_tar:
        yield file
        return
    with archive_entries(file) as entries:
        yield _bundle(name, entries, limit)


@contextmanager
def archive_entries(file: TextFile) -> Iterator[dict[PurePosixPath, Opener]]:
    """Every file in a zip or a tar archive."""
    name = file.name
    # Going back within a compressed stream would unpack it from its start each time.
    with _temporary_copy(name, file.unpacked()) as copy:
        try:
            openers = _zip_entries(copy, name) if file.is_zip else _tar_entries(copy, name)
        except IpbpError:
            raise
        except _DAMAGE as error:
            kind = "zip" if file.is_zip else "tar"
            raise InputError(f"{name} is a damaged {kind} archive ({error}). Fetch or pack it again.") from None
        yield openers


@contextmanager
def _temporary_copy(name: str, blocks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    with TemporaryFile() as copy:
        try:
            copy.writelines(blocks)
            copy.seek(0)
        except OSError as error:
            raise StorageError(
                f"{name} cannot be unpacked into the temporary folder: {error.strerror}. Make room there, or set "
                "TMPDIR to another folder."
            ) from None
        yield copy


def _zip_entries(stream: IO[bytes], name: str) -> dict[PurePosixPath, Opener]:
    archive = zipfile.ZipFile(SmallReads(cast(io.RawIOBase, stream)))
    if _OF_OFFICE_DOCUMENTS & set(archive.namelist()):
        raise InputError(f"{name} is an office document. Save it as UTF-8 text, with tabs between its columns.")
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    # zipfile bounds a read by the size asked for only under these two methods.
    if any(x.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or x.flag_bits & 1 for x in entries):
        raise InputError(f"{name} has a password, or is packed in an unusual way. Pack it as an ordinary zip file.")
    return {PurePosixPath(x.filename.replace("\\", "/")): partial(archive.open, x) for x in entries}


def _tar_entries(stream: IO[bytes], name: str) -> dict[PurePosixPath, Opener]:
    archive = tarfile.TarFile(fileobj=stream)
    entries = list(islice(archive, _MOST_ENTRIES + 1))
    if len(entries) > _MOST_ENTRIES:
        raise LimitError(f"{name} has over {_MOST_ENTRIES:,} entries. Pack only the files that you need.")
    return {PurePosixPath(x.name): cast(Opener, partial(archive.extractfile, x)) for x in entries if x.isfile()}


def _bundle(name: str, entries: Mapping[PurePosixPath, Opener], limit: int) -> Bundle:
    """Only the files nearest the top count, since UD keeps sources and drafts in folders below them."""
    found = [path for path in entries if _is_treebank_file(path)]
    if not found:
        raise InputError(f"{name} holds no file whose name ends in .conllu or .conll. Give the treebank's own file.")
    depth = min(len(path.parts) for path in found)
    top = sorted(path for path in found if len(path.parts) == depth)
    if len(folders := list(dict.fromkeys(path.parent for path in top))) > 1:
        raise InputError(
            f"{name} has treebank files in {len(folders):,} folders, such as {quoted(folders[0].name)} and "
            f"{quoted(folders[1].name)}. Give the folders that you want, each by itself."
        )
    members = {shown_name(path.name): entries[path] for path in top}
    return Bundle(name, members, limit)


def _is_treebank_file(path: PurePosixPath) -> bool:
    """macOS adds a hidden twin of every file that it packs."""
    endings = [ending for ending in map(str.lower, path.suffixes) if ending not in (".gz", ".bz2", ".xz")]
    return not path.name.startswith(".") and bool(endings) and endings[-1].startswith(".conll")


def split_of(file: str) -> Split | None:
    """The last such word in the name counts, since a treebank's own name comes before it."""
    words = re.findall(rf"(?<![a-z])(?:{'|'.join(_SPLITS.values())})(?![a-z])", file.lower())
    return next(split for split, names in _SPLITS.items() if re.fullmatch(names, words[-1])) if words else None


def files_of(bundle: Bundle, split: Split | None) -> list[str]:
    return [name for name in bundle.members if split_of(name) == split]


def in_split_order(bundle: Bundle) -> list[str]:
    return [name for split in (*_SPLITS, None) for name in files_of(bundle, split)]


def files_for(bundle: Bundle, purpose: Purpose) -> list[str]:
    """The choice is always told. Where no file is named for a split, all are one treebank."""
    if len(unnamed := files_of(bundle, None)) == len(bundle.members):
        chosen = unnamed
    else:
        chosen = next(filter(None, (files_of(bundle, split) for split in _SPLITS_FOR[purpose])), [])
    if not chosen:
        raise InputError(
            f"{bundle.name} has no {' or '.join(_SPLITS_FOR[purpose])} split for {purpose}, only "
            f"{first_few(bundle.members, _NAMED_FILES)}. To use such a file anyway, give that file itself."
        )
    logger.warning("%s: %s uses %s.", bundle.name, purpose, first_few(chosen, _NAMED_FILES))
    return chosen


def warn_of_mixed_splits(files: Iterable[str]) -> None:
    """A pattern such as `*.conllu` brings the dev and test files along with the train file."""
    splits = {name: split_of(name) for name in files}
    others = [name for name, split in splits.items() if split in _SPLITS_FOR["scoring"]]
    if others and "train" in splits.values():
        logger.warning(
            "The fit also uses %s, so later scores there are not those of unseen text.", first_few(others, _NAMED_FILES)
        )
