"""Putting a head's profile together from what the probe stores. No model is needed."""

from ipbp_core.analysis.heads import mutual_information
from ipbp_core.analysis.one_head.attention import (
    offset_shares,
    part_of_speech_shares,
    similar_by_attention,
    special_shares,
)
from ipbp_core.analysis.one_head.labels import head_labels, head_uses, similar_by_labels
from ipbp_core.analysis.one_head.result import HeadProfile
from ipbp_core.analysis.one_head.summary import summarise
from ipbp_core.analysis.use import UseMap
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.head_ids import Head
from ipbp_core.options import MEASURES, OrientationName

_NOT_GATHERED = "This probe does not hold where attention goes, since its fit did not gather that. A refit gives it."
_NO_TAGS = "The treebank has no universal parts of speech in its UPOS column."
_NOTHING_TO_COMPARE = "The probe has too few heads, or too few common labels, to compare heads by."


def head_profile(
    probe: str, data: ProbeData, head: Head, orientation: OrientationName, use: UseMap | str
) -> HeadProfile:
    """`use` is the probe's use map, or the reason why it has none."""
    record = data.record
    place = head.place(record.model)
    measures = ("binary", "positive", "mixed") if orientation == "transposed" else MEASURES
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
        reasons |= dict.fromkeys(("offsets", "parts_of_speech", "special"), _NOT_GATHERED)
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
    )
    return profile.model_copy(update={"summary": summarise(profile, record)})
