"""This panel shows the heads behind the chosen arc, and one head's scores on its sentence."""

from typing import Any, NotRequired, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Explanation, ModelRecord, ProbeDetail, ScoresRequest, Word
from ipbp_dashboard.charts.attention import score_matrix
from ipbp_dashboard.charts.exports import listed_heads, made_with
from ipbp_dashboard.pages.parse.figures import effect_bars
from ipbp_dashboard.ui import arrows
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import POOLINGS, Orientation
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import direction_mark, head_link, on_sentence
from ipbp_dashboard.ui.trees import ParsedTree, label_of
from ipbp_dashboard.ui.wording import LOOKS, format_number, head_name

_ROW_HEIGHT = 15


class ShownTrees(TypedDict):
    trees: list[ParsedTree]
    asked: str
    """The text, split and language that gave them, as JSON, whose escapes can carry even an invalid text."""
    footnote: NotRequired[str]


class ChosenArc(TypedDict):
    sentence: int
    word: int
    pooling: str
    keep_head: NotRequired[bool]
    """An address names its head, whereas a click takes the map's best for the arc's label."""


class Reading(TypedDict):
    """A link from a cell of an encoder's map says which way its head looks. That holds for no other head."""

    head: str
    looks: Orientation


def layout(record: ProbeDetail, query: Query) -> list[Any]:
    model = record["model"]
    layer, head = query.head(model)
    reading = None
    if "looks" in query and layer is not None and head is not None and not model["causal"]:
        reading = {"head": head_name(layer, head), "looks": query.choice("looks", LOOKS)}
    chosen = None
    if word := query.index("word", 10**6):
        chosen = ChosenArc(
            sentence=query.index("sentence", 10**6) or 0,
            word=word,
            pooling=query.text("of", ""),
            keep_head=layer is not None and head is not None,
        )
    why = ui.card(
        html.Span(id="parse-arc-title"),
        html.Span(id="parse-arc-caption"),
        ui.busy(
            html.Div(
                [
                    html.Div(id="parse-alone"),
                    ui.graph("parse-effects", 340),
                    html.P(id="parse-method", className="footnote"),
                ],
                id="parse-why",
            )
        ),
    )
    matrix = [
        html.Summary("Show its scores as a matrix"),
        html.P(id="parse-matrix-caption", className="caption"),
        ui.graph("parse-scores", 380),
    ]
    scores = ui.card(
        html.Span(id="parse-scores-title"),
        html.Span(id="parse-scores-caption"),
        ui.toolbar(
            *ui.head_fields("parse", model, layer, head, 96),
            html.A("This head in the heatmap →", id="parse-onward", className="onward"),
        ),
        ui.busy(*arrows.holder("parse-arrows"), html.Details(matrix, id="parse-matrix", className="matrix")),
    )
    return [
        dcc.Store("parse-reading", data=reading),
        dcc.Store("parse-arc", data=dict(chosen) if chosen else None),
        html.Div([why, scores], id="parse-detail", className="columns even", style=ui.HIDDEN),
    ]


def register(app: Dash, api: Api) -> None:
    state = [Input("parse-result", "data"), Input("parse-arc", "data")]
    probe_id = State("probe", "data")
    arrows.register(app, "parse-arrows")

    @app.callback(
        Output("parse-detail", "style"),
        Output("parse-arc-title", "children"),
        Output("parse-arc-caption", "children"),
        Output("parse-why", "style"),
        Output("parse-alone", "children"),
        Output("parse-effects", "figure"),
        Output("parse-method", "children"),
        Output("parse-layer", "value"),
        Output("parse-head", "value"),
        *state,
        probe_id,
    )
    def explain(result: ShownTrees | None, chosen: ChosenArc | None, probe: str) -> tuple[Any, ...]:
        tree, word = chosen_tree(result, chosen)
        unchanged = (no_update,) * 5
        if not tree or not word or not chosen:
            hint = "Click an arc or its label, or reach it with Tab and press Enter."
            return {} if tree else ui.HIDDEN, "The heads behind an arc", hint, ui.HIDDEN, *unchanged
        forms = ["ROOT", *(each["form"] for each in tree["words"])]
        title = [
            explained_label(label_of(word)),
            ": ",
            html.Bdi(word["form"]),
            " depends on ",
            html.Bdi(forms[word["head"]]),
        ]
        method = tree["method"]
        try:
            why = api.explain(
                {
                    "probe": probe,
                    "words": forms[1:],
                    "dependent": word["id"],
                    "governor": word["head"],
                    "pooling": method["pooling"],
                    "budget": method["budget"],
                    "alpha": method["alpha"],
                    "orientation": method["orientation"],
                    "heads": method["heads"],
                }
            )
        except ApiError as error:
            return {}, title, str(error), ui.HIDDEN, *unchanged
        best = next(iter(why.get("best_heads", [])), None)
        place = (best["layer"], best["head"]) if best and not chosen.get("keep_head") else (no_update, no_update)
        alone = _alone(why, probe, forms[1:], POOLINGS[tree["pooling"]].lower())
        figure = made_with(
            effect_bars(why["heads"]),
            **(method | {"heads": listed_heads(tree["heads"]) or None}),
            word=word["id"],
            governor=word["head"],
            text=" ".join(forms[1:]),
        )
        return {}, title, explained(_chances(word, forms)), {}, alone, figure, why["method"], *place

    app.clientside_callback(
        "click => ipbp.chooseHead(click)", Input("parse-effects", "clickData"), prevent_initial_call=True
    )

    @app.callback(
        Output("parse-scores-title", "children"),
        Output("parse-scores-caption", "children"),
        Output("parse-arrows", "data"),
        Output("parse-matrix", "hidden"),
        Output("parse-matrix-caption", "children"),
        Output("parse-scores", "figure"),
        Output("parse-scores", "style"),
        Output("parse-onward", "href"),
        Output("parse-onward", "style"),
        *state,
        Input("parse-layer", "value"),
        Input("parse-head", "value"),
        State("parse-reading", "data"),
        State("parse-model-record", "data"),
        probe_id,
    )
    def show_scores(
        result: ShownTrees | None,
        chosen: ChosenArc | None,
        layer: int | None,
        head: int | None,
        reading: Reading | None,
        model: ModelRecord,
        probe: str,
    ) -> tuple[Any, ...]:
        tree, word = chosen_tree(result, chosen)
        nothing = (None, True, None, no_update, ui.HIDDEN, no_update, ui.HIDDEN)
        if not tree or layer is None or head is None:
            return "One head, word by word", "Click an arc, or choose a layer and a head.", *nothing
        forms = [each["form"] for each in tree["words"]]
        label = word["deprel"] if word else None
        looks = reading["looks"] if reading and reading["head"] == head_name(layer, head) else None
        orientation = looks or tree["orientation"]
        of_map = orientation if model["causal"] else None  # an encoder's maps open on both directions
        named = head_link(probe, layer, head, label=label, orientation=of_map, **on_sentence(forms))
        title = ["Head ", named, ", word by word"]
        try:
            asked = ScoresRequest(probe=probe, words=forms, layer=layer, head=head)
            scores, weights = api.head_scores(asked), api.head_scores(asked | {"weights": True})["scores"]
        except ApiError as error:
            return title, str(error), *nothing
        caption = "Each row is one word’s attention scores for every word, before softmax."
        about = ["An arrow between the arc’s two words is orange." if word else "This is where each word attends."]
        if looks:
            about.append(f"In the cell that you came from, {LOOKS[looks]}.")
        if word:
            caption += f" {_about_frames(word['head'], orientation)} A low score can be evidence too."
        if scores["causal"]:
            caption += " Pale cells are hidden by the causal mask, so the model never uses them."
        return (
            title,
            explained(" ".join(about)),
            arrows.head_arrows(tree["svg"], forms, weights, layer, head, [(word["id"], word["head"])] if word else ()),
            False,
            explained(caption),
            score_matrix(scores, (word["id"], word["head"]) if word else None, orientation),
            {"height": max(360, 110 + _ROW_HEIGHT * len(forms))},
            link("/", probe=probe, label=label, layer=layer, head=head, orientation=of_map),
            {},
        )


def _alone(why: Explanation, probe: str, forms: list[str], pooling: str) -> list[Any]:
    """The map's best heads come first, and then the heading of the pooled explanation."""
    effects = {(each["layer"], each["head"]): each["effect"] for each in why["heads"]}
    rows = [
        (
            [
                head_link(probe, each["layer"], each["head"], label=why["label"], **on_sentence(forms)),
                " ",
                direction_mark(each["orientation"]) if each["orientation"] in LOOKS else None,
            ],
            f"{each['probability']:.2%}",
            html.B(f"× {each['probability'] / each['prior']:.1f}"),
            format_number(effects.get((each["layer"], each["head"]), 0), 2, signed=True),
        )
        for each in why.get("best_heads", [])
    ]
    alone = "This is the chance of the label, given only that head’s score. Above × 1, the head speaks for it."
    together = (
        f"Under {pooling} pooling, a head is credited only with what it adds to all the others. So a head that speaks "
        "for the label alone can count against it here. These moved the arc most. Click one."
    )
    return [
        html.H3(["What the map’s best heads for ", explained_label(why["label"]), " say, each alone"]),
        html.P(alone, className="caption"),
        ui.table(("Head", "Chance", "Against any pair’s", "Adds to the others, nats"), rows),
        html.H3("What all heads say together", className="parted"),
        html.P(explained(together), className="caption"),
    ]


def _chances(word: Word, forms: list[str]) -> list[Any]:
    parts: list[Any] = ["These settings were not calibrated, so the arc has no probability. "]
    if word["probability"] is not None:
        both = word.get("label_probability")
        labelled = [] if both is None else [", and ", html.B(f"{both:.2f}"), " with this label"]
        parts = ["Probability ", html.B(f"{word['probability']:.2f}"), " for this governor", *labelled, ". "]
    if other := word["runner_up"]:
        parts += ["Runner-up: ", explained_label(other["deprel"]), " of ", html.Bdi(html.B(forms[other["head"]]))]
        if other["head"]:
            parts.append(f" (word {other['head']})")
        parts.append(". " if other["probability"] is None else f", {other['probability']:.2f}. ")
    return parts


def _about_frames(governor: int, orientation: Orientation) -> str:
    if orientation == "visible":
        return "The arc is framed in its later word’s row."
    if governor:
        return "The arc is framed and its reverse dotted."
    return (
        "ROOT has no row, so only the arc’s reverse is dotted." if orientation == "transposed" else "The arc is framed."
    )


def chosen_tree(result: ShownTrees | None, chosen: ChosenArc | None) -> tuple[ParsedTree | None, Word | None]:
    """Find the chosen tree and word. With no such arc on the page, give the first tree and no word.

    The pooling only chooses among a sentence's trees, so the choice outlasts a change of pooling.
    """
    trees = result["trees"] if result else []
    if not chosen or not (own := [tree for tree in trees if tree["sentence"] == chosen["sentence"]]):
        return next(iter(trees), None), None
    tree = next((tree for tree in own if tree["pooling"] == chosen["pooling"]), own[0])
    return tree, next((word for word in tree["words"] if word["id"] == chosen["word"]), None)
