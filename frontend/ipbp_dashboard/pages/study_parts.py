"""What the two studies' pages share."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard.client import Json, probe_path

_FORMATS = {"markdown": ("Markdown", "md"), "csv": ("CSV", "csv"), "json": ("JSON", "json")}


def missing(record: Json, study: str) -> html.P:
    command = f"ipbp study {study} --train TRAIN --eval DEV --model MODEL --attach {record['id']}"
    return ui.note(["This probe has no such study yet. To add one, run ", html.Code(command), "."])


def splits(study: Json) -> str:
    train, held_out = study["train"], study["held_out"]
    return (
        f"{held_out['sentences']:,} sentences of {held_out['name']}, after learning from {train['sentences']:,} of "
        f"{train['name']}"
    )


def downloads(record: Json, study: str) -> html.P:
    links: list[Any] = [
        ui.download(name, f"{probe_path(record['id'], study)}?format={kind}", f"{study}.{suffix}")
        for kind, (name, suffix) in _FORMATS.items()
    ]
    return html.P(["The whole study: ", *links], className="footnote downloads")


def claims(study: Json) -> html.Section:
    rows = [
        (each["claim"], html.Span(each["verdict"], className=f"badge {each['verdict'].split()[0]}"), each["evidence"])
        for each in study["claims"]
    ]
    return ui.card(
        "Do the paper’s claims hold here?",
        "A claim held if its 95% intervals lie on its side of zero, and failed if one lies on the other. The paper "
        "used "
        "other data, so a failure here limits a claim and does not refute its figures.",
        ui.table(("Claim", "Here", "Evidence"), rows),
        kind="prose",
    )
