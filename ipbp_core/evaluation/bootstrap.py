"""Bootstrap intervals, and whether they bear out a claim. Whole sentences are drawn, since their errors go together."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

Interval = tuple[float, float]
Verdict = Literal["held", "failed", "not shown"]

RESAMPLES = 1000
_BLOCK = 100


class Bootstrap:
    """The same resamples serve every figure, so the difference of two figures is paired.

    A figure is an array whose first entry is the observed value, and whose others are the resamples'.
    """

    def __init__(self, sentences: int, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.times = np.ones((1 + RESAMPLES * (sentences > 1), sentences), np.uint8)
        """How often each resample holds each sentence."""
        for at in range(1, len(self.times), _BLOCK):
            drawn = random.integers(sentences, size=(_BLOCK, sentences)) + sentences * np.arange(_BLOCK)[:, None]
            self.times[at : at + _BLOCK] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)

    def percent(self, values: Float[np.ndarray, " item"], sentences: Int[np.ndarray, " item"]) -> np.ndarray:
        """The mean of `values` in percent, given each one's sentence. NaN in a resample that holds none."""
        sums = np.stack([np.bincount(sentences, each, self.times.shape[1]) for each in (values, None)], 1)
        totals = np.concatenate([self.times[at : at + _BLOCK] @ sums for at in range(0, len(self.times), _BLOCK)])
        with np.errstate(invalid="ignore"):
            figure: np.ndarray = 100 * totals[:, 0] / totals[:, 1]
        return figure

    def resampled(self, rows: Float[np.ndarray, "sentence ..."]) -> Float[np.ndarray, "resample sentence ..."]:
        """The rows that each resample holds, for a figure that is not a mean."""
        return np.stack([rows.repeat(times, 0) for times in self.times])


def observed(figure: np.ndarray | None, digits: int = 2) -> float | None:
    return None if figure is None or np.isnan(figure[0]) else round(float(figure[0]), digits) + 0.0


def central(figure: np.ndarray | None) -> Interval | None:
    """The central 95% of the resamples, or None if no resample has a value."""
    if figure is None or np.isnan(figure[1:]).all():
        return None
    low, high = np.nanpercentile(figure[1:], [2.5, 97.5])
    return float(low), float(high)


def interval(figure: np.ndarray | None, digits: int = 2) -> Interval | None:
    """`central`, rounded."""
    ends = central(figure)
    return ends and (round(ends[0], digits) + 0.0, round(ends[1], digits) + 0.0)


def verdict(intervals: Sequence[Interval | None], sign: Literal[1, -1] = 1) -> Verdict:
    """Of the claim that each figure has this sign."""
    ends = [sorted(sign * end for end in each) for each in intervals if each]
    if any(high < 0 for _, high in ends):
        return "failed"
    return "held" if ends and len(ends) == len(intervals) and all(low > 0 for low, _ in ends) else "not shown"
