"""The pages that read a causal model's scores share this choice between visible scores and the paper's orientation."""

from dash import dcc, html

from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import ORIENTATIONS, ChosenOrientation, PoolingOrientation, orientation_name
from ipbp_dashboard.ui.explanations import explained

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


def chosen_orientation(record: ProbeDetail, query: Query) -> ChosenOrientation:
    """It is the probe's default unless the address names another, and None if the probe has only one."""
    return _chosen(record, query, record["orientation"])


def pooling_orientation(record: ProbeDetail, query: Query) -> PoolingOrientation:
    is_named = query.text("orientation", "") not in ("", "default")
    return _chosen(record, query, None) if is_named or not record.get("visible") else "default"


def _chosen(record: ProbeDetail, query: Query, default: str | None) -> ChosenOrientation:
    """`transposed` is a variant of the paper's orientation, so it counts as `original` here."""
    if query.text("orientation", "") == "transposed":
        return "original" if record.get("visible") else None
    if not record.get("visible"):
        query.choice("orientation", {"original": ORIENTATIONS["original"]})
        return None
    return "visible" if query.choice("orientation", ORIENTATIONS, default) == "visible" else "original"


def asked(chosen: PoolingOrientation) -> ChosenOrientation:
    """What the API and the address take."""
    return None if chosen == "default" else chosen


def under_pooling(record: ProbeDetail, pooling: str, chosen: PoolingOrientation) -> str:
    """A record holds scores for every orientation, and these are the ones that the API would compute."""
    return asked(chosen) or (record["orientation"] if pooling == "joint" else "original")


def read_from(orientation: str, *, causal: bool = False) -> str:
    """This ends a caption. An encoder hides no score, so there is nothing to say of it."""
    return f" It uses {orientation_name(orientation)}." if causal or orientation == "visible" else ""


def orientation_field(name: str, chosen: PoolingOrientation, *, by_pooling: bool = False) -> html.Div:
    """With nothing to choose, the widget is empty and hidden, since callbacks still read its value."""
    if chosen is None:
        return html.Div(dcc.RadioItems([], None, id=name), hidden=True)
    return ui.segmented(name, "Orientation", _WITH_DEFAULT if by_pooling else ORIENTATIONS, chosen)


def causal_note(record: ProbeDetail) -> html.P | None:
    model = record["model"]
    if not model["causal"]:
        return None
    if record.get("visible"):
        return ui.note(explained(f"{CAUSAL} {VISIBLE_OR_HIDDEN}"))
    refit = link("/workbench", probe=record["id"], kind="fit", model=model["name"])
    return ui.note([f"{CAUSAL} {NEEDS_REFIT} ", html.A("Fit it again in the Workbench", href=refit), "."], "warning")
