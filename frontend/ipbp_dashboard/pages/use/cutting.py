"""This part really cuts the chosen cell, as a job. It finds a cell's job in the list of jobs, and so keeps no state."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, Job, UseOrder
from ipbp_dashboard.pages.use.cell import describe_cut, find_checked
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.jobs import CUT_LIMITS, is_active, waiting
from ipbp_dashboard.ui.results import cells_of
from ipbp_dashboard.ui.wording import counted

_READ_ONLY = "A real cut is a job, and this server is read-only, so it starts none. To cut a cell, run your own server."


def layout(api: Api, query: Query) -> list[Any]:
    title = html.H3("Really cut this cell", className="parted")
    writes = api.health()["writes"]
    if writes == "off":
        return [title, ui.note(_READ_ONLY)]
    treebanks = [each["id"] for each in api.treebanks()["treebanks"]]
    if treebanks:
        form = ui.toolbar(
            ui.dropdown("cut-treebank", "Treebank", treebanks, query.choice("treebank", treebanks), 170),
            ui.dropdown("cut-limit", "Sentences", CUT_LIMITS, query.choice("limit", CUT_LIMITS, "100"), 120),
            html.Button("Cut", id="cut-start", className="button primary"),
        )
        controls = [ui.settings_store("cut"), dcc.Store("cut-order"), ui.token_field(writes), form]
    else:
        upload = html.A("Upload one in the Workbench", href=link("/workbench", probe=query.text("probe", "") or None))
        controls = [ui.note(["A real cut needs sentences, and you have no treebank yet. ", upload, "."])]
    return [
        dcc.Store("cut-changed"),
        dcc.Interval("cut-poll", interval=1000, disabled=True),
        title,
        html.P("A job cuts these arcs in a sample of your sentences, and measures the effect.", className="caption"),
        *controls,
        html.Div(id="cut-order-message"),
        html.Div(id="cut-result", role="status"),
    ]


def register(app: Dash, api: Api) -> None:
    cell_names = ("use-label", "use-layer", "use-head")

    @app.callback(ui.settings_output("cut"), Input("cut-treebank", "value"), Input("cut-limit", "value"))
    def keep_settings(treebank: str, limit: str) -> dict[str, str]:
        return {"treebank": treebank, "limit": limit}

    @app.callback(
        Output("cut-order", "data"),
        Input("cut-start", "n_clicks"),
        *(State(name, "value") for name in (*cell_names, "cut-treebank", "cut-limit")),
        State("probe", "data"),
        prevent_initial_call=True,
    )
    def start(clicks: int, label: str, layer: int, head: int, treebank: str, limit: str, probe: str) -> Any:
        cell = Cell(label=label, layer=layer, head=head)
        if any(map(is_active, _jobs_of(api.jobs("use", probe=probe)["jobs"], cell))):
            return no_update
        order = UseOrder(kind="use", probe=probe, treebank=treebank, limit=int(limit), cells=[cell])
        return {"body": order, "form": "cut", "click": clicks}

    app.clientside_callback("order => { ipbp.startJob(order); }", Input("cut-order", "data"), prevent_initial_call=True)

    @app.callback(
        Output("cut-result", "children"),
        Output("cut-poll", "disabled"),
        *(Input(name, "value") for name in cell_names),
        Input("cut-poll", "n_intervals"),
        Input("cut-changed", "data"),
        State("use-job", "data"),
        State("probe", "data"),
    )
    def show_job(
        label: str, layer: int, head: int, _ticks: int, changed: int | None, named: str | None, probe: str
    ) -> tuple[Any, bool]:
        cell = Cell(label=label, layer=layer, head=head)
        listing = api.jobs("use", probe=probe)
        if not (jobs := _jobs_of(listing["jobs"], cell)):
            return None, True
        if active := next(filter(is_active, jobs), None):
            return waiting(active, listing["stalled"], "The cut"), False
        done = [job for job in jobs if job["state"] == "done"]
        # A job's own link shows that job, until another is started here.
        if linked := next((job for job in done if job["id"] == named and not changed), None):
            return _outcome(api, linked, probe, cell), True
        shown = [jobs[0]] if jobs[0] in done else [jobs[0], *done[:1]]
        return [html.Div(_outcome(api, job, probe, cell)) for job in shown], True


def _jobs_of(jobs: list[Job], cell: Cell) -> list[Job]:
    """The newest comes first."""
    return [job for job in jobs if cell in cells_of(job)]


def _outcome(api: Api, job: Job, probe: str, cell: Cell) -> Any:
    if job["state"] == "cancelled":
        return ui.note("The last cut of this cell was cancelled.")
    if job["state"] == "failed":
        return ui.note(f"The last cut of this cell failed. {job['error']}", "error")
    study = api.use_study(probe, job["id"])
    checked = find_checked(study, cell)
    if not checked:
        return None
    arcs = counted(study["arcs"][study["labels"].index(cell["label"])], "arc")
    sentences = counted(study["train"]["sentences"], "sentence")
    return [
        describe_cut(study, checked),
        html.P(f"Both figures come from {arcs} in {sentences} of {study['train']['name']}.", className="footnote"),
        *(html.P(warning, className="remark") for warning in job["warnings"]),
    ]
