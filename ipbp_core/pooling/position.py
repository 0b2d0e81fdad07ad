"""The position-only control: what word order tells with no model at all."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.pooling.protocol import as_table
from ipbp_core.scores import ArcScores, AttentionScores, Pairs
from ipbp_core.tables.layout import PLACES, POSITION_REACH


def _places(pairs: Pairs) -> Int[Tensor, " pair"]:
    """The governor's signed offset or, for an arc to ROOT, the word's place in the sentence; each up to 16."""
    offsets = (pairs.governors - pairs.dependents).clamp(-POSITION_REACH, POSITION_REACH) + POSITION_REACH
    return torch.where(pairs.governors == 0, 2 * POSITION_REACH + pairs.dependents.clamp(max=POSITION_REACH), offsets)


def count_positions(trees: Iterable[Tree], labels: Sequence[str]) -> Int[np.ndarray, "place cls"]:
    counts = torch.zeros(PLACES, len(labels) + 1, dtype=torch.int64)
    for words, alike in groupby(sorted(trees, key=lambda tree: len(tree.labels)), lambda tree: len(tree.labels)):
        pairs = Pairs.of(words)
        places = _places(pairs)
        for tree in alike:
            counts.index_put_((places, pair_classes(tree, pairs, labels)), torch.tensor(1), accumulate=True)
    return counts.numpy()


class PositionPooling:
    """Log odds of each label against no-arc, given only the place. It reads the sentence's length and no score."""

    def __init__(self, positions: Int[np.ndarray, "place cls"]) -> None:
        counts = torch.from_numpy(positions)
        smoothed = counts + 0.5 / counts.shape[1]
        self._log_odds = (smoothed[:, :-1] / (counts[:, -1:] + 0.5)).log()

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        sentences = (Pairs.of(len(scores) - 1) for scores in batch)
        return [as_table(self._log_odds[_places(pairs)], pairs) for pairs in sentences]

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        return arcs.logsumexp(-1)
