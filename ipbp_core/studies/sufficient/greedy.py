"""The greedy order of heads. It follows from the stored densities, and needs no sentence."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.scores import BANDS
from ipbp_core.studies.sufficient.cells import HeadCells


def greedy_order(cells: HeadCells) -> list[int]:
    """Each next head is the one that most raises log det(total) − log det(within) over the heads so far.

    A determinant grows by that of the new head's block in the Schur complement of the chosen ones. So both matrices
    are kept as that complement, and each step looks only at one small block for each head.
    """
    matrices = torch.stack(_total_and_within(cells))
    left = list(cells.places)
    order = []
    while left:
        columns = cells.columns(left)
        total, within = matrices[:, columns[:, :, None], columns[:, None, :]].logdet()
        best = int((total - within).argmax())
        order.append(left.pop(best))
        matrices = _conditioned(matrices, columns[best])
    return order


def _total_and_within(cells: HeadCells) -> tuple[Float[Tensor, "column column"], Float[Tensor, "column column"]]:
    """The scatter about each band's mean, and that about each cell's own. So distance earns a head nothing."""
    within = torch.zeros(cells.size, cells.size, dtype=torch.float64)
    between = torch.zeros_like(within)
    for band in range(BANDS):
        chosen = cells.in_band(band)
        weights = _balanced(cells.counts[chosen], cells.is_arc[chosen])
        apart = cells.means[chosen] - (weights / weights.sum()) @ cells.means[chosen]
        between += apart.T @ (weights[:, None] * apart)
        for scale, weight in zip(cells.scales(chosen), weights, strict=True):
            within += weight * scale
    return within + between, within


def _balanced(counts: Float[Tensor, " cell"], is_arc: Tensor) -> Float[Tensor, " cell"]:
    """A band's no-arc cells together weigh as much as its arcs, which they would otherwise drown."""
    if not is_arc.any():
        return counts / counts.sum()
    return torch.where(is_arc, counts, counts * counts[is_arc].sum() / counts[~is_arc].sum())


def _conditioned(matrices: Float[Tensor, "kind column column"], given: Int[Tensor, " way"]) -> Tensor:
    """The Schur complement: what is left of each matrix once the given columns are known."""
    rows = matrices[:, given]
    explained: Tensor = rows.mT @ torch.linalg.solve(rows[:, :, given], rows)
    return matrices - explained
