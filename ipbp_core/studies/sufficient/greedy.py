"""The greedy order of heads. It follows from the stored densities, and needs no sentence."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.errors import InputError
from ipbp_core.scores import BANDS
from ipbp_core.studies.sufficient.cells import HeadCells


def greedy_order(cells: HeadCells) -> list[int]:
    """Each next head is the one that most raises log det(total) − log det(within) over the heads so far.

    That is summed over the offset bands, each weighted by its arcs. A determinant grows by that of the new head's block
    in the Schur complement of the chosen ones. So the matrices are kept as that complement, and each step looks only at
    one small block for each head.
    """
    bands = [chosen for chosen in map(cells.in_band, range(BANDS)) if cells.is_arc[chosen].any()]
    if not bands:
        raise InputError("This probe was fitted on too few arcs to put its heads in order. Fit it on more sentences.")
    arcs = torch.stack([cells.counts[chosen][cells.is_arc[chosen]].sum() for chosen in bands])
    matrices = torch.stack([_total_and_within(cells, chosen) for chosen in bands], 1)
    left = list(cells.places)
    order = []
    while left:
        columns = cells.columns(left)
        total, within = matrices[..., columns[:, :, None], columns[:, None, :]].logdet()
        best = int((arcs @ (total - within)).argmax())
        order.append(left.pop(best))
        matrices = _conditioned(matrices, columns[best])
    return order


def _total_and_within(cells: HeadCells, band: Int[Tensor, " cell"]) -> Float[Tensor, "kind column column"]:
    """The scatter about the band's mean, and that about each cell's own. So distance earns a head nothing."""
    weights = _balanced(cells.counts[band], cells.is_arc[band])
    apart = cells.means[band] - (weights / weights.sum()) @ cells.means[band]
    within = torch.zeros(cells.size, cells.size, dtype=torch.float64)
    for scale, weight in zip(cells.scales(band), weights, strict=True):
        within += weight * scale
    return torch.stack([within + apart.T @ (weights[:, None] * apart), within])


def _balanced(counts: Float[Tensor, " cell"], is_arc: Tensor) -> Float[Tensor, " cell"]:
    """A band's no-arc cells together weigh as much as its arcs, which they would otherwise drown."""
    return torch.where(is_arc, counts, counts * counts[is_arc].sum() / counts[~is_arc].sum())


def _conditioned(matrices: Float[Tensor, "kind band column column"], given: Int[Tensor, " way"]) -> Tensor:
    """The Schur complement: what is left of each matrix once the given columns are known."""
    rows = matrices[..., given, :]
    explained: Tensor = rows.mT @ torch.linalg.solve(rows[..., given], rows)
    return matrices - explained
