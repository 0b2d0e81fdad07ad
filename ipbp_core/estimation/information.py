"""Mutual information between one head's score and the class of a pair, in bits.

Counts may have leading axes, such as one for each shuffle, and the information then has the same.
"""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.tables.measures import Information

_LEAST = 1e-20


def one_against_rest(counts: Float[Tensor, "*copy cls head bin"]) -> Information:
    """I(score; class is l or not) for each class l: the entropy of that question, less its mean over the scores."""
    marginal, priors, posteriors = _shares(counts)
    entropy = _either_way(priors.double()).to(counts) * ((priors > 0) & (priors < 1))
    return _information(entropy, _either_way(posteriors).mul_(marginal).sum(-1))


def overall_information(counts: Float[Tensor, "*copy cls head bin"]) -> Information:
    """I(score; class) = H(class) − H(class | score)."""
    marginal, priors, posteriors = _shares(counts)
    entropy = _surprise(priors).sum(-1, keepdim=True)
    left = (_surprise(posteriors).sum(-3, keepdim=True) * marginal).sum(-1)
    return _information(entropy, left)


def _information(entropy: Float[Tensor, "*copy row"], left: Float[Tensor, "*copy row head"]) -> Information:
    return Information((entropy[..., None] - left).cpu().numpy(), entropy.cpu().numpy())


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
