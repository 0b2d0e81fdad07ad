"""Joint pooling: Bayes' rule on one density over all heads at once, in the pair's own offset band."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.devices import for_float64
from ipbp_core.estimation.joint import DEGREES_OF_FREEDOM, JointDensities
from ipbp_core.pooling.protocol import IMPOSSIBLE, as_table
from ipbp_core.scores import BANDS, ArcScores, AttentionScores, Pairs

_BLOCK_PAIRS = 256
_STRIPS = 6


def _log_kernel(distances: Tensor, dimensions: int) -> Tensor:
    """The part of a Student-t log density that depends on the squared Mahalanobis distance."""
    return -(DEGREES_OF_FREEDOM + dimensions) / 2 * torch.log1p(distances / DEGREES_OF_FREEDOM)


class _Band:
    """The cells of one offset band."""

    def __init__(self, densities: JointDensities, band: int, labels: int, device: torch.device) -> None:
        self.chosen = (densities.cells % BANDS == band).nonzero()[:, 0]
        self._labels = labels
        self._components = (densities.cells[self.chosen] // BANDS).to(device)
        self._is_arc = self._components < labels
        self.log_weights = (densities.counts.log() + densities.diagonals.log().sum(1))[self.chosen].to(device)

        # The factors are triangular: cut into strips of rows, each needs only the columns up to its last row.
        factors = densities.factors(self.chosen)
        offsets = -(factors @ densities.means[self.chosen, :, None])[..., 0]
        edges = sorted({round(strip * factors.shape[1] / _STRIPS) for strip in range(_STRIPS + 1)})
        self._strips = [
            (factors[:, start:end, :end].flatten(0, 1).clone().to(device), offsets[:, start:end].flatten().to(device))
            for start, end in pairwise(edges)
        ]

    def log_joint(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair cell"]:
        """log P(cell, vector), less a constant that all cells share."""
        distances = whitened.new_zeros(len(whitened), len(self.chosen))
        for weights, offsets in self._strips if len(self.chosen) else ():
            residuals = torch.nn.functional.linear(whitened[:, : weights.shape[1]], weights, offsets)
            distances += torch.linalg.vector_norm(residuals.view(*distances.shape, -1), dim=-1).square()
        return self.log_weights + _log_kernel(distances, whitened.shape[1])

    def log_odds(self, log_joint: Float[Tensor, "pair cell"]) -> Float[Tensor, "pair label"]:
        odds = log_joint.new_full((len(log_joint), self._labels), IMPOSSIBLE)
        # A tiny treebank can leave a band with no example of no-arc. The odds then give way to the posterior.
        against = log_joint if self._is_arc.all() else log_joint[:, ~self._is_arc]
        odds[:, self._components[self._is_arc]] = log_joint[:, self._is_arc] - against.logsumexp(1, keepdim=True)
        return odds


class JointPooling:
    """A label scores log P(l, x) − log P(no-arc, x), and an arc the log of its labels' summed odds."""

    explanation = (
        "A head's effect is how far the arc's log odds fall without it: its two scores for this pair are integrated "
        "out of every density, and its part in the two words' summaries is set to the average. Heads overlap, so "
        "effects do not add up, and a head that others can stand in for shows little."
    )

    def __init__(self, densities: JointDensities, labels: int, device: torch.device) -> None:
        self._densities = densities
        self._labels = labels
        self._features = densities.features.to(device)
        self._whitening = densities.whitening.to(device)
        self._bands = [_Band(densities, band, labels, device) for band in range(BANDS)]

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        pairs = [Pairs.of(len(scores) - 1, scores.device) for scores in batch]
        vectors = torch.cat(list(map(self._features.vectors, batch, pairs)))
        bands = torch.cat([each.bands for each in pairs])
        odds = vectors.new_empty(len(vectors), self._labels)
        for index, band in enumerate(self._bands):
            for rows in (bands == index).nonzero()[:, 0].split(_BLOCK_PAIRS):
                if len(rows):
                    odds[rows] = band.log_odds(band.log_joint(vectors[rows] @ self._whitening.T))
        return list(map(as_table, odds.split([len(each.governors) for each in pairs]), pairs))

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.logsumexp(-1)

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        """With precision P and gradient g = P(x − μ), dropping features S leaves a Student-t whose squared distance
        is smaller by g_Sᵀ P_SS⁻¹ g_S, and whose precision has determinant det P / det P_SS."""
        pair = Pairs(torch.tensor([dependent]), torch.tensor([governor]))
        band = self._bands[int(pair.bands)]
        device, kept, size = for_float64(scores.device), len(self._features.heads), self._features.size
        whitening = self._densities.whitening.to(device).double()
        factors = self._densities.factors(band.chosen).to(device).double()
        # The pair's own vector, then one for each head with its part of the word summaries taken out.
        parts = self._features.summary_parts(scores, dependent, governor)
        vectors = self._features.vectors(scores, pair) - torch.nn.functional.pad(parts, (2 * kept, 0, 1, 0))
        means = self._densities.means[band.chosen].to(device)
        residuals = (vectors.to(device).double() @ whitening.T - means[:, None]) @ factors.mT
        distances = residuals.square().sum(-1)

        columns = (factors @ whitening[:, : 2 * kept]).unflatten(2, (2, kept)).permute(0, 3, 1, 2)
        blocks, gradients = columns.mT @ columns, columns.mT @ residuals[:, 1:, :, None]
        left = distances[:, 1:] - (gradients.mT @ torch.linalg.solve(blocks, gradients))[..., 0, 0]
        without = _log_kernel(left.clamp(min=0), size - 2) - blocks.logdet() / 2
        log_joint = band.log_weights.to(device) + torch.cat([_log_kernel(distances[:, :1], size), without], 1).T
        odds = self.over_labels(band.log_odds(log_joint.float().to(scores.device)))
        return scores.new_zeros(scores.shape[-1]).index_copy_(0, self._features.heads, odds[0] - odds[1:])
