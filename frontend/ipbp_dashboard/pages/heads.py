"""The Heads page shows which heads carry which labels, and what one head's scores look like."""

from functools import partial
from typing import Any

from dash import ALL, Dash, Input, Output, State, dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.api_types import MutualInformation, ProbeDetail
from ipbp_dashboard.choices import ChosenOrientation
from ipbp_dashboard.client import Api
from ipbp_dashboard.figures.heads import density_chart, label_heatmap, layer_map
from ipbp_dashboard.head_links import head_address, head_link, onward_to_head
from ipbp_dashboard.orientation import causal_note, chosen_orientation, orientation_control
from ipbp_dashboard.treebanks import EVERY, TOGETHER, named, treebank_control, treebank_titles
from ipbp_dashboard.wording import MEASURES, NO_CONTROLS, POOLINGS, head_name

PATH = "/"
TITLE = "Heads"
_UNITS = {"share": "Share of entropy", "bits": "Bits"}
_SHOW = {"selected": "Selected heads", "noise": "Noise floor"}
_ROW_HEIGHT = 16


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    model = record["model"]
    labels = [label["name"] for label in record["labels"]] + ["no-arc"]
    measure = query.choice("measure", MEASURES)
    orientation = chosen_orientation(record, query)
    treebanks = _treebank_options(record)
    treebank = query.choice("treebank", treebanks)
    label = query.choice("label", labels, "obj")
    layer, head = query.index("layer", model["layers"]), query.index("head", model["heads"])
    if layer is None or head is None:
        mi = _information(api, record["id"], measure, "share", orientation, treebank)
        best = mi["best"][_row(mi, label) or 0][0]
        layer, head = best["layer"], best["head"]
    show = query.several("show", _SHOW, ("selected", "noise"))
    rare = [label["name"] for label in record["labels"] if label["rare"]]

    overview = ui.card(
        "Mutual information by label and head",
        html.Span(id="heads-caption"),
        ui.busy(ui.graph("heads-heatmap", max(240, 60 + _ROW_HEIGHT * len(labels)))),
        html.P(id="heads-legend", className="footnote"),
    )
    detail = ui.card(
        html.Span(id="heads-title"),
        "Top: how this head’s scores are spread over each kind of word pair. Bottom: the label’s probability at each "
        "score, with its prior dashed.",
        ui.toolbar(
            ui.dropdown("heads-label", "Label", labels, label, 130),
            ui.dropdown("heads-layer", "Layer", range(model["layers"]), layer),
            ui.dropdown("heads-head", "Head", range(model["heads"]), head),
        ),
        html.Div(id="heads-hidden"),
        ui.graph("heads-density", 420),
        html.Div(id="heads-counts"),
    )
    by_layer = ui.card(html.Span(id="heads-map-title"), html.Span(id="heads-map-caption"), ui.graph("heads-map", 380))
    ranked = ui.card(
        html.Span(id="heads-ranking-title"),
        "The ten heads with the most mutual information. A head that falls far under “beyond position” mostly "
        "follows word order.",
        html.Div(id="heads-ranking"),
    )
    return [
        ui.address_store("heads"),
        dcc.Store("heads-rare", data=rare),
        dcc.Store("heads-overview"),
        ui.heading("What each head knows", "Bright cells are heads whose scores give a relation away. Click one."),
        ui.toolbar(
            ui.segmented("heads-measure", "Measure", {key: name for key, (name, _) in MEASURES.items()}, measure),
            ui.segmented("heads-unit", "Unit", _UNITS, query.choice("unit", _UNITS)),
            ui.checkboxes("heads-show", "Show", _SHOW, show),
            orientation_control("heads-orientation", orientation),
            treebank_control("heads-treebank", treebanks, treebank),
        ),
        causal_note(record),
        html.Div([overview, detail, by_layer, ranked], className="columns"),
    ]


def register(app: Dash, api: Api) -> None:
    view = [Input(f"heads-{name}", "value") for name in ("measure", "unit", "show", "orientation", "treebank")]
    cell = [Input("heads-label", "value"), Input("heads-layer", "value"), Input("heads-head", "value")]
    probe_id = State("probe", "data")

    information = partial(_information, api)

    @app.callback(
        Output("heads-overview", "data"),
        Output("heads-caption", "children"),
        Output("heads-legend", "children"),
        *view,
        State("heads-rare", "data"),
        probe_id,
    )
    def show_heatmap(
        measure: str,
        unit: str,
        show: list[str],
        orientation: ChosenOrientation,
        treebank: str,
        rare: list[str],
        probe: str,
    ) -> tuple[Any, ...]:
        mi = information(probe, measure, unit, orientation, treebank)
        figure = label_heatmap(mi, set(rare), mark="selected" in show, hide_noise="noise" in show)
        scale = "as a share of the uncertainty about it" if unit == "share" else "in bits"
        caption = f"How much one head’s score tells about {MEASURES[mi['measure']][1]}, {scale}."
        caption += _about_treebank(mi, measure)
        return {"figure": figure, "labels": mi["labels"]}, caption, _legend(mi, show, rare)

    # The frame around the chosen cell moves in the browser, so a click never sends the whole heatmap again.
    app.clientside_callback(
        "(...values) => ipbp.frameCell(...values)",
        Output("heads-heatmap", "figure"),
        Input("heads-overview", "data"),
        *cell,
    )
    app.clientside_callback(
        "(...values) => ipbp.chooseCell(...values)",
        Output("heads-label", "value"),
        Output("heads-layer", "value"),
        Output("heads-head", "value"),
        Input("heads-heatmap", "clickData"),
        Input("heads-map", "clickData"),
        Input({"ranked": ALL}, "n_clicks"),
        State("heads-overview", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("heads-title", "children"),
        Output("heads-density", "figure"),
        Output("heads-counts", "children"),
        *cell,
        Input("heads-orientation", "value"),
        probe_id,
    )
    def show_density(label: str, layer: int, head: int, orientation: ChosenOrientation, probe: str) -> tuple[Any, ...]:
        density = api.density(probe, layer, head, label, orientation or "original")
        rows = [
            (curve["name"], f"{curve['count']:,}", "–" if curve["bandwidth"] is None else f"{curve['bandwidth']:.3f}")
            for curve in density["curves"]
        ]
        counts = [
            ui.table(("Class", "Word pairs", "Bandwidth"), rows),
            _onward(probe, label, layer, head, orientation),
        ]
        title = [f"{label} in head ", head_link(probe, layer, head, label=label, orientation=orientation)]
        return title, density_chart(density), counts

    @app.callback(
        ui.address_output("heads"),
        Output("heads-map-title", "children"),
        Output("heads-map-caption", "children"),
        Output("heads-map", "figure"),
        Output("heads-ranking-title", "children"),
        Output("heads-ranking", "children"),
        Output("heads-hidden", "children"),
        *view,
        *cell,
        probe_id,
    )
    def show_label(
        measure: str,
        unit: str,
        show: list[str],
        orientation: ChosenOrientation,
        treebank: str,
        label: str,
        layer: int,
        head: int,
        probe: str,
    ) -> tuple[Any, ...]:
        settings = {"measure": measure, "unit": unit, "show": ",".join(show), "orientation": orientation}
        address = link(PATH, probe=probe, **settings, treebank=named(treebank), label=label, layer=layer, head=head)
        mi = information(probe, measure, unit, orientation, treebank)
        if (row := _row(mi, label)) is None:  # `positive` leaves no-arc out
            measure = "binary"
            mi = information(probe, measure, unit, orientation, treebank)
            row = mi["labels"].index(label)
        subject = "all labels" if measure == "all" else label
        return (
            address,
            f"Where {subject} can be read",
            _map_caption(mi, row),
            layer_map(mi, row, layer, head, mark="selected" in show, hide_noise="noise" in show),
            f"Best heads for {subject}",
            _ranked_table(mi, row, (layer, head), orientation),
            _hidden_note(mi, row),
        )


def _treebank_options(record: ProbeDetail) -> dict[str, str]:
    titles = treebank_titles(record.get("treebanks", []))
    return {TOGETHER: "All together"} | ({EVERY: "In every one (the lowest)"} if titles else {}) | titles


def _information(
    api: Api, probe: str, measure: str, unit: str, orientation: ChosenOrientation, treebank: str
) -> MutualInformation:
    if measure == "beyond-position" and named(treebank):
        measure = "binary"
    return api.mutual_information(
        probe, measure, normalized=unit == "share", orientation=orientation or "original", treebank=named(treebank)
    )


def _about_treebank(mi: MutualInformation, measure: str) -> str:
    if not (treebank := mi.get("treebank")):
        return ""
    if treebank == EVERY:
        text = " Each cell has the head’s lowest value in any treebank, so a bright one carries the label in all."
    else:
        text = f" It is measured in {treebank} alone."
    if measure != mi["measure"]:
        text += " “Beyond position” exists only for all treebanks together, so the binary measure is shown."
    return f"{text} A treebank counts for a label if it has 20 examples of it. The densities are of all together."


def _map_caption(mi: MutualInformation, row: int) -> str:
    caption = f"The {MEASURES[mi['measure']][0].lower()} measure for every head, by layer, in {mi['unit']}."
    counted = mi.get("treebanks_counted")
    if mi.get("treebank") == EVERY and counted and counted[row]:
        caption += f" It is the lowest value in the {counted[row]} treebanks that have enough examples."
    return caption


def _onward(probe: str, label: str, layer: int, head: int, orientation: ChosenOrientation) -> html.Div:
    place = {"layer": layer, "head": head}
    links = {
        "See this head on a sentence": link("/parse", probe=probe, **place, orientation=orientation),
        "Its strongest pairs": link(
            "/examples", probe=probe, view="pairs", **place, label=label, orientation=orientation
        ),
    }
    if label != "no-arc":  # use is measured by cutting arcs
        links["Does the model use it?"] = link("/use", probe=probe, label=label, **place)
    others = [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()]
    own_page = onward_to_head(probe, layer, head, label=label, orientation=orientation)
    return html.Div([own_page, *others], className="onward-links")


def _hidden_note(mi: MutualInformation, row: int) -> html.P | None:
    if not mi["hidden_share"] or mi["orientation"] == "visible":
        return None
    label = mi["labels"][row]
    pairs = {"all": "all arcs", "no-arc": "the pairs with no arc"}.get(label, f"the {label} arcs")
    share = html.B(f"{mi['hidden_share'][row]:.0%}")
    return html.P([share, f" of {pairs} are read from hidden scores, which the model never uses."], className="caption")


def _row(mi: MutualInformation, label: str) -> int | None:
    if mi["measure"] == "all":
        return 0
    return mi["labels"].index(label) if label in mi["labels"] else None


def _ranked_table(mi: MutualInformation, row: int, chosen: tuple[int, int], orientation: ChosenOrientation) -> Any:
    if reason := mi["reasons"].get(mi["labels"][row]):
        return ui.note(reason)
    best = [(each["layer"], each["head"]) for each in mi["best"][row]]
    header = ["Head", MEASURES[mi["measure"]][0]]
    rows: list[list[Any]] = [
        [
            html.Button(head_name(layer, head), id={"ranked": head_name(layer, head)}, className="link"),
            f"{mi['values'][row][layer][head]:#.3g}",
        ]
        for layer, head in best
    ]
    if beside := mi["ranked_beside"]:
        header += [f"Rank, {MEASURES[beside][0].lower()}", "Selected"]
        for cells, each in zip(rows, mi["best"][row], strict=True):
            selected = [each["layer"], each["head"]] in mi["selected"][row]
            cells += [each["rank_beside"], "yes" if selected else "no"]
    header.append("")
    for cells, place in zip(rows, best, strict=True):
        address = head_address(mi["probe"], *place, label=mi["labels"][row], orientation=orientation)
        cells.append(html.A("About", href=address, title=f"All about head {head_name(*place)}", className="head"))
    floor = f"Noise floor: {mi['noise_floor'][row]:.2g}." if mi["noise_floor"] else _no_floor(mi)
    return [
        ui.table(header, rows, [place == chosen for place in best]),
        html.P(floor, className="footnote"),
    ]


def _no_floor(mi: MutualInformation) -> str:
    return mi["reasons"]["noise_floor"] if mi.get("treebank") else f"{NO_CONTROLS}, so there is no noise floor."


def _legend(mi: MutualInformation, show: list[str], rare: list[str]) -> str:
    parts = []
    if "selected" in show and mi["measure"] != "all":
        parts.append(f"Dots: heads that vote for the label in the {POOLINGS[mi['selected_by']].lower()} pooling.")
    if not mi["noise_floor"]:
        parts.append(_no_floor(mi))
    elif "noise" in show:
        parts.append("Grey: no higher than the best head scores when labels are shuffled.")
    if mi["measure"] in ("binary", "positive", "mixed"):
        parts.append("A head can score high for root just by telling ROOT from a word.")
    if mi["hidden_share"] and mi["orientation"] != "visible":
        parts.append("The percent beside a label is the share of its arcs that are read from hidden scores.")
    if rare and mi["measure"] != "all":
        parts.append("†: under 20 examples, so unreliable.")
    return " ".join(parts)
