"""Training sentences that a rival keeps in memory, each as a table of numbers with its tree."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.passes import State
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import word_classes

Item = TypeVar("Item")
Kept = tuple[Float[Tensor, "word ..."], Tree]

_ASIDE_EVERY = 5


def keep_aside(sentences: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Four fifths to fit on, and every fifth to choose by. Fewer than five sentences must serve for both."""
    aside = list(sentences[_ASIDE_EVERY - 1 :: _ASIDE_EVERY])
    fitted = [each for place, each in enumerate(sentences, 1) if place % _ASIDE_EVERY]
    return fitted, aside or fitted


class Sample:
    """It keeps `share` of the numbers that it is offered, as whole sentences spread evenly over the pass.

    Tables are kept on the CPU in bfloat16, since some models' hidden states are too large for float16.
    """

    def __init__(self, labels: Sequence[str], share: float = 1.0) -> None:
        self._labels = labels
        self._share = share
        self._offered = 0
        self.numbers = 0
        self.sentences: list[Kept] = []

    def offer(self, table: Float[Tensor, "word ..."], tree: Tree) -> None:
        self._offered += table.numel()
        if self.numbers < self._share * self._offered:
            self.numbers += table.numel()
            self.sentences.append((table.to("cpu", torch.bfloat16, copy=True).contiguous(), tree))

    def state(self) -> State:
        state = {"offered": torch.tensor(self._offered)}
        if self.sentences:
            trees = [tree for _, tree in self.sentences]
            state["tables"] = torch.cat([table.flatten() for table, _ in self.sentences])
            state["shapes"] = torch.tensor([table.shape for table, _ in self.sentences])
            state["words"] = torch.tensor([len(tree.labels) for tree in trees])
            state["governors"] = torch.tensor([governor for tree in trees for governor in tree.governors])
            state["labels"] = torch.cat([word_classes(tree, self._labels) for tree in trees])
        return state

    def restore(self, state: State) -> None:
        self._offered = int(state["offered"])
        self.numbers = 0
        self.sentences = []
        if "tables" not in state:
            return
        self.numbers = len(state["tables"])
        tables = state["tables"].clone().split(state["shapes"].prod(1).tolist())
        trees = (state[name].split(state["words"].tolist()) for name in ("governors", "labels"))
        for table, shape, governors, classes in zip(tables, state["shapes"].tolist(), *trees, strict=True):
            labels = tuple(self._labels[index] for index in classes.tolist())
            self.sentences.append((table.view(shape), Tree(tuple(governors.tolist()), labels)))


def unit_moments(tables: Sequence[Float[Tensor, "row unit"]]) -> tuple[Float[Tensor, " unit"], Float[Tensor, " unit"]]:
    """Each unit's mean and standard deviation, with no copy of all the tables. A constant unit gets a spread of 1."""
    rows = sum(map(len, tables))
    centre = torch.stack([table.float().sum(0) for table in tables]).sum(0) / rows
    spread = (torch.stack([(table - centre).square().sum(0) for table in tables]).sum(0) / rows).sqrt()
    return centre, torch.where(spread > 1e-4 * spread.mean(), spread, 1)
