"""One multivariate Student-t density for each (component, offset band) cell, in closed form from its moments.

A cell's scale matrix is (scatter + 250·Σ) / (count + 250), where Σ is the covariance that the labels share.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import torch
from jaxtyping import Float, Int
from torch import Tensor
from typing_extensions import TypeVar

from ipbp_core.estimation.features import Features, PairFeatures
from ipbp_core.estimation.moments import Moments
from ipbp_core.tables.layout import BANDS

_STORED_ENTRIES = 3_600_000
_DIRECTION_LEVELS = 31  # on each side of 0. All 127 would make the deflated directions a third larger
_COUNT_POWER = 0.25
_LEAST_WORTH = 1e-6
_LEAST_VARIANCE = 1e-6

DEGREES_OF_FREEDOM = 30
_SHARED_WEIGHT = 250  # how many examples the covariance shared by all labels counts for in each cell
_MIN_EXAMPLES = 3

Described = TypeVar("Described", bound=PairFeatures, default=Features)


def whitening_of(covariance: Tensor) -> Tensor:
    identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
    inverse: Tensor = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False)
    return inverse


@dataclass(frozen=True)
class LowRankShapes:
    """A cell has one variance in every direction, except in a few that have their own. A fit gives these."""

    scales: Float[Tensor, " cell"]
    ranks: Int[Tensor, " cell"]
    """How many directions each cell has. They follow each other, cell by cell."""
    variances: Float[Tensor, " direction"]
    directions: Int[Tensor, "direction feature"]
    """In 8 bits, at any length. They are made orthonormal again for use, so any rounding gives a valid density."""

    @classmethod
    def nearest(
        cls, matrices: Iterable[Tensor], counts: Int[Tensor, " cell"], size: int, entries: int | None = None
    ) -> "LowRankShapes":
        """All cells share one budget of bytes, and the eigenvectors that are worth most get it.

        One whose variance is r times its cell's median is worth (r − 1 − log r)·count^¼. The rest of a cell's
        directions get their mean variance.
        """
        variances = torch.ones(len(counts), size, dtype=torch.float64)
        directions = torch.zeros(len(counts), size, size, dtype=torch.int8)
        for cell, matrix in enumerate(matrices):
            own, columns = torch.linalg.eigh(matrix.float())  # far finer than the levels that are kept
            variances[cell] = own.cpu().clamp(min=_LEAST_VARIANCE)
            directions[cell] = (_DIRECTION_LEVELS * columns / columns.abs().amax(0)).round().T.cpu()
        ratios = variances / variances.median(1, keepdim=True).values
        worth = (ratios - 1 - ratios.log()) * counts[:, None] ** _COUNT_POWER
        worth.scatter_(1, worth.argmin(1, keepdim=True), -1)  # the scale stands for one direction at least
        kept = torch.zeros(worth.numel(), dtype=torch.bool)
        kept[worth.flatten().argsort(descending=True, stable=True)[: (entries or _STORED_ENTRIES) // size]] = True
        kept = kept.view_as(worth) & (worth > _LEAST_WORTH)
        scales = (variances * ~kept).sum(1) / (~kept).sum(1)
        return cls(scales.float(), kept.sum(1), variances[kept].float(), directions[kept])

    @cached_property
    def _by_cell(self) -> list[tuple[Tensor, Tensor]]:
        ranks = self.ranks.tolist()
        return list(zip(self.variances.split(ranks), self.directions.split(ranks), strict=True))

    def axes(self, cell: int) -> tuple[Float[Tensor, " own"], Float[Tensor, "own feature"]]:
        """The cell's own variances, and their orthonormal directions."""
        variances, directions = self._by_cell[cell]
        return variances, torch.linalg.qr(directions.float().T).Q.T

    def log_determinants(self) -> Float[Tensor, " cell"]:
        own = torch.tensor([variances.log().sum() for variances, _ in self._by_cell])
        return own + (self.directions.shape[1] - self.ranks) * self.scales.log()

    def mapped(
        self, linear: Float[Tensor, "out feature"], chosen: Int[Tensor, " cell"]
    ) -> Iterator[Float[Tensor, "out out"]]:
        """Cell by cell, the scale matrix of a linear map of the vector."""
        plain = linear @ linear.T
        for cell, scale in zip(chosen.tolist(), self.scales[chosen].tolist(), strict=True):
            variances, directions = (each.to(linear.dtype) for each in self.axes(cell))
            along = linear @ directions.T
            yield scale * plain + (along * (variances - scale)) @ along.T


@dataclass(frozen=True)
class TriangularShapes:
    """A cell has a whole lower-triangular factor F, with (FᵀF)⁻¹ as its scale matrix.

    It holds any matrix, as a marginal needs: that of some of the heads, or of the shortlist's few directions.
    """

    diagonals: Float[Tensor, "cell feature"]
    row_scales: Float[Tensor, "cell feature"]
    triangles: Int[Tensor, "cell entry"]
    """The entries below the diagonal, each in units of its row's scale, so that 8 bits can hold them."""

    @classmethod
    def exactly(cls, matrices: Iterable[Tensor]) -> "TriangularShapes":
        diagonals = []
        triangles = []
        for factor in map(whitening_of, matrices):
            rows, columns = torch.tril_indices(len(factor), len(factor), -1)
            diagonals.append(factor.diagonal().float())
            triangles.append(factor[rows, columns].float())
        return cls(torch.stack(diagonals), torch.ones(len(diagonals), len(diagonals[0])), torch.stack(triangles))

    def factors(self, chosen: Int[Tensor, " chosen"]) -> Float[Tensor, "chosen feature feature"]:
        size = self.diagonals.shape[1]
        rows, columns = torch.tril_indices(size, size, -1)
        factors = torch.diag_embed(self.diagonals[chosen])
        factors[:, rows, columns] = self.triangles[chosen] * self.row_scales[chosen][:, rows]
        return factors

    def log_determinants(self) -> Float[Tensor, " cell"]:
        return -2 * self.diagonals.log().sum(1)

    def mapped(
        self, linear: Float[Tensor, "out feature"], chosen: Int[Tensor, " cell"]
    ) -> Iterator[Float[Tensor, "out out"]]:
        """Cell by cell, the scale matrix of a linear map of the vector."""
        for cell in chosen:
            [factor] = self.factors(cell[None]).to(linear.dtype)
            root = torch.linalg.solve_triangular(factor, linear, upper=False, left=False)
            yield root @ root.T


Shapes = LowRankShapes | TriangularShapes


def cell_of(components: Int[Tensor, " pair"], bands: Int[Tensor, " pair"]) -> Int[Tensor, " pair"]:
    return components * BANDS + bands


@dataclass(frozen=True)
class JointDensities(Generic[Described]):
    """Vectors are whitened once by the covariance that all labels share. Means and shapes are those after that step."""

    features: Described
    whitening: Float[Tensor, "feature feature"]
    cells: Int[Tensor, " cell"]
    counts: Int[Tensor, " cell"]
    means: Float[Tensor, "cell feature"]
    shapes: Shapes
    bands: int = BANDS
    """A cell's number is its component times this, plus its band."""

    @classmethod
    def estimate(
        cls, features: Described, moments: Moments, labels: int, bands: int = BANDS, entries: int | None = None
    ) -> "JointDensities[Described]":
        """`entries` is how many numbers the cells' own directions may take between them."""
        whitening = whitening_of(_shared_covariance(moments, labels * bands, features.size))
        shared = _SHARED_WEIGHT * torch.eye(features.size, dtype=torch.float64, device=whitening.device)
        cells = sorted(cell for cell, count in moments.counts.items() if count >= _MIN_EXAMPLES)
        counts = torch.tensor([moments.counts[cell] for cell in cells], dtype=torch.int64)
        matrices = (
            (whitening @ moments.scatter(cell) @ whitening.T + shared) / (moments.counts[cell] + _SHARED_WEIGHT)
            for cell in cells
        )
        means = torch.zeros(len(cells), features.size)
        for index, cell in enumerate(cells):
            means[index] = (whitening @ moments.mean(cell)).cpu()
        return cls(
            features.to(torch.device("cpu")),
            whitening.float().cpu(),
            torch.tensor(cells, dtype=torch.int64),
            counts,
            means,
            LowRankShapes.nearest(matrices, counts, features.size, entries),
            bands,
        )


def _shared_covariance(moments: Moments, arc_cells: int, size: int) -> Float[Tensor, "feature feature"]:
    """The covariance within cells, pooled over the real labels, with a ridge."""
    arcs = [cell for cell in moments.counts if cell < arc_cells]
    count = sum(moments.counts[cell] for cell in arcs)
    pooled = sum((moments.scatter(cell) for cell in arcs[1:]), moments.scatter(arcs[0])) / count
    # Features have about unit variance. The ridge fades as arcs come to outnumber them.
    ridge = 1e-4 * (pooled.diagonal() + 1) + 0.1 * (size / count) ** 2
    return pooled + ridge.diag()
