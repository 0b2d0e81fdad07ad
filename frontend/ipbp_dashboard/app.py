"""The Dash application draws the frame around the pages, and routes between them."""

from pathlib import Path
from typing import Any, Protocol, TypedDict

from dash import ALL, Dash, Input, Output, dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard import failures
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.api_types import ProbeDetail
from ipbp_dashboard.client import Api, ApiError
from ipbp_dashboard.pages import accuracy, compare, depth, examples, head, heads, parse, use, workbench
from ipbp_dashboard.pages.studies import controls, methods


class Page(Protocol):
    """A page's module or folder has these four names."""

    PATH: str
    TITLE: str

    def layout(self, api: Api, record: ProbeDetail, query: Query) -> list[Any]: ...

    def register(self, app: Dash, api: Api) -> None: ...


class Route(TypedDict):
    """`assets/address.js` sends this at each visit."""

    path: str
    search: str
    visit: int


# These are the pages about a probe, in the order of their tabs. The Workbench follows them, and needs no probe.
_PAGES: tuple[Page, ...] = (
    heads,
    use,
    parse,
    accuracy,
    examples,
    compare,
    methods,
    controls,
    depth,
)
# These pages have no tab, and each is shown under that of another.
_UNDER: dict[Page, Page] = {head: heads}
_INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/logo.svg">{%css%}</head>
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
    app.layout = html.Div([dcc.Store("route"), html.Div(id="failure", role="alert"), html.Div(id="frame")], id="app")
    app.clientside_callback("() => ipbp.route()", Output("route", "data"), Input("app", "id"))
    app.clientside_callback("id => ipbp.switchProbe(id)", Input("probe-choice", "value"), prevent_initial_call=True)
    app.clientside_callback("addresses => addresses.forEach(ipbp.setAddress)", Input({"address": ALL}, "data"))

    @app.callback(Output("frame", "children"), Input("route", "data"))
    def show(route: Route) -> html.Div:
        # A new key makes the browser build the page afresh, and not patch the last one.
        return html.Div(_frame(api, route["path"], Query(route["search"])), key=str(route["visit"]))

    for page in (*_PAGES, *_UNDER):
        page.register(app, api)
    workbench.register(app, api)
    failures.refuse_malformed_requests(app)
    return app


def _frame(api: Api, path: str, query: Query) -> list[Any]:
    probes = [probe["id"] for probe in api.probes()["probes"]]
    probe = query.text("probe", "") or next(iter(probes), "")
    path = path.rstrip("/") or "/"
    try:
        if path == workbench.PATH:  # it must open even if the probe does not, since probes are deleted there
            body = workbench.layout(api, probe, query)
        elif page := next((page for page in (*_PAGES, *_UNDER) if path == page.PATH), None):
            record = api.probe(probe)
            body = [*page.layout(api, record, query), ui.provenance(record)]
        else:
            body = [ui.note("There is no page at this address. Choose one above.", "error")]
    except ApiError as error:
        body = [ui.note(str(error), "error")]
    chosen = probe if probe in probes else None
    foot = html.P(html.A("REST API", href="/api/v1/docs", target="_blank"), className="footnote")
    state = [dcc.Store("probe", data=probe), html.Span(probe, id="probe-name", hidden=True)]
    remarks = ui.note(" ".join(query.remarks), "warning") if query.remarks else None
    return [*state, _header(path, probes, chosen), html.Main([html.Div(remarks, id="address-remarks"), *body, foot])]


def _header(path: str, probes: list[str], probe: str | None) -> html.Header:
    shown = next((above.PATH for page, above in _UNDER.items() if path == page.PATH), path)

    def tab(title: str, target: str) -> html.A:
        current: dict[str, Any] = {"aria-current": "page"} if target == shown else {}
        return html.A(title, href=link(target, probe=probe), **current)

    tabs = [*(tab(page.TITLE, page.PATH) for page in _PAGES), tab(workbench.TITLE, workbench.PATH)]
    return html.Header(
        [
            html.A([html.Img(src="/assets/logo.svg", alt=""), "IPBP"], href=link("/", probe=probe), className="brand"),
            html.Nav(tabs),
            ui.dropdown("probe-choice", "Probe", probes, probe, 190),
        ]
    )
