"""This lists the probes, each with its download."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import link
from ipbp_dashboard.api_types import ProbeList
from ipbp_dashboard.client import probe_path
from ipbp_dashboard.pages.workbench.deleting import delete_button, unreadable_notes


def show(listing: ProbeList, current: str) -> list[Any]:
    rows = []
    for each in listing["probes"]:
        name = each["id"]
        leaves = {"leaves": "yes"} if name == current else {}
        delete = (
            None
            if each["bundled"]
            else delete_button("probes", name, f"Delete the probe {name}? This cannot be undone.", **leaves)
        )
        archive = ui.download("Download", probe_path(name, "archive"), f"{name}.zip")
        actions = html.Div([ui.report_link(name, "Report"), archive, delete], className="actions")
        fitted = f"{each['sentences']:,} of {each['treebank']}"
        rows.append(
            (html.A(name, href=link("/", probe=name)), each["model"], fitted, ", ".join(each["studies"]), actions)
        )
    table = ui.table(("Probe", "Model", "Sentences", "Studies", ""), rows)
    return [html.Div(table, className="prose"), *unreadable_notes("probes", listing["unreadable"])]
