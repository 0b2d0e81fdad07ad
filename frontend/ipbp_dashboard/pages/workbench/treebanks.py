"""This lists the treebanks, each with what was repaired or skipped in it, and offers to fetch more."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard import feedback
from ipbp_dashboard.api_types import TreebankList
from ipbp_dashboard.pages.workbench.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.wording import counted


def fetching(*, is_open: bool) -> html.Details:
    """`assets/fetching.js` reads these boxes."""
    form = ui.toolbar(
        ui.text_box("work-fetch-name", "Its name", "", 190, "UD_English-EWT"),
        ui.text_box("work-fetch-release", "Release", "", 80, "2.16"),
        ui.text_box("work-fetch-licence", "Keep it only if licensed under", "", 190, "any licence"),
        html.Button("Fetch", id="work-fetch", className="button"),
    )
    about = html.P("The server downloads it and keeps each split, with its licence.", className="caption")
    parts = [html.Summary("Fetch a treebank of Universal Dependencies"), about, form, feedback.beside("work-fetch")]
    return html.Details(parts, open=is_open, className="fetching writing")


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
            delete_button(
                "treebanks", each["id"], f"Delete the treebank {each['id']}? Its probes and finished jobs stay."
            ),
        ]
        details = html.Details([html.Summary(summary), table], open=len(by_line) < 6) if by_line else None
        warnings = [html.P(message, className="remark") for message in general]
        lines = [
            html.Div(title, className="item-title"),
            refusal("treebanks", each["id"]),
            html.P(" · ".join(filter(None, [counts, each["licence"]])), className="about"),
        ]
        items.append(html.Div([*lines, *warnings, details], className="item", key=each["id"]))
    return [
        *(items or [html.P("None yet.", className="footnote")]),
        *unreadable_notes("treebanks", listing["unreadable"]),
    ]
