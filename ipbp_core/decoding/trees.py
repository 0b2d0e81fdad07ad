"""From a pooling's arc scores to a labelled tree and each arc's probability."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.eisner import best_projective_trees, projective_marginals
from ipbp_core.decoding.spanning import best_spanning_tree, spanning_marginals
from ipbp_core.options import ROOT_LABEL, DecoderName
from ipbp_core.pooling.protocol import IMPOSSIBLE, Pooling
from ipbp_core.scores import ArcScores, AttentionScores

_MARGINALS = {"eisner": projective_marginals, "mst": spanning_marginals}


@dataclass(frozen=True)
class Candidates:
    """Every possible arc of a sentence, with its score and its best label."""

    scores: Float[np.ndarray, "dependent governor"]
    best_labels: Int[np.ndarray, "dependent governor"]
    labels: Sequence[str]

    @classmethod
    def read(cls, batch: Sequence[AttentionScores], pooling: Pooling, labels: Sequence[str]) -> list["Candidates"]:
        return [cls._of(arcs, pooling, labels) for arcs in pooling.arc_scores(batch)]

    @classmethod
    def _of(cls, arcs: ArcScores, pooling: Pooling, labels: Sequence[str]) -> "Candidates":
        """An arc to ROOT has the label `root`, and no other arc has."""
        root = labels.index(ROOT_LABEL)
        allowed = arcs.clone()
        allowed[:, 0] = allowed[:, :, root] = 2 * IMPOSSIBLE
        allowed[:, 0, root] = arcs[:, 0, root]
        return cls(pooling.over_labels(allowed).cpu().double().numpy(), allowed.cpu().numpy().argmax(-1), labels)

    def label(self, dependent: int, governor: int) -> str:
        return self.labels[int(self.best_labels[dependent - 1, governor])]

    def tree(self, governors: Sequence[int]) -> Tree:
        return Tree(tuple(governors), tuple(self.label(word, governor) for word, governor in enumerate(governors, 1)))

    def best_tree(self, decoder: DecoderName) -> Tree:
        return self.tree(best_governors([self], decoder)[0])

    def marginals(
        self, decoder: DecoderName, temperatures: Sequence[float]
    ) -> Float[np.ndarray, "temperature dependent governor"]:
        """Each arc's probability over the decoder's trees, when a tree weighs exp(its score / temperature)."""
        return _MARGINALS[decoder](self.scores / np.array(temperatures)[:, None, None]).clip(0, 1)


def best_governors(readings: Sequence[Candidates], decoder: DecoderName) -> list[list[int]]:
    """The best tree of each of several readings of one sentence."""
    if decoder == "mst":
        return [best_spanning_tree(each.scores) for each in readings]
    return best_projective_trees(np.stack([each.scores for each in readings]))
