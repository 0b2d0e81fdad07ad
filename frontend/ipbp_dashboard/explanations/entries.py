"""This reads the explanations from the two TOML files beside it."""

import tomllib
from importlib.resources import files
from typing import Any, TypedDict


class Entry(TypedDict):
    title: str
    meaning: str
    example: str


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("ipbp_dashboard.explanations").joinpath(name).read_text(encoding="utf-8"))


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
"""The keys are in lower case. One that holds for a single page starts with its path, as `/use control` does."""
