"""Workbench: a user's treebanks, jobs and probes."""

import hashlib
import json
from typing import Any
from urllib.parse import quote

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.client import Api, ApiError, Json, probe_path
from ipbp_dashboard.pages.workbench import job_form
from ipbp_dashboard.wording import counted, treebanks_of

PATH, TITLE = "/workbench", "Workbench"
_LISTS = ("treebanks", "jobs", "probes")
_SHOWN_JOBS = 30
_READ_ONLY = "This server is read-only. To upload treebanks and fit probes, run your own."


def layout(api: Api, record: Json, query: Query) -> list[Any]:
    def listing(name: str) -> list[Any]:
        return [html.Div(id=f"work-{name}-message"), html.Div(id=f"work-{name}")]

    treebanks = ui.card(
        "Treebanks",
        [
            "CoNLL-U, plain or compressed. For Universal Dependencies, run ",
            html.Code("ipbp treebank get UD_English-EWT"),
            ".",
        ],
        html.Button("Upload a treebank", className="button writing", **ui.data(upload="treebanks")),
        *listing("treebanks"),
    )
    jobs = ui.card(
        "Jobs", "They run one at a time, and go on from their last checkpoint after a restart.", *listing("jobs")
    )
    probes = ui.card(
        "Probes",
        "A probe’s archive holds no model. Its only sentences are the samples of a control study, if it has one.",
        html.Button("Upload a probe", className="button writing", **ui.data(upload="probes")),
        *listing("probes"),
    )
    writes = api.get("/health")["writes"]
    first = html.Div([treebanks, job_form.layout(api, record["id"], query)], className="columns even")
    token = ui.password_box("work-token", "The server’s token, for uploads, jobs and deletions", 320)
    return [
        dcc.Interval("work-poll", interval=1000),
        dcc.Store("work-changed"),
        dcc.Store("work-shown", data={}),
        ui.heading("Your own model and treebank", "Upload a treebank, fit a probe on it, and use that on every page."),
        ui.note(_READ_ONLY) if writes == "off" else None,
        html.Div(ui.toolbar(token), id="work-access", hidden=writes != "token"),
        html.Div([first, jobs, probes], className=f"workbench writes-{writes}"),
    ]


def register(app: Dash, api: Api) -> None:
    job_form.register(app, api)
    app.clientside_callback(
        "typed => ipbp.keepToken(typed)", Output("work-token", "value"), Input("work-token", "value")
    )

    @app.callback(
        Output("work-shown", "data"),
        *(Output(f"work-{name}", "children") for name in _LISTS),
        Output("probe-choice", "options"),
        Input("work-poll", "n_intervals"),
        Input("work-changed", "data"),
        State("work-shown", "data"),
        State("probe", "data"),
    )
    def refresh(_ticks: int, _changed: int, shown: Json, probe: str) -> tuple[Any, ...]:
        """Only a list that has changed is drawn again, so that focus and open details stay."""
        lists = {name: api.get(f"/{name}") for name in ("treebanks", "probes")} | {"jobs": _job_list(api)}
        digests = {name: hashlib.sha256(json.dumps(each).encode()).hexdigest() for name, each in lists.items()}
        parts = [_treebanks(lists["treebanks"]), _jobs(lists["jobs"]), _probes(lists["probes"], probe)]
        parts.append([each["id"] for each in lists["probes"]["probes"]])
        names = (*_LISTS, "probes")
        return digests, *(
            no_update if digests[x] == shown.get(x) else part for x, part in zip(names, parts, strict=True)
        )


def _delete(resource: str, name: str, question: str, **more: str) -> html.Button:
    path = f"/{resource}/{quote(name, safe='')}"
    label: dict[str, Any] = {"aria-label": f"Delete {name}"}
    return html.Button(
        "Delete", className="link writing", **label, **ui.data(method="DELETE", path=path, confirm=question, **more)
    )


def _unreadable(resource: str, problems: Json) -> list[html.P]:
    return [
        ui.note([why, " ", _delete(resource, name, f"Delete {name}?")], "warning") for name, why in problems.items()
    ]


def _treebanks(listing: Json) -> list[Any]:
    items: list[Any] = []
    for each in listing["treebanks"]:
        counts = ", ".join(
            map(counted, (each["sentences"], each["words"], len(each["labels"])), ("sentence", "word", "label"))
        )
        general = [remark["message"] for remark in each["warnings"] if not remark["line"]]
        by_line = [(x["line"], "Repaired", x["message"]) for x in each["warnings"] if x["line"]]
        by_line += [(x["line"], "Skipped", x["message"]) for x in each["errors"]]
        summary = (
            f"{counted(each['skipped'], 'sentence')} skipped, {counted(len(by_line) - len(each['errors']), 'repair')}"
        )
        table = html.Div(ui.table(("Line", "", "Why"), sorted(by_line)), className="scrolling prose", tabIndex=0)
        title = [
            html.B(each["id"]),
            html.Span(" · ".join(filter(None, [counts, each["licence"]]))),
            _delete("treebanks", each["id"], f"Delete the treebank {each['id']}? Its probes and finished jobs stay."),
        ]
        details = html.Details([html.Summary(summary), table], open=len(by_line) < 6) if by_line else None
        warnings = [html.P(message, className="remark") for message in general]
        items.append(
            html.Div([html.Div(title, className="item-title"), *warnings, details], className="item", key=each["id"])
        )
    return [*(items or [html.P("None yet.", className="footnote")]), *_unreadable("treebanks", listing["unreadable"])]


def _job_list(api: Api) -> Json:
    """A damaged table of jobs must not hide the treebanks and probes."""
    try:
        return api.get("/jobs")
    except ApiError as error:
        return {"jobs": [], "unreadable": {}, "stalled": str(error)}


def _jobs(listing: Json) -> list[Any]:
    jobs, stalled = listing["jobs"], listing["stalled"]
    older = f"And {len(jobs) - _SHOWN_JOBS} older ones." if len(jobs) > _SHOWN_JOBS else None
    footnote = older if jobs or stalled else "None yet."
    return [
        stalled and ui.note(stalled, "error"),
        *map(_job, jobs[:_SHOWN_JOBS]),
        footnote and html.P(footnote, className="footnote"),
        *_unreadable("jobs", listing["unreadable"]),
    ]


def _job(job: Json) -> html.Div:
    order, state = job["request"], job["state"]
    treebank = treebanks_of(order)
    subject = order.get("name") or order.get("probe") or order["model"]
    if state in ("queued", "running"):
        actions = [
            html.Button("Cancel", className="link writing", **ui.data(method="POST", path=f"/jobs/{job['id']}/cancel"))
        ]
    else:
        actions = [
            *_results(job),
            _delete("jobs", job["id"], "Delete this job and its result? A probe that it made stays."),
        ]
    title = [
        html.Span(state, className=f"badge {state}"),
        html.B(f"{job_form.KINDS[job['kind']]}: {subject}"),
        html.Span(" on ".join(filter(None, [order.get("model"), treebank]))),
        *actions,
    ]
    lines: list[Any] = [html.Div(title, className="item-title")]
    if state == "running":
        status = [job["stage"], f"{job['progress']:.0%}", _time_left(job["seconds_left"])]
        status.append(job["resumed_from"] and f"resumed at {job['resumed_from']:.0%}")
        lines += [html.Progress(value=str(job["progress"]), max="1"), html.Small(" · ".join(filter(None, status)))]
    lines += [ui.note(job["error"], "error")] if job["error"] else []
    lines += [html.P(warning, className="remark") for warning in job["warnings"]]
    return html.Div(lines, className="item job", key=job["id"])


def _results(job: Json) -> list[Any]:
    if job["state"] != "done":
        return []
    probe, kind = job["probe"], job["kind"]
    if kind in ("fit", "evaluate"):
        heads = [html.A("Heads", href=link("/", probe=probe))] * (kind == "fit")
        errors = html.A("Errors", href=link("/examples", probe=probe, job=job["id"], error="any"))
        return [*heads, *[errors] * job["has_result"]] if probe else []
    page = html.A("Open", href=link("/methods" if kind == "baselines" else "/controls", probe=probe, job=job["id"]))
    return [*[page] * bool(probe), *ui.study_downloads(f"/jobs/{job['id']}/result", kind)]


def _time_left(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"


def _probes(listing: Json, current: str) -> list[Any]:
    rows = []
    for each in listing["probes"]:
        name, leaves = each["id"], {"leaves": "yes"} if each["id"] == current else {}
        delete = (
            None
            if each["bundled"]
            else _delete("probes", name, f"Delete the probe {name}? This cannot be undone.", **leaves)
        )
        actions = html.Div(
            [ui.download("Download", probe_path(name, "archive"), f"{name}.zip"), delete], className="actions"
        )
        fitted = f"{each['sentences']:,} of {each['treebank']}"
        rows.append(
            (html.A(name, href=link("/", probe=name)), each["model"], fitted, ", ".join(each["studies"]), actions)
        )
    table = ui.table(("Probe", "Model", "Sentences", "Studies", ""), rows)
    return [html.Div(table, className="prose"), *_unreadable("probes", listing["unreadable"])]
