"""What the two studies' pages share."""

from typing import Any
from urllib.parse import quote

from dash import dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.client import Api, Json, probe_path


def find(api: Api, probe: str, name: str, query: Query) -> tuple[Json | None, Json]:
    """The probe's study or, if the address names a job, that job's; and where it is from."""
    job = query.text("job", "") or None
    path = f"/jobs/{quote(job, safe='')}/result" if job else probe_path(probe, name)
    study = api.study(path)
    return study if study and study.get("study") == name else None, {"probe": probe, "job": job, "path": path}


def missing(probe: str, study: str) -> html.P:
    start = html.A("Run it in the Workbench", href=link("/workbench", probe=probe, kind=study))
    return ui.note(["This probe has no such study yet. ", start, "."])


def about(study: Json, source: Json) -> list[Any]:
    settings = ", ".join(f"{name} {value}" for name, value in study["settings"].items() if value is not None)
    text = f"Study of {study['model']['name']} on {splits(study)} · {settings}"
    return [dcc.Store("study-source", data=source), html.P(text, className="provenance")]


def splits(study: Json) -> str:
    train, held_out = study["train"], study["held_out"]
    return (
        f"{held_out['sentences']:,} sentences of {held_out['name']}, after learning from {train['sentences']:,} of "
        f"{train['name']}"
    )


def downloads(source: Json, study: str) -> html.P:
    return html.P(["The whole study: ", *ui.study_downloads(source["path"], study)], className="footnote downloads")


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
