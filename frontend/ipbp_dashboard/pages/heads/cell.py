"""This part shows the chosen cell: its value, the scores behind it, and where to go from it."""

from typing import Any

from dash import Dash, Input, Output, State, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, MutualInformation, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import RARE_BELOW, marked_if_rare
from ipbp_dashboard.pages.heads.figures import density_chart
from ipbp_dashboard.pages.heads.view import CELL, row_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.choices import MEASURES, ChosenOrientation
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import head_link, onward_to_head


def layout(record: ProbeDetail, labels: list[str], chosen: Cell) -> html.Section:
    model = record["model"]
    rare = [label["name"] for label in record["labels"] if label["rare"]]
    return ui.card(
        html.Span(id="heads-title"),
        html.Span(id="heads-value", role="status"),
        ui.toolbar(
            ui.dropdown("heads-label", "Label", {x: marked_if_rare(x, rare) for x in labels}, chosen["label"], 130),
            ui.dropdown("heads-layer", "Layer", range(model["layers"]), chosen["layer"]),
            ui.dropdown("heads-head", "Head", range(model["heads"]), chosen["head"]),
        ),
        html.Div(id="heads-onward", className="onward-links"),
        html.Div(id="heads-hidden"),
        ui.graph("heads-density", 370),
        ui.footnote(
            "Top: the density of this head’s scores for each kind of word pair. Bottom: the label’s probability at "
            "each score, with its prior dashed."
        ),
        html.Div(id="heads-counts"),
    )


def register(app: Dash, api: Api) -> None:
    @app.callback(
        Output("heads-title", "children"),
        Output("heads-onward", "children"),
        Output("heads-density", "figure"),
        Output("heads-counts", "children"),
        *CELL.values(),
        Input("heads-orientation", "value"),
        State("probe", "data"),
    )
    def show(label: str, layer: int, head: int, orientation: ChosenOrientation, probe: str) -> tuple[Any, ...]:
        density = api.density(probe, layer, head, label, orientation)
        named = explained_label(label, rare=density["rare"])
        rows = [
            (
                named if curve["name"] == label else curve["name"],
                f"{curve['count']:,}",
                "–" if curve["bandwidth"] is None else f"{curve['bandwidth']:.3f}",
            )
            for curve in density["curves"]
        ]
        return (
            [named, " in head ", head_link(probe, layer, head, label=label, orientation=orientation)],
            _onward(probe, label, layer, head, orientation),
            made_with(density_chart(density), orientation=density["orientation"], label=label, layer=layer, head=head),
            ui.table(("Class", "Word pairs", "Bandwidth"), rows),
        )


def value_of(mi: MutualInformation, cell: Cell) -> Any:
    row = row_of(mi, cell["label"])
    value = mi["values"][row][cell["layer"]][cell["head"]]
    if value is None:
        return mi["reasons"][mi["labels"][row]]
    after = f" {mi['unit']}."
    if floor := mi["noise_floor"][row] if mi["noise_floor"] else None:
        side = "above" if value > floor else "no higher than"
        after = f" {mi['unit']}, {side} the noise floor of {floor:.2g}."
    if mi["labels"][row] in mi["rare"]:
        after += f" The label has under {RARE_BELOW} examples, so this is unreliable."
    return explained([f"{MEASURES[mi['measure']][0]}: ", html.B(f"{value:#.3g}"), after])


def hidden_note(mi: MutualInformation, row: int) -> html.P | None:
    if not mi["hidden_share"] or mi["orientation"] == "visible":
        return None
    label = mi["labels"][row]
    pairs = {"all": "all arcs", "no-arc": "the pairs with no arc"}.get(label, f"the {label} arcs")
    share = html.B(f"{mi['hidden_share'][row]:.0%}")
    told = [share, f" of {pairs} are read from hidden scores, which the model never uses."]
    return html.P(explained(told), className="caption")


def _onward(probe: str, label: str, layer: int, head: int, orientation: ChosenOrientation) -> list[html.A]:
    place = {"layer": layer, "head": head}
    links = {
        "See this head on a sentence": link("/parse", probe=probe, **place, orientation=orientation),
        "Its strongest pairs": link(
            "/examples", probe=probe, view="pairs", **place, label=label, orientation=orientation
        ),
    }
    if label != "no-arc":  # use is measured by cutting arcs
        links["Does the model use it?"] = link("/use", probe=probe, label=label, **place, orientation=orientation)
    others = [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()]
    return [onward_to_head(probe, layer, head, label=label, orientation=orientation), *others]
