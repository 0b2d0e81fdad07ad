"""The temperature at which a tree's arc probabilities match how often those arcs are right."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.options import DecoderName

_TEMPERATURES = 2.0 ** np.arange(-2, 7.1, 2 / 3)
_START = 5
_CERTAINTY = 1e-4  # no arc counts as surer than this, so that one gross error cannot set the temperature


def fit_temperature(sentences: Sequence[tuple[Candidates, Tree]], decoder: DecoderName) -> float:
    """Minimise the log loss of "this arc is right", downhill on a grid from 0.25 to 100 and then by a parabola."""
    readings = [candidates for candidates, _ in sentences]
    trees = best_governors(readings, decoder)
    right = np.concatenate([np.equal(tree, gold.governors) for tree, (_, gold) in zip(trees, sentences, strict=True)])
    if right.all():  # the loss then falls to 0, and rounding would decide where the search stops
        return float(_TEMPERATURES[0])

    @cache
    def loss(index: int) -> float:
        if not 0 <= index < len(_TEMPERATURES):
            return np.inf
        marginals = arc_marginals(readings, decoder, [_TEMPERATURES[index]] * len(readings))
        stated = np.concatenate([each[range(len(tree)), tree] for each, tree in zip(marginals, trees, strict=True)])
        return float(-np.log(np.where(right, stated, 1 - stated).clip(min=_CERTAINTY)).sum())

    best = _START
    for step in (-1, 1):
        while loss(best + step) < loss(best):
            best += step
    if best in (0, len(_TEMPERATURES) - 1) or loss(best - 1) == loss(best + 1) == loss(best):
        return float(_TEMPERATURES[best])
    around = range(best - 1, best + 2)
    curvature, slope, _ = np.polyfit(np.log(_TEMPERATURES[around]), list(map(loss, around)), 2)
    return float(np.exp(-slope / (2 * curvature)))
