"""The sentence that says what a head does. It names only what stands out."""

from collections.abc import Mapping, Sequence

from ipbp_core.analysis.one_head.labels import caveats
from ipbp_core.analysis.one_head.result import AttentionShare, HeadLabel, HeadProfile
from ipbp_core.estimation.targets import REACH
from ipbp_core.record import ProbeRecord

LEAST_INFORMATION = 0.05

_LEAST_EXCESS = 0.12
_LEADING_SHARE_OF_HEADS = 0.1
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


def summarise(profile: HeadProfile, record: ProbeRecord) -> str:
    """The profile's own `summary` is not read."""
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
