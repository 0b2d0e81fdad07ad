"""A probe holds no sentences, so the Examples page opens on this card until an evaluation has kept some."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import FetchRequest, Job, ProbeDetail
from ipbp_dashboard.pages.examples.evaluations import Kept, is_plain
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.jobs import is_active, progress

_READ_ONLY = "This server is read-only, so it evaluates nothing. To see sentences here, run your own."
EWT_FILE = "en_ewt-ud-dev.conllu"
EWT = FetchRequest(name="UD_English-EWT", release="2.16", licence="CC BY-SA 4.0")


class Offer(TypedDict):
    """`assets/fetching.js` carries this out."""

    file: str
    fetch: FetchRequest | None
    """It is None if the user has the file already."""
    order: dict[str, str]


def held_out_source(record: ProbeDetail) -> tuple[str, FetchRequest | None] | None:
    """Name a file that was held out from the probe's fit, with the release that it is from if the record tells."""
    held_out = record["held_out"]
    if not held_out or held_out["from_training"] or held_out["seen"]:
        return None
    files = held_out["treebank"]["name"].split(" + ")
    if EWT_FILE in files:
        return EWT_FILE, EWT
    # The credit and the licence are those of the training file, so they hold only for another file of its treebank.
    credited = re.match(r"(UD_\w+-\w+) (\d+\.\d+)\b", record["credit"] or "")
    is_split = files[0].partition("-ud-")[0] == record["treebank"]["name"].partition("-ud-")[0]
    if credited and is_split and record["licence"]:
        return files[0], FetchRequest(name=credited[1], release=credited[2], licence=record["licence"])
    return files[0], None


def layout(api: Api, record: ProbeDetail, method: Mapping[str, str], others: list[Kept]) -> html.Section:
    """`method` holds the pooling, decoder and orientation that the user came for. `others` do not answer that."""
    title = "No held-out sentences have been parsed in this way" if others else "No sentences yet"
    links = [html.Li(html.A(x.name, href=link("/examples", probe=record["id"], job=x.job["id"]))) for x in others]
    listed = html.Div([html.H3("Other evaluations of this probe"), html.Ul(links)]) if others else None
    why = "A probe holds no sentences. Evaluate it on a treebank, and each sentence appears here with both trees."
    writes = api.health()["writes"]
    if writes == "off":
        return ui.card(title, why, ui.note(_READ_ONLY), listed)
    order = {"kind": "evaluate", "probe": record["id"], **method}
    offer = _offer(api, record, order)
    wording = "Or evaluate it on another treebank" if offer else "Evaluate it on a treebank"
    own = html.A(f"{wording} in the Workbench", href=link("/workbench", **order), className="onward")
    return ui.card(
        title,
        why,
        dcc.Store("examples-order", data=order),
        dcc.Store("examples-changed"),
        dcc.Store("examples-evaluated"),
        dcc.Interval("examples-poll", interval=1000, disabled=True),
        html.Div(_offered(offer, writes) if offer else None, id="examples-offer", hidden=True),
        html.Div(id="examples-progress", role="status"),
        own,
        listed,
    )


def _offer(api: Api, record: ProbeDetail, order: dict[str, str]) -> Offer | None:
    if not (source := held_out_source(record)):
        return None
    file, release = source
    for kept in api.treebanks()["treebanks"]:
        if kept["name"] == file:
            return Offer(file=file, fetch=None, order=order | {"treebank": kept["id"]})
    return Offer(file=file, fetch=release, order=order) if release else None


def _offered(offer: Offer, writes: str) -> list[Any]:
    about: list[Any] = [f"You can evaluate it on {offer['file']}, which it was not fitted on. "]
    if release := offer["fetch"]:
        about += [
            f"That file is part of {release['name']}, release {release['release']}, which is licensed under ",
            html.B(release["licence"]),
            ". The server will download this treebank and keep it in the Workbench, with its licence. ",
        ]
    about.append("An evaluation can take some minutes on a CPU.")
    title = "Fetch the treebank and evaluate" if release else f"Evaluate on {offer['order']['treebank']}"
    button = html.Button(title, id="examples-start", className="button primary")
    message = html.Div(id="examples-order-message", className="feedback", role="status")
    return [
        dcc.Store("examples-offered", data=dict(offer)),
        html.P(about),
        ui.token_field(writes),
        html.Div([button, message], className="starting"),
    ]


def register(app: Dash, api: Api) -> None:
    app.clientside_callback(
        "(_, offer) => { ipbp.fetchAndEvaluate(offer); }",
        Input("examples-start", "n_clicks"),
        State("examples-offered", "data"),
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "done => { if (done) ipbp.showAgain(); }", Input("examples-evaluated", "data"), prevent_initial_call=True
    )

    @app.callback(
        Output("examples-progress", "children"),
        Output("examples-offer", "hidden"),
        Output("examples-poll", "disabled"),
        Output("examples-evaluated", "data"),
        Input("examples-poll", "n_intervals"),
        Input("examples-changed", "data"),
        State("examples-order", "data"),
    )
    def follow(_ticks: int, _changed: int, order: dict[str, str]) -> tuple[Any, ...]:
        """The job is found in the list of jobs, so a reload finds it too."""
        listing = api.jobs("evaluate", probe=order["probe"])
        job = next((each for each in listing["jobs"] if _answers(api, each, order)), None)
        if job and job["has_result"]:
            return no_update, True, True, job["id"]
        if job and is_active(job):
            state = "is running" if job["state"] == "running" else "is waiting for its turn"
            waiting = ui.note(f"The evaluation {state}. You can leave this page and come back.", "waiting")
            stalled = listing["stalled"] and ui.note(listing["stalled"], "error")
            return [waiting, stalled, *progress(job)], True, False, no_update
        failure = ui.note(f"The last evaluation failed. {job['error']}", "error") if job and job["error"] else None
        return failure, False, True, no_update


def _answers(api: Api, job: Job, order: Mapping[str, str]) -> bool:
    """A finished job counts only if the page would then open on it."""
    if not is_plain(job):
        return False
    if job["has_result"]:
        return Kept.of(api, job).answers(order)
    return all(job["request"][name] == order[name] for name in ("pooling", "decoder") if name in order)
