"""One look for every chart. The colours stay distinct under the common kinds of colour blindness."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from plotly.graph_objects import Figure

INK, MUTED, GRID = "#1c2430", "#5d6878", "#e8ecf2"
BLUE, ORANGE, GREY, PALE = "#2456a6", "#d2600f", "#7d8898", "#c3cad5"
SCALE = "Viridis"
LINES = [(BLUE, "solid"), (ORANGE, "solid"), ("#0b8a6b", "dash"), ("#a8488f", "dashdot"), (INK, "dot")]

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


def themed(traces: Sequence[Any], **layout: Any) -> Figure:
    """`meta` in the layout tells `assets/export.js` what to call the columns that no axis title names."""
    return Figure(list(traces), {"template": {"layout": _LAYOUT}, **layout})


def literal(text: str) -> str:
    """Plotly reads tags and entities in text, and a user's words and labels must stay as typed."""
    return escape(text, quote=False)


def named_axis(names: Sequence[str], *, downward: bool = False, **more: Any) -> dict[str, Any]:
    """Positions with names as tick text, because plotly would merge categories that repeat."""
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
    """A frame around one heatmap cell."""
    return {
        "type": "rect",
        "x0": x - 0.5,
        "x1": x + 0.5,
        "y0": y - 0.5,
        "y1": y + 0.5,
        "line": {"color": "#ff5c39", "width": 2, "dash": dash},
    }


def dumbbells(ends: Iterable[Sequence[float]]) -> list[dict[str, Any]]:
    """A stem between the two values at each position."""
    stem = {"type": "line", "layer": "below", "line": {"color": PALE, "width": 2}}
    return [stem | {"x0": x, "x1": x, "y0": one, "y1": other} for x, (one, other) in enumerate(ends)]
