"""These draw mutual information for every head, and one head's densities."""

from collections.abc import Sequence

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import Density, MutualInformation
from ipbp_dashboard.charts.exports import Rows, Symbol, grid_rows, head_rows
from ipbp_dashboard.charts.grids import (
    RARE_MEANING,
    HeadOrder,
    cell_columns,
    cell_details,
    fitted_bar,
    in_order,
    label_grid,
    layer_grid,
    marked_if_rare,
)
from ipbp_dashboard.charts.theme import BLUE, GREY, MUTED, ORANGE, literal, outline, themed
from ipbp_dashboard.ui.choices import POOLINGS
from ipbp_dashboard.ui.wording import head_name

_VISIBLE_SHARE = 0.002
_MOSTLY_HIDDEN = 0.5
_SHARE_WIDTH = 56
_DIGIT_SPACE = "\u2007"


def label_heatmap(
    mi: MutualInformation,
    *,
    mark: bool,
    hide_noise: bool,
    labels: Sequence[str] | None = None,
    by_row: bool = False,
    order: HeadOrder | None = None,
) -> Figure:
    """The colours are scaled to the `labels` that are drawn or, `by_row`, to each one's best head."""
    labels = labels or mi["labels"]
    picked = [mi["labels"].index(label) for label in labels]
    values = np.array(mi["values"], dtype=float)[picked]
    layers = mi["layer_numbers"]
    drawn = {}
    colours = values
    if by_row:
        best = np.nan_to_num(values).max((1, 2), keepdims=True)
        colours = drawn["part_of_best_in_row"] = values / np.where(best > 0, best, 1)
    if order:
        columns = np.empty(values.shape[1:], dtype=int)
        numbers, heads = np.transpose(order.heads)
        columns[np.searchsorted(layers, numbers), heads] = np.arange(columns.size)
        drawn["column"] = np.broadcast_to(columns, values.shape)
    key = _key(mi, picked, hide_noise=hide_noise)
    hidden_shares = None if mi["orientation"] == "visible" else mi["hidden_share"]
    if hidden_shares:
        key["%"] = "the share of a label’s arcs that are read from hidden scores"
    if coverage := mi.get("coverage"):
        key["%"] = "coverage, the share of a label’s arcs that have look-alikes"
    figure = label_grid(
        np.where(_within_noise(mi, picked), np.nan, colours) if hide_noise else colours,
        labels,
        "part of the row’s best" if by_row else mi["unit"],
        rows=_rows(mi, picked, **drawn),
        rare=mi["rare"],
        marks=[mi["selected"][row] for row in picked] if mark else (),
        limits=(0, 1) if by_row else None,
        order=order,
        key=key,
        layers=layers,
        **cell_details(mi, picked),
    )
    cells = figure.data[0].update(colorbar=fitted_bar(len(labels)))
    if by_row:
        cells.customdata = in_order(values, order, layers)
        where, part = cells.hovertemplate.removesuffix("<extra></extra>").split("<br>")
        part, details, _ = part.partition("%{hovertext}")
        cells.hovertemplate = f"{where}<br><b>%{{customdata:.3~r}}</b> {mi['unit']}{details}<br>{part}<extra></extra>"
    if shares := hidden_shares or coverage:
        warned = (
            [x >= _MOSTLY_HIDDEN for x in shares]
            if hidden_shares
            else [x in mi.get("cautions", {}) for x in mi["labels"]]
        )
        names = zip(figure.layout.yaxis.ticktext, picked, strict=True)
        figure.update_yaxes(ticktext=[f"{name} {_share_tick(shares[row], warn=warned[row])}" for name, row in names])
        figure.layout.margin.l += _SHARE_WIDTH
        cells.hovertemplate = cells.hovertemplate.replace("%{y}", "%{y} hidden" if hidden_shares else "%{y} covered")
    # A zoomed export's key names grey only if a grey cell is in the picture.
    grey = ["".join(map(str, row)) for row in np.isnan(np.array(cells.z, dtype=float)).astype(int)]
    return figure.update_layout(dragmode="zoom", meta={**figure.layout.meta, "grey": grey})


def layer_map(mi: MutualInformation, row: int, layer: int, head: int, *, mark: bool, hide_noise: bool) -> Figure:
    values = np.array(mi["values"][row], dtype=float)
    key = _key(mi, [row], hide_noise=hide_noise)
    key["frame"] = f"the chosen head, {head_name(layer, head)}"
    if mi["labels"][row] in mi["rare"]:
        key["†"] = RARE_MEANING
    figure = layer_grid(
        np.where(_within_noise(mi, [row])[0], np.nan, values) if hide_noise else values,
        mi["unit"],
        rows=_rows(mi, [row]),
        marks=mi["selected"][row] if mark else (),
        key=key,
        layers=mi["layer_numbers"],
        **cell_details(mi, row),
    )
    return figure.add_shape(outline(head, mi["layer_numbers"].index(layer)))


def density_chart(density: Density) -> Figure:
    """The likelihoods are above and the posterior below, over the scores that occur."""
    grid = np.array(density["grid"])
    curves = [(curve["name"], curve["likelihood"]) for curve in density["curves"] if curve["likelihood"]]
    likelihoods = np.array([likelihood for _, likelihood in curves])
    seen = grid[(likelihoods > _VISIBLE_SHARE * likelihoods.max(1, keepdims=True)).any(0)]
    rare = [density["label"]] if density["rare"] else []
    styles = [(BLUE, "solid"), (ORANGE, "solid"), (GREY, "dot")]
    traces = [
        Scatter(
            x=grid,
            y=likelihood,
            name=literal(marked_if_rare(name, rare)),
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
            "rare": [int(density["rare"])],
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
        meta={"key": {"†": RARE_MEANING} if rare else {}},
    )


def _share_tick(share: float, *, warn: bool) -> str:
    style = f"color:{ORANGE};font-weight:bold" if warn else f"color:{MUTED}"
    return f'<span style="{style}">{share:{_DIGIT_SPACE}>4.0%}</span>'


def _key(mi: MutualInformation, picked: list[int], *, hide_noise: bool) -> dict[Symbol, str]:
    grey = []
    if hide_noise and mi["noise_floor"]:
        grey.append("at or under the noise floor")
    if any(mi["values"][row][0][0] is None for row in picked):
        grey.append("no value")
    pooling = POOLINGS[mi["selected_by"]].lower()
    return {"dot": f"a head that votes for the label in the {pooling} pooling", "grey": ", or ".join(grey)}


def _within_noise(mi: MutualInformation, picked: list[int]) -> np.ndarray:
    """With no noise floor, no cell is within it."""
    floors = np.array(mi["noise_floor"] or [None for _ in mi["labels"]], dtype=float)
    return np.asarray(np.array(mi["values"], dtype=float) <= floors[:, None, None])[picked]


def _rows(mi: MutualInformation, picked: list[int], **more: np.ndarray) -> Rows:
    """A cell that is greyed out as noise keeps its value here, beside the floor that hid it."""
    values = np.array(mi["values"], dtype=float)[picked]
    labels = [mi["labels"][row] for row in picked]
    by_label: dict[str, Sequence[object]] = {"label": labels, "rare": [int(label in mi["rare"]) for label in labels]}
    if floors := mi["noise_floor"]:
        by_label["noise_floor"] = [floors[row] for row in picked]
    if shares := mi["hidden_share"]:
        by_label["hidden_share"] = [shares[row] for row in picked]
    if coverage := mi.get("coverage"):
        by_label["coverage"] = [coverage[row] for row in picked]
    layers = mi["layer_numbers"]
    selected = np.zeros(values.shape, dtype=int)
    for at, row in enumerate(picked):
        for layer, head in mi["selected"][row]:
            selected[at, layers.index(layer), head] = 1
    return head_rows(by_label, values, mi["unit"], layers, **cell_columns(mi, picked), selected=selected, **more)
