"""The densities of one offset band, and the odds that they give each label."""

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.estimation.joint import DEGREES_OF_FREEDOM, Described, JointDensities
from ipbp_core.pooling.distances import distances_to
from ipbp_core.pooling.log_sums import log_sum
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import BANDS


class Band:
    def __init__(
        self, densities: JointDensities[Described], band: int, labels: int, device: torch.device, dtype: torch.dtype
    ) -> None:
        chosen = (densities.cells % BANDS == band).nonzero()[:, 0]
        self._labels = labels
        self._components = (densities.cells[chosen] // BANDS).to(device)
        is_arc = densities.cells[chosen] // BANDS < labels
        self._arcs, self._no_arcs = (side.nonzero()[:, 0].to(device) for side in (is_arc, ~is_arc))
        self._log_weights = (densities.counts.log() - densities.shapes.log_determinants() / 2)[chosen].to(device)
        no_arcs = densities.counts[chosen] * ~is_arc
        centre = (no_arcs / no_arcs.sum().clamp(min=1)) @ densities.means[chosen]
        self.no_arc_mean = centre.to(device)
        self._distances = distances_to(densities.shapes, chosen, (densities.means[chosen] - centre).to(device), dtype)

    def label_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair label"]:
        """log P(l, x) − log P(no-arc, x)."""
        odds = whitened.new_full((len(whitened), self._labels), IMPOSSIBLE)
        odds[:, self._components[self._arcs]] = self._cell_odds(whitened)
        return odds

    def arc_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, " pair"]:
        """The log of all labels' summed odds."""
        return log_sum(self._cell_odds(whitened))

    def _cell_odds(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair cell"]:
        distances = self._distances(whitened - self.no_arc_mean)  # near 0, where bfloat16 rounds least
        power = (DEGREES_OF_FREEDOM + whitened.shape[1]) / 2
        log_joint = self._log_weights - power * torch.log1p(distances / DEGREES_OF_FREEDOM)
        # A tiny treebank can leave a band with no example of no-arc. The odds then give way to the posterior.
        against = log_joint[:, self._no_arcs] if len(self._no_arcs) else log_joint
        return log_joint[:, self._arcs] - log_sum(against)[:, None]
