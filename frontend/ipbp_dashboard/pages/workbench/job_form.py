"""This card's form starts a job."""

from typing import Any, TypedDict

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.client import Api, ApiError
from ipbp_dashboard.numbers import Number
from ipbp_dashboard.wording import DECODERS, ORIENTATIONS, POOLINGS

KINDS = {
    "fit": "Fit",
    "evaluate": "Evaluate",
    "baselines": "Baselines",
    "controls": "Controls",
    "use": "Use",
    "pairs": "Pairs",
    "sufficient": "Few heads",
}
_SPLITS = {"0.1 share": "10% of its sentences", "0.2 share": "20% of its sentences", "no split": "None"}
_PIECES = {"auto": "Automatic", "mean": "Mean", "first": "First", "last": "Last"}
_SCORES = {"auto": "Automatic", "raw": "Raw", "centred": "Centred"}
_ORIENTATIONS = {"original": ORIENTATIONS["original"], "visible": f"{ORIENTATIONS['visible']}, if causal"}
_FLAGS = {"controls": "Random-weights and noise controls", "subtypes": "Keep subtypes"}
# The fields that each kind of job has.
_FIELDS = {
    "fit": ("model", "treebank", "held_out", "name", "limit", "seed", "pieces", "scores", "controls", "subtypes"),
    "evaluate": ("treebank", "pooling", "decoder", "orientation"),
    "baselines": ("treebank", "held_out", "limit", "seed", "pieces", "scores", "subtypes"),
    "controls": ("treebank", "held_out", "limit", "seed", "relations"),
    "use": ("treebank", "limit", "seed"),
    "pairs": ("pair_file", "label", "pair_limit", "seed"),
    "sufficient": ("treebank", "limit", "seed", "decoder", "orientation"),
}
_NUMBERS = {
    "limit": Number("work-limit", "Sentences", least=1, blank="all"),
    "pair_limit": Number("work-pair_limit", "Pairs", least=2, blank="all"),
    "seed": Number("work-seed", "Seed", blank="0"),
}
_HINTS = {
    "use": "This maps how much the model relies on each head for each label. A few hundred sentences are enough, and "
    "take some minutes on a CPU.",
    "pairs": "This switches heads off and scores the pairs again. It compares the heads that carry the pairs with "
    "those that are most readable, and most used, for the label.",
    "sufficient": "This scores the probe with only a few of its heads, and with each layer. Choose a treebank that the "
    "probe was not fitted on.",
}
_NAMES = ("kind", *dict.fromkeys(name for fields in _FIELDS.values() for name in fields))


class _Upload(TypedDict):
    """`assets/workbench.js` reports each file that it has added."""

    resource: str
    id: str


def layout(api: Api, probe: str, query: Query) -> html.Section:
    treebanks = _treebank_options(api)

    def choice(name: str, title: str, options: Any, width: int) -> html.Div:
        return ui.dropdown(f"work-{name}", title, options, query.choice(name, options) if options else None, width)

    fields = {
        "model": ui.text_box(
            "work-model",
            "Model: a Hugging Face name, or a folder on the server",
            query.text("model", ""),
            410,
            "FacebookAI/xlm-roberta-base",
        ),
        "treebank": choice("treebank", "Treebank", treebanks, 200),
        "pair_file": choice("pair_file", "File of pairs", _pair_options(api), 200),
        "label": ui.text_box("work-label", "Label", query.text("label", "nsubj"), 120, "nsubj"),
        "held_out": choice("held_out", "Held out, to score on", _SPLITS | treebanks, 200),
        "name": ui.text_box("work-name", "The probe’s name", query.text("name", ""), 200, "automatic"),
        **{name: number.box(query.text(name, "")) for name, number in _NUMBERS.items()},
        "pieces": choice("pieces", "Subword pieces", _PIECES, 130),
        "scores": choice("scores", "Scores", _SCORES, 130),
        "pooling": choice("pooling", "Pooling", POOLINGS, 140),
        "decoder": choice("decoder", "Decoder", DECODERS, 140),
        "orientation": choice("orientation", "Orientation", _ORIENTATIONS, 230),
        "relations": ui.text_box(
            "work-relations", "Relations", query.text("relations", "nsubj obj nmod advmod coref"), 260
        ),
    } | {name: ui.switch(f"work-{name}", "", title, on=query.flag(name)) for name, title in _FLAGS.items()}
    shown = [
        html.Div(field, className=" ".join(["optional", *(f"for-{kind}" for kind in KINDS if name in _FIELDS[kind])]))
        for name, field in fields.items()
    ]
    hints = [html.P(text, className=f"footnote optional for-{kind}") for kind, text in _HINTS.items()]
    return ui.card(
        "Start a job",
        f"A fit makes a new probe. An evaluation or a study is of {probe}, the probe chosen at the top of the page.",
        ui.address_store("workbench"),
        dcc.Store("work-added"),
        dcc.Store("work-order"),
        ui.toolbar(ui.segmented("work-kind", "Job", KINDS, query.choice("kind", KINDS))),
        html.Div([ui.toolbar(*shown), *hints], id="work-form"),
        html.Button("Start", id="work-start", className="button primary writing"),
        html.Div(id="work-order-message"),
    )


def _treebank_options(api: Api) -> dict[str, str]:
    return {each["id"]: each["id"] for each in api.treebanks()["treebanks"]}


def _pair_options(api: Api) -> dict[str, str]:
    return {each["id"]: each["id"] for each in api.pair_files()["pair_files"]}


def _still_chosen(chosen: str | None, options: dict[str, str], resource: str, added: _Upload | None) -> str | None:
    """A file that has just been added is chosen, and one that is gone gives way to the first."""
    if added and added["resource"] == resource and "work-added.data" in ctx.triggered_prop_ids:
        chosen = added["id"]
    return chosen if chosen in options else next(iter(options), None)


def register(app: Dash, api: Api) -> None:
    probe_id = State("probe", "data")
    for number in _NUMBERS.values():
        number.register(app)

    @app.callback(
        Output("work-form", "className"),
        ui.address_output("workbench"),
        *(Input(f"work-{x}", "value") for x in _NAMES),
        probe_id,
    )
    def keep_address(*values: Any) -> tuple[str, str]:
        form = _filled(values)
        return f"of-{form['kind']}", link("/workbench", probe=values[-1], **form)

    @app.callback(
        Output("work-treebank", "options"),
        Output("work-treebank", "value"),
        Output("work-held_out", "options"),
        Output("work-pair_file", "options"),
        Output("work-pair_file", "value"),
        Input("work-changed", "data"),
        Input("work-added", "data"),
        State("work-treebank", "value"),
        State("work-pair_file", "value"),
        prevent_initial_call=True,
    )
    def offer_files(_: int, added: _Upload | None, treebank: str | None, pair_file: str | None) -> tuple[Any, ...]:
        treebanks = _treebank_options(api)
        pair_files = _pair_options(api)
        return (
            ui.listed_options(treebanks),
            _still_chosen(treebank, treebanks, "treebanks", added),
            ui.listed_options(_SPLITS | treebanks),
            ui.listed_options(pair_files),
            _still_chosen(pair_file, pair_files, "pairs", added),
        )

    @app.callback(
        Output("work-order-message", "children"),
        Output("work-order", "data"),
        Input("work-start", "n_clicks"),
        *(State(f"work-{name}", "value") for name in _NAMES),
        probe_id,
        prevent_initial_call=True,
    )
    def start(clicks: int, *values: Any) -> tuple[Any, Any]:
        try:
            order = _order(_filled(values), values[-1])
        except ApiError as error:
            return ui.note(str(error), "error"), no_update
        queued = "The job was added to the list of jobs below."
        return no_update, {"body": order, "form": "work", "queued": queued, "click": clicks}

    app.clientside_callback(
        "order => { ipbp.startJob(order); }", Input("work-order", "data"), prevent_initial_call=True
    )


def _filled(values: tuple[Any, ...]) -> dict[str, Any]:
    """Keep the fields that the chosen kind has and that are not empty."""
    form = {name: "".join(x) if isinstance(x, list) else x for name, x in zip(_NAMES, values, strict=False)}
    form = {name: value.strip() if isinstance(value, str) else value for name, value in form.items()}
    return {name: form[name] for name in ("kind", *_FIELDS[form["kind"]]) if form[name] not in (None, "")}


def _order(form: dict[str, Any], probe: str) -> dict[str, Any]:
    if form["kind"] == "pairs" and "pair_file" not in form:
        raise ApiError("Upload a file of pairs first.")
    if form["kind"] != "pairs" and "treebank" not in form:
        raise ApiError("Upload a treebank first.")
    if form["kind"] == "fit" and "model" not in form:
        raise ApiError("Name a model, such as FacebookAI/xlm-roberta-base.")
    order: dict[str, Any] = form | {name: True for name in _FLAGS if name in form}
    order |= {name: number.read(form[name]) for name, number in _NUMBERS.items() if name in form}
    if form["kind"] == "pairs":
        order["pairs"] = order.pop("pair_file")
        order["limit"] = order.pop("pair_limit", None)
    if form["kind"] != "fit":
        order["probe"] = probe
    if order.get("held_out") in _SPLITS:  # no treebank's id has a space
        share = order.pop("held_out").split()[0]
        order["split"] = None if share == "no" else float(share)
    if "relations" in order:
        order["relations"] = order["relations"].replace(",", " ").split()
    return order
