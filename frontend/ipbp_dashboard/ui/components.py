"""Every page is built from these blocks."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dash import Output, dcc, html
from plotly.graph_objects import Figure

from ipbp_dashboard.api.client import probe_path
from ipbp_dashboard.api.types import ModelRecord, ProbeDetail
from ipbp_dashboard.ui.address import Query, link, rooted
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.wording import format_number, model_shape, treebank_name

HIDDEN = {"display": "none"}
_LABEL_COLUMNS = ("Label", "Gold", "Gold label")
_TERM_COLUMNS = ("", "Set", "Rival", "Claim")
_EXPORTS = ("svg", "png", "csv")
_STUDY_FORMATS = {"markdown": ("Markdown", "md"), "csv": ("CSV", "csv"), "json": ("JSON", "json")}
_PAPERS = {
    "the IPBP paper": (
        "an anonymous ACL submission",
        "An Information-Theoretic Parameter-Free Bayesian Framework for Probing Labeled Dependency Trees from "
        "Attention Scores",
    ),
    "the control-task paper": (
        "by Ma and others, ACL 2023",
        "Improving Syntactic Probing Correctness and Robustness with Control Tasks",
    ),
}
_GRAPH_CONFIG: Any = {"displayModeBar": False, "showSendToCloud": False, "responsive": True, "showTips": False}


def heading(title: str, lead: str) -> html.Div:
    return html.Div([html.H1(title), html.P(explained(lead))], className="heading")


def card(title: Any, caption: Any, *body: Any, kind: str = "") -> html.Section:
    """The caption says what the card shows and in what unit."""
    about = html.P(explained(caption), className="caption")
    return html.Section([html.H2(title), about, *body], className=f"card {kind}")


def graph(name: str, height: int, figure: Figure | None = None, *, zoomable: bool = False) -> html.Div:
    """A double click on a `zoomable` chart shows all of it again."""
    blank = Figure(layout={"template": "none", "xaxis": {"visible": False}, "yaxis": {"visible": False}})
    config = _GRAPH_CONFIG | {"doubleClick": "autosize" if zoomable else False}
    chart = dcc.Graph(id=name, figure=figure or blank, config=config, style={"height": height})
    buttons = [
        html.Button(x.upper(), title=f"Save this chart as {x.upper()}", **data_attributes(export=x)) for x in _EXPORTS
    ]
    return html.Div([chart, html.Div(buttons, className="exports")], className="chart")


def chart_key(figure: Figure) -> str:
    """These sentences say what a chart's symbols mean, as its exports do."""
    return " ".join(f"{symbol.capitalize()}: {meaning}." for symbol, meaning in figure.layout.meta["key"].items())


def data_attributes(**values: str) -> dict[str, Any]:
    """The scripts in `assets` read these attributes."""
    return {f"data-{name}": value for name, value in values.items()}


def busy(*children: Any) -> dcc.Loading:
    """The content is dimmed under a spinner while a slow callback is updating it."""
    overlay = {"visibility": "visible", "opacity": 0.45}
    return dcc.Loading(list(children), delay_show=400, type="circle", color="#2456a6", overlay_style=overlay)


def field(title: str, widget: Any) -> html.Div:
    group: dict[str, Any] = {"aria-label": title}
    return html.Div([_title(title), widget], className="field", role="group", **group)


def _title(title: str) -> html.Span:
    return html.Span(explained(title), className="field-title")


def listed_options(options: Mapping[str, str]) -> Any:
    return [{"label": label, "value": key} for key, label in options.items()]


def segmented(name: str, title: str, options: Mapping[str, str], value: str) -> html.Div:
    return field(title, dcc.RadioItems(listed_options(options), value, id=name, inline=True, className="segmented"))


def checkboxes(name: str, title: str, options: Mapping[str, str], values: Sequence[str]) -> html.Div:
    return field(title, dcc.Checklist(listed_options(options), list(values), id=name, inline=True, className="checks"))


def switch(name: str, title: str, label: str, *, on: bool) -> html.Div:
    """This is a single checkbox, whose value is `["1"]` when it is on and `[]` when it is off."""
    return checkboxes(name, title, {"1": label}, ["1"] if on else [])


def dropdown(name: str, title: str, options: Iterable[Any], value: Any, width: int = 76) -> html.Div:
    listed = listed_options(options) if isinstance(options, Mapping) else list(options)
    widget = dcc.Dropdown(
        listed, value, id=name, clearable=False, searchable=width > 100, placeholder="None", style={"width": width}
    )
    return field(title, widget)


def head_fields(part: str, model: ModelRecord, layer: int | None, head: int | None, width: int = 76) -> list[html.Div]:
    return [
        dropdown(f"{part}-layer", "Layer", model["layer_numbers"], layer, width),
        dropdown(f"{part}-head", "Head", range(model["heads"]), head, width),
    ]


def text_box(name: str, title: str, value: str, width: int, placeholder: str = "") -> html.Label:
    return labelled(title, dcc.Input(value, id=name, placeholder=placeholder, spellCheck=False, style={"width": width}))


def password_box(name: str, title: str, width: int) -> html.Label:
    return labelled(title, dcc.Input(None, "password", id=name, autoComplete="off", style={"width": width}))


def token_field(writes: str) -> html.Div:
    """The scripts keep what is typed here in the browser's tab, and show the box if the API asks for a token."""
    box = password_box("work-token", "The server’s token, for uploads, jobs and deletions", 320)
    return html.Div(toolbar(box), id="work-access", hidden=writes != "token")


def labelled(title: str, widget: dcc.Input) -> html.Label:
    return html.Label([_title(title), widget], className="field")


def download(title: str, path: str, filename: str) -> html.A:
    return html.A(title, href=rooted(f"/api/v1{path}"), download=filename, target="_blank")


def report_link(probe: str, title: str) -> html.A:
    return download(title, probe_path(probe, "report"), f"{probe}.html")


def refit_link(record: ProbeDetail) -> html.A:
    address = link("/workbench", probe=record["id"], kind="fit", model=record["model"]["name"])
    return html.A("Refit it in the Workbench", href=address)


def unrefined_note(record: ProbeDetail) -> html.P | None:
    """A probe from before refined pooling lacks the tags too. A new one lacks it only if it has very many labels."""
    if record["pooling"] == "refined":
        return None
    if record.get("tagset") or any(each.get("label") for each in record["temperatures"]):
        return note(explained("This probe has too many labels for refined pooling, so its default is joint pooling."))
    lacks = "This probe was fitted without refined pooling, UPOS tags and subtypes, so its default is joint pooling. "
    return note(explained([lacks, refit_link(record), "."]))


def study_downloads(path: str, study: str) -> list[html.A]:
    return [download(name, f"{path}?format={kind}", f"{study}.{end}") for kind, (name, end) in _STUDY_FORMATS.items()]


def estimate(
    value: float | None, interval: Sequence[float] | None, digits: int = 1, *, signed: bool = False
) -> html.Span:
    ends = " to ".join(format_number(end, digits, signed=signed) for end in interval or ())
    return html.Span(
        [html.B(format_number(value, digits, signed=signed)), html.Small(f" {ends}")], className="estimate"
    )


def marked_sentence(words: Sequence[str], governor: int, dependent: int) -> html.Div:
    marks = {dependent: "", governor: "governor"}
    parts = [html.Mark(word, className=marks[at]) if at in marks else word for at, word in enumerate(words, 1)]
    return html.Div([each for part in parts for each in (part, " ")], dir="auto")


def toolbar(*fields: Any) -> html.Div:
    return html.Div(list(fields), className="toolbar")


def more_settings(query: Query, names: str, *fields: Any) -> html.Details:
    """What most users never touch. It opens by itself if the address changes one of `names`, which spaces part."""
    summary = html.Summary("More settings")
    return html.Details([summary, toolbar(*fields)], className="more", open=query.is_unusual(*names.split()))


def paper_note(paper: str) -> html.P:
    authors, title = _PAPERS[paper]
    return html.P([f"This page repeats experiments of {paper}: ", html.Cite(title), f", {authors}."], className="paper")


def report_button(kind: str, request: Mapping[str, Any]) -> html.Button:
    """`assets/report.js` keeps the request in the list `kind` of the probe's report."""
    entry = data_attributes(report=kind, entry=json.dumps(request))
    return html.Button("Add to the report", className="link reporting", **entry)


def footnote(text: Any) -> html.P:
    return html.P(explained(text), className="footnote")


def note(message: Any, kind: str = "info") -> html.P:
    """`kind` is `info`, `warning` or `error`."""
    return html.P(message, className=f"note {kind}", role="alert" if kind == "error" else "note")


def with_code(message: str) -> list[Any]:
    """The API writes commands and the names of settings between backticks."""
    parts = re.split(r"`([^`]+)`", message)
    return [html.Code(part) if index % 2 else part for index, part in enumerate(parts)]


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], chosen: Sequence[bool] = ()) -> html.Table:
    """`chosen` says for each row whether it stands out."""
    body = [
        html.Tr(
            [_cell(cell, column) for cell, column in zip(row, header, strict=False)],
            className="chosen" if chosen and chosen[index] else "",
        )
        for index, row in enumerate(rows)
    ]
    return html.Table([html.Thead(html.Tr([html.Th(explained(name)) for name in header])), html.Tbody(body)])


def _cell(content: Any, column: str) -> html.Td:
    """Only some columns are explained, since the others may hold a user's own words."""
    if column in _LABEL_COLUMNS and isinstance(content, str):
        return html.Td(explained_label(content))
    return html.Td(explained(content) if column in _TERM_COLUMNS else content)


def address_store(view: str) -> dcc.Store:
    """Whatever a callback puts here, through `address_output`, becomes the browser's address."""
    return dcc.Store(id={"address": view})


def address_output(view: str) -> Output:
    return Output({"address": view}, "data")


def provenance(record: ProbeDetail) -> html.Div:
    """A chart's exports repeat what has the class `provenance`, so the link stands outside it.

    The default pooling is there for `assets/address.js`, which does not carry it on to another probe.
    """
    report = report_link(record["id"], "Save a report to share")
    own = html.Span(className="own-report", **data_attributes(probe=record["id"]))
    source = html.P([html.Span(origin(record), className="provenance"), " · ", report, own], className="footnote")
    treatment = html.P(" ".join(record["treatment"]), id="treatment", className="footnote")
    return html.Div([source, treatment], **data_attributes(usual=record["pooling"]))


def origin(record: ProbeDetail) -> str:
    model = record["model"]
    treebank = record["treebank"]
    parts = [
        f"{model['name']}, {model_shape(model)}",
        f"fitted on {treebank['sentences']:,} sentences of {treebank_name(treebank['name'])}",
        record["credit"],
        record["licence"],
    ]
    return " · ".join(filter(None, parts))


def feedback_box(widget: str, message: Any = None) -> html.Div:
    """Put this next to the widget with that id. It holds a `note`, which `ipbp.tell` can also write from a script."""
    return html.Div(message, id=f"{widget}-feedback", className="feedback", role="status")


def feedback_output(widget: str) -> Output:
    return Output(f"{widget}-feedback", "children")


def settings_store(part: str) -> dcc.Store:
    """A page of several parts joins what their callbacks put here, through `settings_output`, into one address."""
    return dcc.Store(id={"address-part": part}, data={})


def settings_output(part: str) -> Output:
    return Output({"address-part": part}, "data")
