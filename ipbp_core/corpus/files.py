"""A user's file as text, however it was packed and encoded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from ipbp_core.errors import InputError, LimitError
from ipbp_core.settings import Settings

_PACKINGS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: Path) -> str:
    """The file's text with `\\n` line ends. The path `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream:
            return decode_text(stream, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def decode_text(stream: IO[bytes], name: str) -> str:
    limit = Settings.read().max_file_bytes
    data = _bounded(stream, name, limit)
    for signature, unpack in _PACKINGS.items():
        if data.startswith(signature):
            try:
                data = _bounded(unpack(io.BytesIO(data)), name, limit)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise InputError(f"{name} is a damaged compressed file ({error}). Pack or fetch it again.") from None
    # Files joined end to end can each bring a byte-order mark.
    return re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r*\n|\r", "\n", _decode(data, name))).rstrip("\x1a")


def _bounded(stream: Any, name: str, limit: int) -> bytes:
    data = bytearray()
    while block := stream.read(1 << 20):
        data += block
        if len(data) > limit:
            raise LimitError(f"{name} holds more than {limit:,} bytes. Split it, or raise IPBP_MAX_FILE_BYTES.")
    return bytes(data)


def _decode(data: bytes, name: str) -> str:
    if data.startswith(b"PK\x03\x04"):
        raise InputError(f"{name} is a zip archive or an office document. Unpack it, or save it as plain text.")
    encoding = next((each for mark, each in _MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}, line {line}: byte 0x{data[error.start]:02X} is not valid {encoding.upper()}. "
            "Save the file as UTF-8."
        ) from None
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes, so it is not a text file. Save it as UTF-8 text.")
    return text
