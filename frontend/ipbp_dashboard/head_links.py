"""Wherever a head is named, it links to its own page through these."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from dash import html

from ipbp_dashboard.address import link
from ipbp_dashboard.wording import head_name

HEAD_PATH = "/head"
_NAME = re.compile(r"(\d+\.\d+)")


def head_address(probe: str, layer: int, head: int, **view: Any) -> str:
    """`view` holds more of that page's settings, such as `orientation`, or the `text` of a sentence."""
    return link(HEAD_PATH, probe=probe, layer=layer, head=head, **view)


def head_link(probe: str, layer: int, head: int, **view: Any) -> html.A:
    name = head_name(layer, head)
    return html.A(name, href=head_address(probe, layer, head, **view), title=f"All about head {name}", className="head")


def onward_to_head(probe: str, layer: int, head: int, **view: Any) -> html.A:
    """This stands beside a chart or a control in which the head is chosen."""
    title = f"All about head {head_name(layer, head)} →"
    return html.A(title, href=head_address(probe, layer, head, **view), className="onward")


def with_head_links(sentence: str, probe: str, heads: Iterable[Sequence[int]], **view: Any) -> list[Any]:
    """Only the names of `heads` become links, since any other number looks just like a head's name."""
    links = {head_name(layer, head): head_link(probe, layer, head, **view) for layer, head in heads}
    return [links.get(part, part) for part in _NAME.split(sentence)]
