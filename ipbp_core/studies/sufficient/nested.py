"""Joint pooling of many sets of heads at once, where each set lies within the next.

Take the heads in the order in which they join. The leading block of a cell's triangular factor is then the factor of
the first heads alone, so every set's squared distance is a partial sum of the largest set's, and costs nothing more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.joint import DEGREES_OF_FREEDOM
from ipbp_core.estimation.shapes import whitening_of
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import BANDS, AttentionScores, Pairs, View
from ipbp_core.studies.sufficient.cells import HeadCells

_BLOCK_PAIRS = 512

Places = tuple[int, ...]


@dataclass(frozen=True)
class Chain:
    """Heads in the order in which they join, and the rising numbers of them that are scored."""

    places: Places
    sizes: tuple[int, ...]

    @property
    def sets(self) -> list[Places]:
        return [self.places[:size] for size in self.sizes]


class _ChainInBand:
    """One chain's densities for the cells of one offset band."""

    def __init__(
        self, chain: Chain, cells: HeadCells, chosen: Tensor, scales: Sequence[Tensor], device: torch.device
    ) -> None:
        columns = cells.columns(chain.sets[-1]).flatten()
        factors = torch.stack([whitening_of(scale[columns][:, columns]) for scale in scales])
        offsets = -factors @ cells.means[chosen][:, columns, None]
        ends = [cells.features.ways * size for size in chain.sizes]
        log_determinants = factors.diagonal(dim1=1, dim2=2).log().cumsum(1)[:, [end - 1 for end in ends]]

        def ready(tensor: Tensor) -> Tensor:
            return tensor.to(device, torch.float32).contiguous()

        self._columns = columns.to(device)
        self._log_weights = ready((cells.counts[chosen, None].log() + log_determinants).T[..., None])
        self._powers = ready((DEGREES_OF_FREEDOM + torch.tensor(ends))[:, None, None] / 2)
        self._strips = [
            (ready(factors[:, start:end, :end].flatten(0, 1)), ready(offsets[:, start:end].flatten(0, 1)))
            for start, end in pairwise([0, *ends])
        ]

    def log_joint(self, vectors: Float[Tensor, "column pair"]) -> Float[Tensor, "set cell pair"]:
        """log P(cell, vector), less a constant that one set's cells share."""
        own = vectors[self._columns]
        cells = self._log_weights.shape[1]
        distances = own.new_zeros(cells, own.shape[1])
        by_set = []
        for weights, offsets in self._strips:
            residuals = torch.addmm(offsets, weights, own[: weights.shape[1]])
            distances = distances + residuals.square_().view(cells, -1, own.shape[1]).sum(1)
            by_set.append(distances)
        return self._log_weights - self._powers * torch.stack(by_set).div_(DEGREES_OF_FREEDOM).log1p_()


class _Band:
    """Every chain in one offset band that has arcs."""

    def __init__(self, chains: Sequence[Chain], cells: HeadCells, band: int, device: torch.device) -> None:
        chosen = cells.in_band(band)
        scales = list(cells.scales(chosen))
        self._chains = [_ChainInBand(chain, cells, chosen, scales, device) for chain in chains]
        is_arc = cells.is_arc[chosen]
        self._arcs = is_arc.to(device)
        self._against = (torch.ones_like(is_arc) if is_arc.all() else ~is_arc).to(device)  # as in joint pooling
        self._labels = cells.components[chosen][is_arc].to(device)

    def read(self, vectors: Float[Tensor, "pair column"]) -> tuple[Float[Tensor, "set pair"], Int[Tensor, "set pair"]]:
        """Each pair's log odds of being an arc, and its best label."""
        by_column = vectors.T.contiguous()
        log_joint = torch.cat([chain.log_joint(by_column) for chain in self._chains])
        arcs = log_joint[:, self._arcs]
        odds = arcs.logsumexp(1) - log_joint[:, self._against].logsumexp(1)
        return odds, self._labels[arcs.max(1).indices]


class NestedPooling:
    """It gives each set of each chain the candidate arcs that joint pooling gives with only those heads."""

    def __init__(
        self, chains: Sequence[Chain], cells: HeadCells, labels: Sequence[str], view: View, device: torch.device
    ) -> None:
        self.sets = [places for chain in chains for places in chain.sets]
        self._labels = labels
        self._view = view
        self._size = cells.size
        self._features = cells.features.to(device)
        with_arcs = [band for band in range(BANDS) if cells.is_arc[cells.in_band(band)].any()]
        self._bands = {band: _Band(chains, cells, band, device) for band in with_arcs}

    def read(self, batch: Sequence[AttentionScores]) -> list[list[Candidates]]:
        """For each sentence, its candidates under each of `sets`."""
        pairs = [Pairs.of(len(scores) - 1, scores.device) for scores in batch]
        vectors = torch.cat(list(map(self._features.vectors, map(self._view, batch), pairs)))[:, : self._size]
        bands = torch.cat([each.bands for each in pairs])
        odds = vectors.new_full((len(self.sets), len(vectors)), IMPOSSIBLE)
        labels = torch.zeros_like(odds, dtype=torch.int64)
        for index, band in self._bands.items():
            for rows in (bands == index).nonzero()[:, 0].split(_BLOCK_PAIRS * block_scale(vectors.device)):
                if len(rows):
                    odds[:, rows], labels[:, rows] = band.read(vectors[rows])
        sizes = [len(each.governors) for each in pairs]
        words = [len(scores) - 1 for scores in batch]
        return list(map(self._candidates, words, odds.cpu().split(sizes, 1), labels.cpu().split(sizes, 1)))

    def _candidates(
        self, words: int, odds: Float[Tensor, "set pair"], labels: Int[Tensor, "set pair"]
    ) -> list[Candidates]:
        pairs = Pairs.of(words)
        scores = torch.full((len(odds), words, words + 1), IMPOSSIBLE, dtype=torch.float64)
        best_labels = torch.zeros_like(scores, dtype=torch.int64)
        scores[:, pairs.dependents - 1, pairs.governors] = odds.double()
        best_labels[:, pairs.dependents - 1, pairs.governors] = labels
        return [Candidates(*tables, self._labels) for tables in zip(scores.numpy(), best_labels.numpy(), strict=True)]
