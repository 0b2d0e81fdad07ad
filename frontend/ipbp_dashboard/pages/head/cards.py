"""These cards give a head's labels, its use, where its attention goes, and the heads most like it."""

from collections.abc import Mapping
from typing import Any

from dash import html

from ipbp_dashboard.api.types import HeadLabel, HeadProfile, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.head.figures import offset_bars, part_of_speech_bars
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.explanations import label_attributes
from ipbp_dashboard.ui.head_links import direction_mark, head_link, use_address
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


def labels_under(profile: HeadProfile, measure: str) -> list[HeadLabel] | None:
    return next((each for name, each in profile["labels"].items() if name == measure), None)


def labels(profile: HeadProfile, record: ProbeDetail, chosen: str | None, of_map: Mapping[str, Any]) -> Any:
    """`of_map` has the measure, the orientation and the treebank, which the links keep."""
    measure, reasons = of_map["measure"], profile["reasons"]
    refit = [" ", ui.refit_link(record), "."] if "interval" in reasons else []
    listed = labels_under(profile, measure)
    if listed is None:
        reason = reasons.get(measure, "This probe does not have this measure for these settings.")
        return ui.note([*ui.with_code(reason), *refit])

    def name(each: HeadLabel) -> list[Any]:
        label = None if measure == "all" else each["label"]
        address = link("/", probe=profile["probe"], **_cell(profile, label), **of_map)
        caveat = html.Small(f" {_CAVEATS[each['caveat']]}") if each["caveat"] else None
        return [html.A(each["label"], href=address, **(label_attributes(label) if label else {})), caveat]

    written = "{:.3f}" if measure == "matched" else "{:.1%}"
    columns: dict[str, list[Any]] = {
        "Label": [name(each) for each in listed],
        "Bits" if measure == "matched" else "Share": [
            [written.format(x["share"]), _meter(_of_best(x))] for x in listed
        ],
    }
    if any(each["interval"] for each in listed):
        columns["95% interval"] = [" to ".join(map(written.format, each["interval"] or ())) for each in listed]
    if profile["orientation"] == "either":
        columns["Looks"] = [direction_mark(each["direction"]) for each in listed]
    tied = html.Small("tied", className="tied")
    columns["Rank"] = [[each["rank"], tied if each["tied"] and each["rank"] > 1 else None] for each in listed]
    if measure == "matched":
        columns["Coverage"] = [f"{each['coverage'] or 0:.0%}" for each in listed]
    remarks = []
    if len(listed) > 1:
        remarks.append(f"Of these {len(listed)} labels the common ones come first, since few arcs inflate a share.")
    if any(each["tied"] and each["rank"] > 1 for each in listed):
        remarks.append("Tied means tied with the label’s first head.")
    if any(each["hidden_share"] for each in listed):
        columns["Hidden"] = [f"{each['hidden_share']:.0%}" for each in listed]
        remarks.append("Hidden is the share of a label’s arcs that are read from scores that the mask hides.")
    remarks.append(reasons.get("noise_floor", "Within noise is no more than shuffled labels give."))
    remarks.append(reasons.get("interval", ""))
    table = ui.table(list(columns), zip(*columns.values(), strict=True), [x["label"] == chosen for x in listed])
    footnote = ui.footnote([*ui.with_code(" ".join(remarks)), *refit])
    return [html.Div(table, className="scrolling", tabIndex=0), footnote]


def use_card(profile: HeadProfile, chosen: str | None, of_map: Mapping[str, Any]) -> html.Section:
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
                href=use_address(profile["probe"], **_cell(profile, each["label"]), **of_map),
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


def _cell(profile: HeadProfile, label: str | None) -> dict[str, Any]:
    return {"label": label, "layer": profile["layer"], "head": profile["head"]}


def _of_best(label: HeadLabel) -> float:
    return label["share"] / label["best_share"] if label["best_share"] else 0


def _meter(fullness: float) -> html.Span:
    return html.Span(html.Span(style={"width": f"{max(0, fullness):.1%}"}), className="meter")


def targets(profile: HeadProfile, record: ProbeDetail) -> Any:
    if profile["offsets"] is None:
        return ui.card(
            "Where its attention goes",
            "Its attention weights by offset, by part of speech and to special tokens.",
            ui.note([*ui.with_code(profile["reasons"]["offsets"]), " ", ui.refit_link(record), "."]),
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
