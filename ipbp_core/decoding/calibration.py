"""The temperature at which a tree's arc probabilities match how often those arcs are right."""

from collections.abc import Sequence

import numpy as np

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates
from ipbp_core.options import DecoderName

_TEMPERATURES = 2.0 ** np.arange(-2, 7.1, 2 / 3)
_CERTAINTY = 1e-4  # no arc counts as surer than this, so that one gross error cannot set the temperature


def fit_temperature(sentences: Sequence[tuple[Candidates, Tree]], decoder: DecoderName) -> float:
    """Minimise the log loss of "this arc is right" on a grid from 0.25 to 100, refined by a parabola."""
    losses = np.zeros(len(_TEMPERATURES))
    for candidates, gold in sentences:
        governors = np.array(candidates.best_tree(decoder).governors)
        stated = candidates.marginals(decoder, _TEMPERATURES.tolist())[:, np.arange(len(governors)), governors]
        losses -= np.log(np.where(governors == gold.governors, stated, 1 - stated).clip(min=_CERTAINTY)).sum(1)
    best = int(losses.argmin())
    if best in (0, len(losses) - 1):
        return float(_TEMPERATURES[best])
    around = slice(best - 1, best + 2)
    curvature, slope, _ = np.polyfit(np.log(_TEMPERATURES[around]), losses[around], 2)
    return float(np.exp(-slope / (2 * curvature)))
