"""These are the baseline study's charts."""

import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter

from ipbp_dashboard.api.types import BaselineStudy, BudgetPoint, DirectionPoint, HeadImportance, MethodRow
from ipbp_dashboard.charts.exports import grid_rows, head_rows, interval_cells, record_rows
from ipbp_dashboard.charts.grids import label_grid, layer_grid
from ipbp_dashboard.charts.theme import (
    BLUE,
    GREEN,
    GREY,
    INK,
    LINES,
    MUTED,
    ORANGE,
    dumbbells,
    error_bars,
    named_axis,
    themed,
)
from ipbp_dashboard.ui.choices import METHODS, Metric
from ipbp_dashboard.ui.scores import interval_of

_KINDS = {
    "baseline": ("Baselines", GREY),
    "paper": ("The paper’s", BLUE),
    "ours": ("Ours", INK),
    "rival": ("Rivals", GREEN),
    "control": ("Controls", ORANGE),
}
_UNITS = {
    "ipbp": "share of entropy",
    "probeless": "summed difference of means",
    "iou": "intersection over union",
    "v-information": "share of log loss removed",
}


def method_bars(scores: list[MethodRow], metric: Metric) -> Figure:
    traces = []
    for kind, (name, colour) in _KINDS.items():
        shown = {at: score for at, score in enumerate(scores) if score["kind"] == kind and score[metric] is not None}
        values = [score[metric] for score in shown.values()]
        intervals = [interval_of(score, metric) for score in shown.values()]
        traces.append(
            Bar(
                x=values,
                y=list(shown),
                name=name,
                orientation="h",
                marker_color=colour,
                error_x=error_bars(values, intervals, color=MUTED, width=2),
                hovertemplate="%{y}: %{x:.1f}<extra></extra>",
            )
        )
    return themed(
        traces,
        xaxis={"range": [0, 100], "title": f"{metric.upper()}, %"},
        yaxis=named_axis([METHODS[score["method"]] for score in scores], downward=True, ticklabelstandoff=6),
        annotations=[
            {
                "x": 0,
                "y": at,
                "text": "gives no labels",
                "xanchor": "left",
                "showarrow": False,
                "font": {"color": MUTED},
            }
            for at, score in enumerate(scores)
            if score[metric] is None
        ],
        barmode="overlay",
        bargap=0.35,
        dragmode=False,
        rows=record_rows(
            {
                "method": METHODS[score["method"]],
                "kind": score["kind"],
                metric: score[metric],
                **interval_cells(interval_of(score, metric)),
            }
            for score in scores
            if score[metric] is not None
        ),
    )


def budget_curve(points: list[BudgetPoint], budget: int, metric: Metric) -> Figure:
    """Budgets double from one to the next, so they are spaced evenly."""
    budgets = sorted({point["budget"] for point in points})
    traces = [
        Scatter(
            y=[point[metric] for point in points if point["method"] == method],
            name=_selection_name(method),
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
        rows=record_rows(
            {"method": _selection_name(point["method"]), "budget": point["budget"], metric: point[metric]}
            for point in points
        ),
    ).add_vline(budgets.index(budget), line={"color": MUTED, "dash": "dot", "width": 1})


def importance_heatmap(study: BaselineStudy, importance: HeadImportance, label: str) -> Figure:
    """A name that is not one of the study's classes stands for all of them."""
    classes = study["classes"]
    values = np.array(importance["values"])
    unit = _UNITS.get(importance["method"], "size of weight")
    layers = study["model"]["layer_numbers"]
    if label in classes:
        of_label = values[classes.index(label)]
        return layer_grid(of_label, unit, rows=head_rows({"label": [label]}, of_label, unit, layers), layers=layers)
    rows = head_rows({"label": classes}, values, unit, layers)
    return label_grid(values, classes, unit, rows=rows, rare=study["rare"], layers=layers)


def agreement_bars(classes: list[str], importance: HeadImportance, chosen: str) -> Figure:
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
        rows=grid_rows(
            {
                "label": classes,
                "spearman_rho": importance["agreement"],
                "shared_top_five": importance["shared_top_five"],
            }
        ),
    )


def direction_chart(points: list[DirectionPoint]) -> Figure:
    """Look-ahead labels are on the left and look-back ones on the right, each from best to worst."""
    points = sorted(points, key=lambda point: (not point["look_ahead"], -max(point["original"], point["transposed"])))
    border = sum(point["look_ahead"] for point in points) - 0.5
    original = [(point["original"], point["best_original"]) for point in points]
    transposed = [(point["transposed"], point["best_transposed"]) for point in points]
    traces = [
        Scatter(
            y=[las for las, _ in marks],
            name=name,
            mode="markers",
            marker={
                "color": colour,
                "size": 9,
                "symbol": [symbol if among_best else f"{symbol}-open" for _, among_best in marks],
            },
            hovertemplate="%{y:.1f}",
            cliponaxis=False,
        )
        for name, marks, colour, symbol in (
            ("Original", original, BLUE, "circle"),
            ("Transposed", transposed, ORANGE, "diamond"),
        )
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
        rows=record_rows(points),
    ).add_vline(border, line={"color": MUTED, "width": 1})


def _selection_name(method: str) -> str:
    return "Mutual information" if method == "ipbp" else METHODS[method]
