"""What several pages say about a job: what it reads, and how far it has come."""

from typing import Any

from dash import html

from ipbp_dashboard.api.types import Job
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link

CUT_LIMITS = {"50": "Up to 50", "100": "Up to 100", "200": "Up to 200", "500": "Up to 500", "1000": "Up to 1,000"}


def inputs_of(job: Job) -> str:
    """A job names one text, or one or several treebanks or files of pairs."""
    order = job["request"]
    named = next((order[name] for name in ("text", "marked", "treebank", "pairs") if order.get(name)), "")
    return named if isinstance(named, str) else " + ".join(named)


def applied_to(job: Job) -> str | None:
    """Name the other checkpoint that an evaluation applies its probe to, if it does."""
    if not (checkpoint := job["request"].get("apply_to")):
        return None
    return "@".join(filter(None, [checkpoint["model"], checkpoint.get("revision")]))


def is_active(job: Job) -> bool:
    return job["state"] in ("queued", "running")


def progress(job: Job) -> list[Any]:
    """Only a running job has any to show."""
    if job["state"] != "running":
        return []
    status = [job["stage"], f"{job['progress']:.0%}", _time_left(job["seconds_left"])]
    if job["resumed_from"]:
        status.append(f"resumed at {job['resumed_from']:.0%}")
    return [html.Progress(value=str(job["progress"]), max="1"), html.Small(" · ".join(filter(None, status)))]


def waiting(job: Job, stalled: str | None, called: str) -> list[Any]:
    """A page shows this in place of an active job's result. `called` starts the sentence, as in `The cut`."""
    state = f"{called} is running." if job["state"] == "running" else f"{called} is waiting for its turn."
    workbench = html.A("Workbench", href=link("/workbench", probe=job["probe"]))
    return [
        ui.note([state, " You can leave this page, or cancel it in the ", workbench, "."], "waiting"),
        stalled and ui.note(stalled, "error"),
        *progress(job),
    ]


def _time_left(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return f"about {seconds:.0f} s left" if seconds < 90 else f"about {seconds / 60:.0f} min left"
