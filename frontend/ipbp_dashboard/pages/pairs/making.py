"""This part makes minimal pairs from a treebank, shows a few, and sends them on to be scored or studied."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import MadePairs
from ipbp_dashboard.pages.ask.ready import guide
from ipbp_dashboard.pages.pairs.scoring import SAMPLES, limit_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.patterns import mistake, pattern_box
from ipbp_dashboard.ui.report_card import marked_pair

_TITLE = "Make pairs from a treebank"
_ABOUT = (
    "In each sentence, one word gets another form that the treebank has for it, so that it no longer agrees. This "
    "works in any language whose treebank has lemmas and features."
)
_OWN = "own"
_AGREEMENTS = {
    "subject-verb": "Subject and verb",
    "determiner-noun": "Determiner and noun",
    "adjective-noun": "Adjective and noun",
    _OWN: "A pattern of my own",
}
_OWN_PATTERN = "pattern {\n  V -[1=nsubj]-> S; N [upos=NOUN];\n  S << N; N << V; S.Number <> N.Number\n}"
_LONGEST = Number("make-max_words", "Words, up to", least=1, blank="any")
_TYPED = ("feature", "max_words", "pattern", "change", "agrees_with")
_SHOWN = 8


def layout(api: Api, probe: str, query: Query, writes: str) -> html.Section:
    if not (treebanks := [each["id"] for each in api.treebanks()["treebanks"]]):
        add = html.A("Fetch or upload one in the Workbench", href=link("/workbench", probe=probe))
        return ui.card(_TITLE, _ABOUT, ui.note(["This needs a treebank, and you have none yet. ", add, "."]))
    own = [
        pattern_box("make-pattern", "Pattern", query.text("pattern", _OWN_PATTERN)),
        guide(),
        ui.toolbar(
            ui.text_box("make-change", "Word to change", query.text("change", "V"), 120),
            ui.text_box("make-agrees_with", "It agrees with", query.text("agrees_with", ""), 120, "automatic"),
        ),
    ]
    onward = [
        ui.dropdown("make-sample", "Pairs to use", SAMPLES, query.choice("use", SAMPLES, "100"), 130),
        html.Button("Score them", id="make-score", className="button primary"),
        html.Button("Study the heads behind them", id="make-pairs", className="button"),
    ]
    actions = ui.toolbar(
        html.Div(onward, className="toolbar", hidden=writes == "off"),
        html.Button("Save as a file", id="make-save", className="button"),
    )
    return ui.card(
        _TITLE,
        _ABOUT,
        ui.settings_store("make"),
        ui.settings_store("make-sample"),
        dcc.Store("make-made"),
        dcc.Store("make-order"),
        ui.toolbar(
            ui.dropdown("make-treebank", "Treebank", treebanks, query.choice("treebank", treebanks), 190),
            ui.segmented("make-agreement", "Agreement", _AGREEMENTS, query.choice("agreement", _AGREEMENTS)),
        ),
        html.Div(own, id="make-own", hidden=True),
        ui.toolbar(
            ui.text_box("make-feature", "Feature", query.text("feature", ""), 120, "Number"),
            _LONGEST.box(query.text("max_words", "")),
            html.Button("Make pairs", id="make-again", className="button"),
        ),
        ui.busy(html.Div(id="make-preview", role="status")),
        html.Div([actions, html.Div(id="make-order-message", className="feedback")], id="make-actions", hidden=True),
    )


def register(app: Dash, api: Api) -> None:
    _LONGEST.register(app)

    @app.callback(
        output=[
            ui.settings_output("make"),
            Output("make-own", "hidden"),
            Output("make-preview", "children"),
            Output("make-made", "data"),
            Output("make-actions", "hidden"),
        ],
        inputs={
            "treebank": Input("make-treebank", "value"),
            "agreement": Input("make-agreement", "value"),
            "_asked": [
                Input("make-again", "n_clicks"),
                *(Input(f"make-{name}", "n_submit") for name in _TYPED if name != "pattern"),
            ],
        },
        state={"typed": {name: State(f"make-{name}", "value") for name in _TYPED}, "probe": State("probe", "data")},
    )
    def preview(
        treebank: str, agreement: str, _asked: list[int], typed: dict[str, str | None], probe: str
    ) -> list[Any]:
        is_own = agreement == _OWN
        given = {name: text for name in (_TYPED if is_own else _TYPED[:2]) if (text := (typed[name] or "").strip())}
        settings = {"treebank": treebank, "agreement": agreement, **given}
        try:
            if is_own and not {"pattern", "change"} <= given.keys():
                raise ApiError("Write a pattern, and give its name for the word to change.")
            request: Any = settings | {
                "agreement": None if is_own else agreement,
                "max_words": _LONGEST.read(typed["max_words"]),
            }
            made = api.make_pairs(request | {"limit": _SHOWN})
        except ApiError as error:
            return [settings, not is_own, mistake(str(error), given.get("pattern", "") if is_own else ""), None, True]
        own = {"agreement": _OWN, **{name: made.get(name) for name in _TYPED[2:]}}
        editing = None if is_own else link("/pairs", probe=probe, **settings | own)
        kept = {"request": request, "name": made["name"], "label": made["label"]}
        return [settings, not is_own, _preview(made, editing), kept, False]

    @app.callback(ui.settings_output("make-sample"), Input("make-sample", "value"))
    def keep_sample(sample: str) -> dict[str, str]:
        return {"use": sample}

    @app.callback(
        Output("make-order", "data"),
        [Input(f"make-{name}", "n_clicks") for name in ("score", "pairs", "save")],
        State("make-made", "data"),
        State("make-sample", "value"),
        State("probe", "data"),
        prevent_initial_call=True,
    )
    def send_on(*values: Any) -> dict[str, Any]:
        """The buttons act on the pairs that are shown, whatever has been typed since."""
        *clicks, made, sample, probe = values
        kind = str(ctx.triggered_id).removeprefix("make-")
        order = {"kind": kind, "probe": probe, "limit": limit_of(sample)}
        if kind == "pairs" and made["label"] in (each["name"] for each in api.probe(probe)["labels"]):
            order["label"] = made["label"]
        return {**made, "order": None if kind == "save" else order, "clicks": clicks}

    app.clientside_callback("made => { ipbp.sendPairs(made); }", Input("make-order", "data"), prevent_initial_call=True)


def _preview(made: MadePairs, editing: str | None) -> list[Any]:
    rows = [(each["agrees_with"], marked_pair({"good": each["good"], "bad": each["bad"]})) for each in made["pairs"]]
    dropped = [html.Li(f"In {count:,}, {reason}.") for reason, count in made["dropped"].items()]
    how = [
        html.Summary("The pattern, and the matches that gave no pair"),
        html.Pre(made["pattern"]),
        html.A("Edit this pattern", href=editing) if editing else None,
        html.Ul(dropped),
    ]
    return [
        html.P(made["summary"], className="verdict"),
        html.Div(
            ui.table(("Agrees with", "Pair, with the bad word starred"), rows), className="prose", hidden=not rows
        ),
        *(ui.note(note, "warning") for note in made["notes"]),
        html.Details(how),
    ]
