"""The pages that can show one of a probe's several treebanks share this choice."""

from collections.abc import Mapping, Sequence

from dash import dcc, html

from ipbp_dashboard.api.types import ProbeDetail, ScoredTreebank, TrainedTreebank
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import language_name

TOGETHER = "together"
EVERY = "every"


def treebank_titles(treebanks: Sequence[TrainedTreebank | ScoredTreebank]) -> dict[str, str]:
    """By name, in the order of their titles, such as `French (fr_gsd)`."""
    titles = {
        each["name"]: f"{language_name(each['language'])} ({each['name']})" if each["language"] else each["name"]
        for each in treebanks
    }
    return dict(sorted(titles.items(), key=lambda item: item[1]))


def map_treebanks(record: ProbeDetail) -> dict[str, str]:
    """What a map of the probe's heads can be measured in."""
    titles = treebank_titles(record.get("treebanks", []))
    return {TOGETHER: "All together"} | ({EVERY: "In every one (the lowest)"} if titles else {}) | titles


def treebank_field(name: str, options: Mapping[str, str], chosen: str) -> html.Div:
    """With nothing to choose, the widget is hidden, since callbacks still read its value."""
    if len(options) < 2:
        return html.Div(dcc.RadioItems([], TOGETHER, id=name), hidden=True)
    return ui.dropdown(name, "Treebank", options, chosen, 230)


def named(chosen: str) -> str | None:
    """What the API and the address take."""
    return None if chosen == TOGETHER else chosen
