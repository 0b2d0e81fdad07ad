"""The vector that joint pooling sees for a pair of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import for_float64
from ipbp_core.scores import AttentionScores, Pairs, visible_mask

MAX_HEADS = 288
"""Memory and time grow with the square of the vector, so a larger model gives only its most informative heads."""

PROFILE_PARTS = 6
"""How many numbers a word's profile has for each head."""

_SUMMARY_SIZE = 24
_SUMMARY_RIDGE = 0.01


class PairFeatures(Protocol):
    """Anything that describes a pair of words by one vector, so that the joint estimator can be fitted on it."""

    @property
    def size(self) -> int: ...

    def to(self, device: torch.device) -> Self: ...

    def vectors(self, sentence: Float[Tensor, "word ..."], pairs: Pairs, /) -> Float[Tensor, "pair feature"]:
        """`sentence` has a row for ROOT and one for each word. Each feature is near 0, with about unit variance."""
        ...


@dataclass(frozen=True)
class Features:
    """Each head's score from dependent to governor, the same from governor to dependent, and a summary of each word."""

    heads: Int[Tensor, " kept"]
    centre: Float[Tensor, " kept"]
    spread: Float[Tensor, " kept"]
    profile_centre: Float[Tensor, " profile"]
    summary: Float[Tensor, "profile summary"]
    visible: bool = False
    """Whether it is given visible scores. A pair then has one score in each head, and not two."""

    @classmethod
    def choose(
        cls,
        pilot: Sequence[AttentionScores],
        classes: Int[Tensor, " word"],
        information: Float[Tensor, " head"],
        *,
        visible: bool = False,
    ) -> "Features":
        """From a pilot sample, the labels of its words, and each head's mutual information with the class."""
        heads = information.argsort(descending=True, stable=True)[:MAX_HEADS].sort().values.to(pilot[0].device)
        kept = [scores[..., heads] for scores in pilot]
        spread, centre = torch.std_mean(torch.cat([scores.flatten(0, 1) for scores in kept]), 0)
        spread = spread.clamp(min=1e-6)
        profiles = torch.cat([(_visible_profiles if visible else _profiles)(scores)[1:] for scores in kept])
        summary = _discriminants(profiles - profiles.mean(0), classes)
        return cls(heads, centre, spread, profiles.mean(0), summary.float().to(profiles.device), visible)

    @property
    def ways(self) -> int:
        """How many scores a pair has in each head."""
        return 1 if self.visible else 2

    @property
    def size(self) -> int:
        return self.ways * len(self.heads) + 2 * self.summary.shape[1]

    def to(self, device: torch.device) -> "Features":
        moved: dict[str, Any] = {name: x.to(device) for name, x in vars(self).items() if isinstance(x, Tensor)}
        return replace(self, **moved)

    def vectors(self, scores: AttentionScores, pairs: Pairs) -> Float[Tensor, "pair feature"]:
        if len(self.heads) < scores.shape[-1]:
            scores = scores[..., self.heads]
        profiles = _visible_profiles(scores) if self.visible else _profiles(scores)
        words = (profiles - self.profile_centre) @ self.summary
        scores = (scores - self.centre) / self.spread
        flat = scores.flatten(0, 1)
        ends = (pairs.dependents, pairs.governors)
        own = [flat.index_select(0, query * len(scores) + key) for query, key in (ends, ends[::-1])[: self.ways]]
        return torch.cat([*own, *(words.index_select(0, end) for end in ends)], 1)


def _profiles(scores: AttentionScores) -> Float[Tensor, "word profile"]:
    """For each head, a word's score with itself, to and from ROOT, and its row's and column's overall level."""
    own = [scores.diagonal().T, scores[:, 0], scores[0]]
    return torch.cat([*own, scores.logsumexp(1), scores.mean(1), scores.mean(0)], 1)


def _visible_profiles(scores: AttentionScores) -> Float[Tensor, "word profile"]:
    """For each head, a word's score with itself, ROOT and the word before, and its level as a query and as a key."""
    earlier = visible_mask(scores)
    later = earlier.transpose(0, 1)
    words = torch.arange(len(scores), device=scores.device)
    own = [scores.diagonal().T, scores[:, 0], scores[words, (words - 1).clamp(min=0)]]
    means = [(scores * side).sum(1) / side.sum(1) for side in (earlier, later)]
    return torch.cat([*own, scores.masked_fill(~earlier, -torch.inf).logsumexp(1), *means], 1)


def _discriminants(profiles: Float[Tensor, "word profile"], classes: Int[Tensor, " word"]) -> Tensor:
    """Fisher's linear discriminants: the directions along which the words' labels differ most."""
    profiles = profiles.to(for_float64(profiles.device)).double()
    classes = classes.to(profiles.device).unique(return_inverse=True)[1]
    sizes = classes.bincount()[:, None]
    means = profiles.new_zeros(len(sizes), profiles.shape[1]).index_add_(0, classes, profiles) / sizes
    residuals = profiles - means[classes]
    # With few words for each number in the profile, only a strong ridge keeps the directions from fitting noise.
    ridge = max(_SUMMARY_RIDGE, (profiles.shape[1] / len(profiles)) ** 2 / 2) * (profiles.square().mean(0) + 1e-6)
    root = torch.linalg.cholesky(residuals.T @ residuals / len(profiles) + ridge.diag())
    between = torch.linalg.solve_triangular(root, (means * sizes.sqrt()).T, upper=False)
    directions = torch.linalg.svd(between, full_matrices=False).U[:, : min(_SUMMARY_SIZE, len(sizes) - 1)]
    discriminants: Tensor = torch.linalg.solve_triangular(root.T, directions, upper=True)
    return discriminants
