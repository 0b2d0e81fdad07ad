"""The pages share this choice of the scores to read.

A causal model offers its visible scores or the paper's orientation. An encoder offers a direction, but only in maps of
single heads.
"""

from typing import cast

from dash import dcc, html

from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import (
    DIRECTIONS,
    ORIENTATIONS,
    PAPERS,
    ChosenOrientation,
    MapOrientation,
    PoolingOrientation,
    orientation_name,
)
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.wording import LOOKS

CAUSAL = "This model is causal: a mask hides each word’s scores for later words, so the model never uses them."
VISIBLE_OR_HIDDEN = (
    "Visible scores avoid those, by taking the later word of each pair as the query (the word that attends). "
    "The paper’s orientation takes the dependent, and so reads hidden scores too."
)
NEEDS_REFIT = (
    "This probe reads hidden scores too, so the heads shown may not be those that the model uses. It needs a refit "
    "to read only the visible scores."
)


_WITH_DEFAULT = {"default": "Default for the pooling", **ORIENTATIONS}


def map_orientation(record: ProbeDetail, query: Query) -> MapOrientation:
    """It is the probe's default unless the address names another, and None if the probe has only one."""
    if record["model"]["causal"]:
        return _chosen(record, query, record["orientation"])
    return cast(MapOrientation, query.choice("orientation", DIRECTIONS, record["map_orientation"]))


def asked_of_map(chosen: MapOrientation) -> MapOrientation:
    """`either` is left to the server, which then reads an older probe's table in the one direction that it has."""
    return None if chosen == "either" else chosen


def for_trees(chosen: MapOrientation, *, causal: bool) -> MapOrientation:
    """The direction of an encoder's map is no choice about its trees."""
    return chosen if causal else None


def pooling_orientation(record: ProbeDetail, query: Query) -> PoolingOrientation:
    is_named = query.text("orientation", "") not in ("", "default")
    return _chosen(record, query, None) if is_named or not record.get("visible") else "default"


def _chosen(record: ProbeDetail, query: Query, default: str | None) -> ChosenOrientation:
    """`transposed` is a variant of the paper's orientation, so it counts as `original` here."""
    if query.text("orientation", "") == "transposed":
        return "original" if record.get("visible") else None
    if not record.get("visible"):
        if record["model"]["causal"] or query.text("orientation", "") != "either":
            query.choice("orientation", {"original": ORIENTATIONS["original"]})
        return None
    return "visible" if query.choice("orientation", ORIENTATIONS, default) == "visible" else "original"


def asked(chosen: PoolingOrientation) -> ChosenOrientation:
    """What the API and the address take."""
    return None if chosen == "default" else chosen


def under_pooling(record: ProbeDetail, pooling: str, chosen: PoolingOrientation) -> str:
    """A record holds scores for every orientation, and these are the ones that the API would compute."""
    return asked(chosen) or ("original" if pooling in PAPERS else record["orientation"])


def read_from(orientation: str, *, causal: bool = False) -> str:
    """This ends a caption. An encoder hides no score, so there is nothing to say of it."""
    return f" It uses {orientation_name(orientation)}." if causal or orientation == "visible" else ""


def map_read_from(orientation: str, *, causal: bool) -> str:
    """This ends the caption of a map of single heads."""
    if causal:
        return read_from(orientation, causal=True)
    if orientation == "either":
        return " Each head is read in the direction that tells more."
    return f" It reads only how {LOOKS[orientation]}."


def map_field(name: str, chosen: MapOrientation, *, causal: bool) -> html.Div:
    if chosen and not causal:
        return ui.segmented(name, "The head looks", DIRECTIONS, chosen)
    return orientation_field(name, cast(ChosenOrientation, chosen))


def orientation_field(name: str, chosen: PoolingOrientation, *, by_pooling: bool = False) -> html.Div:
    """With nothing to choose, the widget is empty and hidden, since callbacks still read its value."""
    if chosen is None:
        return html.Div(dcc.RadioItems([], None, id=name), hidden=True)
    return ui.segmented(name, "Orientation", _WITH_DEFAULT if by_pooling else ORIENTATIONS, chosen)


def causal_note(record: ProbeDetail) -> html.P | None:
    if not record["model"]["causal"]:
        return None
    if record.get("visible"):
        return ui.note(explained(f"{CAUSAL} {VISIBLE_OR_HIDDEN}"))
    return ui.note([f"{CAUSAL} {NEEDS_REFIT} ", ui.refit_link(record), "."], "warning")
