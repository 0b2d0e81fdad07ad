"""Batches of tensors that wait in a temporary file, since together they would be a fit's largest need of memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

import torch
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
        self._batches: list[tuple[int, dict[str, Tensor]]] = []
        """Where each starts, and its tensors' shapes and types."""
        self._end = 0

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        for start, layout in self._batches:
            self._file.seek(start)
            tensors = {name: torch.empty_like(each, device="cpu") for name, each in layout.items()}
            for each in tensors.values():
                self._file.readinto(_bytes_of(each))  # type: ignore[attr-defined]
            yield tensors

    def append(self, tensors: Mapping[str, Tensor]) -> None:
        try:
            self._file.seek(start := self._end)
            tensors = {name: each.cpu().contiguous() for name, each in tensors.items()}
            self._end += sum(self._file.write(_bytes_of(each)) for each in tensors.values())
            self._batches.append((start, {name: each.to("meta") for name, each in tensors.items()}))
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot write a temporary file in {gettempdir()}: {error.strerror}. Make room there, or name another "
                "folder in TMPDIR."
            ) from None

    def clear(self) -> None:
        self._batches, self._end = [], 0


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.view(-1).view(torch.uint8).numpy().data
