"""This part shows mutual information by step: each label's best, every head's at one step, and one head's course."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html
from plotly.graph_objects import Figure

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import LabelCourse, Sweep
from ipbp_dashboard.charts.grids import RARE_BELOW, label_grid_height
from ipbp_dashboard.pages.training.figures import best_by_step, head_by_step, heatmap_at_step
from ipbp_dashboard.pages.training.view import (
    HEAD,
    SELECTION,
    VIEW,
    Selection,
    View,
    courses_of,
    drawable,
    exported,
    orientation_of,
)
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import LABEL_SETS, MEASURE_TITLES, MEASURES
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import direction_mark
from ipbp_dashboard.ui.orientation import map_read_from
from ipbp_dashboard.ui.wording import format_number, head_name, head_place

PLACE = Input("training-place", "value")
_OLDER = "This sweep was made without standard errors and the matched measure. Sweeping the run again adds them."
_DIGITS = 4


def layout(sweep: Sweep, view: View, query: Query) -> tuple[list[html.Div], list[Any]]:
    """Its fields for the page's further settings, and its own part of the page."""
    labels = [label["name"] for label in sweep["labels"]]
    kept = {name for names in sweep["kept_maps"].values() for name in names}
    measures: dict[str, str] = {name: title for name, title in MEASURE_TITLES.items() if name in kept}
    selection = Selection(
        measure=query.choice("measure", measures),
        labels=query.choice("labels", LABEL_SETS),
        label=query.choice("label", labels, "obj"),
    )
    model = sweep["rows"][0]["loaded"]
    layer, head = query.head(model)
    if layer is None or head is None:
        courses = courses_of(sweep, view, drawable(sweep, view, selection))
        layer, head = next(each for each in courses if each["label"] == selection["label"])["heads"][-1]
    steps = [str(row["step"]) for row in sweep["rows"]]
    place = steps.index(query.choice("step", steps, steps[-1]))
    track = dcc.Input(place, "range", id="training-place", min=0, max=len(steps) - 1, step=1)
    slider = html.Div([html.Label([html.Span("Step", className="unseen"), track])], className="slider")

    best = ui.card(
        "Each label’s best head by step",
        "Each line is a label’s highest mutual information with any one head, in bits. The best head can be another "
        "at each step.",
        ui.graph("training-best", 400),
        ui.footnote("Bars are one standard error, on the chosen label’s line." if "matched" in kept else _OLDER),
    )
    halves = ui.card(
        "When each label appears",
        "“Half at” is the first measured step at which a label has half of the information that it has at the last.",
        html.Div(id="training-halves", className="scrolling", tabIndex=0),
        ui.footnote(
            f"A dash means that the last value is zero or under the noise floor. † marks a label with under "
            f"{RARE_BELOW} examples, whose figures are unreliable."
        ),
    )
    heatmap = ui.card(
        "Every head at one step",
        "Each cell is a head’s mutual information with a label, in bits. The colours have one scale for all steps. "
        "Click a cell to choose its label and its head.",
        ui.toolbar(ui.field("Step", slider), html.B(id="training-step", role="status")),
        ui.graph("training-heatmap", 500),
        html.P(id="training-key", className="footnote"),
    )
    course = ui.card(
        "One head by step",
        "Each line is this head’s mutual information with a label, in bits.",
        ui.toolbar(*ui.head_fields("training", model, layer, head)),
        ui.graph("training-course", 420),
    )
    settings = [
        ui.segmented("training-measure", "Measure", measures, selection["measure"]),
        ui.segmented("training-labels", "Labels", LABEL_SETS, selection["labels"]),
    ]
    return settings, [
        dcc.Store("training-rows"),
        ui.toolbar(ui.dropdown("training-label", "Label", labels, selection["label"], 150)),
        html.Div(id="training-hidden"),
        html.Div([best, halves], className="columns"),
        html.Div([heatmap, course], className="columns top"),
    ]


def register(app: Dash, api: Api) -> None:
    shared = {"view": VIEW, "selection": SELECTION}

    @app.callback(output=[Output("training-best", "figure"), Output("training-halves", "children")], inputs=shared)
    def show_best(view: View, selection: Selection) -> list[Any]:
        sweep = api.sweep(view["sweep"])
        selection = drawable(sweep, view, selection)
        courses = courses_of(sweep, view, selection)
        figure = best_by_step(sweep, courses, selection["label"], log=view["axis"] == "log")
        return [_exported(figure, sweep, view, selection), _halves(sweep, courses, selection["label"])]

    @app.callback(
        output=[
            Output("training-heatmap", "figure"),
            Output("training-heatmap", "style"),
            Output("training-step", "children"),
            Output("training-rows", "data"),
            Output("training-hidden", "children"),
            Output("training-key", "children"),
        ],
        inputs={**shared, **HEAD, "place": PLACE},
    )
    def show_heatmap(view: View, selection: Selection, layer: int, head: int, place: int | str) -> list[Any]:
        sweep = api.sweep(view["sweep"])
        row = sweep["rows"][int(place)]
        asked, selection = selection["measure"], drawable(sweep, view, selection)
        courses = courses_of(sweep, view, selection)
        table = api.sweep_information(view["sweep"], row["step"], selection["measure"], orientation_of(sweep, view))
        figure = heatmap_at_step(sweep, table, courses, selection["label"], layer, head)
        notes = list(table["notes"])
        if asked != selection["measure"]:
            notes.append(
                f"The measure “{MEASURES[asked][0].lower()}” has no value for {selection['label']} with these "
                "settings, so the binary measure is shown."
            )
        reading = map_read_from(table["orientation"], causal=row["loaded"]["causal"])
        return [
            _exported(figure, sweep, view, selection, step=table["step"]),
            {"height": label_grid_height(len(courses))},
            f"Step {row['step']:,}: {row['checkpoint']}",
            [course["label"] for course in courses],
            [ui.note(note, "warning") for note in notes],
            explained(f"{ui.chart_key(figure)}{reading}"),
        ]

    @app.callback(output=Output("training-course", "figure"), inputs={**shared, **HEAD})
    def show_course(view: View, selection: Selection, layer: int, head: int) -> Figure:
        sweep = api.sweep(view["sweep"])
        selection = drawable(sweep, view, selection)
        course = api.sweep_head(view["sweep"], layer, head, selection["measure"], orientation_of(sweep, view))
        figure = head_by_step(
            sweep, course, courses_of(sweep, view, selection), selection["label"], log=view["axis"] == "log"
        )
        return _exported(figure, sweep, view, selection, layer=layer, head=head)

    @app.callback(
        *(Output(f"training-{name}", "value") for name in ("label", "layer", "head")),
        Output("training-heatmap", "clickData"),
        Input("training-heatmap", "clickData"),
        State("training-rows", "data"),
        prevent_initial_call=True,
    )
    def choose_cell(click: dict[str, Any], labels: list[str]) -> tuple[str, int, int, None]:
        """The click is cleared, because Dash ignores one that repeats the last."""
        point = click["points"][0]
        return labels[point["y"]], *head_place(point["x"]), None


def _exported(figure: Figure, sweep: Sweep, view: View, selection: Selection, **more: object) -> Figure:
    return exported(figure, view, orientation=orientation_of(sweep, view), **selection, **more)


def _halves(sweep: Sweep, courses: list[LabelCourse], chosen: str) -> html.Table:
    rare = {label["name"] for label in sweep["labels"] if label["rare"]}
    rows = [
        (
            course["label"],
            ("–" if course["half_step"] is None else f"{course['half_step']:,}")
            + (" †" if course["label"] in rare else ""),
            format_number(course["bits"][0], _DIGITS),
            format_number(course["bits"][-1], _DIGITS),
            [head_name(*course["heads"][-1]), " ", _last_direction(course)],
            f"{course.get('coverage') or 0:.0%}",
        )
        for course in courses
    ]
    header = ["Label", "Half at", "First, bits", "Last, bits", "Last head"]
    if courses[0]["measure"] == "matched":
        header.append("Coverage")
    return ui.table(header, rows, [course["label"] == chosen for course in courses])


def _last_direction(course: LabelCourse) -> html.Span | None:
    directions = course.get("directions")
    return direction_mark(directions[-1]) if directions and course["orientation"] == "either" else None
