"""This page shows all that a probe knows about one head. Only the user's sentence needs the model."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import HeadProfile, ModelRecord, ProbeDetail
from ipbp_dashboard.pages.head import cards, sentence
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MEASURES, ChosenOrientation
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import HEAD_PATH, head_address
from ipbp_dashboard.ui.orientation import causal_note, chosen_orientation, orientation_field, read_from
from ipbp_dashboard.ui.wording import head_name, quoted

PATH = HEAD_PATH
TITLE = "Head"
_LONGEST_QUOTED = 20
# Dash may report two quick clicks in one call, so the steps are counted against those already taken.
_STEP = """(previous, next, taken, layer, head, { layers, heads }) => {
    const steps = (next ?? 0) - (previous ?? 0);
    const count = layers * heads;
    const place = (((layer * heads + head + steps - taken) % count) + count) % count;
    return [steps, Math.floor(place / heads), place % heads];
}"""


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    model = record["model"]
    orientation = chosen_orientation(record, query)
    layer = query.index("layer", model["layers"])
    head = query.index("head", model["heads"])
    if layer is None or head is None:
        mi = api.mutual_information(record["id"], "all", normalized=False, orientation=orientation)
        layer, head = mi["best"][0][0]["layer"], mi["best"][0][0]["head"]
        query.remark("layer", None)
        query.remark("head", _no_such_head(model, query, head_name(layer, head)))
    label = query.text("label", "")
    known = any(label == each["name"] for each in record["labels"])
    if label and not known and label != "no-arc":
        query.remark("label", f"This probe has no label {quoted(label)}.")
    measures = {key: name for key, (name, _) in MEASURES.items()}
    labels = ui.card(
        "What its scores tell",
        html.Span(id="head-labels-caption"),
        ui.toolbar(ui.dropdown("head-measure", "Measure", measures, query.choice("measure", measures), 170)),
        html.Div(id="head-labels"),
    )
    return [
        ui.address_store("head"),
        dcc.Store("head-shape", data=dict(model)),
        dcc.Store("head-steps", data=0),
        dcc.Store("head-label", data=label if known else None),
        html.Div(id="head-heading"),
        ui.toolbar(
            ui.dropdown("head-layer", "Layer", range(model["layers"]), layer),
            ui.dropdown("head-head", "Head", range(model["heads"]), head),
            html.Button("Previous head", id="head-previous", className="button"),
            html.Button("Next head", id="head-next", className="button"),
            orientation_field("head-orientation", orientation),
        ),
        html.Div(id="head-about", role="status"),
        causal_note(record),
        html.Div([labels, sentence.layout(query)], className="columns even"),
        html.Div(id="head-targets"),
        html.Div(id="head-others", className="columns even"),
    ]


def _no_such_head(model: ModelRecord, query: Query, shown: str) -> str | None:
    asked = [query.text(name, "")[:_LONGEST_QUOTED] for name in ("layer", "head")]
    if not any(asked):
        return None
    return (
        f"There is no head “{'.'.join(asked)}” in {model['name']}, whose layers run from 0 to {model['layers'] - 1} "
        f"and heads from 0 to {model['heads'] - 1}. The page opened on {shown} instead, the most informative head."
    )


def register(app: Dash, api: Api) -> None:
    sentence.register(app, api)
    place = [Input("head-layer", "value"), Input("head-head", "value")]
    app.clientside_callback(
        _STEP,
        Output("head-steps", "data"),
        Output("head-layer", "value"),
        Output("head-head", "value"),
        Input("head-previous", "n_clicks"),
        Input("head-next", "n_clicks"),
        State("head-steps", "data"),
        State("head-layer", "value"),
        State("head-head", "value"),
        State("head-shape", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        ui.address_output("head"),
        *(Output(f"head-{name}", "children") for name in ("heading", "about", "labels-caption", "labels")),
        Output("head-targets", "children"),
        Output("head-others", "children"),
        *place,
        Input("head-orientation", "value"),
        Input("head-measure", "value"),
        Input("head-sentence-view", "data"),
        State("head-label", "data"),
        State("probe", "data"),
    )
    def show(
        layer: int,
        head: int,
        orientation: ChosenOrientation,
        measure: str,
        sentence_view: dict[str, str],
        label: str | None,
        probe: str,
    ) -> tuple[Any, ...]:
        profile = api.head(probe, layer, head, orientation)
        record = api.probe(probe)
        view = {"orientation": orientation, "measure": measure, "label": label, **sentence_view}
        return (
            head_address(probe, layer, head, **view),
            ui.heading(
                f"Head {head_name(layer, head)}",
                f"Head {head} of layer {layer} in {record['model']['name']}. A rank is its place among all "
                f"{profile['heads']:,} heads, and 1 is the best.",
            ),
            [
                html.P(explained(profile["summary"]), className="verdict"),
                _onward(profile, label, orientation, sentence_view),
            ],
            explained(
                f"How much its score tells about {MEASURES[measure][1]}, as a share of the uncertainty about it. A "
                "full bar is the best head’s share." + read_from(profile["orientation"], causal=bool(profile["notes"]))
            ),
            cards.labels(profile, measure, label, orientation),
            cards.targets(profile, record),
            [cards.use_card(profile, label, orientation), cards.similar_card(profile, view)],
        )


def _onward(
    profile: HeadProfile, label: str | None, orientation: ChosenOrientation, sentence_view: dict[str, str]
) -> html.Div:
    """With no label in the address, the other pages open on the one that the head tells most about."""
    label = label or next((each["label"] for each in profile["labels"]["binary"]), None)
    head = {"probe": profile["probe"], "layer": profile["layer"], "head": profile["head"], "orientation": orientation}
    links = {
        "In the heatmap": link("/", **head, label=label),
        "Does the model use it?": link("/use", **head, label=label),
        "Its strongest pairs": link("/examples", **head, view="pairs", label=label),
        "Beside your sentence’s tree": link("/parse", **head, text=sentence_view["text"], split=sentence_view["split"]),
    }
    return html.Div(
        [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()],
        className="onward-links",
    )
