"""From each sentence's counts to the study's points, and to the sentences that say what they show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed
from ipbp_core.evaluation.verdicts import verdict
from ipbp_core.studies.sufficient.result import CurvePoint, LayerPoint, ReferencePoint
from ipbp_core.studies.sufficient.scoring import Right

_TOLD_SIZE = 8


class Scoreboard:
    """Every figure comes from the same resamples, so their differences are paired."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._bootstrap = Bootstrap(len(examples))
        self._sentences = np.arange(len(examples))
        self._words = self._bootstrap.percent(np.array([len(each.words) for each in examples]), self._sentences)

    def attachment(self, right: Right) -> dict[str, Any]:
        uas, las = map(self._percent, right.T)
        return {
            "uas": observed(uas),
            "uas_interval": interval(uas),
            "las": observed(las),
            "las_interval": interval(las),
        }

    def curve_points(self, k: int, greedy: Right, by_mi: Right, draws: Sequence[Right]) -> list[CurvePoint]:
        lead = self._percent((greedy - by_mi)[:, 0])
        of_draws = [observed(self._percent(right[:, 0])) or 0.0 for right in draws]
        return [
            CurvePoint(
                k=k,
                ranking="greedy",
                uas_against_mi=observed(lead),
                uas_against_mi_interval=interval(lead),
                **self.attachment(greedy),
            ),
            CurvePoint(k=k, ranking="mi", **self.attachment(by_mi)),
            CurvePoint(
                k=k,
                ranking="random",
                draws_interval=(min(of_draws), max(of_draws)),
                **self.attachment(np.mean(draws, 0)),
            ),
        ]

    def _percent(self, words: Float[np.ndarray, " sentence"]) -> np.ndarray:
        percent: np.ndarray = 100 * self._bootstrap.percent(words, self._sentences) / self._words
        return percent


def summarise(curve: Sequence[CurvePoint], layers: Sequence[LayerPoint], references: Sequence[ReferencePoint]) -> str:
    told = min((point for point in curve if point.ranking == "greedy"), key=lambda point: abs(point.k - _TOLD_SIZE))
    uas = {point.name: point.uas for point in references}
    beside_mi = {"held": "is ahead of", "failed": "is behind", "not shown": "cannot be told from"}
    best = max((point for point in layers if point.span == "alone"), key=lambda point: point.uas)
    return (
        f"With {counted(told.k, 'head')} in the greedy order, the probe gets {told.uas:.1f} UAS, against "
        f"{uas['all-heads']:.1f} with all heads (and no summaries) and {uas['position']:.1f} with none. That "
        f"{beside_mi[verdict([told.uas_against_mi_interval])]} the best {told.k} by mutual information. "
        f"The best single layer is {best.layer}, with {best.uas:.1f}."
    )
