"""This lists the jobs, each with its progress or its results."""

from collections.abc import Mapping
from typing import Any

from dash import html

from ipbp_dashboard.api.client import Api, ApiError, job_path
from ipbp_dashboard.api.types import Cell, Job, JobList
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.deleting import delete_button, refusal, told_id, unreadable_notes
from ipbp_dashboard.ui.head_links import with_head_links
from ipbp_dashboard.ui.jobs import applied_to, inputs_of, is_active, progress
from ipbp_dashboard.ui.wording import counted, head_name

_SHOWN_JOBS = 30


def read(api: Api) -> JobList:
    """A damaged table of jobs must not hide the treebanks and probes."""
    try:
        return api.jobs()
    except ApiError as error:
        return {"jobs": [], "unreadable": {}, "stalled": str(error)}


def show(listing: JobList, titles: Mapping[str, str], pages: Mapping[str, str]) -> list[Any]:
    """`titles` names each kind of job, and `pages` gives the path of the page that shows its result, if one does."""
    jobs = listing["jobs"]
    stalled = listing["stalled"]
    shown = [job for at, job in enumerate(jobs) if at < _SHOWN_JOBS or is_active(job)]
    older = f"And {len(jobs) - len(shown)} older ones." if len(jobs) > len(shown) else None
    footnote = older if jobs or stalled else "None yet."
    return [
        stalled and ui.note(stalled, "error"),
        *(_job(job, titles.get(job["kind"], job["kind"]), pages.get(job["kind"])) for job in shown),
        footnote and html.P(footnote, className="footnote"),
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
    heads = [(cell["layer"], cell["head"]) for cell in _cells(job)]
    badge = html.Span(job["state"], className=f"badge {job['state']}")
    lines: list[Any] = [
        html.Div([badge, html.B(title), *actions], className="item-title"),
        refusal("jobs", job["id"]),
        html.P(with_head_links(about, job["probe"], heads) if job["probe"] and heads else about, className="about"),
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
    return " on ".join(filter(None, [model, applied, _cut_cells(job), inputs_of(job)]))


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
    order = job["request"]
    if probe and kind == "use" and order.get("pattern"):
        asked = {name: order[name] for name in ("pattern", "pair")}
        links.append(html.A("Open", href=link("/cut", probe=probe, job=job["id"], treebank=inputs_of(job), **asked)))
    elif page and (probe or kind == "sweep"):  # a study of a model with no probe is on no page
        first = dict(next(iter(_cells(job)), {}))
        links.append(html.A("Open", href=link(page, probe=probe, job=job["id"], **first)))
    return [*links, *ui.study_downloads(job_path(job["id"], "result"), kind)]


def _cells(job: Job) -> list[Cell]:
    return list(job["request"].get("cells", [])) if job["kind"] == "use" else []


def _cut_cells(job: Job) -> str | None:
    if job["kind"] == "use" and job["request"].get("pattern"):
        return "real cuts of a pattern’s pairs"
    cells = _cells(job)
    if len(cells) == 1:
        return f"a real cut of {cells[0]['label']} in head {head_name(cells[0]['layer'], cells[0]['head'])}"
    return f"real cuts of {len(cells)} cells" if cells else None
