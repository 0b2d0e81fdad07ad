"""Joint pooling: Bayes' rule on one density over all heads at once, in the pair's own offset band."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import linear

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.pausing import pause
from ipbp_core.estimation.features import Features, PairFeatures, ReadSentence
from ipbp_core.estimation.joint import DEGREES_OF_FREEDOM, Described, JointDensities
from ipbp_core.pooling.distances import distances_to
from ipbp_core.pooling.gradients import along_vector, through_summaries
from ipbp_core.pooling.protocol import IMPOSSIBLE, as_table
from ipbp_core.scores import BANDS, FAR_BANDS, ArcScores, AttentionScores, Pairs, View

_BLOCK_PAIRS = 256
_ROUGH_BLOCK_PAIRS = 1024
_LONG_SENTENCE = 80
_NEAR_GOVERNORS = 7  # ROOT, and three words on each side
_FAR_GOVERNORS = 16
_EXPLANATION = (
    "Integrated gradients: the pair's scores are moved in a straight line from those of an average pair with no "
    "arc at this distance, and each head is credited with the change in log odds that its scores make on the "
    "way. The rest of the arc's score comes from that starting point and from "
)


class _Band:
    """The cells of one offset band."""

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
        means = densities.means[chosen]
        self._slopes = (means @ densities.whitening).to(device)
        self._intercepts = (densities.counts[chosen].log() - means.square().sum(1) / 2).to(device)

    def rough_log_joint(self, vectors: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair cell"]:
        """As if every cell were a Gaussian with the shared covariance. It is linear, and so far cheaper."""
        return linear(vectors, self._slopes, self._intercepts)

    def log_joint(self, whitened: Float[Tensor, "pair feature"]) -> Float[Tensor, "pair cell"]:
        """log P(cell, vector), less a constant that all cells share."""
        distances = self._distances(whitened - self.no_arc_mean)  # near 0, where bfloat16 rounds least
        power = (DEGREES_OF_FREEDOM + whitened.shape[1]) / 2
        return self._log_weights - power * torch.log1p(distances / DEGREES_OF_FREEDOM)

    def log_odds(self, log_joint: Float[Tensor, "pair cell"]) -> Float[Tensor, "pair label"]:
        odds = log_joint.new_full((len(log_joint), self._labels), IMPOSSIBLE)
        # A tiny treebank can leave a band with no example of no-arc. The odds then give way to the posterior.
        against = log_joint[:, self._no_arcs] if len(self._no_arcs) else log_joint
        odds[:, self._components[self._arcs]] = log_joint[:, self._arcs] - against.logsumexp(1, keepdim=True)
        return odds


class JointPooling:
    """A label scores log P(l, x) − log P(no-arc, x), and an arc the log of its labels' summed odds."""

    def __init__(
        self, densities: JointDensities[Described], labels: int, device: torch.device, dtype: torch.dtype, view: View
    ) -> None:
        """`dtype` is that of the products with the cells' shapes, which are nearly all of the work."""
        self._labels = labels
        self._view = view
        self._features: PairFeatures = densities.features.to(device)
        self._has_cues = isinstance(self._features, Features) and bool(self._features.cues.numel())
        rest = "the sentence's other scores." if self._has_cues else "the two words' own summaries."
        self.explanation = _EXPLANATION + rest
        self._whitening = densities.whitening.to(device)
        self._bands = [_Band(densities, band, labels, device, dtype) for band in range(BANDS)]

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        pairs, vectors = zip(*map(self._candidates, map(self._view, batch)), strict=True)
        odds = self._log_odds(torch.cat(vectors), torch.cat([each.bands for each in pairs]))
        words = [len(scores) - 1 for scores in batch]
        return list(map(as_table, odds.split([len(each.governors) for each in pairs]), pairs, words))

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        pair = Pairs(*torch.tensor([[dependent], [governor]], device=scores.device))
        return self._log_odds(self._features.vectors(self._view(scores), pair), pair.bands)[0]

    def _candidates(self, scores: AttentionScores) -> tuple[Pairs, Float[Tensor, "pair feature"]]:
        pairs = Pairs.of(len(scores) - 1, scores.device)
        if len(scores) - 1 <= _LONG_SENTENCE or not isinstance(self._features, Features):
            return pairs, self._features.vectors(scores, pairs)
        sentence = self._features.read(scores)
        pairs = self._shortlist(sentence, pairs)
        return pairs, sentence.vectors(pairs)

    def _shortlist(self, sentence: ReadSentence, pairs: Pairs) -> Pairs:
        """Each word keeps ROOT, its near neighbours, and the far governors whose rough odds are best."""
        rough = torch.full_like(pairs.governors, torch.inf, dtype=torch.float32)
        for index in FAR_BANDS:
            band = self._bands[index]
            for rows in (pairs.bands == index).nonzero()[:, 0].split(_ROUGH_BLOCK_PAIRS * block_scale(rough.device)):
                pause()
                rough[rows] = self.over_labels(band.log_odds(band.rough_log_joint(sentence.vectors(pairs[rows]))))
        words = len(sentence.words) - 1
        best = rough.view(words, words).topk(_NEAR_GOVERNORS + _FAR_GOVERNORS).indices
        return pairs[(best + words * torch.arange(words, device=best.device)[:, None]).flatten()]

    def _log_odds(self, vectors: Float[Tensor, "pair feature"], bands: Tensor) -> Float[Tensor, "pair label"]:
        odds = vectors.new_empty(len(vectors), self._labels)
        for index, band in enumerate(self._bands):
            for rows in (bands == index).nonzero()[:, 0].split(_BLOCK_PAIRS * block_scale(vectors.device)):
                if len(rows):
                    pause()
                    odds[rows] = band.log_odds(band.log_joint(vectors[rows] @ self._whitening.T))
        return odds

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.logsumexp(-1)

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        features = self._features
        assert isinstance(features, Features)  # no others have heads
        pair = Pairs(*torch.tensor([[dependent], [governor]], device=scores.device))
        band = self._bands[int(pair.bands)]
        start = torch.linalg.solve_triangular(self._whitening, band.no_arc_mean[:, None], upper=False).T

        def slopes(vectors: Tensor, source: Tensor) -> Tensor:
            odds = self.over_labels(band.log_odds(band.log_joint(vectors @ self._whitening.T)))
            return torch.autograd.grad(odds.sum(), source)[0] if odds.requires_grad else torch.zeros_like(source)

        integrate = through_summaries if self._has_cues else along_vector
        with torch.enable_grad():
            effects = integrate(features, self._view(scores)[..., features.heads], pair, start, slopes)
        return scores.new_zeros(scores.shape[-1]).index_copy_(0, features.heads, effects)
