"""The overview of a probe's heads: which stand out, for what, and whether the model uses them."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import pdist

from ipbp_core.analysis.criteria import (
    LEAST_INFORMATION,
    common_labels,
    leading_ranks,
    rank_of,
    rare_labels,
    stands_out,
)
from ipbp_core.analysis.heads import WITHOUT_ERRORS, unit_of
from ipbp_core.analysis.maps import LOW_COVERAGE, HeadMap, caution_on_errors, head_map, measures_offered
from ipbp_core.analysis.use import UseMap
from ipbp_core.errors import counted, first_few, listed
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import LOOKING, CellDirection, MapOrientation, MeasureName
from ipbp_core.tables.measures import falling
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.tabular import Rows, Tabular

_HEADS_NAMED = 4
_LABELS_NAMED = 4
_LOST_NAMED = 3
_LOOK_ALIKES = "look-alikes, which are unrelated pairs with the same two word classes at the same distance"
_ASKED = {
    "binary": "two words are linked by",
    "mixed": "two words are linked by",
    "positive": "the label of a known arc is",
    "beyond-position": "two words at a known distance are linked by",
}

TOO_FEW_EXAMPLES = "No label has enough examples to say which heads stand out for it."
_NO_USE = "This probe has no use study that can be read, so whether the model relies on these heads is not known."
_NEVER_STUDIED = "This probe has no use study, so whether the model relies on these heads is not known."


class Standout(Frozen):
    """The most informative head for one common label. Ranks count from 1, and heads that tie share the last."""

    label: str
    layer: int
    head: int
    direction: CellDirection | None
    """`original` if it looks from the dependent, and `transposed` if from the governor; null under `visible`."""
    share: float
    """Of the label's entropy. Under `matched` that entropy is one bit."""
    interval: tuple[float, float] | None
    """The share's, at 95%."""
    tied: tuple[Head, ...] | None
    """The other heads that it does not lead beyond their paired 95% error, the best first."""
    median_share: float
    """That of the median head."""
    rank_matched: int | None = None
    """Its rank under `matched`. The next two are null with it: if the probe lacks that measure, if the label has under
    20 look-alikes, or if the overview is itself of `matched`."""
    survives: bool | None = None
    """Whether under `matched` it is in the best tenth or tied with the first, with 0.05 bits and above the noise."""
    matched_leader: Head | None = None
    """The best head under `matched`; null if even that one does not stand out."""
    coverage: float | None
    """The share of the label's arcs that `matched` has look-alikes for."""
    rank_beyond_position: int | None
    """Its rank once word order is known. Only the measure `binary`, over all treebanks together, has it, and in an
    older probe only a head that looks from the dependent."""
    rank_by_use: int | None
    """Its rank in the attached use map; null if there is none, or if that lacks the label."""


class Overview(Frozen, Tabular):
    probe: str
    measure: MeasureName
    unit: str
    """Of the standouts' shares."""
    orientation: MapOrientation
    treebank: str | None
    common_labels: tuple[str, ...]
    """Those with at least 1% of the arcs and at least 50, by falling count, without `root`."""
    standouts: tuple[Standout, ...]
    """The largest share first. A label is left out if its best head is under 5% or within the noise floor."""
    findings: tuple[str, ...]
    """Sentences on the standouts, and then what to know beside them. Labels stand between backticks."""
    strongest_first: tuple[Head, ...]
    """Every head, by its mean share over the common labels, or over all labels if none is common."""
    clustered: tuple[Head, ...]
    """Every head, in the order of Ward's clustering over the same labels, each scaled to its best head."""
    reasons: dict[str, str] = Field(default_factory=dict)
    """Why there is no `use`."""

    def _rows(self) -> Rows:
        origin = {"probe": self.probe, "measure": self.measure, "unit": self.unit, "orientation": self.orientation}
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
    record = data.record
    model = record.model
    found = head_map(data, measure, orientation, treebank)
    common = common_labels(record)
    rare = rare_labels(record, found)
    rows = [row for label in common if label not in rare and (row := found.row(label)) is not None]

    standouts: list[Standout] = []
    if measure == "all":
        sentences = over_all_labels(found, model)
    elif not rows:
        sentences = [TOO_FEW_EXAMPLES]
    else:
        offered = measures_offered(data, orientation, by_treebank=bool(treebank))
        matched = head_map(data, "matched", orientation, treebank) if "matched" in offered else None
        beyond = None
        if measure == "binary" and "beyond-position" in offered:
            beyond = head_map(data, "beyond-position", orientation)
        leaders = (_standout(found, row, model, matched, beyond, use) for row in rows)
        standouts = sorted(filter(None, leaders), key=lambda each: -each.share)
        if matched and measure != "matched":
            unmatched = rare_labels(record, matched)
            standouts = [x if x.label in unmatched else _under_matched(x, matched, model) for x in standouts]
        no_use = _NO_USE if "use" in data.studies else _NEVER_STUDIED
        sentences = by_label(standouts, measure, model.layers * model.heads, no_use if isinstance(use, str) else None)
    if standouts or measure == "all":
        # A note on how the map was read already says that a refit adds more, if one does.
        lacks = WITHOUT_ERRORS if found.errors is None and not found.notes else None
        sentences += filter(None, [lacks, caution_on_errors(record, found)])

    table = np.nan_to_num(found.shown)
    if common and measure != "all":
        table = table[[found.labels.index(label) for label in common]]
    return Overview(
        probe=probe,
        measure=measure,
        unit=unit_of(measure),
        orientation=found.orientation,
        treebank=found.treebank,
        common_labels=common,
        standouts=tuple(standouts),
        findings=(*sentences, *found.notes),
        strongest_first=tuple(Head.at(place, model) for place in strongest_first(table)),
        clustered=tuple(Head.at(place, model) for place in clustered(table)),
        reasons={"use": use} if isinstance(use, str) else {},
    )


def _standout(
    found: HeadMap, row: int, model: ModelRecord, matched: HeadMap | None, beyond: HeadMap | None, use: UseMap | str
) -> Standout | None:
    label, shares = found.labels[row], found.shown[row]
    place = found.ranked(row)[0]
    if not _stands_out(found, row, place):
        return None
    used = None
    if isinstance(use, UseMap) and label in use.labels:
        used = rank_of(np.array(use.values[use.labels.index(label)]), place)
    by_order = None
    if beyond and beyond.row(label) is not None and beyond.orientation in ("either", found.orientation_at(row, place)):
        by_order = rank_of(beyond.shown[row], place)
    return Standout(
        label=label,
        **Head.at(place, model)._asdict(),
        direction=found.direction(row, place),
        share=shares[place],
        interval=found.interval(row, place),
        tied=_tied_with_first(found, row, model),
        median_share=round(float(np.median(shares)), 9),
        coverage=matched.coverage(row) if matched and row not in matched.lacking else None,
        rank_beyond_position=by_order,
        rank_by_use=used,
    )


def _under_matched(standout: Standout, matched: HeadMap, model: ModelRecord) -> Standout:
    if (row := matched.row(standout.label)) is None:
        return standout
    place, first = _head(standout).place(model), matched.ranked(row)[0]
    known = {
        "rank_matched": rank_of(matched.shown[row], place),
        "survives": _stands_out(matched, row, place),
        "matched_leader": Head.at(first, model) if _stands_out(matched, row, first) else None,
    }
    return standout.model_copy(update=known)


def _stands_out(found: HeadMap, row: int, place: int) -> bool:
    shares, tied = found.shown[row], found.tied(row)
    is_tied = place == found.ranked(row)[0] or (tied is not None and bool(tied[place]))
    return stands_out(float(shares[place]), found.floor(row), rank_of(shares, place), len(shares), tied=is_tied)


def _tied_with_first(found: HeadMap, row: int, model: ModelRecord) -> tuple[Head, ...] | None:
    tied = found.tied(row)
    return None if tied is None else tuple(Head.at(place, model) for place in found.ranked(row)[1:] if tied[place])


def strongest_first(table: np.ndarray) -> list[int]:
    places: list[int] = falling(table.mean(0)).tolist()
    return places


def clustered(table: np.ndarray) -> list[int]:
    """Each label is scaled to its best head, so that a weak label counts as much as a strong one."""
    if table.shape[1] < 2:
        return [0]
    profiles = (table / table.max(1, keepdims=True).clip(min=1e-12)).T
    merges = linkage(pdist(profiles), "ward")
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


def over_all_labels(found: HeadMap, model: ModelRecord) -> list[str]:
    """The measure `all` has a single row, and use is only known label by label."""
    if found.lacking:
        return [found.lacking[0]]
    best = found.ranked(0)[:_HEADS_NAMED]
    share, floor = found.shown[0, best[0]], found.floor(0)
    if floor is not None and share <= floor:
        return ["Over all labels at once, no head tells more than shuffled labels give."]
    sentence = (
        f"Over all labels at once, the most can be read from {listed([str(Head.at(x, model)) for x in best])}. The "
        f"first looks {LOOKING[found.orientation_at(0, best[0])]}, and removes {share:.0%} of the uncertainty about "
        "which label a pair of words has, if any."
    )
    if tied := _tied_with_first(found, 0, model):
        sentence += f" It is tied with {_some(list(map(str, tied)))}."
    return [sentence]


def by_label(standouts: Sequence[Standout], measure: MeasureName, heads: int, no_use: str | None) -> list[str]:
    """`no_use` says why the probe's use is not known."""
    if not standouts:
        least = f"tells under {LEAST_INFORMATION} bits"
        if measure != "matched":
            least = f"removes under {LEAST_INFORMATION:.0%} of the uncertainty"
        return [f"No head stands out: for each common label, the best one {least}, or is within noise."]
    sentences = [
        _leaders(standouts, measure),
        _directions(standouts),
        _ties(standouts),
        _survivors(standouts) or _word_order(standouts, heads),
        _coverage(standouts) if measure == "matched" or any(each.rank_matched for each in standouts) else None,
        no_use or _use(standouts, heads),
    ]
    return list(filter(None, sentences))


def _leaders(standouts: Sequence[Standout], measure: MeasureName) -> str:
    labels_of = _labels_by_head(standouts)
    first, *others = list(labels_of)[:_HEADS_NAMED]
    top = standouts[0]
    sentence = f"Head {first} stands out most: as it looks {LOOKING[top.direction or 'visible']}, "
    if measure == "matched":
        sentence += (
            f"it has {top.share:.2f} bits for telling `{top.label}` arcs from {_LOOK_ALIKES}. A head that always told "
            f"them apart would have 1 bit, and the median head has {top.median_share:.2f}."
        )
    else:
        sentence += (
            f"its score removes {top.share:.0%} of the uncertainty about whether {_ASKED[measure]} `{top.label}`. The "
            f"median head removes {top.median_share:.0%}."
        )
    if top.survives is False:
        sentence += " That lead does not survive the stricter test below."
        if kept := next((each for each in standouts if each.survives), None):
            sentence += f" The strongest that does is head {_head(kept)}’s for `{kept.label}`, with {kept.share:.0%}."
    if also := labels_of[first][1:]:
        sentence += f" Head {first} is also the best for {_some(also)}."
    if others:
        leader, *rest = others
        clauses = [f"Head {leader} is the best for {_some(labels_of[leader])}"]
        clauses += [f"{head} for {_some(labels_of[head])}" for head in rest]
        sentence += f" {'; '.join(clauses)}."
    return sentence


def _directions(standouts: Sequence[Standout]) -> str | None:
    """If all look one way, the first sentence has said which."""
    turned = [each for each in standouts if each.direction == "transposed"]
    if len(turned) in (0, len(standouts)):
        return None
    return (
        f"The best head looks {LOOKING['transposed']} for {len(turned)} of {counted(len(standouts), 'label')} "
        f"({_some(_names(turned))}), and from the dependent for the rest."
    )


def _ties(standouts: Sequence[Standout]) -> str | None:
    if not (tied := [each for each in standouts if each.tied]):
        return None
    first, *others = tied
    sentence = (
        f"For `{first.label}`, head {_head(first)} is tied with {_some(list(map(str, first.tied or ())))}: its lead "
        "is within the 95% error, so other documents could put another head first."
    )
    return f"{sentence} The best head is also tied for {_some(_names(others))}." if others else sentence


def _survivors(standouts: Sequence[Standout]) -> str | None:
    if not (tested := [each for each in standouts if each.rank_matched]):
        return None
    kept = _labels_by_head(each for each in tested if each.survives)
    lost = [each for each in tested if not each.survives]
    sentence = (
        f"A stricter test, `matched`, asks a head to tell real arcs from {_LOOK_ALIKES}. The best head survives it for "
        f"{len(tested) - len(lost)} of {counted(len(tested), 'label')}"
    )
    named = [f"{head} for {_some(labels)}" for head, labels in kept.items()][:_HEADS_NAMED]
    sentence += f"{', among them' if len(kept) > len(named) else ':'} {'; '.join(named)}." if kept else "."
    if lost:
        clauses = [
            f"for `{each.label}`, {_head(each)} has rank {each.rank_matched} in this test and "
            + (f"{each.matched_leader} leads" if each.matched_leader else "no head stands out")
            for each in lost[:_LOST_NAMED]
        ]
        sentence += f" Where it does not, its lead may rest on word class and distance: {'; '.join(clauses)}."
    return sentence


def _coverage(standouts: Sequence[Standout]) -> str | None:
    low = sorted((x.coverage, x.label) for x in standouts if x.coverage is not None and x.coverage < LOW_COVERAGE)
    if not low:
        return None
    named = _some([f"`{label}` ({share:.0%})" for share, label in low])
    return f"For {named}, under half of the arcs have such look-alikes, and `matched` speaks only for those arcs."


def _word_order(standouts: Sequence[Standout], heads: int) -> str | None:
    if not (ranks := [each.rank_beyond_position for each in standouts if each.rank_beyond_position]):
        return None
    top = leading_ranks(heads)
    which = ", the best head" if len(ranks) == len(standouts) else " whose best head looks from the dependent, it"
    return (
        f"For {sum(rank <= top for rank in ranks)} of {counted(len(ranks), 'label')}{which} is still among the top "
        f"{top} of {heads:,} once word order is known."
    )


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
        named = "" if _head(most_used) == _head(brightest) else f"{_head(most_used)} has "
        sentence += f", and {named}rank {ranks[most_used]} for `{most_used.label}`"
    return f"{sentence}."


def _labels_by_head(standouts: Iterable[Standout]) -> dict[Head, list[str]]:
    labels_of: dict[Head, list[str]] = {}
    for each in standouts:
        labels_of.setdefault(_head(each), []).append(f"`{each.label}`")
    return labels_of


def _names(standouts: Sequence[Standout]) -> list[str]:
    return [f"`{each.label}`" for each in standouts]


def _head(standout: Standout) -> Head:
    return Head(standout.layer, standout.head)


def _some(labels: list[str]) -> str:
    return listed(labels) if len(labels) <= _LABELS_NAMED + 1 else first_few(labels, _LABELS_NAMED)
