"""The pages that show a study share these parts."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, TypeVar

from dash import dcc, html

from ipbp_dashboard.api.client import ApiError, study_path
from ipbp_dashboard.api.types import BaselineStudy, ControlStudy
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link

Study = BaselineStudy | ControlStudy
_Read = TypeVar("_Read")


class Source(TypedDict):
    """A page shows the probe's study or, if the address names a job, that job's."""

    probe: str
    job: str | None


def source_of(probe: str, query: Query) -> Source:
    return Source(probe=probe, job=query.text("job", "") or None)


def find(read: Callable[[str, str | None], _Read], source: Source) -> _Read | None:
    """`read` is the client's method for one kind of study. The result is None if the source has no such study."""
    try:
        return read(source["probe"], source["job"])
    except ApiError as error:
        if error.status == 404:
            return None
        raise


def missing(probe: str, kind: str) -> html.P:
    start = html.A("Run it in the Workbench", href=link("/workbench", probe=probe, kind=kind))
    return ui.note(["This probe has no such study yet. ", start, "."])


def about(study: Study, source: Source, *settings: str) -> list[Any]:
    """`settings` are phrases that say how the study was run."""
    text = " · ".join([origin(study), *settings, f"seed {study['settings']['seed']}"])
    return [dcc.Store("study-source", data=dict(source)), html.P(text, className="provenance")]


def origin(study: Study) -> str:
    return f"Study of {study['model']['name']} on {sentences_of(study)}"


def settings_of(study: Study, source: Source, *names: str) -> dict[str, object]:
    """A chart's exports name its study, with those of the study's settings that shaped the chart."""
    chosen = {name: value for name, value in study["settings"].items() if name in (*names, "seed")}
    return {"job": source["job"], **chosen, "source": origin(study)}


def sentences_of(study: Study) -> str:
    train, held_out = study["train"], study["held_out"]
    return (
        f"{held_out['sentences']:,} sentences of {held_out['name']}, after learning from {train['sentences']:,} of "
        f"{train['name']}"
    )


def downloads(source: Source, kind: str) -> html.P:
    path = study_path(kind, source["probe"], source["job"])
    return html.P(["The whole study: ", *ui.study_downloads(path, kind)], className="footnote downloads")


def claims(study: Study, names: Mapping[str, str], scope: str = "") -> html.Section:
    """`scope` is a sentence that says under which settings the claims were judged."""
    rows = [
        (
            each["claim"].replace("the probes", "the ranking methods"),
            html.Span(each["verdict"], className=f"badge {each['verdict'].split()[0]}"),
            with_titles(each["evidence"], names),
        )
        for each in study["claims"]
    ]
    return ui.card(
        "Do the paper’s claims hold here?",
        "A claim held if its 95% intervals lie on its side of zero, and failed if one lies on the other. The paper "
        f"used other data, so a failure here limits a claim and does not refute its figures. {scope}",
        ui.table(("Claim", "Here", "Evidence"), rows),
        kind="prose",
    )


def with_titles(text: str, names: Mapping[str, str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w'-])({longest_first})(?![\w-])", lambda found: names[found[0]], text)
