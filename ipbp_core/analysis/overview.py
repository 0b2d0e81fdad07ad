"""The overview of a probe's heads: which stand out, for what, and whether the model uses them."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import leaves_list, linkage

from ipbp_core.analysis.head_profile import LEAST_INFORMATION, caveats, leading_ranks, rank_of
from ipbp_core.analysis.heads import MutualInformation, mutual_information
from ipbp_core.analysis.use import UseMap
from ipbp_core.errors import counted
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.names import MapOrientation, MeasureName
from ipbp_core.tabular import Rows, Tabular

_HEADS_NAMED = 4
_LABELS_NAMED = 4

TOO_FEW_EXAMPLES = "No label has enough examples to say which heads stand out for it."
_NO_USE = "This probe has no use study that can be read, so whether the model relies on these heads is not known."
_NEVER_STUDIED = "This probe has no use study, so whether the model relies on these heads is not known."


class Standout(Frozen):
    """The most informative head for one common label. Ranks count from 1, and heads that tie share the last."""

    label: str
    layer: int
    head: int
    share: float
    """Of the label's entropy."""
    median_share: float
    """That of the median head."""
    rank_beyond_position: int | None
    """Its rank once word order is known. Only the measure `binary`, over all treebanks together, has it."""
    rank_by_use: int | None
    """Its rank in the attached use map; null if there is none, or if that lacks the label."""


class Overview(Frozen, Tabular):
    probe: str
    measure: MeasureName
    orientation: MapOrientation
    treebank: str | None
    common_labels: tuple[str, ...]
    """Those with at least 1% of the arcs and at least 50, by falling count, without `root`."""
    standouts: tuple[Standout, ...]
    """The largest share first. A label is left out if its best head is under 5% or within the noise floor."""
    findings: tuple[str, ...]
    """Sentences on the standouts, and the note on hidden scores if any were read. Labels stand between backticks."""
    strongest_first: tuple[Head, ...]
    """Every head, by its mean share over the common labels, or over all labels if none is common."""
    clustered: tuple[Head, ...]
    """Every head, in the order of Ward's clustering over the same labels, each scaled to its best head."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why there is no `use`."""

    def _rows(self) -> Rows:
        origin = {"probe": self.probe, "measure": self.measure, "orientation": self.orientation}
        return (dict(each) | origin | {"treebank": self.treebank} for each in self.standouts)

    def _notes(self) -> tuple[str, ...]:
        return self.findings


def survey(
    probe: str,
    data: ProbeData,
    measure: MeasureName,
    orientation: MapOrientation | None,
    treebank: str | None,
    use: UseMap | str,
) -> Overview:
    """`use` is the probe's use map, or the reason why it has none."""
    model = data.record.model
    information = mutual_information(probe, data, measure, orientation, normalized=True, treebank=treebank)
    left_out = caveats(data.record)
    common = tuple(label for label in data.record.label_names if label not in left_out)

    standouts: list[Standout] = []
    if measure == "all":
        sentences = over_all_labels(information)
    elif not any(label not in information.reasons for label in common):
        sentences = [TOO_FEW_EXAMPLES]
    else:
        beyond = None
        if measure == "binary" and information.ranked_beside:
            beyond = mutual_information(probe, data, "beyond-position", orientation, normalized=False)
        found = (_standout(label, information, beyond, use) for label in common)
        standouts = sorted(filter(None, found), key=lambda each: -each.share)
        no_use = _NO_USE if "use" in data.studies else _NEVER_STUDIED
        sentences = by_label(standouts, model.layers * model.heads, no_use if isinstance(use, str) else None)

    table = np.nan_to_num(np.array(information.values, dtype=float)).reshape(len(information.labels), -1)
    if common and measure != "all":
        table = table[[information.labels.index(label) for label in common]]
    return Overview(
        probe=probe,
        measure=measure,
        orientation=information.orientation,
        treebank=information.treebank,
        common_labels=common,
        standouts=tuple(standouts),
        findings=(*sentences, *information.notes),
        strongest_first=tuple(Head.at(place, model) for place in strongest_first(table)),
        clustered=tuple(Head.at(place, model) for place in clustered(table)),
        reasons={"use": use} if isinstance(use, str) else {},
    )


def _standout(
    label: str, information: MutualInformation, beyond: MutualInformation | None, use: UseMap | str
) -> Standout | None:
    if label in information.reasons:
        return None
    row = information.labels.index(label)
    shares = np.array(information.values[row], dtype=float)
    head = Head(information.best[row][0].layer, information.best[row][0].head)
    floor = information.noise_floor[row] if information.noise_floor else None
    if shares[head] < LEAST_INFORMATION or shares[head] <= (floor or 0):
        return None
    used = None
    if isinstance(use, UseMap) and label in use.labels:
        used = rank_of(np.array(use.values[use.labels.index(label)]), head)
    return Standout(
        label=label,
        layer=head.layer,
        head=head.head,
        share=shares[head],
        median_share=round(float(np.median(shares)), 9),
        rank_beyond_position=rank_of(np.array(beyond.values[row]), head) if beyond else None,
        rank_by_use=used,
    )


def strongest_first(table: np.ndarray) -> list[int]:
    places: list[int] = np.argsort(-table.mean(0), kind="stable").tolist()
    return places


def clustered(table: np.ndarray) -> list[int]:
    """Each label is scaled to its best head, so that a weak label counts as much as a strong one."""
    if table.shape[1] < 2:
        return [0]
    profiles = (table / table.max(1, keepdims=True).clip(min=1e-12)).T
    merges = linkage(profiles, "ward")
    # At each merge the stronger cluster goes first, so that the bright bands are on the left.
    totals = profiles.sum(1).tolist()
    sizes = [1] * len(profiles)
    for merge in merges:
        one, other = int(merge[0]), int(merge[1])
        if totals[other] / sizes[other] > totals[one] / sizes[one]:
            merge[:2] = other, one
        totals.append(totals[one] + totals[other])
        sizes.append(sizes[one] + sizes[other])
    places: list[int] = leaves_list(merges).tolist()
    return places


def over_all_labels(information: MutualInformation) -> list[str]:
    """The measure `all` has a single row, and use is only known label by label."""
    if reason := information.reasons.get(information.labels[0]):
        return [reason]
    best = [Head(each.layer, each.head) for each in information.best[0][:_HEADS_NAMED]]
    share = information.values[0][best[0].layer][best[0].head] or 0
    floor = information.noise_floor[0] if information.noise_floor else None
    if floor is not None and share <= floor:
        return ["Over all labels at once, no head tells more than shuffled labels give."]
    return [
        f"Over all labels at once, the most can be read from {_listed([str(head) for head in best])}. The first "
        f"removes {share:.0%} of the uncertainty about a pair’s class."
    ]


def by_label(standouts: Sequence[Standout], heads: int, no_use: str | None) -> list[str]:
    """`no_use` says why the probe's use is not known."""
    if not standouts:
        return [
            f"No head stands out: for each common label, the best one removes under {LEAST_INFORMATION:.0%} of the "
            "uncertainty, or is within noise."
        ]
    return [_leaders(standouts), *_word_order(standouts, heads), no_use or _use(standouts, heads)]


def _leaders(standouts: Sequence[Standout]) -> str:
    labels_of: dict[Head, list[str]] = {}
    for each in standouts:
        labels_of.setdefault(_head(each), []).append(f"`{each.label}`")
    first, *others = list(labels_of)[:_HEADS_NAMED]
    top = standouts[0]
    sentence = (
        f"Head {first} stands out most: it removes {top.share:.0%} of the uncertainty about `{top.label}`, where the "
        f"median head removes {top.median_share:.0%}."
    )
    if also := labels_of[first][1:]:
        sentence += f" It is also the best for {_some(also)}."
    if others:
        leader, *rest = others
        clauses = [f"Head {leader} is the best for {_some(labels_of[leader])}"]
        clauses += [f"{head} for {_some(labels_of[head])}" for head in rest]
        sentence += f" {'; '.join(clauses)}."
    return sentence


def _word_order(standouts: Sequence[Standout], heads: int) -> list[str]:
    ranks = [each.rank_beyond_position for each in standouts if each.rank_beyond_position]
    if not ranks:
        return []
    top = leading_ranks(heads)
    kept = sum(rank <= top for rank in ranks)
    return [
        f"For {kept} of {counted(len(ranks), 'label')}, the best head is still among the top {top} of {heads:,} once "
        "word order is known."
    ]


def _use(standouts: Sequence[Standout], heads: int) -> str:
    """A head that is drawn at random is in the best tenth one time in ten, which is the figure for chance."""
    ranks = {each: each.rank_by_use for each in standouts if each.rank_by_use}
    if not ranks:
        return "The use study has none of these labels, so whether the model relies on these heads is not known."
    top = leading_ranks(heads)
    used = sum(rank <= top for rank in ranks.values())
    sentence = (
        f"For {used} of {counted(len(ranks), 'label')}, the best head is among the top {top} by the use study’s "
        f"estimate of what the model relies on, where chance would give {len(ranks) * top / heads:.0f}."
    )
    brightest = next(iter(ranks))
    sentence += f" Head {_head(brightest)} has rank {ranks[brightest]} by use for `{brightest.label}`"
    most_used = min(ranks, key=ranks.__getitem__)
    if most_used != brightest:
        sentence += f", and {_head(most_used)} has rank {ranks[most_used]} for `{most_used.label}`"
    return f"{sentence}."


def _head(standout: Standout) -> Head:
    return Head(standout.layer, standout.head)


def _some(labels: list[str]) -> str:
    if len(labels) <= _LABELS_NAMED + 1:
        return _listed(labels)
    return _listed([*labels[:_LABELS_NAMED], f"{len(labels) - _LABELS_NAMED} more"])


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
