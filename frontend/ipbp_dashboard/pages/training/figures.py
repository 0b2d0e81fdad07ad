"""These draw a sweep: accuracy and information by training step, and every head at one step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure, Scatter

from ipbp_dashboard.api.types import ControlledAccuracy, HeadCourse, LabelCourse, StepAccuracy, StepInformation, Sweep
from ipbp_dashboard.charts.exports import Axis, grid_rows, head_rows, interval_cells, record_rows
from ipbp_dashboard.charts.grids import cell_columns, cell_details, fitted_bar, label_grid
from ipbp_dashboard.charts.theme import (
    BLUE,
    GREEN,
    INK,
    LINES,
    MUTED,
    ORANGE,
    PALE,
    error_bars,
    literal,
    outline,
    themed,
)
from ipbp_dashboard.ui.choices import CONTROLS, Metric
from ipbp_dashboard.ui.scores import interval_of
from ipbp_dashboard.ui.wording import head_name

CHANCE = 50
_MOST_TICKS = 10
_NARROWEST_TICK = 0.06
_CONTROL_LINES = {"random-weights": (ORANGE, "dash"), "position": (GREEN, "dashdot"), "next-word": (MUTED, "dot")}


def accuracy_by_step(sweep: Sweep, metric: Metric, orientation: str, *, log: bool) -> Figure:
    steps = _steps(sweep)
    scored: list[ControlledAccuracy] = [(orientation == "visible" and row["visible"]) or row for row in sweep["rows"]]
    courses: dict[str, Sequence[StepAccuracy]] = {"probe": scored}
    courses |= {name: [each["controls"][name] for each in scored] for name in scored[0]["controls"]}
    traces = []
    records: list[dict[str, object]] = []
    for name, course in courses.items():
        values = [each[metric] for each in course]
        intervals = [interval_of(each, metric) for each in course]
        if values[0] is None:  # attaching each word to the next gives no label
            continue
        colour, dash = _CONTROL_LINES.get(name, (BLUE, "solid"))
        line = _line(steps, values, CONTROLS.get(name, "Probe"), f"<b>%{{y:.1f}}</b> {metric.upper()}", log=log)
        line.update(line={"color": colour, "dash": dash}, error_y=error_bars(values, intervals, thickness=1, width=3))
        traces.append(line)
        records += [
            {"series": name, "step": step, metric: value, **interval_cells(interval)}
            for step, value, interval in zip(steps, values, intervals, strict=True)
        ]
    yaxis = {"title": f"{metric.upper()}, %"}
    return themed(traces, rows=record_rows(records), xaxis=_step_axis(sweep, log=log), yaxis=yaxis, showlegend=True)


def pairs_by_step(sweep: Sweep, *, log: bool) -> Figure:
    scored = [(row["step"], each) for row in sweep["rows"] for each in row["pairs"]]
    traces = []
    for index, name in enumerate(dict.fromkeys(each["name"] for _, each in scored)):
        steps, own = zip(*((step, each) for step, each in scored if each["name"] == name), strict=True)
        values = [each["accuracy"] for each in own]
        bars = error_bars(values, [each["accuracy_interval"] for each in own], thickness=1, width=3)
        colour, dash = LINES[index % len(LINES)]
        line = _line(steps, values, name, "<b>%{y:.1f}%</b> right", log=log)
        traces.append(line.update(line={"color": colour, "dash": dash}, error_y=bars))
    records = (
        {"file": x["name"], "step": step, "pairs": x["pairs"], "accuracy": x["accuracy"]}
        | interval_cells(x["accuracy_interval"])
        for step, x in scored
    )
    figure = themed(
        traces,
        rows=record_rows(records),
        xaxis=_step_axis(sweep, log=log),
        yaxis={"title": "Pairs judged rightly, %"},
        showlegend=True,
    )
    return figure.add_hline(CHANCE, line={"color": MUTED, "width": 1, "dash": "dot"}, annotation_text="chance")


def best_by_step(sweep: Sweep, courses: Sequence[LabelCourse], chosen: str, *, log: bool) -> Figure:
    """A ring on the chosen label's line marks the step at which it has half of its last value."""
    steps = _steps(sweep)
    traces = _label_lines(steps, {course["label"]: course["bits"] for course in courses}, courses, chosen, log=log)
    own = next(course for course in courses if course["label"] == chosen)
    if errors := own.get("errors"):
        traces[-1].update(error_y={"array": errors, "thickness": 1, "width": 3})
    if (half := own["half_step"]) is not None:
        ring = {"symbol": "circle-open", "size": 15, "color": INK}
        x = _positions([half], log=log)
        y = [own["bits"][steps.index(half)]]
        traces.append(Scatter(x=x, y=y, name="half reached", mode="markers", marker=ring, hoverinfo="skip"))
    rows = grid_rows(
        {"label": [each["label"] for each in courses], "half_step": [each["half_step"] for each in courses]},
        {"step": steps},
        bits=[each["bits"] for each in courses],
        layer=[[layer for layer, _ in each["heads"]] for each in courses],
        head=[[head for _, head in each["heads"]] for each in courses],
        noise_floor=np.array([each["noise_floor"] for each in courses], dtype=float),
        **_known([each.get("errors") for each in courses], [each.get("directions") for each in courses]),
    )
    yaxis = {"title": "Information of the best head, bits", "rangemode": "tozero"}
    return themed(traces, rows=rows, xaxis=_step_axis(sweep, log=log), yaxis=yaxis, showlegend=True)


def head_by_step(sweep: Sweep, course: HeadCourse, courses: Sequence[LabelCourse], chosen: str, *, log: bool) -> Figure:
    labels = [each["label"] for each in courses]
    picked = [course["labels"].index(label) for label in labels]
    bits = {label: course["values"][row] for label, row in zip(labels, picked, strict=True)}
    known = _known(*([each and each[row] for row in picked] for each in (course["errors"], course["directions"])))
    place = {"layer": [course["layer"]], "head": [course["head"]]}
    return themed(
        _label_lines(course["steps"], bits, courses, chosen, log=log),
        rows=grid_rows(place, {"label": labels}, {"step": course["steps"]}, bits=list(bits.values()), **known),
        xaxis=_step_axis(sweep, log=log),
        yaxis={
            "title": f"Information of head {head_name(course['layer'], course['head'])}, bits",
            "rangemode": "tozero",
        },
        showlegend=True,
    )


def heatmap_at_step(
    sweep: Sweep, table: StepInformation, courses: Sequence[LabelCourse], chosen: str, layer: int, head: int
) -> Figure:
    """The colours reach the highest value that these labels have at any step, so steps can be compared."""
    labels = [course["label"] for course in courses]
    picked = [table["labels"].index(label) for label in labels]
    values = np.array(table["values"])[picked]
    layers = table["layer_numbers"]
    by_label: Axis = {"label": labels, "step": [table["step"] for _ in labels]}
    figure = label_grid(
        values,
        labels,
        "bits",
        rows=head_rows(by_label, values, "bits", layers, **cell_columns(table, picked)),
        layers=layers,
        rare=[label["name"] for label in sweep["labels"] if label["rare"]],
        limits=(0, max(max(course["bits"]) for course in courses) or 1),
        key={"frame": f"the chosen label and head, {head_name(layer, head)}"},
        **cell_details(table, picked),
    )
    figure.data[0].update(colorbar=fitted_bar(len(labels)))
    return figure.add_shape(outline(layers.index(layer) * values.shape[2] + head, labels.index(chosen)))


def _known(errors: list[Any], directions: list[Any]) -> dict[str, Any]:
    """Each list has a row for every label. An older sweep has no errors, and visible scores have no direction."""
    return {name: rows for name, rows in (("standard_error", errors), ("direction", directions)) if all(rows)}


def _label_lines(
    steps: Sequence[int], bits: dict[str, list[float]], courses: Sequence[LabelCourse], chosen: str, *, log: bool
) -> list[Scatter]:
    """The chosen label and the strongest other `courses` have colours and names, the same in every chart."""
    others = [each["label"] for each in sorted(courses, key=lambda each: -max(each["bits"])) if each["label"] != chosen]
    styles = dict(zip([chosen, *others], LINES, strict=False))
    traces = []
    for rank, label in reversed(list(enumerate([chosen, *others]))):
        colour, dash = styles.get(label, (PALE, "solid"))
        line = _line(steps, bits[label], label, "<b>%{y:.3~r}</b> bits", log=log)
        line.update(
            line={"color": colour, "dash": dash, "width": 3 if label == chosen else 1.5 if label in styles else 1},
            marker={"size": 7 if label == chosen else 4},
            showlegend=label in styles,
            legendrank=rank,
        )
        traces.append(line)
    return traces


def _line(steps: Sequence[int], values: Sequence[float | None], name: str, value: str, *, log: bool) -> Scatter:
    return Scatter(
        x=_positions(steps, log=log),
        y=values,
        customdata=steps,
        name=literal(name),
        mode="lines+markers",
        cliponaxis=False,
        hovertemplate=f"%{{fullData.name}} at step %{{customdata:,}}<br>{value}<extra></extra>",
    )


def _steps(sweep: Sweep) -> list[int]:
    return [row["step"] for row in sweep["rows"]]


def _positions(steps: Sequence[int], *, log: bool) -> list[float]:
    """The log axis is that of one more than the step, so that step 0 has a place on it."""
    return [float(np.log10(1 + step)) if log else step for step in steps]


def _step_axis(sweep: Sweep, *, log: bool) -> dict[str, Any]:
    """The ticks are at measured steps, less those that would touch the one before."""
    steps = _steps(sweep)
    positions = _positions(steps, log=log)
    least_gap = (positions[-1] - positions[0]) * (_NARROWEST_TICK if len(steps) <= _MOST_TICKS else 1 / _MOST_TICKS)
    ticks = {positions[0]: steps[0]}
    for position, step in zip(positions, steps, strict=True):
        if position - max(ticks) >= least_gap:
            ticks[position] = step
    title = "Training step" if sweep["steps"] == "training steps" else "Place in the list of revisions"
    return {
        "title": f"{title} (log scale)" if log else title,
        "tickvals": list(ticks),
        "ticktext": [f"{step:,}" for step in ticks.values()],
    }
