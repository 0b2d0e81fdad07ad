"""The Heads page shows which heads carry which labels, and what one head's scores look like."""

from typing import Any

from dash import Dash, Input, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, ProbeDetail
from ipbp_dashboard.pages.heads import cell, heatmap, ranking
from ipbp_dashboard.pages.heads.view import CELL, VIEW, View, information, row_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MEASURES
from ipbp_dashboard.ui.orientation import causal_note, chosen_orientation, orientation_field
from ipbp_dashboard.ui.treebanks import EVERY, TOGETHER, named, treebank_field, treebank_titles

PATH = "/"
TITLE = "Heads"
_UNITS = {"share": "Share of entropy", "bits": "Bits"}
_SHOW = {"selected": "Selected heads", "noise": "Noise floor"}


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    treebanks = _treebank_options(record)
    view = View(
        probe=record["id"],
        measure=query.choice("measure", MEASURES),
        unit=query.choice("unit", _UNITS),
        show=query.several("show", _SHOW, tuple(_SHOW)),
        orientation=chosen_orientation(record, query),
        treebank=query.choice("treebank", treebanks),
    )
    labels = [*(label["name"] for label in record["labels"]), "no-arc"]
    chosen = _first_cell(api, record, query, view, query.choice("label", labels, "obj"))
    measures = {key: name for key, (name, _) in MEASURES.items()}
    cards = [heatmap.layout(record, query), cell.layout(record, labels, chosen), *ranking.layout()]
    return [
        ui.address_store("heads"),
        ui.heading("What each head knows", "Bright cells are heads whose attention scores give a label away."),
        ui.toolbar(
            ui.segmented("heads-measure", "Measure", measures, view["measure"]),
            ui.segmented("heads-unit", "Unit", _UNITS, view["unit"]),
            ui.checkboxes("heads-show", "Show", _SHOW, view["show"]),
            orientation_field("heads-orientation", view["orientation"]),
            treebank_field("heads-treebank", treebanks, view["treebank"]),
        ),
        causal_note(record),
        html.Div(id="heads-findings", className="verdict"),
        html.Div(cards, id="heads-cards", className="columns"),
    ]


def _first_cell(api: Api, record: ProbeDetail, query: Query, view: View, label: str) -> Cell:
    """Find the head that the address names, or else the label's best."""
    layer = query.index("layer", record["model"]["layers"])
    head = query.index("head", record["model"]["heads"])
    if layer is not None and head is not None:
        return Cell(label=label, layer=layer, head=head)
    mi = information(api, view, label)
    best = mi["best"][row_of(mi, label)][0]
    return Cell(label=label, layer=best["layer"], head=best["head"])


def _treebank_options(record: ProbeDetail) -> dict[str, str]:
    titles = treebank_titles(record.get("treebanks", []))
    return {TOGETHER: "All together"} | ({EVERY: "In every one (the lowest)"} if titles else {}) | titles


def register(app: Dash, api: Api) -> None:
    for part in (heatmap, cell, ranking):
        part.register(app, api)

    @app.callback(
        output=ui.address_output("heads"),
        inputs={"view": VIEW, "chosen": CELL, "drawn": heatmap.ARRANGEMENT, "zoom": Input("heads-zoom", "data")},
    )
    def keep_address(view: View, chosen: Cell, drawn: heatmap.Arrangement, zoom: str | None) -> str:
        settings = {**view, "show": ",".join(view["show"]), "treebank": named(view["treebank"])}
        return link(PATH, **settings, **drawn, zoom=zoom, **chosen)
