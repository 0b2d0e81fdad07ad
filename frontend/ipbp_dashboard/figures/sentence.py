"""These draw the heads behind an arc, one head's scores on a sentence, and what masking or intervening changes."""

from typing import Any

import numpy as np
from plotly.graph_objects import Bar, Figure, Heatmap, Scatter

from ipbp_dashboard.api_types import HeadEffect, HeadScores, WordChange
from ipbp_dashboard.choices import Orientation
from ipbp_dashboard.figures.rows import grid_rows, record_rows
from ipbp_dashboard.figures.theme import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    SCALE,
    colour_bar,
    dumbbells,
    named_axis,
    outline,
    themed,
)
from ipbp_dashboard.wording import format_number, head_name

_MOST_FOR = 7
_MOST_AGAINST = 5
_MOST_NUMBERED = 20
_LEAST_REACH = 0.05  # in nats, so that a negligible change does not fill the chart
_LEAST_ELSEWHERE = 0.005  # less may be only the rounding of a row
_KINDS = {"raw": "Score", "centred": "Centred score", "weights": "Weight"}
_QUERY_AND_KEY = {
    "original": ("dependent", "governor"),
    "transposed": ("governor", "dependent"),
    "visible": ("later word", "earlier word"),
}


def effect_bars(heads: list[HeadEffect]) -> Figure:
    """Draw the strongest heads on each side. A click gives the head's name as y."""
    supporting = [head for head in heads if head["effect"] > 0][:_MOST_FOR]
    opposing = [head for head in heads if head["effect"] < 0][:_MOST_AGAINST][::-1]
    return themed(
        [
            Bar(
                x=[head["effect"] for head in side],
                y=[head_name(head["layer"], head["head"]) for head in side],
                name=name,
                orientation="h",
                marker_color=colour,
                hovertemplate="head %{y}: %{x:+.2f} nats<extra></extra>",
            )
            for name, side, colour in (("For the arc", supporting, BLUE), ("Against it", opposing, ORANGE))
        ],
        xaxis={"title": "Effect, in nats", "zeroline": True, "zerolinecolor": MUTED},
        yaxis={"type": "category", "autorange": "reversed", "title": "Layer.head"},
        barmode="relative",
        bargap=0.3,
        dragmode=False,
        rows=record_rows(
            {"layer": head["layer"], "head": head["head"], "effect_in_nats": head["effect"]}
            for head in supporting + opposing
        ),
    )


def score_matrix(scores: HeadScores, arc: tuple[int, int] | None, orientation: Orientation) -> Figure:
    """Draw words by words. `arc` is a (dependent, governor) pair to frame.

    Weights get one more column, for what goes to no word, so that each row adds up to 1.
    """
    words = scores["words"]
    keys = words
    cells = scores["scores"][1:]
    if scores["kind"] == "weights" and min(map(sum, cells)) < 1 - _LEAST_ELSEWHERE:
        keys = [*words, "(no word)"]
        cells = [[*row, round(max(0, 1 - sum(row)), 4)] for row in cells]
    shapes = _arc_frames(*arc, orientation) if arc else []
    query_role, key_role = _QUERY_AND_KEY[orientation]
    slant: dict[str, Any] = {"tickangle": -45} if len(words) < 18 else {"tickangle": -90, "tickfont": {"size": 9}}
    if scores["causal"]:
        steps = "".join(f"H{row + 1.5}V{row + 0.5}" for row in range(len(words) - 1))
        path = f"M1.5,-0.5{steps}H{len(words) - 0.5}V-0.5Z"
        shapes.insert(0, {"type": "path", "path": path, "fillcolor": "rgba(255,255,255,.5)", "line": {"width": 0}})
    return themed(
        [
            Heatmap(
                z=cells,
                zmin=0 if scores["kind"] == "weights" else None,
                zmax=1 if scores["kind"] == "weights" else None,
                colorscale=SCALE,
                colorbar=colour_bar(_KINDS[scores["kind"]]),
                xgap=1,
                ygap=1,
                hovertemplate="%{y} → %{x}<br><b>%{z:.2f}</b><extra></extra>",
            )
        ],
        xaxis=named_axis(keys, title=f"Key ({key_role})", **slant),
        yaxis=named_axis(words[1:], downward=True, title=f"Query ({query_role})"),
        shapes=shapes,
        rows=grid_rows(
            {"layer": [scores["layer"]], "head": [scores["head"]], "kind": [scores["kind"]]},
            {"query_id": range(1, len(words)), "query": words[1:]},
            {"key_id": range(len(keys)), "key": keys},
            score=cells,
        ),
    )


def _arc_frames(dependent: int, governor: int, orientation: Orientation) -> list[dict[str, Any]]:
    """Frame the score that the orientation reads and, unless that is `visible`, dot its reverse. ROOT has no row."""
    cells = {
        "original": [(dependent, governor, "solid"), (governor, dependent, "dot")],
        "transposed": [(governor, dependent, "solid"), (dependent, governor, "dot")],
        "visible": [(max(dependent, governor), min(dependent, governor), "solid")],
    }
    return [outline(key, query - 1, dash) for query, key, dash in cells[orientation] if query]


def change_chart(words: list[WordChange]) -> Figure:
    """Draw each word's probability before and after an intervention, above its change in nats."""
    before = np.exp([word["before"] for word in words])
    after = np.exp([word["after"] for word in words])
    changes = [round(word["after"] - word["before"], 5) for word in words]
    places = list(range(len(words)))
    numbered = len(words) <= _MOST_NUMBERED
    points = [
        Scatter(x=places, y=values, name=name, mode="markers", marker=marker, hovertemplate="%{y:.3~p}")
        for name, values, marker in (
            ("Before", before, {"color": MUTED, "symbol": "circle-open", "size": 12, "line": {"width": 1.5}}),
            ("After", after, {"color": INK, "size": 7}),
        )
    ]
    bars = Bar(
        x=places,
        y=changes,
        yaxis="y2",
        name="Change",
        showlegend=False,
        marker_color=[ORANGE if change < 0 else BLUE for change in changes],
        text=[format_number(change, 2, signed=True) if change else "0" for change in changes],
        textposition="outside" if numbered else "none",
        textfont={"size": 11},
        cliponaxis=False,
        hovertemplate="%{y:+.3f} nats",
    )
    low, high = min(*changes, -_LEAST_REACH), max(*changes, _LEAST_REACH)
    room = 0.18 * (high - low)
    forms = [word["form"] for word in words]
    return themed(
        [*points, bars],
        xaxis=named_axis(forms, anchor="y2", showspikes=False, tickfont={"size": 13 if numbered else 10}),
        yaxis={"title": "Probability (log scale)", "type": "log", "tickformat": "~p", "domain": [0.48, 1]},
        yaxis2={
            "title": "Change, in nats",
            "domain": [0, 0.42],
            "range": [low - room, high + room],
            "zeroline": True,
            "zerolinecolor": MUTED,
        },
        shapes=dumbbells(zip(before, after, strict=True)),
        bargap=0.55,
        hovermode="x unified",
        hoversubplots="axis",
        dragmode=False,
        rows=grid_rows(
            {"word_id": range(1, len(words) + 1), "word": forms},
            probability_before=before,
            probability_after=after,
            change_in_nats=changes,
        ),
    )


def movement_map(moves: np.ndarray, words: list[str]) -> Figure:
    """Draw layers by words."""
    cells = Heatmap(
        z=moves,
        zmin=0,
        zmax=float(np.nanmax(moves)) or 1,
        colorscale=SCALE,
        colorbar=colour_bar("Moved, %"),
        xgap=1,
        ygap=1,
        hoverongaps=False,
        hovertemplate="%{x}, layer %{y}<br><b>%{z:.1f}%</b><extra></extra>",
    )
    return themed(
        [cells],
        xaxis=named_axis(words, title="Word", tickangle=-45),
        yaxis=named_axis([str(layer) for layer in range(len(moves))], title="Layer"),
        dragmode=False,
        rows=grid_rows(
            {"layer": range(len(moves))}, {"word_id": range(1, len(words) + 1), "word": words}, percent_moved=moves
        ),
    )
