"""This lists the treebanks, each with what was repaired or skipped in it."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard.api_types import TreebankList
from ipbp_dashboard.pages.workbench.deleting import delete_button, unreadable_notes
from ipbp_dashboard.wording import counted


def show(listing: TreebankList) -> list[Any]:
    items: list[Any] = []
    for each in listing["treebanks"]:
        counts = ", ".join(
            map(counted, (each["sentences"], each["words"], len(each["labels"])), ("sentence", "word", "label"))
        )
        general = [remark["message"] for remark in each["warnings"] if not remark["line"]]
        repaired = [(x["line"], "Repaired", x["message"]) for x in each["warnings"] if x["line"]]
        skipped = [(x["line"], "Skipped", x["message"]) for x in each["errors"]]
        by_line = [*repaired, *skipped]
        summary = f"{counted(each['skipped'], 'sentence')} skipped, {counted(len(repaired), 'repair')}"
        table = html.Div(ui.table(("Line", "", "Why"), sorted(by_line)), className="scrolling prose", tabIndex=0)
        title = [
            html.B(each["id"]),
            html.Span(" · ".join(filter(None, [counts, each["licence"]]))),
            delete_button(
                "treebanks", each["id"], f"Delete the treebank {each['id']}? Its probes and finished jobs stay."
            ),
        ]
        details = html.Details([html.Summary(summary), table], open=len(by_line) < 6) if by_line else None
        warnings = [html.P(message, className="remark") for message in general]
        items.append(
            html.Div([html.Div(title, className="item-title"), *warnings, details], className="item", key=each["id"])
        )
    return [
        *(items or [html.P("None yet.", className="footnote")]),
        *unreadable_notes("treebanks", listing["unreadable"]),
    ]
