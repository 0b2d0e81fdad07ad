"""The settings that the parts of the Training page share."""

from typing import Any, TypedDict

from dash import Input, State
from plotly.graph_objects import Figure

from ipbp_dashboard.api.types import LabelCourse, Sweep
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.ui.choices import MapOrientation
from ipbp_dashboard.ui.orientation import for_trees


class View(TypedDict):
    sweep: str
    axis: str
    orientation: MapOrientation


class Selection(TypedDict):
    """These say which information is shown."""

    measure: str
    labels: str
    label: str


VIEW: dict[str, Any] = {
    "sweep": State("training-id", "data"),
    **{name: Input(f"training-{name}", "value") for name in ("axis", "orientation")},
}
SELECTION = {name: Input(f"training-{name}", "value") for name in ("measure", "labels", "label")}
HEAD = {name: Input(f"training-{name}", "value") for name in ("layer", "head")}


def orientation_of(sweep: Sweep, view: View) -> str:
    """That of the maps."""
    return view["orientation"] or sweep["map_orientation"]


def scored_under(sweep: Sweep, view: View) -> str:
    """That of the trees."""
    return for_trees(view["orientation"], causal=sweep["rows"][0]["loaded"]["causal"]) or sweep["orientation"]


def drawable(sweep: Sweep, view: View, selection: Selection) -> Selection:
    """The binary measure stands in where the chosen one has nothing for this orientation and label."""
    has_label = any(course["label"] == selection["label"] for course in courses_of(sweep, view, selection))
    return selection if has_label else selection | {"measure": "binary"}


def courses_of(sweep: Sweep, view: View, selection: Selection) -> list[LabelCourse]:
    """The chosen label is among them even if it is not a common one."""
    common = sweep["common_labels"] if selection["labels"] == "common" else []
    return [
        course
        for course in sweep["courses"]
        if (course["measure"], course["orientation"]) == (selection["measure"], orientation_of(sweep, view))
        and (not common or course["label"] in (*common, selection["label"]))
    ]


def exported(figure: Figure, view: View, **settings: object) -> Figure:
    """The chosen probe has no part in these charts, so their exports name the sweep in its place."""
    return made_with(figure, sweep=view["sweep"], **settings)
