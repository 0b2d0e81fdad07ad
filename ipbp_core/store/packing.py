"""A probe's large files are deflated, which loses nothing and about halves them.

Such a file has one tensor, `deflated`: the bytes that zlib makes of a safetensors file with the tensors themselves.
"""

import zlib
from collections.abc import Mapping

import torch
from safetensors.torch import load, save
from torch import Tensor

from ipbp_core.errors import LimitError

_DEFLATED = "deflated"
_SMOOTH = "log_mass"
"""Smooth curves deflate to a quarter when the second differences of their bits stand in for them."""


def packed(tensors: Mapping[str, Tensor]) -> bytes:
    def bends(curves: Tensor) -> Tensor:
        bits = curves.view(torch.int16)
        return bits.diff(2, prepend=bits.new_zeros(*bits.shape[:-1], 2))

    inner = save({name: bends(x) if name.endswith(_SMOOTH) else x for name, x in tensors.items()})
    deflater = zlib.compressobj(strategy=zlib.Z_FILTERED)  # it suits numbers, which seldom repeat
    deflated = bytearray(deflater.compress(inner) + deflater.flush())
    return save({_DEFLATED: torch.frombuffer(deflated, dtype=torch.uint8)})


def unpacked(content: bytes, limit: int | None = None) -> dict[str, Tensor]:
    """A file that is not deflated is read as it is. `limit` is the most bytes that it may grow to."""
    tensors = load(content)
    if _DEFLATED not in tensors:
        return tensors
    inner = zlib.decompressobj().decompress(tensors[_DEFLATED].numpy().tobytes(), limit + 1 if limit else 0)
    if limit and len(inner) > limit:
        raise LimitError(f"The probe unpacks to more than {limit:,} bytes, which IPBP_MAX_FILE_BYTES allows.")

    def curves(bends: Tensor) -> Tensor:
        return bends.cumsum(-1, dtype=torch.int16).cumsum(-1, dtype=torch.int16).view(torch.float16)

    return {name: curves(x) if name.endswith(_SMOOTH) else x for name, x in load(inner).items()}
