"""Arrays as safetensors files. A probe's large files are also deflated, which loses nothing and about halves them.

Such a file has one tensor, `deflated`: the bytes that zlib makes of a safetensors file with the arrays themselves.
"""

import zlib

import numpy as np
from safetensors import TensorSpec, deserialize, serialize

from ipbp_core.errors import LimitError
from ipbp_core.tables.probe_data import Arrays

_DEFLATED = "deflated"
_SMOOTH = "log_mass"
"""Smooth curves deflate to a quarter when the second differences of their bits stand in for them."""
_NARROW = (".errors", ".deviations", ".cues", ".summary", ".weights")
"""These are stored in bfloat16 if that loses nothing. numpy has no such type, so in memory they are float32."""
_KINDS = {"F": "float", "I": "int", "U": "uint"}


def plain(arrays: Arrays) -> bytes:
    def stored(name: str, array: np.ndarray) -> tuple[str, np.ndarray]:
        if name.endswith(_NARROW) and array.dtype == np.float32 and not (array.view(np.uint32) & 0xFFFF).any():
            return "bfloat16", (array.view(np.uint32) >> 16).astype(np.uint16)
        return array.dtype.name, array

    held = {name: stored(name, np.asarray(each, order="C")) for name, each in arrays.items()}
    specs = {
        name: TensorSpec(dtype=dtype, shape=x.shape, data_ptr=x.ctypes.data, data_len=x.nbytes)
        for name, (dtype, x) in held.items()
    }
    return bytes(serialize(specs))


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
    def numbers(data: bytes, code: str) -> np.ndarray:
        if code == "BF16":
            return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
        return np.frombuffer(data, _KINDS[code[0]] + code[1:])

    return {name: numbers(x["data"], x["dtype"]).reshape(x["shape"]) for name, x in deserialize(content)}
