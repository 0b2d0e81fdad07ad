"""These list the user's treebanks, minimal pairs and texts."""

from collections.abc import Iterable
from typing import Any

from dash import html

from ipbp_dashboard.api.types import PairFile, PairFileList, StoredText, StoredTreebank, TextList, TreebankList
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.deleting import delete_button, refusal, unreadable_notes
from ipbp_dashboard.ui.wording import counted


def fetching(*, is_open: bool) -> html.Details:
    """`assets/fetching.js` reads these boxes."""
    form = ui.toolbar(
        ui.text_box("work-fetch-name", "Its name", "", 190, "UD_English-EWT"),
        ui.text_box("work-fetch-release", "Release", "", 80, "2.16"),
        ui.text_box("work-fetch-licence", "Keep it only if licensed under", "", 190, "any licence"),
        html.Button("Fetch", id="work-fetch", className="button"),
    )
    about = html.P(
        "The server downloads it and keeps its train, dev and test files, with its licence.", className="caption"
    )
    parts = [html.Summary("Fetch a treebank of Universal Dependencies"), about, form, ui.feedback_box("work-fetch")]
    return html.Details(parts, open=is_open, className="fetching writing")


def treebanks(listing: TreebankList) -> list[Any]:
    return _listed("treebanks", map(_treebank, listing["treebanks"]), listing["unreadable"])


def pair_files(listing: PairFileList) -> list[Any]:
    return _listed("pairs", map(_pair_file, listing["pair_files"]), listing["unreadable"])


def texts(listing: TextList) -> list[Any]:
    return _listed("texts", map(_text, listing["texts"]), listing["unreadable"])


def _listed(resource: str, items: Iterable[html.Div], unreadable: dict[str, str]) -> list[Any]:
    shown: list[Any] = list(items) or [html.P("None yet.", className="footnote")]
    return [*shown, *unreadable_notes(resource, unreadable)]


def _item(
    resource: str, name: str, question: str, about: str, remarks: Iterable[str] = (), more: Any = None
) -> html.Div:
    """`question` is asked before the file is deleted."""
    lines = [
        html.Div([html.B(name), delete_button(resource, name, question)], className="item-title"),
        refusal(resource, name),
        html.P(about, className="about"),
        *(html.P(remark, className="remark") for remark in remarks),
        more,
    ]
    return html.Div(lines, className="item", key=name)


def _treebank(file: StoredTreebank) -> html.Div:
    sizes = {"sentence": file["sentences"], "word": file["words"], "label": len(file["labels"])}
    counts = ", ".join(counted(size, noun) for noun, size in sizes.items())
    repaired = [(x["line"], "Repaired", x["message"]) for x in file["warnings"] if x["line"]]
    by_line = [*repaired, *((x["line"], "Skipped", x["message"]) for x in file["errors"])]
    summary = f"{counted(file['skipped'], 'sentence')} skipped, {counted(len(repaired), 'repair')}"
    table = html.Div(ui.table(("Line", "", "Why"), sorted(by_line)), className="scrolling prose", tabIndex=0)
    return _item(
        "treebanks",
        file["id"],
        f"Delete the treebank {file['id']}? Its probes and finished jobs stay.",
        " · ".join(filter(None, [counts, file["licence"]])),
        [remark["message"] for remark in file["warnings"] if not remark["line"]],
        html.Details([html.Summary(summary), table], open=len(by_line) < 6) if by_line else None,
    )


def _pair_file(file: PairFile) -> html.Div:
    question = f"Delete the file of pairs {file['id']}? Its studies stay."
    skipped = (
        f"It is kept without {counted(file['skipped'], 'pair')} that repeated, had one sentence twice or were in doubt."
    )
    notes = [*([skipped] if file["skipped"] else []), *file.get("notes", [])]
    return _item("pairs", file["id"], question, counted(file["pairs"], "pair"), notes)


def _text(text: StoredText) -> html.Div:
    question = f"Delete the text {text['id']}? Its trees stay with their jobs."
    return _item("texts", text["id"], question, counted(text["characters"], "character"))
