"""This part shows where a head's attention goes, over the sentences that the probe was fitted on."""

from typing import Any

from dash import html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import link
from ipbp_dashboard.api_types import HeadProfile, ProbeDetail
from ipbp_dashboard.figures.exports import made_with
from ipbp_dashboard.figures.targets import offset_bars, part_of_speech_bars

_HEIGHT = 280


def cards(profile: HeadProfile, record: ProbeDetail) -> Any:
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
