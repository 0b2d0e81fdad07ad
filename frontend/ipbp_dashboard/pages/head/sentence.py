"""This part shows a head's attention on the user's sentence, as arrows or as a matrix."""

from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import HeadScores, ScoresRequest
from ipbp_dashboard.charts.attention import score_matrix
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.ui import arrows
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import WORD_SPLITS, WordSplit
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.model_loading import loading_note, report_loading

_EXAMPLE = "The keys that the old caretaker lost were found in the garden."
_KINDS = {"weights": "Weights", "scores": "Scores"}
_HEIGHT = 380
_ROW_HEIGHT = 15


class _Split(TypedDict):
    words: list[str]
    tree: str
    remark: str
    """It says why there are no words, or that only the first sentence was taken."""


def layout(query: Query) -> html.Section:
    view = {
        "text": query.text("text", _EXAMPLE),
        "split": query.choice("split", WORD_SPLITS),
        "kind": query.choice("kind", _KINDS),
    }
    box = dcc.Input(view["text"], id="head-text", debounce=True, spellCheck=False)
    matrix = [
        html.Summary("Show it as a matrix"),
        ui.toolbar(ui.segmented("head-kind", "Attention as", _KINDS, view["kind"])),
        html.P(id="head-looks", className="caption"),
        ui.graph("head-matrix", _HEIGHT),
        html.P(id="head-key", className="footnote"),
    ]
    drawn = [*arrows.holder("head-arrows"), html.Details(matrix, className="matrix", open=query.is_unusual("kind"))]
    return ui.card(
        "On your sentence",
        "Type a sentence and press Enter, to see where each word attends.",
        dcc.Store("head-sentence-view", data=view),
        html.Div(ui.labelled("Sentence", box), className="toolbar sentences"),
        *loading_note("head"),
        html.Div(id="head-message"),
        ui.busy(dcc.Store("head-words"), html.Div(drawn, id="head-chart", hidden=True)),
    )


def split_field(query: Query) -> html.Div:
    return ui.segmented("head-split", "Word boundaries", WORD_SPLITS, query.choice("split", WORD_SPLITS))


def register(app: Dash, api: Api) -> None:
    text_box = Input("head-text", "value")
    split_choice = Input("head-split", "value")
    kind_choice = Input("head-kind", "value")
    probe_id = State("probe", "data")
    report_loading(app, api, "head")
    arrows.register(app, "head-arrows")
    app.clientside_callback(
        "(text, split, kind) => ({ text: text ?? '', split, kind })",
        Output("head-sentence-view", "data"),
        text_box,
        split_choice,
        kind_choice,
        prevent_initial_call=True,
    )

    @app.callback(Output("head-words", "data"), text_box, split_choice, probe_id)
    def split_words(text: str | None, split: WordSplit, probe: str) -> _Split:
        if not text or not text.strip():
            return _Split(words=[], tree="", remark="")
        try:
            sentences = api.parse({"probe": probe, "text": text, "split": split})["sentences"]
            tree = api.draw(sentences[0]["words"], [], [])
        except ApiError as error:
            return _Split(words=[], tree="", remark=str(error))
        remark = f"This is the first of {len(sentences):,} sentences." if len(sentences) > 1 else ""
        return _Split(words=[word["form"] for word in sentences[0]["words"]], tree=tree, remark=remark)

    @app.callback(
        Output("head-message", "children"),
        Output("head-chart", "hidden"),
        Output("head-matrix", "figure"),
        Output("head-matrix", "style"),
        Output("head-key", "children"),
        Output("head-arrows", "data"),
        Input("head-words", "data"),
        Input("head-layer", "value"),
        Input("head-head", "value"),
        kind_choice,
        probe_id,
        prevent_initial_call=True,
    )
    def show(split: _Split | None, layer: int, head: int, kind: str, probe: str) -> tuple[Any, ...]:
        nothing = (True, no_update, no_update, None, None)
        if not split or not split["words"]:
            return ui.note(split["remark"], "error") if split and split["remark"] else None, *nothing
        words = split["words"]
        try:
            asked = ScoresRequest(probe=probe, words=words, layer=layer, head=head)
            weights = api.head_scores(asked | {"weights": True})
            scores = weights if kind == "weights" else api.head_scores(asked)
        except ApiError as error:
            return ui.note(str(error), "error"), *nothing
        figure = score_matrix(scores, None, "original")
        figure.update_layout(xaxis_title="Key (attended to)", yaxis_title="Query (attends)")
        size = {"height": max(_HEIGHT, 110 + _ROW_HEIGHT * len(words))}
        exported = made_with(figure, layer=layer, head=head, kind=kind, text=" ".join(words))
        drawn = arrows.head_arrows(split["tree"], words, weights["scores"], layer, head)
        remark = ui.note(split["remark"]) if split["remark"] else None
        return remark, False, exported, size, explained(_key(scores)), drawn


def _key(scores: HeadScores) -> str:
    if scores["kind"] == "weights":
        key = "Weights are what the model mixes by, and each row adds up to 1. ROOT is the special token at the start."
        if scores["causal"]:
            return f"{key} The causal mask hides the pale cells, so they get no weight."
        return f"{key} The column “(no word)” is mostly the special token at the end."
    key = "Scores come before the softmax, and are what the probe reads. ROOT is the special token at the start."
    return f"{key} The causal mask hides the pale cells, so the model never uses them." if scores["causal"] else key
