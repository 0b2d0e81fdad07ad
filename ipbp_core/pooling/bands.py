"""The densities of one offset band, and the odds that they give each label."""

from collections.abc import Callable
from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import linear, pad

from ipbp_core.estimation.joint import (
    DEGREES_OF_FREEDOM,
    Described,
    JointDensities,
    LowRankShapes,
    Shapes,
    TriangularShapes,
)
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.tables.layout import NO_ARC_KINDS

_NEGLIGIBLE = -60

Distances = Callable[[Float[Tensor, "pair feature"]], Float[Tensor, "pair cell"]]

_ROW_STEP = 64
_MOST_STRIPS = 6
_NARROWEST_STRIP = 16


def log_sum(values: Float[Tensor, "... term"]) -> Float[Tensor, "..."]:
    """As `logsumexp`, which is several times slower where terms underflow, as most do here."""
    if not values.shape[-1]:
        return values.logsumexp(-1)
    top = values.detach().amax(-1)
    return top + (values - top[..., None]).clamp_(min=_NEGLIGIBLE).exp_().sum(-1).log()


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


class Band:
    """The cells of one offset band, on a device."""

    def __init__(
        self, densities: JointDensities[Described], band: int, labels: int, device: torch.device, dtype: torch.dtype
    ) -> None:
        chosen = (densities.cells % densities.bands == band).nonzero()[:, 0]
        self._labels = labels
        self._components = (densities.cells[chosen] // densities.bands).to(device)
        is_arc = densities.cells[chosen] // densities.bands < labels
        self._arcs, self._no_arcs = (side.nonzero()[:, 0].to(device) for side in (is_arc, ~is_arc))
        self._log_weights = (densities.counts.log() - densities.shapes.log_determinants() / 2)[chosen].to(device)
        no_arcs = densities.counts[chosen] * ~is_arc
        centre = (no_arcs / no_arcs.sum().clamp(min=1)) @ densities.means[chosen]
        self.no_arc_mean = centre.to(device)
        self._distances = distances_to(densities.shapes, chosen, (densities.means[chosen] - centre).to(device), dtype)

    def label_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair label"]:
        """log P(l, x) − log P(no-arc, x)."""
        odds = whitened.new_full((len(whitened), self._labels), IMPOSSIBLE)
        odds[:, self._components[self._arcs]] = self._cell_odds(whitened)[:, self._arcs]
        return odds

    def component_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair component"]:
        """The same, followed by that of each kind of no-arc."""
        odds = whitened.new_full((len(whitened), self._labels + len(NO_ARC_KINDS)), IMPOSSIBLE)
        odds[:, self._components] = self._cell_odds(whitened)
        return odds

    def arc_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, " pair"]:
        """The log of all labels' summed odds."""
        return log_sum(self._cell_odds(whitened)[:, self._arcs])

    def _cell_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair cell"]:
        distances = self._distances(whitened - self.no_arc_mean)  # near 0, where bfloat16 rounds least
        power = (DEGREES_OF_FREEDOM + whitened.shape[1]) / 2
        log_joint = self._log_weights - power * torch.log1p(distances / DEGREES_OF_FREEDOM)
        # A tiny treebank can leave a band with no example of no-arc. The odds then give way to the posterior.
        against = log_joint[:, self._no_arcs] if len(self._no_arcs) else log_joint
        return log_joint - log_sum(against)[:, None]
