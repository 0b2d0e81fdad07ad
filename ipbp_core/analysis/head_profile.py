"""One head's profile: what it tells, what it is used for, where it attends, and which heads are like it."""

from collections.abc import Collection
from typing import Any, Literal, get_args

import numpy as np

from ipbp_core.analysis.criteria import (
    Caveat,
    caveats,
    common_labels,
    rank_of,
)
from ipbp_core.analysis.head_summary import summarise
from ipbp_core.analysis.heads import WITHOUT_ERRORS, hidden_shares, why_no_noise_floor
from ipbp_core.analysis.maps import HeadMap, head_map, measures_offered, why_not_kept
from ipbp_core.analysis.use import UseMap
from ipbp_core.errors import InputError, require_choice
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.names import (
    MEASURES,
    UNTAGGED,
    CellDirection,
    MapOrientation,
    MeasureName,
)
from ipbp_core.record import ProbeRecord, absent
from ipbp_core.tables.measures import falling
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.tables.targets import NEAREST, OFFSETS, PARTS_OF_SPEECH, Targets
from ipbp_core.tabular import Rows, Tabular

PartName = Literal["labels", "use", "offsets", "parts_of_speech", "special", "similar"]
SpecialName = Literal["first", "closing", "other"]


_ORDER = (None, *get_args(Caveat))
_ROUNDING = 1e-4

_NO_TAGS = "The treebank has no universal parts of speech in its UPOS column."
_NOTHING_TO_COMPARE = "The probe has too few heads, or too few common labels, to compare heads by."


class HeadLabel(Frozen):
    label: str
    share: float
    """Of the label's entropy, which the head's score removes. Under `matched` that entropy is one bit."""
    interval: tuple[float, float] | None
    """The share's, at 95%."""
    direction: CellDirection | None
    """`original` if the head looks from the dependent, and `transposed` if from the governor; null under `visible`."""
    bits: float
    rank: int
    """Among all heads, from 1."""
    tied: bool | None
    """Whether it is the first head, or that one's lead over it is within their paired 95% error."""
    best_share: float
    """That of the head with rank 1."""
    noise_floor: float | None
    """The largest share of any head when the classes are shuffled; null if the probe has no such control."""
    hidden_share: float | None
    """Of the label's arcs, those read from scores that a causal mask hides; null for an encoder."""
    coverage: float | None
    """Under `matched`, the share of the label's arcs that have look-alikes to be told from."""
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
    orientation: MapOrientation
    """Of the scores behind `labels`. An older probe has some measures in only the direction that their rows name."""
    treebank: str | None = None
    """The one that `labels` were measured on; null for all together. All other parts are of all together."""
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
    """`attention` is Σ√(pq) over two heads' weights between words, from 0. A probe that lacks it compares `labels`:
    the cosine between two heads' `binary` shares for the common labels, each standardised over the heads."""
    reasons: dict[str, str]
    """Why each null field is null, and why the labels have no `noise_floor`, `interval` or some measure."""
    notes: tuple[str, ...] = ()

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
        origin = (
            self._origin() | {"orientation": self.orientation} | ({"treebank": self.treebank} if self.treebank else {})
        )
        return ({"measure": name} | dict(each) | origin for name, labels in self.labels.items() for each in labels)

    def _notes(self) -> list[str]:
        return [self.summary, *self.notes]


def head_profile(
    probe: str,
    data: ProbeData,
    head: Head,
    orientation: MapOrientation | None,
    use: UseMap | str,
    treebank: str | None = None,
) -> HeadProfile:
    """`use` is the probe's use map, or the reason why it has none."""
    record = data.record
    place = head.place(record.model)
    binary = head_map(data, "binary", orientation, treebank)
    measures = measures_offered(data, orientation, by_treebank=bool(treebank))
    tables = {name: head_map(data, name, orientation, treebank) for name in measures}
    orientation = binary.orientation
    reasons: dict[str, str] = {
        name: why_not_kept(record, name, orientation, by_treebank=bool(treebank))
        for name in MEASURES
        if name not in tables
    }
    if binary.noise is None:
        reasons["noise_floor"] = why_no_noise_floor(binary)
    if binary.errors is None:
        reasons["interval"] = reasons["matched"] = WITHOUT_ERRORS

    if isinstance(use, str):
        reasons["use"] = use

    offsets = parts_of_speech = special = None
    if data.targets:
        offsets = offset_shares(data.targets, place)
        parts_of_speech = part_of_speech_shares(data.targets, place)
        special = special_shares(data.targets, place)
        similar = similar_by_attention(data.targets, place, record.model)
        if not parts_of_speech:
            reasons["parts_of_speech"] = _NO_TAGS
    else:
        similar = similar_by_labels(binary, record, place)
        reasons |= dict.fromkeys(("offsets", "parts_of_speech", "special"), absent("a record of where attention goes"))
    if not similar:
        reasons["similar"] = _NOTHING_TO_COMPARE

    profile = HeadProfile(
        probe=probe,
        layer=head.layer,
        head=head.head,
        heads=record.model.layers * record.model.heads,
        orientation=orientation,
        treebank=binary.treebank,
        summary="",
        labels={name: head_labels(data, name, table, place) for name, table in tables.items()},
        use=None if isinstance(use, str) else head_uses(use, place, common_labels(record)),
        offsets=offsets,
        parts_of_speech=parts_of_speech or None,
        special=special,
        similar=similar or None,
        similar_by="attention" if data.targets else "labels",
        reasons=reasons,
        notes=binary.notes,
    )
    return profile.model_copy(update={"summary": summarise(profile, record)})


def head_labels(data: ProbeData, measure: MeasureName, found: HeadMap, place: int) -> tuple[HeadLabel, ...]:
    """`found` is normalised. A label that has no entropy under its measure is left out."""
    record = data.record
    known = {} if measure == "all" else caveats(record, found)
    hidden = hidden_shares(data, measure, found)
    labels = []
    for row, (label, shares) in enumerate(zip(found.labels, found.shown, strict=True)):
        if row in found.lacking:
            continue
        share, floor, tied = shares[place], found.floor(row), found.tied(row)
        labels.append(
            HeadLabel(
                label=label,
                share=share,
                interval=found.interval(row, place),
                direction=found.direction(row, place),
                bits=round(share * float(found.measure.entropy[row]), 9),
                rank=rank_of(shares, place),
                tied=None if tied is None else bool(tied[place]),
                best_share=shares.max(),
                noise_floor=floor,
                hidden_share=hidden[row] if hidden else None,
                coverage=found.coverage(row),
                caveat="noise" if floor is not None and share <= floor else known.get(label),
            )
        )
    return tuple(sorted(labels, key=lambda each: (_ORDER.index(each.caveat), -each.share)))


def head_uses(use: UseMap, place: int, common: Collection[str]) -> tuple[HeadUse, ...]:
    layer, head = divmod(place, use.model.heads)
    uses = [
        HeadUse(
            label=label,
            value=values[layer][head],
            matched=matched[layer][head],
            rank=rank_of(np.array(values), place),
            common=label in common,
        )
        for label, values, matched in zip(use.labels, use.values, use.matched, strict=True)
    ]
    return tuple(sorted(uses, key=lambda each: (not each.common, each.rank, -each.value)))


def similar_by_labels(binary: HeadMap, record: ProbeRecord, own: int) -> tuple[SimilarHead, ...]:
    """The result is empty if fewer than two common labels tell the heads apart."""
    common = common_labels(record)
    table = binary.shown
    table = table[np.array([label in common for label in binary.labels]) & (table.std(1) > 0)]
    if len(table) < 2:
        return ()
    profiles = (table - table.mean(1, keepdims=True)) / table.std(1, keepdims=True)
    profiles /= np.linalg.norm(profiles, axis=0).clip(min=1e-12)
    cosines = profiles[:, own] @ profiles
    others = [place for place in falling(cosines) if place != own]
    return tuple(
        SimilarHead(**Head.at(place, record.model)._asdict(), similarity=round(cosines[place], 4))
        for place in others[:NEAREST]
    )


def offset_shares(targets: Targets, place: int) -> tuple[OffsetShare, ...]:
    columns = zip(OFFSETS, targets.offsets.T, strict=True)
    return tuple(OffsetShare(offset=offset, **_shares(column, place)) for offset, column in columns)


def part_of_speech_shares(targets: Targets, place: int) -> tuple[PartOfSpeechShare, ...]:
    """Only the tags that occur are listed, and none if no word has one."""
    columns = zip(PARTS_OF_SPEECH, targets.parts_of_speech.T, strict=True)
    shares = [PartOfSpeechShare(tag=tag, **_shares(column, place)) for tag, column in columns if column[-1] > 0]
    if all(each.tag == UNTAGGED for each in shares):
        return ()
    return tuple(sorted(shares, key=lambda each: -each.share))


def special_shares(targets: Targets, place: int) -> tuple[SpecialShare, ...]:
    """Only the kinds of token that the model has are listed."""
    first, closing = targets.special.T
    other = (1 - targets.offsets.sum(1) - first - closing).clip(min=0)
    columns: dict[SpecialName, np.ndarray] = {"first": first, "closing": closing, "other": other}
    return tuple(
        SpecialShare(token=token, **_shares(column, place))
        for token, column in columns.items()
        if column.max() > _ROUNDING
    )


def similar_by_attention(targets: Targets, place: int, model: ModelShape) -> tuple[SimilarHead, ...]:
    return tuple(
        SimilarHead(**Head.at(other, model)._asdict(), similarity=round(overlap, 4))
        for other, overlap in zip(targets.nearest[place].tolist(), targets.overlaps[place].tolist(), strict=True)
    )


def _shares(column: np.ndarray, place: int) -> dict[str, float]:
    return {"share": round(float(column[place]), 6), "even": round(float(column[-1]), 6)}
