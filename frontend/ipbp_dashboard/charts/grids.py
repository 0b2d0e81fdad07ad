"""These heatmaps have a cell for every head."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from plotly.graph_objects import Figure, Heatmap, Scatter

from ipbp_dashboard.api.types import MutualInformation, StepInformation
from ipbp_dashboard.charts.exports import Key, Rows, Symbol
from ipbp_dashboard.charts.theme import INK, PALE, SCALE, colour_bar, named_axis, themed
from ipbp_dashboard.ui.wording import ARROWS, LOOKS, head_name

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
_MARKED_FROM = 0.7  # of a label's best value. Among thousands of cells, more marks would hide the colours.
_POINTER_WIDTH = 0.015  # of the chart's, unless a cell is narrower
_BRIGHT_FROM = 0.5  # of the colour scale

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
    layers: Sequence[int] | None = None,
    directions: np.ndarray | None = None,
    errors: np.ndarray | None = None,
) -> Figure:
    """Draw `[label][layer][head]`, and dot each label's `marks`. A click gives the head's name as x, the row as y.

    `layers` has the numbers of the table's layers, unless they count from 0. `directions` and `errors` have the shape
    of `values`, and go into each cell's tooltip. A label's strongest cells also get a mark for their direction.
    """
    shown_labels = [marked_if_rare(label, rare) for label in labels]
    layers = layers or range(values.shape[1])
    heads = values.shape[2]
    names = [head_name(*place) for place in (order.heads if order else product(layers, range(heads)))]
    dots = [(head_name(*place), row) for row, places in enumerate(marks) for place in places]
    diverging = limits is not None and limits[0] < 0  # its cells are mostly pale
    # Tick text would stand in for the middle head of each layer in the tooltip, so names go in as text.
    colours, looks, spreads = (x if x is None else in_order(x, order, layers) for x in (values, directions, errors))
    assert colours is not None
    cells = _heatmap(colours, unit, "%{y} · head %{text}", limits, looks, spreads)
    pointers = _pointers(cells, looks, _MARKED_FROM * np.nan_to_num(colours).max(1, keepdims=True), 0.28)
    cells.update(x=names, text=np.tile(names, (len(values), 1)), ygap=0 if diverging else 1)
    axis = {"type": "category", "range": [-0.5, len(names) - 0.5], "showgrid": False, "showspikes": False}
    if order:
        axis |= {"title": order.title, "tickangle": -90}
    else:
        axis |= {
            "title": f"Layer ({heads} heads each)",
            "tickvals": names[heads // 2 :: heads],
            "ticktext": [str(layer) for layer in layers],
            "tickangle": 0,
        }
    rule = {"color": PALE if diverging else "#fff", "width": 1}
    between_layers = [] if order else np.arange(1, len(layers)) * heads - 0.5
    rules = [
        {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": rule} for x in between_layers
    ]
    symbols = _shown_key(key, values, dotted=bool(dots), looks=LOOKS if pointers else {})
    if set(rare) & set(labels):
        symbols["†"] = RARE_MEANING
    return themed(
        [cells, _dots(dots, 3)],
        xaxis=axis,
        yaxis=named_axis(shown_labels, downward=True),
        shapes=[*pointers, *rules],
        # With room enough from the start, plotly does not draw thousands of dots again for each margin that it widens.
        margin={"l": min(_WIDEST_LABEL, 16 + 6 * max(map(len, shown_labels))), "r": 76, "b": 50},
        plot_bgcolor=_HIDDEN,
        rows=rows,
        meta={"key": symbols},
    )


def cell_details(table: MutualInformation | StepInformation, rows: list[int] | int) -> dict[str, Any]:
    """The `directions` and `errors` of some rows, for a grid. Only under `either` do the cells' directions differ."""
    columns = cell_columns(table, rows)
    directions = columns["direction"] if table["orientation"] == "either" else None
    return {"directions": directions, "errors": columns["standard_error"]}


def cell_columns(table: MutualInformation | StepInformation, rows: list[int] | int) -> dict[str, np.ndarray | None]:
    """The same, for its CSV."""
    errors, directions = table["errors"], table["directions"]
    return {
        "standard_error": np.array(errors, dtype=float)[rows] if errors else None,
        "direction": np.array(directions)[rows] if directions else None,
    }


def marked_if_rare(label: str, rare: Collection[str]) -> str:
    return f"{label} †" if label in rare else label


def in_order(values: np.ndarray, order: HeadOrder | None, layers: Sequence[int]) -> np.ndarray:
    """Turn `[label][layer][head]` into the rows and columns of a `label_grid`."""
    if not order:
        return values.reshape(len(values), -1)
    numbers, heads = np.transpose(order.heads)
    return np.asarray(values[:, np.searchsorted(layers, numbers), heads])


def label_grid_height(rows: int, usual: int = _USUAL_HEIGHT) -> int:
    """At this height a row is neither cramped nor stretched. With few rows, it needs `fitted_bar`."""
    bar = _BAR_ABOVE if rows < _FEWEST_ROWS_BESIDE_BAR else 0
    return _MARGINS + bar + rows * int(np.clip(usual // rows, *_ROW_HEIGHTS))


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
    layers: Sequence[int] | None = None,
    directions: np.ndarray | None = None,
    errors: np.ndarray | None = None,
    looks: Mapping[str, str] = LOOKS,
) -> Figure:
    """Draw `[layer][head]`, and dot the `marks`. A click gives the head's name as text. Each cell has its triangle."""
    layers = layers or range(len(values))
    heads = range(values.shape[1])
    names = [[head_name(layer, head) for head in heads] for layer in layers]
    cells = _heatmap(values, unit, "head %{text}", limits, directions, errors, looks).update(text=names, xgap=1, ygap=1)
    # Layers rise up the chart, so a mark's height is negative.
    pointers = _pointers(cells, directions, 0, -0.26)
    return themed(
        [cells, _dots([(head, layers.index(layer)) for layer, head in marks], 6)],
        xaxis=named_axis([str(head) for head in heads], title="Head", tickangle=0),
        yaxis=named_axis([str(layer) for layer in layers], title="Layer"),
        shapes=pointers,
        plot_bgcolor=_HIDDEN,
        rows=rows,
        meta={"key": _shown_key(key, values, dotted=bool(marks), looks=looks if pointers else {})},
    )


def _shown_key(key: Key | None, values: np.ndarray, *, dotted: bool, looks: Mapping[str, str]) -> dict[Symbol, str]:
    """The key has only the symbols that the grid shows."""
    arrows: dict[Symbol, str] = {ARROWS[direction]: meaning for direction, meaning in looks.items()}
    symbols: dict[Symbol, str] = {**arrows, "grey": "no value", **(key or {})}
    shown = {"dot": dotted, "grey": bool(np.isnan(values).any())}
    return {symbol: meaning for symbol, meaning in symbols.items() if shown.get(symbol, True)}


def symmetric_limits(values: np.ndarray) -> Limits:
    """A difference between these limits is drawn with 0 as white."""
    reach = float(np.abs(np.nan_to_num(values)).max()) or 1
    return -reach, reach


def _heatmap(
    values: np.ndarray,
    unit: str,
    where: str,
    limits: Limits | None,
    directions: np.ndarray | None,
    errors: np.ndarray | None,
    looks: Mapping[str, str] = LOOKS,
) -> Heatmap:
    low, high = limits or (0, float(np.nan_to_num(values).max()) or 1)
    lines = []
    if errors is not None:
        lines.append(["" if np.isnan(error) else f"<br>standard error {error:.2g}" for error in errors.flat])
    if directions is not None:
        lines.append([f"<br>{ARROWS[direction]} {looks[direction]}" for direction in directions.flat])
    more = np.array(["".join(cell) for cell in zip(*lines, strict=True)], dtype=object)
    return Heatmap(
        z=values,
        zmin=low,
        zmax=high,
        colorscale=_DIVERGING if low == -high else SCALE,
        colorbar=colour_bar(unit[:1].upper() + unit[1:]),
        hovertext=more.reshape(values.shape) if lines else None,
        hovertemplate=f"{where}<br><b>%{{z:.3~r}}</b> {unit}{'%{hovertext}' if lines else ''}<extra></extra>",
    )


def _pointers(
    cells: Heatmap, directions: np.ndarray | None, least: np.ndarray | float, height: float
) -> list[dict[str, Any]]:
    """A triangle stands at the top of a cell and points up, or at its bottom and points down.

    So its place tells the direction even where a cell is too narrow for its shape. A cell under `least` has none.
    `height` is in cells. The triangles of one colour are one path, for speed.
    """
    if directions is None:
        return []
    values = np.asarray(cells.z)
    marked = (values > 0) & (values >= least)
    bright = values >= _BRIGHT_FROM * cells.zmax
    half = min(0.5, _POINTER_WIDTH * values.shape[1] / 2)

    def triangle(y: int, x: int) -> str:
        step = -height if directions[y, x] == "original" else height
        tip = y + 0.45 * np.sign(step)
        return f"M{x:.2f},{tip:.2f}L{x - half:.2f},{tip - step:.2f}L{x + half:.2f},{tip - step:.2f}Z"

    paths = {
        colour: "".join(triangle(*cell) for cell in np.argwhere(marked & where))
        for colour, where in ((INK, bright), ("rgba(255,255,255,.65)", ~bright))
    }
    return [
        {"type": "path", "name": "directions", "path": path, "fillcolor": colour, "line": {"width": 0}}
        for colour, path in paths.items()
        if path
    ]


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
