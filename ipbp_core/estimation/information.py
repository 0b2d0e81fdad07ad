"""Mutual information between one head's score and the class of a pair, in bits."""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.densities import smooth
from ipbp_core.names import DEFAULT_ALPHA, MeasureName

_NO_ENTROPY = 1e-9
_BLOCK_HEADS = 32


@dataclass(frozen=True)
class Information:
    """One measure. Rows are the classes, no-arc last. `positive` has no row for no-arc, and `all` has one row."""

    bits: Float[Tensor, "row head"]
    entropy: Float[Tensor, " row"]
    """Of the variable that each row is about: the most that a head could tell."""

    @property
    def defined(self) -> Tensor:
        """The rows that can be normalised."""
        return self.entropy > _NO_ENTROPY

    @property
    def normalized(self) -> Float[Tensor, "row head"]:
        """The share of the entropy that the head removes, and 0 where there is none to remove."""
        return torch.where(self.defined[:, None], self.bits / self.entropy[:, None], 0.0)


def measure_information(binned: Float[Tensor, "band cls head bin"]) -> dict[MeasureName, Information]:
    blocks = [_measure_block(block) for block in binned.split(_BLOCK_HEADS, 2)]
    measures = {}
    for name, first in blocks[0].items():
        entropy = first.entropy.float().cpu()
        bits = torch.cat([block[name].bits for block in blocks], 1).float().cpu()
        # The bounds hold exactly; this only removes rounding.
        measures[name] = Information(torch.minimum(bits.clamp(min=0), entropy[:, None]), entropy)
    return measures


def mixed(binary: Information, positive: Information, alpha: float) -> Information:
    """α·binary + (1 − α)·positive for a label, and binary for no-arc."""

    def mix(of_binary: Tensor, of_positive: Tensor) -> Tensor:
        return torch.cat([alpha * of_binary[:-1] + (1 - alpha) * of_positive, of_binary[-1:]])

    return Information(mix(binary.bits, positive.bits), mix(binary.entropy, positive.entropy))


def overall_information(counts: Float[Tensor, "cls head bin"]) -> Information:
    """I(score; class) = H(class) + H(score) − H(class, score), on smoothed counts."""
    joint = counts / counts[:, 0].sum()
    entropy = _surprise(joint[:, 0].sum(-1)).sum()
    return Information((entropy + _surprise(joint.sum(0)).sum(-1) - _surprise(joint).sum((0, 2)))[None], entropy[None])


def _measure_block(binned: Float[Tensor, "band cls head bin"]) -> dict[MeasureName, Information]:
    counts = smooth(binned.sum(0))[0]
    binary = one_against_rest(counts)
    positive = one_against_rest(counts[:-1])
    shares = binned[:, :, 0].sum((1, 2)) / binned[:, :, 0].sum()
    within = [(share, one_against_rest(smooth(band)[0])) for share, band in zip(shares, binned, strict=True) if share]
    return {
        "binary": binary,
        "positive": positive,
        "mixed": mixed(binary, positive, DEFAULT_ALPHA),
        "beyond-position": Information(
            torch.stack([share * band.bits for share, band in within]).sum(0),
            torch.stack([share * band.entropy for share, band in within]).sum(0),
        ),
        "all": overall_information(counts),
    }


def one_against_rest(counts: Float[Tensor, "cls head bin"]) -> Information:
    """I(score; class is l or not) for each class l."""
    joint = counts / counts[:, 0].sum()
    marginal = joint.sum(0)
    prior = joint[:, 0].sum(-1)
    entropy = _surprise(prior) + _surprise(1 - prior)
    bits = entropy[:, None] + (_surprise(marginal) - _surprise(joint) - _surprise(marginal - joint)).sum(-1)
    return Information(bits, entropy)


def _surprise(probability: Tensor) -> Tensor:
    """−p·log₂ p, with 0 at p = 0."""
    probability = probability.clamp(min=1e-300)
    return -probability * probability.log() / math.log(2)
