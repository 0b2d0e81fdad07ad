"""The Workbench page shows a user's treebanks, jobs and probes."""

import hashlib
import json
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update, set_props

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.pages.workbench import files, jobs, probes
from ipbp_dashboard.pages.workbench.form import card as form
from ipbp_dashboard.pages.workbench.form.schema import title_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.jobs import is_active

PATH = "/workbench"
TITLE = "Workbench"
_LISTS = ("treebanks", "pairs", "texts", "jobs", "probes")
_READ_ONLY = "This server is read-only. To upload treebanks and fit probes, run your own."


def layout(api: Api, probe: str, query: Query) -> list[Any]:
    def listing(name: str) -> list[Any]:
        return [html.Div(id=f"work-{name}-message"), html.Div(id=f"work-{name}")]

    treebank_card = ui.card(
        "Treebanks",
        "A treebank is a file of CoNLL-U, plain or compressed, or a zip or tar.gz of its train, dev and test files.",
        html.Button("Upload a treebank", className="button writing", **ui.data_attributes(upload="treebanks")),
        html.Div(id="work-treebanks-message"),
        files.fetching(is_open=not api.treebanks()["treebanks"]),
        html.Div(id="work-treebanks"),
    )
    pair_card = ui.card(
        "Minimal pairs",
        "Each pair is a good sentence and a bad one. Give CSV or TSV with the columns good and bad, or BLiMP’s JSON "
        "Lines, or a zip of such files. For another layout, give each column’s name or number, or odd and even for "
        "lines that take turns.",
        html.Div(
            ui.toolbar(
                *(ui.text_box(f"work-pairs-{x}", x.title(), "", 100, "automatic") for x in ("good", "bad")),
                html.Button("Upload a file of pairs", className="button", **ui.data_attributes(upload="pairs")),
            ),
            className="uploading writing",
        ),
        *listing("pairs"),
        html.A("Make pairs from a treebank →", href=link("/pairs", probe=probe), className="onward"),
    )
    text_card = ui.card(
        "Texts",
        "A job can parse a text that is too long for the Parse page. Give plain text, or CoNLL-U to keep your words.",
        html.Button("Upload a text", className="button writing", **ui.data_attributes(upload="texts")),
        *listing("texts"),
    )
    job_card = ui.card(
        "Jobs",
        "They run one at a time, and go on from their saved progress after a restart.",
        *listing("jobs"),
        html.Button("Show older jobs", id="work-older", className="button", hidden=True),
    )
    probe_card = ui.card(
        "Probes",
        "A probe’s archive holds no model. Its only sentences are the samples of a control-task study, if it has one.",
        html.Div(
            ui.toolbar(
                ui.text_box("work-probes-name", "Name for an upload", "", 200, "the file’s"),
                html.Button("Upload a probe", className="button", **ui.data_attributes(upload="probes")),
            ),
            className="uploading writing",
        ),
        *listing("probes"),
        html.Button("Show all probes", id="work-all-probes", className="button", hidden=True),
    )
    writes = api.health()["writes"]
    kinds = api.job_kinds()
    columns = [
        html.Div([treebank_card, pair_card, text_card]),
        html.Div([form.layout(api, kinds, probe, query), job_card]),
    ]
    return [
        dcc.Interval("work-poll", interval=1000),
        dcc.Store("work-titles", data={name: title_of(kind) for name, kind in kinds.items()}),
        dcc.Store("work-changed"),
        dcc.Store("work-files"),
        dcc.Store("work-shown", data={}),
        ui.heading("Your own model and treebank", "Add a treebank, fit a probe on it, and use that on every page."),
        ui.note(_READ_ONLY) if writes == "off" else None,
        ui.token_field(writes),
        html.Div([html.Div(columns, className="columns"), probe_card], className=f"workbench writes-{writes}"),
    ]


def register(app: Dash, api: Api) -> None:
    form.register(app, api)
    app.clientside_callback(
        "() => { ipbp.fetchTreebank(); }",
        Input("work-fetch", "n_clicks"),
        Input("work-fetch-name", "n_submit"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "typed => ipbp.keepToken(typed)", Output("work-token", "value"), Input("work-token", "value")
    )

    @app.callback(
        Output("work-shown", "data"),
        *(Output(f"work-{name}", "children") for name in _LISTS),
        Output("probe-choice", "options"),
        Output("work-older", "hidden"),
        Output("work-all-probes", "hidden"),
        Input("work-older", "n_clicks"),
        Input("work-all-probes", "n_clicks"),
        Input("work-poll", "n_intervals"),
        Input("work-changed", "data"),
        State("work-shown", "data"),
        State("work-titles", "data"),
        State("result-pages", "data"),
        State("probe", "data"),
        running=[(Output("work-poll", "disabled"), True, False)],  # a tick would drop an answer that is slow
    )
    def refresh(
        older: int | None,
        all_probes: int | None,
        _ticks: int,
        _changed: int,
        shown: dict[str, str],
        titles: dict[str, str],
        pages: dict[str, str],
        probe: str,
    ) -> tuple[Any, ...]:
        """Only a list that has changed is drawn again, so that focus and open details stay."""
        treebank_list = api.treebanks()
        pair_list = api.pair_files()
        text_list = api.texts()
        most = jobs.SHOWN_JOBS * (1 + (older or 0))
        job_list = jobs.read(api, most)
        deleted = jobs.deleted_sweeps(api, job_list["jobs"][:most])
        probe_list = api.probes()
        most_probes = None if all_probes else probes.SHOWN_PROBES
        # A refusal to delete what a job needs is drawn away once a job has ended.
        ended = [job["id"] for job in job_list["jobs"] if not is_active(job)]
        digests = {
            "treebanks": _digest([treebank_list, ended]),
            "pairs": _digest([pair_list, ended]),
            "texts": _digest([text_list, ended]),
            "jobs": _digest([job_list, most, deleted]),
            "probes": _digest([probe_list, most_probes, ended]),
            "files": _digest([treebank_list, pair_list, text_list, probe_list]),
        }
        changed = {name for name, digest in digests.items() if digest != shown.get(name)}
        if "files" in changed:  # as an output, this would hold the form's callbacks back during every poll
            set_props("work-files", {"data": digests["files"]})
        return (
            digests,
            files.treebanks(treebank_list) if "treebanks" in changed else no_update,
            files.pair_files(pair_list) if "pairs" in changed else no_update,
            files.texts(text_list) if "texts" in changed else no_update,
            jobs.show(job_list, most, titles, pages, deleted) if "jobs" in changed else no_update,
            probes.show(probe_list, most_probes, probe, titles) if "probes" in changed else no_update,
            [each["id"] for each in probe_list["probes"]] if "probes" in changed else no_update,
            len(job_list["jobs"]) <= most,
            not most_probes or len(probe_list["probes"]) <= most_probes,
        )


def _digest(listing: object) -> str:
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
