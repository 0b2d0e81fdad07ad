"""A user's file as text, however it was packed and encoded. It is read in pieces, so its size costs no memory."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from ipbp_core.errors import InputError, LimitError

_BLOCK_BYTES = 1 << 18
_LONGEST_LINE = 2_000_000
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
        self._stream, self.name = stream, name
        for _ in _bounded(self._unpacked(), name, limit) if limit else ():
            pass

    def chunks(self) -> Iterator[str]:
        """Runs of whole lines, with `\\n` line ends."""
        rest, lines = "", 0
        for text in self._decoded():
            text = rest + text
            waiting = text[-2:].removeprefix(text[-2:].rstrip("\r"))  # the next block may bring their \n
            text = _plain_ends(text.removesuffix(waiting))
            end = text.rfind("\n") + 1
            whole, rest = text[:end], text[end:] + waiting
            lines += whole.count("\n")
            if len(rest) > _LONGEST_LINE:
                raise LimitError(
                    f"{self.name}, line {lines + 1}: it has over {_LONGEST_LINE:,} characters. Break it into lines."
                )
            yield _unmarked(whole)
        yield _unmarked(_plain_ends(rest)).rstrip("\x1a")

    def lines(self) -> Iterator[str]:
        for chunk in filter(None, self.chunks()):
            yield from chunk.removesuffix("\n").split("\n")

    def _unpacked(self) -> Iterator[bytes]:
        stream = self._stream
        stream.seek(0)
        start = stream.read(10)
        stream.seek(0)
        unpack = next((each for signature, each in _PACKINGS.items() if re.match(signature, start)), None)
        try:
            yield from _blocks(unpack(stream) if unpack else stream)
        except (OSError, EOFError, MemoryError, zlib.error, lzma.LZMAError) as error:
            cause = f"is a damaged compressed file ({error})" if unpack else f"cannot be read ({error})"
            raise InputError(f"{self.name} {cause}. Save or fetch it again.") from None

    def _decoded(self) -> Iterator[str]:
        decoder, encoding, lines = None, "utf-8", 0
        try:
            for block in self._unpacked():
                if decoder is None:
                    encoding = self._encoding(block)
                    decoder = codecs.getincrementaldecoder(encoding)()
                if "\0" in (text := decoder.decode(block)):
                    raise InputError(f"{self.name} holds NUL bytes, so it is not a text file. Save it as UTF-8 text.")
                lines += text.count("\n")
                yield text
            if decoder:
                decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line = lines + error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name}, line {line}: byte 0x{error.object[error.start]:02X} is not valid {encoding.upper()}. "
                "Save the file as UTF-8."
            ) from None

    def _encoding(self, start: bytes) -> str:
        if start.startswith(b"PK\x03\x04"):
            raise InputError(f"{self.name} is a zip archive or an office document. Unpack it, or save it as text.")
        if start[257:263] in (b"ustar\0", b"ustar "):
            raise InputError(f"{self.name} is a tar archive. Unpack it, and give the CoNLL-U file in it.")
        unmarked = "utf-8" if b"\0" not in start[:2] else "utf-16-be" if start[0] == 0 else "utf-16-le"
        return next((each for mark, each in _MARKS.items() if start.startswith(mark)), unmarked)


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[TextFile]:
    """The path `-` is standard input."""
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
        yield TextFile(stream, path.name, limit)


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
