"""Mutual information between one head's score and the class of a pair, in bits.

Counts may have leading axes, such as one for each shuffle, and the information then has the same.
"""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

_NO_ENTROPY = 1e-9
_LEAST = 1e-20


@dataclass(frozen=True)
class Information:
    """One measure. Rows are the classes, no-arc last.

    `positive` and `matched` have no row for no-arc, and `all` has one row.
    """

    bits: Float[Tensor, "*copy row head"]
    entropy: Float[Tensor, "*copy row"]
    """Of the variable that each row is about: the most that a head could tell."""

    @property
    def defined(self) -> Tensor:
        """The rows that can be normalised."""
        return self.entropy > _NO_ENTROPY

    @property
    def normalized(self) -> Float[Tensor, "*copy row head"]:
        """The share of the entropy that the head removes, and 0 where there is none to remove."""
        return torch.where(self.defined[..., None], self.bits / self.entropy[..., None], 0.0)

    def bounded(self) -> "Information":
        """In float32, and from 0 to the entropy. Those bounds hold exactly, so this only removes rounding."""
        entropy = self.entropy.float().cpu()
        return Information(torch.minimum(self.bits.float().cpu().clamp(min=0), entropy[..., None]), entropy)


def one_against_rest(counts: Float[Tensor, "*copy cls head bin"]) -> Information:
    """I(score; class is l or not) for each class l: the entropy of that question, less its mean over the scores."""
    marginal, priors, posteriors = _shares(counts)
    entropy = _either_way(priors.double()).to(counts) * ((priors > 0) & (priors < 1))
    return Information(entropy[..., None] - _either_way(posteriors).mul_(marginal).sum(-1), entropy)


def overall_information(counts: Float[Tensor, "*copy cls head bin"]) -> Information:
    """I(score; class) = H(class) − H(class | score)."""
    marginal, priors, posteriors = _shares(counts)
    entropy = _surprise(priors).sum(-1, keepdim=True)
    left = (_surprise(posteriors).sum(-3, keepdim=True) * marginal).sum(-1)
    return Information(entropy[..., None] - left, entropy)


def mixed(binary: Information, positive: Information, alpha: float) -> Information:
    """α·binary + (1 − α)·positive for a label, and binary for no-arc."""

    def mix(of_binary: Tensor, of_positive: Tensor) -> Tensor:
        return torch.cat([alpha * of_binary[..., :-1, :] + (1 - alpha) * of_positive, of_binary[..., -1:, :]], -2)

    entropy = mix(binary.entropy[..., None], positive.entropy[..., None])[..., 0]
    return Information(mix(binary.bits, positive.bits), entropy)


def _shares(counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """P(bin), P(class) and P(class | bin). With no counts at all, each is 0."""
    by_bin = counts.sum(-3, keepdim=True)
    by_class = counts[..., 0, :].sum(-1)
    total = by_class.sum(-1, keepdim=True).clamp(min=_LEAST)
    return by_bin / total[..., None, None], by_class / total, counts / by_bin.clamp(min=_LEAST)


def _surprise(probability: Tensor) -> Tensor:
    """−p·log₂ p, with 0 at p = 0."""
    return probability.clamp(min=_LEAST).log2_().mul_(probability).neg_()


def _either_way(probability: Tensor) -> Tensor:
    """The entropy of a yes or a no, in a form that keeps its digits for a rare class in float32."""
    minus = probability.clamp(max=1 - torch.finfo(probability.dtype).eps).neg_()
    return _surprise(probability).addcmul_(minus.log1p(), minus.add_(1), value=-1 / math.log(2))
