"""These heatmaps have a cell for every head."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from plotly.graph_objects import Figure, Heatmap, Scatter

from ipbp_dashboard.charts.exports import Key, Rows, Symbol
from ipbp_dashboard.charts.theme import PALE, SCALE, colour_bar, named_axis, themed
from ipbp_dashboard.ui.wording import head_name

RARE_BELOW = 20
RARE_MEANING = f"under {RARE_BELOW} examples, so unreliable"
_HIDDEN = "#5b5e66"  # dark, so that a hidden cell is never taken for a bright one
_WIDEST_LABEL = 140
_DIVERGING = [[0, "#8c3a00"], [0.25, "#f0a15f"], [0.5, "#f7f7f7"], [0.75, "#7fa6db"], [1, "#12305f"]]
_MARGINS = 70
_USUAL_HEIGHT = 500
_ROW_HEIGHTS = (16, 28)
_FEWEST_ROWS_BESIDE_BAR = 5
_BAR_ABOVE = 60

Limits = tuple[float, float]


class HeadOrder(NamedTuple):
    title: str
    heads: Sequence[Sequence[int]]


def label_grid(
    values: np.ndarray,
    labels: Sequence[str],
    unit: str,
    *,
    rows: Rows,
    rare: Collection[str] = (),
    marks: Sequence[Sequence[Sequence[int]]] = (),
    limits: Limits | None = None,
    order: HeadOrder | None = None,
    key: Key | None = None,
) -> Figure:
    """Draw `[label][layer][head]`, and dot each label's `marks`. A click gives the head's name as x, the row as y."""
    shown_labels = [marked_if_rare(label, rare) for label in labels]
    _, layers, heads = values.shape
    names = [head_name(*place) for place in (order.heads if order else np.ndindex(layers, heads))]
    dots = [(head_name(*place), row) for row, places in enumerate(marks) for place in places]
    diverging = limits is not None and limits[0] < 0  # its cells are mostly pale
    # Tick text would stand in for the middle head of each layer in the tooltip, so names go in as text.
    cells = _heatmap(in_order(values, order), unit, "%{y} · head %{text}", limits)
    cells.update(x=names, text=np.tile(names, (len(values), 1)), ygap=0 if diverging else 1)
    axis = {"type": "category", "range": [-0.5, len(names) - 0.5], "showgrid": False, "showspikes": False}
    if order:
        axis |= {"title": order.title, "tickangle": -90}
    else:
        axis |= {
            "title": f"Layer ({heads} heads each)",
            "tickvals": names[heads // 2 :: heads],
            "ticktext": [str(layer) for layer in range(layers)],
            "tickangle": 0,
        }
    rule = {"color": PALE if diverging else "#fff", "width": 1}
    between_layers = [] if order else np.arange(1, layers) * heads - 0.5
    symbols = _shown_key(key, values, dotted=bool(dots))
    if set(rare) & set(labels):
        symbols["†"] = RARE_MEANING
    return themed(
        [cells, _dots(dots, 3)],
        xaxis=axis,
        yaxis=named_axis(shown_labels, downward=True),
        shapes=[
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": rule} for x in between_layers
        ],
        # With room enough from the start, plotly does not draw thousands of dots again for each margin that it widens.
        margin={"l": min(_WIDEST_LABEL, 16 + 6 * max(map(len, shown_labels))), "r": 76, "b": 50},
        plot_bgcolor=_HIDDEN,
        rows=rows,
        meta={"key": symbols},
    )


def marked_if_rare(label: str, rare: Collection[str]) -> str:
    return f"{label} †" if label in rare else label


def in_order(values: np.ndarray, order: HeadOrder | None) -> np.ndarray:
    """Turn `[label][layer][head]` into the rows and columns of a `label_grid`."""
    if not order:
        return values.reshape(len(values), -1)
    layers, heads = np.transpose(order.heads)
    return np.asarray(values[:, layers, heads])


def label_grid_height(rows: int) -> int:
    """At this height a row is neither cramped nor stretched. With few rows, it needs `fitted_bar`."""
    bar = _BAR_ABOVE if rows < _FEWEST_ROWS_BESIDE_BAR else 0
    return _MARGINS + bar + rows * int(np.clip(_USUAL_HEIGHT // rows, *_ROW_HEIGHTS))


def fitted_bar(rows: int) -> dict[str, Any]:
    """Beside only a few rows a colour bar would be too short to read, so these settings put it above them."""
    if rows >= _FEWEST_ROWS_BESIDE_BAR:
        return {}
    return {"orientation": "h", "title": {"side": "top"}, "len": 0.5, "x": 0, "xanchor": "left", "y": 1}


def layer_grid(
    values: np.ndarray,
    unit: str,
    *,
    rows: Rows,
    marks: Sequence[Sequence[int]] = (),
    limits: Limits | None = None,
    key: Key | None = None,
) -> Figure:
    """Draw `[layer][head]`, and dot the `marks`."""
    cells = _heatmap(values, unit, "head %{y}.%{x}", limits).update(xgap=1, ygap=1)
    return themed(
        [cells, _dots([(head, layer) for layer, head in marks], 6)],
        xaxis=named_axis([str(x) for x in range(values.shape[1])], title="Head", tickangle=0),
        yaxis=named_axis([str(y) for y in range(values.shape[0])], title="Layer"),
        plot_bgcolor=_HIDDEN,
        rows=rows,
        meta={"key": _shown_key(key, values, dotted=bool(marks))},
    )


def _shown_key(key: Key | None, values: np.ndarray, *, dotted: bool) -> dict[Symbol, str]:
    """The key has only the symbols that the grid shows."""
    symbols: dict[Symbol, str] = {"grey": "no value", **(key or {})}
    shown = {"dot": dotted, "grey": bool(np.isnan(values).any())}
    return {symbol: meaning for symbol, meaning in symbols.items() if shown.get(symbol, True)}


def symmetric_limits(values: np.ndarray) -> Limits:
    """A difference between these limits is drawn with 0 as white."""
    reach = float(np.abs(np.nan_to_num(values)).max()) or 1
    return -reach, reach


def _heatmap(values: np.ndarray, unit: str, where: str, limits: Limits | None) -> Heatmap:
    low, high = limits or (0, float(np.nan_to_num(values).max()) or 1)
    return Heatmap(
        z=values,
        zmin=low,
        zmax=high,
        colorscale=_DIVERGING if low == -high else SCALE,
        colorbar=colour_bar(unit[:1].upper() + unit[1:]),
        hovertemplate=f"{where}<br><b>%{{z:.3~r}}</b> {unit}<extra></extra>",
    )


def _dots(cells: list[tuple[Any, int]], size: int) -> Scatter:
    return Scatter(
        x=[x for x, _ in cells],
        y=[y for _, y in cells],
        name="marked",
        mode="markers",
        marker={"size": size, "color": "#fff", "line": {"color": "#1c2430", "width": size / 8}},
        hoverinfo="skip",
        showlegend=False,
    )
