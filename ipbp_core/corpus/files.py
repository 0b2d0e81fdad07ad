"""A user's file as text, however it was packed and encoded. It is read in pieces, so its size costs no memory."""

import bz2
import codecs
import gzip
import io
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

_BLOCK_BYTES = 1 << 18
_CHUNK_CHARACTERS = 1 << 18
_HEADER_BYTES = 512
_LONGEST_LINE = 2_000_000
_BAD_BYTES = 0xDC00
"""A byte that cannot be decoded is read as the lone surrogate this far above it, which no valid text holds."""
_PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class TextFile:
    """It can be read many times, one reading after another. `stream` must be seekable."""

    def __init__(self, stream: IO[bytes], name: str, limit: int | None) -> None:
        self._stream = stream
        self.name = name
        self.size = sum(map(len, _bounded(self.unpacked(), name, limit))) if limit else 0
        """In bytes once unpacked. It is counted only under a limit."""

    def chunks(self) -> Iterator[str]:
        """Runs of whole lines, with `\\n` line ends."""
        line = 1
        after_return = False
        with self._opened() as stream, _as_text(stream, self._encoding(stream)) as text:
            while start := text.read(_CHUNK_CHARACTERS):
                end = text.readline(_LONGEST_LINE + 1)
                raw = start + end
                if after_return:  # the last chunk may have stopped within a \r\r\n
                    raw = re.sub(r"\A\r{0,2}\n", "", raw)
                after_return = raw.endswith("\r")
                chunk = _plain_ends(raw)
                self._require_text(chunk, line, text.encoding)
                line += chunk.count("\n")
                if len(end.rstrip("\r\n")) > _LONGEST_LINE:
                    raise LimitError(
                        f"{self.name}, line {line}: it has over {_LONGEST_LINE:,} characters. Break it into lines."
                    )
                yield _unmarked(chunk).rstrip("\x1a")

    def lines(self) -> Iterator[str]:
        for chunk in filter(None, self.chunks()):
            yield from chunk.removesuffix("\n").split("\n")

    def start(self) -> bytes:
        with self._opened() as stream:
            return stream.read(_HEADER_BYTES)

    def unpacked(self) -> Iterator[bytes]:
        with self._opened() as stream:
            yield from _blocks(stream)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        stream = self._stream
        unpack = None
        try:
            stream.seek(0)
            start = stream.read(10)
            stream.seek(0)
            unpack = next((each for signature, each in _PACKINGS.items() if re.match(signature, start)), None)
            yield unpack(stream) if unpack else stream
        except (
            OSError,
            EOFError,
            MemoryError,
            zlib.error,
            lzma.LZMAError,
            zipfile.BadZipFile,
            tarfile.TarError,
        ) as error:
            cause = f"is a damaged compressed file ({error})" if unpack else f"cannot be read ({error})"
            raise InputError(f"{self.name} {cause}. Save or fetch it again.") from None

    def _require_text(self, chunk: str, first_line: int, encoding: str) -> None:
        try:
            chunk.encode()
        except UnicodeEncodeError as error:
            line = first_line + chunk.count("\n", 0, error.start)
            byte = ord(chunk[error.start]) - _BAD_BYTES
            raise InputError(
                f"{self.name}, line {line}: byte 0x{byte:02X} is not valid {encoding.upper()}. Save the file as UTF-8."
            ) from None
        if "\0" in chunk:
            raise InputError(f"{self.name} holds NUL bytes, so it is not a text file. Save it as UTF-8 text.")

    def _encoding(self, stream: IO[bytes]) -> str:
        start = stream.read(_HEADER_BYTES)
        stream.seek(0)
        if is_zip(start):
            raise InputError(f"{self.name} is a zip archive or an office document. Unpack it, or save it as text.")
        if is_tar(start):
            raise InputError(f"{self.name} is a tar archive. Unpack it, and give the CoNLL-U file in it.")
        unmarked = "utf-8" if b"\0" not in start[:2] else "utf-16-be" if start[0] == 0 else "utf-16-le"
        return next((each for mark, each in _MARKS.items() if start.startswith(mark)), unmarked)


def is_zip(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04")


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ")


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[TextFile]:
    with open_bytes(path, limit) as stream:
        yield TextFile(stream, path.name, limit)


@contextmanager
def open_bytes(path: Path, limit: int) -> Iterator[IO[bytes]]:
    """A seekable stream. The path `-` is standard input, of which no more than `limit` bytes are taken."""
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


@contextmanager
def _as_text(stream: IO[bytes], encoding: str) -> Iterator[io.TextIOWrapper]:
    """It finds every kind of line end and translates none, since it would take `\\r\\r\\n` for two."""
    text = io.TextIOWrapper(stream, encoding, errors="ipbp-mark", newline="")
    try:
        yield text
    finally:
        if not text.closed:
            text.detach()  # otherwise it closes the stream, which is read again


def _mark_bad_byte(error: UnicodeError) -> tuple[str, int]:
    """As `surrogateescape`, which cannot mark the low bytes of UTF-16. Raising would lose the byte's line."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return chr(_BAD_BYTES + error.object[error.start]), error.end


codecs.register_error("ipbp-mark", _mark_bad_byte)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_BLOCK_BYTES), b"")


def _bounded(blocks: Iterator[bytes], name: str, limit: int) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        if (size := size + len(block)) > limit:
            raise LimitError(f"{name} holds more than {limit:,} bytes. Split it, or raise IPBP_MAX_FILE_BYTES.")
        yield block


def _plain_ends(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _unmarked(text: str) -> str:
    """Files joined end to end can each bring a byte-order mark."""
    return re.sub(r"(?m)^\ufeff+", "", text) if "\ufeff" in text else text
