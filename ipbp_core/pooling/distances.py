"""Squared Mahalanobis distances from many vectors to some cells. They are nearly all of joint pooling's work."""

from collections.abc import Callable
from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import linear, pad

from ipbp_core.estimation.shapes import LowRankShapes, Shapes, TriangularShapes

Distances = Callable[[Float[Tensor, "pair feature"]], Float[Tensor, "pair cell"]]

_ROW_STEP = 64
_MOST_STRIPS = 6
_NARROWEST_STRIP = 16


def distances_to(
    shapes: Shapes, chosen: Int[Tensor, " cell"], means: Float[Tensor, "cell feature"], dtype: torch.dtype
) -> Distances:
    """They are computed on the device of `means`, with the large products in `dtype`."""
    if not len(chosen):
        return lambda vectors: vectors.new_zeros(len(vectors), 0)
    if isinstance(shapes, LowRankShapes):
        return _LowRank(shapes, chosen, means, dtype)
    return _Triangular(shapes, chosen, means, dtype)


class _LowRank:
    """The plain distance at the cell's scale, corrected along each of the cell's own directions."""

    def __init__(self, shapes: LowRankShapes, chosen: Tensor, means: Tensor, dtype: torch.dtype) -> None:
        variances, directions = (torch.cat(each) for each in zip(*map(shapes.axes, chosen.tolist()), strict=True))
        owners = torch.arange(len(chosen)).repeat_interleave(shapes.ranks[chosen])
        scales = shapes.scales[chosen]
        corrections = torch.zeros(len(owners), len(chosen))
        corrections[torch.arange(len(owners)), owners] = 1 / variances - 1 / scales[owners]
        self._means = means
        self._scales = scales.to(means.device)
        self._corrections = corrections.to(means.device)
        self._directions = directions.to(means.device, dtype)
        self._offsets = -(directions * means.cpu()[owners]).sum(1).to(means.device, dtype)

    def __call__(self, vectors: Tensor) -> Tensor:
        plain = vectors.square().sum(1, keepdim=True) - 2 * vectors @ self._means.T + self._means.square().sum(1)
        along = linear(_rounded(vectors, self._directions.dtype), self._directions, self._offsets)[: len(vectors)]
        return (plain / self._scales + along.float().square() @ self._corrections).clamp(min=0)


class _Triangular:
    """The factors are cut into strips of rows, and each strip needs only the columns up to its last row."""

    def __init__(self, shapes: TriangularShapes, chosen: Tensor, means: Tensor, dtype: torch.dtype) -> None:
        factors = shapes.factors(chosen)
        offsets = -(factors @ means.cpu()[..., None])[..., 0].to(means.device, dtype)
        factors = factors.to(means.device, dtype)
        strips = min(_MOST_STRIPS, -(-factors.shape[1] // _NARROWEST_STRIP))
        edges = [round(strip * factors.shape[1] / strips) for strip in range(strips + 1)]
        self._cells = len(chosen)
        self._dtype = dtype
        self._strips = [
            (factors[:, start:end, :end].flatten(0, 1).clone(), offsets[:, start:end].flatten())
            for start, end in pairwise(edges)
        ]

    def __call__(self, vectors: Tensor) -> Tensor:
        distances = vectors.new_zeros(len(vectors), self._cells)
        rounded = _rounded(vectors, self._dtype)
        for weights, offsets in self._strips:
            residuals = linear(rounded[:, : weights.shape[1]].contiguous(), weights, offsets)
            by_cell = residuals[: len(vectors)].float().view(*distances.shape, -1)
            distances += torch.linalg.vector_norm(by_cell, dim=-1).square()
        return distances


def _rounded(vectors: Tensor, dtype: torch.dtype) -> Tensor:
    """In bfloat16 the CPU compiles and keeps a kernel for each shape, so rows are added to make the shapes few."""
    return vectors if dtype == torch.float32 else pad(vectors.to(dtype), (0, 0, 0, -len(vectors) % _ROW_STEP))
