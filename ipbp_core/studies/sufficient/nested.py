"""Sets of heads in which each lies within the next: their greedy order, and joint pooling of all of them at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from ipbp_core.compute.devices import block_scale
from ipbp_core.decoding.trees import Candidates
from ipbp_core.errors import InputError
from ipbp_core.estimation.joint import DEGREES_OF_FREEDOM, JointDensities, whitening_of
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import AttentionScores, Pairs, View
from ipbp_core.tables.layout import BANDS

_BLOCK_PAIRS = 512
Places = tuple[int, ...]


class HeadCells:
    """Each cell's mean and scale matrix, with a column for each score that a pair has in a head.

    The columns are the first ones of the vector that joint pooling sees.
    """

    def __init__(self, joint: JointDensities, labels: int) -> None:
        self._joint = joint
        self.features = joint.features
        self.places: list[int] = joint.features.heads.tolist()
        """The heads that joint pooling keeps."""
        self.size = joint.features.ways * len(self.places)
        self._colouring = torch.linalg.inv(joint.whitening.double())[: self.size]
        self.means: Float[Tensor, "cell column"] = joint.means.double() @ self._colouring.T
        self.counts: Float[Tensor, " cell"] = joint.counts.double()
        self.components: Int[Tensor, " cell"] = joint.cells // BANDS
        self.is_arc: Bool[Tensor, " cell"] = self.components < labels

    def in_band(self, band: int) -> Int[Tensor, " chosen"]:
        return (self._joint.cells % BANDS == band).nonzero()[:, 0]

    def columns(self, places: Sequence[int]) -> Int[Tensor, "head way"]:
        kept = torch.tensor([self.places.index(place) for place in places], dtype=torch.int64)
        return kept[:, None] + len(self.places) * torch.arange(self.features.ways)

    def scales(self, chosen: Int[Tensor, " chosen"]) -> Iterator[Float[Tensor, "column column"]]:
        return self._joint.shapes.mapped(self._colouring, chosen)


def greedy_order(cells: HeadCells) -> list[int]:
    """Each next head is the one that most raises log det(total) − log det(within) over the heads so far.

    That is summed over the offset bands, each weighted by its arcs. A determinant grows by that of the new head's block
    in the Schur complement of the chosen ones. So the matrices are kept as that complement, and each step looks only at
    one small block for each head.
    """
    bands = [chosen for chosen in map(cells.in_band, range(BANDS)) if cells.is_arc[chosen].any()]
    if not bands:
        raise InputError("This probe was fitted on too few arcs to put its heads in order. Fit it on more sentences.")
    arcs = torch.stack([cells.counts[chosen][cells.is_arc[chosen]].sum() for chosen in bands])
    matrices = torch.stack([_total_and_within(cells, chosen) for chosen in bands], 1)
    left = list(cells.places)
    order = []
    while left:
        columns = cells.columns(left)
        total, within = matrices[..., columns[:, :, None], columns[:, None, :]].logdet()
        best = int((arcs @ (total - within)).argmax())
        order.append(left.pop(best))
        matrices = _conditioned(matrices, columns[best])
    return order


def _total_and_within(cells: HeadCells, band: Int[Tensor, " cell"]) -> Float[Tensor, "kind column column"]:
    """The scatter about the band's mean, and that about each cell's own. So distance earns a head nothing."""
    weights = _balanced(cells.counts[band], cells.is_arc[band])
    apart = cells.means[band] - (weights / weights.sum()) @ cells.means[band]
    within = torch.zeros(cells.size, cells.size, dtype=torch.float64)
    for scale, weight in zip(cells.scales(band), weights, strict=True):
        within += weight * scale
    return torch.stack([within + apart.T @ (weights[:, None] * apart), within])


def _balanced(counts: Float[Tensor, " cell"], is_arc: Tensor) -> Float[Tensor, " cell"]:
    """A band's no-arc cells together weigh as much as its arcs, which they would otherwise drown."""
    return torch.where(is_arc, counts, counts * counts[is_arc].sum() / counts[~is_arc].sum())


def _conditioned(matrices: Float[Tensor, "kind band column column"], given: Int[Tensor, " way"]) -> Tensor:
    """The Schur complement: what is left of each matrix once the given columns are known."""
    rows = matrices[..., given, :]
    explained: Tensor = rows.mT @ torch.linalg.solve(rows[..., given], rows)
    return matrices - explained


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
