"""This part draws every label against every head, and says what stands out."""

import re
from typing import Any, TypedDict

from dash import ALL, Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import MutualInformation, Overview, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import HeadOrder, label_grid_height
from ipbp_dashboard.pages.heads.figures import label_heatmap
from ipbp_dashboard.pages.heads.view import CELL, VIEW, NotKeptError, View, carried, information, settings_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import LABEL_SETS, MEASURES
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import use_address, with_head_links
from ipbp_dashboard.ui.orientation import asked_of_map, map_read_from
from ipbp_dashboard.ui.treebanks import EVERY, named
from ipbp_dashboard.ui.wording import quoted

_SCALES = {"shared": "One for all", "rows": "Each row"}
_ORDERS = {"layers": "By layer", "strength": "Strongest first", "clusters": "Clustered"}
_ZOOM = re.compile(r"([0-9]{1,6})-([0-9]{1,6})\.([0-9]{1,6})-([0-9]{1,6})")
_QUESTIONS = {
    "binary": "Does a head tell a label’s arcs from all other pairs of words?",
    "matched": "Does a head tell a real arc from a pair with the same two word classes at the same distance?",
}
_ROWS_HEIGHT = 420  # so that a laptop's first screen has the whole map
_TEXTS = ("question", "findings", "more-findings", "caption", "legend")
_HOW_TO_CHOOSE = "You can also Tab to the map and use the arrow keys. Enter opens the head’s page. Drag to zoom."


class Arrangement(TypedDict):
    labels: str
    scale: str
    order: str


ARRANGEMENT = {name: Input(f"heads-{name}", "value") for name in ("labels", "scale", "order")}


def arrangement_fields(query: Query) -> list[html.Div]:
    of_rows = [
        ui.segmented("heads-labels", "Labels", LABEL_SETS, query.choice("labels", LABEL_SETS)),
        ui.segmented("heads-scale", "Colour scale", _SCALES, query.choice("scale", _SCALES)),
    ]
    order = ui.segmented("heads-order", "Order of heads", _ORDERS, query.choice("order", _ORDERS))
    return [html.Div(of_rows, id="heads-row-choices"), order]


def layout(record: ProbeDetail, query: Query, choices: html.Div) -> html.Section:
    keys: dict[str, Any] = {"aria-label": "Map of labels by heads", "aria-describedby": "heads-how"}
    chart = ui.graph("heads-heatmap", 560, zoomable=True)
    drawn = [
        html.Div(ui.busy(chart), id="heads-keys", role="application", tabIndex=0, **keys),
        html.Button("Reset zoom", id="heads-unzoom", className="button", hidden=True),
        html.P([html.Span(id="heads-caption"), " ", html.Span(id="heads-legend")], className="footnote"),
        html.P(_HOW_TO_CHOOSE, id="heads-how", className="footnote"),
    ]
    return ui.card(
        html.Span(id="heads-question"),
        "Each row is a label, and each column a head. A bright cell is a head that gives the label away. Click one to "
        "see where that head looks.",
        dcc.Store("heads-overview"),
        dcc.Store("heads-added-row"),
        dcc.Store("heads-zoom", data=_zoom(record, query)),
        choices,
        html.Div(id="heads-not-kept", role="status"),
        html.Div(drawn),
    )


def findings() -> html.Section:
    return html.Section([html.H2("What else the map shows"), html.Div(id="heads-more-findings")], className="card")


def _zoom(record: ProbeDetail, query: Query) -> str | None:
    """`24-47.0-9` shows the columns 24 to 47 of the rows 0 to 9."""
    asked = query.text("zoom", "")
    if found := _ZOOM.fullmatch(asked):
        left, right, top, bottom = map(int, found.groups())
        model = record["model"]
        if left <= right < model["layers"] * model["heads"] and top <= bottom <= len(record["labels"]):
            return asked
    if asked:
        query.remark("zoom", f"The zoom {quoted(asked)} is no part of this map, so all of it is shown.")
    return None


def register(app: Dash, api: Api) -> None:
    overview_store = Input("heads-overview", "data")

    @app.callback(
        output={
            "drawn": Output("heads-overview", "data"),
            "size": Output("heads-heatmap", "style"),
            "one_row": Output("heads-row-choices", "hidden"),
            "texts": [Output(f"heads-{name}", "children") for name in _TEXTS],
            "not_kept": Output("heads-not-kept", "children"),
        },
        inputs={
            "view": VIEW,
            "arrangement": ARRANGEMENT,
            "_added": Input("heads-added-row", "data"),
            "label": State("heads-label", "value"),
        },
    )
    def show(view: View, arrangement: Arrangement, _added: str | None, label: str) -> dict[str, Any]:
        try:
            mi = information(api, view)
        except NotKeptError as error:
            unchanged = dict.fromkeys(("drawn", "size", "one_row"), no_update)
            return unchanged | {
                "texts": ["This probe has no such map", *(None for _ in _TEXTS[1:])],
                "not_kept": _not_kept(api, view, str(error)),
            }
        orientation = asked_of_map(view["orientation"])
        overview = api.overview(view["probe"], mi["measure"], orientation, named(view["treebank"]))
        one_row = mi["measure"] == "all"
        only_common = arrangement["labels"] == "common" and bool(overview["common_labels"]) and not one_row
        usual = overview["common_labels"] if only_common else mi["labels"]
        added = label if label in mi["labels"] and label not in usual else None
        labels = [*usual, added] if added else usual
        by_row = arrangement["scale"] == "rows" and not one_row
        figure = label_heatmap(
            mi,
            mark="selected" in view["show"],
            hide_noise="noise" in view["show"],
            labels=labels,
            by_row=by_row,
            order=_order(overview, arrangement["order"]),
        )
        exported = made_with(
            figure,
            **settings_of(mi),
            show=",".join(view["show"]) or None,
            labels="common" if only_common else "all",
            scale="rows" if by_row else "shared",
            order=arrangement["order"],
        )
        caption = _caption(mi, view, len(labels), by_row=by_row)
        return {
            "drawn": {"figure": exported, "labels": labels, "added": added, "best": _best_heads(mi)},
            "size": {"height": label_grid_height(len(labels), _ROWS_HEIGHT)},
            "one_row": one_row,
            "texts": [
                _QUESTIONS.get(mi["measure"], "Mutual information by label and head"),
                *_findings(api, overview, mi, view),
                explained(caption),
                explained(_legend(mi, labels, ui.chart_key(figure))),
            ],
            "not_kept": None,
        }

    # The frame and the zoom change in the browser, so neither sends the whole heatmap again.
    app.clientside_callback(
        "(...values) => ipbp.frameCell(...values)",
        Output("heads-heatmap", "figure"),
        Output("heads-unzoom", "hidden"),
        overview_store,
        Input("heads-zoom", "data"),
        *CELL.values(),
    )
    app.clientside_callback(
        "(...values) => ipbp.chooseCell(...values)",
        *(Output(f"heads-{name}", "value") for name in CELL),
        Input("heads-heatmap", "clickData"),
        Input("heads-map", "clickData"),
        Input({"ranked": ALL}, "n_clicks"),
        State("heads-overview", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(...values) => ipbp.addRow(...values)",
        Output("heads-added-row", "data"),
        CELL["label"],
        State("heads-overview", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(change) => ipbp.zoomHeatmap(change)",
        Output("heads-zoom", "data"),
        Input("heads-heatmap", "relayoutData"),
        Input("heads-unzoom", "n_clicks"),
        ARRANGEMENT["labels"],
        ARRANGEMENT["order"],
        prevent_initial_call=True,
    )


def _not_kept(api: Api, view: View, reason: str) -> html.P:
    """heads.css hides the rest of the page under this. Only a probe that has no standard errors gains by a refit."""
    told = ui.with_code(reason)
    if not api.mutual_information(view["probe"], "binary", normalized=True, orientation=None)["errors"]:
        told += [" ", ui.refit_link(api.probe(view["probe"])), ", which also adds standard errors."]
    return ui.note(told)


def _best_heads(mi: MutualInformation) -> dict[str, tuple[int, int]]:
    return {x: (best[0]["layer"], best[0]["head"]) for x, best in zip(mi["labels"], mi["best"], strict=True) if best}


def _order(overview: Overview, name: str) -> HeadOrder | None:
    if name == "layers":
        return None
    heads = overview["strongest_first"] if name == "strength" else overview["clustered"]
    return HeadOrder(f"Heads, {_ORDERS[name].lower()}", heads)


def _findings(api: Api, overview: Overview, mi: MutualInformation, view: View) -> list[Any]:
    """The first finding stands under the map, with the notes on how it was read, and the others further down."""
    probe = overview["probe"]

    def written(finding: str) -> list[Any]:
        parts: list[Any] = []
        # The API writes labels, measures and commands between backticks.
        for index, text in enumerate(re.split(r"`([^`]+)`", finding)):
            if not index % 2:
                parts += with_head_links(text, probe, overview["strongest_first"], **carried(view))
            elif text in mi["labels"]:
                parts.append(explained_label(text))
            else:
                parts.append(explained(text) if text in MEASURES else html.Code(text))
        if finding == mi["reasons"].get("errors"):
            parts += [" ", ui.refit_link(api.probe(probe)), "."]
        return list(explained(parts))

    first, *others = overview["findings"]
    notes = [each for each in others if each in mi["notes"]]
    if "use" in overview.get("reasons", {}):
        onward = html.A("Run a use study →", href=link("/workbench", probe=probe, kind="use", limit=200))
    else:
        onward = html.A("Compare reading with use →", href=use_address(probe, **carried(view)))
    listed = [html.Li(written(each)) for each in others if each not in notes]
    below = [html.Ul(listed)] if listed else []
    return [[html.P(written(each)) for each in (first, *notes)], [*below, onward]]


def _caption(mi: MutualInformation, view: View, rows: int, *, by_row: bool) -> str:
    unit = "in bits" if mi["unit"] == "bits" else "as a share of the uncertainty about it"
    sentences = [f"How much one head’s score tells about {MEASURES[mi['measure']][1]}, {unit}."]
    if mi["measure"] == "matched":
        sentences = ["How well one head’s attention weights tell arcs from such look-alikes, from 0 bits to 1."]
    sentences[0] += map_read_from(mi["orientation"], causal=view["causal"])
    if left_out := len(mi["labels"]) - rows:
        sentences.append(f"These are the common labels, and “All” adds {left_out} more.")
    if by_row:
        sentences.append("Each row is scaled to its own best head, so colours cannot be compared between rows.")
    if treebank := mi.get("treebank"):
        if treebank == EVERY:
            sentences.append(
                "Each cell has the head’s lowest value in any treebank, so a bright one carries the label in all."
            )
        else:
            sentences.append(f"It is measured in {treebank} alone.")
        if view["measure"] != mi["measure"]:
            sentences.append(
                "“Beyond position” exists only for all treebanks together, so the binary measure is shown."
            )
        sentences.append(
            "A treebank counts for a label if it has 20 examples of it. The densities are of all together."
        )
    return " ".join(sentences)


def _legend(mi: MutualInformation, labels: list[str], key: str) -> str:
    sentences = [key]
    if mi["orientation"] == "either":
        sentences.append("Point at an unmarked cell for its direction.")
    if not mi["noise_floor"]:
        sentences.append(mi["reasons"]["noise_floor"])
    if "root" in labels and mi["measure"] not in ("beyond-position", "matched"):
        sentences.append("A head can score high for root just by telling ROOT from a word.")
    return " ".join(sentences)
