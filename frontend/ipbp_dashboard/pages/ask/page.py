"""The Ask page takes a pattern over a treebank's trees, and shows which heads link the words that it finds."""

from typing import Any, TypedDict
from urllib.parse import urlencode

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import AskRequest, Preview, ProbeDetail
from ipbp_dashboard.pages.ask import answer, matches, reading, ready
from ipbp_dashboard.pages.ask.answer import BEST, Asked
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.numbers import Number, NumberError
from ipbp_dashboard.ui.patterns import mistake, pattern_box
from ipbp_dashboard.ui.wording import counted, head_place

PATH = "/ask"
TITLE = "Ask"
_LIMIT = Number("ask-limit", "Sentences to use", least=1, blank="all")
_ANY_SENTENCE = "pattern { R -[root]-> A; A -> B }"
_CLICK = "Click two words of a tree, and the pattern that joins them is written for you."
_MARKED = (
    "For stimuli that no treebank has, write one sentence on each line with two words in square brackets, as in “The "
    "[keys] to the door [are] here.” A table’s second column of such sentences is what the first is compared with."
)
_SHOWN = ("problem", "count", "sentences")


class _Typed(TypedDict):
    """`assets/ask.js` sends this at each pause in typing."""

    pattern: str
    against: str


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    query = _of_job(api, query)
    kept, writes = api.treebanks()["treebanks"], api.health()["writes"]
    texts = [each["id"] for each in api.texts()["texts"]]
    usual = reading.usual_treebank(record, kept)
    source = AskRequest(probe=record["id"])
    if marked := query.several("marked", texts):
        source["marked"] = marked[0]
    elif usual:
        source["treebank"] = query.several("treebank", [each["id"] for each in kept]) or [usual]
    if seed := query.index("seed", 2**32):
        source["seed"] = seed

    chosen = urlencode(_in_address(source, "treebank", "marked"))
    sources = {chosen: " + ".join(source.get("treebank") or [])} if chosen else {}
    sources |= {urlencode({"treebank": x["id"]}): f"{x['id']} ({counted(x['sentences'], 'sentence')})" for x in kept}
    sources |= {urlencode({"marked": each}): f"{each} (a text)" for each in texts}
    opening = ready.Ready("", "") if "pattern" in query else next(iter(ready.READY.values()))
    asked = ready.Ready(*(query.text(name, value).strip() for name, value in opening._asdict().items()))
    shown = [
        html.Div(id="ask-sentences"),
        html.Div(id="ask-trees"),
        html.Div(
            ui.toolbar(html.Button("Show others", id="ask-more", className="button")), id="ask-paging", hidden=True
        ),
    ]
    results = [None if chosen else reading.no_treebank(record, writes), reading.layout(writes)]
    return [
        ui.address_store("ask"),
        dcc.Store("ask-source", data=dict(source)),
        dcc.Store("ask-typed", data=dict(_Typed(pattern=asked.pattern, against=asked.against))),
        dcc.Store("ask-question"),
        dcc.Store("ask-drawn"),
        ui.heading("Ask your own question", "Describe two words of a construction, and see which heads link them."),
        ui.token_field(writes),
        ready.chips(),
        html.Div(
            [
                html.Div([_editor(asked, sources, chosen, query, writes, is_marked=bool(marked)), *shown]),
                html.Div([*results, answer.layout(record, query)]),
            ],
            className="columns even top",
        ),
    ]


def _of_job(api: Api, query: Query) -> Query:
    """A job's link opens its question."""
    if "job" not in query:
        return query
    orders = {job["id"]: job["request"] for job in api.jobs("ask")["jobs"]}
    if (order := orders.get(query.text("job", ""))) is None:
        query.remark("job", "That job is not a question, or it was deleted.")
        return query
    names = ("treebank", "marked", "pattern", "pair", "against", "limit", "seed", "orientation")
    return query.with_values(_in_address(order, *names) | _head_in_address(order["head"] or BEST))


def _in_address(request: Any, *names: str) -> dict[str, Any]:
    given = {name: value for name in names if (value := request.get(name))}
    return {name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()}


def _head_in_address(head: str) -> dict[str, int]:
    return {} if head == BEST else dict(zip(("layer", "head"), head_place(head), strict=True))


def _editor(
    asked: ready.Ready, sources: dict[str, str], chosen: str, query: Query, writes: str, *, is_marked: bool
) -> html.Section:
    first, _, second = asked.pair.partition(",")
    names = [name for name in dict.fromkeys((first, second)) if name]
    pair = [
        ui.dropdown("ask-first", "First word", names, first or None, 84),
        ui.dropdown("ask-second", "Second word", names, second or None, 84),
    ]
    against = pattern_box(
        "ask-against", "Second pattern", asked.against, "Leave this empty to compare with look-alikes."
    )
    upload = [
        ui.footnote(_MARKED),
        html.Button("Upload marked sentences", id="ask-upload", className="button", disabled=writes == "off"),
        ui.feedback_box("ask-upload"),
    ]
    writing = [
        pattern_box("ask-pattern", "Pattern", asked.pattern),
        html.Details([html.Summary("Compare with a second pattern"), against], open=bool(asked.against)),
    ]
    limit = query.text("limit", "")
    parts = [
        html.Div(writing, hidden=is_marked),
        html.Div(id="ask-problem", className="feedback", role="status"),
        ui.toolbar(
            html.Div(pair, className="toolbar", hidden=is_marked),
            html.Div(ui.dropdown("ask-in", "Sentences of", sources, chosen or None, 330), hidden=not sources),
        ),
        html.Div(id="ask-count", role="status"),
        html.Div(
            [
                html.Div(ready.guide(), hidden=is_marked),
                html.Details(
                    [html.Summary("Use fewer sentences"), _LIMIT.box(limit)], open=bool(limit), hidden=is_marked
                ),
                html.Details(
                    [html.Summary("Use sentences of your own"), *upload],
                ),
            ],
            id="ask-further",
        ),
    ]
    return html.Section(parts, id="ask-editor", className="card")


def register(app: Dash, api: Api) -> None:
    answer.register(app, api)
    reading.register(app, api)
    _LIMIT.register(app)
    boxes = [Input(f"ask-{name}", "value") for name in ("pattern", "against")]
    app.clientside_callback("() => ipbp.askAtPause()", *boxes, prevent_initial_call=True)
    app.clientside_callback("chosen => ipbp.askIn(chosen)", Input("ask-in", "value"), prevent_initial_call=True)
    app.clientside_callback("trees => ipbp.showMatches(trees)", Input("ask-drawn", "data"))
    question = {
        "typed": Input("ask-typed", "data"),
        "pair": (Input("ask-first", "value"), Input("ask-second", "value")),
        "limit": Input("ask-limit", "value"),
        "source": State("ask-source", "data"),
    }
    outputs = {
        "texts": {name: Output(f"ask-{name}", "children") for name in _SHOWN},
        "trees": Output("ask-drawn", "data"),
        "no_more": Output("ask-paging", "hidden"),
        "names": [Output(f"ask-{name}", "options") for name in ("first", "second")],
        "pair": [Output(f"ask-{name}", "value") for name in ("first", "second")],
        "asked": Output("ask-question", "data"),
    }
    more = {"page": Input("ask-more", "n_clicks"), "_": Input("ask-read", "data"), "was": State("ask-question", "data")}

    @app.callback(output=outputs, inputs=question | more)
    def show_matches(
        typed: _Typed, pair: list[str], limit: str, source: AskRequest, page: int | None, _: str, was: Asked | None
    ) -> dict[str, Any]:
        texts: dict[str, Any] = dict.fromkeys(_SHOWN)
        unchanged = [no_update] * 2
        shown = {"texts": texts, "trees": [], "no_more": True, "names": unchanged, "pair": unchanged, "asked": None}
        if "treebank" not in source and "marked" not in source:
            return shown
        request, plain = source.copy(), "treebank" in source and not typed["pattern"].strip()
        try:
            if plain:
                request["pattern"] = _ANY_SENTENCE
            elif "treebank" in source:
                request["pattern"] = typed["pattern"]
                request["against"] = typed["against"] if typed["against"].strip() else None
                request["pair"] = _pair(pair, was)
            if "treebank" in source and (sentences := _LIMIT.read(limit)):
                request["limit"] = int(sentences)
            preview = _preview(api, request, page or 0)
        except NumberError:  # its box says why
            return shown
        except ApiError as error:
            texts["problem"] = [*mistake(str(error), **typed), *reading.elsewhere(api, request, str(error))]
            return shown
        shown |= {"trees": matches.trees(api, preview, plain=plain), "no_more": not preview["shown"]}
        if plain:
            texts["count"] = ui.note(_CLICK if preview["shown"] else preview["notes"][-1])
            return shown
        texts["sentences"] = matches.sentences(preview)
        texts["count"] = matches.count(preview)
        if preview["refusal"]:
            texts["count"] += reading.elsewhere(api, request, preview["refusal"])
        if "treebank" in source:
            request["pair"] = ",".join(preview["pair"])
            texts["sentences"] = html.P(_CLICK, className="footnote between-cards") if preview["shown"] else None
            shown |= {"names": [sorted(preview["names"])] * 2, "pair": preview["pair"]}
        return shown | {"asked": None if preview["refusal"] else Asked(request=request, is_read=preview["is_read"])}

    view = {"orientation": Input("ask-orientation", "value"), "head": Input("ask-head", "value")}

    @app.callback(output=ui.address_output("ask"), inputs=question | view)
    def keep_address(
        typed: _Typed, pair: list[str], limit: str, source: AskRequest, orientation: str, head: str
    ) -> str:
        values = _in_address(source, "probe", "treebank", "marked", "seed")
        if "marked" not in source:
            values |= {"pattern": typed["pattern"], "pair": ",".join(pair) if all(pair) else None}
            values |= {"against": typed["against"].strip() or None, "limit": limit or None}
        return link(PATH, **values, orientation=orientation, **_head_in_address(head))


def _pair(chosen: list[str], was: Asked | None) -> str | None:
    """Choosing the word that the other menu has makes the two change places."""
    if chosen[0] == chosen[1] and was:
        chosen = str(was["request"].get("pair")).split(",")[::-1]
    return ",".join(chosen) if all(chosen) and chosen[0] != chosen[1] else None


def _preview(api: Api, request: AskRequest, page: int) -> Preview:
    """A pattern that has lost one of the chosen words is asked about its first two."""
    try:
        return api.matches(request, page)
    except ApiError as error:
        if not str(error).startswith("The pattern has no word called"):
            raise
    return api.matches({**request, "pair": None}, page)
