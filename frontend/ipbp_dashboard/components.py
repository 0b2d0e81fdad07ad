"""The building blocks that every page uses."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dash import dcc, html
from plotly.graph_objects import Figure

from ipbp_dashboard.wording import figure as written

HIDDEN = {"display": "none"}
_GRAPH_CONFIG: Any = {"displayModeBar": False, "showSendToCloud": False, "responsive": True, "showTips": False}


def heading(title: str, lead: str) -> html.Div:
    return html.Div([html.H1(title), html.P(lead)], className="heading")


def card(title: Any, caption: Any, *body: Any, kind: str = "") -> html.Section:
    """A titled box. The caption says what it shows and in what unit."""
    return html.Section([html.H2(title), html.P(caption, className="caption"), *body], className=f"card {kind}")


def graph(name: str, height: int, figure: Figure | None = None) -> dcc.Graph:
    blank = Figure(layout={"template": "none", "xaxis": {"visible": False}, "yaxis": {"visible": False}})
    return dcc.Graph(id=name, figure=figure or blank, config=_GRAPH_CONFIG, style={"height": height})


def busy(*children: Any) -> dcc.Loading:
    """Dims its content and shows a spinner while a slow callback is updating it."""
    overlay = {"visibility": "visible", "opacity": 0.45}
    return dcc.Loading(list(children), delay_show=400, type="circle", color="#2456a6", overlay_style=overlay)


def field(title: str, control: Any) -> html.Div:
    group: dict[str, Any] = {"aria-label": title}
    return html.Div([html.Span(title, className="field-title"), control], className="field", role="group", **group)


def segmented(name: str, title: str, options: Mapping[str, str], value: str) -> html.Div:
    choices: Any = [{"label": label, "value": key} for key, label in options.items()]
    return field(title, dcc.RadioItems(choices, value, id=name, inline=True, className="segmented"))


def checkboxes(name: str, title: str, options: Mapping[str, str], values: Sequence[str]) -> html.Div:
    choices: Any = [{"label": label, "value": key} for key, label in options.items()]
    return field(title, dcc.Checklist(choices, list(values), id=name, inline=True, className="checks"))


def dropdown(name: str, title: str, options: Iterable[Any], value: Any, width: int = 76) -> html.Div:
    control = dcc.Dropdown(
        list(options), value, id=name, clearable=False, searchable=width > 100, style={"width": width}
    )
    return field(title, control)


def slider(name: str, title: str, value: float, most: float, step: float, *, live: bool = False) -> html.Div:
    """From 0, with a box to type the number in. A `live` one reports as it is dragged."""
    mode: Any = "drag" if live else "mouseup"
    control = dcc.Slider(0, most, step, marks=None, value=value, id=name, updatemode=mode)
    return field(title, html.Div(control, className="slider"))


def download(title: str, path: str, filename: str) -> html.A:
    return html.A(title, href=f"/api/v1{path}", download=filename, target="_blank")


def estimate(
    value: float | None, interval: Sequence[float] | None, digits: int = 1, *, signed: bool = False
) -> html.Span:
    ends = " to ".join(written(end, digits, signed=signed) for end in interval or ())
    return html.Span([html.B(written(value, digits, signed=signed)), html.Small(f" {ends}")], className="estimate")


def marked_sentence(words: Sequence[str], governor: int, dependent: int) -> html.Div:
    marks = {dependent: "", governor: "governor"}
    parts = [html.Mark(word, className=marks[at]) if at in marks else word for at, word in enumerate(words, 1)]
    return html.Div([each for part in parts for each in (part, " ")], dir="auto")


def toolbar(*fields: Any) -> html.Div:
    return html.Div(list(fields), className="toolbar")


def note(message: Any, kind: str = "info") -> html.P:
    """`kind` is `info`, `warning` or `error`."""
    return html.P(message, className=f"note {kind}", role="alert" if kind == "error" else "note")


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], kinds: Sequence[str] = ()) -> html.Table:
    body = [
        html.Tr([html.Td(cell) for cell in row], className=kinds[index] if kinds else "")
        for index, row in enumerate(rows)
    ]
    return html.Table([html.Thead(html.Tr([html.Th(name) for name in header])), html.Tbody(body)])


def address_store(page: str) -> dcc.Store:
    """Whatever a callback puts here becomes the browser's address."""
    return dcc.Store(id=f"{page}-address")
