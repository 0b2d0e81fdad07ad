"""Labels and terms are explained where they stand. These functions mark them, and `assets/explaining.js` shows them."""

import json
import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import Any, TypedDict

from dash import html

from ipbp_dashboard.api.types import LabelRecord
from ipbp_dashboard.ui.wording import counted


class Entry(TypedDict):
    title: str
    meaning: str
    example: str


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("ipbp_dashboard.ui").joinpath(name).read_text(encoding="utf-8"))


_WRITTEN_TERMS = _read("terms.toml")

LABELS = {
    label: Entry(title=title, meaning=meaning, example=example)
    for label, (title, meaning, example) in _read("labels.toml").items()
}
PHRASES = [phrase.lower() for term in _WRITTEN_TERMS.values() for phrase in term.get("phrases", [])]
TERMS = {
    f"{term.get('page', '')} {name.lower()}".strip(): Entry(
        title=title, meaning=term["meaning"], example=term["example"]
    )
    for title, term in _WRITTEN_TERMS.items()
    for name in (*term.get("phrases", []), *term.get("names", []))
}
"""The keys are in lower case. One that holds for a single page starts with its path, as `/controls score` does."""
_LONGEST_FIRST = "|".join(map(re.escape, sorted(PHRASES, key=len, reverse=True)))
_PHRASE = re.compile(rf"(?<![\w-])({_LONGEST_FIRST})(?![\w-])", re.IGNORECASE)


def vocabulary() -> html.Div:
    """The browser gets every explanation once, in this hidden element."""
    entries: dict[str, Any] = {"data-entries": json.dumps({"labels": LABELS, "terms": TERMS})}
    return html.Div(id="vocabulary", hidden=True, **entries)


def explained(content: Any) -> Any:
    """Mark each term where it first stands in a text or a list of parts. Components are left as they are."""
    if isinstance(content, str) and content.lower() in TERMS:
        return _term(content)
    if not isinstance(content, str | list):
        return content
    parts = []
    seen = set()
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, str):
            parts.append(part)
            continue
        start = 0
        for found in _PHRASE.finditer(part):
            term = TERMS.get(found[0].lower())
            if term and term["title"] not in seen:
                seen.add(term["title"])
                parts += [part[start : found.start()], _term(found[0])]
                start = found.end()
        parts.append(part[start:])
    return parts if seen else content


def explained_label(label: str, *, rare: bool = False) -> html.Span:
    return html.Span(f"{label} †" if rare else label, className="term", tabIndex=0, **label_attributes(label))


def label_attributes(label: str) -> dict[str, Any]:
    """A link or a button that names a label takes these, since it can already be reached with Tab."""
    return {"data-label": label}


def label_list(labels: Iterable[LabelRecord]) -> html.Details:
    """A chart's axis cannot be reached with Tab, so each page also lists the probe's labels.

    The warning that a rare label carries here becomes part of its explanation anywhere on the page.
    """
    listed = []
    for label in sorted(labels, key=lambda label: label["name"]):
        warning: dict[str, Any] = {}
        if label["rare"]:
            examples = counted(label["count"], "example")
            warning["data-warning"] = f"† This probe saw only {examples} of it, so the figures for it are unreliable."
        listed.append(html.Span(explained_label(label["name"], rare=label["rare"]), **warning))
    body = html.Div([*listed, explained_label("no-arc")])
    return html.Details([html.Summary("What the labels mean"), body], id="label-list")


def _term(text: str) -> html.Span:
    return html.Span(text, className="term", tabIndex=0)
