"""A bounded random sample of pairs, for the baselines that must be trained."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.passes import State

_MAX_PAIRS = 160_000
_MAX_SCORES = 100_000_000


class Reservoir:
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

    def restore(self, state: State) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
