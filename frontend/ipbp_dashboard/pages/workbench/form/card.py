"""This card shows the form of the chosen kind of job, and starts the job."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict
from urllib.parse import urlencode

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update

from ipbp_dashboard.api.client import Api, Schema
from ipbp_dashboard.pages.workbench.form.fields import Choice, Field, Kept, Stored
from ipbp_dashboard.pages.workbench.form.orders import FieldError, Form
from ipbp_dashboard.pages.workbench.form.schema import help_of, title_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.explanations import explained

_WIDGETS = {"job-field": ALL, "sort": ALL}
_STORED = {"job-field": ALL, "sort": Stored.sort}
_FORM = {
    "schema": State("work-schema", "data"),
    "kept": State("work-offered", "data"),
    "ids": State(_WIDGETS, "id"),
    "values": State(_WIDGETS, "value"),
}
_NAMED_BY_RESOURCE = {"treebanks": "treebank", "pairs": "pairs", "texts": "text", "probes": "probe"}


class _Added(TypedDict):
    """The scripts report each file that they have uploaded or fetched."""

    resource: str
    id: str


def layout(api: Api, kinds: Mapping[str, Schema], probe: str, query: Query) -> html.Section:
    titles = {name: title_of(kind) for name, kind in kinds.items()}
    form = Form.opening(kinds[query.choice("kind", titles)], _kept(api), query)
    start = [
        html.Button("Start", id="work-start", className="button primary"),
        html.Div(id="work-order-message", className="feedback", role="status"),
    ]
    return ui.card(
        "Start a job",
        "Choose a kind of job. A field that you leave alone keeps the default that it shows.",
        ui.address_store("workbench"),
        dcc.Store("work-added"),
        dcc.Store("work-offered", data=dict(form.kept)),
        dcc.Store("work-remembered", data={}),
        dcc.Store("work-order"),
        ui.toolbar(ui.segmented("work-kind", "Job", titles, form.kind)),
        html.Fieldset(
            [html.Div(_fields(form, probe), id="work-fields"), html.Div(start, className="starting")], id="work-form"
        ),
        kind="job-form",
    )


def _fields(form: Form, probe: str) -> html.Div:
    def holder(field: Field) -> html.Div:
        parts = [
            field.widget(form.values[field.name], form.kept),
            html.P(_in_own_words(field.help, form, field), className="help"),
            html.Div(_problem(form, field.name), id={"job-problem": field.name}, className="feedback", role="status"),
        ]
        named = ui.data_attributes(field=field.name)
        return html.Div(parts, id={"job-holder": field.name}, hidden=field not in form.shown, **named)

    main, more = ([holder(x) for x in form.fields.values() if x.main == is_main] for is_main in (True, False))
    summary = html.Summary(_summary(form), id="work-more-summary")
    parts = [
        dcc.Store("work-schema", data=form.schema),
        html.P(_hint(form, probe), id="work-hint"),
        html.Div(main, className="fields"),
        html.Details([summary, html.Div(more, className="fields")], hidden=not more),
    ]
    return html.Div(parts, key=form.kind)


def register(app: Dash, api: Api) -> None:
    probe_id = State("probe", "data")

    @app.callback(
        output=[Output("work-fields", "children"), Output("work-remembered", "data")],
        inputs={
            "kind": Input("work-kind", "value"),
            "shown": _FORM,
            "remembered": State("work-remembered", "data"),
            "added": State("work-added", "data"),
            "probe": probe_id,
        },
        running=[(Output("work-form", "disabled"), True, False)],  # what was typed meanwhile would be lost
        prevent_initial_call=True,
    )
    def change_kind(
        kind: str, shown: dict[str, Any], remembered: dict[str, str | None], added: _Added | None, probe: str
    ) -> list[Any]:
        """What the user has entered goes along to each field that means the same in the other kind."""
        last = _form(**shown)
        remembered = remembered | {_meaning(field): last.address.get(field.name) for field in last.shown}
        blank = Form.opening(api.job_kinds()[kind], last.kept, Query(""))
        carried = {
            x.name: remembered.get(_meaning(x)) or _just_added(x, added, last.kept) for x in blank.fields.values()
        }
        query = Query(urlencode({name: text for name, text in carried.items() if text}, errors="replace"))
        return [_fields(Form.opening(blank.schema, last.kept, query), probe), remembered]

    @app.callback(
        output=[
            ui.address_output("workbench"),
            Output("work-hint", "children"),
            Output("work-more-summary", "children"),
            Output({"job-holder": ALL}, "hidden"),
            Output({"job-problem": ALL}, "children"),
        ],
        inputs={
            "shown": _FORM | {"kept": Input("work-offered", "data"), "values": Input(_WIDGETS, "value")},
            "probe": probe_id,
        },
    )
    def arrange(shown: dict[str, Any], probe: str) -> list[Any]:
        form = _form(**shown)
        return [
            link("/workbench", probe=probe, kind=form.kind, **form.address),
            _hint(form, probe),
            _summary(form),
            [form.fields[name] not in form.shown for name in form.values],
            [_problem(form, name) for name in form.values],
        ]

    @app.callback(
        output=[Output("work-offered", "data"), Output(_STORED, "options"), Output(_STORED, "value")],
        inputs={"_files": Input("work-files", "data"), "added": Input("work-added", "data"), "shown": _FORM},
        prevent_initial_call=True,
    )
    def offer_files(_files: str, added: _Added | None, shown: dict[str, Any]) -> list[Any]:
        """A field that needs a file takes one that has just been added, or the first that there is."""
        form, kept = _form(**shown), _kept(api)
        options, values = [], []
        for field in (each for each in form.fields.values() if isinstance(each, Stored)):
            was = form.values[field.name]
            new = [each for each in kept[field.names] if each not in form.kept[field.names]]
            is_fresh = "work-added.data" in ctx.triggered_prop_ids or (added and added["id"] in new)
            now = _just_added(field, added if is_fresh else None, kept) or was or field.opening(Query(""), kept)
            options.append(no_update if kept == form.kept else field.options(now, kept))
            values.append(no_update if now == was else now)
        return [no_update if kept == form.kept else kept, options, values]

    @app.callback(
        output=Output("work-order", "data"),
        inputs={"clicks": Input("work-start", "n_clicks"), "shown": _FORM, "probe": probe_id},
        prevent_initial_call=True,
    )
    def start(clicks: int, shown: dict[str, Any], probe: str) -> dict[str, Any]:
        form = _form(**shown)
        try:
            order = form.order(probe)
        except FieldError as error:
            return {"problem": str(error), "field": error.field, "click": clicks}
        titles = {field.name.split(".")[-1]: field.title for field in form.fields.values()}
        queued = "The job was added to the list below."
        return {"body": order, "titles": titles, "form": "work", "queued": queued, "click": clicks}

    app.clientside_callback(
        "order => { ipbp.submitForm(order); }", Input("work-order", "data"), prevent_initial_call=True
    )


def _form(schema: Schema, kept: Kept, ids: list[dict[str, str]], values: list[Any]) -> Form:
    return Form(schema, kept, {each["job-field"]: value for each, value in zip(ids, values, strict=True)})


def _kept(api: Api) -> Kept:
    return {
        "treebank": [each["id"] for each in api.treebanks()["treebanks"]],
        "pairs": [each["id"] for each in api.pair_files()["pair_files"]],
        "text": [each["id"] for each in api.texts()["texts"]],
        "probe": [each["id"] for each in api.probes()["probes"]],
    }


def _meaning(field: Field) -> str:
    return f"{type(field).__name__} {field.name} {field.title} {field.required}"


def _just_added(field: Field, added: _Added | None, kept: Kept) -> str | None:
    if not added or not isinstance(field, Stored) or not field.required or field.others:
        return None
    fits = _NAMED_BY_RESOURCE[added["resource"]] == field.names and added["id"] in kept[field.names]
    return added["id"] if fits else None


def _hint(form: Form, probe: str) -> list[Any]:
    more = None
    if form.uses_probe:
        more = f" The probe is {probe}, as chosen at the top of the page."
    elif "probe" in form.schema["properties"]:
        more = " A study of another model comes as files to download."
    return [*explained(_in_own_words(help_of(form.schema), form)), more]


def _summary(form: Form) -> list[Any]:
    changed = [form.fields[name].title for name in form.address if not form.fields[name].main]
    return ["More options", html.B(f" · set: {', '.join(changed)}") if changed else None]


def _problem(form: Form, name: str) -> html.P | None:
    problem = form.problem(name)
    return ui.note(problem, "error") if problem else None


def _in_own_words(text: str, form: Form, field: Field | None = None) -> list[Any]:
    """The API writes the names of options and of values between backticks. The form has a title for most of them."""
    titles = {name: each.title for name, each in form.fields.items()}
    for each in (*form.fields.values(), field):
        if isinstance(each, Choice):
            titles = titles | dict(each.titles) if each is field else dict(each.titles) | titles
    return ui.with_code(re.sub(r"`([^`]+)`", lambda x: f"“{titles[x[1]]}”" if x[1] in titles else x[0], text))
