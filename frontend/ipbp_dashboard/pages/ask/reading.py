"""What must come before an answer: a treebank, and the job in which the model reads it."""

import json
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, set_props

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import AskRequest, FetchRequest, Job, ProbeDetail, StoredTreebank
from ipbp_dashboard.pages.ask.answer import Asked
from ipbp_dashboard.pages.ask.ready import opens
from ipbp_dashboard.pages.examples.starting import EWT, EWT_FILE, held_out_source
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.jobs import inputs_of, is_active, progress

_GUM_FILE = "en_gum-ud-dev.conllu"
_GUM = FetchRequest(name="UD_English-GUM", release="2.16", licence="CC BY-NC-SA 4.0")
_READ_ONLY = "This server is read-only, so it fetches and reads nothing. To ask about other sentences, run your own."


def usual_treebank(record: ProbeDetail, kept: list[StoredTreebank]) -> str | None:
    """The one that the probe was scored on, or else a dev file, which the model reads sooner than a train file."""
    scored, _ = held_out_source(record) or ("", None)
    return min(kept, key=lambda each: (each["name"] != scored, "dev" not in each["name"]))["id"] if kept else None


def no_treebank(record: ProbeDetail, writes: str) -> html.Section:
    file, release = held_out_source(record) or ("", None)
    offer = _fetching("Fetch a treebank", *((file, release) if release else (EWT_FILE, EWT)))
    own = html.A("Or add your own in the Workbench", href=link("/workbench", probe=record["id"]), className="onward")
    why = "A question is asked about the sentences of a treebank, and this server has none yet."
    return ui.card("No treebank yet", why, *([ui.note(_READ_ONLY)] if writes == "off" else [*offer, own]))


def _fetching(title: str, file: str, release: FetchRequest) -> list[Any]:
    """`assets/fetching.js` carries this out."""
    about: list[Any] = [
        f"The server will download release {release['release']} of {release['name']}, and keep it with its licence, ",
        html.B(release["licence"]),
        ".",
    ]
    wanted = ui.data_attributes(fetch=json.dumps({"file": file, "fetch": release}))
    button = html.Button(title, id="ask-fetch", className="button primary", **wanted)
    return [html.P(about), button, ui.feedback_box("ask-fetch")]


def elsewhere(api: Api, request: AskRequest, problem: str) -> list[Any]:
    """Offer another treebank, if this one has too few matches or lacks coreference."""
    kept = {each["name"]: each for each in api.treebanks()["treebanks"]}
    if "marks no coreference" in problem:
        other = kept.get(_GUM_FILE)
        if not other and api.health()["writes"] != "off":
            return _fetching("Fetch a treebank with coreference", _GUM_FILE, _GUM)
    else:
        asked = next((name for name, each in kept.items() if [each["id"]] == request.get("treebank")), "")
        is_scarce = "too few matches" in problem or "matches nothing" in problem
        other = kept.get(f"{asked.rpartition('-')[0]}-train.conllu") if is_scarce else None
    if not other or [other["id"]] == request.get("treebank"):
        return []
    title = f"Ask this about {other['id']}, which has {other['sentences']:,} sentences →"
    return [opens(title, "link onward", treebank=other["id"])]


def layout(writes: str) -> html.Div:
    start = [
        html.Button("Let the model read them", id="ask-start", className="button primary", hidden=writes == "off"),
        html.Div(id="ask-order-message", className="feedback", role="status"),
        ui.note(_READ_ONLY) if writes == "off" else None,
    ]
    card = ui.card(
        "The model has yet to read these sentences",
        "It reads them once, which takes a base-size model about a minute for 2,000 sentences on a CPU. After that, "
        "every question about them is answered as you type it.",
        html.Div(start, id="ask-offer"),
        html.Div(id="ask-progress", role="status"),
    )
    stores = [dcc.Store("ask-changed"), dcc.Store("ask-read"), dcc.Interval("ask-poll", interval=1000, disabled=True)]
    return html.Div([html.Div(card, id="ask-unread", hidden=True), *stores])


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        "(_, asked) => { if (asked) ipbp.startJob({ body: { kind: 'ask', ...asked.request }, form: 'ask' }); }",
        Input("ask-start", "n_clicks"),
        State("ask-question", "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("ask-unread", "hidden"),
        Output("ask-offer", "hidden"),
        Output("ask-progress", "children"),
        Output("ask-poll", "disabled"),
        Input("ask-poll", "n_intervals"),
        Input("ask-changed", "data"),
        Input("ask-question", "data"),
        State("ask-read", "data"),
    )
    def follow(_ticks: int, _changed: int, asked: Asked | None, last_read: str | None) -> tuple[Any, ...]:
        """The job is found in the list of jobs, so a reload finds it too."""
        if not asked or asked["is_read"]:
            return True, True, None, True
        listing = api.jobs("ask")
        job = next((each for each in listing["jobs"] if _reads(each, asked["request"])), None)
        if job and job["state"] == "done" and job["id"] != last_read:
            set_props("ask-read", {"data": job["id"]})  # as an output, this would make a circle of callbacks
            return True, True, None, True
        if job and is_active(job):
            state = "The model is reading" if job["state"] == "running" else "The job is waiting for its turn"
            waiting = ui.note(f"{state}. You can go on writing, or leave this page and come back.", "waiting")
            stalled = listing["stalled"] and ui.note(listing["stalled"], "error")
            return False, True, [waiting, stalled, *progress(job)], False
        failure = ui.note(f"The last reading failed. {job['error']}", "error") if job and job["error"] else None
        return False, False, failure, True


def _reads(job: Job, request: AskRequest) -> bool:
    same = all(job["request"].get(name) == request.get(name) for name in ("probe", "marked", "limit"))
    read = request.get("marked") or " + ".join(request.get("treebank") or ())
    return same and inputs_of(job) == read
