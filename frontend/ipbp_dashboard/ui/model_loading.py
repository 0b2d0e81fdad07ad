"""A page that runs the model on a sentence shows this note while the server loads it."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.ui import components as ui

NEVER = 10**9


def loading_note(page: str, *, at_once: bool = True) -> list[Any]:
    """It needs `report_loading`. A page that does not run the model `at_once` shortens the interval while it does."""
    return [
        dcc.Interval(f"{page}-poll", interval=1000 if at_once else NEVER),
        html.Div(id=f"{page}-model", className="runs-model" if at_once else None, role="status"),
    ]


def report_loading(app: Dash, api: Api, page: str) -> None:
    @app.callback(
        Output(f"{page}-model", "children"),
        Output(f"{page}-poll", "disabled"),
        Input(f"{page}-poll", "n_intervals"),
        State("probe", "data"),
    )
    def show(_: int, probe: str) -> tuple[Any, bool]:
        model = api.health()["models"].get(probe)
        state = model["state"] if model else None
        message = f"Loading the model for {probe}. The first time, it is downloaded, which can take a few minutes."
        return ui.note(message, "waiting") if state == "loading" else None, state == "ready"
