"""What the baseline study gathers from the training pass, besides a probe's statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

import torch

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable, State, nest, unnest
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.estimation.histograms import Grid, Histograms
from ipbp_core.estimation.statistics import Plan
from ipbp_core.options import PiecesName, ScoresName
from ipbp_core.scores import Pairs, pair_scores
from ipbp_core.studies.baselines.reservoir import Reservoir

if TYPE_CHECKING:
    from ipbp_core.attention.alignment import PieceScores


class BaselineStatistics:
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

    def state(self) -> State:
        return nest(self._parts())

    def restore(self, state: State) -> None:
        unnest(self._parts(), state)

    def _parts(self) -> dict[str, Resumable]:
        return {"reservoir": self.reservoir, **self.histograms}
