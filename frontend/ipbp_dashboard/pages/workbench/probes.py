"""This lists the probes, each with its download."""

import re
from collections.abc import Mapping
from typing import Any

from dash import html

from ipbp_dashboard.api.client import probe_path
from ipbp_dashboard.api.types import ProbeList, ProbeSummary
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.ui.wording import treebank_name

SHOWN_PROBES = 20


def show(listing: ProbeList, most: int | None, current: str, titles: Mapping[str, str]) -> list[Any]:
    """It shows the first `most`, and the current one wherever that stands."""
    rows = []
    for each in (x for at, x in enumerate(listing["probes"]) if not most or at < most or x["id"] == current):
        name = each["id"]
        leaves = {"leaves": "yes"} if name == current else {}
        delete = (
            None
            if each["bundled"]
            else delete_button("probes", name, f"Delete the probe {name}? This cannot be undone.", **leaves)
        )
        archive = ui.download("Download", probe_path(name, "archive"), f"{name}.zip")
        actions = html.Div([ui.report_link(name, "Report"), archive, delete], className="actions")
        named = html.A(name, href=link("/", probe=name))
        studies = ", ".join(titles.get(study, study) for study in each["studies"])
        rows.append((named, _unbroken(each["model"]), _fitted(each), studies, [actions, refusal("probes", name)]))
    table = ui.table(("Probe", "Model", "Sentences", "Studies", ""), rows)
    return [html.Div(table, className="prose sideways"), *unreadable_notes("probes", listing["unreadable"])]


def _fitted(probe: ProbeSummary) -> html.Span:
    source = treebank_name(probe["treebank"])
    return html.Span(_unbroken(f"{probe['sentences']:,} of {source}"), title=probe["treebank"])


def _unbroken(text: str) -> list[Any]:
    """A line may end at a space or after a slash, but not at a dash within a name."""
    pieces = re.findall(r"[^ /]+/?|/| ", text)
    return [part for piece in pieces for part in _whole(piece)]


def _whole(piece: str) -> list[Any]:
    return [piece] if piece == " " else [html.Span(piece, className="whole"), html.Wbr()]
