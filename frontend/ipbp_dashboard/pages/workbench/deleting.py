"""Every list on the Workbench page offers to delete its items, even those that cannot be read."""

from typing import Any
from urllib.parse import quote

from dash import html

from ipbp_dashboard import components as ui


def delete_button(resource: str, name: str, question: str, **more: str) -> html.Button:
    path = f"/{resource}/{quote(name, safe='')}"
    label: dict[str, Any] = {"aria-label": f"Delete {name}"}
    return html.Button(
        "Delete",
        className="link writing",
        **label,
        **ui.data_attributes(method="DELETE", path=path, confirm=question, **more),
    )


def unreadable_notes(resource: str, problems: dict[str, str]) -> list[html.P]:
    return [
        ui.note([why, " ", delete_button(resource, name, f"Delete {name}?")], "warning")
        for name, why in problems.items()
    ]
