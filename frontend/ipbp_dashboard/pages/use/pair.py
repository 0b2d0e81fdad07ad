"""This part scores a typed minimal pair, and lets the user switch heads off. The model is loaded only when asked."""

from typing import Any, TypedDict

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import AttributeRequest, Attribution, ProbeDetail
from ipbp_dashboard.charts.exports import listed_heads, made_with
from ipbp_dashboard.pages.use.differences import differences
from ipbp_dashboard.pages.use.pair_figures import attribution_map
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import with_head_links
from ipbp_dashboard.ui.orientation import read_from
from ipbp_dashboard.ui.trees import draw
from ipbp_dashboard.ui.wording import counted, format_number, head_name, head_names, head_place

_GOOD = "The letters from the old farmer were never opened."
_BAD = "The letters from the old farmer was never opened."
_LONGEST = 300  # two such sentences fit in an address, in any script
_LOADING = "The model is reading the sentences. The first time, it is loaded or even downloaded, which takes a while."


class _Pair(TypedDict):
    good: str
    bad: str


def layout(record: ProbeDetail, query: Query) -> list[Any]:
    model = record["model"]
    pair = _Pair(good=query.text("good", _GOOD), bad=query.text("bad", _BAD))
    asked = bool(query.text("good", "") or query.text("bad", ""))
    off = query.several("off", head_names(model))

    heads = html.Div(
        [
            ui.busy(html.Div(id="pair-margin", role="status")),
            html.H3("The heads that carry most of it"),
            html.P("Click a head, here or in the map, to switch it off or on again.", className="caption"),
            html.Div(id="pair-best", className="chips"),
            html.P(id="pair-about-best", className="footnote"),
            html.Button("Switch all back on", id="pair-all-on", className="button all-on", disabled=not off),
            html.P(
                "One pair is an example, and not evidence about the model as a whole.",
                className="footnote",
            ),
        ]
    )
    by_head = html.Div(
        [
            html.P(
                explained(
                    "The map estimates how much of the margin is lost if one head alone is off, in nats. Blue heads "
                    "favour the good sentence, orange ones the bad, and those with a dot are off."
                ),
                className="caption",
            ),
            ui.busy(ui.graph("pair-map", 340)),
        ]
    )
    card = ui.card(
        "Try a pair of your own",
        "Type a good sentence and a bad one. You see by how much the model prefers the good one, and which heads that "
        "rests on.",
        html.Div(
            [
                _sentence_box("pair-good", "Good sentence", pair["good"]),
                _sentence_box("pair-bad", "Bad sentence", pair["bad"]),
                html.Button("Score the pair", id="pair-score", className="button primary"),
            ],
            className="toolbar sentences",
        ),
        html.Div(ui.note(_LOADING, "waiting"), id="pair-waiting", hidden=True),
        html.Div(id="pair-message", className="runs-model" if asked else None),
        html.Div(html.Div([heads, by_head], className="columns even top"), id="pair-result", hidden=True),
    )
    return [
        ui.settings_store("pair"),
        dcc.Store("pair-asked", data=dict(pair) if asked else None),
        dcc.Store("pair-off", data=off),
        dcc.Store("pair-clicks", data={}),
        dcc.Store("pair-drawn"),
        card,
        html.Div(id="pair-trees-message"),
        html.Div(id="pair-trees"),
    ]


def _sentence_box(name: str, title: str, text: str) -> html.Label:
    box = dcc.Input(text, id=name, debounce=True, maxLength=_LONGEST, spellCheck=False)
    return html.Label([html.Span(title, className="field-title"), box], className="field")


def register(app: Dash, api: Api) -> None:
    asked = Input("pair-asked", "data")
    heads_off = Input("pair-off", "data")
    buttons = {"pair-head": ALL}
    probe_id = State("probe", "data")

    @app.callback(
        Output("pair-asked", "data"),
        Input("pair-good", "value"),
        Input("pair-bad", "value"),
        *(Input(name, "n_submit") for name in ("pair-good", "pair-bad")),
        Input("pair-score", "n_clicks"),
        prevent_initial_call=True,
    )
    def ask(good: str | None, bad: str | None, *_: int) -> _Pair:
        return _Pair(good=good or "", bad=bad or "")

    @app.callback(ui.settings_output("pair"), asked, heads_off)
    def keep_settings(pair: _Pair | None, off: list[str]) -> dict[str, Any]:
        return {**(pair or {}), "off": ",".join(off) or None}

    @app.callback(
        Output("pair-off", "data"),
        Output("pair-clicks", "data"),
        Output("pair-map", "clickData"),
        Input(buttons, "n_clicks"),
        Input("pair-map", "clickData"),
        Input("pair-all-on", "n_clicks"),
        State(buttons, "id"),
        State("pair-clicks", "data"),
        State("pair-off", "data"),
        prevent_initial_call=True,
    )
    def switch(
        counts: list[int | None], click: Any, _: int, ids: list[dict[str, str]], before: dict[str, int], off: list[str]
    ) -> tuple[Any, ...]:
        """Dash drops a callback that a later click overtakes, so clicks are counted against those already applied."""
        clicks = {each["pair-head"]: count or 0 for each, count in zip(ids, counts, strict=True)}
        if ctx.triggered_id == "pair-all-on":
            return [], clicks, None
        flipped = [name for name, count in clicks.items() if max(0, count - before.get(name, 0)) % 2]
        if click:
            flipped.append(click["points"][0]["text"])
        now_off = [name for name in [*off, *flipped] if (name in off) != (name in flipped)]
        return now_off if flipped else no_update, clicks, None

    @app.callback(Output(buttons, "aria-pressed"), Output("pair-all-on", "disabled"), heads_off, Input(buttons, "id"))
    def mark_buttons(off: list[str], ids: list[dict[str, str]]) -> tuple[list[str], bool]:
        return ["true" if each["pair-head"] in off else "false" for each in ids], not off

    @app.callback(
        Output("pair-message", "children"),
        Output("pair-result", "hidden"),
        Output("pair-margin", "children"),
        Output("pair-map", "figure"),
        Output("pair-best", "children"),
        Output("pair-about-best", "children"),
        asked,
        heads_off,
        State(buttons, "id"),
        probe_id,
    )
    def show_margin(pair: _Pair | None, off: list[str], ids: list[dict[str, str]], probe: str) -> tuple[Any, ...]:
        if not pair:
            return None, True, *[no_update] * 4
        places = [head_place(name) for name in off]
        try:
            if pair["good"].strip() and pair["good"].split() == pair["bad"].split():
                raise ApiError("The two sentences are the same. Change one of them.")
            result = api.attribute(AttributeRequest(probe=probe, good=pair["good"], bad=pair["bad"], off=places))
        except ApiError as error:
            return ui.note(str(error), "error"), True, *[no_update] * 4
        best = [{"pair-head": head_name(*place)} for place in result["best"]]
        # Buttons that stay are not drawn again, so that the keyboard keeps its place.
        chips = no_update if best == ids else [_head_button(each) for each in best]
        layers = result["layer_numbers"]
        figure = made_with(attribution_map(result["values"], layers, places), **pair, off=listed_heads(places) or None)
        names = ", ".join(each["pair-head"] for each in best)
        about = with_head_links(f"Read about {names}.", probe, result["best"], text=pair["good"])
        about += ui.with_code("".join(f" {note}" for note in result["notes"]))
        return None, False, _margins(result, off, probe, places), figure, chips, about

    @app.callback(
        Output("pair-drawn", "data"),
        Output("pair-trees-message", "children"),
        asked,
        probe_id,
        running=[(Output("pair-waiting", "hidden"), False, True)],
    )
    def show_trees(pair: _Pair | None, probe: str) -> tuple[Any, Any]:
        if not pair or not pair["good"].strip() or not pair["bad"].strip():
            return [], None
        try:
            return [_trees(api, probe, pair)], None
        except ApiError as error:
            return [], ui.note(f"The trees cannot be drawn. {error}", "warning")

    app.clientside_callback("groups => ipbp.fillTrees('pair-trees', groups)", Input("pair-drawn", "data"))


def _head_button(identity: dict[str, str]) -> html.Button:
    name = identity["pair-head"]
    label: dict[str, Any] = {"aria-label": f"Switch off head {name}"}
    return html.Button(name, id=identity, className="chip", **label)


def _margins(result: Attribution, off: list[str], probe: str, places: list[tuple[int, int]]) -> list[Any]:
    def figure(title: str, margin: float) -> html.Div:
        value = html.B(format_number(margin, 2, signed=True))
        return html.Div([html.Span(explained(title), className="field-title"), html.Div([value, " nats"])])

    figures = [figure("Margin, all heads on", result["margin"])]
    told = f"With all heads on, the model {_preference(result['margin'])}."
    if result["margin_off"] is not None:
        figures.append(figure(f"With {counted(len(off), 'head')} off", result["margin_off"]))
        told += f" With {', '.join(off)} off, it {_preference(result['margin_off'])}."
    return [html.Div(figures, className="margins"), html.P(with_head_links(told, probe, places), className="finding")]


def _preference(margin: float) -> str:
    if margin == 0:
        return "prefers neither sentence"
    return "prefers the good sentence" if margin > 0 else "prefers the bad sentence"


def _trees(api: Api, probe: str, pair: _Pair) -> list[dict[str, Any]]:
    good = api.parse({"probe": probe, "text": pair["good"]})
    bad = api.parse({"probe": probe, "text": pair["bad"]})
    trees = []
    for title, parse, other in (("The good sentence’s tree", good, bad), ("The bad sentence’s tree", bad, good)):
        for number, (sentence, difference) in enumerate(
            zip(parse["sentences"], differences(parse, other), strict=True), 1
        ):
            words = sentence["words"]
            arcs = "Arcs that differ are orange." if difference.arcs else "No arc differs."
            remark = f"All heads are on. Words that differ are underlined. {arcs}"
            remark += read_from(parse["orientation"])
            drawing = draw(
                api, words, difference.arcs, title, remark, parse["origin"], parse["notes"], sentence, number
            )
            trees.append({**drawing, "words": words, "found": difference.words, "compact": True})
    return trees
