"""What a control has to say appears beside it. `ipbp.tell` in `assets/controls.js` does the same from a script."""

from typing import Any

from dash import Output, html


def beside(control: str, message: Any = None) -> html.Div:
    """Put this next to the control with that id. It holds a `ui.note`, and takes no room while it is empty."""
    return html.Div(message, id=f"{control}-feedback", className="feedback", role="status")


def output(control: str) -> Output:
    return Output(f"{control}-feedback", "children")
