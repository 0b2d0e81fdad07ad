"""Every number that a user types or slides is read here, so that the number shown is the one used.

A page describes the number once, puts its `box` or `slider` in the layout, and calls its `register`. The widget's
value is the very text that was typed, and a callback turns that into a number with `read`.
"""

import re
from dataclasses import dataclass

from dash import Dash, Input, Output, dcc, html

from ipbp_dashboard.api.client import ApiError
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.wording import quoted

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_TYPING_SECONDS = 0.3


class NumberError(ApiError):
    """A box holds text that is not one of its numbers. Like the API's own refusals, it stops a callback."""


@dataclass(frozen=True)
class Number:
    name: str
    """This is the id of its box."""
    title: str
    least: float = 0
    most: float = 999_999_999
    whole: bool = True
    blank: str | None = None
    """This says what an empty box stands for, such as `all`. Without it, the box may not be empty."""

    def read(self, text: str | None) -> float | None:
        """The result is an int if the number is `whole`, and None only for a box that may be empty."""
        text = (text or "").strip()
        if not text and self.blank is not None:
            return None
        if _DECIMAL.fullmatch(text) and self.least <= (value := float(text)) <= self.most:
            if not self.whole:
                return value
            if value.is_integer():
                return int(value)
        kind = "a whole number" if self.whole else "a number"
        otherwise = "" if self.blank is None else ", or leave it empty"
        raise NumberError(
            f"{self.title} is {quoted(text) if text else 'empty'}. "
            f"Give {kind} from {self.least:.12g} to {self.most:.12g}{otherwise}."
        )

    def required(self, text: str | None) -> float:
        """This is `read` for a number whose box may not be empty."""
        value = self.read(text)
        assert value is not None
        return value

    def box(self, text: str, width: int = 120) -> html.Div:
        """It reports every key at once, so a button that is pressed next reads all that was typed."""
        box = dcc.Input(text, id=self.name, inputMode="numeric", placeholder=self.blank, style={"width": width})
        return self._field(text, ui.labelled(self.title, box))

    def slider(self, text: str, end: float, step: float) -> html.Div:
        """The track reaches `end` in steps. The box takes any number in range, between the steps or past the end."""
        position = self.least if self._problem(text) else self.read(text)
        track = dcc.Input(position, "range", id=f"{self.name}-track", min=self.least, max=end, step=step)
        box = dcc.Input(text, id=self.name, debounce=_TYPING_SECONDS, spellCheck=False)
        controls = [html.Label([html.Span(f"{self.title}, slider", className="unseen"), track]), box]
        title = html.Label(self.title, htmlFor=self.name, className="field-title")
        return self._field(text, html.Div([title, html.Div(controls, className="slider")], className="field"))

    def register(self, app: Dash, *, slider: bool = False) -> None:
        typed = Input(self.name, "value")
        app.callback(ui.feedback_output(self.name), typed, prevent_initial_call=True)(self._problem)
        if slider:
            track = f"{self.name}-track"
            app.clientside_callback(
                "(text, position) => ipbp.slide(text, position)",
                Output(self.name, "value"),
                Output(track, "value"),
                typed,
                Input(track, "value"),
                prevent_initial_call=True,
            )

    def _field(self, text: str, control: html.Div | html.Label) -> html.Div:
        return html.Div([control, ui.feedback_box(self.name, self._problem(text))], className="number")

    def _problem(self, text: str | None) -> html.P | None:
        try:
            self.read(text)
        except NumberError as error:
            return ui.note(str(error), "error")
        return None
