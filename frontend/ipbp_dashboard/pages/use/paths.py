"""This part shows a file's leading flows, named by their paths in the tree, and what switching them off costs."""

from typing import Any

from dash import html

from ipbp_dashboard.api.types import FlowCheck, PathFlow, PathFlows
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import with_head_links
from ipbp_dashboard.ui.wording import counted, format_number

_NONE = (
    "This study has no flows for this file. Either it is from an earlier release, and a new run adds them, or the "
    "model has read no word when it comes to the first one at which these pairs differ."
)


def flows_by_path(flows: PathFlows | None, probe: str) -> list[Any]:
    title = html.H3("Which heads read which words", className="parted")
    if not flows:
        return [title, ui.footnote(_NONE)]
    heads = [(each["layer"], each["head"]) for each in flows["best"]]

    def leading(flow: PathFlow) -> list[Any]:
        paths = " and ".join(" › ".join(path) or "no step" for path in (flow["key"], flow["query"]))
        told = html.Span(with_head_links(flow["sentence"], probe, heads), title=f"The paths are {paths}.")
        return [told, format_number(flow["value"], 3), f"{flow['share']:.0f}%"]

    def checked(check: FlowCheck) -> list[Any]:
        return [
            str(check["k"]),
            ui.estimate(check["accuracy"] - flows["accuracy"], check["accuracy_change_interval"], signed=True),
            ui.estimate(
                check["random_accuracy"] - flows["accuracy"], check["random_accuracy_change_interval"], signed=True
            ),
        ]

    best = [
        html.P(
            explained(
                f"Each flow’s mean over {counted(flows['ranked_on'], 'pair')}, and how many of them have its words."
            ),
            className="caption",
        ),
        html.Div(ui.table(("Flow", "Nats", "Pairs"), map(leading, flows["best"])), className="scrolling"),
    ]
    checks = [
        html.P(
            f"The change in accuracy on {counted(flows['scored_on'], 'other pair')}, in points, with 95% intervals.",
            className="caption",
        ),
        ui.table(("Flows off", "The best", "Random ones"), map(checked, flows["checks"])),
        ui.footnote(
            "Each word is named by its place in the probe’s tree, as seen from the first word at which the two "
            "sentences differ. The model is scored on that word alone. Random flows join the same words, in other "
            "heads of the same layers. Where a tree is wrong, so is the name."
        ),
    ]
    return [
        title,
        html.P(with_head_links(flows["summary"], probe, heads), id="paths-summary", className="finding"),
        html.Div([html.Div(best), html.Div(checks)], className="columns even top tables", id="paths-tables"),
    ]
