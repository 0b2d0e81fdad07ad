"""This lists the texts that jobs can parse."""

from typing import Any

from dash import html

from ipbp_dashboard.api_types import StoredText, TextList
from ipbp_dashboard.pages.workbench.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.wording import counted


def show(listing: TextList) -> list[Any]:
    items: list[Any] = [_item(each) for each in listing["texts"]]
    return [*(items or [html.P("None yet.", className="footnote")]), *unreadable_notes("texts", listing["unreadable"])]


def _item(text: StoredText) -> html.Div:
    name = text["id"]
    delete = delete_button("texts", name, f"Delete the text {name}? Its trees stay with their jobs.")
    lines = [
        html.Div([html.B(name), delete], className="item-title"),
        refusal("texts", name),
        html.P(counted(text["characters"], "character"), className="about"),
    ]
    return html.Div(lines, className="item", key=name)
