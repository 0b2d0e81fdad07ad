"""This card's form starts a job."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update, set_props

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.pages.workbench.form.fields import Amount, Field, File, Files, Kept, Typed
from ipbp_dashboard.pages.workbench.form.orders import FieldError, option_titles, order_of
from ipbp_dashboard.pages.workbench.form.table import FIELDS, KINDS, Form, shown_fields, uses_probe
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.wording import quoted

_NAMES = ("kind", *FIELDS)
_FILES = [field for field in FIELDS.values() if isinstance(field, File)]
_FIRST_FILES = ("treebank", "pair_file", "text")


class _Added(TypedDict):
    """The scripts report each file that they have uploaded or fetched."""

    resource: str
    id: str


def layout(api: Api, probe: str, query: Query) -> html.Section:
    kept = _kept(api)
    kinds = {name: kind.title for name, kind in KINDS.items()}
    form = {"kind": query.choice("kind", kinds)} | {name: each.opening(query, kept) for name, each in FIELDS.items()}
    shown = shown_fields(form)

    def holder(field: Field) -> html.Div:
        return html.Div(field.layout(form[field.name], kept), id=f"{field.id}-field", hidden=field not in shown)

    more = [field for field in FIELDS.values() if not field.main]
    return ui.card(
        "Start a job",
        html.Span(_hint(form, probe), id="work-hint"),
        ui.address_store("workbench"),
        dcc.Store("work-added"),
        dcc.Store("work-offered", data=dict(kept)),
        dcc.Store("work-order"),
        ui.toolbar(ui.segmented("work-kind", "Job", kinds, form["kind"])),
        ui.toolbar(*(holder(field) for field in FIELDS.values() if field.main)),
        html.Details(
            [html.Summary("More options", id="work-more-summary"), ui.toolbar(*map(holder, more))], id="work-more"
        ),
        html.Div(
            [
                html.Button("Start", id="work-start", className="button primary"),
                html.Div(id="work-order-message", className="feedback", role="status"),
            ],
            className="starting",
        ),
        kind="job-form",
    )


def register(app: Dash, api: Api) -> None:
    inputs = [Input(f"work-{name}", "value") for name in _NAMES]
    probe_id = State("probe", "data")
    for field in FIELDS.values():
        if isinstance(field, Amount):
            field.number.register(app)
        elif isinstance(field, Typed):
            check = app.callback(ui.feedback_output(field.id), Input(field.id, "value"), prevent_initial_call=True)
            check(partial(_problem, field))

    @app.callback(
        ui.address_output("workbench"),
        Output("work-hint", "children"),
        Output("work-more-summary", "children"),
        *(Output(f"{field.id}-field", "hidden") for field in FIELDS.values()),
        *inputs,
        probe_id,
    )
    def arrange(*values: Any) -> tuple[Any, ...]:
        form, probe = _form(values), values[-1]
        shown = {field.name: field for field in shown_fields(form)}
        address = {name: field.in_address(form[name]) for name, field in shown.items()}
        changed = [field.title for name, field in shown.items() if not field.main and field.is_changed(form[name])]
        return (
            link("/workbench", probe=probe, kind=form["kind"], **address),
            _hint(form, probe),
            ["More options", html.B(f" · set: {', '.join(changed)}") if changed else None],
            *(name not in shown for name in FIELDS),
        )

    @app.callback(
        Output("work-added", "data"),
        Output("work-offered", "data"),
        *(Output(field.id, prop) for field in _FILES for prop in ("options", "value")),
        Input("work-files", "data"),
        Input("work-added", "data"),
        State("work-offered", "data"),
        *(State(field.id, "value") for field in _FILES),
        prevent_initial_call=True,
    )
    def offer_files(_: str, added: _Added | None, offered: Kept, *chosen: Any) -> tuple[Any, ...]:
        kept = _kept(api)
        answers: list[Any] = []
        for field, value in zip(_FILES, chosen, strict=True):
            options = no_update if kept == offered else ui.listed_options(field.options(kept))
            now = _still_chosen(field, value, kept, added, had_none=not offered[field.resource])
            answers += [options, no_update if now == value else now]
        return None if added else no_update, kept, *answers

    for field in _FILES:
        # A note about a deleted file lasts until the user has chosen again.
        app.clientside_callback(
            "(value, id) => { ipbp.choseFile(id, value); }",
            Input(field.id, "value"),
            State(field.id, "id"),
            prevent_initial_call=True,
        )

    @app.callback(
        Output("work-order", "data"),
        Input("work-start", "n_clicks"),
        *(State(f"work-{name}", "value") for name in _NAMES),
        probe_id,
        prevent_initial_call=True,
    )
    def start(clicks: int, *values: Any) -> dict[str, Any]:
        form = _form(values)
        try:
            order = order_of(form, values[-1])
        except FieldError as error:
            return {"problem": str(error), "control": FIELDS[error.field].id, "click": clicks}
        queued = "The job was added to the list below."
        return {"body": order, "titles": option_titles(form), "form": "work", "queued": queued, "click": clicks}

    app.clientside_callback(
        "order => { ipbp.submitForm(order); }", Input("work-order", "data"), prevent_initial_call=True
    )


def _form(values: Sequence[Any]) -> Form:
    return dict(zip(_NAMES, values, strict=False))


def _kept(api: Api) -> Kept:
    return {
        "treebanks": [each["id"] for each in api.treebanks()["treebanks"]],
        "pairs": [each["id"] for each in api.pair_files()["pair_files"]],
        "texts": [each["id"] for each in api.texts()["texts"]],
    }


def _hint(form: Form, probe: str) -> list[Any]:
    kind = KINDS[form["kind"]]
    more = None
    if uses_probe(form):
        more = f" The probe is {probe}, as chosen at the top of the page."
    elif "subject" in kind.fields:
        more = " A study of another model comes as files to download."
    return [*explained([kind.hint]), more]


def _problem(field: Typed, text: str | None) -> html.P | None:
    """An empty box is no fault until the job is started."""
    try:
        if text and text.strip():
            field.read(text)
    except ApiError as error:
        return ui.note(str(error), "error")
    return None


def _still_chosen(field: File, chosen: Any, kept: Kept, added: _Added | None, *, had_none: bool) -> Any:
    """A file that has just been added is chosen. One that is gone is taken out, with a note beside its field."""
    files = kept[field.resource]
    if field.name in _FIRST_FILES:
        if added and added["resource"] == field.resource and added["id"] in files:
            return added["id"]
        if had_none and files:
            return files[0]
    named = (chosen or []) if isinstance(field, Files) else [chosen]
    gone = [each for each in named if each and each not in field.options(kept)]
    if not gone:
        return chosen
    note = ui.note(f"{quoted(', '.join(gone))} was deleted, so it is no longer chosen.", "warning")
    set_props(f"{field.id}-feedback", {"children": note})
    return [each for each in named if each not in gone] if isinstance(field, Files) else None
