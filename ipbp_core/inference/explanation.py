"""The heads that speak for and against one arc."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.errors import InputError
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.inference.runtime import Runtime
from ipbp_core.model_record import FromModel
from ipbp_core.names import ROOT_LABEL, OrientationName, PoolingName
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.tabular import Rows


class HeadEffect(Frozen):
    layer: int
    head: int
    effect: float
    """In nats of the pooling's own score, before the temperature. Above 0 speaks for the arc."""


class LoneHead(Frozen):
    """What one head's score for the pair says of the label, with no help from the others."""

    layer: int
    head: int
    orientation: OrientationName
    probability: float
    """That a pair with this score has the label."""
    prior: float
    """That any pair has it."""


MappedHeads = Callable[[str], Sequence[tuple[Head, OrientationName]]]
"""For a label, the heads that tell most about it, each with the way in which it is read."""


class Explanation(FromModel):
    dependent: int
    governor: int
    label: str
    pooling: PoolingName
    orientation: OrientationName
    score: float
    """The arc's own score in nats: log odds against no-arc under `joint`, and a log probability otherwise."""
    method: str
    heads: tuple[HeadEffect, ...]
    """Every head with an effect, the largest in size first."""
    best_heads: tuple[LoneHead, ...] = ()
    """The three best heads for the label in the `binary` map. An effect is what a head adds to all the others, so a
    head that speaks for the label alone can have one below 0."""
    notes: tuple[str, ...] = ()

    def _rows(self) -> Rows:
        arc = self.model_dump(include={"dependent", "governor", "label", "pooling", "orientation"})
        return (dict(each) | arc for each in self.heads)

    def _notes(self) -> list[str]:
        scored = f"The arc scores {self.score} nats, and a head with an effect above 0 speaks for it."
        return [scored, self.method, *self.notes]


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
        probability = float(np.interp(score, densities.grid.points(place), densities.posteriors(place)[row]))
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


def require_arc(words: int, dependent: int, governor: int) -> None:
    if not (1 <= dependent <= words and 0 <= governor <= words) or dependent == governor:
        raise InputError(
            f"There is no arc from word {governor} to word {dependent}. Give two different words from 1 to "
            f"{words}; the governor may also be 0, for ROOT."
        )
