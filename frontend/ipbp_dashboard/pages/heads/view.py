"""The settings at the top of the Heads page choose the table that all its parts show."""

from http import HTTPStatus
from typing import Any, TypedDict, TypeVar

from dash import Input, State

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Cell, MutualInformation
from ipbp_dashboard.ui.choices import MapOrientation
from ipbp_dashboard.ui.orientation import asked_of_map
from ipbp_dashboard.ui.treebanks import named

_Value = TypeVar("_Value")


class View(TypedDict):
    probe: str
    causal: bool
    measure: str
    unit: str
    show: list[str]
    orientation: MapOrientation
    treebank: str


VIEW: dict[str, Any] = {
    "probe": State("probe", "data"),
    "causal": State("heads-causal", "data"),
    **{name: Input(f"heads-{name}", "value") for name in ("measure", "unit", "show", "orientation", "treebank")},
}
CELL = {name: Input(f"heads-{name}", "value") for name in ("label", "layer", "head")}
AMONG_ARCS = ("positive", "matched")
"""These measures have no value for `no-arc`."""


class NotKeptError(Exception):
    """The probe has no table for these settings. One callback says why, and the others draw nothing."""


def information(api: Api, view: View, label: str | None = None) -> MutualInformation:
    """The binary measure stands in where the chosen one has nothing for the treebank, or for `label`."""
    measure = view["measure"]
    if (measure == "beyond-position" and named(view["treebank"])) or (measure in AMONG_ARCS and label == "no-arc"):
        measure = "binary"
    try:
        return api.mutual_information(
            view["probe"],
            measure,
            normalized=view["unit"] == "share",
            orientation=asked_of_map(view["orientation"]),
            treebank=named(view["treebank"]),
        )
    except ApiError as error:
        if error.status == HTTPStatus.UNPROCESSABLE_ENTITY:
            raise NotKeptError(str(error)) from error
        raise


def carried(view: View) -> dict[str, Any]:
    """These settings go along to a head's page, and come back from it."""
    return {"orientation": view["orientation"], "measure": view["measure"], "treebank": named(view["treebank"])}


def in_cell(table: list[list[list[_Value]]], mi: MutualInformation, cell: Cell) -> _Value:
    return table[row_of(mi, cell["label"])][mi["layer_numbers"].index(cell["layer"])][cell["head"]]


def row_of(mi: MutualInformation, label: str) -> int:
    return 0 if mi["measure"] == "all" else mi["labels"].index(label)


def settings_of(mi: MutualInformation) -> dict[str, str | None]:
    """These come from the answer and not from the widgets, so an export names the measure that was drawn."""
    return {
        "measure": mi["measure"],
        "unit": "bits" if mi["unit"] == "bits" else "share",
        "orientation": mi["orientation"],
        "treebank": mi.get("treebank"),
    }
