"""The heads that speak for and against one arc."""

from ipbp_core.decoding.trees import Candidates
from ipbp_core.errors import InputError
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.options import PoolingName
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.record import FromModel, ProbeRecord
from ipbp_core.scores import AttentionScores
from ipbp_core.tabular import Rows


class HeadEffect(Frozen):
    layer: int
    head: int
    effect: float
    """In nats of the pooling's own score, before the temperature. Above 0 speaks for the arc."""


class Explanation(FromModel):
    dependent: int
    governor: int
    label: str
    pooling: PoolingName
    score: float
    """The arc's own score in nats: log odds against no-arc under `joint`, and a log probability otherwise."""
    method: str
    heads: tuple[HeadEffect, ...]
    """Every head with an effect, the largest in size first."""

    def _rows(self) -> Rows:
        arc = {"dependent": self.dependent, "governor": self.governor, "label": self.label, "pooling": self.pooling}
        return (dict(each) | arc for each in self.heads)

    def _notes(self) -> list[str]:
        return [f"The arc scores {self.score} nats, and a head with an effect above 0 speaks for it.", self.method]


def require_arc(words: int, dependent: int, governor: int) -> None:
    if not (1 <= dependent <= words and 0 <= governor <= words) or dependent == governor:
        raise InputError(
            f"There is no arc from word {governor} to word {dependent}. Give two different words from 1 to "
            f"{words}; the governor may also be 0, for ROOT."
        )


def explain_arc(
    scores: AttentionScores,
    dependent: int,
    governor: int,
    name: PoolingName,
    pooling: ExplainedPooling,
    record: ProbeRecord,
) -> Explanation:
    labels = record.label_names
    [candidates] = Candidates.read([scores], pooling, labels)
    label = candidates.label(dependent, governor)
    effects = pooling.head_effects(scores, dependent, governor, labels.index(label)).tolist()
    found = [
        HeadEffect(**Head.at(index, record.model)._asdict(), effect=round(effect, 4))
        for index, effect in sorted(enumerate(effects), key=lambda pair: -abs(pair[1]))
        if effect
    ]
    return Explanation(
        dependent=dependent,
        governor=governor,
        label=label,
        pooling=name,
        score=round(float(candidates.scores[dependent - 1, governor]), 4),
        method=pooling.explanation,
        heads=tuple(found),
    )
