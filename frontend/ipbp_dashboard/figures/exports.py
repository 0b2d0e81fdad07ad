"""A figure carries what `assets/export.js` writes under it: its key, and the settings that made it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from plotly.graph_objects import Figure

from ipbp_dashboard.wording import head_name

Symbol = Literal["dot", "grey", "frame", "†", "%"]
Key = Mapping[Symbol, str]
"""Each symbol that a figure shows maps to what it means there."""


def listed_heads(heads: Sequence[Sequence[int]]) -> str:
    """The names stand in brackets, so that a spreadsheet does not read the lone head 0.10 as the number 0.1."""
    return f"[{' '.join(head_name(*head) for head in heads)}]" if heads else ""


def made_with(figure: Figure, **settings: object) -> Figure:
    """The figure's exports name these settings. Give those that shaped it, and no others. None is left out."""
    named = {name: str(value) for name, value in settings.items() if value is not None}
    return Figure(figure).update_layout(meta={**figure.layout.meta, "settings": named})
