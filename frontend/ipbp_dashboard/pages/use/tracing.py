"""This part traces a typed minimal pair, and lets the user switch flows off. The model is loaded only when asked."""

from typing import Any, TypedDict

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Flow, Trace, TraceRequest
from ipbp_dashboard.charts.exports import listed_heads, record_rows
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import on_sentence, with_head_links
from ipbp_dashboard.ui.trees import draw
from ipbp_dashboard.ui.wording import counted, format_number, head_name, quoted

_EXAMPLES = {
    "Subject and verb": ("The keys to the cabinet are rusty.", "The keys to the cabinet is rusty."),
    "Reflexive": ("The girl near the boys hurt herself.", "The girl near the boys hurt themselves."),
    "Determiner and noun": ("She bought these old books.", "She bought these old book."),
}
_DRAWN = 10
_EXPORTED = 200
_LONGEST = 300  # two such sentences fit in an address, in any script
_LOADING = "The model is reading the sentences. The first time, it is loaded or even downloaded, which takes a while."
_ARROWS = (
    "Each arrow is a flow: the head that is named beside it takes something from the word at the dot to the word at "
    "the tip. A ring is a head that reads the word it stands at. Blue flows speak for the good word and orange ones "
    "for the bad, by about this many nats. A causal model predicts the underlined word at the word before it, and an "
    "encoder sees it masked."
)


class _Pair(TypedDict):
    good: str
    bad: str


class _Traced(_Pair):
    """This is what the margin's panel needs of a trace."""

    margin: float
    compared: tuple[str, str]


def layout(query: Query) -> list[Any]:
    pair = _Pair(good=query.text("good", ""), bad=query.text("bad", ""))
    asked = any(pair.values())
    off = list(dict.fromkeys(filter(None, query.text("off", "").split(",")))) if asked else []
    good, bad = next(iter(_EXAMPLES.values()))
    margins = [
        ui.busy(html.Div(id="pair-margin", role="status")),
        html.Button("Switch all back on", id="pair-all-on", className="button all-on", disabled=not off),
        html.Div(id="pair-about"),
    ]
    card = ui.card(
        "Trace a pair of sentences",
        "Type a good sentence and a bad one, and see which heads, reading which words, make the model choose.",
        html.Div(
            [
                _sentence_box("pair-good", "Good sentence", pair["good"], good),
                _sentence_box("pair-bad", "Bad sentence", pair["bad"], bad),
                html.Button("Trace", id="pair-trace", className="button primary"),
            ],
            className="toolbar sentences",
        ),
        html.Div(
            [html.Span("Try:"), *(html.Button(x, id={"pair-example": x}, className="chip") for x in _EXAMPLES)],
            className="chips",
        ),
        html.Div(ui.note(_LOADING, "waiting"), id="pair-waiting", hidden=True),
        html.Div(id="pair-message", className="runs-model" if asked else None),
        html.Div(
            html.Div([html.Div(id="pair-flows"), html.Div(margins)], className="columns top"),
            id="pair-result",
            hidden=True,
        ),
    )
    return [
        ui.settings_store("pair"),
        dcc.Store("pair-asked", data=dict(pair) if asked else None),
        dcc.Store("pair-off", data=off),
        dcc.Store("pair-traced"),
        dcc.Store("pair-drawn"),
        card,
    ]


def _sentence_box(name: str, title: str, text: str, example: str) -> html.Label:
    return ui.labelled(title, dcc.Input(text, id=name, debounce=True, placeholder=example, spellCheck=False))


def register(app: Dash, api: Api) -> None:
    asked = Input("pair-asked", "data")
    flows_off = Input("pair-off", "data")
    probe_id = State("probe", "data")

    @app.callback(
        Output("pair-asked", "data"),
        Output("pair-off", "data"),
        Output("pair-good", "value"),
        Output("pair-bad", "value"),
        State("pair-good", "value"),
        State("pair-bad", "value"),
        Input("pair-good", "n_submit"),
        Input("pair-bad", "n_submit"),
        Input("pair-trace", "n_clicks"),
        Input({"pair-example": ALL}, "n_clicks"),
        prevent_initial_call=True,
    )
    def ask(good: str | None, bad: str | None, *_: object) -> tuple[Any, ...]:
        """With both boxes empty, it takes the pair that they show in grey."""
        example = ctx.triggered_id["pair-example"] if isinstance(ctx.triggered_id, dict) else None
        if example or not (good or bad):
            good, bad = _EXAMPLES.get(example or "", next(iter(_EXAMPLES.values())))
            return _Pair(good=good, bad=bad), [], good, bad
        return _Pair(good=good or "", bad=bad or ""), [], no_update, no_update

    @app.callback(ui.settings_output("pair"), asked, flows_off)
    def keep_settings(pair: _Pair | None, off: list[str]) -> dict[str, Any]:
        return {**pair, "off": ",".join(off) or None} if pair and not _too_long(pair) else {}

    @app.callback(
        Output("pair-message", "children"),
        Output("pair-result", "hidden"),
        Output("pair-traced", "data"),
        Output("pair-drawn", "data"),
        Output("pair-about", "children"),
        asked,
        State("pair-off", "data"),
        probe_id,
        running=[(Output("pair-waiting", "hidden"), False, True)],
    )
    def show_flows(pair: _Pair | None, off: list[str], probe: str) -> tuple[Any, ...]:
        if not pair:
            return None, True, None, None, None
        try:
            if _too_long(pair):
                raise ApiError(f"This page takes sentences of up to {_LONGEST} characters. `ipbp trace` takes more.")
            trace = api.trace(TraceRequest(probe=probe, good=pair["good"], bad=pair["bad"]))
            by_size = sorted(trace["flows"], key=lambda flow: -abs(flow["value"]))
            largest = [flow for flow in by_size if flow["query"] and flow["key"]][:_DRAWN]
            shown = [flow for flow in trace["flows"] if flow in largest or _name(flow) in off]
            drawn = _drawn(api, probe, pair, trace, shown, by_size[:_EXPORTED])
        except ApiError as error:
            return ui.note(ui.with_code(str(error)), "error"), True, None, None, None
        notes = [ui.note(ui.with_code(note), "warning") for note in drawn["notes"]]
        traced = _Traced(**pair, margin=trace["margin"], compared=trace["compared"])
        return (
            notes,
            False,
            traced,
            drawn,
            [*_about(trace, largest, probe), ui.report_button("traces", {"probe": probe, **pair})],
        )

    @app.callback(Output("pair-margin", "children"), Input("pair-traced", "data"), flows_off, probe_id)
    def show_margin(traced: _Traced | None, off: list[str], probe: str) -> Any:
        if not traced:
            return None
        if not off:
            return _margins(traced, 0, None)
        try:
            changed = api.trace(TraceRequest(probe=probe, good=traced["good"], bad=traced["bad"], off=[*off], limit=1))
        except ApiError as error:
            return [*_margins(traced, 0, None), ui.note(str(error), "error")]
        return _margins(traced, len(off), changed["margin_off"])

    app.clientside_callback("(drawn, off) => { ipbp.showFlows(drawn, off); }", Input("pair-drawn", "data"), flows_off)
    app.clientside_callback("off => !off.length", Output("pair-all-on", "disabled"), flows_off)
    app.clientside_callback(
        "_ => { ipbp.switchFlowsOff([]); }", Input("pair-all-on", "n_clicks"), prevent_initial_call=True
    )


def _too_long(pair: _Pair) -> bool:
    return max(len(pair["good"]), len(pair["bad"])) > _LONGEST


def _name(flow: Flow) -> str:
    return f"{head_name(flow['layer'], flow['head'])}:{flow['query']}:{flow['key']}"


def _in_words(flow: Flow, trace: Trace) -> str:
    query, key = (quoted(trace["words"][at - 1]) if at else "ROOT" for at in (flow["query"], flow["key"]))
    read = "that word itself" if flow["query"] == flow["key"] else key
    return f"at {query}, head {head_name(flow['layer'], flow['head'])} reads {read}"


def _drawn(api: Api, probe: str, pair: _Pair, trace: Trace, shown: list[Flow], exported: list[Flow]) -> dict[str, Any]:
    """`assets/flows.js` describes the result."""
    parse = api.parse({"probe": probe, "text": " ".join(pair["good"].split()), "split": "lines"})
    sentence = parse["sentences"][0]
    good, bad = map(quoted, trace["compared"])
    notes = [*trace["notes"], *parse["notes"]]
    remark = "Click an arrow to switch its flow off, or on again." if shown else ""
    tree = draw(api, sentence["words"], [], f"{good} against {bad}", remark, parse["origin"], notes, sentence, 1)
    forms = ["ROOT", *trace["words"]]
    rows = [
        {"name": listed_heads([(x["layer"], x["head"])]), **x, "at": forms[x["query"]], "reads": forms[x["key"]]}
        for x in exported
    ]
    return {
        "tree": {**tree, "words": sentence["words"], "found": [trace["word"]], "compact": len(forms) > _DRAWN},
        "arrows": [
            {**x, "name": _name(x), "figure": format_number(x["value"], 2, signed=True), "told": _in_words(x, trace)}
            for x in shown
        ],
        "columns": record_rows(rows),
        "settings": {**pair, "margin": trace["margin"], "unit": "nats"},
        "notes": notes,
    }


def _about(trace: Trace, largest: list[Flow], probe: str) -> list[Any]:
    if not largest:
        return []
    heads = sorted({(flow["layer"], flow["head"]) for flow in largest})
    names = ", ".join(head_name(*head) for head in heads)
    links = with_head_links(f"Read about {names}.", probe, heads, **on_sentence(trace["words"]))
    scope = (
        f"These are the {len(largest)} largest flows between words. Those of ROOT, where heads rest when no word draws "
        "them, are not drawn. One pair is an example, and not evidence about the model as a whole. "
    )
    return [
        html.P(["In the largest flow, ", _in_words(largest[0], trace), "."], className="finding"),
        html.P(explained(_ARROWS), className="footnote"),
        html.P([scope, *links], className="footnote"),
    ]


def _margins(traced: _Traced, off: int, margin_off: float | None) -> list[Any]:
    def figure(title: str, margin: float) -> html.Div:
        value = html.B(format_number(margin, 2, signed=True))
        return html.Div([html.Span(explained(title), className="field-title"), html.Div([value, " nats"])])

    def preference(margin: float) -> str:
        liked, other = map(quoted, traced["compared"][:: 1 if margin > 0 else -1])
        return f"prefers {liked} to {other}" if margin else "prefers neither word"

    figures = [figure("Margin", traced["margin"])]
    told = f"Where the sentences first differ, the model {preference(traced['margin'])}."
    if margin_off is not None:
        figures.append(figure(f"With {counted(off, 'flow')} off", margin_off))
        still = "still " if margin_off * traced["margin"] > 0 else ""
        told += f" With {counted(off, 'flow')} off, it {still}{preference(margin_off)}."
    return [html.Div(figures, className="margins"), html.P(told, className="finding")]
