"""The baseline study's charts."""

import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.theme import BLUE, GREY, INK, LINES, MUTED, ORANGE, dumbbells, named_axis, themed
from ipbp_dashboard.wording import METHODS

_KINDS = {
    "baseline": ("Baselines", GREY),
    "paper": ("The paper’s", BLUE),
    "ours": ("Ours", INK),
    "control": ("Controls", ORANGE),
}


def method_bars(rows: list[Json], metric: str) -> Figure:
    traces = []
    for kind, (name, colour) in _KINDS.items():
        shown = {at: row for at, row in enumerate(rows) if row["kind"] == kind and row[metric] is not None}
        values = np.array([row[metric] for row in shown.values()])
        ends = np.array([row[f"{metric}_interval"] or [row[metric]] * 2 for row in shown.values()]).reshape(-1, 2)
        traces.append(
            Bar(
                x=values,
                y=list(shown),
                name=name,
                orientation="h",
                marker_color=colour,
                error_x={"array": ends[:, 1] - values, "arrayminus": values - ends[:, 0], "color": MUTED, "width": 2},
                hovertemplate="%{y}: %{x:.1f}<extra></extra>",
            )
        )
    return themed(
        traces,
        xaxis={"range": [0, 100], "title": f"{metric.upper()}, %"},
        yaxis=named_axis([METHODS[row["method"]] for row in rows], downward=True, ticklabelstandoff=6),
        barmode="overlay",
        bargap=0.35,
        dragmode=False,
        meta={"y": "Method"},
    )


def budget_curve(points: list[Json], budget: int, metric: str) -> Figure:
    """Budgets double from one to the next, so they are spaced evenly."""
    budgets = sorted({point["budget"] for point in points})
    traces = [
        Scatter(
            y=[point[metric] for point in points if point["method"] == method],
            name="Mutual information" if method == "ipbp" else METHODS[method],
            mode="lines+markers",
            line={"color": colour, "dash": dash, "width": 3 if method == "ipbp" else 1.6},
            hovertemplate="%{y:.1f}",
        )
        for method, (colour, dash) in zip(dict.fromkeys(point["method"] for point in points), LINES, strict=False)
    ]
    return themed(
        traces,
        xaxis=named_axis([f"{each:,}" for each in budgets], title="Budget: (class, head) pairs", showgrid=True),
        yaxis={"title": f"{metric.upper()}, %"},
        hovermode="x unified",
    ).add_vline(budgets.index(budget), line={"color": MUTED, "dash": "dot", "width": 1})


def agreement_bars(classes: list[str], importance: Json, chosen: str) -> Figure:
    bars = Bar(
        y=importance["agreement"],
        customdata=importance["shared_top_five"],
        marker_color=[ORANGE if name == chosen else BLUE for name in classes],
        hovertemplate="%{x}: ρ = %{y:.2f}<br>%{customdata} of the top five heads shared<extra></extra>",
    )
    low = min([0, *(rho for rho in importance["agreement"] if rho is not None)])
    return themed(
        [bars],
        xaxis=named_axis(classes, tickangle=-45),
        yaxis={"title": "Spearman’s ρ", "range": [1.1 * low, 1.02], "zeroline": True, "zerolinecolor": MUTED},
        dragmode=False,
        meta={"x": "Label", "customdata": "Top five heads shared"},
    )


def direction_chart(points: list[Json]) -> Figure:
    """Look-ahead labels on the left and look-back ones on the right, each from best to worst."""
    points = sorted(points, key=lambda point: (not point["look_ahead"], -max(point["original"], point["transposed"])))
    border = sum(point["look_ahead"] for point in points) - 0.5
    traces = [
        Scatter(
            y=[point[side] for point in points],
            name=side.capitalize(),
            mode="markers",
            marker={
                "color": colour,
                "size": 9,
                "symbol": [symbol + "-open" * (not point[f"best_{side}"]) for point in points],
            },
            hovertemplate="%{y:.1f}",
            cliponaxis=False,
        )
        for side, colour, symbol in (("original", BLUE, "circle"), ("transposed", ORANGE, "diamond"))
    ]
    sides = (("Look-ahead: the governor follows", "right", -8), ("Look-back: it comes first", "left", 8))
    return themed(
        traces,
        xaxis=named_axis([point["label"] for point in points], tickangle=-45, showgrid=True),
        yaxis={"title": "LAS, %", "rangemode": "tozero"},
        shapes=dumbbells((point["original"], point["transposed"]) for point in points),
        annotations=[
            {"text": text, "x": border, "y": 1, "yref": "paper", "xanchor": side, "xshift": shift, "showarrow": False}
            for text, side, shift in sides
        ],
        hovermode="x unified",
        meta={"rows": points},
    ).add_vline(border, line={"color": MUTED, "width": 1})
