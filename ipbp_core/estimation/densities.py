"""Gaussian kernel densities from binned scores, and the posteriors that follow by Bayes' rule."""

from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.estimation.histograms import BINS, Grid

_MIN_BANDWIDTH = 0.5  # in bins: a narrower kernel falls between the grid points
_VANISHED = 1e-12  # the mass of a bin below which the data say nothing; the FFT's own error is near 1e-16
_LOG_FLOOR = -40.0


def smooth(counts: Float[Tensor, "*cell bin"]) -> tuple[Float[Tensor, "*cell bin"], Float[Tensor, "*cell"]]:
    """Convolve each histogram with a Gaussian of Scott's bandwidth, σ·n^(-1/5), keeping its total.

    Returns the smoothed counts and the bandwidths in bins.
    """
    total = counts.sum(-1, keepdim=True)
    n = total.clamp(min=1)
    bins = torch.arange(BINS, dtype=counts.dtype, device=counts.device)
    mean = (counts @ bins)[..., None] / n
    # Linear binning keeps the mean, and adds on average a sixth of a squared bin to each sample's variance.
    scatter = (counts @ bins.square())[..., None] - n * mean.square() - n / 6
    bandwidth = ((scatter / (n - 1).clamp(min=1)).clamp(min=0).sqrt() * n**-0.2).clamp(min=_MIN_BANDWIDTH)

    # Twice the length keeps the convolution from wrapping around.
    lags = torch.fft.fftfreq(2 * BINS, 1 / (2 * BINS), dtype=counts.dtype, device=counts.device)
    kernel = torch.exp((-0.5 * (lags / bandwidth).square()).clamp(min=-100))
    smoothed = torch.fft.irfft(torch.fft.rfft(counts, 2 * BINS) * torch.fft.rfft(kernel))[..., :BINS].clamp(min=0)
    return smoothed * total / smoothed.sum(-1, keepdim=True).clamp(min=1e-300), bandwidth[..., 0]


@dataclass(frozen=True)
class Densities:
    """The likelihood f(score | class) of every class and head. No-arc is the last class."""

    grid: Grid
    log_mass: Float[Tensor, "cls head bin"]
    """Log of the class's probability in each bin, in float16, as it is stored."""
    bandwidths: Float[Tensor, "cls head"]
    counts: Int[Tensor, " cls"]
    overflows: Int[Tensor, " head"]

    @classmethod
    def estimate(cls, grid: Grid, binned: Float[Tensor, "cls head bin"], overflows: Tensor) -> "Densities":
        counts = binned[:, 0].sum(-1).round()
        smoothed, bandwidths = (torch.stack(parts).cpu() for parts in zip(*map(smooth, binned), strict=True))
        log_mass = (smoothed / counts.cpu().clamp(min=1)[:, None, None]).log().clamp(min=_LOG_FLOOR)
        grid = grid.to(torch.device("cpu"))
        return cls(grid, log_mass.half(), (bandwidths * grid.step).float(), counts.long().cpu(), overflows.cpu())

    @property
    def priors(self) -> Float[Tensor, " cls"]:
        return self.counts.double() / self.counts.sum()

    def mass(self, head: int) -> Float[Tensor, "cls bin"]:
        return self.log_mass[:, head].double().softmax(-1)

    def posteriors(self, head: int) -> Float[Tensor, "cls bin"]:
        """P(class | score) at the grid points. Where every density vanishes it is the prior."""
        joint = (self.mass(head) + _VANISHED) * self.priors[:, None]
        return joint / joint.sum(0)
