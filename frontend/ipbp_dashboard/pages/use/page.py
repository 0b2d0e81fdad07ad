"""The Use page shows which heads the model relies on, beside those that a label can be read from."""

from collections.abc import Callable
from typing import Any

from dash import ALL, Dash, Input, State, dcc

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.pages.use import curves, cutting, maps, tracing
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link

PATH = "/use"
TITLE = "Use"


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    job = query.text("job", "") or None
    kind = _kind_of_study(api, job, record["id"]) if job else None
    stray = f"The job {job} is not a finished study of use or of pairs for this probe, so it is not shown."
    use_map = _or_why_not(lambda: maps.layout(api, record, query, job if kind == "use" else None))
    switched_off = _or_why_not(lambda: curves.layout(api, record, query, job if kind == "pairs" else None))
    traced = tracing.layout(query)
    # The result of a job comes first, unless the address also names a pair.
    studies = [switched_off, use_map] if kind == "pairs" else [use_map, switched_off]
    order = [*studies, traced] if kind and "good" not in query else [traced, *studies]
    return [
        ui.address_store("use"),
        dcc.Store("use-job", data=job if kind else None),
        ui.heading(
            "Does the model use what can be read?",
            "Here arcs are cut and heads are switched off, to see what the model’s predictions lose, and how well "
            "the map of heads foretells that.",
        ),
        ui.note(stray, "warning") if job and not kind else None,
        *(part for parts in order for part in parts),
    ]


def _or_why_not(part: Callable[[], list[Any]]) -> list[Any]:
    """A study that cannot be shown must not hide the rest of the page."""
    try:
        return part()
    except ApiError as error:
        return [ui.note(str(error), "error")]


def _kind_of_study(api: Api, name: str, probe: str) -> str | None:
    for job in api.jobs("use", "pairs", probe=probe)["jobs"]:
        if (job["id"], job["state"]) == (name, "done"):
            return job["kind"]
    return None


def register(app: Dash, api: Api) -> None:
    for part in (maps, cutting, curves, tracing):
        part.register(app, api)

    @app.callback(
        ui.address_output("use"), Input({"address-part": ALL}, "data"), State("use-job", "data"), State("probe", "data")
    )
    def keep_address(parts: list[dict[str, Any]], job: str | None, probe: str) -> str:
        settings = {name: value for part in parts for name, value in part.items()}
        return link(PATH, probe=probe, job=job, **settings)
