"""The user's own questions, traces and sentences in a report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup
from pydantic import TypeAdapter

from ipbp_core.errors import InputError, quoted
from ipbp_core.probe import Probe
from ipbp_core.questions.results import Answer
from ipbp_core.results.parses import Parse
from ipbp_core.results.trace import Flow, Trace

OwnResult = Answer | Trace | Parse

_SHOWN_FLOWS = 10


@dataclass(frozen=True)
class Entry:
    title: str
    svg: Markup | None = None
    """It has the result's notes and origin."""
    remarks: Sequence[str] = ()
    flows: Sequence[tuple[Flow, str, str]] = ()
    """Each with the word at which it reads, and the word that it reads."""


def entry_of(result: OwnResult, probe: Probe) -> Entry:
    if not isinstance(result, OwnResult):
        raise InputError(f"A report takes results of ask, trace and parse, and not a {type(result).__name__}.")
    if result.probe != probe.id:
        raise InputError(f"This is a report on the probe {probe.id}, but a result is from {quoted(result.probe)}.")
    if isinstance(result, Answer):
        return Entry(f"A question about {result.treebank}", Markup(result.to_svg()))
    if isinstance(result, Parse):
        return Entry("A tree" if len(result.sentences) == 1 else "Trees", Markup(result.to_svg()))
    forms = dict(enumerate(result.words, 1))
    good, bad = map(quoted, result.compared)
    remarks = [
        f"The margin of {good} over {bad} is {result.margin:+.2f} nats. Each flow is one head that, at one word, reads "
        "another. Its value is how much of the margin that carries. These are the largest between words.",
        result.margin_off is not None and f"With the chosen flows off, the margin is {result.margin_off:+.2f} nats.",
        result.applied_to and f"The probe was applied to another checkpoint: {result.applied_to}.",
        *result.notes,
    ]
    largest = sorted((x for x in result.flows if x.query and x.key), key=lambda flow: -abs(flow.value))[:_SHOWN_FLOWS]
    flows = [(flow, forms[flow.query], forms[flow.key]) for flow in largest]
    return Entry(f"A trace of “{' '.join(result.words)}”", None, [each for each in remarks if each], flows)


def read_result(path: Path) -> OwnResult:
    try:
        result: OwnResult = TypeAdapter(OwnResult).validate_python(json.loads(path.expanduser().read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not the JSON that ipbp ask, trace or parse prints.") from None
    return result
