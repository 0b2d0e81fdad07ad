"""From a prefix's arc scores to its tree, in which any number of words may wait for their governors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.special import expit

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.errors import ProbeError
from ipbp_core.estimation.prefixes import PrefixEstimates, waits
from ipbp_core.names import ROOT_LABEL
from ipbp_core.pooling.bands import log_sum
from ipbp_core.pooling.prefixes import PrefixPooling
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.scores import ArcScores, AttentionScores

_LENGTH_STEP = 13
_BATCH_PAIRS = 16_000


@dataclass(frozen=True)
class Prefix:
    """A prefix's likeliest tree. A word under ROOT waits, unless it has the label `root`."""

    tree: Tree
    candidates: Candidates
    """With spare words after the prefix's own. The last of them governs the words that are not attached."""
    root_odds: Float[np.ndarray, " word"]
    """The log odds that a word is the root, against that it waits."""


def choices(prefix: Tree) -> Int[np.ndarray, " word"]:
    """Each word's governor, or the number after the last word's if it waits."""
    return np.where(waits(prefix), len(prefix.governors) + 1, prefix.governors)


def probabilities_of(prefixes: Sequence[Prefix], temperature: float) -> list[Float[np.ndarray, "word choice"]]:
    """The probability of each of a word's possible `choices`, summed over all projective trees."""

    def of_words(prefix: Prefix, marginals: np.ndarray) -> np.ndarray:
        words = len(prefix.root_odds)
        loose, root = marginals[:words, -1:], expit(prefix.root_odds[:, None] / temperature)
        return np.hstack([loose * root, marginals[:words, 1 : words + 1], loose * (1 - root)])

    marginals = arc_marginals([each.candidates for each in prefixes], "eisner", [temperature] * len(prefixes))
    return list(map(of_words, prefixes, marginals))


def stated(prefix: Tree, probabilities: Float[np.ndarray, "word choice"]) -> Float[np.ndarray, " word"]:
    """The probability of each word's own choice."""
    own: np.ndarray = probabilities[np.arange(len(probabilities)), choices(prefix)]
    return own


class PrefixParser:
    def __init__(self, estimates: PrefixEstimates, device: torch.device, precision: str) -> None:
        self.estimates = estimates
        self._pooling = PrefixPooling(estimates, device, precision)

    def parse(self, batch: Sequence[AttentionScores]) -> list[Prefix]:
        """Each table holds one prefix's scores, under the estimates' view."""
        candidates, root_odds = zip(*map(self._candidates, self._arc_scores(batch)), strict=True)
        trees = map(self._tree, candidates, best_governors(candidates, "eisner"), root_odds)
        return list(map(Prefix, trees, candidates, root_odds))

    def _arc_scores(self, batch: Sequence[AttentionScores]) -> Iterator[ArcScores]:
        parts = np.cumsum([len(each) ** 2 for each in batch]) // _BATCH_PAIRS
        for _, own in groupby(range(len(batch)), parts.__getitem__):
            yield from self._pooling.arc_scores([batch[at].contiguous() for at in own])

    def _candidates(self, arcs: ArcScores) -> tuple[Candidates, Float[np.ndarray, " word"]]:
        """Spare words fill the table up to one of a few sizes, since tables of one size are decoded together."""
        words, root = len(arcs), self.estimates.refinement.root
        totals = log_sum(arcs).cpu().double().numpy()
        if not np.isfinite(totals).all():
            raise ProbeError("The study of prefixes gives these words scores that are not finite. Run it again.")
        by_label = arcs.cpu().numpy()
        as_root = by_label[:, 0, root].copy()
        by_label[:, :, root] = 2 * IMPOSSIBLE
        root_odds = as_root - np.logaddexp.reduce(by_label[:, 0], axis=1)
        size = (words // _LENGTH_STEP + 1) * _LENGTH_STEP
        scores = np.full((size, size + 1), (words + 1) * IMPOSSIBLE)
        scores[:words, 1 : words + 1], scores[:words, -1] = totals[:, 1:], totals[:, 0]
        scores[words:-1, -1] = scores[-1, 0] = 0
        return Candidates(scores, by_label.argmax(-1), self.estimates.labels), root_odds

    def _tree(self, candidates: Candidates, with_spares: Sequence[int], root_odds: np.ndarray) -> Tree:
        words = len(root_odds)
        governors = [each if each <= words else 0 for each in with_spares[:words]]
        labels = list(candidates.tree(governors).labels)
        as_root = np.where(np.equal(governors, 0), root_odds, 0)
        if as_root.max() > 0:
            labels[as_root.argmax()] = ROOT_LABEL
        return Tree(tuple(governors), tuple(labels))
