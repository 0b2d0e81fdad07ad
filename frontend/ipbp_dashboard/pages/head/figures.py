"""These draw where one head's attention goes, beside where evenly spread attention would."""

from collections.abc import Mapping, Sequence
from typing import Any

from plotly.graph_objects import Bar, Figure, Scatter

from ipbp_dashboard.api.types import OffsetShare, PartOfSpeechShare, SpecialShare
from ipbp_dashboard.charts.exports import record_rows
from ipbp_dashboard.charts.theme import BLUE, INK, ORANGE, named_axis, themed
from ipbp_dashboard.ui.wording import format_number

Share = OffsetShare | PartOfSpeechShare | SpecialShare


def offset_bars(offsets: Sequence[OffsetShare], special: Sequence[SpecialShare]) -> Figure:
    """The special tokens stand on either side of the words, as they do in a sentence."""
    steps = [format_number(each["offset"], 0, signed=each["offset"] != 0) for each in offsets]
    steps[0] = f"≤{steps[0]}"
    steps[-1] = f"≥{steps[-1]}"
    before = [each for each in special if each["token"] == "first"]
    after = [each for each in special if each["token"] != "first"]
    names = [*(each["token"] for each in before), *steps, *(each["token"] for each in after)]
    colours = [*(ORANGE for _ in before), *(BLUE for _ in offsets), *(ORANGE for _ in after)]
    # Written as "+1", an offset would be text to pandas and a formula to a spreadsheet.
    keys: list[Mapping[str, object]] = [
        *({"offset": None, "token": each["token"]} for each in before),
        *({"offset": each["offset"], "token": None} for each in offsets),
        *({"offset": None, "token": each["token"]} for each in after),
    ]
    return _bars(names, keys, [*before, *offsets, *after], colours, "Key’s offset in words, or special token")


def part_of_speech_bars(parts: Sequence[PartOfSpeechShare]) -> Figure:
    names = ["untagged" if each["tag"] == "_" else each["tag"] for each in parts]
    return _bars(names, [{"tag": name} for name in names], parts, BLUE, "Key’s part of speech")


def _bars(
    names: list[str], keys: Sequence[Mapping[str, object]], shares: Sequence[Share], colour: Any, title: str
) -> Figure:
    own = Bar(y=[each["share"] for each in shares], name="This head", marker_color=colour, showlegend=False)
    even = Scatter(
        y=[each["even"] for each in shares],
        name="Evenly spread attention",
        mode="markers",
        marker={"symbol": "diamond", "size": 7, "color": "#fff", "line": {"color": INK, "width": 1.5}},
        cliponaxis=False,
    )
    return themed(
        [own, even],
        xaxis=named_axis(names, title=title, tickangle=-45, showspikes=False),
        yaxis={"title": "Share of attention", "tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"},
        showlegend=True,
        hovermode="x unified",
        rows=record_rows(
            {**key, "share": each["share"], "even": each["even"]} for key, each in zip(keys, shares, strict=True)
        ),
    )
