"""These draw what a model uses, beside and against what can be read from its heads."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import LabelUse, MutualInformation, UseStudy
from ipbp_dashboard.charts.exports import Axis, grid_rows, head_rows
from ipbp_dashboard.charts.grids import RARE_BELOW, RARE_MEANING, cell_columns, cell_details, label_grid
from ipbp_dashboard.charts.naming import name_sides
from ipbp_dashboard.charts.theme import BLUE, GREY, INK, ORANGE, themed
from ipbp_dashboard.ui.wording import format_nats, format_number, head_name, power_of_ten

UseTable = Literal["arcs", "control", "excess"]
Place = tuple[int, int]

UNIT = "nats per arc"
_LEAST_DECADES = 3
_CHOSEN = "#ff5c39"


def use_heatmap(study: UseStudy, labels: Sequence[str], table: UseTable) -> Figure:
    """Colour is the number of powers of ten above a floor. The arcs and their matched pairs have the same scale."""
    shown = [study["labels"].index(label) for label in labels]
    arcs = np.array(study["values"], dtype=float)[shown]
    control = np.array(study["matched"], dtype=float)[shown]
    values = {"arcs": arcs, "control": control, "excess": arcs - control}[table]
    signed = table == "excess"
    floor, reach = _log_scale(values if signed else np.array([arcs, control]))
    colours = np.sign(values) * (np.log10(np.maximum(np.abs(values), 10.0**floor)) - floor)

    ticks = {step: power_of_ten(floor + step) for step in range(1, int(reach) + 1)}
    if signed:
        ticks |= {-step: f"−{text}" for step, text in ticks.items()}
    ticks[0] = "≈ 0" if signed else f"≤ {power_of_ten(floor)}"
    by_label = {"label": labels, "arcs": [study["arcs"][row] for row in shown]}
    layers = study["model"]["layer_numbers"]
    figure = label_grid(
        colours,
        labels,
        f"{UNIT}, log scale",
        rows=head_rows(by_label, values, UNIT, layers),
        layers=layers,
        rare=rare_labels(study),
        limits=(-reach if signed else 0, reach),
    )
    figure.data[0].update(
        hovertext=[[format_nats(value) for value in row.ravel()] for row in values],
        hovertemplate=f"%{{y}} · head %{{text}}<br><b>%{{hovertext}}</b> {UNIT}<extra></extra>",
        colorbar={"tickvals": list(ticks), "ticktext": list(ticks.values())},
    )
    return _aligned(figure)


def information_heatmap(mi: MutualInformation, study: UseStudy, labels: Sequence[str]) -> Figure:
    """It has the axes of `use_heatmap`."""
    picked = [mi["labels"].index(label) for label in labels]
    values = np.array(mi["values"], dtype=float)[picked]
    layers = mi["layer_numbers"]
    rare = rare_labels(study) | set(mi["rare"])
    by_label: Axis = {"label": labels, "rare": [int(label in rare) for label in labels]}
    rows = head_rows(by_label, values, mi["unit"], layers, **cell_columns(mi, picked))
    details = cell_details(mi, picked)
    return _aligned(label_grid(values, labels, mi["unit"], rows=rows, rare=rare, layers=layers, **details))


def frame_cell(figure: Figure, row: int, column: int) -> Figure:
    """With many heads a cell is only a few pixels wide, so its frame stands a little outside it."""
    line = {"color": _CHOSEN, "width": 2}
    half = 0.5 + len(figure.data[0].x) / 300
    meta = figure.layout.meta
    framed = Figure(figure).update_layout(meta={**meta, "key": {**meta["key"], "frame": "the chosen cell"}})
    return framed.add_shape(type="rect", x0=column - half, x1=column + half, y0=row - 0.55, y1=row + 0.55, line=line)


def read_against_used_scatter(mi: MutualInformation, study: UseStudy, label: LabelUse, chosen: Place) -> Figure:
    """Each point carries its head's name. A use of 0 has no place on a log axis, so it is drawn at the bottom."""
    row = mi["labels"].index(label["label"])
    read = np.array(mi["values"][row], dtype=float).ravel()
    used = np.array(study["values"][study["labels"].index(label["label"])]).ravel()
    layers, heads = mi["layer_numbers"], range(len(mi["values"][row][0]))
    at = {place: index for index, place in enumerate(product(layers, heads))}
    drawn = np.maximum(used, min(used[used > 0], default=1e-9))
    readable = [(layer, head) for layer, head in label["most_readable"]]
    most_used = [(layer, head) for layer, head in label["most_used"]]
    named = list(dict.fromkeys([*most_used, *readable]))
    sides = _name_sides(np.nan_to_num(read), np.log10(drawn), {place: at[place] for place in named})

    def points(name: str, places: list[Place], **marker: Any) -> Scatter:
        return Scatter(
            x=[float(read[at[place]]) for place in places],
            y=[float(drawn[at[place]]) for place in places],
            customdata=[head_name(*place) for place in places],
            hovertext=[format_nats(used[at[place]]) for place in places],
            text=[head_name(*place) if place in sides else "" for place in places],
            textposition=[sides.get(place, "top center") for place in places],
            textfont={"size": 11, "color": marker["color"]},
            name=name,
            mode="markers+text",
            marker=marker,
            hovertemplate=f"<b>Head %{{customdata}}</b><br>read: %{{x:.3~r}} {mi['unit']}"
            f"<br>used: %{{hovertext}} {UNIT}<extra></extra>",
            cliponaxis=False,
        )

    others = [place for place in at if place not in named]
    ring = points("Chosen", [chosen], color=_CHOSEN, size=15, symbol="circle-open", line={"width": 2})
    traces = [
        points("Other heads", others, color=GREY, size=6, opacity=0.55).update(showlegend=False),
        points("Most used", [x for x in most_used if x not in readable], color=BLUE, size=10),
        points("Most readable", [x for x in readable if x not in most_used], color=ORANGE, size=10, symbol="diamond"),
        points("Both", [x for x in most_used if x in readable], color=INK, size=12, symbol="star"),
        ring.update(mode="markers", showlegend=False),
    ]
    rho = {"text": f"<b>ρ = {format_number(label['rho'], 2)}</b>", "font": {"size": 15}, "showarrow": False}
    tick_step = 1 if np.ptp(np.log10(drawn)) > 2 else None
    return themed(
        traces,
        xaxis={"title": f"Read: mutual information, {mi['unit']}"},
        yaxis={"title": f"Used: {UNIT}, log scale", "type": "log", "dtick": tick_step, "exponentformat": "power"},
        annotations=[rho | {"xref": "paper", "yref": "paper", "x": 1, "y": 0}],
        legend={"itemclick": False, "itemdoubleclick": False},
        margin={"t": 30, "r": 20},
        meta={"key": {"†": RARE_MEANING} if label["label"] in rare_labels(study) else {}},
        rows=grid_rows(
            {"label": [label["label"]]},
            {"layer": layers},
            {"head": heads},
            information_share_of_entropy=read,
            use_nats_per_arc=used,
        ),
    )


def _log_scale(values: np.ndarray) -> tuple[int, float]:
    """Give the floor's exponent, and the powers of ten from there to the top. The median lies above the floor."""
    sizes = np.abs(values)[np.abs(values) > 0]
    if not sizes.size:
        return -_LEAST_DECADES, _LEAST_DECADES
    top = float(np.log10(sizes.max()))
    floor = min(round(top) - _LEAST_DECADES, int(np.floor(np.log10(np.median(sizes)))))
    return floor, top - floor


def rare_labels(study: UseStudy) -> set[str]:
    return {label for label, arcs in zip(study["labels"], study["arcs"], strict=True) if arcs < RARE_BELOW}


def _aligned(figure: Figure) -> Figure:
    """The two maps' colour bars differ in width, and their columns must still line up."""
    return figure.update_layout(margin={"r": 84})


def _name_sides(x: np.ndarray, y: np.ndarray, places: dict[Place, int]) -> dict[Place, str]:
    """Each head maps to its index in `x` and `y`."""
    names = [head_name(*place) for place in places]
    sides = name_sides(names, [(x[at], y[at]) for at in places.values()], [np.ptp(x), np.ptp(y)])
    return {place: side for place, (side, _) in zip(places, sides, strict=True)}
