"""This panel masks a word, and shows whose attention moves."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Mover
from ipbp_dashboard.pages.parse.arc import ChosenArc, ShownTrees, chosen_tree
from ipbp_dashboard.pages.parse.figures import movement_map
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import AttentionKind
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import head_link, on_sentence

_KINDS = {"attention": "Weights", "norm": "Norms"}


def layout(query: Query) -> html.Div:
    word = query.index("mask", 10**6) or 0
    charts = [ui.graph("parse-moves", 320), html.Div(id="parse-movers")]
    card = ui.card(
        "Mask a word",
        html.Span(id="parse-mask-caption"),
        ui.toolbar(
            ui.dropdown("parse-mask", "Word", [{"label": "none", "value": word}], word, 180),
            ui.segmented("parse-mask-kind", "Attention as", _KINDS, query.choice("mask_kind", _KINDS)),
        ),
        ui.busy(html.Div(charts, id="parse-mask-charts", className="columns", style=ui.HIDDEN)),
    )
    return html.Div([dcc.Store("parse-mask-words"), card], id="parse-masking", style=ui.HIDDEN)


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        "(target, words) => ipbp.followMask(target, words)",
        Output("parse-mask", "value"),
        Output("parse-mask-words", "data"),
        Input("parse-target", "data"),
        State("parse-mask-words", "data"),
    )

    @app.callback(
        Output("parse-masking", "style"),
        Output("parse-mask", "options"),
        Output("parse-mask-caption", "children"),
        Output("parse-mask-charts", "style"),
        Output("parse-moves", "figure"),
        Output("parse-movers", "children"),
        Input("parse-result", "data"),
        Input("parse-arc", "data"),
        Input("parse-mask", "value"),
        Input("parse-mask-kind", "value"),
        State("probe", "data"),
    )
    def show(
        result: ShownTrees | None,
        arc: ChosenArc | None,
        word: int | None,
        kind: AttentionKind,
        probe: str,
    ) -> tuple[Any, ...]:
        nothing = (ui.HIDDEN, no_update, None)
        if not (tree := chosen_tree(result, arc)[0]):
            return ui.HIDDEN, no_update, "", *nothing
        forms = [each["form"] for each in tree["words"]]
        options = [{"label": f"{at} {form}" if at else "none", "value": at} for at, form in enumerate(["", *forms])]
        if not word or word > len(forms):
            return {}, options, "Hide one word from the model, and see which other words’ attention moves.", *nothing
        try:
            masking = api.mask({"probe": probe, "words": forms, "word": word})
        except ApiError as error:
            return {}, options, str(error), *nothing
        movers = masking["attention_movers"] if kind == "attention" else masking["norm_movers"]
        if not movers:
            return {}, options, " ".join(masking["notes"]) or "There is no other word to move.", *nothing
        moves = 100 * np.array(masking[kind])
        moves[..., word - 1] = np.nan  # its own row always changes, and would drown the others
        caption = [
            "Percent of each word’s attention that goes elsewhere when ",
            html.Bdi(html.B(forms[word - 1])),
            f" becomes {masking['mask_token']}, as the mean of each layer’s heads. {' '.join(masking['notes'])}",
        ]
        return (
            {},
            options,
            explained(caption),
            {},
            movement_map(moves.mean(1), forms, masking["layer_numbers"]),
            _movers_table(movers, forms, probe),
        )


def _movers_table(movers: list[Mover], forms: list[str], probe: str) -> html.Table:
    rows = [
        (
            html.Bdi(f"{mover['word']} {forms[mover['word'] - 1]}"),
            html.B(f"{100 * mover['mean']:.1f}"),
            head_link(probe, mover["head"][0], mover["head"][1], **on_sentence(forms)),
            f"{100 * mover['most']:.0f}",
        )
        for mover in movers
    ]
    return ui.table(("Moves most", "Mean, %", "Most in head", "There, %"), rows)
