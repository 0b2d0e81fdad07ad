"""This draws each label's layer against its depth in the tree."""

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import DepthPoint
from ipbp_dashboard.charts.exports import record_rows
from ipbp_dashboard.charts.naming import name_sides
from ipbp_dashboard.charts.theme import BLUE, GREY, INK, MUTED, literal, themed


def depth_scatter(points: list[DepthPoint]) -> Figure:
    """Depth is on a square-root axis, because most labels sit near the leaves."""
    sides = _name_sides(points)
    traces = []
    for name, best, colour in (("Other labels", False, GREY), ("Ten best predicted", True, BLUE)):
        group = [point for point in points if point["best_predicted"] == best]
        traces.append(
            Scatter(
                x=[np.sqrt(point["depth"]) for point in group],
                y=[point["layer"] for point in group],
                text=[literal(point["label"]) if point["label"] in sides else "" for point in group],
                textposition=[sides.get(point["label"], "top center") for point in group],
                textfont={"size": 11, "color": INK if best else MUTED},
                customdata=[[literal(point["label"]), point["depth"], point["count"]] for point in group],
                name=name,
                mode="markers+text",
                marker={"color": colour, "size": 10 if best else 7, "symbol": "circle" if best else "circle-open"},
                hovertemplate="<b>%{customdata[0]}</b><br>depth %{customdata[1]:.2f}, layer %{y:.2f}"
                "<br>%{customdata[2]:,} arcs<extra></extra>",
                cliponaxis=False,
            )
        )
    widest = max((point["depth"] for point in points), default=1) ** 0.5
    ticks = [0, 0.1, 0.25, 0.5, 1, 2, 3, 4, 6, 9]
    return themed(
        traces,
        xaxis={
            "title": "Depth: mean height of the dependent, in arcs (square-root scale)",
            "range": [-0.16 * widest, 1.1 * widest],  # room for names beside the outermost points
            "tickvals": np.sqrt(ticks),
            "ticktext": [str(tick) for tick in ticks],
        },
        yaxis={"title": "Mean layer, weighted by mutual information"},
        legend={"traceorder": "reversed"},
        rows=record_rows(points),
    )


def _name_sides(points: list[DepthPoint]) -> dict[str, str]:
    """A label whose name has no room keeps only its tooltip."""
    ordered = sorted(points, key=lambda point: (not point["best_predicted"], -point["count"]))
    names = [point["label"] for point in ordered]
    places = [(np.sqrt(point["depth"]), point["layer"]) for point in ordered]
    sides = name_sides(names, places, np.ptp(places or [(0, 0)], axis=0))
    return {name: side for name, (side, is_clear) in zip(names, sides, strict=True) if is_clear}
