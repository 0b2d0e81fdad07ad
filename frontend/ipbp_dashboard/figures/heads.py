"""Mutual-information heatmaps, and one head's densities."""

from typing import Any

import numpy as np
from plotly.graph_objects import Figure, Heatmap, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.theme import (
    BLUE,
    GREY,
    MUTED,
    ORANGE,
    SCALE,
    colour_bar,
    literal,
    named_axis,
    outline,
    themed,
)
from ipbp_dashboard.wording import head_name

_HIDDEN = "#5b5e66"  # dark, so that noise is never taken for a bright cell
_VISIBLE_SHARE = 0.002


def label_heatmap(mi: Json, rare: set[str], *, mark: bool, hide_noise: bool) -> Figure:
    """Labels by heads. A click gives the head's name as x, and the label's row as y."""
    values = _values(mi, hide_noise=hide_noise)
    _, layers, heads = values.shape
    names = [head_name(layer, head) for layer in range(layers) for head in range(heads)]
    marks = [(names[layer * heads + head], row) for row, chosen in enumerate(mi["selected"]) for layer, head in chosen]
    return themed(
        [
            _heatmap(values.reshape(len(values), -1), mi["unit"], "%{y} · head %{x}", x=names, ygap=1),
            _dots(marks if mark else [], 3),
        ],
        xaxis={
            "type": "category",
            "tickvals": names[heads // 2 :: heads],
            "ticktext": [str(layer) for layer in range(layers)],
            "tickangle": 0,
            "range": [-0.5, len(names) - 0.5],
            "title": f"Layer ({heads} heads each)",
            "showgrid": False,
            "showspikes": False,
        },
        yaxis=named_axis([label + " †" * (label in rare) for label in mi["labels"]], downward=True),
        shapes=[
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": {"color": "#fff", "width": 1}}
            for x in np.arange(1, layers) * heads - 0.5
        ],
        plot_bgcolor=_HIDDEN,
    ).update_traces(
        # Tick text would stand in for the middle head of each layer in the tooltip, so names go in as text.
        text=[names] * len(values),
        hovertemplate=f"%{{y}} · head %{{text}}<br><b>%{{z:.3~r}}</b> {mi['unit']}<extra></extra>",
        selector={"type": "heatmap"},
    )


def layer_map(mi: Json, row: int, layer: int, head: int, *, mark: bool, hide_noise: bool) -> Figure:
    values = _values(mi, hide_noise=hide_noise)[row]
    return themed(
        [
            _heatmap(values, mi["unit"], "head %{y}.%{x}", xgap=1, ygap=1),
            _dots([(x, y) for y, x in mi["selected"][row]] if mark else [], 6),
        ],
        xaxis=named_axis([str(x) for x in range(values.shape[1])], title="Head", tickangle=0),
        yaxis=named_axis([str(y) for y in range(values.shape[0])], title="Layer"),
        shapes=[outline(head, layer)],
        plot_bgcolor=_HIDDEN,
        dragmode=False,
    )


def density_chart(density: Json) -> Figure:
    """Likelihoods above and the posterior below, over the scores that occur."""
    grid, curves = np.array(density["grid"]), [curve for curve in density["curves"] if curve["likelihood"]]
    seen = grid[np.any([np.array(c["likelihood"]) > _VISIBLE_SHARE * max(c["likelihood"]) for c in curves], axis=0)]
    styles = [(BLUE, "solid"), (ORANGE, "solid"), (GREY, "dot")]
    traces = [
        Scatter(
            x=grid,
            y=curve["likelihood"],
            name=literal(curve["name"]),
            line={"color": colour, "dash": dash, "width": 2},
            fill="tozeroy" if colour == BLUE else None,
            fillcolor="rgba(36,86,166,.12)",
            hovertemplate="%{y:.3f}",
        )
        for curve, (colour, dash) in zip(curves, styles, strict=False)
    ]
    posterior = Scatter(
        x=grid,
        y=density["posterior"],
        yaxis="y2",
        name="posterior",
        showlegend=False,
        line={"color": BLUE, "width": 2},
        hovertemplate="%{y:.3f}",
    )
    prior = Scatter(
        x=seen[[0, -1]],
        y=[density["prior"]] * 2,
        yaxis="y2",
        mode="lines",
        showlegend=False,
        hoverinfo="skip",
        line={"color": MUTED, "width": 1, "dash": "dash"},
    )
    shown = np.array(density["posterior"])[(grid >= seen[0]) & (grid <= seen[-1])]
    return themed(
        [*traces, posterior, prior],
        xaxis={
            "title": "Attention score, before softmax",
            "anchor": "y2",
            "range": seen[[0, -1]],
            "hoverformat": ".2f",
        },
        yaxis={"title": "Density", "domain": [0.43, 1], "rangemode": "tozero"},
        yaxis2={
            "title": "P(label | score)",
            "domain": [0, 0.35],
            "range": [0, 1.08 * max(shown.max(), density["prior"])],
        },
        hovermode="x unified",
    )


def _values(mi: Json, *, hide_noise: bool) -> np.ndarray:
    values = np.array(mi["values"], dtype=float)
    if hide_noise and mi["noise_floor"]:
        values[values <= np.array(mi["noise_floor"], dtype=float)[:, None, None]] = np.nan
    return values


def _heatmap(values: np.ndarray, unit: str, where: str, **more: Any) -> Heatmap:
    return Heatmap(
        z=values,
        zmin=0,
        zmax=float(np.nan_to_num(values).max()) or 1,
        colorscale=SCALE,
        colorbar=colour_bar(unit.capitalize()),
        hovertemplate=f"{where}<br><b>%{{z:.3~r}}</b> {unit}<extra></extra>",
        **more,
    )


def _dots(cells: list[tuple[Any, int]], size: int) -> Scatter:
    return Scatter(
        x=[x for x, _ in cells],
        y=[y for _, y in cells],
        mode="markers",
        marker={"size": size, "color": "#fff", "line": {"color": "#1c2430", "width": size / 8}},
        hoverinfo="skip",
        showlegend=False,
    )
