"""The frame is the header, the page that an address names, and what the scripts need to know of that page."""

from typing import TypedDict

from dash import dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.shell.navigation import RESULT_PAGES, header, page_at
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import results
from ipbp_dashboard.ui.address import Query, rooted


class Route(TypedDict):
    """`assets/address.js` sends this at each visit."""

    path: str
    search: str
    panel: str
    """The id of the element at which the page opens, or nothing."""
    by_tab: bool
    visit: int


def frame(api: Api, route: Route) -> html.Div:
    visit, query = route["visit"], Query(route["search"])
    probes = [probe["id"] for probe in api.probes()["probes"]]
    probe = query.text("probe", "") or next(iter(probes), "")
    page = page_at(route["path"])
    try:
        if not page:
            raise ApiError("There is no page at this address. Choose one above.")
        body = page.layout(api, probe, query)
        if route["by_tab"]:  # what followed the user to a page that lacks it is no mistake of theirs
            for name in ("label", "layer", "head", "orientation"):
                query.remark(name, None)
        body.insert(0, results.offered(api, probe, page.path, page.shows, query))
    except ApiError as error:
        body = [ui.note(str(error), "error")]
    chosen = probe if probe in probes else None
    title = " · ".join(filter(None, [page.title if page else "No such page", chosen, "IPBP"]))
    remarks = ui.note(" ".join(query.remarks), "warning") if query.remarks else None
    foot = html.P(html.A("REST API", href=rooted("/api/v1/docs"), target="_blank"), className="footnote")
    opening = {"aria-busy": "true", **ui.data_attributes(visit=str(visit))}
    parts = [
        dcc.Store("probe", data=probe),
        dcc.Store("page", data={**route, "title": title, "follows": page.follows if page else []}),
        dcc.Store("result-pages", data=RESULT_PAGES),
        dcc.Store("arrived"),
        html.Span(probe, id="probe-name", hidden=True),
        header(page, probes, chosen),
        html.Main([html.Div(remarks, id="address-remarks"), *body, foot], **opening),
    ]
    # A new key makes the browser build the page afresh, and not patch the last one.
    return html.Div(parts, key=str(visit))
