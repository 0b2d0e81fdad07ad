"""Hewitt and Manning's (2019) distance probe: a linear map under which squared distances are those in the tree.

It departs from theirs in three ways. States are standardised. Two logistic regressions predict the root and the
punctuation, so the tree is directed and reads nothing gold. And the layer is chosen on a few hundred training
sentences, so a neighbour of the best layer may win.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, best_governors
from ipbp_core.evaluation.accuracy import GoldEdges, is_punctuation
from ipbp_core.names import DecoderName
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import ArcScores
from ipbp_core.studies.baselines.rivals.sample import Kept, keep_aside, unit_moments

DECODER: DecoderName = "mst"
_RANK = 128
_EPOCHS = 8
_START_SPREAD = 0.3
_RATE = 0.1
_DECAY = 0.03
_BATCH_SENTENCES = 20
_LEAST_STEPS = 100  # at a fixed number of epochs, a small treebank would hardly move the map
_SEARCH_RANK = 32
_UNDER_PUNCTUATION = 100  # more than any distance scores


@dataclass(frozen=True)
class DistanceProbe:
    """A pooling of one layer's states. Under `DECODER`, its best tree is the minimum spanning tree of its distances.

    Hewitt and Manning leave out the gold punctuation, and their tree has no root. Here two logistic regressions stand
    in, so that nothing gold is read: one names the root, and the other the punctuation, which may have no dependents.
    """

    centre: Float[Tensor, " unit"]
    matrix: Float[Tensor, "unit rank"]
    classifiers: Float[Tensor, "root_or_punctuation unit"]
    biases: Float[Tensor, " root_or_punctuation"]
    labels: int

    @classmethod
    def train(
        cls, sentences: Sequence[Kept], labels: int, seed: int, device: torch.device, rank: int = _RANK
    ) -> "DistanceProbe":
        """Minimise each sentence's mean absolute error over its pairs of words, by AdamW at a rate that falls to 0."""
        words = [states[1:] for states, _ in sentences]
        centre, spread = (each.to(device) for each in unit_moments(words))
        rank = min(rank, len(centre))
        generator = torch.Generator().manual_seed(seed)
        # With this scale, one rate and one start suit states of any width.
        scale = spread * math.sqrt(len(centre) * rank)
        start = _START_SPREAD * torch.randn(len(centre), rank, generator=generator)
        matrix = start.to(device).requires_grad_()
        classifiers = torch.zeros(2, len(centre), device=device, requires_grad=True)
        biases = torch.zeros(2, device=device, requires_grad=True)
        optimiser = torch.optim.AdamW([matrix, classifiers, biases], lr=_RATE, weight_decay=_DECAY)
        distances = [tree_distances(tree) for _, tree in sentences]
        classes = [_root_and_punctuation(tree) for _, tree in sentences]
        batches = _batches(len(sentences), generator)
        for step, batch in enumerate(batches):
            inputs = (torch.cat([words[index] for index in batch]).to(device) - centre).div_(scale)
            wanted = torch.cat([classes[index] for index in batch]).to(device)
            loss = _distance_loss(inputs @ matrix, [distances[index] for index in batch])
            loss += functional.binary_cross_entropy_with_logits(functional.linear(inputs, classifiers, biases), wanted)
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / len(batches))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
        return cls(centre, matrix.detach() / scale[:, None], classifiers.detach() / scale, biases.detach(), labels)

    def arc_scores(self, batch: Sequence[Float[Tensor, "word unit"]]) -> list[ArcScores]:
        tables = []
        for states in batch:
            words = states[1:].to(self.centre.device) - self.centre
            as_root, as_punctuation = functional.linear(words, self.classifiers, self.biases).T
            # A spanning tree depends only on the order of the distances, and logs keep them under the penalty.
            between = -_squared_distances(words @ self.matrix).clamp(min=0).log1p()
            between = (between - _UNDER_PUNCTUATION * (as_punctuation > 0)).fill_diagonal_(IMPOSSIBLE)
            # Any word of the tree can be its root at no cost, so this choice does not change its edges.
            to_root = -as_root.argsort(descending=True, stable=True).argsort() / len(words)
            tables.append(torch.cat([to_root[:, None], between], 1)[..., None].expand(-1, -1, self.labels))
        return tables

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.amax(-1)


def best_layer(
    at_layer: Callable[[int], Sequence[Kept]], layers: int, labels: Sequence[str], seed: int, device: torch.device
) -> int:
    """The layer at which a small probe finds the most edges in the sentences that are kept aside from it."""

    def edges_found(layer: int) -> int:
        fitted, aside = keep_aside(at_layer(layer))
        probe = DistanceProbe.train(fitted, len(labels), seed, device, _SEARCH_RANK)
        governors = best_governors(Candidates.read([states for states, _ in aside], probe, labels), DECODER)
        return int(GoldEdges([tree for _, tree in aside]).found(np.concatenate(governors)).sum())

    return max(range(layers), key=edges_found)


def tree_distances(tree: Tree) -> Int[Tensor, "word word"]:
    """The number of arcs between two words, which is the number of words above or at exactly one of them."""
    above = np.zeros((len(tree.governors),) * 2, np.float32)
    for word in range(len(above)):
        node = word + 1
        while node:
            above[word, node - 1] = 1
            node = tree.governors[node - 1]
    return _squared_distances(torch.from_numpy(above)).to(torch.int16)


def _root_and_punctuation(tree: Tree) -> Float[Tensor, "word root_or_punctuation"]:
    return torch.from_numpy(np.stack([np.equal(tree.governors, 0), is_punctuation(tree)], 1)).float()


def _batches(sentences: int, generator: torch.Generator) -> list[list[int]]:
    batches: list[list[int]] = []
    while len(batches) < max(_LEAST_STEPS, _EPOCHS * sentences / _BATCH_SENTENCES):
        batches += [each.tolist() for each in torch.randperm(sentences, generator=generator).split(_BATCH_SENTENCES)]
    return batches


def _distance_loss(
    points: Float[Tensor, "word rank"], distances: Sequence[Int[Tensor, "word word"]]
) -> Float[Tensor, ""]:
    """`points` has the sentences' words end to end."""
    lengths = [len(each) for each in distances]
    wanted = torch.zeros(len(lengths), max(lengths), max(lengths))
    weights = torch.zeros_like(wanted)
    for index, words in enumerate(lengths):
        wanted[index, :words, :words] = distances[index]
        weights[index, :words, :words] = 1 / (words**2 * len(lengths))
    predicted = _squared_distances(pad_sequence(list(points.split(lengths)), batch_first=True))
    return ((predicted - wanted.to(points.device)).abs() * weights.to(points.device)).sum()


def _squared_distances(points: Float[Tensor, "... word rank"]) -> Float[Tensor, "... word word"]:
    norms = points.square().sum(-1)
    return norms[..., :, None] + norms[..., None, :] - 2 * points @ points.mT
