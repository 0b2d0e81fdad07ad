"""What a word does in its tree, and the directions in any description of words that tell most about it."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.devices import for_float64
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import word_classes

_RIDGE = 0.003
_BLOCK_WORDS = 4096


def roles(tree: Tree, labels: Sequence[str]) -> Float[Tensor, "word role"]:
    """Five groups of indicators, each with a place for every label.

    They are the word's own label if its governor is on the left, the same on the right, the labels of its dependents
    on the left, the same on the right, and its governor's label.
    """
    own = word_classes(tree, labels)
    words = torch.arange(len(own))
    governors = torch.tensor(tree.governors) - 1
    on_the_right = (governors > words).long()
    attached = governors >= 0
    found = torch.zeros(len(own), 5, len(labels))
    found[words, on_the_right, own] = 1
    found[governors[attached], 3 - on_the_right[attached], own[attached]] = 1
    found[words[attached], 4, own[governors[attached]]] = 1
    return found.flatten(1)


def canonical_directions(
    profiles: Float[Tensor, "word profile"], roles: Float[Tensor, "word role"], most: int
) -> Float[Tensor, "profile direction"]:
    """Canonical correlation: the directions of the profile that follow the role most closely, best first.

    Centred profiles have about unit variance along each. There are at most as many as the role has parts that vary.
    """
    device = for_float64(profiles.device)
    roles = roles.to(device, torch.float64)
    roles = (roles - roles.mean(0))[:, roles.amax(0) > roles.amin(0)]
    words, size = profiles.shape
    centre = profiles.mean(0, dtype=torch.float32)
    covariance = roles.new_zeros(size, size)
    cross = roles.new_zeros(size, roles.shape[1])
    for block, own in zip(profiles.split(_BLOCK_WORDS), roles.split(_BLOCK_WORDS), strict=True):
        centred = (block - centre).to(device)
        covariance += centred.T @ centred / words
        cross += centred.T @ own.float() / words

    # With few words for each number in the profile, only a strong ridge keeps the directions from fitting noise.
    ridge = max(_RIDGE, (size / words) ** 2 / 2)
    covariance.diagonal().add_(ridge * (covariance.diagonal() + 1e-6))
    role_covariance = roles.T @ roles / words
    role_covariance.diagonal().add_(_RIDGE)
    root = torch.linalg.cholesky(covariance)
    role_root = torch.linalg.cholesky(role_covariance)
    correlations = torch.linalg.solve_triangular(root, cross, upper=False)
    correlations = torch.linalg.solve_triangular(role_root.T, correlations, upper=True, left=False)
    best = torch.linalg.svd(correlations, full_matrices=False).U[:, :most]
    directions: Tensor = torch.linalg.solve_triangular(root.T, best, upper=True)
    return directions.float().to(profiles.device)
