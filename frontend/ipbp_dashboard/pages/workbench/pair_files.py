"""This lists the files of minimal pairs."""

from typing import Any

from dash import html

from ipbp_dashboard.api_types import PairFile, PairFileList
from ipbp_dashboard.pages.workbench.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.wording import counted


def show(listing: PairFileList) -> list[Any]:
    items: list[Any] = [_item(each) for each in listing["pair_files"]]
    return [*(items or [html.P("None yet.", className="footnote")]), *unreadable_notes("pairs", listing["unreadable"])]


def _item(file: PairFile) -> html.Div:
    name = file["id"]
    delete = delete_button("pairs", name, f"Delete the file of pairs {name}? Its studies stay.")
    lines: list[Any] = [
        html.Div([html.B(name), delete], className="item-title"),
        refusal("pairs", name),
        html.P(counted(file["pairs"], "pair"), className="about"),
    ]
    if file["skipped"]:
        skipped = f"It is kept without {counted(file['skipped'], 'pair')} that repeated or had the same sentence twice."
        lines.append(html.P(skipped, className="remark"))
    return html.Div(lines, className="item", key=name)
