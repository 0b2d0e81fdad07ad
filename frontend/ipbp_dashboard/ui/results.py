"""A finished job's result has an address. Its row in the Workbench links to it, and so does the page that shows it."""

from collections.abc import Sequence

from dash import html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Cell, Job
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.jobs import inputs_of
from ipbp_dashboard.ui.wording import head_name, quoted

CUT_PATH = "/cut"
_LISTED_BY_THEIR_PAGES = ("score", "sweep")
_NEWEST = 3
_SETTINGS = ("pooling", "decoder", "orientation", "heads", "layers", "split", "language", "limit", "pattern")


def cells_of(job: Job) -> list[Cell]:
    return list(job["request"].get("cells", [])) if job["kind"] == "use" else []


def _cuts_pattern(job: Job) -> bool:
    return job["kind"] == "use" and bool(job["request"].get("pattern"))


def what_was_cut(job: Job) -> str | None:
    if _cuts_pattern(job):
        return "real cuts of a pattern’s pairs"
    cells = cells_of(job)
    if len(cells) == 1:
        return f"a real cut of {cells[0]['label']} in head {head_name(cells[0]['layer'], cells[0]['head'])}"
    return f"real cuts of {len(cells)} cells" if cells else None


def settings_of(job: Job) -> str:
    """These tell two jobs on the same files apart."""

    def written(name: str, value: object) -> str:
        if isinstance(value, list):
            value = ",".join(head_name(*each) if isinstance(each, list) else str(each) for each in value)
        return f"{name} {quoted(str(value)) if name == 'pattern' else value}"

    given = (
        written(name, value) for name in _SETTINGS if (value := job["request"].get(name)) not in (None, "auto", [])
    )
    return ", ".join([*given, f"ordered {job['created'][:16].replace('T', ' at ')} UTC"])


def address_of(job: Job, path: str) -> str:
    """`path` is that of the page that shows its kind."""
    where = {"probe": job["probe"], "job": job["id"]}
    if _cuts_pattern(job):
        return link(CUT_PATH, **where, treebank=inputs_of(job), **{x: job["request"][x] for x in ("pattern", "pair")})
    if cells := cells_of(job):
        return link(path, "use-cell-title", **where, **cells[0])
    return link(path, "sufficient-heads" if job["kind"] == "sufficient" else None, **where)


def offered(api: Api, probe: str, path: str, kinds: Sequence[str], query: Query) -> html.Div | None:
    """Links to the user's own results for this probe that the page at `path` can show, the newest first."""
    kinds = ["use"] if path == CUT_PATH else [kind for kind in kinds if kind not in _LISTED_BY_THEIR_PAGES]
    try:
        jobs = api.jobs(*kinds, probe=probe)["jobs"] if kinds else []
    except ApiError:  # the Workbench reports a damaged table of jobs
        return None
    own = [x for x in jobs if x["has_result"]]
    own = [x for x in own if _cuts_pattern(x) == (path == CUT_PATH)]
    if not own:
        return None
    shown = query.text("job", "")

    def chip(job: Job) -> html.A:
        title = f"{' on '.join(filter(None, [what_was_cut(job), inputs_of(job)]))}, {settings_of(job)}"
        return html.A(title, href=address_of(job, path), className="chip current" if job["id"] == shown else "chip")

    usual = html.A("Leave this result", href=link(path, probe=probe), className="link") if shown else None
    older = html.Div(list(map(chip, own[_NEWEST:])), className="chips")
    return html.Div(
        [
            html.Div([html.Span("Your own results:"), *map(chip, own[:_NEWEST]), usual], className="chips"),
            html.Details([html.Summary(f"{len(own) - _NEWEST} older"), older]) if own[_NEWEST:] else None,
        ],
        id="own-results",
    )
