"""Whether transposing scores favours the labels whose governor follows the dependent."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ipbp_core.corpus.treebank import Example
from ipbp_core.evaluation.accuracy import Marks
from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, interval, observed
from ipbp_core.frozen import Frozen
from ipbp_core.options import RARE_BELOW

_BEST = 10


class DirectionPoint(Frozen):
    label: str
    words: int
    """Held-out words with this gold label."""
    ahead_share: float
    """Of its training arcs, those whose governor follows the dependent."""
    look_ahead: bool
    original: float
    """Percent of its words with the right governor and label."""
    transposed: float
    best_original: bool
    """Among the ten labels with the highest score above 0, of those with at least 20 held-out words."""
    best_transposed: bool


class Direction(Frozen):
    points: tuple[DirectionPoint, ...]
    look_ahead_original: int
    """Look-ahead labels among the best ten."""
    look_ahead_transposed: int
    advantage: float | None
    """LAS points that transposing gains on look-ahead labels' words, less those that it gains on the others'."""
    advantage_interval: Interval | None
    reason: str | None
    """Why `advantage` or its interval is null."""


def compare_directions(train: Sequence[Example], original: Marks, transposed: Marks, bootstrap: Bootstrap) -> Direction:
    arcs = Counter(
        (label, governor > word)
        for tree in (example.tree.without_subtypes() for example in train)
        for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1)
    )
    words = dict(Counter(original.gold.tolist()).most_common())
    ahead = {label: arcs[label, True] / total for label in words if (total := arcs[label, True] + arcs[label, False])}
    scores = [
        {label: round(100 * float(marks.labelled[marks.gold == label].mean()), 2) for label in ahead}
        for marks in (original, transposed)
    ]
    best = [
        sorted((x for x in score if score[x] and words[x] >= RARE_BELOW), key=score.__getitem__, reverse=True)[:_BEST]
        for score in scores
    ]
    forward = [label for label, share in ahead.items() if share > 0.5]
    gains = transposed.labelled.astype(float) - original.labelled
    looks_ahead = np.isin(original.gold, forward)
    of_ahead, of_back = (
        bootstrap.percent(gains[side], original.sentences[side]) for side in (looks_ahead, ~looks_ahead)
    )
    advantage = of_ahead - of_back
    return Direction(
        points=tuple(
            DirectionPoint(
                label=label,
                words=words[label],
                ahead_share=round(share, 4),
                look_ahead=label in forward,
                original=scores[0][label],
                transposed=scores[1][label],
                best_original=label in best[0],
                best_transposed=label in best[1],
            )
            for label, share in ahead.items()
        ),
        look_ahead_original=len(set(best[0]) & set(forward)),
        look_ahead_transposed=len(set(best[1]) & set(forward)),
        advantage=observed(advantage),
        advantage_interval=interval(advantage),
        reason=None if interval(advantage) else "It needs two held-out sentences, and labels of both directions.",
    )
