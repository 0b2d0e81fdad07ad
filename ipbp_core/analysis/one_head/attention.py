"""One head's part of what a fit gathered about where attention goes."""

from torch import Tensor

from ipbp_core.analysis.one_head.result import (
    OffsetShare,
    PartOfSpeechShare,
    SimilarHead,
    SpecialName,
    SpecialShare,
)
from ipbp_core.estimation.targets import OFFSETS, PARTS_OF_SPEECH, UNTAGGED, Targets
from ipbp_core.head_ids import Head, ModelShape

_ROUNDING = 1e-4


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
