"""This panel steps through a sentence word by word, as a causal model reads it."""

from collections.abc import Sequence
from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ProbeDetail, ProbeSummary, ReadRequest
from ipbp_dashboard.pages.parse.arc import ChosenArc, ShownTrees, chosen_tree
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link

_TITLE = "Word by word"
_CAUSAL_PROBE = "gpt2"
_EXPORTS = {
    "svg": ("SVG", "Save this step as SVG"),
    "png": ("PNG", "Save this step as PNG"),
    "all": ("All steps", "Save all steps as one SVG"),
    "csv": ("CSV", "Save a row for each word as CSV"),
}


class Steps(TypedDict):
    """`assets/stepping.js` shows one step of the picture at a time, and sends the request again for an export."""

    svg: str
    request: ReadRequest


def layout(record: ProbeDetail, probes: Sequence[ProbeSummary], query: Query) -> html.Section:
    if not record["model"]["causal"]:
        caption = "This probe’s model sees a whole sentence at once, so it has no reading that grows with each word. "
        steps_with = ui.data_attributes(steps=_CAUSAL_PROBE)
        move = html.Button(f"Step through this text with {_CAUSAL_PROBE}", className="link", **steps_with)
        return html.Section([html.H2(_TITLE), html.P([caption, move], className="caption")], className="card")
    asked = ui.data_attributes(step=str(query.index("step", 10**6) or ""))
    buttons = [
        html.Button(name, title=title, **ui.data_attributes(saves=kind)) for kind, (name, title) in _EXPORTS.items()
    ]
    has_trees = any(each["id"] == record["id"] and "prefixes" in each["studies"] for each in probes)
    start = html.A("Add it in the Workbench", href=link("/workbench", probe=record["id"], kind="prefixes"))
    missing = ui.note(["The trees need the study “Word by word”, which this probe does not have yet. ", start, "."])
    return ui.card(
        _TITLE,
        "Drag the slider, or press the arrow keys ← and →, to see the tree after each word, and how unexpected that "
        "word was. Nothing here depends on a later word.",
        dcc.Store("step-steps"),
        None if has_trees else missing,
        ui.busy(html.Div(id="step-message"), html.Div(id="step-picture", **asked)),
        html.Div(buttons, className="exports"),
        kind="stepping",
    )


def register(app: Dash, api: Api) -> None:
    app.clientside_callback("steps => { ipbp.showSteps(steps); }", Input("step-steps", "data"))

    @app.callback(
        Output("step-steps", "data"),
        Output("step-message", "children"),
        Input("parse-result", "data"),
        Input("parse-arc", "data"),
        State("step-steps", "data"),
        State("probe", "data"),
    )
    def read(result: ShownTrees | None, arc: ChosenArc | None, shown: Steps | None, probe: str) -> tuple[Any, Any]:
        if not (tree := chosen_tree(result, arc)[0]):
            return None, None
        several = result and any(each["sentence"] for each in result["trees"])
        which = f"This is sentence {tree['number']}. Click an arc of another sentence to step through that one."
        note = html.P(which, className="hint") if several else None
        try:
            text = api.as_written(tree["words"], tree["tokens"], tree["no_space_after"])
            request = ReadRequest(probe=probe, text=text)
            if shown and shown["request"] == request:
                return no_update, note
            return Steps(svg=api.draw_steps(request), request=request), note
        except ApiError as error:
            return None, ui.note(ui.with_code(str(error)), "warning")
