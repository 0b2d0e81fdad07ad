"""These draw several probes' information by head and by depth, and their accuracy by label."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import Comparison, HeadComparison
from ipbp_dashboard.charts.exports import head_rows, record_rows
from ipbp_dashboard.charts.grids import fitted_bar, label_grid, symmetric_limits
from ipbp_dashboard.charts.theme import LINES, dumbbells, literal, named_axis, themed
from ipbp_dashboard.ui.choices import Metric

_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "triangle-down", "cross", "star")


def probe_heatmaps(comparison: Comparison, labels: Sequence[str]) -> list[Figure]:
    """Draw each probe's information about these labels, on one scale."""
    rows, unit = list(map(comparison["labels"].index, labels)), comparison["unit"]
    tables = [np.array(probe["values"])[rows] for probe in comparison["probes"]]
    limits = (0, max(float(table.max()) for table in tables) or 1)
    figures = []
    for probe, values in zip(comparison["probes"], tables, strict=True):
        layers = probe["model"]["layer_numbers"]
        errors, directions = (np.array(x)[rows] if x else None for x in (probe["errors"], probe["directions"]))
        cells = head_rows({"label": labels}, values, unit, layers, standard_error=errors, direction=directions)
        figure = label_grid(
            values, labels, unit, rows=cells, limits=limits, layers=layers, directions=directions, errors=errors
        )
        figures.append(figure.update_traces(colorbar=fitted_bar(len(rows)), selector={"type": "heatmap"}))
    return figures


def difference_heatmap(
    comparison: Comparison, heads: HeadComparison, labels: Sequence[str], *, hide_noise: bool
) -> Figure:
    """Without errors, no difference is known to be noise, so none is hidden."""
    rows, unit = list(map(comparison["labels"].index, labels)), f"difference in {comparison['unit']}"
    layers = comparison["probes"][heads["probes"][0]]["model"]["layer_numbers"]
    difference = np.array(heads["difference"])[rows]
    errors, directions = (np.array(x)[rows] if x else None for x in (heads["standard_error"], heads["directions"]))
    beyond = None if errors is None else (np.abs(difference) > (heads["threshold"] or 0) * errors).astype(int)
    cells = head_rows(
        {"label": labels}, difference, unit, layers, standard_error=errors, beyond_noise=beyond, direction=directions
    )
    figure = label_grid(
        np.where(beyond, difference, np.nan) if hide_noise and beyond is not None else difference,
        labels,
        unit,
        rows=cells,
        limits=symmetric_limits(difference),
        key={"grey": "a difference that is not beyond noise"},
        layers=layers,
        errors=errors,
    )
    return figure.update_traces(colorbar=fitted_bar(len(rows)), selector={"type": "heatmap"})


def depth_lines(comparison: Comparison, label: str) -> Figure:
    """A name that is not one of the labels stands for the mean over them."""
    labels = comparison["labels"]
    probes = [probe["name"] for probe in comparison["probes"]]
    depths = [profile["depths"] for profile in comparison["depth"]]
    layers = [probe["model"]["layer_numbers"] for probe in comparison["probes"]]
    unit = comparison["unit"]
    if label in labels:
        shares = [profile["best"][labels.index(label)] for profile in comparison["depth"]]
    else:
        shares = [np.mean(profile["best"], 0).tolist() for profile in comparison["depth"]]
    traces = [
        Scatter(
            x=depths[side],
            y=shares[side],
            customdata=layers[side],
            name=literal(probes[side]),
            mode="lines+markers",
            line={"color": colour, "width": 2, "dash": dash},
            marker={"symbol": symbol, "size": 7},
            hovertemplate="layer %{customdata}: %{y:.3f}<extra></extra>",
        )
        for side, (colour, dash), symbol in zip(range(len(probes)), cycle(LINES), cycle(_SYMBOLS))
    ]
    return themed(
        traces,
        xaxis={"title": "Relative depth", "range": [0, 1]},
        yaxis={"title": f"Best head, {unit}", "rangemode": "tozero"},
        rows=record_rows(
            {"probe": probe, "layer": layer, "relative_depth": depth, "unit": unit, "value": share}
            for side, probe in enumerate(probes)
            for layer, depth, share in zip(layers[side], depths[side], shares[side], strict=True)
        ),
    )


def accuracy_by_label(comparison: Comparison, metric: Metric) -> Figure:
    scores = comparison["accuracy"]
    probes = [probe["name"] for probe in comparison["probes"]]
    labels = [score["label"] or "all words" for score in scores]
    known = [[each for each in score[metric] if each is not None] for score in scores]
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
        for side, (colour, _), symbol in zip(range(len(probes)), cycle(LINES), cycle(_SYMBOLS))
    ]
    return themed(
        traces,
        xaxis=named_axis(labels, tickangle=-45, showgrid=True),
        yaxis={"title": f"{metric.upper()}, %", "range": [-3, 103]},
        shapes=dumbbells((min(each, default=None), max(each, default=None)) for each in known),
        hovermode="x unified",
        rows=record_rows(
            {"probe": probe, "label": label, "words": score["words"][side], metric: score[metric][side]}
            for side, probe in enumerate(probes)
            for label, score in zip(labels, scores, strict=True)
        ),
    )
