"""These draw two probes' information by head and by depth, and their accuracy by label."""

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import Comparison, HeadComparison
from ipbp_dashboard.charts.exports import head_rows, record_rows
from ipbp_dashboard.charts.grids import label_grid, symmetric_limits
from ipbp_dashboard.charts.theme import BLUE, ORANGE, dumbbells, literal, named_axis, themed
from ipbp_dashboard.ui.choices import Metric

UNIT = "share of entropy"
_STYLES = ((BLUE, "circle"), (ORANGE, "diamond"))


def difference_heatmap(heads: HeadComparison, labels: list[str], *, hide_noise: bool) -> Figure:
    difference = np.array(heads["difference"])
    error = np.array(heads["standard_error"])
    beyond_noise = np.abs(difference) > heads["threshold"] * error
    unit = f"difference in {UNIT}"
    return label_grid(
        np.where(beyond_noise, difference, np.nan) if hide_noise else difference,
        labels,
        unit,
        rows=head_rows(
            {"label": labels}, difference, unit, standard_error=error, beyond_noise=beyond_noise.astype(int)
        ),
        limits=symmetric_limits(difference),
        key={"grey": "a difference that is not beyond noise"},
    )


def probe_heatmaps(heads: HeadComparison, labels: list[str]) -> list[Figure]:
    """Draw the first probe's information and the second's, on one scale."""
    tables = np.array([heads["first"], heads["second"]])
    limits = (0, float(tables.max()) or 1)
    return [
        label_grid(values, labels, UNIT, rows=head_rows({"label": labels}, values, UNIT), limits=limits)
        for values in tables
    ]


def depth_lines(comparison: Comparison, label: str) -> Figure:
    """A name that is not one of the labels stands for the mean over them."""
    labels = comparison["labels"]
    probes = (comparison["first"], comparison["second"])
    depths = [profile["depths"] for profile in comparison["depth"]]
    if label in labels:
        shares = [profile["best"][labels.index(label)] for profile in comparison["depth"]]
    else:
        shares = [np.mean(profile["best"], 0).tolist() for profile in comparison["depth"]]
    traces = [
        Scatter(
            x=depths[side],
            y=shares[side],
            customdata=list(range(len(depths[side]))),
            name=literal(probes[side]),
            mode="lines+markers",
            line={"color": colour, "width": 2},
            marker={"symbol": symbol, "size": 7},
            hovertemplate="layer %{customdata}: %{y:.3f}<extra></extra>",
        )
        for side, (colour, symbol) in enumerate(_STYLES)
    ]
    return themed(
        traces,
        xaxis={"title": "Relative depth", "range": [0, 1]},
        yaxis={"title": "Best head, share of entropy", "rangemode": "tozero"},
        rows=record_rows(
            {"probe": probe, "layer": layer, "relative_depth": depth, "unit": UNIT, "value": shares[side][layer]}
            for side, probe in enumerate(probes)
            for layer, depth in enumerate(depths[side])
        ),
    )


def accuracy_by_label(comparison: Comparison, metric: Metric) -> Figure:
    scores = comparison["accuracy"]
    probes = (comparison["first"], comparison["second"])
    labels = [score["label"] or "all words" for score in scores]
    traces = [
        Scatter(
            y=[score[metric][side] for score in scores],
            customdata=[score["words"][side] for score in scores],
            name=literal(probes[side]),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 8},
            hovertemplate="%{y:.1f}% of %{customdata:,} words",
            cliponaxis=False,
        )
        for side, (colour, symbol) in enumerate(_STYLES)
    ]
    return themed(
        traces,
        xaxis=named_axis(labels, tickangle=-45, showgrid=True),
        yaxis={"title": f"{metric.upper()}, %", "range": [-3, 103]},
        shapes=dumbbells(score[metric] for score in scores),
        hovermode="x unified",
        rows=record_rows(
            {"probe": probe, "label": label, "words": score["words"][side], metric: score[metric][side]}
            for side, probe in enumerate(probes)
            for label, score in zip(labels, scores, strict=True)
        ),
    )
