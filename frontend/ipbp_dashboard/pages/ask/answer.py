"""This half of the page shows the answer: the map, and the chosen head's densities and pairs."""

import json
from typing import Any, TypedDict

from dash import Dash, Input, Output, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Answer, AskRequest, ProbeDetail, ScoredPair
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.ask.figures import answer_map, looking, set_names, two_densities
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MapOrientation
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import head_link, with_head_links
from ipbp_dashboard.ui.wording import ARROWS, format_number, head_name, head_names

BEST = "best"
_DIRECTIONS = {"either": "Either way", "original": "▲ From the first", "transposed": "▼ From the second"}
_FORMATS = {"markdown": "Markdown", "csv": "CSV", "json": "JSON"}
_TEXTS = ("verdict", "key", "best", "title", "value", "onward", "pairs", "saving")


class Asked(TypedDict):
    """A question that can be answered."""

    request: AskRequest
    is_read: bool


def layout(record: ProbeDetail, query: Query) -> html.Div:
    model = record["model"]
    layer, head = query.head(model)
    heads = {BEST: "The best"} | {name: name for name in head_names(model)}
    directions = {"visible": "From the later word"} if model["causal"] else _DIRECTIONS
    choices = ui.toolbar(
        ui.dropdown("ask-head", "Head", heads, BEST if layer is None or head is None else head_name(layer, head), 120),
        ui.segmented("ask-orientation", "Which way it looks", directions, query.choice("orientation", directions)),
    )
    the_map = ui.card(
        "Which heads tell these pairs apart?",
        "Each cell is a head. It has 0 bits if its attention is alike on both sets of pairs, and 1 bit if it always "
        "tells them apart. Click a cell to choose its head.",
        ui.graph("ask-map", 320),
        html.P(id="ask-key", className="footnote"),
        choices,
        html.Details([html.Summary("The ten best heads"), html.Div(id="ask-best")]),
        html.Div(id="ask-saving", className="exports whole-text"),
    )
    the_head = ui.card(
        html.Span(id="ask-title"),
        html.Span(id="ask-value", role="status"),
        html.Div(id="ask-onward", className="onward-links"),
        ui.graph("ask-densities", 240),
        html.Div(id="ask-pairs", className="prose"),
    )
    verdict = html.Div(id="ask-verdict", role="status")
    return html.Div([html.Div(id="ask-failure"), html.Div([verdict, the_map, the_head], id="ask-answer", hidden=True)])


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        "click => ipbp.askAboutHead(click)", Input("ask-map", "clickData"), prevent_initial_call=True
    )

    @app.callback(
        Output("ask-failure", "children"),
        Output("ask-answer", "hidden"),
        Output("ask-map", "figure"),
        Output("ask-densities", "figure"),
        *(Output(f"ask-{name}", "children") for name in _TEXTS),
        Input("ask-question", "data"),
        Input("ask-orientation", "value"),
        Input("ask-head", "value"),
    )
    def show(asked: Asked | None, orientation: MapOrientation, head: str) -> tuple[Any, ...]:
        nothing = (True, *[no_update] * (2 + len(_TEXTS)))
        if not asked or not asked["is_read"]:
            return None, *nothing
        request: AskRequest = {**asked["request"], "orientation": orientation, "head": None if head == BEST else head}
        try:
            answer = api.ask(request)
        except ApiError as error:
            return ui.note(ui.with_code(str(error)), "error"), *nothing
        settings = {**request, "treebank": answer["treebank"], "pair": ",".join(answer["pair"]), "head": None}
        the_map, densities = (made_with(draw(answer), **settings) for draw in (answer_map, two_densities))
        texts = _texts(answer, request) | {"key": explained(ui.chart_key(the_map))}
        return None, False, the_map, densities, *(texts[name] for name in _TEXTS)


def _texts(answer: Answer, request: AskRequest) -> dict[str, Any]:
    probe, chosen, first = answer["probe"], answer["chosen"], answer["best"][0]
    looks = {None: "the later word looks at the earlier"} | looking(answer)
    named, _, rest = answer["summary"].partition(" is best")
    summary = [*with_head_links(named, probe, [(first["layer"], first["head"])]), " is best" * bool(rest) + rest]
    best = [
        (
            head_link(probe, each["layer"], each["head"]),
            ui.estimate(each.get("value"), each.get("interval"), 3),
            f"{ARROWS.get(each.get('direction') or '', '')} {looks[each.get('direction')]}",
            "Yes" if each.get("tied") else "No",
        )
        for each in answer["best"]
    ]
    medians = [f"{_percent(x)} for {name}" for x, name in zip(chosen["medians"], set_names(answer), strict=True)]
    saving = [
        html.Button(title, **ui.data_attributes(answer=name, request=json.dumps(request)))
        for name, title in _FORMATS.items()
    ]
    return {
        "verdict": html.P(explained(summary), className="verdict"),
        "best": ui.table(("Head", "Bits, with the 95% interval", "Direction", "Tied with the first"), best),
        "title": ["Head ", head_link(probe, chosen["layer"], chosen["head"]), f", as {looks[chosen.get('direction')]}"],
        "value": [
            "It gives ",
            html.B(f"{format_number(chosen.get('value'), 2)} bits"),
            f" ({' to '.join(format_number(end, 2) for end in chosen.get('interval') or ())}). The curves show what "
            "share of the attention of ",
            html.Mark("the word that looks"),
            " goes to ",
            html.Mark("the other", className="governor"),
            f". The median is {medians[0]}, and {medians[1]}.",
        ],
        "onward": _onward(answer, request),
        "pairs": [
            *_pairs("The pairs that it scores highest", chosen["highest"], chosen.get("direction")),
            *_pairs("The pairs that it scores lowest", chosen["lowest"], chosen.get("direction")),
            ui.footnote(" ".join(answer["notes"])),
        ],
        "saving": [html.Span("Save the answer as"), *saving, ui.report_button("questions", request)],
    }


def _onward(answer: Answer, request: AskRequest) -> list[html.A]:
    """Other pages take the same pattern, if it is about one treebank."""
    if len(treebanks := request.get("treebank") or []) != 1:
        return []
    asked = {"probe": answer["probe"], "pattern": answer["pattern"]}
    where = {**asked, "treebank": treebanks[0]}
    head = head_name(answer["chosen"]["layer"], answer["chosen"]["head"])
    links = {
        "Does the model use it?": link("/cut", **where, pair=",".join(answer["pair"]), heads=head),
        "How well are these parsed?": link("/examples", **asked),
        "Make minimal pairs": link("/pairs", **where, agreement="own", change=answer["pair"][1]),
    }
    return [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()]


def _pairs(title: str, pairs: list[ScoredPair], direction: str | None) -> list[Any]:
    def sentence(each: ScoredPair) -> html.Div:
        first, second = each["pair"]
        looks_first = direction == "original" if direction else first > second
        return ui.marked_sentence(each["words"], *((second, first) if looks_first else (first, second)))

    rows = [(html.B(_percent(each["weight"])), sentence(each)) for each in pairs]
    return [html.H3(title), ui.table(("Weight", "Sentence"), rows)]


def _percent(weight: float) -> str:
    return "under 0.01%" if weight < 1e-4 else f"{100 * weight:.3g}%" if weight >= 0.1 else f"{100 * weight:.2g}%"
