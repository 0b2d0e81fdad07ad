"""Count, sum and sum of outer products of the vectors in each cell. They add, so shards merge."""

from functools import lru_cache

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import for_float64
from ipbp_core.compute.passes import State
from ipbp_core.compute.products import product

_NARROWEST_STRIP = 112
_MOST_STRIPS = 12

_BLOCK_VECTORS = 128


def lower_products(rows: Float[Tensor, "row column"]) -> Float[Tensor, "column column"]:
    """On and below the diagonal it is `rows.T @ rows`. What lies above must not be read."""
    size = rows.shape[1]
    width = max(_NARROWEST_STRIP, -(-size // _MOST_STRIPS))
    products = rows.new_zeros(size, size)
    columns = rows.T if width == _NARROWEST_STRIP else rows.T.contiguous()
    for start in range(0, size, width):
        end = start + width
        products[start:end, :end] = product(columns[start:end], columns[:end].T)
    return products


class Moments:
    """Vectors should come centred near 0. A cell takes memory only once it has a vector."""

    def __init__(self, device: torch.device) -> None:
        self._device = for_float64(device)
        self.counts: dict[int, int] = {}
        self.sums: dict[int, Float[Tensor, " feature"]] = {}
        self.products: dict[int, Float[Tensor, " entry"]] = {}
        """Each symmetric matrix's lower triangle, since they are most of the memory that grows with a treebank."""
        self._waiting: dict[int, Float[Tensor, "pair feature"]] = {}
        """Vectors that are not in the products yet. To add a few takes nearly as long as to add a block."""

    def update(self, vectors: Float[Tensor, "pair feature"], cells: Int[Tensor, " pair"]) -> None:
        vectors = vectors.to(self._device)
        cells = cells.to(self._device)
        present, sizes = (values.tolist() for values in cells.unique(return_counts=True))
        for cell, rows in zip(present, cells.argsort(stable=True).split(sizes), strict=True):
            block = vectors.index_select(0, rows)
            self._add(cell, len(block), block.sum(0), block)

    def merge(self, other: "Moments") -> None:
        self._add_state(other.state())

    def _add(self, cell: int, count: int, total: Tensor, waiting: Tensor) -> None:
        if cell not in self.counts:
            self.counts[cell] = 0
            self.sums[cell] = torch.zeros_like(total, dtype=torch.float64)
            self.products[cell] = self.sums[cell].new_zeros(len(_lower(len(total), self._device)))
            self._waiting[cell] = waiting[:0]
        self.counts[cell] += count
        self.sums[cell] += total
        self._waiting[cell] = torch.cat([self._waiting[cell], waiting]) if len(self._waiting[cell]) else waiting
        if len(self._waiting[cell]) >= _BLOCK_VECTORS:
            self._multiply(cell)

    def _multiply(self, cell: int) -> None:
        """One block is multiplied in float32, at twice the speed. The running sums are float64."""
        block = self._waiting[cell]
        self.products[cell] += lower_products(block).flatten().index_select(0, _lower(block.shape[1], self._device))
        self._waiting[cell] = block.new_zeros(0, block.shape[1])

    def state(self) -> State:
        state = {"counts": torch.tensor(list(self.counts.items()))}
        for part, by_cell in {"sum": self.sums, "product": self.products, "waiting": self._waiting}.items():
            state |= {f"{part}.{cell}": by_cell[cell] for cell in self.counts}
        return state

    def restore(self, state: State) -> None:
        self.counts = {}
        self._add_state(state)

    def _add_state(self, state: State) -> None:
        for cell, count in state["counts"].tolist():
            self._add(cell, count, *(state[f"{part}.{cell}"].to(self._device) for part in ("sum", "waiting")))
            self.products[cell] += state[f"product.{cell}"].to(self._device)

    def mean(self, cell: int) -> Float[Tensor, " feature"]:
        return self.sums[cell] / self.counts[cell]

    def scatter(self, cell: int) -> Float[Tensor, "feature feature"]:
        """The sum of outer products about the cell's own mean."""
        if len(self._waiting[cell]):
            self._multiply(cell)
        size = len(self.sums[cell])
        lower = self.sums[cell].new_zeros(size * size).index_copy_(0, _lower(size, self._device), self.products[cell])
        lower = lower.view(size, size)
        return lower + lower.tril(-1).T - torch.outer(self.sums[cell], self.mean(cell))


@lru_cache(maxsize=2)
def _lower(size: int, device: torch.device) -> Int[Tensor, " entry"]:
    rows, columns = torch.tril_indices(size, size, device=device).unbind()
    return columns.add(rows, alpha=size)
