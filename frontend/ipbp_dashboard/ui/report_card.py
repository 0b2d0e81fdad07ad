"""The pages that show a model's report card on minimal pairs share these parts."""

from collections.abc import Sequence
from typing import Any

from dash import html

from ipbp_dashboard.api.types import FileScore, MinimalPair
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.wording import counted, format_number

ABOUT_PAIRS = (
    "A minimal pair is a good sentence and a bad one that barely differ. Its margin is log p(good) − log p(bad), and "
    "accuracy is the percent of pairs with a margin above 0."
)
_SHOWN_FAILURES = 100
_SHOWN_CLOSEST = 5


def failures(file: FileScore, probe: str) -> list[Any]:
    """The worst come first, and each leads to the heads behind its margin. If none fails, the closest are shown."""
    ranked = sorted((margin, at) for at, margin in enumerate(file["margins"]))
    failed = sum(margin <= 0 for margin, _ in ranked)
    title = html.H3(f"The model fails {counted(failed, 'pair') if failed else 'no pair'} of {file['name']}")
    if not file["pairs"]:
        jobs = html.A("its job", href=link("/workbench", probe=probe))
        why: list[Any] = [
            "A probe keeps no sentences. To see this study’s, open ",
            jobs,
            " or read its command’s output.",
        ]
        return [title, html.P(why, className="caption")]
    rows = []
    for margin, at in ranked[: min(failed, _SHOWN_FAILURES) or _SHOWN_CLOSEST]:
        pair = file["pairs"][at]
        onward = html.A("Why?", href=link("/use", probe=probe, good=pair["good"], bad=pair["bad"]))
        rows.append((format_number(margin, 2), marked_pair(pair), onward))
    which = f"These {len(rows)} have the lowest margins. " if len(rows) != failed else ""
    about = html.P(f"{which}The good words are blue, and the bad ones have a star.", className="caption")
    table = ui.table(("Margin, nats", "Pair", "Heads"), rows)
    return [title, about, html.Div(table, className="scrolling prose", tabIndex=0)]


def marked_pair(pair: MinimalPair) -> html.Div:
    """Both sentences in one, as a linguist writes them. A script with no spaces is compared letter by letter."""
    space = " " if " " in pair["good"] else ""
    good, bad = (text.split(" ") if space else list(text) for text in (pair["good"], pair["bad"]))
    start = min(_alike(good, bad), len(good) - 1, len(bad) - 1)
    end = min(_alike(good[::-1], bad[::-1]), len(good) - start - 1, len(bad) - start - 1)
    parts: list[Any] = [
        space.join([*good[:start], ""]),
        html.Mark(space.join(good[start : len(good) - end]), className="governor"),
        " / ",
        html.Mark("*" + space.join(bad[start : len(bad) - end])),
        space.join(["", *good[len(good) - end :]]),
    ]
    return html.Div(parts, dir="auto")


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    """Count the items that both start with."""
    return next((at for at, (own, theirs) in enumerate(zip(one, other, strict=False)) if own != theirs), len(one))
