"""A figure carries what `assets/export.js` saves with it: its numbers, its key, and the settings that made it.

The numbers are a tidy table, kept by column. A column gives each of its values to `repeat` rows in turn, and starts
again when they run out. So a heatmap of 50,000 cells carries each label, layer and head only once.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from ipbp_dashboard.ui.wording import head_name

Axis = Mapping[str, Sequence[object]]
"""These columns each have one value for every position along one axis of a grid."""

Symbol = Literal["dot", "grey", "frame", "†", "%", "▲", "▼"]
Key = Mapping[Symbol, str]
"""Each symbol that a figure shows maps to what it means there."""


class Column(TypedDict):
    name: str
    values: list[object]
    repeat: int


Rows = list[Column]


def record_rows(records: Iterable[Mapping[str, object]]) -> Rows:
    """Each record becomes a row. They must all have the same keys."""
    listed = list(records)
    if not listed:
        return []
    return [Column(name=name, values=[record[name] for record in listed], repeat=1) for name in listed[0]]


def interval_cells(interval: Sequence[float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {"low": low, "high": high}


def grid_rows(*axes: Axis, **cells: ArrayLike) -> Rows:
    """Each cell of a grid becomes a row. `axes` say where it is, the outermost first, and `cells` what it holds."""
    sizes = [len(next(iter(axis.values()))) for axis in axes]
    places = [
        Column(name=name, values=list(values), repeat=prod(sizes[index + 1 :]))
        for index, axis in enumerate(axes)
        for name, values in axis.items()
    ]
    contents = [
        Column(name=name, values=np.reshape(values, prod(sizes)).tolist(), repeat=1) for name, values in cells.items()
    ]
    return [*places, *contents]


def head_rows(
    outer: Axis, values: np.ndarray, unit: str, layers: Sequence[int] | None = None, /, **more: ArrayLike | None
) -> Rows:
    """Each position of `outer`, such as a label, gets a row for every head. A column that is None is left out.

    `values` ends in `[layer][head]`, and `layers` has those layers' numbers, unless they count from 0.
    """
    count, heads = values.shape[-2:]
    given = {name: cells for name, cells in more.items() if cells is not None}
    places: list[Axis] = [{"layer": layers or range(count)}, {"head": range(heads)}]
    return grid_rows(outer, *places, {"unit": [unit]}, value=values, **given)


def listed_heads(heads: Sequence[Sequence[int]]) -> str:
    """The names stand in brackets, so that a spreadsheet does not read the lone head 0.10 as the number 0.1."""
    return f"[{' '.join(head_name(*head) for head in heads)}]" if heads else ""


def made_with(figure: Figure, **settings: object) -> Figure:
    """The figure's exports name these settings. Give those that shaped it, and no others. None is left out."""
    named = {name: str(value) for name, value in settings.items() if value is not None}
    return Figure(figure).update_layout(meta={**figure.layout.meta, "settings": named})
