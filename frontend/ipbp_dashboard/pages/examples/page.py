"""The Examples page shows scored sentences' gold and predicted trees, and the pairs that a head scores highest."""

from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, set_props

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Arc, Construction, ProbeDetail, ScoredSentence, StrongPair
from ipbp_dashboard.charts.confusion import confusion_labels, confusion_matrix
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.ask.ready import guide
from ipbp_dashboard.pages.examples import evaluations, starting
from ipbp_dashboard.pages.examples.evaluations import Kept
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import DECODERS, ChosenOrientation, MapOrientation, poolings_of
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import head_link
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.orientation import (
    asked,
    asked_of_map,
    causal_note,
    map_field,
    map_orientation,
    pooling_orientation,
    under_pooling,
)
from ipbp_dashboard.ui.patterns import mistake, pattern_box
from ipbp_dashboard.ui.trees import HeldOutTree, draw
from ipbp_dashboard.ui.wording import LOOKS, format_number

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
_CONSTRUCTION = ("pattern", "scored")
_EXAMPLE = "pattern { V -[1=nsubj]-> S; V << S }   % a subject after its verb"
_LENGTHS = {
    "min_words": Number("examples-min_words", "Words, from", blank="any"),
    "max_words": Number("examples-max_words", "To", least=1, blank="any"),
}
_SENTENCES_PER_PAGE = 5


class _Shown(TypedDict):
    """The callbacks need these facts about the evaluation that is shown."""

    probe: str
    job: str
    views: dict[str, str]
    carried: dict[str, Any]
    """These values of the address go along from one view to the next."""
    origin: str
    notes: list[str]


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading(
        "What does it get wrong?", "A treebank’s sentences, with the gold tree and the probe’s together."
    )
    named = query.text("job", "")
    done = [x for x in api.jobs("fit", "evaluate", probe=None if named else record["id"])["jobs"] if x["has_result"]]
    for job in done:
        if job["probe"] is None and job["id"] == named:
            return [heading, *_of_earlier_probe(Kept.of(api, job), record, query)]
    kept = {job["id"]: Kept.of(api, job) for job in done if job["probe"] == record["id"]}
    orientation = asked(pooling_orientation(record, query))
    # The Accuracy page asks for the errors of one pooling and decoder.
    choices = {"pooling": poolings_of(record), "decoder": DECODERS}
    method = {name: query.choice(name, options) for name, options in choices.items() if query.text(name, "")}

    def distance(each: Kept) -> tuple[bool, ...]:
        """The probe's usual method comes first and then, for the Accuracy page, the fit's own sentences."""
        result = each.result
        is_other = result["orientation"] != under_pooling(record, str(result["pooling"]), orientation)
        return result["pooling"] != record["pooling"], is_other, bool(method) and each.job["kind"] != "fit"

    usual = min((each for each in kept.values() if each.answers(method)), key=distance, default=None)
    if not (shown := kept.get(named, usual)):
        order = method | ({"orientation": orientation} if orientation else {})
        return [heading, starting.layout(api, record, order, list(kept.values()))]
    query.choice("job", kept, shown.job["id"])
    return [heading, *_evaluation(shown, list(kept.values()), record, query, orientation)]


def _of_earlier_probe(kept: Kept, record: ProbeDetail, query: Query) -> list[Any]:
    message = (
        f"These sentences were parsed by {evaluations.probe_name(kept.job)}, and not by the probe that is chosen at "
        "the top. They stay until you delete their job in the Workbench."
    )
    note = html.Div(ui.note(message, "warning"), id="examples-orphan")
    return [note, *_evaluation(kept, [kept], record, query, None)]


def _evaluation(
    kept: Kept, offered: list[Kept], record: ProbeDetail, query: Query, orientation: ChosenOrientation
) -> list[Any]:
    job, result = kept.job, kept.result
    # A head's pairs link to that head's page, which a deleted probe no longer has.
    views = {name: title for name, title in _VIEWS.items() if job["probe"] or name != "pairs"}
    view = query.choice("view", views)
    gold, predicted = confusion_labels(result)
    carried = {name: query.text(name, "") or None for name in (*_FILTERS, *_CONSTRUCTION, "layer", "head")}
    carried["orientation"] = orientation
    shown = _Shown(
        probe=record["id"], job=job["id"], views=views, carried=carried, origin=kept.origin, notes=result["notes"]
    )
    if view == "sentences":
        body = _sentences(query, gold, predicted, result.get("construction"))
    elif view == "pairs":
        body = _pairs(query, record, gold)
    else:
        caption = "What each gold label was called, in percent of its words. Click a cell to see its sentences."
        figure = made_with(
            confusion_matrix(result),
            probe=evaluations.probe_name(job),
            job=job["id"],
            pooling=result["pooling"],
            decoder=result["decoder"],
            orientation=result["orientation"],
        )
        body = [ui.card("Label confusion", caption, ui.graph("examples-confusion", 650, figure))]
    tabs = html.Div(_tabs(shown, view), id=f"examples-views-{view}", className="segmented")
    names = {each.job["id"]: each.name for each in offered}
    wanted = under_pooling(record, str(result["pooling"]), orientation)
    causal = bool(job["probe"]) and record["model"]["causal"]
    return [
        ui.toolbar(ui.field("Show", tabs), ui.dropdown("examples-job", "Evaluation", names, job["id"], 380)),
        html.P(evaluations.summary(kept, causal=causal), className="provenance lead"),
        evaluations.applied_note(result),
        dcc.Store("examples-shown", data=dict(shown)),
        *(ui.note(note, "warning") if result["seen"] else ui.footnote(note) for note in result["notes"]),
        evaluations.other_orientation(result, wanted) if causal and view != "pairs" else None,
        *body,
    ]


def _tabs(shown: _Shown, view: str, **changed: Any) -> list[html.A]:
    """The filters and the head go along to the other views. No word has the label `no-arc`, so Sentences drops that."""
    carried = shown["carried"] | changed
    tabs = []
    for name, title in shown["views"].items():
        values = carried | {"label": None} if name == "sentences" and carried["label"] == "no-arc" else carried
        address = link(PATH, probe=shown["probe"], job=shown["job"], view=name, **values)
        tabs.append(html.A(title, href=address, className="current" if name == view else ""))
    return tabs


def _labels(name: str, title: str, labels: list[str], chosen: str) -> html.Div:
    """A label from another page is kept although these sentences lack it, so that the empty result is honest."""
    return ui.dropdown(f"examples-{name}", title, {"": "Any"} | {x: x for x in (*labels, chosen) if x}, chosen, 120)


def _sentences(query: Query, gold: list[str], predicted: list[str], ordered: Construction | None) -> list[Any]:
    """An evaluation that was `ordered` with a pattern opens on that."""
    usual = {"pattern": ordered["pattern"], "scored": ",".join(ordered["scored"])} if ordered else {}
    asked = {name: query.text(name, "" if "pattern" in query else usual.get(name, "")) for name in _CONSTRUCTION}
    construction = [
        html.Summary("Find any construction, and see how well it is parsed"),
        pattern_box("examples-pattern", "Pattern, over the gold trees", asked["pattern"], _EXAMPLE),
        guide(),
        ui.toolbar(
            ui.text_box("examples-scored", "Words to score", asked["scored"], 190, "its arcs’ dependents"),
            html.Button("Find", id="examples-find", className="button primary"),
        ),
    ]
    return [
        dcc.Store("examples-asked", data=asked),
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
        html.Details(construction, id="examples-construction", open=bool(asked["pattern"])),
        html.Div(id="examples-accuracy", role="status"),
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
    layer, head = query.head(model)
    return [
        ui.toolbar(
            *ui.head_fields("examples", model, model["layer_numbers"][0] if layer is None else layer, head or 0),
            _labels("class", "Gold label", [*gold, "no-arc"], query.text("label", "")),
            map_field("examples-orientation", map_orientation(record, query), causal=model["causal"]),
        ),
        causal_note(record),
        ui.address_store("examples-pairs"),
        html.Div(id="examples-pairs"),
    ]


def register(app: Dash, api: Api) -> None:
    starting.register(app, api)
    filters = [Input(f"examples-{name}", "value") for name in _FILTERS]
    filters.append(Input("examples-asked", "data"))
    app.clientside_callback(
        "(_, __, pattern, scored) => ({ pattern, scored })",
        Output("examples-asked", "data"),
        Input("examples-find", "n_clicks"),
        Input("examples-scored", "n_submit"),
        *(State(f"examples-{name}", "value") for name in _CONSTRUCTION),
        prevent_initial_call=True,
    )
    for number in _LENGTHS.values():
        number.register(app)
    source = State("examples-shown", "data")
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
        Output("examples-views-sentences", "children"),
        Output("examples-drawn", "data"),
        Output("examples-accuracy", "children"),
        Output("examples-count", "children"),
        Output("examples-previous", "disabled"),
        Output("examples-next", "disabled"),
        Input("examples-page", "data"),
        *filters,
        source,
    )
    def show_sentences(page: int, *values: Any) -> tuple[Any, ...]:
        *chosen, asked, shown = values
        probe, job = shown["probe"], shown["job"]
        typed = dict(zip(_FILTERS, chosen, strict=True))
        typed |= {name: number.read(typed[name]) for name, number in _LENGTHS.items()}
        if (asked["pattern"] or "").strip():
            typed |= {name: (text or "").strip() for name, text in asked.items()}
        given = {name: value for name, value in typed.items() if value}
        carried = shown["carried"] | {name: given.get(name) for name in (*_FILTERS, *_CONSTRUCTION)}
        address = link(PATH, probe=probe, job=job, **carried, page=page or None)
        tabs = _tabs(shown, "sentences", **carried)
        offset = page * _SENTENCES_PER_PAGE
        try:
            found = api.job_sentences(job, given, offset, _SENTENCES_PER_PAGE)
            groups = [_trees(api, sentence, shown) for sentence in found["sentences"]]
        except ApiError as error:
            return address, tabs, [], mistake(str(error), given.get("pattern", "")), None, not page, True
        if page and not groups:
            set_props("examples-page", {"data": max(0, found["total"] - 1) // _SENTENCES_PER_PAGE})
            return address, tabs, [], None, None, True, True
        accuracy = []
        if scores := found.get("construction"):
            notes = (ui.note(note, "warning") for note in scores["notes"])
            accuracy = [html.P(explained(scores["summary"]), className="verdict"), *notes]
        last = offset + len(groups)
        count = (
            f"Sentences {offset + 1} to {last} of {found['total']:,}. Wrong arcs are orange, and words that "
            "match are underlined. A wrong subtype or tag is not marked."
        )
        count = count if groups else "No sentence matches."
        return address, tabs, groups, accuracy, count, not page, last >= found["total"]

    @app.callback(
        ui.address_output("examples-pairs"),
        Output("examples-pairs", "children"),
        Output("examples-views-pairs", "children"),
        *(Input(f"examples-{name}", "value") for name in ("layer", "head", "class", "orientation")),
        source,
    )
    def show_pairs(layer: int, head: int, label: str, orientation: MapOrientation, shown: _Shown) -> tuple[Any, ...]:
        probe, job = shown["probe"], shown["job"]

        def card(among: str, only_label: str | None = None) -> html.Section:
            pairs = api.job_pairs(job, layer, head, only_label, asked_of_map(orientation))["pairs"]
            rows = [(html.B(format_number(x["score"], 2)), x["label"], _marked_pair(x)) for x in pairs]
            caption = [
                "Scores before softmax, from the ",
                html.Mark("query"),
                " to the ",
                html.Mark("key", className="governor"),
                ".",
            ]
            if pairs and (looks := LOOKS.get(pairs[0]["orientation"])):
                caption.append(f" A pair’s label is read as if {looks}.")
            caption += [f" {note}" for pair in pairs[:1] for note in pair["notes"]]
            table = (
                ui.table(("Score", "Gold", "Sentence"), rows) if rows else ui.note("These sentences have no such pair.")
            )
            named = head_link(probe, layer, head, label=label or None, orientation=orientation)
            return ui.card(["Head ", named, f"’s highest scores {among}"], caption, table, kind="prose")

        settings = {"layer": layer, "head": head, "label": label, "orientation": orientation}
        address = link(PATH, probe=probe, job=job, view="pairs", **(shown["carried"] | settings))
        tabs = _tabs(shown, "pairs", **settings)
        try:
            cards = [card(f"on {label} pairs", label) if label else None, card("on any two words")]
        except ApiError as error:
            return address, ui.note(str(error), "error"), tabs
        return address, cards, tabs


def _marked_pair(pair: StrongPair) -> html.Div:
    key, query = pair["governor"], pair["dependent"]
    if pair["orientation"] == "transposed":
        key, query = query, key
    elif pair["orientation"] == "visible":
        key, query = sorted((key, query))
    return ui.marked_sentence(pair["words"], key, query)


def _trees(api: Api, sentence: ScoredSentence, shown: _Shown) -> list[HeldOutTree]:
    def tree(words: list[Arc], title: str, remark: str, origin: str, notes: list[str]) -> HeldOutTree:
        origin = f"{origin}, {sentence['place']}"
        drawing = draw(api, words, sentence["wrong"], title, remark, origin, notes, sentence, sentence["number"])
        return {**drawing, "words": words, "found": sentence["matched"], "compact": True}

    errors = f"{len(sentence['wrong'])} of {len(sentence['gold'])} words wrong"
    if sentence.get("seen"):
        errors += " · The probe was fitted on this sentence"
    return [
        tree(sentence["gold"], "Gold", sentence["place"], "gold tree", []),
        tree(sentence["predicted"], "Predicted", errors, shown["origin"], shown["notes"]),
    ]
