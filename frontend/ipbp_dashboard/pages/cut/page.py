"""This page cuts the pairs of words that a pattern finds, as a job, and shows how far the predictions move."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Job, ProbeDetail, UseStudy
from ipbp_dashboard.charts.exports import head_rows, made_with
from ipbp_dashboard.charts.grids import RARE_BELOW, layer_grid
from ipbp_dashboard.pages.ask.ready import guide
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.head_links import head_link
from ipbp_dashboard.ui.jobs import CUT_LIMITS, is_active, waiting
from ipbp_dashboard.ui.patterns import pattern_box
from ipbp_dashboard.ui.results import CUT_PATH
from ipbp_dashboard.ui.wording import counted, format_nats, head_name

PATH = CUT_PATH
TITLE = "Cut a construction"
_PATTERN = "pattern { V -[1=nsubj]-> S; N [upos=NOUN]; S << N; N << V; S.Number <> N.Number }"
_FIELDS = ("treebank", "limit", "pattern", "pair", "heads")
_UNIT = "nats per pair"
_READ_ONLY = "A real cut is a job, and this server is read-only, so it starts none. To cut, run your own server."


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading(
        "Does the model use this construction?",
        "A pattern picks pairs of words. To cut a pair is to stop its two words from attending to each other.",
    )
    named = query.text("job", "") or None
    writes = api.health()["writes"]
    treebanks = [each["id"] for each in api.treebanks()["treebanks"]]
    if writes == "off":
        form: list[Any] = [ui.note(_READ_ONLY)]
    elif not treebanks:
        add = html.A("Fetch or upload one in the Workbench", href=link("/workbench", probe=record["id"]))
        form = [ui.note(["A real cut needs sentences, and you have no treebank yet. ", add, "."])]
    else:
        form = [ui.token_field(writes), *_form(query, treebanks)]
    return [
        heading,
        dcc.Store("cutting-job", data=named),
        dcc.Store("cutting-changed"),
        dcc.Interval("cutting-poll", interval=1000, disabled=True),
        ui.card("The pairs to cut", "Only sentences with a match are read.", *form),
        html.Div(id="cutting-result"),
    ]


def _form(query: Query, treebanks: list[str]) -> list[Any]:
    return [
        ui.address_store("cutting"),
        dcc.Store("cutting-order"),
        pattern_box("cutting-pattern", "Pattern", query.text("pattern", _PATTERN)),
        guide(),
        ui.toolbar(
            ui.text_box("cutting-pair", "Its two words", query.text("pair", ""), 120, "its first two"),
            ui.text_box("cutting-heads", "In heads", query.text("heads", ""), 170, "the five most used"),
            ui.dropdown("cutting-treebank", "Treebank", treebanks, query.choice("treebank", treebanks), 190),
            ui.dropdown("cutting-limit", "Sentences", CUT_LIMITS, query.choice("limit", CUT_LIMITS, "100"), 120),
            html.Button("Cut", id="cutting-start", className="button primary"),
        ),
        html.Div(id="cutting-order-message", className="feedback", role="status"),
    ]


def register(app: Dash, api: Api) -> None:
    probe_id = State("probe", "data")
    job_id = Input("cutting-job", "data")

    def given(values: tuple[str | None, ...]) -> dict[str, Any]:
        return {name: text for name, value in zip(_FIELDS, values, strict=True) if (text := (value or "").strip())}

    @app.callback(ui.address_output("cutting"), job_id, *(Input(f"cutting-{x}", "value") for x in _FIELDS), probe_id)
    def keep_address(job: str | None, *values: str) -> str:
        return link(PATH, probe=values[-1], job=job, **given(values[:-1]))

    @app.callback(
        Output("cutting-order", "data"),
        Input("cutting-start", "n_clicks"),
        probe_id,
        *(State(f"cutting-{name}", "value") for name in _FIELDS),
        prevent_initial_call=True,
    )
    def start(clicks: int, probe: str, *values: str) -> dict[str, Any]:
        order = given(values)
        problem = None if "pattern" in order else "Write a pattern that names two words."
        body = order | {"kind": "use", "probe": probe, "limit": int(order["limit"])}
        return {"body": body, "form": "cutting", "problem": problem, "click": clicks}

    app.clientside_callback(
        "order => { ipbp.startShown(order); }", Input("cutting-order", "data"), prevent_initial_call=True
    )
    app.clientside_callback(
        "click => ipbp.set('cutting-heads', { value: click.points[0].text })",
        Input("cutting-map", "clickData"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("cutting-result", "children"),
        Output("cutting-poll", "disabled"),
        job_id,
        Input("cutting-poll", "n_intervals"),
        probe_id,
    )
    def follow(named: str | None, _ticks: int, probe: str) -> tuple[Any, bool]:
        if not named:
            return None, True
        listing = api.jobs("use", probe=probe)
        cuts = (job for job in listing["jobs"] if job["request"].get("pattern"))
        job = next((each for each in cuts if each["id"] == named), None)
        if job and is_active(job):
            return html.Div(waiting(job, listing["stalled"], "The cut"), role="status"), False
        try:
            if not job:
                raise ApiError(f"This probe has no cut from the job {named}. It may have been deleted.")
            if job["state"] != "done":
                raise ApiError(f"The cut failed. {job['error']}" if job["error"] else "The cut was cancelled.")
            return _outcome(api.use_study(probe, named), job, probe), True
        except ApiError as error:
            return ui.note(str(error), "error"), True


def _outcome(study: UseStudy, job: Job, probe: str) -> list[Any]:
    layers = study["model"]["layer_numbers"]
    cuts = sorted(study["checked"], key=lambda each: -each["exact"])
    rows = [
        (
            head_link(probe, each["layer"], each["head"]),
            html.B(format_nats(each["exact"])),
            " to ".join(map(format_nats, each["exact_interval"] or ())),
            format_nats(each["estimate"]),
            format_nats(study["matched"][0][layers.index(each["layer"])][each["head"]]),
        )
        for each in cuts
    ]
    sentences = f"{counted(study['train']['sentences'], 'sentence')} of {study['train']['name']}"
    best = f"head {head_name(cuts[0]['layer'], cuts[0]['head'])}"
    effect = f"{format_nats(cuts[0]['exact'])} {_UNIT}"
    verdict = f"Cutting the pairs in {best} moves the model’s predictions by {effect}"
    verdict += f", which is the most of the {len(cuts)} heads that were cut." if len(cuts) > 1 else "."
    verdict += f" That rests on {counted(study['arcs'][0], 'pair')} {study['labels'][0]} in {sentences}."
    values = np.array(study["values"][0])
    figure = layer_grid(
        values,
        _UNIT,
        rows=head_rows({"pair": study["labels"]}, values, _UNIT, layers),
        layers=layers,
        marks=[(each["layer"], each["head"]) for each in cuts],
        key={"dot": "a head in which the pairs were really cut"},
    )
    estimates = ui.card(
        "Every head, by estimate",
        "This estimates how far the predictions move if the pairs are cut in one head, as KL divergence in nats per "
        "pair. A head with a dot was really cut. Click a head to cut it next.",
        ui.graph("cutting-map", 340, made_with(figure, job=job["id"], **study["settings"])),
    )
    real = ui.card(
        "Real cuts",
        "Each head was cut by itself, and figures are in nats per pair. The last column is the estimate for "
        "other words at the same offsets. A head that only follows word order scores as high there.",
        ui.table(("Head", "Real cut", "95% interval", "Estimate", "Matched pairs"), rows),
        html.Pre(study["settings"].get("pattern")),
        studies.downloads(studies.Source(probe=probe, job=job["id"]), "use"),
    )
    few = [f"Fewer than {RARE_BELOW} pairs are too few to rely on."] if study["arcs"][0] < RARE_BELOW else []
    return [
        html.P(verdict, className="verdict"),
        *(ui.note(note, "warning") for note in (*few, *job["warnings"])),
        html.Div([estimates, real], className="columns even top"),
    ]
