"""These draw an answer's map of heads, and one head's two densities."""

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import Answer
from ipbp_dashboard.charts.exports import grid_rows, head_rows
from ipbp_dashboard.charts.grids import layer_grid
from ipbp_dashboard.charts.theme import BLUE, ORANGE, outline, themed
from ipbp_dashboard.ui.wording import head_name

_VISIBLE_SHARE = 0.005


def looking(answer: Answer) -> dict[str, str]:
    first, second = answer["pair"]
    return {"original": f"{first} looks at {second}", "transposed": f"{second} looks at {first}"}


def set_names(answer: Answer) -> tuple[str, str]:
    return "these pairs", "the second set" if answer["coverage"] is None else "their look-alikes"


def answer_map(answer: Answer) -> Figure:
    values, errors, layers = np.array(answer["values"]), np.array(answer["errors"]), answer["layer_numbers"]
    directions = np.array(answer["directions"]) if answer["directions"] else None
    layer, head = answer["chosen"]["layer"], answer["chosen"]["head"]
    floor = {"noise_floor": [answer["noise_floor"]]}
    figure = layer_grid(
        np.where(values > answer["noise_floor"], values, np.nan),
        "bits",
        rows=head_rows(floor, values, "bits", layers, standard_error=errors, direction=directions),
        key={"grey": "at or under the noise floor", "frame": f"the chosen head, {head_name(layer, head)}"},
        layers=layers,
        directions=directions if answer["orientation"] == "either" else None,
        errors=errors,
        looks=looking(answer),
    )
    return figure.add_shape(outline(head, layers.index(layer))).update_layout(margin_r=80)


def two_densities(answer: Answer) -> Figure:
    """The axis is logarithmic, and the densities are those of the weights' natural logs."""
    chosen = answer["chosen"]
    weights, densities = np.exp(chosen["grid"]), np.array(chosen["densities"])
    seen = np.array(chosen["grid"])[(densities > _VISIBLE_SHARE * densities.max(1, keepdims=True)).any(0)]
    names = set_names(answer)
    curves = [
        Scatter(x=weights, y=density, name=name, line={"color": colour, "dash": dash}, hovertemplate="%{y:.3f}")
        for name, density, colour, dash in zip(names, densities, (BLUE, ORANGE), ("solid", "dash"), strict=True)
    ]
    curves[0].update(fill="tozeroy", fillcolor="rgba(36,86,166,.12)")
    axis = {"type": "log", "range": np.minimum(seen[[0, -1]], 0) / np.log(10), "tickformat": ".1~g"}
    return themed(
        curves,
        rows=grid_rows(
            {"layer": [chosen["layer"]], "head": [chosen["head"]]},
            {"set": names},
            {"log_weight": chosen["grid"]},
            density=densities,
        ),
        xaxis={"title": "Attention weight", "hoverformat": ".2g", **axis},
        yaxis={"title": "Density", "rangemode": "tozero"},
        hovermode="x unified",
    )
