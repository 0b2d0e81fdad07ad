"""Joint pooling: Bayes' rule on one density over all heads at once, in the pair's own offset band.

An arc is explained by integrated gradients. To leave out one head at a time would show little, since the others make
up for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.compute.products import product
from ipbp_core.estimation.features import Features, PairFeatures, ReadSentence
from ipbp_core.estimation.joint import Described, JointDensities, TriangularShapes
from ipbp_core.pausing import pause
from ipbp_core.pooling.bands import Band, log_sum
from ipbp_core.pooling.protocol import as_table
from ipbp_core.scores import ArcScores, AttentionScores, Pairs, View
from ipbp_core.tables.layout import FAR_BANDS

_DIRECTIONS = 16
_SHORTLIST_BLOCK_PAIRS = 1024
NEAR_GOVERNORS = 7  # ROOT, and three words on each side
FAR_GOVERNORS = 16
_DISTANCE_POWER = 2  # arcs grow rarer with their length, which one band for all far pairs cannot say

_BLOCK_PAIRS = 256
_LONG_SENTENCE = 80
_EXPLANATION = (
    "Integrated gradients: the pair's scores are moved in a straight line from those of an average pair with no "
    "arc at this distance, and each head is credited with the change in log odds that its scores make on the "
    "way. The rest of the arc's score comes from that starting point and from "
)

Slopes = Callable[[Tensor, Tensor], Tensor]
"""Given vectors and what they were computed from, the gradient of their log odds with respect to that."""

_STEPS = 128
_NODES = 16


class Shortlist:
    """The governors that a word of a long sentence is scored against. Any other arc is impossible.

    A far pair's rough odds come from the cells' marginals in 16 directions, divided by the square of its distance.
    """

    def __init__(self, densities: JointDensities[Described], labels: int, device: torch.device) -> None:
        present = [band for band in FAR_BANDS if (densities.cells % densities.bands == band).any()]
        few = {band: _along_means(densities, band, labels) for band in present}
        self._maps = {band: each.whitening.T.to(device) for band, each in few.items()}
        self._bands = {band: Band(each, band, labels, device, torch.float32) for band, each in few.items()}

    def __call__(self, sentence: ReadSentence, far: int = FAR_GOVERNORS) -> Pairs:
        """Each word keeps ROOT, its near neighbours, and the far governors whose rough odds are best."""
        words, device = len(sentence.words) - 1, sentence.words.device
        pairs = Pairs.of(words, device)
        is_far = torch.isin(pairs.bands, torch.tensor(FAR_BANDS, device=device))
        rough = torch.where(is_far, -_DISTANCE_POWER * (pairs.governors - pairs.dependents).abs().log(), torch.inf)
        for index, band in self._bands.items():
            mapped = sentence.mapped(self._maps[index])
            for rows in (pairs.bands == index).nonzero()[:, 0].split(_SHORTLIST_BLOCK_PAIRS * block_scale(device)):
                pause()
                rough[rows] += band.arc_odds(mapped[pairs.dependents[rows], pairs.governors[rows]])
        best = rough.view(words, words).topk(NEAR_GOVERNORS + far).indices
        return pairs[(best + words * torch.arange(words, device=device)[:, None]).flatten()]


def _along_means(densities: JointDensities[Described], band: int, labels: int) -> JointDensities[Described]:
    """The marginals of a band's cells, in the few directions in which their means differ most."""
    chosen = (densities.cells % densities.bands == band).nonzero()[:, 0]
    cells, counts, means = densities.cells[chosen], densities.counts[chosen], densities.means[chosen]
    is_arc = cells // densities.bands < labels
    # Arcs weigh as much as the rest.
    weights = counts / torch.where(is_arc, counts[is_arc].sum(), counts[~is_arc].sum())
    spread = (means - weights @ means / weights.sum()) * weights.sqrt()[:, None]
    directions = torch.linalg.svd(spread, full_matrices=False).Vh[:_DIRECTIONS]
    return replace(
        densities,
        whitening=directions @ densities.whitening,
        cells=cells,
        counts=counts,
        means=means @ directions.T,
        shapes=TriangularShapes.exactly(densities.shapes.mapped(directions.double(), chosen)),
    )


class JointPooling:
    """A label scores log P(l, x) − log P(no-arc, x), and an arc the log of its labels' summed odds."""

    def __init__(
        self, densities: JointDensities[Described], labels: int, device: torch.device, dtype: torch.dtype, view: View
    ) -> None:
        """`dtype` is that of the products with the cells' shapes, which are nearly all of the work."""
        self._densities = densities
        self._labels = labels
        self._view = view
        self._features: PairFeatures = densities.features.to(device)
        self._has_cues = isinstance(self._features, Features) and self._features.has_cues
        rest = "the sentence's other scores." if self._has_cues else "the two words' own summaries."
        self.explanation = _EXPLANATION + rest
        self._whitening = densities.whitening.to(device)
        self._bands = [Band(densities, band, labels, device, dtype) for band in range(densities.bands)]

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        pairs, vectors = zip(*map(self._candidates, map(self._view, batch)), strict=True)
        odds = self._by_band(Band.label_odds, self._labels, torch.cat(vectors), torch.cat([x.bands for x in pairs]))
        words = [len(scores) - 1 for scores in batch]
        return list(map(as_table, odds.split([len(each.governors) for each in pairs]), pairs, words))

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        pair = Pairs(*torch.tensor([[dependent], [governor]], device=scores.device))
        return self._scorer_of(scores, pair)(self._features.vectors(self._view(scores), pair))[0]

    def _candidates(self, scores: AttentionScores) -> tuple[Pairs, Float[Tensor, "pair feature"]]:
        if len(scores) - 1 > _LONG_SENTENCE and isinstance(self._features, Features):
            sentence = self._features.read(scores)
            pairs = self._shortlist(sentence)
            return pairs, sentence.vectors(pairs)
        pairs = Pairs.of(len(scores) - 1, scores.device)
        return pairs, self._features.vectors(scores, pairs)

    @cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self._densities, self._labels, self._whitening.device)

    def _by_band(
        self, odds_in: Callable[[Band, Tensor], Tensor], columns: int, vectors: Tensor, bands: Int[Tensor, " pair"]
    ) -> Float[Tensor, "pair column"]:
        odds = vectors.new_empty(len(vectors), columns)
        for index, band in enumerate(self._bands):
            for rows in (bands == index).nonzero()[:, 0].split(_BLOCK_PAIRS * block_scale(vectors.device)):
                if len(rows):
                    pause()
                    odds[rows] = odds_in(band, product(vectors[rows], self._whitening.T))
        return odds

    def _scorer_of(self, scores: AttentionScores, pair: Pairs) -> Callable[[Tensor], Tensor]:
        """One pair's scores for the labels, as a function of its vector."""
        band = self._bands[int(pair.bands)]
        return lambda vectors: band.label_odds(vectors @ self._whitening.T)

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return log_sum(arcs)

    def head_effects(
        self, scores: AttentionScores, dependent: int, governor: int, label: int
    ) -> Float[Tensor, " head"]:
        features = self._features
        assert isinstance(features, Features)  # no others have heads
        pair = Pairs(*torch.tensor([[dependent], [governor]], device=scores.device))
        band = self._bands[int(pair.bands)]
        start = torch.linalg.solve_triangular(self._whitening, band.no_arc_mean[:, None], upper=False).T

        scorer = self._scorer_of(scores, pair)

        def slopes(vectors: Tensor, source: Tensor) -> Tensor:
            odds = self.over_labels(scorer(vectors))
            return torch.autograd.grad(odds.sum(), source)[0] if odds.requires_grad else torch.zeros_like(source)

        integrate = _through_summaries if self._has_cues else _along_vector
        with torch.enable_grad():
            effects = integrate(features, self._view(scores)[..., features.heads], pair, start, slopes)
        return scores.new_zeros(scores.shape[-1]).index_copy_(0, features.heads, effects)


def _through_summaries(
    features: Features, scores: AttentionScores, pair: Pairs, start: Float[Tensor, "1 feature"], slopes: Slopes
) -> Float[Tensor, " kept"]:
    """The pair's scores move within the sentence's table, and the summaries, which depend on them, follow.

    Each point of the way needs the summaries again, so it takes the few points of Gauss-Legendre quadrature.
    """
    ends = torch.cat([pair.dependents, pair.governors])
    vector_at = features.of_moving_pair(scores, ends)
    heads = len(features.heads)
    first = start[0, : features.ways * heads].view(-1, heads) * features.spread + features.centre
    way = scores[ends, ends.flip(0)][: features.ways] - first
    total = torch.zeros_like(way)
    for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        point = (first + float(node + 1) / 2 * way).requires_grad_()
        total += float(weight) / 2 * slopes(vector_at(point), point)
    return (total * way).sum(0)


def _along_vector(
    features: Features, scores: AttentionScores, pair: Pairs, start: Float[Tensor, "1 feature"], slopes: Slopes
) -> Float[Tensor, " kept"]:
    """The whole vector moves in a straight line. It suits summaries that hold little of the pair's own scores."""
    way = features.vectors(scores, pair) - start
    midpoints = (torch.arange(_STEPS, device=scores.device)[:, None] + 0.5) / _STEPS
    path = (start + midpoints * way).requires_grad_()
    heads = len(features.heads)
    return (slopes(path, path).mean(0) * way[0])[: features.ways * heads].view(-1, heads).sum(0)
