"""One head's profile: what it tells, what it is used for, where it attends, and which heads are like it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from torch import Tensor

from ipbp_core.analysis.heads import MutualInformation, mutual_information
from ipbp_core.analysis.maps import measures_kept
from ipbp_core.analysis.use import COMMON_SHARE, UseMap
from ipbp_core.errors import InputError, require_choice
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.estimation.targets import NEAREST, OFFSETS, PARTS_OF_SPEECH, REACH, UNTAGGED, Targets
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.names import NO_ARC, ROOT_LABEL, MapOrientation, MeasureName
from ipbp_core.record import ProbeRecord, absent
from ipbp_core.tabular import Rows, Tabular

Caveat = Literal["uncommon", "rare", "root", "no-arc", "noise"]
PartName = Literal["labels", "use", "offsets", "parts_of_speech", "special", "similar"]
SpecialName = Literal["first", "closing", "other"]

LEAST_INFORMATION = 0.05

_LEAST_EXCESS = 0.12
_LEADING_SHARE_OF_HEADS = 0.1
_FEW_ARCS = 100
_LEAST_HIDDEN = 0.1
_LEAST_COMMON = 50  # in a small treebank, 1% of the arcs is few enough to inflate a label's information
_ORDER = (None, *get_args(Caveat))
_ROUNDING = 1e-4

_NEIGHBOURS = {-1: "the previous word", 0: "the word itself", 1: "the next word"}
_SPECIAL = {"first": "the first token", "closing": "the closing token", "other": "tokens that belong to no word"}
_TAGS = {
    "ADJ": "adjectives",
    "ADP": "adpositions",
    "ADV": "adverbs",
    "AUX": "auxiliaries",
    "CCONJ": "coordinating conjunctions",
    "DET": "determiners",
    "INTJ": "interjections",
    "NOUN": "nouns",
    "NUM": "numerals",
    "PART": "particles",
    "PRON": "pronouns",
    "PROPN": "proper nouns",
    "PUNCT": "punctuation",
    "SCONJ": "subordinating conjunctions",
    "SYM": "symbols",
    "VERB": "verbs",
}
_NO_TAGS = "The treebank has no universal parts of speech in its UPOS column."
_NOTHING_TO_COMPARE = "The probe has too few heads, or too few common labels, to compare heads by."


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
    orientation: MapOrientation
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
    """`attention` is Σ√(pq) over two heads' weights between words, from 0. A probe that lacks it compares `labels`:
    the cosine between two heads' `binary` shares for the common labels, each standardised over the heads."""
    reasons: dict[str, str]
    """Why each null field is null, and under `noise_floor` why the labels have none."""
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
        origin = self._origin() | {"orientation": self.orientation}
        return ({"measure": name} | dict(each) | origin for name, labels in self.labels.items() for each in labels)

    def _notes(self) -> list[str]:
        return [self.summary, *self.notes]


def head_profile(
    probe: str, data: ProbeData, head: Head, orientation: MapOrientation | None, use: UseMap | str
) -> HeadProfile:
    """`use` is the probe's use map, or the reason why it has none."""
    record = data.record
    place = head.place(record.model)
    orientation = record.table_orientation(orientation)
    measures = measures_kept(data, orientation)
    tables = {name: mutual_information(probe, data, name, orientation, normalized=True) for name in measures}
    reasons = {}
    if tables["binary"].noise_floor is None:
        reasons["noise_floor"] = tables["binary"].reasons["noise_floor"]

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
        similar = similar_by_labels(tables["binary"], record, head)
        reasons |= dict.fromkeys(("offsets", "parts_of_speech", "special"), absent("a record of where attention goes"))
    if not similar:
        reasons["similar"] = _NOTHING_TO_COMPARE

    profile = HeadProfile(
        probe=probe,
        layer=head.layer,
        head=head.head,
        heads=record.model.layers * record.model.heads,
        orientation=orientation,
        summary="",
        labels={name: head_labels(table, record, head) for name, table in tables.items()},
        use=None if isinstance(use, str) else head_uses(use, head),
        offsets=offsets,
        parts_of_speech=parts_of_speech or None,
        special=special,
        similar=similar or None,
        similar_by="attention" if data.targets else "labels",
        reasons=reasons,
        notes=record.notes_on(orientation),
    )
    return profile.model_copy(update={"summary": summarise(profile, record)})


def caveats(record: ProbeRecord) -> dict[str, Caveat]:
    """For each label that has one whatever the head."""
    enough = max(_LEAST_COMMON, COMMON_SHARE * sum(label.count for label in record.labels))
    found: dict[str, Caveat] = {}
    for label in record.labels:
        if label.rare:
            found[label.name] = "rare"
        elif label.count < enough:
            found[label.name] = "uncommon"
    found[ROOT_LABEL] = "root"
    found[NO_ARC] = "no-arc"
    return found


def head_labels(information: MutualInformation, record: ProbeRecord, head: Head) -> tuple[HeadLabel, ...]:
    """`information` is normalised. A label that has no entropy under its measure is left out."""
    known = {} if information.measure == "all" else caveats(record)
    labels = []
    for row, label in enumerate(information.labels):
        shares = np.array(information.values[row], dtype=float)
        share = float(shares[head])
        if np.isnan(share):
            continue
        floor = information.noise_floor[row] if information.noise_floor else None
        labels.append(
            HeadLabel(
                label=label,
                share=share,
                bits=round(share * information.entropy[row], 9),
                rank=rank_of(shares, head),
                best_share=shares.max(),
                noise_floor=floor,
                hidden_share=information.hidden_share[row] if information.hidden_share else None,
                caveat="noise" if floor is not None and share <= floor else known.get(label),
            )
        )
    return tuple(sorted(labels, key=lambda each: (_ORDER.index(each.caveat), -each.share)))


def head_uses(use: UseMap, head: Head) -> tuple[HeadUse, ...]:
    common = use.common_labels
    uses = [
        HeadUse(
            label=label,
            value=values[head.layer][head.head],
            matched=matched[head.layer][head.head],
            rank=rank_of(np.array(values), head),
            common=label in common,
        )
        for label, values, matched in zip(use.labels, use.values, use.matched, strict=True)
    ]
    return tuple(sorted(uses, key=lambda each: (not each.common, each.rank, -each.value)))


def similar_by_labels(binary: MutualInformation, record: ProbeRecord, head: Head) -> tuple[SimilarHead, ...]:
    """The result is empty if fewer than two common labels tell the heads apart."""
    left_out = caveats(record)
    table = np.array(binary.values, dtype=float).reshape(len(binary.labels), -1)
    table = table[np.array([label not in left_out for label in binary.labels]) & (table.std(1) > 0)]
    if len(table) < 2:
        return ()
    profiles = (table - table.mean(1, keepdims=True)) / table.std(1, keepdims=True)
    profiles /= np.linalg.norm(profiles, axis=0).clip(min=1e-12)
    own = head.place(record.model)
    cosines = profiles[:, own] @ profiles
    others = [place for place in np.argsort(-cosines, kind="stable") if place != own]
    return tuple(
        SimilarHead(**Head.at(place, record.model)._asdict(), similarity=round(cosines[place], 4))
        for place in others[:NEAREST]
    )


def rank_of(values: np.ndarray, head: Head) -> int:
    """Heads that tie share the last of their ranks, so that a label that no head tells about has no best head."""
    return int((values >= values[head]).sum())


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
    other = (1 - targets.offsets.sum(1) - first - closing).clamp(min=0)
    columns: dict[SpecialName, Tensor] = {"first": first, "closing": closing, "other": other}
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


def _shares(column: Tensor, place: int) -> dict[str, float]:
    return {"share": round(float(column[place]), 6), "even": round(float(column[-1]), 6)}


def summarise(profile: HeadProfile, record: ProbeRecord) -> str:
    """One sentence of up to three clauses, made by rule from the profile's other fields.

    It names up to two targets that get 12 points more attention than an even spread gives. It then names the common
    label for which the head ranks best, if it is in the best tenth there and removes at least 5% of the entropy. Last
    comes the head's rank by use for that label.
    """
    plainly = _leading(profile.labels["binary"], profile)
    beyond = _leading(profile.labels.get("beyond-position", ()), profile)
    label = next(iter(plainly + beyond), None)
    if label:
        tells = _informative(label, profile, record, plainly=bool(plainly))
    elif set(record.label_names) <= set(caveats(record)):
        tells = "has too few examples of any label to be judged by"
    else:
        tells = "stands out for no common label"
    clauses = filter(None, [_attends(profile), tells, _used(label, profile)])
    return f"Head {profile.layer}.{profile.head} {'; it '.join(clauses)}."


def leading_ranks(heads: int) -> int:
    """A head stands out among this many if its rank is no higher than the result."""
    return max(1, int(_LEADING_SHARE_OF_HEADS * heads))


def _leads(rank: int, profile: HeadProfile) -> bool:
    return rank <= leading_ranks(profile.heads)


def _leading(labels: Sequence[HeadLabel], profile: HeadProfile) -> list[HeadLabel]:
    """The labels for which the head stands out, the best rank first."""
    told = [each for each in labels if not each.caveat and each.share >= LEAST_INFORMATION]
    return sorted((each for each in told if _leads(each.rank, profile)), key=lambda each: each.rank)


def _attends(profile: HeadProfile) -> str | None:
    if profile.offsets is None:
        return None
    offsets = _favoured({_offset_name(each.offset): each for each in profile.offsets})
    tags = _favoured({_TAGS[each.tag]: each for each in profile.parts_of_speech or () if each.tag in _TAGS})
    special = _favoured({_SPECIAL[each.token]: each for each in profile.special or ()})
    # Offsets and tags divide up the same attention, so two shares of different kinds would count some of it twice.
    words = max(offsets, tags, key=lambda shares: max(shares.values(), default=0))
    favoured = sorted((words | special).items(), key=lambda each: -each[1])
    if not favoured:
        kinds = "offset, part of speech" if profile.parts_of_speech else "offset"
        return f"favours no {kinds} or special token by much"
    (name, share), *others = favoured[:2]
    parts = [f"sends {share:.0%} of its attention to {name}", *(f"{share:.0%} to {name}" for name, share in others)]
    return " and ".join(parts)


def _favoured(targets: Mapping[str, AttentionShare]) -> dict[str, float]:
    return {name: each.share for name, each in targets.items() if each.share - each.even >= _LEAST_EXCESS}


def _offset_name(offset: int) -> str:
    side = "earlier" if offset < 0 else "later"
    if abs(offset) == REACH:
        return f"words {REACH} or more places {side}"
    return _NEIGHBOURS.get(offset, f"the word {abs(offset)} places {side}")


def _informative(label: HeadLabel, profile: HeadProfile, record: ProbeRecord, *, plainly: bool) -> str:
    """The label leads under `binary` if `plainly`, and otherwise only under `beyond-position`."""
    figures = f"rank {label.rank} of {profile.heads:,}"
    arcs = next(each.count for each in record.labels if each.name == label.label)
    if arcs < _FEW_ARCS:
        figures += f", on only {arcs} arcs"
    told = f"is among the most informative heads for {label.label} ({figures})"
    beyond = next((each for each in profile.labels.get("beyond-position", ()) if each.label == label.label), None)
    if not plainly:
        told += " once word order is known"
    elif beyond and (beyond.caveat == "noise" or not _leads(beyond.rank, profile)):
        told += ", but not once word order is known"
    if label.hidden_share and label.hidden_share >= _LEAST_HIDDEN:
        told += f", though {label.hidden_share:.0%} of those arcs are read from scores that the mask hides"
    return told


def _used(label: HeadLabel | None, profile: HeadProfile) -> str | None:
    """This speaks of the label that the head tells about or, if there is none, of one that it is much used for."""
    common = [each for each in profile.use or () if each.common]
    if label:
        use = next((each for each in common if each.label == label.label), None)
    else:
        use = next((each for each in common if _leads(each.rank, profile)), None)
    if use is None:
        return None
    if not _leads(use.rank, profile):
        return f"has rank {use.rank} by the model’s estimated use for {use.label}"
    return f"is among those that the model is estimated to use most for {use.label} (rank {use.rank})"
