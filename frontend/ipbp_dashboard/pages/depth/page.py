"""The Depth page shows how well each layer parses, and whether higher labels are read from later layers."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Correlation, Depth, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.depth.figures import depth_scatter
from ipbp_dashboard.pages.few_heads import cards as few_heads
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import METRICS, MapOrientation, Metric
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.orientation import map_field, map_orientation, map_read_from
from ipbp_dashboard.ui.wording import format_number

PATH = "/depth"
TITLE = "Depth"


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    metric = ui.segmented("depth-metric", "Accuracy as", METRICS, query.choice("metric", METRICS))
    return [
        ui.address_store("depth"),
        dcc.Store("depth-source", data=dict(studies.source_of(record["id"], query))),
        ui.heading(
            "Which layers hold the syntax?",
            "See how well each layer parses, and test the paper’s claim that higher labels sit in later layers.",
        ),
        ui.paper_note("the IPBP paper"),
        html.Div(ui.toolbar(metric), id="depth-choice"),
        ui.busy(html.Div(id="depth-layers")),
        ui.more_settings(
            query,
            "orientation",
            map_field("depth-orientation", map_orientation(record, query), causal=record["model"]["causal"]),
        ),
        ui.busy(html.Div(id="depth-labels")),
    ]


def register(app: Dash, api: Api) -> None:
    @app.callback(
        Output("depth-layers", "children"),
        Input("depth-metric", "value"),
        State("depth-source", "data"),
    )
    def show(metric: Metric, source: studies.Source) -> Any:
        return few_heads.layers_card(api, source, metric)

    orientation_choice = Input("depth-orientation", "value")

    @app.callback(Output("depth-labels", "children"), orientation_choice, State("probe", "data"))
    def show_labels(orientation: MapOrientation, probe: str) -> list[Any]:
        return _labels(api.depth(probe, orientation), causal=api.probe(probe)["model"]["causal"])

    @app.callback(
        ui.address_output("depth"), Input("depth-metric", "value"), orientation_choice, State("depth-source", "data")
    )
    def keep_address(metric: Metric, orientation: MapOrientation, source: studies.Source) -> str:
        return link(PATH, **source, metric=metric, orientation=orientation)


def _labels(depth: Depth, *, causal: bool) -> list[Any]:
    figure = made_with(depth_scatter(depth["points"]), measure="positive", orientation=depth["orientation"])
    plot = ui.card(
        "Do higher labels sit in later layers?",
        "Each point is a label: how high its dependents stand in the tree, and the mean layer of the heads that tell "
        f"it from other labels.{map_read_from(depth['orientation'], causal=causal)}",
        html.P(explained(depth["summary"]), id="depth-verdict", className="verdict"),
        ui.graph("depth-plot", 560, figure),
    )
    correlations = ui.card(
        "Correlation",
        "Between depth and layer, over labels. Above 0, labels higher in the tree sit in later layers. Small "
        "figures are 95% bootstrap intervals.",
        _table(depth["correlations"]),
        *[ui.note(reason) for reason in {each["reason"] for each in depth["correlations"]} if reason],
        ui.footnote(
            "The ten best are the labels that the paper’s pooling names most accurately when given the right governor. "
            "The verdict needs their p of r to be below 0.05. "
            "With so few points, one or two can make a correlation: trust it only if Spearman’s ρ and the "
            "leave-one-out range agree with it. The paper reports r = 0.69 for its ten best, on another model and "
            "treebank."
        ),
    )
    notes = [ui.note(note, "warning") for note in depth["notes"]]
    return [*notes, html.Div([plot, correlations], className="columns top")]


def _table(correlations: list[Correlation]) -> html.Table:
    def p_value(value: float | None) -> str:
        return "–" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"

    columns = [
        (
            each["labels"],
            ui.estimate(each["pearson_r"], each["pearson_interval"], 2),
            p_value(each["pearson_p"]),
            ui.estimate(each["spearman_rho"], each["spearman_interval"], 2),
            p_value(each["spearman_p"]),
            " to ".join(format_number(end, 2) for end in each["leave_one_out"] or [None]),
        )
        for each in correlations
    ]
    names = ("Labels", "Pearson’s r", "p of r", "Spearman’s ρ", "p of ρ", "r, one left out")
    return ui.table(("", "Ten best", "All"), zip(names, *columns, strict=True))
