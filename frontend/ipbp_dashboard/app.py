"""The Dash application draws the frame around the pages, and routes between them."""

from pathlib import Path
from typing import Any, TypedDict

from dash import ALL, Dash, Input, Output, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.shell import failures
from ipbp_dashboard.shell.navigation import PAGES, header
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.explanations import vocabulary


class Route(TypedDict):
    """`assets/address.js` sends this at each visit."""

    path: str
    search: str
    visit: int


# Dash would load plotly only on meeting a chart. Here that is done while the page waits for its first answers.
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/logo.svg">{%css%}
<script defer src="/_dash-component-suites/plotly/package_data/plotly.min.js"></script></head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_dashboard(api_root: str) -> Dash:
    api = Api(api_root)
    app = Dash(
        __name__,
        title="IPBP",
        update_title="",
        assets_folder=str(Path(__file__).parent / "assets"),
        index_string=_INDEX,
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
        # A new key makes the browser build the page afresh, and not patch the last one.
        return html.Div(_frame(api, route["path"], route["search"]), key=str(route["visit"]))

    for page in PAGES.values():
        page.register(app, api)
    failures.refuse_malformed_requests(app)
    return app


def _frame(api: Api, path: str, search: str) -> list[Any]:
    query = Query(search)
    probes = [probe["id"] for probe in api.probes()["probes"]]
    probe = query.text("probe", "") or next(iter(probes), "")
    page = PAGES.get(path.rstrip("/") or "/")
    try:
        if not page:
            raise ApiError("There is no page at this address. Choose one above.")
        body = page.layout(api, probe, query)
    except ApiError as error:
        body = [ui.note(str(error), "error")]
    chosen = probe if probe in probes else None
    title = " · ".join(filter(None, [page.title if page else "No such page", chosen, "IPBP"]))
    remarks = ui.note(" ".join(query.remarks), "warning") if query.remarks else None
    foot = html.P(html.A("REST API", href="/api/v1/docs", target="_blank"), className="footnote")
    return [
        dcc.Store("probe", data=probe),
        dcc.Store("page", data={"title": title, "search": search, "follows": page.follows if page else []}),
        dcc.Store("arrived"),
        html.Span(probe, id="probe-name", hidden=True),
        header(page, probes, chosen),
        html.Main([html.Div(remarks, id="address-remarks"), *body, foot]),
    ]
