"""A user's file as text, however it was packed and encoded. It is read in pieces, so its size costs no memory."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from ipbp_core.errors import InputError, LimitError

DAMAGE = (OSError, EOFError, MemoryError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
"""What reading a damaged file or archive raises."""

_BLOCK_BYTES = 1 << 18
_LONGEST_LINE = 2_000_000
_PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# By how the file starts. UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_ENCODINGS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "utf-32",
    rb"\xff\xfe|[^\0]\0": "utf-16-le",
    rb"\xfe\xff|\0": "utf-16-be",
}


class TextFile:
    """It can be read many times, one reading after another. `stream` must be seekable."""

    def __init__(self, stream: IO[bytes], name: str, limit: int | None) -> None:
        self._stream = stream
        self.name = name
        self.size = sum(map(len, _bounded(self.unpacked(), name, limit))) if limit else 0
        """In bytes once unpacked. It is counted only under a limit."""
        start = next(self.unpacked(), b"")
        self.is_zip = start.startswith(b"PK\x03\x04")
        self.is_tar = start[257:263] in (b"ustar\0", b"ustar ")
        self._encoding = next((each for signature, each in _ENCODINGS.items() if re.match(signature, start)), "utf-8")

    def unpacked(self) -> Iterator[bytes]:
        unpack = None
        try:
            self._stream.seek(0)
            start = self._stream.read(10)
            self._stream.seek(0)
            unpack = next((each for signature, each in _PACKINGS.items() if re.match(signature, start)), None)
            yield from _blocks(unpack(self._stream) if unpack else self._stream)
        except DAMAGE as error:
            cause = f"is a damaged compressed file ({error})" if unpack else f"cannot be read ({error})"
            raise InputError(f"{self.name} {cause}. Save or fetch it again.") from None

    def chunks(self) -> Iterator[str]:
        """Runs of whole lines, with `\\n` line ends."""
        if self.is_zip:
            raise InputError(f"{self.name} is a zip archive or an office document. Unpack it, or save it as text.")
        if self.is_tar:
            raise InputError(f"{self.name} is a tar archive. Unpack it, and give the file in it that you mean.")
        line = 1
        rest = ""
        try:
            for text in codecs.iterdecode(self.unpacked(), self._encoding):
                if "\0" in text:
                    raise InputError(f"{self.name} holds NUL bytes, so it is not a text file. Save it as UTF-8 text.")
                rest += text
                # A last \r may be the start of a \r\n, so its line waits.
                end = max(rest.rfind("\n"), rest.rstrip("\r").rfind("\r")) + 1
                chunk, rest = _plain(rest[:end]), rest[end:]
                line += chunk.count("\n")
                if len(rest) > _LONGEST_LINE:
                    raise LimitError(
                        f"{self.name}, line {line}: it has over {_LONGEST_LINE:,} characters. Break it into lines."
                    )
                yield chunk
        except UnicodeDecodeError as error:
            line += _plain(rest + error.object[: error.start].decode(error.encoding, "replace")).count("\n")
            raise InputError(
                f"{self.name}, line {line}: byte 0x{error.object[error.start]:02X} is not valid "
                f"{error.encoding.upper()}. Save the file as UTF-8."
            ) from None
        yield _plain(rest).rstrip("\x1a")  # the mark with which DOS ends a file

    def lines(self) -> Iterator[str]:
        for chunk in filter(None, self.chunks()):
            yield from chunk.removesuffix("\n").split("\n")


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[TextFile]:
    with open_bytes(path, limit) as stream:
        yield TextFile(stream, path.name, limit)


@contextmanager
def open_bytes(path: Path, limit: int) -> Iterator[IO[bytes]]:
    """A seekable stream. The path `-` is standard input, of which no more than `limit` bytes are taken."""
    if "\n" in str(path).strip() or str(path).count("\t") > 2:
        raise InputError(
            "This is a treebank's text, where a file's name is expected. Save it as a file, or wrap it in io.StringIO "
            "to fit or score on it."
        )
    with ExitStack() as files:
        try:
            stream: IO[bytes] = sys.stdin.buffer if str(path) == "-" else files.enter_context(path.open("rb"))
            if not stream.seekable() or stream.tell():
                copy = files.enter_context(SpooledTemporaryFile(64 * _BLOCK_BYTES))
                for block in _bounded(_blocks(stream), path.name, limit):
                    copy.write(block)
                stream = copy
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        yield stream


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_BLOCK_BYTES), b"")


def _bounded(blocks: Iterator[bytes], name: str, limit: int) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        if (size := size + len(block)) > limit:
            raise LimitError(f"{name} holds more than {limit:,} bytes. Split it, or raise IPBP_MAX_FILE_BYTES.")
        yield block


def _plain(text: str) -> str:
    """With `\\n` line ends, and without byte-order marks, of which files joined end to end can each bring one."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?m)^\ufeff+", "", text) if "\ufeff" in text else text
