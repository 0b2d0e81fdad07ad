"""The Examples page shows held-out sentences' gold and predicted trees, and the pairs that a head scores highest."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.api_types import Arc, Evaluation, Job, ProbeDetail, ScoredSentence, StrongPair
from ipbp_dashboard.choices import ChosenOrientation
from ipbp_dashboard.client import Api, ApiError
from ipbp_dashboard.figures.accuracy import confusion_matrix
from ipbp_dashboard.head_links import head_link
from ipbp_dashboard.numbers import Number
from ipbp_dashboard.orientation import causal_note, chosen_orientation, orientation_control
from ipbp_dashboard.scores import confusion_labels
from ipbp_dashboard.trees import HeldOutTree, draw
from ipbp_dashboard.wording import (
    CONTROLS,
    DECODERS,
    POOLINGS,
    format_number,
    inputs_of,
    method_name,
    orientation_name,
)

PATH = "/examples"
TITLE = "Examples"
_VIEWS = {"sentences": "Sentences", "confusion": "Confusions", "pairs": "A head’s strongest pairs"}
_ERRORS = {
    "": "Either",
    "any": "Any error",
    "governor": "Wrong governor",
    "label": "Wrong label only",
    "none": "No error",
}
_FILTERS = ("word", "label", "predicted", "error", "min_words", "max_words")
_LENGTHS = {
    "min_words": Number("examples-min_words", "Words, from", blank="any"),
    "max_words": Number("examples-max_words", "To", least=1, blank="any"),
}
_SENTENCES_PER_PAGE = 5


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading("What does it get wrong?", "Held-out sentences, with the gold tree and the probe’s together.")
    jobs = [
        job
        for job in api.jobs()["jobs"]
        if job["probe"] == record["id"] and job["has_result"] and job["kind"] in ("fit", "evaluate")
    ]
    # The Accuracy page asks for the errors of one pooling and decoder.
    wanted = {name: query.text(name, "") for name in ("pooling", "decoder") if query.text(name, "")}
    matching = [job for job in jobs if wanted.items() <= _method_of(job).items()]
    if not matching:
        start = html.A(
            "Evaluate it on a treebank", href=link("/workbench", probe=record["id"], kind="evaluate", **wanted)
        )
        why = (
            "No sentences have been parsed with this pooling and decoder. " if jobs else "A probe holds no sentences. "
        )
        return [heading, ui.note([why, start, ", and they appear here."])]
    matching.sort(key=lambda job: bool(wanted) and job["kind"] != "fit")  # that page's scores are the fit's
    orientation = chosen_orientation(record, query)
    matching.sort(key=lambda job: _orientation_of(job) != (orientation or "original"))
    job = query.choice("job", [job["id"] for job in jobs], matching[0]["id"])
    view = query.choice("view", _VIEWS)
    result = api.evaluation(job)
    gold, predicted = confusion_labels(result)
    if view == "sentences":
        body = _sentences(query, gold, predicted)
    elif view == "pairs":
        body = _pairs(query, record, gold)
    else:
        caption = "What each gold label was called, in percent of its words. Click a cell to see its sentences."
        body = [ui.card("Label confusion", caption, ui.graph("examples-confusion", 650, confusion_matrix(result)))]
    return [
        heading,
        ui.toolbar(
            ui.field(
                "Show",
                html.Div(_tabs(record["id"], job, view, orientation), id="examples-views", className="segmented"),
            ),
            ui.dropdown("examples-job", "Evaluation", {each["id"]: _job_name(each) for each in jobs}, job, 380),
        ),
        html.P(_summary(result, record), className="provenance lead"),
        dcc.Store("examples-kept-orientation", data=orientation),
        None if view == "pairs" else _other_orientation(result, orientation),
        *body,
    ]


def _tabs(probe: str, job: str, view: str, orientation: ChosenOrientation) -> list[html.A]:
    return [
        html.A(
            title,
            href=link(PATH, probe=probe, job=job, view=name, orientation=orientation),
            className="current" if name == view else "",
        )
        for name, title in _VIEWS.items()
    ]


def _other_orientation(result: Evaluation, wanted: ChosenOrientation) -> html.P | None:
    used = result["orientation"] or "original"
    if wanted in (None, used):
        return None
    return ui.note(
        f"This evaluation parsed with {orientation_name(used)}, so its trees and errors differ from those that Parse "
        f"and Accuracy show for {orientation_name(wanted)}.",
        "warning",
    )


def _orientation_of(job: Job) -> str:
    """A fit keeps the sentences of the paper's orientation."""
    order = job["request"]
    if order["kind"] == "evaluate":
        return order.get("orientation") or "original"
    return "original"


def _method_of(job: Job) -> dict[str, str]:
    """A fit keeps the sentences of the default pooling and decoder."""
    order = job["request"]
    if order["kind"] == "evaluate":
        return {"pooling": order["pooling"], "decoder": order["decoder"]}
    return {"pooling": "joint", "decoder": "eisner"}


def _job_name(job: Job) -> str:
    order = job["request"]
    if order["kind"] == "fit":
        return f"Held out in the fit: {order['held_out'] or format(order['split'], '.0%')}"
    method = _method_of(job)
    parts = [inputs_of(job), POOLINGS[method["pooling"]].lower(), DECODERS[method["decoder"]]]
    if (orientation := _orientation_of(job)) != "original":
        parts.append(orientation)
    return ", ".join([*parts, job["created"][:10]])


def _summary(result: Evaluation, record: ProbeDetail) -> str:
    treebank = result["treebank"]
    controls = ", ".join(
        f"{CONTROLS[each['control']].lower()} {format_number(each['uas'])}"
        for each in result["controls"]
        if each["control"]
    )
    parts = [f"{treebank['sentences']:,} sentences of {treebank['name']}"]
    if result["pooling"] and result["decoder"]:
        parts.append(method_name(result["pooling"], result["decoder"]))
    if record["model"]["causal"] or result["orientation"] == "transposed":
        parts.append(f"parsed with {orientation_name(result['orientation'])}")
    parts.append(
        f"UAS {format_number(result['uas'])}, LAS {format_number(result['las'])} (UAS of the controls: {controls})"
    )
    return " · ".join(parts)


def _labels(name: str, title: str, labels: list[str], chosen: str) -> html.Div:
    """A label from another page is kept although these sentences lack it, so that the empty result is honest."""
    return ui.dropdown(f"examples-{name}", title, {"": "Any"} | {x: x for x in (*labels, chosen) if x}, chosen, 120)


def _sentences(query: Query, gold: list[str], predicted: list[str]) -> list[Any]:
    return [
        ui.address_store("examples"),
        dcc.Store("examples-page", data=query.index("page", 10**6) or 0),
        dcc.Store("examples-drawn"),
        ui.toolbar(
            ui.text_box("examples-word", "Word", query.text("word", ""), 140),
            _labels("label", "Gold label", gold, query.text("label", "")),
            _labels("predicted", "Predicted", predicted, query.text("predicted", "")),
            ui.dropdown("examples-error", "Right or wrong", _ERRORS, query.choice("error", _ERRORS), 160),
            *(number.box(query.text(name, "")) for name, number in _LENGTHS.items()),
        ),
        html.P(id="examples-count", className="caption", role="status"),
        ui.busy(html.Div(id="examples-trees")),
        ui.toolbar(
            *(
                html.Button(x.title(), id=f"examples-{x}", className="button", disabled=True)
                for x in ("previous", "next")
            )
        ),
    ]


def _pairs(query: Query, record: ProbeDetail, gold: list[str]) -> list[Any]:
    model = record["model"]
    return [
        ui.toolbar(
            ui.dropdown("examples-layer", "Layer", range(model["layers"]), query.index("layer", model["layers"]) or 0),
            ui.dropdown("examples-head", "Head", range(model["heads"]), query.index("head", model["heads"]) or 0),
            _labels("class", "Gold label", [*gold, "no-arc"], query.text("label", "")),
            orientation_control("examples-orientation", chosen_orientation(record, query)),
        ),
        causal_note(record),
        ui.address_store("examples-pairs"),
        html.Div(id="examples-pairs"),
    ]


def register(app: Dash, api: Api) -> None:
    filters = [Input(f"examples-{name}", "value") for name in _FILTERS]
    for number in _LENGTHS.values():
        number.register(app)
    source = [State("examples-job", "value"), State("probe", "data")]
    app.clientside_callback(
        "id => ipbp.switchTo('job', id, ['page'])", Input("examples-job", "value"), prevent_initial_call=True
    )
    app.clientside_callback("trees => ipbp.fillTrees('examples-trees', trees)", Input("examples-drawn", "data"))
    app.clientside_callback(
        "(...values) => ipbp.turnPage(values.at(-1))",
        Output("examples-page", "data"),
        Input("examples-previous", "n_clicks"),
        Input("examples-next", "n_clicks"),
        *filters,
        State("examples-page", "data"),
        prevent_initial_call=True,
    )
    for graph in ("examples-confusion", "accuracy-confusion"):
        app.clientside_callback(
            "(...values) => ipbp.showConfusion(...values)",
            Input(graph, "clickData"),
            State(graph, "figure"),
            prevent_initial_call=True,
        )

    @app.callback(
        ui.address_output("examples"),
        Output("examples-drawn", "data"),
        Output("examples-count", "children"),
        Output("examples-previous", "disabled"),
        Output("examples-next", "disabled"),
        Input("examples-page", "data"),
        *filters,
        State("examples-kept-orientation", "data"),
        *source,
    )
    def show_sentences(page: int, *values: Any) -> tuple[Any, ...]:
        *chosen, orientation, job, probe = values
        typed = dict(zip(_FILTERS, chosen, strict=True))
        typed |= {name: number.read(typed[name]) for name, number in _LENGTHS.items()}
        given = {name: value for name, value in typed.items() if value}
        address = link(PATH, probe=probe, job=job, **given, page=page or None, orientation=orientation)
        offset = page * _SENTENCES_PER_PAGE
        try:
            found = api.job_sentences(job, given, offset, _SENTENCES_PER_PAGE)
            groups = [_trees(api, sentence, probe) for sentence in found["sentences"]]
        except ApiError as error:
            return address, [], str(error), not page, False
        last = offset + len(groups)
        count = (
            f"Sentences {offset + 1} to {last} of {found['total']:,}. Wrong arcs are orange, and words that "
            "match are underlined."
        )
        return address, groups, count if groups else "No sentence matches.", not page, last >= found["total"]

    @app.callback(
        ui.address_output("examples-pairs"),
        Output("examples-pairs", "children"),
        Output("examples-views", "children"),
        *(Input(f"examples-{name}", "value") for name in ("layer", "head", "class", "orientation")),
        *source,
    )
    def show_pairs(
        layer: int, head: int, label: str, orientation: ChosenOrientation, job: str, probe: str
    ) -> tuple[Any, ...]:
        def card(among: str, only_label: str | None = None) -> html.Section:
            pairs = api.job_pairs(job, layer, head, only_label, orientation or "original")["pairs"]
            rows = [(html.B(format_number(x["score"], 2)), x["label"], _marked_pair(x, orientation)) for x in pairs]
            caption = [
                "Scores before softmax, from the ",
                html.Mark("query"),
                " to the ",
                html.Mark("key", className="governor"),
                ".",
            ]
            table = (
                ui.table(("Score", "Gold", "Sentence"), rows) if rows else ui.note("These sentences have no such pair.")
            )
            named = head_link(probe, layer, head, label=label or None, orientation=orientation)
            return ui.card(["Head ", named, f"’s highest scores {among}"], caption, table, kind="prose")

        settings = {"layer": layer, "head": head, "label": label, "orientation": orientation}
        address = link(PATH, probe=probe, job=job, view="pairs", **settings)
        tabs = _tabs(probe, job, "pairs", orientation)
        try:
            cards = [card(f"on {label} pairs", label) if label else None, card("on any two words")]
        except ApiError as error:
            return address, ui.note(str(error), "error"), tabs
        return address, cards, tabs


def _marked_pair(pair: StrongPair, orientation: ChosenOrientation) -> html.Div:
    key, query = pair["governor"], pair["dependent"]
    if orientation == "visible":
        key, query = sorted((key, query))
    return ui.marked_sentence(pair["words"], key, query)


def _trees(api: Api, sentence: ScoredSentence, probe: str) -> list[HeldOutTree]:
    def tree(words: list[Arc], title: str, remark: str, origin: str) -> HeldOutTree:
        origin = f"{origin}, {sentence['place']}"
        drawing = draw(api, words, sentence["wrong"], title, remark, origin, sentence, sentence["number"])
        return {**drawing, "words": words, "found": sentence["matched"], "compact": True}

    errors = f"{len(sentence['wrong'])} of {len(sentence['gold'])} words wrong"
    return [
        tree(sentence["gold"], "Gold", sentence["place"], "gold tree"),
        tree(sentence["predicted"], "Predicted", errors, f"probe {probe}"),
    ]
