"""The undirected unlabelled attachment score (UUAS), as Hewitt and Manning (2019) count it."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Int

from ipbp_core.corpus.sentence import Tree, base_label


def is_punctuation(tree: Tree) -> Bool[np.ndarray, " word"]:
    return np.array([base_label(label).lower() == "punct" for label in tree.labels])


class GoldEdges:
    """The gold arcs between two words that are not punctuation. The arc to ROOT is not among them."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        lengths = [len(tree.labels) for tree in trees]
        sentences = np.repeat(np.arange(len(trees)), lengths)
        governors = np.concatenate([tree.governors for tree in trees])
        punctuation = np.concatenate([is_punctuation(tree) for tree in trees])
        # Adding a word's number in its sentence gives its place among all the words.
        offsets = np.cumsum([-1, *lengths])[sentences]
        counted = (governors > 0) & ~punctuation & ~punctuation[offsets + governors]
        self._dependents = counted.nonzero()[0]
        self._governors = (offsets + governors)[counted]
        self._offsets = offsets[counted]
        self.sentences: Int[np.ndarray, " edge"] = sentences[counted]

    def found(self, governors: Int[np.ndarray, " word"]) -> Bool[np.ndarray, " edge"]:
        """Whether each edge is in the predicted trees, in either direction. The sentences' words are end to end."""
        forward = governors[self._dependents] + self._offsets == self._governors
        backward = governors[self._governors] + self._offsets == self._dependents
        either: np.ndarray = forward | backward
        return either
