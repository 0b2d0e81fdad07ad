"""This lists the jobs, each with its progress or its results."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import link
from ipbp_dashboard.api_types import Job, JobList
from ipbp_dashboard.client import Api, ApiError, job_path
from ipbp_dashboard.pages.workbench import job_form
from ipbp_dashboard.pages.workbench.deleting import delete_button, unreadable_notes
from ipbp_dashboard.wording import inputs_of

_SHOWN_JOBS = 30


def read(api: Api) -> JobList:
    """A damaged table of jobs must not hide the treebanks and probes."""
    try:
        return api.jobs()
    except ApiError as error:
        return {"jobs": [], "unreadable": {}, "stalled": str(error)}


def show(listing: JobList) -> list[Any]:
    jobs = listing["jobs"]
    stalled = listing["stalled"]
    older = f"And {len(jobs) - _SHOWN_JOBS} older ones." if len(jobs) > _SHOWN_JOBS else None
    footnote = older if jobs or stalled else "None yet."
    return [
        stalled and ui.note(stalled, "error"),
        *map(_job, jobs[:_SHOWN_JOBS]),
        footnote and html.P(footnote, className="footnote"),
        *unreadable_notes("jobs", listing["unreadable"]),
    ]


def _job(job: Job) -> html.Div:
    order = job["request"]
    state = job["state"]
    model = order.get("model")
    subject = (order["name"] if order["kind"] == "fit" else order["probe"]) or model
    actions: list[html.A | html.Button]
    if state in ("queued", "running"):
        actions = [
            html.Button(
                "Cancel",
                className="link writing",
                **ui.data_attributes(method="POST", path=job_path(job["id"], "cancel")),
            )
        ]
    else:
        actions = [
            *_results(job),
            delete_button("jobs", job["id"], "Delete this job and its result? A probe that it made stays."),
        ]
    title = [
        html.Span(state, className=f"badge {state}"),
        html.B(f"{job_form.KINDS[job['kind']]}: {subject}"),
        html.Span(" on ".join(filter(None, [model, inputs_of(job)]))),
        *actions,
    ]
    lines: list[Any] = [html.Div(title, className="item-title")]
    if state == "running":
        status = [job["stage"], f"{job['progress']:.0%}", _time_left(job["seconds_left"])]
        if job["resumed_from"]:
            status.append(f"resumed at {job['resumed_from']:.0%}")
        lines += [html.Progress(value=str(job["progress"]), max="1"), html.Small(" · ".join(filter(None, status)))]
    if job["error"]:
        lines.append(ui.note(job["error"], "error"))
    lines += [html.P(warning, className="remark") for warning in job["warnings"]]
    return html.Div(lines, className="item job", key=job["id"])


def _results(job: Job) -> list[html.A]:
    if job["state"] != "done":
        return []
    probe = job["probe"]
    kind = job["kind"]
    links = []
    if kind in ("fit", "evaluate"):
        if probe and kind == "fit":
            links.append(html.A("Heads", href=link("/", probe=probe)))
        if probe and job["has_result"]:
            links.append(html.A("Errors", href=link("/examples", probe=probe, job=job["id"], error="any")))
        return links
    if probe:
        page = "/methods" if kind == "baselines" else "/controls"
        links.append(html.A("Open", href=link(page, probe=probe, job=job["id"])))
    return [*links, *ui.study_downloads(job_path(job["id"], "result"), kind)]


def _time_left(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"
