"""This chooses the sweep, says what it is, and puts the page's parts together."""

from typing import Any, cast

from dash import Dash, Input, State, dcc, html

from ipbp_dashboard.api.client import Api, sweep_path
from ipbp_dashboard.api.types import Sweep
from ipbp_dashboard.pages.training import information, scores
from ipbp_dashboard.pages.training.view import HEAD, SELECTION, VIEW, Selection, View
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import DIRECTIONS, ORIENTATIONS, MapOrientation
from ipbp_dashboard.ui.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.ui.explanations import explained, label_list
from ipbp_dashboard.ui.orientation import map_field
from ipbp_dashboard.ui.wording import counted, model_shape

PATH = "/training"
TITLE = "Training"
_AXES = {"log": "Log", "linear": "Linear"}


def layout(api: Api, probe: str, query: Query) -> list[Any]:
    listing = api.sweeps()
    bundled = {each["id"]: each["bundled"] for each in listing["sweeps"]}
    opening = [
        ui.heading(
            "When does syntax appear?", "A sweep fits a probe at every checkpoint of a run, on the same sentences."
        ),
        *unreadable_notes("sweeps", listing["unreadable"]),
        html.Div(id="work-sweeps-message"),
    ]
    own_sweep = html.A("Sweep your own run →", href=link("/workbench", probe=probe, kind="sweep"), className="onward")
    job = query.text("job", "")
    if not job and not bundled:
        return [*opening, ui.note("There is no sweep to show."), own_sweep]
    sweep = api.sweep(api.sweep_of_job(job) if job else query.choice("sweep", list(bundled)))
    name = sweep["id"]
    view = View(sweep=name, axis=query.choice("axis", _AXES, _usual_axis(sweep)), orientation=None)
    causal = sweep["rows"][0]["loaded"]["causal"]
    if sweep["map_orientation"] != "original":  # an older sweep has only the paper's
        chosen = query.choice("orientation", ORIENTATIONS if causal else DIRECTIONS, sweep["map_orientation"])
        view["orientation"] = cast(MapOrientation, chosen)
    settings, by_label = information.layout(sweep, view, query)
    deleting = delete_button(
        "sweeps", name, f"Delete the sweep {name}? Probes that were kept from it stay.", leaves="1"
    )
    return [
        ui.address_store("training"),
        dcc.Store("training-id", data=name),
        dcc.Store("training-steps", data=[row["step"] for row in sweep["rows"]]),
        *opening,
        ui.toolbar(
            ui.dropdown("training-sweep", "Sweep", bundled.keys(), name, 280),
            own_sweep,
        ),
        ui.more_settings(
            query,
            "axis orientation measure labels",
            ui.segmented("training-axis", "Axis of steps", _AXES, view["axis"]),
            map_field("training-orientation", view["orientation"], causal=causal),
            *settings,
        ),
        html.Div(explained(sweep["summary"]), className="verdict"),
        *(ui.note(ui.with_code(note), "warning") for note in sweep["notes"]),
        *(ui.note(f"{checkpoint} is left out. {cause}", "warning") for checkpoint, cause in sweep["failures"].items()),
        scores.layout(sweep, query),
        *by_label,
        html.P(
            [
                "Save the whole sweep as",
                *ui.study_downloads(sweep_path(name), name),
                " ",
                not bundled.get(name) and deleting,
            ],
            className="downloads footnote",
        ),
        refusal("sweeps", name),
        label_list(sweep["labels"]),
        _provenance(sweep),
    ]


def register(app: Dash, api: Api) -> None:
    scores.register(app, api)
    information.register(app, api)
    app.clientside_callback(
        "id => ipbp.switchTo('sweep', id, ['job', 'step', 'layer', 'head', 'axis', 'orientation'])",
        Input("training-sweep", "value"),
        prevent_initial_call=True,
    )

    @app.callback(
        output=ui.address_output("training"),
        inputs={
            "view": VIEW,
            "selection": SELECTION,
            "chosen": {"metric": scores.METRIC, **HEAD, "probe": State("probe", "data")},
            "place": information.PLACE,
            "steps": State("training-steps", "data"),
        },
    )
    def keep_address(
        view: View, selection: Selection, chosen: dict[str, Any], place: int | str, steps: list[int]
    ) -> str:
        return link(PATH, **view, **selection, **chosen, step=steps[int(place)])


def _usual_axis(sweep: Sweep) -> str:
    """Checkpoints that were saved ever further apart are best seen on the log axis."""
    steps = [row["step"] for row in sweep["rows"]]
    return "log" if steps[len(steps) // 2] - steps[0] < (steps[-1] - steps[0]) / 4 else "linear"


def _provenance(sweep: Sweep) -> html.P:
    model = sweep["rows"][0]["loaded"]
    adapter = model.get("adapter")
    parts = [
        f"{counted(len(sweep['rows']), 'checkpoint')} of {sweep['subject']}",
        adapter and f"adapters of {adapter['base']['name']}",
        model_shape(model),
        f"fitted on {sweep['train']['sentences']:,} sentences of {sweep['train']['name']}",
        sweep["credit"],
        sweep["licence"],
    ]
    return html.P(" · ".join(part for part in parts if part), className="provenance")
