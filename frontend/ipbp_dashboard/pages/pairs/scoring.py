"""This part scores files of minimal pairs as a job, and shows the report card of the latest job or of a chosen one."""

from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, dcc, html
from plotly.graph_objects import Bar, Figure

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import FileScore, Job, PairsStudy, ReportCard, ScoreStudy
from ipbp_dashboard.charts.exports import made_with, record_rows
from ipbp_dashboard.charts.theme import BLUE, ORANGE, themed
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.jobs import inputs_of, is_active, waiting
from ipbp_dashboard.ui.report_card import ABOUT_PAIRS, failures
from ipbp_dashboard.ui.wording import format_number

SAMPLES = {"40": "Up to 40", "100": "Up to 100", "300": "Up to 300", "1000": "Up to 1,000", "all": "All"}
_VERDICTS = {"above": ("beats chance", "held"), "below": ("worse than chance", "failed"), "not shown": ("unclear", "")}
_BARS = 40


def limit_of(sample: str) -> int | None:
    return None if sample == "all" else int(sample)


def layout(api: Api, probe: str, query: Query, writes: str) -> html.Section:
    files = [each["id"] for each in api.pair_files()["pair_files"]]
    chosen = query.several("pairs", files, files[:1])
    menu = dcc.Dropdown(files, chosen, id="score-files", multi=True, placeholder="Choose…", style={"width": 380})
    form = ui.toolbar(
        ui.field("Your files of pairs", menu),
        ui.dropdown("score-sample", "Pairs from each", SAMPLES, query.choice("sample", SAMPLES, "100"), 130),
        html.Button("Score", id="score-start", className="button primary"),
        html.A(
            "Upload a file in the Workbench", href=link("/workbench", probe=probe, kind="score"), className="onward"
        ),
    )
    return ui.card(
        "Report card",
        ABOUT_PAIRS,
        ui.settings_store("score"),
        dcc.Store("score-job", data=query.text("job", "") or None),
        dcc.Store("score-file-asked", data=query.text("file", "")),
        dcc.Store("score-order"),
        dcc.Store("score-changed"),
        dcc.Interval("score-poll", interval=1000, disabled=True),
        html.Div(form, hidden=writes == "off"),
        html.Div(id="score-order-message", className="feedback", role="status"),
        html.Div(id="score-result"),
    )


def register(app: Dash, api: Api) -> None:
    probe_id = State("probe", "data")

    @app.callback(
        ui.settings_output("score"),
        Input("score-files", "value"),
        Input("score-sample", "value"),
        Input("score-job", "data"),
    )
    def keep_settings(files: list[str], sample: str, job: str | None) -> dict[str, Any]:
        return {"pairs": ",".join(files or ()) or None, "sample": sample, "job": job}

    @app.callback(
        Output("score-order", "data"),
        Input("score-start", "n_clicks"),
        State("score-files", "value"),
        State("score-sample", "value"),
        probe_id,
        prevent_initial_call=True,
    )
    def start(clicks: int, files: list[str], sample: str, probe: str) -> dict[str, Any]:
        order = {"kind": "score", "probe": probe, "pairs": files or [], "limit": limit_of(sample)}
        problem = None if files else "No file is chosen. Choose one, upload one in the Workbench, or make one below."
        return {"body": order, "form": "score", "problem": problem, "click": clicks}

    app.clientside_callback(
        "order => { ipbp.startShown(order); }", Input("score-order", "data"), prevent_initial_call=True
    )

    @app.callback(Output("score-files", "options"), Input("score-job", "data"), prevent_initial_call=True)
    def offer_files(_job: str) -> list[str]:
        """The job may be of a file that has just been made."""
        return [each["id"] for each in api.pair_files()["pair_files"]]

    @app.callback(
        Output("score-result", "children"),
        Output("score-poll", "disabled"),
        Input("score-job", "data"),
        Input("score-poll", "n_intervals"),
        State("score-file-asked", "data"),
        probe_id,
    )
    def follow(named: str | None, _ticks: int, file: str, probe: str) -> tuple[list[Any], bool]:
        listing = api.jobs("score", "pairs", probe=probe)
        jobs = listing["jobs"]
        job = next((each for each in jobs if named in (None, each["id"])), None)
        if job and is_active(job):
            return waiting(job, listing["stalled"], "The scoring" if job["kind"] == "score" else "The study"), False
        try:
            if named and not job:
                raise ApiError(f"This probe has no report card from the job {named}. It may have been deleted.")
            shown = _outcome(api, probe, job, file)
        except ApiError as error:
            shown = [ui.note(str(error), "error")]
        return [*shown, _others([each for each in jobs if each is not job and each["has_result"]])], True

    @app.callback(
        ui.settings_output("score-file"),
        Output("score-margins", "figure"),
        Output("score-failures", "children"),
        Input("score-file", "value"),
        State("score-source", "data"),
        State("score-kind", "data"),
    )
    def show_file(name: str, source: studies.Source, kind: str) -> tuple[Any, ...]:
        study = _reader(api, kind)(source["probe"], source["job"])
        card = _card_in(study)
        assert card
        file = next(each for each in card["files"] if each["name"] == name)
        settings = {name: study["settings"][name] for name in ("limit", "seed")}
        figure = made_with(margin_histogram(file), file=name, job=source["job"], **settings)
        return {"file": name}, figure, failures(file, source["probe"])


def _reader(api: Api, kind: str) -> Any:
    return api.score_study if kind == "score" else api.pairs_study


def _card_in(study: Any) -> ReportCard | None:
    """The result of `score` is a report card, and that of `pairs` holds one."""
    card: ReportCard | None = study.get("report_card") if study.get("study") == "pairs" else study
    return card


def _outcome(api: Api, probe: str, job: Job | None, file: str) -> list[Any]:
    if job and job["state"] == "cancelled":
        return [ui.note(f"The job on {inputs_of(job)} was cancelled.")]
    if job and job["state"] == "failed":
        return [ui.note(f"The job on {inputs_of(job)} failed. {job['error']}", "error")]
    source = studies.Source(probe=probe, job=job["id"] if job else None)
    for kind in [job["kind"]] if job else ("score", "pairs"):
        if (study := studies.find(_reader(api, kind), source)) and (card := _card_in(study)):
            return [
                *_report_card(card, study, source, kind, file),
                _onward(source, kind, job),
                studies.downloads(source, kind),
            ]
    return [ui.note("This probe has no report card yet. Score a file of pairs, or make one below.")]


def _report_card(
    card: ReportCard, study: ScoreStudy | PairsStudy, source: studies.Source, kind: str, file: str
) -> list[Any]:
    rows = [
        (
            each["name"],
            [f"{each['scored']:,}", html.Small(f" and {each['skipped']:,} left out") if each["skipped"] else None],
            ui.estimate(each["accuracy"], each["interval"]),
            html.Span(_VERDICTS[each["chance"]][0], className=f"badge {_VERDICTS[each['chance']][1]}"),
            format_number(each["margin"], 2),
        )
        for each in card["files"]
    ]
    header = ("File", "Pairs", "Accuracy in %, with its 95% interval", "Against chance", "Mean margin")
    names = [each["name"] for each in card["files"]]
    worst = min(card["files"], key=lambda each: each["accuracy"])["name"]
    margins = [
        html.H3("The pairs’ margins"),
        html.P("The bars count pairs by their margin, in nats. The orange ones fail.", className="caption"),
        ui.graph("score-margins", 280),
    ]
    return [
        ui.settings_store("score-file"),
        dcc.Store("score-source", data=dict(source)),
        dcc.Store("score-kind", data=kind),
        html.P(explained(card["summary"]), id="score-summary", className="verdict"),
        html.Div(ui.table(header, rows), className="scrolling", tabIndex=0),
        *(ui.note(ui.with_code(note), "warning") for note in study["notes"]),
        html.Div(
            ui.toolbar(ui.dropdown("score-file", "Look into", names, file if file in names else worst, 380)),
            hidden=len(names) < 2,
        ),
        html.Div([html.Div(id="score-failures"), html.Div(margins)], className="columns top"),
    ]


def _onward(source: studies.Source, kind: str, job: Job | None) -> html.A:
    if kind == "pairs":
        return html.A("See the heads that it rests on →", href=link("/use", **source), className="onward")
    first, *more = (inputs_of(job) if job else "").split(" + ")
    order = {"pairs": first or None, "more_pairs": ",".join(more) or None, "limit": job and job["request"]["limit"]}
    address = link("/workbench", probe=source["probe"], kind="pairs", **order)
    return html.A("Find the heads that it rests on, in the Workbench →", href=address, className="onward")


def _others(jobs: list[Job]) -> html.Details | None:
    links = [
        html.Li(html.A(f"{inputs_of(x)}, {x['created'][:10]}", href=link("/pairs", probe=x["probe"], job=x["id"])))
        for x in jobs
    ]
    return html.Details([html.Summary("Other report cards of this probe"), html.Ul(links)]) if links else None


def margin_histogram(file: FileScore) -> Figure:
    """A bar holds the margins above its left edge, so that none mixes pairs that fail with pairs that do not."""
    margins = np.array(file["margins"])
    width = (max(margins.max(), 0) - min(margins.min(), 0)) / min(_BARS, 4 + len(margins) // 3) or 1
    bars, counts = np.unique(np.ceil(margins / width), return_counts=True)
    trace = Bar(
        x=(bars - 0.5) * width,
        y=counts,
        width=0.9 * width,
        marker={"color": [BLUE if bar > 0 else ORANGE for bar in bars]},
        hovertemplate="Near %{x:.2f} nats: <b>%{y}</b><extra></extra>",
    )
    pairs: list[Any] = file["pairs"] or [{}] * len(margins)
    rows = record_rows({**pair, "margin": x, "unit": "nats"} for pair, x in zip(pairs, file["margins"], strict=True))
    return themed(
        [trace],
        xaxis={"title": "Margin, nats", "rangemode": "tozero"},
        yaxis={"title": "Pairs", "dtick": 1 if counts.max() < 8 else None},
        rows=rows,
    )
