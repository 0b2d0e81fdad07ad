"""The linear correction of refined pooling: a logistic regression over each word's governors and labels.

A label's score is a multiple of the joint densities' own, plus a linear map of the arc's inputs. The map is one matrix
that all offset bands share, plus one for each band. With several treebanks, each has one more.
The loss is convex, so there is one best fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from math import prod
from typing import IO

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from ipbp_core.compute.passes import State
from ipbp_core.compute.products import product
from ipbp_core.compute.spool import Spool
from ipbp_core.estimation.joint import whitening_of
from ipbp_core.pausing import pause

# The penalty is on the summed loss, and so acts as a prior: few sentences leave the densities' scores as they are.
_PENALTY = 300
_BAND_FREEDOM = 0.45  # a band's own weights are this much smaller than shared ones, for the same penalty
_TREEBANK_FREEDOM = 0.6
_TREEBANK_BAND_FREEDOM = 8
_CONSTANT_FREEDOM = 3
_SCALE_FREEDOM = 0.5
_RIDGE = 0.1
_LEAST_VARIANCE = 1e-3
_STEPS = 20
_LEVELS = 31  # on each side of 0
_NEGLIGIBLE = -40


@dataclass(frozen=True)
class Correction:
    scale: Float[Tensor, ""]
    weights: Float[Tensor, "band input label"]
    """In float16, as they are stored."""
    own_steps: Float[Tensor, " own"] | None = None
    own: Int[Tensor, "treebank own label"] | None = None
    """Each treebank's weights, in 8 bits: for each input, and then for each band's constant."""

    def by_cell(self) -> Float[Tensor, "cell input label"]:
        """A cell is a band of one treebank. Its number is the treebank's times the bands, plus the band's."""
        weights = self.weights.float()
        return (
            weights
            if self.own is None or self.own_steps is None
            else _by_cell(weights, self.own * self.own_steps[:, None])
        )


def _by_cell(weights: Float[Tensor, "band input label"], own: Float[Tensor, "treebank own label"]) -> Tensor:
    of_inputs, of_bands = own.tensor_split([-len(weights)], 1)
    cells = weights + of_inputs[:, None]
    cells[:, :, -1] += of_bands
    return cells.flatten(0, 1)


@dataclass(frozen=True)
class Contest:
    """Some words' likeliest arcs, sorted by the cells of `Correction.by_cell`. Each word's gold arc is among them."""

    inputs: Float[Tensor, "arc input"]
    """The last is always 1."""
    evidence: Float[Tensor, "arc label"]
    allowed: Bool[Tensor, "cell label"]
    cell_sizes: Int[Tensor, " cell"]
    words: Int[Tensor, " arc"]
    gold: Int[Tensor, "2 word"]
    """The arc and the label."""

    def slopes(self, scale: float, weights: Float[Tensor, "cell input label"], into: Tensor) -> tuple[float, float]:
        """The loss and its slope along the scale. The slopes along the weights are added `into` a tensor like them."""
        sizes = self.cell_sizes.tolist()
        inputs, evidence = self.inputs.float().split(sizes), self.evidence.float()
        scores = scale * evidence
        for own, rows, matrix, allowed in zip(scores.split(sizes), inputs, weights, self.allowed, strict=True):
            own.add_(product(rows, matrix)).masked_fill_(~allowed, -torch.inf)
        tops = scores.new_full(self.gold.shape[1:], -torch.inf).scatter_reduce_(0, self.words, scores.amax(1), "amax")
        scores -= tops[self.words, None]
        gold = tuple(self.gold)
        reached = scores[gold].sum()
        shares = scores.clamp_(min=_NEGLIGIBLE).exp_()
        totals = torch.zeros_like(tops).index_add_(0, self.words, shares.sum(1))
        shares /= totals[self.words, None]
        shares[gold] -= 1
        for slope, rows, own in zip(into, inputs, shares.split(sizes), strict=True):
            slope += (own.T @ rows).T
        return float(totals.log().sum() - reached), float(shares.flatten() @ evidence.flatten())


class Contests:
    def __init__(self, file: IO[bytes]) -> None:
        self._spool = Spool(file)

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Contest]:
        return (Contest(**each) for each in self._spool)

    def append(self, contest: Contest) -> None:
        self._spool.append(vars(contest))

    def state(self) -> State:
        return {f"{index}.{name}": part for index, each in enumerate(self) for name, part in vars(each).items()}

    def restore(self, state: State) -> None:
        names = [each.name for each in fields(Contest)]
        self._spool.clear()
        for index in range(len(state) // len(names)):
            self.append(Contest(*(state[f"{index}.{name}"] for name in names)))


def fit_correction(contests: Contests, treebanks: int = 1) -> Correction:
    """By L-BFGS on whitened inputs, without which it would need many times the steps."""
    from scipy.optimize import minimize  # slow to import, and parsing does not need it

    whitening = _whitening(contests)
    words = sum(each.gold.shape[1] for each in contests)
    cells, labels = next(iter(contests)).allowed.shape
    bands = cells // treebanks
    shapes = [(1 + bands, len(whitening), labels), (treebanks * (treebanks > 1), len(whitening) + bands, labels)]
    own_whitening = torch.block_diag(_TREEBANK_FREEDOM * whitening, _TREEBANK_BAND_FREEDOM * torch.eye(bands))

    def unpacked(point: Tensor) -> tuple[Tensor, Tensor | None]:
        shared, own = map(Tensor.view, point.split(list(map(prod, shapes))), shapes)
        return whitening @ (shared[0] + _BAND_FREEDOM * shared[1:]), own_whitening @ own if len(own) else None

    def by_cell(point: Tensor) -> Tensor:
        weights, own = unpacked(point)
        return weights if own is None else _by_cell(weights, own)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        pause()
        scale = 1 + _SCALE_FREEDOM * float(point[0])
        weights, pull_back = torch.func.vjp(by_cell, torch.from_numpy(point[1:]).float())[:2]
        slopes = torch.zeros_like(weights)
        loss, along_scale = np.sum([each.slopes(scale, weights, slopes) for each in contests], 0)
        pull = np.append(point[0], _PENALTY * point[1:])
        slope = np.append(_SCALE_FREEDOM * along_scale, pull_back(slopes)[0].numpy()) + pull
        return (loss + (pull * point).sum() / 2) / words, slope / words

    start = np.zeros(1 + sum(map(prod, shapes)))
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    scale = torch.tensor(1 + _SCALE_FREEDOM * float(best[0]))
    weights, own = unpacked(torch.from_numpy(best[1:]).float())
    if own is None:
        return Correction(scale, weights.half())
    steps = (own.abs().amax((0, 2)) / _LEVELS).clamp(min=torch.finfo(torch.float32).tiny)
    return Correction(scale, weights.half(), steps, (own / steps[:, None]).round().to(torch.int8))


def _whitening(contests: Contests) -> Float[Tensor, "input input"]:
    """It centres the inputs too, by way of the last, which is constant."""
    size = next(iter(contests)).inputs.shape[1]
    products = torch.zeros(size, size, dtype=torch.float64)
    for each in contests:
        rows = each.inputs[::3].float()
        products += rows.T @ rows
    mean = products[-1, :-1] / products[-1, -1]
    covariance = products[:-1, :-1] / products[-1, -1] - mean.outer(mean)
    matrix = whitening_of(covariance + (_RIDGE * covariance.diagonal() + _LEAST_VARIANCE).diag()).T
    whole: Tensor = torch.block_diag(matrix, matrix.new_tensor(_CONSTANT_FREEDOM))
    whole[-1, :-1] = -mean @ matrix
    return whole.float()
