"""These draw a probe's accuracy when it reads only some heads: by their number, and by layer."""

from collections.abc import Sequence
from typing import Any

from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import CurvePoint, LayerPoint, ReferencePoint, SufficientStudy
from ipbp_dashboard.charts.exports import interval_cells, made_with, record_rows
from ipbp_dashboard.charts.theme import BLUE, GREY, INK, MUTED, ORANGE, error_bars, themed
from ipbp_dashboard.ui.choices import Metric
from ipbp_dashboard.ui.scores import interval_of

# Each line has its name, its colour, its dashes and its marker.
_LINES = {
    "greedy": ("Greedy order", BLUE, "solid", "circle"),
    "mi": ("Best by MI", ORANGE, "solid", "square"),
    "random": ("Random", GREY, "dash", "diamond"),
    "up-to": ("All layers up to it", BLUE, "solid", "circle"),
    "alone": ("The layer alone", ORANGE, "solid", "square"),
}
_REFERENCES = {
    "whole-probe": ("Whole probe", INK, "solid"),
    "all-heads": ("All heads, no summaries", MUTED, "dashdot"),
    "position": ("Position only", MUTED, "dot"),
}


def by_number_of_heads(study: SufficientStudy, metric: Metric) -> Figure:
    records = [_record(point["ranking"], point, metric, heads=point["k"]) for point in study["curve"]]
    sizes = sorted({point["k"] for point in study["curve"]})
    axis = {"title": "Heads that the probe reads (log scale)", "type": "log", "tickvals": sizes}
    return _chart(study, metric, records, "heads", axis)


def by_layer(study: SufficientStudy, metric: Metric) -> Figure:
    records = [_record(x["span"], x, metric, heads=x["k"], layer=x["layer"]) for x in study["layers"]]
    axis = {"title": "Layer", "tickvals": study["model"]["layer_numbers"]}
    return _chart(study, metric, records, "layer", axis)


def _record(
    choice: str, point: CurvePoint | LayerPoint | ReferencePoint, metric: Metric, **place: int | None
) -> dict[str, Any]:
    return {"choice": choice, **place, metric: point[metric], **interval_cells(interval_of(point, metric))}


def _chart(
    study: SufficientStudy, metric: Metric, records: list[dict[str, Any]], along: str, axis: dict[str, Any]
) -> Figure:
    traces = [
        _line(choice, own, along, metric)
        for choice in _LINES
        if (own := [record for record in records if record["choice"] == choice])
    ]
    ends = [end(record[along] for record in records) for end in (min, max)]
    scores: dict[str, float] = {point["name"]: point[metric] for point in study["references"]}
    traces += [_level(name, scores[name], ends) for name in _REFERENCES]
    nowhere = dict.fromkeys(("heads", along))
    references = [_record(point["name"], point, metric, **nowhere) for point in study["references"]]
    figure = themed(
        traces, xaxis=axis, yaxis={"title": f"{metric.upper()}, %"}, rows=record_rows([*records, *references])
    )
    return made_with(figure, pooling="joint", **study["settings"], treebank=study["treebank"]["name"], metric=metric)


def _line(choice: str, records: Sequence[dict[str, Any]], along: str, metric: Metric) -> Scatter:
    name, colour, dash, symbol = _LINES[choice]
    values = [record[metric] for record in records]
    intervals = [None if record["low"] is None else (record["low"], record["high"]) for record in records]
    return Scatter(
        x=[record[along] for record in records],
        y=values,
        customdata=[record["heads"] for record in records],
        error_y=error_bars(values, intervals, thickness=1, width=3),
        name=name,
        mode="lines+markers",
        line={"color": colour, "dash": dash, "width": 2},
        marker={"symbol": symbol, "size": 7},
        hovertemplate=f"{name}<br><b>%{{y:.1f}}</b> {metric.upper()}, heads read: %{{customdata}}<extra></extra>",
    )


def _level(reference: str, value: float, ends: list[int]) -> Scatter:
    name, colour, dash = _REFERENCES[reference]
    line = {"color": colour, "dash": dash, "width": 1}
    return Scatter(x=ends, y=[value, value], name=f"{name}: {value:.1f}", mode="lines", line=line, hoverinfo="skip")
