"""Large products in float32. torch gives them to MKL, which on AMD's processors has half the speed of oneDNN."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import pad

_HAS_CHOICE = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
_LEAST_ROWS = 128
_ROW_STEP = 64


def product(rows: Float[Tensor, "row inner"], matrix: Float[Tensor, "inner column"]) -> Float[Tensor, "row column"]:
    is_plain = rows.device.type == "cpu" and rows.dtype == torch.float32 and not rows.requires_grad
    if not (_HAS_CHOICE and is_plain and len(rows) >= _LEAST_ROWS):
        return rows @ matrix
    # oneDNN compiles and keeps a kernel for each shape, so rows of zeros are added to make the shapes few.
    padded = pad(rows, (0, 0, 0, -len(rows) % _ROW_STEP)) if len(rows) % _ROW_STEP else rows
    result: Tensor = torch.ops.mkldnn._linear_pointwise(padded, matrix.T, None, "none", [], "")
    return result[: len(rows)]
