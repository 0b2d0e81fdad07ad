"""Finding the heads that speak for and against one arc."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.head_ids import Head
from ipbp_core.inference.given import require_arc
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import ROOT_LABEL, OrientationName
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.results.explanation import Explanation, HeadEffect, LoneHead

MappedHeads = Callable[[str], Sequence[tuple[Head, OrientationName]]]
"""For a label, the heads that tell most about it, each with the way in which it is read."""


def explain(
    runtime: Runtime, sentence: Sentence, dependent: int, governor: int, method: Method, mapped: MappedHeads
) -> Explanation:
    require_arc(len(sentence.words), dependent, governor)
    record = runtime.record
    orientation = method.orientation_for(record)
    pooling = runtime.pooling(method)
    scores = runtime.scores_of(sentence)
    labels = record.label_names
    arc = pooling.arc(scores, dependent, governor).clamp(min=IMPOSSIBLE)
    is_root = torch.tensor([label == ROOT_LABEL for label in labels], device=arc.device)
    arc = arc.masked_fill(is_root != (governor == 0), 2 * IMPOSSIBLE)  # as in `Candidates.read`
    label = labels[int(arc.argmax())]
    effects = pooling.head_effects(scores, dependent, governor, labels.index(label)).tolist()
    found = [
        HeadEffect(**Head.at(index, record.model)._asdict(), effect=round(effect, 4))
        for index, effect in sorted(enumerate(effects), key=lambda pair: -abs(pair[1]))
        if effect
    ]

    def alone(head: Head, way: OrientationName) -> LoneHead:
        heads, place, row = runtime.estimates.under(way), head.place(record.model), labels.index(label)
        score = float(heads.view(scores[..., place, None])[dependent, governor])
        densities = heads.densities
        probability = float(np.interp(score, densities.points(place), densities.posteriors(place)[row]))
        return LoneHead(**head._asdict(), orientation=way, probability=probability, prior=float(densities.priors[row]))

    return Explanation(
        applied_to=runtime.applied_to,
        dependent=dependent,
        governor=governor,
        label=label,
        pooling=method.pooling,
        orientation=orientation,
        score=round(float(pooling.over_labels(arc)), 4),
        method=pooling.explanation,
        heads=tuple(found),
        best_heads=tuple(alone(*each) for each in mapped(label)),
        notes=record.notes_on(orientation),
    )
