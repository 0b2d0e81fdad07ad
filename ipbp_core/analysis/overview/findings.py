"""The sentences that say which heads stand out, for what, and whether the model uses them."""

from collections.abc import Sequence

from ipbp_core.analysis.heads import MutualInformation
from ipbp_core.analysis.one_head.summary import LEAST_INFORMATION, leading_ranks
from ipbp_core.analysis.overview.result import Standout
from ipbp_core.errors import counted
from ipbp_core.head_ids import Head

_HEADS_NAMED = 4
_LABELS_NAMED = 4

TOO_FEW_EXAMPLES = "No label has enough examples to say which heads stand out for it."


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


def hidden_scores(information: MutualInformation) -> list[str]:
    if not any(information.hidden_share or ()):
        return []
    return ["Some of this is read from hidden scores, which the model never uses."]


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
