"""This part shows accuracy by step: the probes' on held-out sentences, and the model's own on minimal pairs."""

from typing import Any

from dash import Dash, Input, Output, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Sweep
from ipbp_dashboard.pages.training.figures import accuracy_by_step, pairs_by_step
from ipbp_dashboard.pages.training.view import VIEW, View, exported, scored_under
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import METRICS, Metric
from ipbp_dashboard.ui.orientation import read_from
from ipbp_dashboard.ui.scores import scored_sentences

METRIC = Input("training-metric", "value")


def layout(sweep: Sweep, query: Query) -> html.Div:
    held_out = sweep["held_out"]
    sentences = scored_sentences(held_out["sentences"], held_out["name"], sweep)
    without_control = "random-weights" not in sweep["rows"][0]["controls"]
    accuracy = ui.card(
        "Accuracy by step",
        f"A new probe was fitted at each checkpoint, and scored on the same {sentences}. "
        "It uses joint pooling and Eisner’s decoder. Bars are 95% intervals.",
        ui.toolbar(ui.segmented("training-metric", "Accuracy as", METRICS, query.choice("metric", METRICS))),
        ui.graph("training-accuracy", 340),
        html.P(id="training-read-from", className="footnote"),
        without_control
        and ui.footnote("This sweep was run without controls, so it has no line for the untrained model."),
    )
    title = "Minimal pairs by step"
    if any(row["pairs"] for row in sweep["rows"]):
        caption = (
            "This is how often the model itself finds the good sentence of a minimal pair the more probable. No probe "
            "has a part in it. Bars are 95% intervals."
        )
        pairs = ui.card(title, caption, ui.graph("training-pairs", 400))
    else:
        pairs = ui.card(
            title,
            "This sweep has no scores on minimal pairs. Run one with a file of them, in the Workbench or with --pairs, "
            "to see whether the model’s own predictions change along with its heads.",
        )
    return html.Div([accuracy, pairs], className="columns even")


def register(app: Dash, api: Api) -> None:
    @app.callback(
        output=[Output("training-accuracy", "figure"), Output("training-read-from", "children")],
        inputs={"view": VIEW, "metric": METRIC},
    )
    def show_accuracy(view: View, metric: Metric) -> list[Any]:
        sweep = api.sweep(view["sweep"])
        orientation = scored_under(sweep, view)
        figure = accuracy_by_step(sweep, metric, orientation, log=view["axis"] == "log")
        return [
            exported(figure, view, metric=metric, orientation=orientation, pooling="joint", decoder="eisner"),
            read_from(orientation, causal=sweep["rows"][0]["loaded"]["causal"]),
        ]

    @app.callback(output=Output("training-pairs", "figure"), inputs={"view": VIEW})
    def show_pairs(view: View) -> Any:
        return exported(pairs_by_step(api.sweep(view["sweep"]), log=view["axis"] == "log"), view)
