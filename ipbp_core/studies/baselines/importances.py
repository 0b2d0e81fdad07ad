"""The paper's other measures of how much a head matters to a class, and the poolings that they give.

Four of them are trained, with AdamW on a bounded sample of pairs whose weights restore the true proportions. The
paper leaves these choices open: scores are standardised, a linear weight's sign is dropped, and heads are selected by
`v-information` as a share of the prior's loss.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, get_args

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Composite, InPlace, Resumable, State
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.estimation.densities import Grid, Histograms
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.statistics import Plan
from ipbp_core.names import PiecesName, ScoresName
from ipbp_core.pooling.choice import papers_pooling
from ipbp_core.pooling.independent import IndependentPooling, Vote
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.voters import select_heads
from ipbp_core.scores import ArcScores, AttentionScores, Pairs, View, pair_scores
from ipbp_core.tables.layout import BINS
from ipbp_core.tables.measures import falling
from ipbp_core.tables.single_heads import Densities

if TYPE_CHECKING:
    from ipbp_core.attention.alignment import PieceScores

_MAX_PAIRS = 160_000
_MAX_SCORES = 100_000_000

Table: TypeAlias = Float[Tensor, "cls head"]
_SALIENT_SHARE = 0.005
_EPOCHS = 12
_BATCH = 256
_LEAST_STEPS = 50  # in an epoch: at a fixed rate, a small sample in full batches would hardly move the weights
_PENALTY = 1e-5
_PENALTIES = {"lasso": (_PENALTY, 0.0), "ridge": (0.0, _PENALTY), "elasticnet": (_PENALTY, _PENALTY)}
_HELD_OUT_SHARE = 0.2
_BLOCK_LOGITS = 1 << 18
_RAW_HEADS = 8


class Reservoir(InPlace):
    """Half the room is for no-arc, and the labels share the rest equally, so that a rare label loses no example.

    Every pair draws a random key, and each class keeps its pairs with the lowest keys: a uniform sample.
    """

    def __init__(self, classes: int, heads: int, seed: int, pairs: int = _MAX_PAIRS) -> None:
        half = min(pairs, _MAX_SCORES // heads) // 2
        self._room = torch.tensor([max(1, half // (classes - 1))] * (classes - 1) + [half])
        self._starts = self._room.cumsum(0) - self._room
        self._seed = seed
        self._scores = torch.zeros(int(self._room.sum()), heads)
        self._keys = torch.full((len(self._scores),), torch.inf, dtype=torch.float64)
        self.seen = torch.zeros(classes, dtype=torch.int64)

    def update(self, scores: Float[Tensor, "pair head"], classes: Int[Tensor, " pair"]) -> None:
        keys = torch.from_numpy(np.random.default_rng([self._seed, int(self.seen.sum())]).random(len(scores)))
        self.seen += classes.bincount(minlength=len(self.seen))
        for cls in classes.unique().tolist():
            start = int(self._starts[cls])
            room = int(self._room[cls])
            offered = (classes == cls).nonzero()[:, 0]
            together = torch.cat([self._keys[start : start + room], keys[offered]])
            dropped = torch.zeros(len(together), dtype=torch.bool)
            dropped[together.topk(len(offered)).indices] = True
            slots = start + dropped[:room].nonzero()[:, 0]
            taken = offered[~dropped[room:]]
            self._scores[slots] = scores[taken].cpu()
            self._keys[slots] = keys[taken]

    def sample(self) -> tuple[Float[Tensor, "pair head"], Int[Tensor, " pair"]]:
        """The scores and classes of the pairs kept, in random order within each class."""
        order = self._keys.argsort()[: int(self._keys.isfinite().sum())]
        return self._scores[order], torch.arange(len(self._room)).repeat_interleave(self._room)[order]

    def state(self) -> State:
        return {"scores": self._scores, "keys": self._keys, "seen": self.seen}


class BaselineStatistics(Composite):
    """A reservoir for the trained baselines, and histograms of each other way of reading the same pieces."""

    def __init__(self, labels: Sequence[str], heads: int, seed: int) -> None:
        self._labels = labels
        self.reservoir = Reservoir(len(labels) + 1, heads, seed)
        self.readers: dict[str, Scorer] = {}
        self.histograms: dict[str, Histograms] = {}

    def start(self, scorer: Scorer, pilot: Sequence[tuple[PieceScores, Tree]], plan: Plan) -> None:
        self._scorer = scorer
        others = {f"pieces={how}": replace(scorer, pieces=how) for how in get_args(PiecesName)}
        others |= {f"scores={kind}": replace(scorer, kind=kind) for kind in get_args(ScoresName)}
        self.readers = {name: reader for name, reader in others.items() if reader != scorer}
        for name, reader in self.readers.items():
            grid = Grid.covering_all(pair_scores(reader.read(each)) for each, _ in pilot)
            self.histograms[name] = Histograms(grid, len(self._labels) + 1, bands=1)

    def update(self, batch: Sequence[tuple[PieceScores, Tree]]) -> None:
        def scores(reader: Scorer) -> torch.Tensor:
            return torch.cat([pair_scores(reader.read(each)) for each, _ in batch])

        classes = torch.cat([pair_classes(tree, Pairs.of(len(tree.labels)), self._labels) for _, tree in batch])
        self.reservoir.update(scores(self._scorer), classes)
        for name, reader in self.readers.items():
            self.histograms[name].update(scores(reader), classes)

    def _parts(self) -> dict[str, Resumable]:
        return {"reservoir": self.reservoir, **self.histograms}


@dataclass(frozen=True)
class Importance:
    ranking: Table
    """Heads are chosen by one threshold on this, over all classes."""
    weights: Table
    """The chosen heads' weights in the geometric mean."""

    @classmethod
    def of(cls, table: Table) -> Importance:
        return cls(table.float().cpu(), table.float().cpu())


def probeless(histograms: Histograms) -> Importance:
    """Σ over the other classes of |difference of mean scores| (Eq. 8). Linear binning keeps means exactly."""
    counts = histograms.counts.sum(0)
    totals = counts.sum(-1)
    means = counts @ torch.arange(BINS).to(counts) / totals.clamp(min=1e-9) * histograms.grid.step
    present = totals > 0
    return Importance.of(((means[:, None] - means).abs() * present).sum(1) * present)


def intersection_over_union(histograms: Histograms) -> Importance:
    """Of "the class is l" and "the score is above the head's 99.5th percentile" (Eq. 9)."""
    counts = histograms.counts.sum(0)
    overall = counts.sum(0)
    salient = _SALIENT_SHARE * overall.sum(-1, keepdim=True)
    higher = overall.sum(-1, keepdim=True) - overall.cumsum(-1)
    share_above = ((salient - higher) / overall.clamp(min=1e-300)).clamp(0, 1)
    both = (counts * share_above).sum(-1)
    return Importance.of(both / (counts.sum(-1) + salient[:, 0] - both))


def linear_weights(reservoir: Reservoir, seed: int, device: torch.device) -> dict[str, Importance]:
    """The size of each weight in a softmax from all standardised scores to the classes (Eq. 10), for each penalty."""
    scores, classes = reservoir.sample()
    weights = _restoring(reservoir.seen, classes).to(device)
    scores = _standardised(scores.to(device), weights)
    classes = classes.to(device)
    l1, l2 = torch.tensor(list(_PENALTIES.values()), device=device).T[..., None, None]
    matrix = scores.new_zeros(len(_PENALTIES), len(reservoir.seen), scores.shape[1], requires_grad=True)
    log_priors = (reservoir.seen + 0.5).log() - reservoir.seen.sum().log()
    bias = log_priors.to(device).repeat(len(_PENALTIES), 1)[..., None].requires_grad_()
    optimiser = torch.optim.AdamW([matrix, bias], lr=1e-3)
    generator = torch.Generator().manual_seed(seed)
    for _ in range(_EPOCHS):
        for rows in _minibatches(len(scores), generator):
            with torch.no_grad():
                # The gradient of the weighted cross-entropy, and of the penalties.
                errors = (matrix @ scores[rows].T + bias).softmax(1)
                errors[:, classes[rows], torch.arange(len(rows))] -= 1
                errors *= weights[rows] / len(rows)
                matrix.grad = errors @ scores[rows] + l1 * matrix.sign() + 2 * l2 * matrix
                bias.grad = errors.sum(-1, keepdim=True)
            optimiser.step()
    return {name: Importance.of(table) for name, table in zip(_PENALTIES, matrix.detach().abs(), strict=True)}


def v_information(reservoir: Reservoir, seed: int, device: torch.device) -> Importance:
    """How far a small network on one head's score lowers each class's held-out log loss below the prior's, in bits."""
    generator = torch.Generator().manual_seed(seed)
    scores, classes, weights = (part.to(device) for part in _thinned(reservoir, generator))
    scores = _standardised(scores, weights)
    targets = functional.one_hot(classes, len(reservoir.seen)).float()
    split = len(scores) - max(1, int(_HELD_OUT_SHARE * len(scores)))
    priors = (weights[:split] @ targets[:split] + 0.5) / (weights[:split].sum() + 1)
    networks = _Networks(scores.shape[1], priors, generator)
    optimiser = torch.optim.AdamW(networks.parameters(), lr=1e-2)
    for epoch in range(-1, _EPOCHS):
        batches = list(_minibatches(split, generator))
        for step, rows in enumerate(batches, 1):
            optimiser.param_groups[0]["lr"] = 1e-2 * (step / len(batches) if epoch < 0 else 0.8**epoch)
            optimiser.zero_grad()
            networks.backward(scores[rows], targets[rows], weights[rows] / len(rows))
            optimiser.step()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return (functional.softplus(logits) - logits * targets[rows].T) @ weights[rows]

    held_out = torch.arange(split, len(scores))
    with torch.no_grad():
        after = torch.stack([loss(networks(scores[rows]), rows) for rows in held_out.split(_BATCH)]).sum(0).T
    before = loss(priors.logit()[:, None].expand(-1, len(held_out)), held_out)[:, None]
    drop = (before - after).clamp(min=0).cpu()
    # As with mutual information, heads are chosen by the share of the uncertainty that they remove.
    return Importance(drop / before.cpu(), drop / float(weights[split:].sum()) / math.log(2))


class _Networks(torch.nn.Module):
    """For every head at once: 1 → 2 → 4 → one logit for each class, with leaky ReLU between."""

    def __init__(self, heads: int, priors: Float[Tensor, " cls"], generator: torch.Generator) -> None:
        super().__init__()

        def uniform(rows: int, columns: int, inputs: int) -> Tensor:
            return (2 * torch.rand(heads, rows, columns, generator=generator) - 1) / math.sqrt(inputs)

        sizes = [(2, 1), (4, 2), (len(priors), 4)]
        self.matrices = torch.nn.ParameterList([uniform(rows, inputs, inputs) for rows, inputs in sizes])
        biases = [uniform(rows, 1, inputs) for rows, inputs in sizes[:-1]]
        self.biases = torch.nn.ParameterList([*biases, priors.cpu().logit()[:, None].repeat(heads, 1, 1)])
        self.to(priors.device)

    def _hidden(self, scores: Float[Tensor, "pair head"]) -> Float[Tensor, "head unit pair"]:
        hidden: Tensor = scores.T[:, None]
        for matrix, bias in zip(self.matrices[:-1], self.biases[:-1], strict=True):
            hidden = functional.leaky_relu(torch.baddbmm(bias, matrix, hidden))
        return hidden

    def forward(self, scores: Float[Tensor, "pair head"]) -> Float[Tensor, "head cls pair"]:
        logits: Tensor = torch.baddbmm(self.biases[-1], self.matrices[-1], self._hidden(scores))
        return logits

    def backward(self, scores: Tensor, targets: Float[Tensor, "pair cls"], weights: Float[Tensor, " pair"]) -> None:
        """Set the gradients of the weighted binary cross-entropy. The wide last layer goes in cache-sized blocks."""
        hidden = self._hidden(scores)
        matrix = self.matrices[-1]
        bias = self.biases[-1]
        size = max(1, _BLOCK_LOGITS // targets.numel())
        wanted = targets.T.contiguous()
        parts = []
        with torch.no_grad():
            for inputs, block, offsets in zip(hidden.split(size), matrix.split(size), bias.split(size), strict=True):
                errors = torch.baddbmm(offsets, block, inputs).sigmoid_().sub_(wanted).mul_(weights)
                parts.append((errors @ inputs.mT, errors.sum(-1, keepdim=True), block.mT @ errors))
        matrix.grad, bias.grad, onward = map(torch.cat, zip(*parts, strict=True))
        hidden.backward(onward)


def _thinned(reservoir: Reservoir, generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Shuffled scores, classes and weights, with as many no-arc pairs as arcs."""
    scores, classes = reservoir.sample()
    is_no_arc = classes == len(reservoir.seen) - 1
    kept = (~is_no_arc | (is_no_arc.cumsum(0) <= (~is_no_arc).sum())).nonzero()[:, 0]
    kept = kept[torch.randperm(len(kept), generator=generator)]
    shares = torch.cat([reservoir.seen[:-1], reservoir.seen[:-1].sum(0, keepdim=True)])
    return scores[kept], classes[kept], _restoring(shares, classes[kept])


def _restoring(shares: Int[Tensor, " cls"], classes: Int[Tensor, " pair"]) -> Float[Tensor, " pair"]:
    """Weights with mean 1 that give a sample's classes these shares."""
    weights = (shares / classes.bincount(minlength=len(shares)).clamp(min=1))[classes]
    return weights / weights.mean()


def _standardised(scores: Float[Tensor, "pair head"], weights: Float[Tensor, " pair"]) -> Float[Tensor, "pair head"]:
    centred = scores - weights @ scores / len(scores)
    return centred / (weights @ centred.square() / len(scores)).sqrt().clamp(min=1e-6)


def _minibatches(size: int, generator: torch.Generator) -> Iterator[Tensor]:
    yield from torch.randperm(size, generator=generator).split(min(_BATCH, max(1, size // _LEAST_STEPS)))


def by_importance(
    densities: Densities, importance: Importance, budget: int, device: torch.device
) -> IndependentPooling:
    """The paper's pooling, with heads chosen and weighted by something other than mutual information."""
    selected = select_heads(importance.ranking.cpu().numpy(), densities.counts, budget)
    return IndependentPooling(densities, selected, importance.weights.cpu().numpy(), device, View())


class RawPooling(Vote):
    """No densities: each class's top eight heads by information say the softmax of their score over its row."""

    def __init__(self, bits: Float[np.ndarray, "cls head"], device: torch.device) -> None:
        super().__init__(falling(bits).argsort() < _RAW_HEADS, bits, device)

    def _values(self, scores: AttentionScores) -> Float[Tensor, "pair head"]:
        return pair_scores(scores.log_softmax(1))

    def _log_opinions(self, values: Float[Tensor, "pair head"]) -> Float[Tensor, "pair voter"]:
        return values.gather(1, self._heads.expand(len(values), -1))


class ArcOnlyPooling:
    """The paper's pooling with two classes, arc and no-arc. It gives every label the same score."""

    def __init__(self, histograms: Histograms, budget: int, device: torch.device) -> None:
        counts = histograms.counts.sum(0)
        merged = Histograms(histograms.grid, 2, bands=1)
        merged.counts[0] = torch.stack([counts[:-1].sum(0), counts[-1]])
        self._labels = len(counts) - 1
        self._pooling = papers_pooling(SingleHeads.from_histograms(merged), Method("ipbp", budget), device)

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        return [arcs.expand(-1, -1, self._labels) for arcs in self._pooling.arc_scores(batch)]

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, ...]:
        return self._pooling.over_labels(arcs)
