"""Binned scores, which add up over shards, and the kernel densities and posteriors that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale, for_float64
from ipbp_core.compute.passes import InPlace, State
from ipbp_core.tables.layout import BINS
from ipbp_core.tables.single_heads import Densities

_MARGIN = 0.1
_BLOCK_SCORES = 1 << 17

_MIN_BANDWIDTH = 0.5  # in bins: a narrower kernel falls between the grid points
_LOG_FLOOR = -40.0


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


class Histograms(InPlace):
    """Counts by linear binning: a score is shared between the two grid points beside it."""

    def __init__(self, grid: Grid, classes: int, bands: int = 1) -> None:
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


def smooth(counts: Float[Tensor, "*cell bin"]) -> tuple[Float[Tensor, "*cell bin"], Float[Tensor, "*cell"]]:
    """The counts under a Gaussian kernel of Scott's bandwidth, and those bandwidths in bins."""
    bandwidth = scott_bandwidth(counts)
    return convolved(counts, bandwidth), bandwidth


def scott_bandwidth(counts: Float[Tensor, "*cell bin"], least: float = _MIN_BANDWIDTH) -> Float[Tensor, "*cell"]:
    """σ·n^(-1/5), in bins."""
    n = counts.sum(-1).clamp(min=1)
    bins = torch.arange(counts.shape[-1], dtype=counts.dtype, device=counts.device)
    mean = counts @ bins / n
    # Linear binning keeps the mean, and adds on average a sixth of a squared bin to each sample's variance.
    scatter = counts @ bins.square() - n * mean.square() - n / 6
    return ((scatter / (n - 1).clamp(min=1)).clamp(min=0).sqrt() * n**-0.2).clamp(min=least)


def convolved(
    counts: Float[Tensor, "*cell bin"], bandwidth: Tensor, chosen: Int[Tensor, " cell"] | None = None
) -> Float[Tensor, "*cell bin"]:
    """Convolve each histogram with a Gaussian, keeping its total. `chosen` gives each its row of `bandwidth`."""
    if not counts.numel():
        return counts
    bins = counts.shape[-1]
    # Twice the length keeps the convolution from wrapping around.
    lags = torch.fft.fftfreq(2 * bins, 1 / (2 * bins), dtype=counts.dtype, device=counts.device)
    kernel = torch.fft.rfft(torch.exp((-0.5 * (lags / bandwidth[..., None]).square()).clamp(min=-100)))
    spectrum = torch.fft.rfft(counts, 2 * bins).mul_(kernel if chosen is None else kernel[chosen])
    smoothed: Tensor = torch.fft.irfft(spectrum)[..., :bins].clamp(min=0)
    return smoothed.mul_(counts.sum(-1, keepdim=True) / smoothed.sum(-1, keepdim=True).clamp(min=1e-300))


def estimate_densities(grid: Grid, binned: Float[Tensor, "cls head bin"], overflows: Tensor) -> Densities:
    counts = binned[:, 0].sum(-1).round().cpu()
    smoothed, bandwidths = (torch.stack(parts).cpu() for parts in zip(*map(smooth, binned), strict=True))
    log_mass = (smoothed / counts.clamp(min=1)[:, None, None]).log().clamp(min=_LOG_FLOOR)
    parts = (grid.low, grid.step, log_mass.half(), (bandwidths * grid.step.cpu()).float(), counts.long(), overflows)
    return Densities(*(each.cpu().numpy() for each in parts))
