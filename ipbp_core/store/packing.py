"""Arrays as safetensors files. A probe's large files are also deflated, which loses nothing and about halves them.

Such a file has one tensor, `deflated`: the bytes that zlib makes of a safetensors file with the arrays themselves.
"""

import zlib

import numpy as np
from ml_dtypes import bfloat16
from safetensors import deserialize
from safetensors.numpy import save

from ipbp_core.errors import LimitError
from ipbp_core.tables.probe_data import Arrays

_DEFLATED = "deflated"
_SMOOTH = "log_mass"
"""Smooth curves deflate to a quarter when the second differences of their bits stand in for them."""
_KINDS = {"F": "float", "I": "int", "U": "uint"}


def plain(arrays: Arrays) -> bytes:
    return save({name: np.asarray(each, order="C") for name, each in arrays.items()})


def packed(arrays: Arrays) -> bytes:
    def bends(curves: np.ndarray) -> np.ndarray:
        bits = curves.view(np.int16)
        return np.diff(bits, 2, prepend=np.zeros_like(bits, shape=(*bits.shape[:-1], 2)))

    inner = plain({name: bends(x) if name.endswith(_SMOOTH) else x for name, x in arrays.items()})
    deflater = zlib.compressobj(strategy=zlib.Z_FILTERED)  # it suits numbers, which seldom repeat
    return plain({_DEFLATED: np.frombuffer(deflater.compress(inner) + deflater.flush(), np.uint8)})


def unpacked(content: bytes, limit: int | None = None) -> dict[str, np.ndarray]:
    """A file that is not deflated is read as it is. `limit` is the most bytes that it may grow to."""
    arrays = _loaded(content)
    if _DEFLATED not in arrays:
        return arrays
    inner = zlib.decompressobj().decompress(arrays[_DEFLATED].tobytes(), limit + 1 if limit else 0)
    if limit and len(inner) > limit:
        raise LimitError(f"The probe unpacks to more than {limit:,} bytes, which IPBP_MAX_FILE_BYTES allows.")

    def curves(bends: np.ndarray) -> np.ndarray:
        return bends.cumsum(-1, np.int16).cumsum(-1, np.int16).view(np.float16)

    return {name: curves(x) if name.endswith(_SMOOTH) else x for name, x in _loaded(inner).items()}


def _loaded(content: bytes) -> dict[str, np.ndarray]:
    """safetensors' own reader for numpy does not know bfloat16."""

    def dtype(code: str) -> np.dtype:
        return np.dtype(bfloat16 if code == "BF16" else _KINDS[code[0]] + code[1:])

    return {name: np.frombuffer(x["data"], dtype(x["dtype"])).reshape(x["shape"]) for name, x in deserialize(content)}
