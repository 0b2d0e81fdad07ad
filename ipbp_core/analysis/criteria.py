"""The rules that every view shares: which labels can be judged by, how heads are ranked, and when one stands out."""

from typing import Literal

import numpy as np

from ipbp_core.analysis.maps import HeadMap
from ipbp_core.names import NO_ARC, RARE_BELOW, ROOT_LABEL
from ipbp_core.record import ProbeRecord

Caveat = Literal["uncommon", "rare", "root", "no-arc", "noise"]

LEAST_INFORMATION = 0.05

_COMMON_SHARE = 0.01
_LEAST_COMMON = 50  # in a small treebank, 1% of the arcs is few enough to inflate a label's information
_LEADING_SHARE_OF_HEADS = 0.1


def rare_labels(record: ProbeRecord, found: HeadMap | None = None) -> tuple[str, ...]:
    """In a map of one treebank, a label with too few look-alikes has no values at all."""
    contrasts = found.measure.contrasts if found and not found.treebank else None
    return tuple(
        label.name
        for row, label in enumerate(record.labels)
        if label.rare or (contrasts is not None and contrasts[row] < RARE_BELOW)
    )


def caveats(record: ProbeRecord, read: HeadMap | None = None) -> dict[str, Caveat]:
    """For each label that has one whatever the head. In a map of `matched`, too few look-alikes make a label rare."""
    enough = max(_LEAST_COMMON, _COMMON_SHARE * sum(label.count for label in record.labels))
    found: dict[str, Caveat] = {label.name: "uncommon" for label in record.labels if label.count < enough}
    for name in rare_labels(record, read):
        found[name] = "rare"
    found[ROOT_LABEL] = "root"
    found[NO_ARC] = "no-arc"
    return found


def common_labels(record: ProbeRecord) -> tuple[str, ...]:
    """Those that have no caveat, by falling count."""
    left_out = caveats(record)
    return tuple(label for label in record.label_names if label not in left_out)


def rank_of(values: np.ndarray, place: int) -> int:
    """Heads that are equal share the last of their ranks, so that a label that no head tells about has no best head."""
    return int((values >= values.flat[place]).sum())


def leading_ranks(heads: int) -> int:
    """A head stands out among this many if its rank is no higher than the result."""
    return max(1, int(_LEADING_SHARE_OF_HEADS * heads))


def stands_out(share: float, floor: float | None, rank: int, heads: int, *, tied: bool | None) -> bool:
    """The head is in the best tenth or tied with the first, removes 5% of the entropy, and is above the noise."""
    return (rank <= leading_ranks(heads) or bool(tied)) and share >= LEAST_INFORMATION and share > (floor or 0)
