"""These draw what switching heads off does to minimal pairs."""

from collections.abc import Sequence
from typing import Any, Literal

from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import ParadigmResult, SwitchedOff
from ipbp_dashboard.charts.exports import interval_cells, listed_heads, record_rows
from ipbp_dashboard.charts.theme import BLUE, GREY, MUTED, ORANGE, literal, themed

PairMeasure = Literal["accuracy", "margin"]

_AXIS_TITLES = {"accuracy": "Accuracy, % of pairs", "margin": "Mean margin, nats"}
_CHANCE = {"accuracy": 50, "margin": 0}
_ORDERS = {
    "attribution": ("Best by attribution", "#0b8a6b"),
    "mi": ("Most readable for {} (MI)", ORANGE),
    "use": ("Most used for {}", BLUE),
}
_PANEL_GAP = 0.03
_HEADS_IN_TOOLTIP = 10


def switch_off_curves(paradigm: ParadigmResult, rows: Sequence[SwitchedOff], measure: PairMeasure) -> Figure:
    """Each order of heads has a panel, with the random heads that match it. Every curve starts with none off."""
    own = sorted((row for row in rows if row["paradigm"] == paradigm["name"]), key=lambda row: row["k"])
    orders = [order for order in _ORDERS if any(row["ranking"] == order for row in own)]
    sizes = sorted({0, *(row["k"] for row in own)})
    width = (1 + _PANEL_GAP) / len(orders)
    traces: list[Scatter] = []
    records: list[dict[str, Any]] = []
    axes = {}
    titles = []
    for panel, order in enumerate(orders):
        title, colour = _ORDERS[order]
        axis = str(panel + 1) if panel else ""
        ranked = _points(paradigm, [row for row in own if row["ranking"] == order], measure)
        random = _points(paradigm, [row for row in own if row["matched_to"] == order], measure)
        traces += _curve(
            random, f"x{axis}", GREY, "dash", name="Matched random heads, of the same layers", showlegend=not panel
        )
        traces += _curve(ranked, f"x{axis}", colour, "solid", name=order, showlegend=False)
        for heads, points in (("ranked", ranked), ("random", random)):
            records += [{"order": order, "chosen": heads, "unit": _AXIS_TITLES[measure], **point} for point in points]
        domain = [panel * width, min(1, (panel + 1) * width - _PANEL_GAP)]
        axes[f"xaxis{axis}"] = {"title": "Heads off", "domain": domain, "anchor": "y", "tickvals": sizes}
        titles.append(_panel_title(title.format(literal(paradigm["label"])), colour, domain[0]))
    chance = {"type": "line", "y0": _CHANCE[measure], "y1": _CHANCE[measure], "xref": "paper", "x0": 0, "x1": 1}
    return themed(
        traces,
        yaxis={"title": _AXIS_TITLES[measure]},
        shapes=[chance | {"line": {"color": MUTED, "width": 1, "dash": "dot"}}],
        annotations=titles,
        legend={"x": 1, "xanchor": "right", "y": 1.09, "itemclick": False, "itemdoubleclick": False},
        margin={"t": 52},
        rows=record_rows(records),
        **axes,
    )


def _points(paradigm: ParadigmResult, rows: list[SwitchedOff], measure: PairMeasure) -> list[dict[str, Any]]:
    def point(
        figures: ParadigmResult | SwitchedOff, heads_off: int, heads: Sequence[tuple[int, int]]
    ) -> dict[str, Any]:
        interval = figures["accuracy_interval"] if measure == "accuracy" else figures["margin_interval"]
        names = listed_heads(heads)
        return {"heads_off": heads_off, "value": figures[measure], **interval_cells(interval), "heads": names}

    # Each pair has random heads of its own, so no one set of them stands for a point.
    later = [point(row, row["k"], () if row["ranking"] == "random" else row["heads"]) for row in rows]
    return [point(paradigm, 0, ()), *later]


def _curve(points: list[dict[str, Any]], axis: str, colour: str, dash: str, **legend: Any) -> list[Scatter]:
    bounded = [point for point in points if point["low"] is not None]
    band = Scatter(
        x=[point["heads_off"] for point in [*bounded, *reversed(bounded)]],
        y=[*(point["low"] for point in bounded), *(point["high"] for point in reversed(bounded))],
        xaxis=axis,
        mode="none",
        fill="toself",
        fillcolor=colour,
        opacity=0.16,
        hoverinfo="skip",
        showlegend=False,
    )
    line = Scatter(
        x=[point["heads_off"] for point in points],
        y=[point["value"] for point in points],
        hovertext=[point["heads"] if point["heads_off"] <= _HEADS_IN_TOOLTIP else "" for point in points],
        xaxis=axis,
        mode="lines+markers",
        line={"color": colour, "dash": dash, "width": 2},
        marker={"size": 7 if dash == "solid" else 5},
        hovertemplate="%{x} off: <b>%{y:.3~r}</b> %{hovertext}<extra></extra>",
        **legend,
    )
    return [band, line]


def _panel_title(text: str, colour: str, x: float) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": x, "y": 1, "xanchor": "left", "yanchor": "bottom"}
    return {"text": f"<b>{text}</b>", "font": {"color": colour, "size": 13}, "showarrow": False, **place}
