"""Mutual-information heatmaps, and one head's densities."""

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.client import Json
from ipbp_dashboard.figures.grids import label_grid, layer_grid
from ipbp_dashboard.figures.theme import BLUE, GREY, MUTED, ORANGE, literal, outline, themed

_VISIBLE_SHARE = 0.002


def label_heatmap(mi: Json, rare: set[str], *, mark: bool, hide_noise: bool) -> Figure:
    labels = [label + " †" * (label in rare) for label in mi["labels"]]
    return label_grid(_values(mi, hide_noise=hide_noise), labels, mi["unit"], mi["selected"] if mark else ())


def layer_map(mi: Json, row: int, layer: int, head: int, *, mark: bool, hide_noise: bool) -> Figure:
    figure = layer_grid(_values(mi, hide_noise=hide_noise)[row], mi["unit"], mi["selected"][row] if mark else ())
    return figure.update_layout(shapes=[outline(head, layer)])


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
