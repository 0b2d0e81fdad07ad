"""One head's profile: what it tells, what it is used for, where it attends, and which heads are like it."""

from typing import Any, Literal, get_args

from ipbp_core.errors import InputError, require_choice
from ipbp_core.frozen import Frozen
from ipbp_core.options import MeasureName, OrientationName
from ipbp_core.tabular import Rows, Tabular

Caveat = Literal["uncommon", "rare", "root", "no-arc", "noise"]
PartName = Literal["labels", "use", "offsets", "parts_of_speech", "special", "similar"]
SpecialName = Literal["first", "closing", "other"]


class HeadLabel(Frozen):
    label: str
    share: float
    """Of the label's entropy, which the head's score removes."""
    bits: float
    rank: int
    """Among all heads, from 1."""
    best_share: float
    """That of the head with rank 1."""
    noise_floor: float | None
    """The largest share of any head when the classes are shuffled; null if the probe has no such control."""
    hidden_share: float | None
    """Of the label's arcs, those read from scores that a causal mask hides; null for an encoder."""
    caveat: Caveat | None
    """Why the label does not lead: it has under 50 arcs or 1% of them (`uncommon`) or under 20 (`rare`), it is not a
    relation between two words (`root`, `no-arc`), or its share is not above the noise floor (`noise`)."""


class HeadUse(Frozen):
    label: str
    value: float
    """How far the predictions move for each arc that is cut in this head, as estimated KL in nats."""
    matched: float | None
    """The same for pairs at the same offsets that are not arcs."""
    rank: int
    """Among all heads, from 1."""
    common: bool
    """It has at least 1% of the arcs, and is not `root`."""


class AttentionShare(Frozen):
    share: float
    """Of a word's attention weight, as the mean over all words of the fit."""
    even: float
    """The same if attention were spread evenly over the pieces, or in a causal model over those not masked."""


class OffsetShare(AttentionShare):
    offset: int
    """The key's place less the query's, in words. The first and the last offset also hold all that lies beyond."""


class PartOfSpeechShare(AttentionShare):
    tag: str
    """The key's UPOS, or `_` for a word that has none."""


class SpecialShare(AttentionShare):
    token: SpecialName
    """`first` stands for ROOT, and `closing` follows the sentence. `other` is the rest: bare spaces, further opening
    tokens and learnt sinks."""


class SimilarHead(Frozen):
    layer: int
    head: int
    similarity: float
    """It is at most 1. `similar_by` says what it measures."""


class HeadProfile(Frozen, Tabular):
    probe: str
    layer: int
    head: int
    heads: int
    """How many the model has in all, which is the last rank."""
    orientation: OrientationName
    """Of the scores behind `labels`."""
    summary: str
    labels: dict[MeasureName, tuple[HeadLabel, ...]]
    """Under each measure, by falling share. Those with a caveat follow the rest."""
    use: tuple[HeadUse, ...] | None
    """From the attached use study: the common labels and then the rest, each by rank."""
    offsets: tuple[OffsetShare, ...] | None
    parts_of_speech: tuple[PartOfSpeechShare, ...] | None
    """By falling share."""
    special: tuple[SpecialShare, ...] | None
    """With `offsets`, these shares add up to 1."""
    similar: tuple[SimilarHead, ...] | None
    """The most similar first."""
    similar_by: Literal["attention", "labels"]
    """`attention` is the overlap of two heads' weights between words, from 0. A probe that lacks it compares `labels`:
    the cosine between two heads' `binary` shares for the common labels, each standardised over the heads."""
    reasons: dict[str, str]
    """Why each null field is null, and under `noise_floor` why the labels have none."""

    def to_records(self, part: PartName = "labels") -> list[dict[str, Any]]:
        """Flat rows of one part, which `pandas.DataFrame` takes as they are. A part that is null is refused."""
        require_choice("part", part, get_args(PartName))
        if part == "labels":
            return super().to_records()
        if (rows := getattr(self, part)) is None:
            raise InputError(self.reasons[part])
        if part == "similar":
            rows = [{"other_layer": x.layer, "other_head": x.head, "similarity": x.similarity} for x in rows]
        return [dict(each) | self._origin() for each in rows]

    def _origin(self) -> dict[str, Any]:
        return {"probe": self.probe, "layer": self.layer, "head": self.head}

    def _rows(self) -> Rows:
        origin = self._origin() | {"orientation": self.orientation}
        return ({"measure": name} | dict(each) | origin for name, labels in self.labels.items() for each in labels)

    def _notes(self) -> list[str]:
        return [self.summary]
