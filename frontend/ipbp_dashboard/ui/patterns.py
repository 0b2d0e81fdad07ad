"""The box in which a pattern is written, and the way that a mistake in it is shown."""

import re
from typing import Any

from dash import dcc, html

from ipbp_dashboard.ui import components as ui

_SPOT = re.compile(r"Line (\d+), column (\d+) of the (second )?pattern:")
_TOKEN = re.compile(r"\w+|.?")


def pattern_box(name: str, title: str, text: str, placeholder: str = "pattern { V -[obj]-> O }") -> html.Label:
    area = dcc.Textarea(id=name, value=text, placeholder=placeholder, spellCheck=False, className="pattern")
    return html.Label([html.Span(title, className="field-title"), area], className="field")


def mistake(message: str, pattern: str, against: str = "") -> list[Any]:
    """The API's message starts with the mistake's place, if it has one. That line is then shown, and marked."""
    note = ui.note(ui.with_code(message), "error")
    if not (spot := _SPOT.match(message)):
        return [note]
    line, column = (against if spot[3] else pattern).split("\n")[int(spot[1]) - 1], int(spot[2]) - 1
    wrong = _TOKEN.findall(line, column)[0]
    return [html.Pre([line[:column], html.Mark(wrong or " "), line[column + len(wrong) :]], className="spot"), note]
