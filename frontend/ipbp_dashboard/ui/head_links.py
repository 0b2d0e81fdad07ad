"""Wherever a head is named, it links to its own page through these."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote_plus

from dash import Dash, Input, Output, State, html

from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.wording import ARROWS, LOOKS, head_name, head_place

HEAD_PATH = "/head"
_LONGEST_TEXT = 6000  # a server refuses an address that is much longer
_NAME = re.compile(r"(\d+\.\d+)")


def head_address(probe: str, layer: int, head: int, **view: Any) -> str:
    """`view` holds more of that page's settings, such as `orientation`, or the `text` of a sentence."""
    return link(HEAD_PATH, probe=probe, layer=layer, head=head, **view)


def head_link(probe: str, layer: int, head: int, **view: Any) -> html.A:
    name, title = head_name(layer, head), f"All about head {head} of layer {layer}"
    return html.A(name, href=head_address(probe, layer, head, **view), title=title, className="head")


def onward_to_head(probe: str, layer: int, head: int, **view: Any) -> html.A:
    """This stands beside a chart or a widget in which the head is chosen."""
    title = f"All about head {head_name(layer, head)} →"
    return html.A(title, href=head_address(probe, layer, head, **view), className="onward")


def direction_mark(direction: str | None) -> html.Span | None:
    """This stands in a table, beside a head or a label."""
    if not direction:
        return None
    named: dict[str, Any] = {"aria-label": LOOKS[direction]}
    return html.Span(ARROWS[direction], title=LOOKS[direction].capitalize(), role="img", className="looks", **named)


def use_address(probe: str, *, measure: str, **view: Any) -> str:
    """The Use page keeps the map's measure for the way back, under another name than that of its own `measure`."""
    return link("/use", probe=probe, **view, map_measure=None if measure == "binary" else measure)


def on_sentence(words: Sequence[str]) -> dict[str, str]:
    """This view shows the head on the same words, if they fit in an address."""
    text = " ".join(words)
    return {"text": text, "split": "spaces"} if len(quote_plus(text, errors="replace")) <= _LONGEST_TEXT else {}


def clicked_head(chart: str) -> html.Div:
    """This goes under a chart of heads in which nothing else can be chosen. It needs `follow_clicks`."""
    hint = html.P("Click a head in the chart for a link to its page.", className="footnote")
    return html.Div(hint, id=f"{chart}-clicked", className="clicked-head", role="status")


def follow_clicks(app: Dash, chart: str, whose: State) -> None:
    """`whose` holds the id of the probe that the chart shows."""

    @app.callback(Output(f"{chart}-clicked", "children"), Input(chart, "clickData"), whose, prevent_initial_call=True)
    def show(click: dict[str, Any], probe: str) -> html.A:
        return onward_to_head(probe, *head_place(click["points"][0]["text"]))


def with_head_links(sentence: str, probe: str, heads: Iterable[Sequence[int]], **view: Any) -> list[Any]:
    """Only the names of `heads` become links, since any other number looks just like a head's name."""
    links = {head_name(layer, head): head_link(probe, layer, head, **view) for layer, head in heads}
    return [links.get(part, part) for part in _NAME.split(sentence)]
