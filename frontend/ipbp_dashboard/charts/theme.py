"""Every chart has the same look. The colours stay distinct under the common kinds of colour blindness."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from plotly.graph_objects import Figure
from plotly.io.json import to_json_plotly

from ipbp_dashboard.charts.exports import Rows

INK = "#1c2430"
MUTED = "#5d6878"
GRID = "#e8ecf2"
BLUE = "#2456a6"
ORANGE = "#d2600f"
GREEN = "#0b8a6b"
GREY = "#7d8898"
PALE = "#c3cad5"
SCALE = "Viridis"
LINES = [(BLUE, "solid"), (ORANGE, "solid"), (GREEN, "dash"), ("#a8488f", "dashdot"), (INK, "dot")]

_AXIS = {
    "gridcolor": GRID,
    "zeroline": False,
    "automargin": True,
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 8},
    "tickfont": {"size": 11},
}
_LAYOUT = {
    "font": {"family": "system-ui, 'Segoe UI', 'Noto Sans', Helvetica, Arial, sans-serif", "size": 12, "color": INK},
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    "paper_bgcolor": "#fff",
    "plot_bgcolor": "#fff",
    "xaxis": _AXIS,
    "yaxis": _AXIS,
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "hoverlabel": {"bgcolor": "#fff", "bordercolor": PALE, "font": {"color": INK}},
}


def themed(traces: Sequence[Any], *, rows: Rows, meta: Mapping[str, object] | None = None, **layout: Any) -> Figure:
    """`rows` become the chart's CSV, so their text is plain and not `literal`. `meta` is for other scripts to read."""
    # Plotly and Dash copy and compare a layout many times, which is quick for one text and slow for 100,000 numbers.
    carried = {"columns": to_json_plotly(rows), **(meta or {})}
    # A chart is zoomed only where its page keeps the zoom in the address.
    return Figure(list(traces), {"template": {"layout": _LAYOUT}, "meta": carried, "dragmode": False, **layout})


def literal(text: str) -> str:
    """Plotly reads tags and entities in text, and a user's words and labels must stay as typed."""
    return escape(text, quote=False)


def named_axis(names: Sequence[str], *, downward: bool = False, **more: Any) -> dict[str, Any]:
    """The names are tick text at numbered positions, because plotly would merge categories that repeat."""
    ends = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name) for name in names],
        "range": ends[::-1] if downward else ends,
        "showgrid": False,
        **more,
    }


def colour_bar(title: str, **more: Any) -> dict[str, Any]:
    text = {"text": title, "side": "right", "font": {"size": 11, "color": MUTED}}
    return {"title": text, "thickness": 10, "outlinewidth": 0, "tickfont": {"size": 10}, "xpad": 4, **more}


def outline(x: float, y: float, dash: str = "solid") -> dict[str, Any]:
    """Frame one heatmap cell."""
    return {
        "type": "rect",
        "x0": x - 0.5,
        "x1": x + 0.5,
        "y0": y - 0.5,
        "y1": y + 0.5,
        "line": {"color": "#ff5c39", "width": 2, "dash": dash},
    }


def error_bars(
    values: Sequence[float | None], intervals: Sequence[Sequence[float] | None], **style: Any
) -> dict[str, Any]:
    """A value with no interval gets a bar of no length."""
    centres = np.array(values, dtype=float)
    ends = [interval or (centre, centre) for centre, interval in zip(centres, intervals, strict=True)]
    low, high = np.reshape(ends, (-1, 2)).T
    return {"array": high - centres, "arrayminus": centres - low, **style}


def dumbbells(ends: Iterable[Sequence[float | None]]) -> list[dict[str, Any]]:
    """Draw a stem between the two values at each position."""
    stem = {"type": "line", "layer": "below", "line": {"color": PALE, "width": 2}}
    return [stem | {"x0": x, "x1": x, "y0": one, "y1": other} for x, (one, other) in enumerate(ends)]
