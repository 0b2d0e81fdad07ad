"""These cards show what each step of pooling adds, and how good a probe's doubts and tags are."""

from dash import html

from ipbp_dashboard.api.types import Accuracy, HeldOut
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.accuracy.figures import step_bars
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import POOLINGS, Metric
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.scores import find_score
from ipbp_dashboard.ui.wording import format_number

_STEPS = {
    "ipbp": "In the paper’s pooling, selected heads vote one by one.",
    "joint": "Joint pooling weighs all heads together.",
    "refined": "Refined pooling adds a logistic regression and a counted grammar of labels, which the paper does "
    "without.",
}


def steps_card(held_out: HeldOut, decoder: str, metric: Metric, settings: dict[str, str | None]) -> html.Section:
    """`settings` go into the chart's exports."""
    steps = {
        pooling: (own, find_score(held_out, pooling, decoder, "random-weights"))
        for pooling in _STEPS
        if (own := find_score(held_out, pooling, decoder))
    }
    titled = {f"{POOLINGS[pooling]} pooling": pair for pooling, pair in steps.items()}
    rows = [
        (name, html.B(_both(own)), _both(control), _gain(own, control, metric))
        for name, (own, control) in titled.items()
    ]
    table = ui.table(("", "UAS / LAS", "Untrained model", f"{metric.upper()} above it"), rows)
    figure = made_with(step_bars(titled, metric), **settings, metric=metric)
    return ui.card(
        "What each step adds",
        " ".join(_STEPS[pooling] for pooling in steps),
        html.Div([ui.graph("accuracy-steps", 220, figure), table], className="columns even"),
        _about_refining(steps["refined"], steps["joint"], metric) if "refined" in steps else None,
    )


def _both(score: Accuracy | None) -> str:
    return f"{format_number(score['uas'])} / {format_number(score['las'])}" if score else "–"


def _difference(score: Accuracy | None, other: Accuracy | None, metric: Metric) -> float | None:
    one, two = (each[metric] if each else None for each in (score, other))
    return None if one is None or two is None else one - two


def _gain(score: Accuracy | None, other: Accuracy | None, metric: Metric) -> str:
    return format_number(_difference(score, other, metric), signed=True)


def _about_refining(
    refined: tuple[Accuracy, Accuracy | None], joint: tuple[Accuracy, Accuracy | None], metric: Metric
) -> html.P:
    said = f"From joint to refined pooling, {metric.upper()} changes by {_gain(refined[0], joint[0], metric)} points"
    control = _difference(refined[1], joint[1], metric)
    if control is None:
        said += ". The untrained model was not scored here, so how much of that it would get too is unknown."
    else:
        said += f", and by {format_number(control, signed=True)} for the untrained model."
    if control and control > 0:
        said += " The control gains too, so refining gives better trees and no stronger claim about the model."
    return html.P(explained(said), id="accuracy-refining", className="finding")


def doubts_card(score: Accuracy) -> html.Section | None:
    """A figure that the probe lacks has no row."""
    figures: list[tuple[str, float | None, str]] = [
        ("Doubtful arcs", score.get("doubtful"), "of all arcs are doubtful, and are dashed in a tree."),
        ("Errors caught", score.get("errors_doubted"), "of the arcs with a wrong governor or label are doubtful."),
        ("UPOS", score.get("upos"), "of words get the right part of speech."),
        ("Subtypes", score.get("subtypes"), "of rightly labelled words get the right subtype, or rightly get none."),
    ]
    rows = [(name, html.B(f"{value:.1f}%"), meaning) for name, value, meaning in figures if value is not None]
    if not rows:
        return None
    table = html.Div(ui.table(("", "Share", "Of what"), rows), id="accuracy-doubts", className="prose")
    return ui.card("Doubts and tags", "How well a tree warns of its errors, and what it says beside its arcs.", table)
