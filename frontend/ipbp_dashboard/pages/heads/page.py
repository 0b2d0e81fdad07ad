"""The Heads page shows which heads carry which labels, and what one head's scores look like."""

from typing import Any

from dash import Dash, Input, dcc, html
from dash.exceptions import PreventUpdate

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, ProbeDetail
from ipbp_dashboard.pages.heads import cell, heatmap, ranking, sentence
from ipbp_dashboard.pages.heads.view import CELL, VIEW, NotKeptError, View, carried, information, row_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MEASURE_TITLES
from ipbp_dashboard.ui.orientation import causal_note, map_field, map_orientation
from ipbp_dashboard.ui.treebanks import map_treebanks, treebank_field

PATH = "/"
TITLE = "Heads"
_LEAD = "An attention head is one small part of a language model, which lets each word look at some of the others."
_UNITS = {"share": "Share of entropy", "bits": "Bits"}
_SHOW = {"selected": "Selected heads", "noise": "Noise floor"}


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    treebanks = map_treebanks(record)
    view = View(
        probe=record["id"],
        causal=record["model"]["causal"],
        measure=query.choice("measure", MEASURE_TITLES),
        unit=query.choice("unit", _UNITS),
        show=query.several("show", _SHOW, ["noise"]),
        orientation=map_orientation(record, query),
        treebank=query.choice("treebank", treebanks),
    )
    labels = [*(label["name"] for label in record["labels"]), "no-arc"]
    chosen = _first_cell(api, record, query, view, query.choice("label", labels, "obj"))
    settings = ui.more_settings(
        query,
        "measure orientation unit show labels scale order",
        ui.segmented("heads-measure", "Measure", MEASURE_TITLES, view["measure"]),
        map_field("heads-orientation", view["orientation"], causal=view["causal"]),
        ui.segmented("heads-unit", "Unit", _UNITS, view["unit"]),
        ui.checkboxes("heads-show", "Show", _SHOW, view["show"]),
        *heatmap.arrangement_fields(query),
    )
    choices = html.Div([treebank_field("heads-treebank", treebanks, view["treebank"]), settings], id="heads-choices")
    return [
        ui.address_store("heads"),
        dcc.Store("heads-causal", data=view["causal"]),
        ui.heading("What each head knows", _LEAD),
        html.Div(
            [sentence.layout(query), heatmap.layout(record, query, choices)], id="heads-first", className="columns"
        ),
        causal_note(record),
        html.Div(
            [
                html.Div(id="heads-findings", className="verdict"),
                html.Div(
                    [cell.layout(record, labels, chosen), *ranking.layout(), heatmap.findings()], id="heads-cards"
                ),
            ],
            id="heads-details",
        ),
    ]


def _first_cell(api: Api, record: ProbeDetail, query: Query, view: View, label: str) -> Cell:
    """Find the head that the address names, or else the label's best."""
    layer, head = query.head(record["model"])
    if layer is not None and head is not None:
        return Cell(label=label, layer=layer, head=head)
    try:
        mi = information(api, view, label)
    except NotKeptError:
        mi = api.mutual_information(record["id"], "binary", normalized=True, orientation=None)
    best = mi["best"][row_of(mi, label)][0]
    return Cell(label=label, layer=best["layer"], head=best["head"])


def register(app: Dash, api: Api) -> None:
    heatmap.register(app, api)
    sentence.register(app, api)
    parts = {"cell": cell, "ranking": ranking}

    @app.callback(output={name: part.OUTPUTS for name, part in parts.items()}, inputs={"view": VIEW, "chosen": CELL})
    def show_cell(view: View, chosen: Cell) -> dict[str, Any]:
        try:
            mi = information(api, view, chosen["label"])
        except NotKeptError:
            raise PreventUpdate from None
        return {"cell": cell.show(api, mi, view, chosen), "ranking": ranking.show(mi, view, chosen)}

    @app.callback(
        output=ui.address_output("heads"),
        inputs={
            "view": VIEW,
            "chosen": CELL,
            "drawn": heatmap.ARRANGEMENT,
            "zoom": Input("heads-zoom", "data"),
            "text": sentence.TEXT,
        },
    )
    def keep_address(view: View, chosen: Cell, drawn: heatmap.Arrangement, zoom: str | None, text: str | None) -> str:
        settings = {**carried(view), "unit": view["unit"], "show": ",".join(view["show"])}
        return link(
            PATH,
            probe=view["probe"],
            **settings,
            **drawn,
            zoom=zoom,
            **chosen,
            text=None if text == sentence.EXAMPLE else text,
        )
