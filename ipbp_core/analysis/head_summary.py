"""The sentence that sums up a head's profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ipbp_core.analysis.criteria import common_labels, leading_ranks, stands_out
from ipbp_core.names import EVERY_TREEBANK, LOOKING, MeasureName
from ipbp_core.record import ProbeRecord
from ipbp_core.tables.targets import REACH

if TYPE_CHECKING:
    from ipbp_core.analysis.head_profile import AttentionShare, HeadLabel, HeadProfile

_LEAST_EXCESS = 0.12
_FEW_ARCS = 100
_LEAST_HIDDEN = 0.1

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
_STRICTLY = {
    "matched": "against pairs with the same word classes and distance",
    "beyond-position": "once word order is known",
}


def summarise(profile: HeadProfile, record: ProbeRecord) -> str:
    """One sentence of up to three clauses, made by rule from the profile's other fields.

    It names up to two targets that get 12 points more attention than an even spread gives. It then names the common
    label for which the head ranks best, if it is in the best tenth there and removes at least 5% of the entropy, and
    says whether that holds under `matched`. Last comes the head's rank by use for that label.
    """
    strict: MeasureName = "matched" if "matched" in profile.labels else "beyond-position"
    plainly = _leading(profile.labels["binary"], profile)
    label = next(iter(plainly + _leading(profile.labels.get(strict, ()), profile)), None)
    if label:
        tells = _informative(label, strict, profile, record, plainly=bool(plainly))
    elif not common_labels(record):
        tells = "has too few examples of any label to be judged by"
    else:
        tells = "stands out for no common label"
    clauses = filter(None, [_attends(profile), tells, _used(label, profile)])
    return f"Head {profile.layer}.{profile.head} {'; it '.join(clauses)}."


def _leads(rank: int, profile: HeadProfile) -> bool:
    return rank <= leading_ranks(profile.heads)


def _stands_out(label: HeadLabel, profile: HeadProfile) -> bool:
    return not label.caveat and stands_out(label.share, label.noise_floor, label.rank, profile.heads, tied=label.tied)


def _leading(labels: Sequence[HeadLabel], profile: HeadProfile) -> list[HeadLabel]:
    """The labels for which the head stands out, the best rank first."""
    return sorted((each for each in labels if _stands_out(each, profile)), key=lambda each: each.rank)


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


def _informative(
    label: HeadLabel, strict: MeasureName, profile: HeadProfile, record: ProbeRecord, *, plainly: bool
) -> str:
    """The label leads under `binary` if `plainly`, and otherwise only under the `strict` measure."""
    figures = f"rank {label.rank} of {profile.heads:,}"
    if profile.treebank:
        figures += f" in {profile.treebank}{' treebank' if profile.treebank == EVERY_TREEBANK else ''}"
    if label.tied and label.rank > 1:
        figures += ", and tied with the first"
    arcs = next(each.count for each in record.labels if each.name == label.label)
    if arcs < _FEW_ARCS:
        figures += f", on only {arcs} arcs"
    told = f"is among the most informative heads for {label.label} ({figures})"
    if label.direction:
        told += f" as it looks {LOOKING[label.direction]}"
    other = next((each for each in profile.labels.get(strict, ()) if each.label == label.label), None)
    if not plainly:
        told += f", {_STRICTLY[strict]}"
    # An older probe has the strict measure in one direction, which says nothing of the other.
    elif other and other.caveat != "rare" and (other.interval or other.direction == label.direction):
        told += f", {'even' if _stands_out(other, profile) else 'but not'} {_STRICTLY[strict]}"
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
