"""What words' profiles tell of their roles, by canonical correlation and by linear discriminants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.devices import for_float64
from ipbp_core.compute.products import product
from ipbp_core.estimation.moments import lower_products

_RIDGE = 0.003
_RARE_ROLE = 20
_LEAST_VARIANCE = 1e-4
_NO_CORRELATION = 1e-3
_CONSTANT = 1e-9
BLOCK_WORDS = 4096


@dataclass(frozen=True)
class Discriminant:
    """Each class's log likelihood, up to a constant, if all are Gaussians with one covariance."""

    weights: Float[Tensor, "profile cls"]
    biases: Float[Tensor, " cls"]

    def __call__(self, profiles: Float[Tensor, "word profile"]) -> Float[Tensor, "word cls"]:
        return torch.addmm(self.biases, profiles, self.weights)

    def __getitem__(self, classes: slice) -> "Discriminant":
        return Discriminant(self.weights[:, classes].contiguous(), self.biases[classes].clone())

    def to(self, device: torch.device) -> "Discriminant":
        return Discriminant(self.weights.to(device), self.biases.to(device))


class Correlations:
    """Canonical correlation between words' profiles and their roles, gathered block by block."""

    def __init__(self, near_mean: Float[Tensor, " profile"], role_size: int) -> None:
        """Profiles are taken less `near_mean`, where their products round least."""
        size = len(near_mean)
        self._near_mean = near_mean
        self._words = 0
        self._device = device = near_mean.device
        self._sums = torch.zeros(size + role_size, dtype=torch.float64, device=for_float64(device))
        self._profiles = self._sums.new_zeros(size, size)
        self._roles = self._sums.new_zeros(size + role_size, role_size)

    def update(self, profiles: Float[Tensor, "word profile"], roles: Float[Tensor, "word role"]) -> None:
        # One block is multiplied in float32, at twice the speed; the running sums are float64.
        profiles, roles = (each.to(self._sums.device, torch.float32) for each in (profiles - self._near_mean, roles))
        both = torch.cat([profiles, roles], 1)
        self._words += len(both)
        self._sums += both.sum(0)
        self._profiles += lower_products(profiles)  # Cholesky reads only that triangle
        self._roles += product(roles.T.contiguous(), both).T

    @property
    def mean(self) -> Float[Tensor, " profile"]:
        return self._near_mean + (self._sums[: len(self._profiles)] / self._words).float().to(self._device)

    @cached_property
    def _whitened(self) -> tuple[Tensor, Tensor, Tensor]:
        """The covariance's factor and ridge, and the whitened profiles' covariance with the roles."""
        size = len(self._profiles)
        means = self._sums / self._words
        covariance = (self._profiles / self._words).addr_(means[:size], means[:size], alpha=-1)
        with_roles = (self._roles[:size] / self._words).addr_(means[:size], means[size:], alpha=-1)
        # With few words, only strong ridges keep the directions from fitting noise, and rare roles from counting fully.
        crowding = size / self._words
        ridge = max(_RIDGE, min(crowding, crowding**2) / 2) * (covariance.diagonal() + 1e-6)
        covariance.diagonal().add_(ridge)
        root = torch.linalg.cholesky(covariance)
        return root, ridge, torch.linalg.solve_triangular(root, with_roles, upper=False)

    def discriminant(self, groups: Sequence[slice], mean: Float[Tensor, " profile"]) -> Discriminant:
        """For profiles with this `mean`. Within each group, the roles are classes that exclude each other."""
        root, _, with_roles = self._whitened
        weights, biases = [], []
        for group in groups:
            shares = (self._sums[len(root) :][group] / self._words).clamp(min=_CONSTANT)
            means = with_roles[:, group] / shares
            # The covariance within classes is the identity less that of these means, and is inverted by Woodbury.
            products = means.T @ means
            own = means + means @ torch.linalg.solve((1 / shares).diag() - products, products)
            weights.append(torch.linalg.solve_triangular(root.T, own, upper=True))
            biases.append(-(means * own).sum(0) / 2)
        stored = torch.cat(weights, 1).bfloat16().float().to(self._device)
        return Discriminant(stored, torch.cat(biases).float().to(self._device) - mean @ stored)

    def directions(self, most: int, roles: int | None = None) -> Float[Tensor, "profile direction"]:
        """The directions of the profile that follow the role, or its first `roles` parts, most closely, best first.

        Centred profiles have unit variance along each. They are at most as many as the role's independent parts.
        """
        root, ridge, with_roles = self._whitened
        means = self._sums[len(root) :][:roles] / self._words
        role_covariance = (self._roles[len(root) :][:roles, :roles] / self._words).addr_(means, means, alpha=-1)
        varying = role_covariance.diagonal() > _CONSTANT
        role_covariance = role_covariance[varying][:, varying]
        role_covariance.diagonal().add_(max(_RIDGE, _RARE_ROLE / self._words))
        role_root = torch.linalg.cholesky(role_covariance)
        correlations = with_roles[:, :roles][:, varying]
        correlations = torch.linalg.solve_triangular(role_root.T, correlations, upper=True, left=False)
        axes, strengths, _ = torch.linalg.svd(correlations, full_matrices=False)
        best = axes[:, strengths > _NO_CORRELATION][:, :most]  # only rounding would choose the others
        directions: Tensor = torch.linalg.solve_triangular(root.T, best, upper=True)
        variances = (1 - ridge @ directions.square()).clamp(min=_LEAST_VARIANCE)
        return (directions / variances.sqrt()).float().to(self._device)


def canonical_directions(
    profiles: Float[Tensor, "word profile"], roles: Float[Tensor, "word role"], most: int
) -> Float[Tensor, "profile direction"]:
    """`Correlations.directions`, for profiles that are all in memory."""
    correlations = Correlations(profiles.mean(0, dtype=torch.float32), roles.shape[1])
    for block, own in zip(profiles.split(BLOCK_WORDS), roles.split(BLOCK_WORDS), strict=True):
        correlations.update(block, own)
    return correlations.directions(most)
