"""These turn text into components in which each label and term can be pointed at, or reached with Tab."""

import json
import re
from collections.abc import Iterable
from typing import Any

from dash import html

from ipbp_dashboard.explanations.entries import LABELS, PHRASES, TERMS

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


def explained_label(label: str) -> html.Span:
    return html.Span(label, className="term", tabIndex=0, **label_attributes(label))


def label_attributes(label: str) -> dict[str, Any]:
    """A link or a button that names a label takes these, since it can already be reached with Tab."""
    return {"data-label": label}


def label_list(labels: Iterable[str]) -> html.Details:
    """A chart's axis cannot be reached with Tab, so each page also lists the probe's labels."""
    listed = html.Div([explained_label(label) for label in (*sorted(labels), "no-arc")])
    return html.Details([html.Summary("What the labels mean"), listed], id="label-list")


def _term(text: str) -> html.Span:
    return html.Span(text, className="term", tabIndex=0)
