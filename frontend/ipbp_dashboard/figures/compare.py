"""Two probes' information by depth, and their accuracy by label."""

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.theme import BLUE, ORANGE, dumbbells, literal, named_axis, themed

_STYLES = ((BLUE, "circle"), (ORANGE, "diamond"))


def depth_lines(comparison: Json, label: str) -> Figure:
    """For one label, or for any other name the mean over labels."""
    labels = comparison["labels"]
    traces = [
        Scatter(
            x=profile["depths"],
            y=profile["best"][labels.index(label)] if label in labels else np.mean(profile["best"], 0),
            customdata=list(range(len(profile["depths"]))),
            name=literal(comparison[side]),
            mode="lines+markers",
            line={"color": colour, "width": 2},
            marker={"symbol": symbol, "size": 7},
            hovertemplate="layer %{customdata}: %{y:.3f}<extra></extra>",
        )
        for side, profile, (colour, symbol) in zip(("first", "second"), comparison["depth"], _STYLES, strict=True)
    ]
    return themed(
        traces,
        xaxis={"title": "Relative depth", "range": [0, 1]},
        yaxis={"title": "Best head, share of entropy", "rangemode": "tozero"},
        meta={"customdata": "Layer"},
    )


def accuracy_by_label(comparison: Json, metric: str) -> Figure:
    rows = comparison["accuracy"]
    traces = [
        Scatter(
            y=[row[metric][index] for row in rows],
            customdata=[row["words"][index] for row in rows],
            name=literal(comparison[side]),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 8},
            hovertemplate="%{y:.1f}% of %{customdata:,} words",
            cliponaxis=False,
        )
        for index, (side, (colour, symbol)) in enumerate(zip(("first", "second"), _STYLES, strict=True))
    ]
    return themed(
        traces,
        xaxis=named_axis([row["label"] or "all words" for row in rows], tickangle=-45, showgrid=True),
        yaxis={"title": f"{metric.upper()}, %", "range": [-3, 103]},
        shapes=dumbbells(row[metric] for row in rows),
        hovermode="x unified",
        meta={"x": "Gold label", "customdata": "Words"},
    )
