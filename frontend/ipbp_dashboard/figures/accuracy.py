"""Held-out accuracy beside its controls."""

from collections.abc import Mapping

import numpy as np
from plotly.graph_objects import Bar, Figure, Heatmap, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.theme import BLUE, GREY, INK, MUTED, ORANGE, PALE, colour_bar, named_axis, themed
from ipbp_dashboard.wording import CONTROLS

_STYLES = {
    None: (BLUE, "circle"),
    "random-weights": (ORANGE, "diamond"),
    "position": (GREY, "square-open"),
    "next-word": (INK, "x-thin-open"),
}


def headline_bars(scores: Mapping[str, Json], metric: str) -> Figure:
    shown = {name: score for name, score in scores.items() if score[metric] is not None}
    values = np.array([score[metric] for score in shown.values()])
    low, high = np.array([score[f"{metric}_interval"] or [score[metric]] * 2 for score in shown.values()]).T
    bars = Bar(
        x=values,
        y=list(range(len(shown))),
        orientation="h",
        marker_color=[{None: BLUE, "random-weights": ORANGE}.get(score["control"], PALE) for score in shown.values()],
        error_x={"array": high - values, "arrayminus": values - low, "color": INK, "thickness": 1.2},
        hovertemplate="%{y}: %{x:.1f}<extra></extra>",
    )
    return themed(
        [bars],
        xaxis={"range": [0, 100], "title": f"{metric.upper()}, %"},
        yaxis=named_axis(list(shown), downward=True, ticklabelstandoff=6),
        bargap=0.35,
        meta={"y": "Method"},
        dragmode=False,
    )


def breakdown(scores: list[Json], by: str, metric: str) -> Figure:
    """The probe's score, which comes first, and its controls', for each label or each arc length."""
    rows = scores[0][by]
    traces = []
    for score in reversed(scores):
        if score[metric] is not None:
            colour, symbol = _STYLES[score["control"]]
            traces.append(
                Scatter(
                    y=[row[metric] for row in score[by]],
                    customdata=[row["words"] for row in score[by]],
                    name=CONTROLS.get(score["control"], "Probe"),
                    mode="markers",
                    marker={"color": colour, "symbol": symbol, "size": 7 if score["control"] else 10},
                    hovertemplate="%{y:.1f}% of %{customdata:,} words",
                    cliponaxis=False,
                )
            )
    title = "Gold label, most frequent first" if by == "by_label" else "Distance to the gold governor, in words"
    return themed(
        traces,
        xaxis=named_axis([row["name"] for row in rows], title=title, showgrid=True, tickangle=-45 * (by == "by_label")),
        yaxis={"range": [-3, 103], "title": f"{metric.upper()}, %"},
        legend={"traceorder": "reversed"},
        showlegend=by == "by_label",
        hovermode="x unified",
        meta={"customdata": "Words"},
    )


def confusion_matrix(score: Json) -> Figure:
    confusion, gold = score["confusion"], [row["name"] for row in score["by_label"]]
    predicted = gold + sorted({label for row in confusion.values() for label in row} - set(gold))
    counts = np.array([[confusion[row].get(column, 0) for column in predicted] for row in gold])
    cells = Heatmap(
        z=100 * counts / counts.sum(1, keepdims=True),
        customdata=counts.tolist(),
        zmin=0,
        zmax=100,
        # Most confusions are a few percent, so the scale darkens early.
        colorscale=[[0, "#f7f9fc"], [0.02, "#dbe6f5"], [0.15, "#93b4e0"], [0.5, "#3f73c0"], [1, "#12305f"]],
        colorbar=colour_bar("% of the gold label’s words"),
        xgap=1,
        ygap=1,
        hovertemplate="gold %{y}, predicted %{x}<br><b>%{customdata:,}</b> words, %{z:.1f}%<extra></extra>",
    )
    return themed(
        [cells],
        xaxis=named_axis(predicted, title="Predicted label", tickangle=-90),
        yaxis=named_axis(gold, downward=True, title="Gold label"),
        meta={"customdata": "Words", "gold": gold, "predicted": predicted},
    )


def reliability_chart(score: Json) -> Figure:
    bins = score["reliability"]
    words = np.array([each["words"] for each in bins])
    perfect = Scatter(
        x=[0, 1], y=[0, 1], mode="lines", line={"color": MUTED, "dash": "dash", "width": 1}, hoverinfo="skip"
    )
    measured = Scatter(
        x=[each["probability"] for each in bins],
        y=[each["accuracy"] for each in bins],
        customdata=words.tolist(),
        mode="lines+markers",
        line={"color": BLUE, "width": 1.5},
        marker={"size": 5 + 16 * np.sqrt(words / words.max()), "opacity": 1},
        hovertemplate="stated %{x:.2f}, right %{y:.2f}<br>%{customdata:,} arcs<extra></extra>",
        cliponaxis=False,
    )
    return themed(
        [perfect, measured],
        xaxis={"range": [0, 1.03], "title": "Stated probability"},
        yaxis={"range": [0, 1.05], "title": "Share right"},
        showlegend=False,
        meta={"customdata": "Arcs"},
    )
