"""The settings at the top of the Heads page choose the table that all its parts show."""

from typing import Any, TypedDict

from dash import Input, State

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import MutualInformation
from ipbp_dashboard.ui.choices import ChosenOrientation
from ipbp_dashboard.ui.treebanks import named


class View(TypedDict):
    probe: str
    measure: str
    unit: str
    show: list[str]
    orientation: ChosenOrientation
    treebank: str


VIEW: dict[str, Any] = {
    "probe": State("probe", "data"),
    **{name: Input(f"heads-{name}", "value") for name in ("measure", "unit", "show", "orientation", "treebank")},
}
CELL = {name: Input(f"heads-{name}", "value") for name in ("label", "layer", "head")}


def information(api: Api, view: View, label: str | None = None) -> MutualInformation:
    """The binary measure stands in where the chosen one has nothing for the treebank, or for `label`."""
    measure = view["measure"]
    if (measure == "beyond-position" and named(view["treebank"])) or (measure == "positive" and label == "no-arc"):
        measure = "binary"
    return api.mutual_information(
        view["probe"],
        measure,
        normalized=view["unit"] == "share",
        orientation=view["orientation"],
        treebank=named(view["treebank"]),
    )


def row_of(mi: MutualInformation, label: str) -> int:
    return 0 if mi["measure"] == "all" else mi["labels"].index(label)


def settings_of(mi: MutualInformation) -> dict[str, str | None]:
    """These come from the answer and not from the widgets, so an export names the measure that was drawn."""
    return {
        "measure": mi["measure"],
        "unit": "share" if mi["normalized"] else "bits",
        "orientation": mi["orientation"],
        "treebank": mi.get("treebank"),
    }
