"""One multivariate Student-t density for each (component, offset band) cell, in closed form from its moments."""

import math
from dataclasses import dataclass
from typing import Generic

import torch
from jaxtyping import Float, Int
from torch import Tensor
from typing_extensions import TypeVar

from ipbp_core.estimation.features import Features, PairFeatures
from ipbp_core.estimation.moments import Moments
from ipbp_core.scores import BANDS

DEGREES_OF_FREEDOM = 30
_SHARED_WEIGHT = 1000  # how many examples the covariance shared by all labels counts for in each cell
_MIN_EXAMPLES = 3

Described = TypeVar("Described", bound=PairFeatures, default=Features)


def cell_of(components: Int[Tensor, " pair"], bands: Int[Tensor, " pair"]) -> Int[Tensor, " pair"]:
    return components * BANDS + bands


@dataclass(frozen=True)
class JointDensities(Generic[Described]):
    """Vectors are whitened once by the shared covariance, and again by each cell's own lower-triangular factor.

    After the first step a factor is near the identity, so 8 bits hold each entry below its diagonal. That keeps a
    probe small, and a triangular matrix with a positive diagonal is a valid factor however it is rounded.
    """

    features: Described
    whitening: Float[Tensor, "feature feature"]
    cells: Int[Tensor, " cell"]
    counts: Int[Tensor, " cell"]
    means: Float[Tensor, "cell feature"]
    diagonals: Float[Tensor, "cell feature"]
    row_scales: Float[Tensor, "cell feature"]
    triangles: Int[Tensor, "cell entry"]

    @classmethod
    def estimate(cls, features: Described, moments: Moments, labels: int) -> "JointDensities[Described]":
        size = features.size
        whitening = whitening_of(_shared_covariance(moments, labels, size))
        identity = torch.eye(size, dtype=torch.float64, device=whitening.device)
        cells = sorted(cell for cell, count in moments.counts.items() if count >= _MIN_EXAMPLES)
        means, diagonals, row_scales = (torch.zeros(len(cells), size) for _ in range(3))
        triangles = torch.zeros(len(cells), math.comb(size, 2), dtype=torch.int8)
        rows, columns = torch.tril_indices(size, size, -1)
        for index, cell in enumerate(cells):
            scatter = whitening @ moments.scatter(cell) @ whitening.T
            factor = whitening_of((scatter + _SHARED_WEIGHT * identity) / (moments.counts[cell] + _SHARED_WEIGHT)).cpu()
            means[index] = (whitening @ moments.mean(cell)).cpu()
            diagonals[index] = factor.diagonal()
            row_scales[index] = factor.tril(-1).abs().amax(1).clamp(min=1e-12) / 127
            triangles[index] = (factor / row_scales[index, :, None])[rows, columns].round()
        return cls(
            features.to(torch.device("cpu")),
            whitening.float().cpu(),
            torch.tensor(cells, dtype=torch.int64),
            torch.tensor([moments.counts[cell] for cell in cells], dtype=torch.int64),
            means,
            diagonals,
            row_scales,
            triangles,
        )

    def factors(self, chosen: Int[Tensor, " chosen"]) -> Float[Tensor, "chosen feature feature"]:
        """For each chosen cell, the F with ‖F(x − mean)‖² as the squared Mahalanobis distance of a whitened x."""
        size = self.features.size
        rows, columns = torch.tril_indices(size, size, -1)
        factors = torch.diag_embed(self.diagonals[chosen])
        factors[:, rows, columns] = self.triangles[chosen] * self.row_scales[chosen][:, rows]
        return factors


def _shared_covariance(moments: Moments, labels: int, size: int) -> Float[Tensor, "feature feature"]:
    """The covariance within cells, pooled over the real labels."""
    arcs = [cell for cell in moments.counts if cell // BANDS < labels]
    count = sum(moments.counts[cell] for cell in arcs)
    pooled = sum((moments.scatter(cell) for cell in arcs[1:]), moments.scatter(arcs[0])) / count
    # Features have about unit variance. The ridge fades as arcs come to outnumber them.
    ridge = 1e-4 * (pooled.diagonal() + 1) + 0.1 * (size / count) ** 2
    return pooled + ridge.diag()


def whitening_of(covariance: Tensor) -> Tensor:
    identity = torch.eye(len(covariance), dtype=covariance.dtype, device=covariance.device)
    inverse: Tensor = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False)
    return inverse
