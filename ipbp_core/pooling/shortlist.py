"""A cheap first pass over a long sentence's pairs, which finds those that are worth the whole densities."""

from dataclasses import replace

import torch

from ipbp_core.compute.devices import block_scale
from ipbp_core.estimation.features import ReadSentence
from ipbp_core.estimation.joint import Described, JointDensities
from ipbp_core.estimation.shapes import TriangularShapes
from ipbp_core.pausing import pause
from ipbp_core.pooling.bands import Band
from ipbp_core.scores import BANDS, FAR_BANDS, Pairs

_DIRECTIONS = 16
_BLOCK_PAIRS = 1024
_NEAR_GOVERNORS = 7  # ROOT, and three words on each side
_FAR_GOVERNORS = 16
_DISTANCE_POWER = 2  # arcs grow rarer with their length, which one band for all far pairs cannot say


class Shortlist:
    def __init__(self, densities: JointDensities[Described], labels: int, device: torch.device) -> None:
        present = [band for band in FAR_BANDS if (densities.cells % BANDS == band).any()]
        few = {band: _along_means(densities, band, labels) for band in present}
        self._maps = {band: each.whitening.T.to(device) for band, each in few.items()}
        self._bands = {band: Band(each, band, labels, device, torch.float32) for band, each in few.items()}

    def __call__(self, sentence: ReadSentence) -> Pairs:
        """Each word keeps ROOT, its near neighbours, and the far governors whose rough odds are best."""
        words, device = len(sentence.words) - 1, sentence.words.device
        pairs = Pairs.of(words, device)
        is_far = torch.isin(pairs.bands, torch.tensor(FAR_BANDS, device=device))
        rough = torch.where(is_far, -_DISTANCE_POWER * (pairs.governors - pairs.dependents).abs().log(), torch.inf)
        for index, band in self._bands.items():
            mapped = sentence.mapped(self._maps[index])
            for rows in (pairs.bands == index).nonzero()[:, 0].split(_BLOCK_PAIRS * block_scale(device)):
                pause()
                rough[rows] += band.arc_odds(mapped[pairs.dependents[rows], pairs.governors[rows]])
        best = rough.view(words, words).topk(_NEAR_GOVERNORS + _FAR_GOVERNORS).indices
        return pairs[(best + words * torch.arange(words, device=device)[:, None]).flatten()]


def _along_means(densities: JointDensities[Described], band: int, labels: int) -> JointDensities[Described]:
    """The marginals of a band's cells, in the few directions in which their means differ most."""
    chosen = (densities.cells % BANDS == band).nonzero()[:, 0]
    cells, counts, means = densities.cells[chosen], densities.counts[chosen], densities.means[chosen]
    is_arc = cells // BANDS < labels
    weights = counts / torch.where(
        is_arc, counts[is_arc].sum(), counts[~is_arc].sum()
    )  # arcs weigh as much as the rest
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
