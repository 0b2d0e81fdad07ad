"""One head's place among all heads for each label, by information and by use."""

from typing import get_args

import numpy as np

from ipbp_core.analysis.heads import MutualInformation
from ipbp_core.analysis.one_head.result import Caveat, HeadLabel, HeadUse, SimilarHead
from ipbp_core.analysis.use import COMMON_SHARE, UseMap
from ipbp_core.estimation.targets import NEAREST
from ipbp_core.head_ids import Head
from ipbp_core.options import NO_ARC, ROOT_LABEL
from ipbp_core.record import ProbeRecord

_LEAST_COMMON = 50  # in a small treebank, 1% of the arcs is few enough to inflate a label's information
_ORDER = (None, *get_args(Caveat))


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
