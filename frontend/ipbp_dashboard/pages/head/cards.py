"""These cards give a head's labels, its use, where its attention goes, and the heads most like it."""

from collections.abc import Mapping
from typing import Any

from dash import html

from ipbp_dashboard.api.types import HeadLabel, HeadProfile, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.head.figures import offset_bars, part_of_speech_bars
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.choices import ChosenOrientation
from ipbp_dashboard.ui.explanations import label_attributes
from ipbp_dashboard.ui.head_links import head_link
from ipbp_dashboard.ui.wording import format_nats, format_number

_CAVEATS = {
    "uncommon": "uncommon",
    "rare": "under 20 arcs",
    "root": "not between words",
    "no-arc": "not a label",
    "noise": "within noise",
}
_SIMILARITY = {
    "attention": "How far two heads send their attention to the same words, from 0 to 1. Special tokens are left out.",
    "labels": "This probe does not hold attention itself, so heads are compared by the labels that they tell about, "
    "from −1 to 1.",
}
_USES_SHOWN = 8

_HEIGHT = 280


def labels(profile: HeadProfile, measure: str, chosen: str | None, orientation: ChosenOrientation) -> list[Any]:
    listed = next(each for name, each in profile["labels"].items() if name == measure)
    hidden = any(each["hidden_share"] for each in listed)
    rows = []
    for each in listed:
        label = None if measure == "all" else each["label"]
        address = _cell("/", profile, label, orientation=orientation, measure=measure)
        name = html.A(each["label"], href=address, **(label_attributes(label) if label else {}))
        caveat = html.Small(f" {_CAVEATS[each['caveat']]}") if each["caveat"] else None
        row = [[name, caveat], [f"{each['share']:.1%}", _meter(_of_best(each))], each["rank"]]
        rows.append([*row, f"{each['hidden_share']:.0%}"] if hidden else row)
    header = ["Label", "Share", "Rank", "Hidden"] if hidden else ["Label", "Share", "Rank"]
    remarks = []
    if len(listed) > 1:
        remarks.append(f"Of these {len(listed)} labels the common ones come first, since few arcs inflate a share.")
    if hidden:
        remarks.append("Hidden is the share of a label’s arcs that are read from scores that the mask hides.")
    remarks.append(profile["reasons"].get("noise_floor", "Within noise is no more than shuffled labels give."))
    table = ui.table(header, rows, [each["label"] == chosen for each in listed])
    return [html.Div(table, className="scrolling", tabIndex=0), ui.footnote(" ".join(remarks))]


def use_card(profile: HeadProfile, chosen: str | None, orientation: ChosenOrientation) -> html.Section:
    title = "What the model uses it for"
    caption = (
        "An estimate of how far the model’s predictions move when a label’s arcs are cut in this head, in nats per "
        "arc. Matched pairs are other pairs of words at the same offsets."
    )
    if profile["use"] is None:
        start = html.A("Make a use map in the Workbench", href=link("/workbench", probe=profile["probe"], kind="use"))
        return ui.card(title, caption, ui.note([*ui.with_code(profile["reasons"]["use"]), " ", start, "."]))
    common = [each for each in profile["use"] if each["common"]][:_USES_SHOWN]
    shown = [each for each in profile["use"] if each in common or each["label"] == chosen]
    rows = [
        (
            html.A(
                each["label"],
                href=_cell("/use", profile, each["label"], orientation=orientation),
                **label_attributes(each["label"]),
            ),
            format_nats(each["value"]),
            format_nats(each["matched"]),
            each["rank"],
        )
        for each in shown
    ]
    return ui.card(
        title,
        caption,
        ui.table(("Label", "Arcs", "Matched pairs", "Rank"), rows, [each["label"] == chosen for each in shown]),
        ui.footnote("These are the common labels for which it ranks best."),
    )


def similar_card(profile: HeadProfile, view: Mapping[str, Any]) -> html.Section:
    """Its links keep the `view`, so that the next head is shown on the same sentence."""
    title = "The heads most like it"
    if profile["similar"] is None:
        return ui.card(title, profile["reasons"]["similar"])
    rows = [
        (
            head_link(profile["probe"], each["layer"], each["head"], **view),
            [format_number(each["similarity"], 2), _meter(each["similarity"])],
        )
        for each in profile["similar"]
    ]
    return ui.card(title, _SIMILARITY[profile["similar_by"]], ui.table(("Head", "Similarity"), rows))


def _cell(path: str, profile: HeadProfile, label: str | None, **view: Any) -> str:
    return link(path, probe=profile["probe"], label=label, layer=profile["layer"], head=profile["head"], **view)


def _of_best(label: HeadLabel) -> float:
    return label["share"] / label["best_share"] if label["best_share"] else 0


def _meter(fullness: float) -> html.Span:
    return html.Span(html.Span(style={"width": f"{max(0, fullness):.1%}"}), className="meter")


def targets(profile: HeadProfile, record: ProbeDetail) -> Any:
    if profile["offsets"] is None:
        refit = link("/workbench", probe=record["id"], kind="fit", model=record["model"]["name"])
        return ui.card(
            "Where its attention goes",
            "Its attention weights by offset, by part of speech and to special tokens.",
            ui.note([profile["reasons"]["offsets"], " ", html.A("Fit it again in the Workbench", href=refit), "."]),
        )
    head = {"layer": profile["layer"], "head": profile["head"]}
    by_offset = ui.card(
        "Where its attention goes",
        f"The mean share of a word’s attention weight, over {record['treebank']['words']:,} words. −1 is the previous "
        "word and 0 the word itself. Orange bars are special tokens, such as [CLS] and [SEP].",
        ui.graph("head-offsets", _HEIGHT, made_with(offset_bars(profile["offsets"], profile["special"] or []), **head)),
    )
    if profile["parts_of_speech"] is None:
        chart: Any = ui.note(profile["reasons"]["parts_of_speech"])
    else:
        chart = ui.graph("head-parts", _HEIGHT, made_with(part_of_speech_bars(profile["parts_of_speech"]), **head))
    by_part = ui.card(
        "Which words it attends to",
        "The same shares, by the treebank’s tag for the word that is attended to. What goes to special tokens is in "
        "none of these bars.",
        chart,
    )
    return html.Div([by_offset, by_part], className="columns even")
