"""The heads that speak for and against one arc."""

from ipbp_core.frozen import Frozen
from ipbp_core.model_record import FromModel
from ipbp_core.names import OrientationName, PoolingName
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
