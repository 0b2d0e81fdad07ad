"""These draw the heads behind an arc, and what masking or intervening changes."""

import numpy as np
from plotly.graph_objects import Bar, Figure, Heatmap, Scatter

from ipbp_dashboard.api.types import HeadEffect, WordChange
from ipbp_dashboard.charts.exports import grid_rows, record_rows
from ipbp_dashboard.charts.theme import BLUE, INK, MUTED, ORANGE, SCALE, colour_bar, dumbbells, named_axis, themed
from ipbp_dashboard.ui.wording import format_number, head_name

_MOST_FOR = 7
_MOST_AGAINST = 5
_MOST_NUMBERED = 20
_LEAST_REACH = 0.05  # in nats, so that a negligible change does not fill the chart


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


def movement_map(moves: np.ndarray, words: list[str], layers: list[int]) -> Figure:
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
        yaxis=named_axis([str(layer) for layer in layers], title="Layer"),
        dragmode=False,
        rows=grid_rows({"layer": layers}, {"word_id": range(1, len(words) + 1), "word": words}, percent_moved=moves),
    )
