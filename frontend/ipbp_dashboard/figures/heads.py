"""These draw mutual information for every head, and one head's densities."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api_types import Density, MutualInformation
from ipbp_dashboard.figures.grids import label_grid, layer_grid
from ipbp_dashboard.figures.rows import Rows, grid_rows, head_rows
from ipbp_dashboard.figures.theme import BLUE, GREY, MUTED, ORANGE, literal, outline, themed

_VISIBLE_SHARE = 0.002
_MOSTLY_HIDDEN = 0.5
_SHARE_WIDTH = 56
_DIGIT_SPACE = "\u2007"


def label_heatmap(mi: MutualInformation, rare: set[str], *, mark: bool, hide_noise: bool) -> Figure:
    values = np.array(mi["values"], dtype=float)
    figure = label_grid(
        _above_noise(mi, values) if hide_noise else values,
        mi["labels"],
        mi["unit"],
        rows=_rows(mi, values, slice(None)),
        rare=rare,
        marks=mi["selected"] if mark else (),
    )
    if mi["hidden_share"] and mi["orientation"] != "visible":
        names = zip(figure.layout.yaxis.ticktext, mi["hidden_share"], strict=True)
        figure.update_yaxes(
            ticktext=[f"{name} {_share_tick(share)}" for name, share in names],
            title="% read from hidden scores",
        )
        figure.layout.margin.l += _SHARE_WIDTH
        figure.data[0].hovertemplate = figure.data[0].hovertemplate.replace("%{y}", "%{y} hidden")
    return figure


def layer_map(mi: MutualInformation, row: int, layer: int, head: int, *, mark: bool, hide_noise: bool) -> Figure:
    values = np.array(mi["values"], dtype=float)
    shown = _above_noise(mi, values) if hide_noise else values
    rows = _rows(mi, values, slice(row, row + 1))
    figure = layer_grid(shown[row], mi["unit"], rows=rows, marks=mi["selected"][row] if mark else ())
    return figure.update_layout(shapes=[outline(head, layer)])


def density_chart(density: Density) -> Figure:
    """The likelihoods are above and the posterior below, over the scores that occur."""
    grid = np.array(density["grid"])
    curves = [(curve["name"], curve["likelihood"]) for curve in density["curves"] if curve["likelihood"]]
    likelihoods = np.array([likelihood for _, likelihood in curves])
    seen = grid[(likelihoods > _VISIBLE_SHARE * likelihoods.max(1, keepdims=True)).any(0)]
    styles = [(BLUE, "solid"), (ORANGE, "solid"), (GREY, "dot")]
    traces = [
        Scatter(
            x=grid,
            y=likelihood,
            name=literal(name),
            line={"color": colour, "dash": dash, "width": 2},
            fill="tozeroy" if colour == BLUE else None,
            fillcolor="rgba(36,86,166,.12)",
            hovertemplate="%{y:.3f}",
        )
        for (name, likelihood), (colour, dash) in zip(curves, styles, strict=False)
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
    rows = grid_rows(
        {
            "label": [density["label"]],
            "layer": [density["layer"]],
            "head": [density["head"]],
            "prior": [density["prior"]],
        },
        {"class": [name for name, _ in curves]},
        {"score": density["grid"], "posterior": density["posterior"]},
        density=likelihoods,
    )
    return themed(
        [*traces, posterior, prior],
        rows=rows,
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


def _share_tick(share: float) -> str:
    style = f"color:{ORANGE};font-weight:bold" if share >= _MOSTLY_HIDDEN else f"color:{MUTED}"
    return f'<span style="{style}">{share:{_DIGIT_SPACE}>4.0%}</span>'


def _above_noise(mi: MutualInformation, values: np.ndarray) -> np.ndarray:
    if not mi["noise_floor"]:
        return values
    floors = np.array(mi["noise_floor"], dtype=float)[:, None, None]
    return np.where(values <= floors, np.nan, values)


def _rows(mi: MutualInformation, values: np.ndarray, labels: slice) -> Rows:
    """A cell that is greyed out as noise keeps its value here, beside the floor that hid it."""
    by_label: dict[str, Sequence[object]] = {"label": mi["labels"][labels]}
    if mi["noise_floor"]:
        by_label["noise_floor"] = mi["noise_floor"][labels]
    if mi["hidden_share"]:
        by_label["hidden_share"] = mi["hidden_share"][labels]
    selected = np.zeros(values.shape, dtype=int)
    for row, places in enumerate(mi["selected"]):
        for layer, head in places:
            selected[row, layer, head] = 1
    return head_rows(by_label, values[labels], mi["unit"], selected=selected[labels])
