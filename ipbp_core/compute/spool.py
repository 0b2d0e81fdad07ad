"""Batches of tensors that wait in a file, since together they would be a fit's largest need of memory."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import IO

from safetensors.torch import load, save
from torch import Tensor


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
        self._file.seek(sum(self._sizes))
        self._sizes.append(self._file.write(save(dict(tensors))))

    def clear(self) -> None:
        self._sizes = []
