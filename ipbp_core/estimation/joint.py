"""One multivariate Student-t density for each (component, offset band) cell, in closed form from its moments."""

from dataclasses import dataclass
from typing import Generic

import torch
from jaxtyping import Float, Int
from torch import Tensor
from typing_extensions import TypeVar

from ipbp_core.estimation.features import Features, PairFeatures
from ipbp_core.estimation.moments import Moments
from ipbp_core.estimation.shapes import LowRankShapes, Shapes, whitening_of
from ipbp_core.scores import BANDS

DEGREES_OF_FREEDOM = 30
_SHARED_WEIGHT = 250  # how many examples the covariance shared by all labels counts for in each cell
_MIN_EXAMPLES = 3

Described = TypeVar("Described", bound=PairFeatures, default=Features)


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

    @classmethod
    def estimate(cls, features: Described, moments: Moments, labels: int) -> "JointDensities[Described]":
        whitening = whitening_of(_shared_covariance(moments, labels, features.size))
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
            LowRankShapes.nearest(matrices, counts, features.size),
        )


def _shared_covariance(moments: Moments, labels: int, size: int) -> Float[Tensor, "feature feature"]:
    """The covariance within cells, pooled over the real labels."""
    arcs = [cell for cell in moments.counts if cell // BANDS < labels]
    count = sum(moments.counts[cell] for cell in arcs)
    pooled = sum((moments.scatter(cell) for cell in arcs[1:]), moments.scatter(arcs[0])) / count
    # Features have about unit variance. The ridge fades as arcs come to outnumber them.
    ridge = 1e-4 * (pooled.diagonal() + 1) + 0.1 * (size / count) ** 2
    return pooled + ridge.diag()
