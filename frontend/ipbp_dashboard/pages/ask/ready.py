"""These are the questions that the page opens on, and its short guide to patterns."""

import json
from typing import Any, NamedTuple

from dash import html

from ipbp_dashboard.ui import components as ui


class Ready(NamedTuple):
    pattern: str
    pair: str
    against: str = ""


def _written(meaning: str, *clauses: str) -> str:
    lines = ";\n          ".join(clauses)
    return f"% {meaning}\npattern {{ {lines} }}"


READY = {
    "Subject across a distractor": Ready(
        _written(
            "A subject and its verb, across a noun of the other number",
            "V -[1=nsubj]-> S; N [upos=NOUN]",
            "S << N; N << V; S.Number <> N.Number",
        ),
        "S,V",
    ),
    "Reflexives": Ready(
        _written("A reflexive object and its verb’s subject", "V -[1=nsubj]-> S; V -[obj]-> R", "R [Reflex=Yes]"), "R,S"
    ),
    "obl or nmod": Ready(
        _written("A phrase with a preposition that belongs to a verb", "G -[obl]-> N; N -[case]-> P"),
        "N,G",
        _written("One that belongs to a noun", "G -[nmod]-> N; N -[case]-> P"),
    ),
    "Relative pronouns": Ready(
        _written(
            "A relative pronoun and the noun that it stands for", "N -[1=acl]-> V; V -> R", "R [PronType=/.*Rel.*/]"
        ),
        "R,N",
    ),
    "Passives": Ready(
        _written("The subject of a passive verb", "V -[nsubj:pass]-> S"),
        "S,V",
        _written("The subject of an active verb", "V -[nsubj]-> S; V [upos=VERB]"),
    ),
    "Coreference": Ready(
        _written(
            "A pronoun and an earlier noun that refers to the same thing",
            "P [upos=PRON]; N [upos=NOUN|PROPN]",
            "N << P; N.entity = P.entity",
        ),
        "P,N",
    ),
}

_CLAUSES = {
    "N [upos=NOUN|PROPN, Number<>Sing]": "A word, by its upos, lemma, form or any feature",
    'N [Case, !Gender, form=re".*ing"]': "It has Case, lacks Gender, and ends in “ing”",
    "V -[obj|iobj]-> N": "V is the governor of N, with one of these labels",
    "V -[1=nsubj]-> N": "The label is nsubj, with or without a subtype",
    "A < B; B << C": "A is just before B, which is somewhere before C",
    "length(A,B) > 5": "They are over five places apart",
    "A.Number = B.Number": "They agree; with <> they differ",
    "without { V -[obj]-> X }": "After the pattern, this drops each match that also has that",
}


def opens(title: str, kind: str = "chip", **values: str) -> html.Button:
    """`assets/ask.js` opens the page again with these values in its address. An empty one is taken out."""
    return html.Button(title, className=kind, **ui.data_attributes(ask=json.dumps(values)))


def chips() -> html.Div:
    fresh = dict.fromkeys(("marked", "layer", "head"), "")
    parts: list[Any] = [opens(title, **ready._asdict(), **fresh) for title, ready in READY.items()]
    blank = opens("Or click two words of a tree", pattern=" ", pair="", against="", **fresh)
    return html.Div([html.Span("Start from:"), *parts, blank], id="ask-ready", className="chips")


def guide() -> html.Details:
    rows = [(html.Code(clause), meaning) for clause, meaning in _CLAUSES.items()]
    about = ui.footnote("This is the syntax of Grew-match. Names are yours to choose, and each is a different word.")
    table = html.Div(ui.table(("Clause", "Meaning"), rows), className="prose")
    return html.Details([html.Summary("How to write a pattern"), table, about])
