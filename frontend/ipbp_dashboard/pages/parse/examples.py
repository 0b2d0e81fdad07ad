"""The Parse page's examples. Each has the tree that it should get, so the page can say when a probe gets it wrong."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from dash import html

from ipbp_dashboard.api.types import Parse, ProbeDetail, ProbeSummary
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.choices import language_name
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.trees import Reference, arcs_of

_NAMED_ERRORS = 3


@dataclass(frozen=True)
class Example:
    name: str
    language: str
    text: str
    forms: list[str]
    readings: list[list[tuple[int, str]]]
    """For each word, every governor and label that is right."""

    @classmethod
    def read(cls, name: str, language: str, text: str, tree: str) -> "Example":
        words = [word.split(maxsplit=1) for word in tree.split(";")]
        readings = [[(int(head), label) for head, label in map(str.split, arcs.split("|"))] for _, arcs in words]
        return cls(name, language, text, [form for form, _ in words], readings)

    def nearest(self, arcs: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
        """The right tree that has most of these arcs. Subtypes do not count."""
        pairs = zip(arcs, self.readings, strict=True)
        return [arc if (arc[0], arc[1].partition(":")[0]) in right else right[0] for arc, right in pairs]


_WRITTEN = tomllib.loads(files(__package__).joinpath("examples.toml").read_text(encoding="utf-8"))
EXAMPLES = [Example.read(name, **fields) for name, fields in _WRITTEN.items()]


def chips(record: ProbeDetail, probes: Sequence[ProbeSummary], *, english: bool) -> list[Any]:
    """An example in a language that this probe lacks leads to the first probe that has it."""

    def chip(example: Example) -> html.A | html.Button:
        own = record.get("languages")
        other = next((each["id"] for each in probes if example.language in each.get("languages", [])), None)
        if not other or not own or example.language in own:
            return html.Button(example.name, className="chip", **ui.data_attributes(example=example.text))
        title = f"This switches to the probe {other}, which was fitted on {language_name(example.language)}."
        return html.A(example.name, href=link("/parse", probe=other, text=example.text), className="chip", title=title)

    return [chip(example) for example in EXAMPLES if (example.language == "en") == english]


def mistakes(text: str, parse: Parse) -> tuple[Reference | None, html.P | None]:
    """If the text is an example and this parse of it is wrong, give the expected tree and a note that says so."""
    example = next((each for each in EXAMPLES if each.text == text.strip()), None)
    if not example:
        return None, None
    if [[word["form"] for word in each["words"]] for each in parse["sentences"]] != [example.forms]:
        forms = html.Bdi(" · ".join(example.forms))
        return None, _note(["This example is divided wrongly. Its words should be: ", forms])
    [arcs] = arcs_of(parse)
    right = example.nearest(arcs)
    if not (wrong := [at for at, arc in enumerate(arcs) if arc != right[at]]):
        return None, None
    parts: list[Any] = [f"Under {parse['pooling']} pooling, the probe gets this example wrong. "]
    for at in wrong[:_NAMED_ERRORS]:
        head, label = right[at]
        governor = [" of “", html.Bdi(example.forms[head - 1]), "”"] if head else []
        parts += ["“", html.Bdi(example.forms[at]), "” should be the ", explained_label(label), *governor, ". "]
    if (more := len(wrong) - _NAMED_ERRORS) > 0:
        parts.append(f"{more} more {'arc is' if more == 1 else 'arcs are'} wrong. ")
    if parse["decoder"] == "eisner" and _has_crossing(right):
        parts.append("The right tree has crossing arcs, which only the spanning tree decoder can give. ")
    parts.append("The expected tree is model-labelled.")
    return Reference("the expected tree’s", [right]), _note(parts)


def _note(parts: list[Any]) -> html.P:
    return html.P(explained(parts), id="parse-mistakes", className="note", role="note")


def _has_crossing(arcs: Sequence[tuple[int, str]]) -> bool:
    spans = [sorted((word, head)) for word, (head, _) in enumerate(arcs, 1)]
    return any(left < start < right < end for left, right in spans for start, end in spans)
