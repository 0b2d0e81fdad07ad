"""This page shows all that a probe knows about one head. Only the user's sentence needs the model."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import HeadProfile, ModelRecord, ProbeDetail
from ipbp_dashboard.pages.head import cards, sentence
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MEASURE_TITLES, MEASURES, MapOrientation
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import HEAD_PATH, head_address, use_address
from ipbp_dashboard.ui.orientation import (
    asked_of_map,
    causal_note,
    for_trees,
    map_field,
    map_orientation,
    map_read_from,
)
from ipbp_dashboard.ui.treebanks import EVERY, map_treebanks, named, treebank_field
from ipbp_dashboard.ui.wording import ARROWS, LOOKS, head_name, quoted

PATH = HEAD_PATH
TITLE = "One head"
_LONGEST_QUOTED = 20
# Dash may report two quick clicks in one call, so the steps are counted against those already taken.
_STEP = """(previous, next, taken, layer, head, { layer_numbers: layers, heads }) => {
    const steps = (next ?? 0) - (previous ?? 0);
    const count = layers.length * heads;
    const place = (((layers.indexOf(layer) * heads + head + steps - taken) % count) + count) % count;
    return [steps, layers[Math.floor(place / heads)], place % heads];
}"""


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    model = record["model"]
    orientation = map_orientation(record, query)
    treebanks = map_treebanks(record)
    layer, head = query.head(model)
    if layer is None or head is None:
        mi = api.mutual_information(
            record["id"], "all", normalized=False, orientation=for_trees(orientation, causal=model["causal"])
        )
        layer, head = mi["best"][0][0]["layer"], mi["best"][0][0]["head"]
        query.remark("layer", None)
        query.remark("head", _no_such_head(model, query, head_name(layer, head)))
    label = query.text("label", "")
    known = any(label == each["name"] for each in record["labels"])
    if label and not known and label != "no-arc":
        query.remark("label", f"This probe has no label {quoted(label)}.")
    labels = ui.card(
        "What its scores tell",
        html.Span(id="head-labels-caption"),
        html.Div(id="head-labels"),
    )
    return [
        ui.address_store("head"),
        dcc.Store("head-shape", data=dict(model)),
        dcc.Store("head-steps", data=0),
        dcc.Store("head-label", data=label if known else None),
        html.Div(id="head-heading"),
        ui.toolbar(
            *ui.head_fields("head", model, layer, head),
            html.Button("Previous head", id="head-previous", className="button"),
            html.Button("Next head", id="head-next", className="button"),
            treebank_field("head-treebank", treebanks, query.choice("treebank", treebanks)),
        ),
        ui.more_settings(
            query,
            "measure orientation split",
            ui.dropdown("head-measure", "Measure", MEASURE_TITLES, query.choice("measure", MEASURE_TITLES), 300),
            map_field("head-orientation", orientation, causal=model["causal"]),
            sentence.split_field(query),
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
    layers = f"layers run from 0 to {model['layers'] - 1} and heads"
    if model["layers"] < model["total_layers"]:
        layers = f"attending layers are {', '.join(map(str, model['layer_numbers']))}, with heads"
    return (
        f"There is no head “{'.'.join(asked)}” in {model['name']}, whose {layers} "
        f"from 0 to {model['heads'] - 1}. The page opened on {shown} instead, the most informative head."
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
        Output("head-looks", "children"),
        *place,
        *(Input(f"head-{name}", "value") for name in ("orientation", "measure", "treebank")),
        Input("head-sentence-view", "data"),
        State("head-label", "data"),
        State("probe", "data"),
    )
    def show(
        layer: int,
        head: int,
        orientation: MapOrientation,
        measure: str,
        treebank: str,
        sentence_view: dict[str, str],
        label: str | None,
        probe: str,
    ) -> tuple[Any, ...]:
        profile = api.head(probe, layer, head, asked_of_map(orientation), named(treebank))
        record = api.probe(probe)
        causal = record["model"]["causal"]
        of_map = {"orientation": orientation, "measure": measure, "treebank": named(treebank)}
        view = {**of_map, "label": label, **sentence_view}
        listed = cards.labels_under(profile, measure)
        # With no label in the address, the page speaks of the one that the head tells most about.
        told = (listed if measure != "all" else None) or profile["labels"]["binary"]
        about = label or next((each["label"] for each in told), None)
        looks = next((each["direction"] for each in told if each["label"] == about and not causal), None)
        return (
            head_address(probe, layer, head, **view),
            ui.heading(
                f"Head {head_name(layer, head)}",
                f"Head {head} of layer {layer} in {record['model']['name']}. A rank is its place among all "
                f"{profile['heads']:,} heads, and 1 is the best.",
            ),
            [
                html.P(explained(profile["summary"]), className="verdict"),
                _onward(profile, about, looks, of_map, sentence_view, causal=causal),
            ],
            explained(_caption(profile, measure, named(treebank), causal=causal)) if listed else None,
            cards.labels(profile, record, label, of_map),
            cards.targets(profile, record),
            [cards.use_card(profile, label, of_map), cards.similar_card(profile, view)],
            _how_to_read(about, looks) if about and looks else None,
        )


def _caption(profile: HeadProfile, measure: str, treebank: str | None, *, causal: bool) -> str:
    unit = "in bits, from 0 to 1" if measure == "matched" else "as a share of the uncertainty about it"
    caption = f"How much its score tells about {MEASURES[measure][1]}, {unit}. A full bar is the best head’s value."
    if causal or profile["orientation"] != "either":
        caption += map_read_from(profile["orientation"], causal=causal)
    else:
        caption += "".join(f" {ARROWS[direction]}: {meaning}." for direction, meaning in LOOKS.items())
    if treebank:
        caption += (
            " It is the lowest in any treebank." if treebank == EVERY else f" It is measured in {treebank} alone."
        )
    return caption


def _how_to_read(label: str, looks: str) -> list[Any]:
    row, column = ("dependent", "governor") if looks == "original" else ("governor", "dependent")
    told = f", {LOOKS[looks]} in this head. So find the {row}’s row, and in it the {column}’s column."
    return [f"{ARROWS[looks]} For ", explained_label(label), told]


def _onward(
    profile: HeadProfile,
    label: str | None,
    looks: str | None,
    of_map: dict[str, Any],
    sentence_view: dict[str, str],
    *,
    causal: bool,
) -> html.Div:
    """`looks` is the direction in which an encoder's head tells about the label."""
    probe, orientation = profile["probe"], of_map["orientation"]
    head: dict[str, Any] = {"layer": profile["layer"], "head": profile["head"]}
    on_sentence = {"text": sentence_view["text"], "split": sentence_view["split"], "looks": looks}
    links = {
        "In the heatmap": link("/", probe=probe, **head, label=label, **of_map),
        "Does the model use it?": use_address(probe, **head, label=label, **of_map),
        "Its strongest pairs": link(
            "/examples", probe=probe, **head, view="pairs", label=label, orientation=looks or orientation
        ),
        "Beside your sentence’s tree": link(
            "/parse",
            "parse-detail",
            probe=probe,
            **head,
            orientation=for_trees(orientation, causal=causal),
            **on_sentence,
        ),
    }
    return html.Div(
        [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()],
        className="onward-links",
    )
