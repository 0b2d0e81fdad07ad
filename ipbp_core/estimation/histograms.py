"""Linearly binned scores for every offset band, class and head. Counts add, so shards merge."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale, for_float64
from ipbp_core.compute.passes import State
from ipbp_core.scores import BANDS

BINS = 256
_MARGIN = 0.1
_BLOCK_SCORES = 1 << 17


@dataclass(frozen=True)
class Grid:
    """Evenly spaced points for each head, from `low` in steps of `step`."""

    low: Float[Tensor, " head"]
    step: Float[Tensor, " head"]

    @classmethod
    def covering(cls, pilot: Float[Tensor, "pair head"]) -> "Grid":
        low = pilot.amin(0)
        high = pilot.amax(0)
        # A constant head still needs a width that float32 can resolve at its magnitude.
        width = torch.maximum(high - low, 1e-3 * (1 + high.abs()))
        return cls(low - _MARGIN * width, width * (1 + 2 * _MARGIN) / (BINS - 1))

    @classmethod
    def covering_all(cls, pilots: Iterable[Float[Tensor, "pair head"]]) -> "Grid":
        return cls.covering(torch.stack([extreme for pilot in pilots for extreme in pilot.aminmax(dim=0)]))

    def points(self, head: int) -> Float[Tensor, " bin"]:
        return self.low[head] + self.step[head] * torch.arange(BINS, device=self.low.device)

    def to(self, device: torch.device) -> "Grid":
        return Grid(self.low.to(device), self.step.to(device))

    def positions(self, scores: Float[Tensor, "pair head"], out: Tensor | None = None) -> Float[Tensor, "pair head"]:
        """Scores in units of bins. Those beyond the grid lie outside 0 to `BINS - 1`."""
        return torch.sub(scores, self.low, out=out).div_(self.step)


def split_position(positions: Tensor) -> tuple[Tensor, Tensor]:
    """The grid point at or below each position, and the way to the next one. Beyond the grid, its edge."""
    positions = positions.clamp(0, BINS - 1)
    below = positions.floor().clamp_(max=BINS - 2)
    return below.long(), positions.sub_(below)


class Histograms:
    def __init__(self, grid: Grid, classes: int, bands: int = BANDS) -> None:
        device = for_float64(grid.low.device)
        self.grid = grid.to(device)
        heads = len(grid.low)
        # Head by head, so that threads bin side by side, each in a part of the table that fits its cache.
        self._table = torch.zeros(heads, bands, classes, BINS, dtype=torch.float64, device=device)
        self.counts: Float[Tensor, "band cls head bin"] = self._table.permute(1, 2, 0, 3)
        self.overflows = torch.zeros(heads, dtype=torch.int64, device=device)

    def update(
        self, scores: Float[Tensor, "pair head"], classes: Int[Tensor, " pair"], bands: Int[Tensor, " pair"] | int = 0
    ) -> None:
        flat = self._table.flatten(1)
        cells = (bands * self.counts.shape[1] + classes).to(flat.device) * BINS
        rows = max(1, _BLOCK_SCORES * block_scale(flat.device) // scores.shape[1])
        on_cpu = flat.device.type == "cpu"
        for block, offsets in zip(scores.to(flat.device).split(rows), cells.split(rows), strict=True):
            positions = self.grid.positions(block, out=block.new_empty(block.shape[::-1]).T).T
            # Overflows are rare. But to ask a GPU whether there are any would make it wait.
            if not on_cpu or (ends := positions.aminmax())[0] < 0 or ends[1] > BINS - 1:
                self.overflows += ((positions < 0) | (positions > BINS - 1)).sum(1)
            below, fraction = split_position(positions)
            index = below.add_(offsets)
            upper = fraction.double()
            flat[:, 1:].scatter_add_(1, index, upper)
            flat.scatter_add_(1, index, upper.neg_().add_(1))

    def merge(self, other: "Histograms") -> None:
        if not (torch.equal(self.grid.low, other.grid.low) and torch.equal(self.grid.step, other.grid.step)):
            raise ValueError("Histograms merge only when they were binned on the same grid.")
        self.counts += other.counts
        self.overflows += other.overflows

    def state(self) -> State:
        return {"table": self._table, "overflows": self.overflows}

    def restore(self, state: State) -> None:
        self._table.copy_(state["table"])
        self.overflows.copy_(state["overflows"])
