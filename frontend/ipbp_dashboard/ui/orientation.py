"""The pages that read a causal model's scores share this choice between visible scores and the paper's orientation."""

from dash import dcc, html

from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import ORIENTATIONS, ChosenOrientation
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


def chosen_orientation(record: ProbeDetail, query: Query) -> ChosenOrientation:
    """`transposed` is a variant of the paper's orientation, so it counts as `original` here."""
    if query.text("orientation", "") == "transposed":
        return "original" if record.get("visible") else None
    if not record.get("visible"):
        query.choice("orientation", {"original": ORIENTATIONS["original"]})
        return None
    return "visible" if query.choice("orientation", ORIENTATIONS) == "visible" else "original"


def orientation_field(name: str, chosen: ChosenOrientation) -> html.Div:
    """With nothing to choose, the widget is empty and hidden, since callbacks still read its value."""
    if chosen is None:
        return html.Div(dcc.RadioItems([], None, id=name), hidden=True)
    return ui.segmented(name, "Orientation", ORIENTATIONS, chosen)


def causal_note(record: ProbeDetail) -> html.P | None:
    model = record["model"]
    if not model["causal"]:
        return None
    if record.get("visible"):
        return ui.note(explained(f"{CAUSAL} {VISIBLE_OR_HIDDEN}"))
    refit = link("/workbench", probe=record["id"], kind="fit", model=model["name"])
    return ui.note([f"{CAUSAL} {NEEDS_REFIT} ", html.A("Fit it again in the Workbench", href=refit), "."], "warning")
