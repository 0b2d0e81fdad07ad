"""A figure carries its numbers as a tidy table, which `assets/export.js` writes as CSV.

The table is kept by column. A column gives each of its values to `repeat` rows in turn, and starts again when they run
out. So a heatmap of 50,000 cells carries each label, layer and head only once.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

Axis = Mapping[str, Sequence[object]]
"""These columns each have one value for every position along one axis of a grid."""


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


def head_rows(outer: Axis, values: np.ndarray, unit: str, **more: ArrayLike) -> Rows:
    """Each position of `outer`, such as a label, gets a row for every head. `values` ends in `[layer][head]`."""
    layers, heads = values.shape[-2:]
    return grid_rows(outer, {"layer": range(layers)}, {"head": range(heads)}, {"unit": [unit]}, value=values, **more)
