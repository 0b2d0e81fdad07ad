"""Every list on the Workbench page offers to delete its items, even those that cannot be read."""

import hashlib
from typing import Any
from urllib.parse import quote

from dash import html

from ipbp_dashboard.ui import components as ui


def delete_button(resource: str, name: str, question: str, label: str | None = None, **more: str) -> html.Button:
    """Put its `refusal` next to it. `label` is what its row calls the item, if that is not `name`."""
    path = f"/{resource}/{quote(name, safe='')}"
    named: dict[str, Any] = {"aria-label": f"Delete {label or name}"}
    return html.Button(
        "Delete",
        className="link writing",
        **named,
        **ui.data_attributes(method="DELETE", path=path, confirm=question, told=told_id(resource, name), **more),
    )


def refusal(resource: str, name: str) -> html.Div:
    """This is where an item's buttons say why they did nothing."""
    return ui.feedback_box(told_id(resource, name))


def told_id(resource: str, name: str) -> str:
    """A damaged item's name can be any text, and so cannot be part of an id."""
    return f"work-{resource}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:12]}"


def unreadable_notes(resource: str, problems: dict[str, str]) -> list[html.Div]:
    return [
        html.Div(
            [ui.note([why, " ", delete_button(resource, name, f"Delete {name}?")], "warning"), refusal(resource, name)]
        )
        for name, why in problems.items()
    ]
