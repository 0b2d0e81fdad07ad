"""These draw held-out accuracy beside its controls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from plotly.graph_objects import Bar, Figure, Scatter

from ipbp_dashboard.api.types import Accuracy, Slice
from ipbp_dashboard.charts.exports import interval_cells, record_rows
from ipbp_dashboard.charts.theme import BLUE, GREY, INK, MUTED, ORANGE, PALE, error_bars, named_axis, themed
from ipbp_dashboard.ui.choices import CONTROLS, Metric
from ipbp_dashboard.ui.scores import interval_of

LabelOrder = Literal["frequent", "best", "worst", "lead", "name"]
LABEL_ORDERS: dict[str, str] = {
    "frequent": "Most frequent first",
    "best": "Best first",
    "worst": "Worst first",
    "lead": "By lead over the controls",
    "name": "By name",
}
_STYLES = {
    None: (BLUE, "circle"),
    "random-weights": (ORANGE, "diamond"),
    "position": (GREY, "square-open"),
    "next-word": (INK, "x-thin-open"),
}


def headline_bars(scores: Mapping[str, Accuracy], metric: Metric) -> Figure:
    shown = {name: score for name, score in scores.items() if score[metric] is not None}
    values = [score[metric] for score in shown.values()]
    intervals = [interval_of(score, metric) for score in shown.values()]
    bars = Bar(
        x=values,
        y=list(range(len(shown))),
        orientation="h",
        marker_color=[{None: BLUE, "random-weights": ORANGE}.get(score["control"], PALE) for score in shown.values()],
        error_x=error_bars(values, intervals, color=INK, thickness=1.2),
        hovertemplate="%{y}: %{x:.1f}<extra></extra>",
    )
    return themed(
        [bars],
        xaxis={"range": [0, 100], "title": f"{metric.upper()}, %"},
        yaxis=named_axis(list(shown), downward=True, ticklabelstandoff=6),
        bargap=0.35,
        dragmode=False,
        rows=record_rows(
            {"method": name, metric: value, **interval_cells(interval)}
            for name, value, interval in zip(shown, values, intervals, strict=True)
        ),
    )


def step_bars(steps: Mapping[str, tuple[Accuracy, Accuracy | None]], metric: Metric) -> Figure:
    """Each pooling's score stands above its untrained control's."""
    traces = []
    records = []
    for side, (name, colour) in enumerate((("Probe", BLUE), (CONTROLS["random-weights"], ORANGE))):
        shown = {pooling: score for pooling, pair in steps.items() if (score := pair[side])}
        values = [score[metric] for score in shown.values()]
        intervals = [interval_of(score, metric) for score in shown.values()]
        records += [
            {"pooling": pooling, "method": name, metric: value, **interval_cells(interval)}
            for pooling, value, interval in zip(shown, values, intervals, strict=True)
        ]
        traces.append(
            Bar(
                x=values,
                y=list(map(list(steps).index, shown)),
                name=name,
                orientation="h",
                marker_color=colour,
                error_x=error_bars(values, intervals, color=INK, thickness=1.2),
                hovertemplate="%{y}: %{x:.1f}",
            )
        )
    return themed(
        traces,
        xaxis={"range": [0, 100], "title": f"{metric.upper()}, %"},
        yaxis=named_axis(list(steps), downward=True, ticklabelstandoff=6),
        bargap=0.25,
        dragmode=False,
        rows=record_rows(records),
    )


def by_label(scores: Sequence[Accuracy], metric: Metric, order: LabelOrder) -> Figure:
    """The probe's score comes first, and then its controls'. Each label has its number of words above it."""
    labels = _ordered_labels(scores, metric, order)
    names = [part["name"] for part in labels]
    figure = _breakdown(scores, "label", names, metric)
    # Plotly draws only an axis that a trace uses.
    figure.add_scatter(x=[0], y=[None], xaxis="x2", showlegend=False, hoverinfo="skip")
    counts = named_axis([f"{part['words']:,}" for part in labels], side="top", overlaying="x", tickangle=-90)
    return figure.update_layout(
        xaxis=named_axis(names, title=f"Gold label, {LABEL_ORDERS[order].lower()}", showgrid=True, tickangle=-45),
        xaxis2=counts | {"title": "Words with the label", "tickfont": {"size": 10, "color": MUTED}},
        legend={"y": 1, "yref": "container", "yanchor": "top"},
    )


def by_length(scores: Sequence[Accuracy], metric: Metric) -> Figure:
    names = [part["name"] for part in scores[0]["by_length"]]
    axis = named_axis(names, title="Distance to the gold governor, in words", showgrid=True, tickangle=0)
    return _breakdown(scores, "length", names, metric).update_layout(xaxis=axis, showlegend=False)


def _ordered_labels(scores: Sequence[Accuracy], metric: Metric, order: LabelOrder) -> list[Slice]:
    """The API lists the most frequent first, and labels that tie stay in that order."""
    own, *controls = scores

    def lead(part: Slice) -> float:
        others = [each[metric] or 0 for score in controls for each in score["by_label"] if each["name"] == part["name"]]
        return (part[metric] or 0) - max(others, default=0)

    keys: dict[LabelOrder, Callable[[Slice], Any]] = {
        "frequent": lambda part: -part["words"],
        "best": lambda part: -(part[metric] or 0),
        "worst": lambda part: part[metric] or 0,
        "lead": lambda part: -lead(part),
        "name": lambda part: part["name"],
    }
    return sorted(own["by_label"], key=keys[order])


def _breakdown(
    scores: Sequence[Accuracy], column: Literal["label", "length"], names: Sequence[str], metric: Metric
) -> Figure:
    traces = []
    records = []
    for score in (each for each in scores if each[metric] is not None):
        name = CONTROLS[score["control"]] if score["control"] else "Probe"
        by_name = {part["name"]: part for part in (score["by_label"] if column == "label" else score["by_length"])}
        parts = {at: by_name[each] for at, each in enumerate(names) if each in by_name}
        records += [{"method": name, column: x["name"], "words": x["words"], metric: x[metric]} for x in parts.values()]
        colour, symbol = _STYLES[score["control"]]
        traces.append(
            Scatter(
                x=list(parts),
                y=[part[metric] for part in parts.values()],
                customdata=[part["words"] for part in parts.values()],
                name=name,
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 7 if score["control"] else 10},
                hovertemplate="%{y:.1f}% of %{customdata:,} words",
                cliponaxis=False,
            )
        )
    return themed(
        traces[::-1],  # the probe is drawn last, so that no control covers it
        yaxis={"range": [-3, 103], "title": f"{metric.upper()}, %"},
        legend={"traceorder": "reversed"},
        hovermode="x unified",
        rows=record_rows(records),
    )


def reliability_chart(score: Accuracy) -> Figure:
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
        rows=record_rows(
            {"probability": each["probability"], "accuracy": each["accuracy"], "arcs": each["words"]} for each in bins
        ),
    )
