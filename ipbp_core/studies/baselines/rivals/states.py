"""The joint estimator on one vector for each word, such as its hidden state, in place of attention scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.passes import State, nest, unnest
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_components, roles
from ipbp_core.estimation.correlations import canonical_directions
from ipbp_core.estimation.joint import JointDensities, cell_of, whitening_of
from ipbp_core.estimation.moments import Moments
from ipbp_core.pooling.joint import JointPooling
from ipbp_core.scores import Pairs, View
from ipbp_core.studies.baselines.rivals.sample import Kept, Sample, unit_moments

_HELD_NUMBERS = 50_000_000
_HELD_WORDS = 60_000
_SLICE_PAIRS = 16_000
_CLOSENESS_RIDGE = 0.05


@dataclass(frozen=True)
class StateFeatures:
    """A summary of the dependent's state, and the same of the governor's. ROOT's summary is 0."""

    centre: Float[Tensor, " unit"]
    directions: Float[Tensor, "unit direction"]

    @classmethod
    def choose(cls, sentences: Sequence[Kept], labels: Sequence[str], size: int) -> "StateFeatures":
        """Each word gets half of `size`, or as many numbers as its state has.

        Up to half of its directions follow its role. The others are those in which it lies close to its governor.
        """
        trees = [tree for _, tree in sentences]
        centre, spread = unit_moments([states[1:] for states, _ in sentences])
        words = (torch.cat([states[1:] for states, _ in sentences]) - centre).div_(spread)
        wanted = min(size // 2, len(centre))
        by_role = canonical_directions(words, torch.cat([roles(tree, labels) for tree in trees]), wanted // 2)
        directions = torch.cat([by_role, closeness_directions(words, trees)[:, : wanted - by_role.shape[1]]], 1)
        # A direction in which these words hardly vary is not stretched, since it would hold only noise.
        directions /= (words @ directions).std(0, correction=0).clamp(min=1)
        return cls(centre, (directions / spread[:, None]).contiguous())

    @property
    def size(self) -> int:
        return 2 * self.directions.shape[1]

    def to(self, device: torch.device) -> "StateFeatures":
        return StateFeatures(self.centre.to(device), self.directions.to(device))

    def vectors(self, states: Float[Tensor, "word unit"], pairs: Pairs) -> Float[Tensor, "pair feature"]:
        words = (states.to(self.centre.device) - self.centre) @ self.directions
        words[0] = 0  # a causal model's first position is far larger than any word's, and is the same in every sentence
        return torch.cat([words[pairs.dependents], words[pairs.governors]], 1)


def closeness_directions(words: Float[Tensor, "word unit"], trees: Sequence[Tree]) -> Float[Tensor, "unit direction"]:
    """Best first, the directions in which a sentence's words differ most, for how little the ends of its arcs do.

    They are the generalised eigenvectors of the two covariances. `words` has the sentences' words end to end.
    """
    deviations = torch.empty_like(words)
    steps = torch.zeros_like(words)
    sizes = [len(tree.labels) for tree in trees]
    for own, deviation, step, tree in zip(*(x.split(sizes) for x in (words, deviations, steps)), trees, strict=True):
        governors = torch.tensor(tree.governors) - 1
        deviation.copy_(own - own.mean(0))
        step[governors >= 0] = (own - own[governors])[governors >= 0]
    within, along_arcs = ((x.T @ x).double() / len(words) for x in (deviations, steps))
    along_arcs.diagonal().add_(_CLOSENESS_RIDGE * along_arcs.diagonal().mean() + 1e-6)
    whitening = whitening_of(along_arcs)
    rising: Tensor = torch.linalg.eigh(whitening @ within @ whitening.T).eigenvectors
    return (whitening.T @ rising.flip(1)).float()


class StateStatistics:
    """The first sentences are held until there are enough to choose the directions. Then all join the moments."""

    def __init__(self, labels: Sequence[str], size: int, device: torch.device) -> None:
        self._labels = labels
        self._size = size
        self._device = device
        self._held = Sample(labels)
        self._moments = Moments(device)
        self._features: StateFeatures | None = None

    def update(self, batch: Sequence[Kept]) -> None:
        if self._features:
            self._add(self._features, batch)
            return
        for states, tree in batch:
            self._held.offer(states, tree)
        if self._held.numbers >= min(_HELD_NUMBERS, _HELD_WORDS * batch[0][0].shape[1]):
            self.features()

    def features(self) -> StateFeatures:
        """If they are not yet chosen, they are chosen now."""
        if not self._features:
            held = self._held.sentences
            self._held = Sample(self._labels)
            self._features = StateFeatures.choose(held, self._labels, self._size).to(self._device)
            self._add(self._features, held)
        return self._features

    def pooling(self) -> JointPooling:
        densities = JointDensities.estimate(self.features(), self._moments, len(self._labels))
        return JointPooling(densities, len(self._labels), self._device, torch.float32, View())

    def _add(self, features: StateFeatures, sentences: Sequence[Kept]) -> None:
        vectors: list[Tensor] = []
        cells: list[Tensor] = []
        for count, (states, tree) in enumerate(sentences, 1):
            pairs = Pairs.of(len(tree.labels))
            vectors.append(features.vectors(states, pairs))
            cells.append(cell_of(pair_components(tree, pairs, self._labels), pairs.bands))
            if count == len(sentences) or sum(map(len, cells)) >= _SLICE_PAIRS:
                self._moments.update(torch.cat(vectors), torch.cat(cells))
                vectors = []
                cells = []

    def state(self) -> State:
        chosen = vars(self._features) if self._features else {}
        return nest({"held": self._held, "moments": self._moments}) | chosen

    def restore(self, state: State) -> None:
        unnest({"held": self._held, "moments": self._moments}, state)
        self._features = None
        if "directions" in state:
            self._features = StateFeatures(state["centre"].clone(), state["directions"].clone()).to(self._device)
