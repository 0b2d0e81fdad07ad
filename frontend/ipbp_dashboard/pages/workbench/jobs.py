"""This lists the jobs, each with its progress or its results."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from ipbp_dashboard.api.client import Api, ApiError, job_path
from ipbp_dashboard.api.types import Job, JobList
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.deleting import delete_button, refusal, told_id, unreadable_notes
from ipbp_dashboard.ui.head_links import with_head_links
from ipbp_dashboard.ui.jobs import applied_to, inputs_of, is_active, progress
from ipbp_dashboard.ui.results import address_of, cells_of, settings_of, what_was_cut
from ipbp_dashboard.ui.wording import counted

SHOWN_JOBS = 30


def read(api: Api, most: int) -> JobList:
    """A damaged table of jobs must not hide the treebanks and probes."""
    try:
        return api.jobs(limit=most + 1)
    except ApiError as error:
        return {"jobs": [], "unreadable": {}, "stalled": str(error)}


def deleted_sweeps(api: Api, jobs: Sequence[Job]) -> list[str]:
    """The ids of the jobs whose sweep is gone. Their own copies of it can still be downloaded."""
    done = [job["id"] for job in jobs if job["kind"] == "sweep" and job["has_result"]]
    kept = {each["id"] for each in api.sweeps()["sweeps"]} if done else set()

    def is_kept(job: str) -> bool:
        try:
            return api.sweep_of_job(job) in kept
        except ApiError:
            return False

    return [job for job in done if not is_kept(job)]


def show(
    listing: JobList, most: int, titles: Mapping[str, str], pages: Mapping[str, str], deleted: Sequence[str]
) -> list[Any]:
    """`titles` names each kind of job, and `pages` gives the path of the page that shows its result, if one does."""
    jobs = listing["jobs"]
    stalled = listing["stalled"]
    shown = [job for at, job in enumerate(jobs) if at < most or is_active(job)]
    return [
        stalled and ui.note(stalled, "error"),
        *(
            _job(x, titles.get(x["kind"], x["kind"]), None if x["id"] in deleted else pages.get(x["kind"]))
            for x in shown
        ),
        None if jobs or stalled else html.P("None yet.", className="footnote"),
        *unreadable_notes("jobs", listing["unreadable"]),
    ]


def _job(job: Job, kind: str, page: str | None) -> html.Div:
    title = f"{kind}: {_subject(job)}"
    actions: list[html.A | html.Button]
    if is_active(job):
        path, told = job_path(job["id"], "cancel"), told_id("jobs", job["id"])
        cancelling = ui.data_attributes(method="POST", path=path, told=told)
        actions = [html.Button("Cancel", className="link writing", **cancelling)]
    else:
        question = "Delete this job and its result? A probe that it made stays."
        actions = [*_results(job, page), delete_button("jobs", job["id"], question, f"the job {title}")]
    about = _about(job)
    heads = [(cell["layer"], cell["head"]) for cell in cells_of(job)]
    badge = html.Span(job["state"], className=f"badge {job['state']}")
    lines: list[Any] = [
        html.Div([badge, html.B(title), *actions], className="item-title"),
        refusal("jobs", job["id"]),
        html.P(with_head_links(about, job["probe"], heads) if job["probe"] and heads else about, className="about"),
        html.P(settings_of(job), className="footnote ordered"),
        *progress(job),
    ]
    if job["error"]:
        lines.append(ui.note(job["error"], "error"))
    lines += [html.P(warning, className="remark") for warning in job["warnings"]]
    return html.Div(lines, className="item job", key=job["id"], **ui.data_attributes(job=job["id"]))


def _subject(job: Job) -> str:
    order = job["request"]
    return str(next((order[name] for name in ("name", "probe", "run", "model") if order.get(name)), job["id"]))


def _about(job: Job) -> str:
    order = job["request"]
    model = "@".join(filter(None, [order.get("model"), order.get("revision")]))
    if revisions := order.get("revisions"):
        model = f"{counted(len(revisions), 'revision')} of {model}"
    checkpoint = applied_to(job)
    applied = checkpoint and f"applied to another checkpoint, {checkpoint},"
    return " on ".join(filter(None, [model, applied, what_was_cut(job), inputs_of(job)]))


def _results(job: Job, page: str | None) -> list[html.A]:
    if job["state"] != "done":
        return []
    probe = job["probe"]
    kind = job["kind"]
    links = []
    if kind in ("fit", "evaluate"):
        if probe and kind == "fit":
            links.append(html.A("Heads", href=link("/", probe=probe)))
        if job["has_result"]:  # the sentences are the job's, and outlast its probe
            links.append(html.A("Errors", href=link("/examples", probe=probe, job=job["id"], error="any")))
        return links
    if kind == "parse":
        return [ui.download("CoNLL-U", job_path(job["id"], "trees"), f"{inputs_of(job)}.conllu")]
    if page and (probe or kind == "sweep"):  # a study of a model with no probe is on no page
        links.append(html.A("Open", href=address_of(job, page)))
    return [*links, *ui.study_downloads(job_path(job["id"], "result"), kind)]
