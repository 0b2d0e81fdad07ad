"""Parse: a typed text's trees."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query
from ipbp_dashboard.client import Api, ApiError, Json
from ipbp_dashboard.pages import arc
from ipbp_dashboard.scores import controls_of, find_score
from ipbp_dashboard.wording import CAUTION, CONTROLS, DECODERS, POOLINGS, figure, held_out_name, method_name

PATH, TITLE = "/parse", "Parse"
_EXAMPLES = {
    "Relative clause": "The keys that the old caretaker lost were found in the garden.",
    "Ambiguous attachment": "She watched the heron with a telescope.",
    "Question": "Which book did you say Maria wanted to borrow?",
    "Crossing arc": "A storm arrived yesterday that flooded the valley.",
    "Garden path": "The old man the boats.",
    "Nonsense words": "The glorpy wugs have fendled a smib near the dax.",
}


def layout(api: Api, record: Json, query: Query) -> list[Any]:
    text = query.text("text", next(iter(_EXAMPLES.values())))
    examples = [html.Button(name, className="chip", **_data(example=text)) for name, text in _EXAMPLES.items()]
    return [
        dcc.Store("parse-settled", data=text),
        dcc.Store("parse-result"),
        dcc.Interval("parse-poll", interval=1000),
        ui.heading("Read a tree from attention", "Type a sentence, then click an arc to see the heads behind it."),
        html.Section(
            [
                html.Label("Text", htmlFor="parse-text", className="field-title"),
                dcc.Textarea(id="parse-text", value=text, rows=2, dir="auto", placeholder="Type a sentence…"),
                html.Div([html.Span("Try:"), *examples], className="chips"),
            ],
            className="card",
        ),
        ui.toolbar(
            ui.segmented("parse-pooling", "Pooling", POOLINGS, query.choice("pooling", POOLINGS)),
            ui.segmented("parse-decoder", "Decoder", DECODERS, query.choice("decoder", DECODERS)),
            ui.checkboxes(
                "parse-compare",
                "Compare",
                {"1": "Joint and paper’s together"},
                ["1"] * (query.text("compare", "") == "1"),
            ),
        ),
        html.Div(id="parse-model", role="status"),
        ui.busy(html.Div(id="parse-messages"), html.Div(id="parse-trees")),
        *arc.layout(record, query),
    ]


def _data(**values: str) -> dict[str, Any]:
    return {f"data-{name}": value for name, value in values.items()}


def register(app: Dash, api: Api) -> None:
    arc.register(app, api)
    choices = [Input("parse-pooling", "value"), Input("parse-decoder", "value"), Input("parse-compare", "value")]
    app.clientside_callback("text => ipbp.settle(text)", Input("parse-text", "value"), prevent_initial_call=True)
    app.clientside_callback(
        "(...values) => ipbp.showTrees(...values)", Input("parse-result", "data"), Input("parse-arc", "data")
    )
    app.clientside_callback(
        "(...values) => ipbp.parseAddress(...values)",
        Input("parse-settled", "data"),
        *choices,
        Input("parse-arc", "data"),
        Input("parse-layer", "value"),
        Input("parse-head", "value"),
        State("probe", "data"),
    )

    @app.callback(
        Output("parse-result", "data"),
        Output("parse-messages", "children"),
        Input("parse-settled", "data"),
        *choices,
        State("probe", "data"),
    )
    def parse(text: str, pooling: str, decoder: str, compare: list[str], probe: str) -> tuple[Any, Any]:
        if not text.strip():
            return {"trees": []}, ui.note("Type a sentence above, or pick an example.")
        poolings = ["joint", "ipbp" if pooling == "joint" else pooling] if compare else [pooling]
        try:
            parses = [api.post("/parse", text=text, probe=probe, pooling=each, decoder=decoder) for each in poolings]
            trees, record = _trees(api, parses), api.of_probe(probe)
        except ApiError as error:
            return {"trees": []}, ui.note(str(error), "error")
        footnote = "\n".join(
            [
                "The number under a word is the probability of its governor; arcs under 0.5 are dashed.",
                *(_track_record(record, each, decoder) for each in poolings),
                CAUTION,
            ]
        )
        notes = dict.fromkeys(note for each in parses for note in each["notes"])
        return {"trees": trees, "footnote": footnote}, [ui.note(note, "warning") for note in notes]

    @app.callback(
        Output("parse-model", "children"),
        Output("parse-poll", "disabled"),
        Input("parse-poll", "n_intervals"),
        State("probe", "data"),
    )
    def report_loading(_: int, probe: str) -> tuple[Any, bool]:
        state = api.get("/health")["models"].get(probe, {}).get("state")
        message = f"Loading the model for {probe}. The first time, it is downloaded, which can take a few minutes."
        return ui.note(message, "waiting") if state == "loading" else None, state == "ready"


def _trees(api: Api, parses: list[Json]) -> list[Json]:
    """Each sentence's tree under each pooling. With two poolings, the arcs on which they differ are marked."""
    trees = []
    for index, versions in enumerate(zip(*(parse["sentences"] for parse in parses), strict=True)):
        differing = [
            one["id"]
            for one, other in zip(versions[0]["words"], versions[-1]["words"], strict=True)
            if (one["head"], one["deprel"]) != (other["head"], other["deprel"])
        ]
        for parse, sentence in zip(parses, versions, strict=True):
            remarks = [f"Sentence {index + 1}"] * (len(parse["sentences"]) > 1)
            if len(parses) > 1:
                remarks.append(f"{len(differing)} of {len(sentence['words'])} arcs differ, in orange")
            trees.append(
                {
                    "sentence": index,
                    "pooling": parse["pooling"],
                    "words": sentence["words"],
                    "title": method_name(parse["pooling"], parse["decoder"]),
                    "remark": " · ".join(remarks),
                    "svg": api.draw(sentence["words"], differing),
                }
            )
    return trees


def _track_record(record: Json, pooling: str, decoder: str) -> str:
    if not (score := find_score(record, pooling, decoder)):
        return "This probe has no held-out scores."
    controls = "; ".join(
        f"{CONTROLS[name].lower()} {figure(control['uas']) + '%' if control else 'not run (fit with --controls)'}"
        for name, control in controls_of(record, pooling, decoder).items()
    )
    return (
        f"{POOLINGS[pooling]} pooling finds {score['uas']:.1f}% of governors in {held_out_name(record)} ({controls})."
    )
