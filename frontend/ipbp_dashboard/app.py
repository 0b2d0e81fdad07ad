"""The Dash application, with the callbacks of the frame and of every page."""

from pathlib import Path

from dash import ALL, Dash, Input, Output, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.shell import failures
from ipbp_dashboard.shell.frame import Route, frame
from ipbp_dashboard.shell.navigation import PAGES
from ipbp_dashboard.ui.explanations import vocabulary

# Dash would load plotly only on meeting a chart. Here that is done while the page waits for its first answers.
_INDEX = """<!DOCTYPE html>
<html lang="en" data-root="PREFIX">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="PREFIX/assets/logo.svg">{%css%}
<script defer src="PREFIX/_dash-component-suites/plotly/package_data/plotly.min.js"></script></head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_dashboard(api_root: str, prefix: str = "") -> Dash:
    """`prefix` is the path under which the browser finds the dashboard."""
    api = Api(api_root)
    app = Dash(
        __name__,
        title="IPBP",
        update_title="",
        assets_folder=str(Path(__file__).parent / "assets"),
        index_string=_INDEX.replace("PREFIX", prefix),
        requests_pathname_prefix=f"{prefix}/",
        routes_pathname_prefix="/",
        suppress_callback_exceptions=True,  # each page's components exist only while it is shown
        on_error=failures.report,
    )
    failure = html.Div(id="failure", role="alert")
    app.layout = html.Div([dcc.Store("route"), failure, html.Div(id="frame"), vocabulary()], id="app")
    app.clientside_callback("() => ipbp.route()", Output("route", "data"), Input("app", "id"))
    app.clientside_callback("id => ipbp.switchProbe(id)", Input("probe-choice", "value"), prevent_initial_call=True)
    # Dash runs a callback for a new page only if it has an output there.
    app.clientside_callback("page => ipbp.arrive(page)", Output("arrived", "data"), Input("page", "data"))
    app.clientside_callback("addresses => addresses.forEach(ipbp.setAddress)", Input({"address": ALL}, "data"))

    @app.callback(Output("frame", "children"), Input("route", "data"))
    def show(route: Route) -> html.Div:
        return frame(api, route)

    for page in PAGES.values():
        page.register(app, api)
    failures.refuse_malformed_requests(app)
    failures.refuse_unknown_paths(app)
    return app
