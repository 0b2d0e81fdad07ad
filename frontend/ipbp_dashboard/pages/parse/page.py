"""The Parse page shows a typed text's trees."""

import json
from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ParseRequest, ProbeDetail
from ipbp_dashboard.pages.parse import arc, examples, intervening, language, masking, picking, stepping
from ipbp_dashboard.pages.parse.arc import ShownTrees
from ipbp_dashboard.pages.parse.track_record import track_record
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import (
    DECODERS,
    PAPERS,
    WORD_SPLITS,
    Decoder,
    PaperOrientation,
    Pooling,
    PoolingOrientation,
    WordSplit,
    method_name,
    poolings_of,
)
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.model_loading import loading_note, report_loading
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.orientation import asked, causal_note, orientation_field, pooling_orientation
from ipbp_dashboard.ui.trees import Reference, arcs_of, side_by_side
from ipbp_dashboard.ui.wording import CAUTION

PATH = "/parse"
TITLE = "Parse"
_QUERIES = {"original": "Dependent is the query", "transposed": "Governor is the query"}
_BUDGET = Number("parse-budget", "Head budget")
_ALPHA = Number("parse-alpha", "Alpha, the weight of binary MI", most=1, whole=False)
_NOT_REFINED = "Refined pooling mixes all heads, so the heads that you picked are read with joint pooling."


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    text = query.text("text", examples.EXAMPLES[0].text)
    probes = api.probes()["probes"]
    poolings = poolings_of(record)
    edit = html.Button(
        "Edit the word boundaries",
        id="parse-edit",
        className="link",
        title="Spaces then part words, and lines sentences.",
    )
    return [
        dcc.Store("parse-settled", data=text),
        dcc.Store("parse-result"),
        ui.heading("Read a tree from attention", "Type a sentence, then click an arc to see the heads behind it."),
        html.Section(
            [
                html.Label("Text", htmlFor="parse-text", className="field-title"),
                dcc.Textarea(id="parse-text", value=text, rows=2, dir="auto", placeholder="Type a sentence…"),
                html.Div([html.Span("Try:"), *examples.chips(record, probes, english=True), edit], className="chips"),
                html.Div([html.Span("Or in:"), *examples.chips(record, probes, english=False)], className="chips"),
            ],
            className="card",
        ),
        ui.more_settings(
            query,
            "pooling decoder split language compare orientation",
            ui.segmented("parse-pooling", "Pooling", poolings, query.choice("pooling", poolings)),
            ui.segmented("parse-decoder", "Decoder", DECODERS, query.choice("decoder", DECODERS)),
            ui.segmented("parse-split", "Word boundaries", WORD_SPLITS, query.choice("split", WORD_SPLITS)),
            language.field(record, query),
            ui.switch("parse-compare", "Compare", "All poolings", on=query.flag("compare")),
            orientation_field("parse-orientation", pooling_orientation(record, query), by_pooling=True),
            _paper_settings(record, query),
        ),
        ui.unrefined_note(record),
        causal_note(record),
        picking.layout(record, query),
        *loading_note("parse"),
        ui.busy(html.Div(id="parse-messages"), html.Div(id="parse-trees", className="parsed")),
        html.Div(id="parse-reporting"),
        *arc.layout(record, query),
        stepping.layout(record, probes, query),
        intervening.layout(record, query),
        masking.layout(query),
        html.Section(id="parse-later-trees", className="card parsed"),
    ]


def _paper_settings(record: ProbeDetail, query: Query) -> html.Div:
    model = record["model"]
    usual = record["settings"]["budget"]
    most = min(8 * usual, (len(record["labels"]) + 1) * model["layers"] * model["heads"])
    alpha = _ALPHA.slider(query.text("alpha", "0.5"), end=1, step=0.05)
    transposed = query.text("orientation", "") == "transposed"
    queries = ui.segmented("parse-query", "Query", _QUERIES, "transposed" if transposed else "original")
    settings = ui.toolbar(
        _BUDGET.slider(query.text("budget", str(usual)), end=most, step=1),
        html.Div(queries, id="parse-query-field"),
        html.Div(alpha, id="parse-alpha-field"),
    )
    hint = html.P("Choose a pooling of the paper’s to set its head budget and its other settings.", className="hint")
    return html.Div([html.Div(settings, id="parse-paper", style=ui.HIDDEN), hint], className="wide")


def register(app: Dash, api: Api) -> None:
    arc.register(app, api)
    intervening.register(app, api)
    masking.register(app, api)
    picking.register(app, api)
    stepping.register(app, api)
    report_loading(app, api, "parse")
    _BUDGET.register(app, slider=True)
    _ALPHA.register(app, slider=True)
    choices = [
        Input(f"parse-{name}", "value")
        for name in ("pooling", "decoder", "compare", "orientation", "budget", "alpha", "query", "split", "language")
    ]
    app.clientside_callback(
        "(pooling, _, compare, orientation) => ipbp.showSettings(pooling, compare, orientation)",
        Output("parse-paper", "style"),
        Output("parse-alpha-field", "style"),
        Output("parse-query-field", "style"),
        *choices[:4],
    )
    app.clientside_callback(
        "(_, result, split, language) => { ipbp.editSplit(result, split, language); }",
        Input("parse-edit", "n_clicks"),
        State("parse-result", "data"),
        State("parse-split", "value"),
        State("parse-language", "value"),
        prevent_initial_call=True,
    )
    app.clientside_callback(  # an arc is a word's number, which would name another word
        "() => { dash_clientside.set_props('parse-arc', { data: null }); }",
        Input("parse-split", "value"),
        Input("parse-language", "value"),
        prevent_initial_call=True,
    )
    app.clientside_callback("text => ipbp.settle(text)", Input("parse-text", "value"), prevent_initial_call=True)
    app.clientside_callback(
        "(...values) => ipbp.showTrees(...values)", Input("parse-result", "data"), Input("parse-arc", "data")
    )
    # Dash holds a callback back while one of its inputs awaits a parse. The address must not wait for that, so it is
    # also written by a callback that only reads those.
    for awaiting_parse in (State, Input):
        app.clientside_callback(
            "(...values) => ipbp.parseAddress(...values)",
            Input("parse-settled", "data"),
            *choices,
            Input("parse-arc", "data"),
            Input("parse-mask-kind", "value"),
            Input("parse-change", "data"),
            Input("parse-read", "data"),
            *(awaiting_parse(f"parse-{name}", "value") for name in ("layer", "head", "mask")),
            State("probe", "data"),
            State("parse-reading", "data"),
        )

    @app.callback(
        Output("parse-result", "data"),
        Output("parse-messages", "children"),
        Output("parse-reporting", "children"),
        Input("parse-settled", "data"),
        *choices,
        Input("parse-read", "data"),
        State("probe", "data"),
    )
    def parse(
        text: str,
        pooling: Pooling,
        decoder: Decoder,
        compare: list[str],
        orientation: PoolingOrientation,
        budget: str,
        alpha: str,
        paper_orientation: PaperOrientation,
        split: WordSplit,
        code: str,
        read: list[str],
        probe: str,
    ) -> tuple[ShownTrees, Any, Any]:
        given = json.dumps([text, split, code])
        if not text.strip():
            return {"trees": [], "asked": given}, ui.note("Type a sentence above, or pick an example."), None

        def request(pooling: Pooling) -> ParseRequest:
            body = ParseRequest(probe=probe, text=text, split=split, pooling=pooling, decoder=decoder)
            if code != language.AUTOMATIC:
                body["language"] = code
            if pooling in PAPERS:
                body["budget"] = int(_BUDGET.required(budget))
            is_transposed = pooling in PAPERS and paper_orientation == "transposed" and orientation != "visible"
            body["orientation"] = "transposed" if is_transposed else asked(orientation)
            if pooling == "ipbp-mixed":
                body["alpha"] = _ALPHA.required(alpha)
            return body

        try:
            record = api.probe(probe)
            poolings = _poolings(record, pooling, compare=bool(compare), subset=bool(read))
            parses = [api.parse(request(each) | picking.as_request(read)) for each in poolings]
            # A few heads are not expected to get an example right, and are set against all of them instead.
            reference, mistakes = (None, None) if read else examples.mistakes(text, parses[0])
            if read and not compare:
                reference = Reference("the whole probe’s", arcs_of(api.parse(request(poolings[0]))))
            trees = side_by_side(api, parses, [method_name(each, decoder) for each in poolings], reference)
        except ApiError as error:
            return {"trees": [], "asked": given}, ui.note(str(error), "error"), None
        study = picking.attached_study(api, probe) if read else None
        footnote = "\n".join([*(track_record(record, each, study) for each in parses), CAUTION])
        instead = ui.note(explained(_NOT_REFINED)) if read and pooling == "refined" else None
        notes = [*language.notes(parses, request(pooling), record), instead, mistakes]
        return (
            {"trees": trees, "asked": given, "footnote": footnote},
            notes,
            ui.report_button("sentences", request(poolings[0]) | picking.as_request(read)),
        )


def _poolings(record: ProbeDetail, chosen: Pooling, *, compare: bool, subset: bool) -> list[Pooling]:
    """Those to draw. As in the API, only the whole probe can be refined."""
    ours: list[Pooling] = ["refined", "joint"] if record["pooling"] == "refined" and not subset else ["joint"]
    if compare:
        return [*ours, chosen if chosen in PAPERS else "ipbp"]
    return [ours[0] if chosen == "refined" else chosen]
