"""Batches of tensors that wait in a temporary file, since together they would be a fit's largest need of memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import accumulate
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

from safetensors.torch import load, save
from torch import Tensor

from ipbp_core.errors import StorageError

_IN_MEMORY_BYTES = 32_000_000


@contextmanager
def temporary_file() -> Iterator[IO[bytes]]:
    """A small one stays in memory."""
    file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # on a full disk, closing fails as the last write did
            file.close()


class Spool:
    """They come back on the processor, in order, and as often as they are asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        for start, size in zip(accumulate(self._sizes, initial=0), self._sizes, strict=False):
            self._file.seek(start)
            yield load(self._file.read(size))

    def append(self, tensors: Mapping[str, Tensor]) -> None:
        try:
            self._file.seek(sum(self._sizes))
            self._sizes.append(self._file.write(save(dict(tensors))))
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot write a temporary file in {gettempdir()}: {error.strerror}. Make room there, or name another "
                "folder in TMPDIR."
            ) from None

    def clear(self) -> None:
        self._sizes = []
