"""The Parse page's choice of language, and the way to a probe that knows one."""

from collections.abc import Sequence

from dash import html

from ipbp_dashboard.api.types import Parse, ParseRequest, ProbeDetail
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import COMMON, language_name

AUTOMATIC = "auto"


def field(record: ProbeDetail, query: Query) -> html.Div:
    """The probe's own languages come first."""
    own = sorted(record.get("languages", []), key=language_name)
    options = {AUTOMATIC: "Automatic"} | {code: language_name(code) for code in own}
    options |= {code: language_name(code) + " (not fitted)" * bool(own) for code in COMMON if code not in own}
    return ui.dropdown("parse-language", "Language", options, query.choice("language", options), 190)


def notes(parses: Sequence[Parse], asked: ParseRequest, record: ProbeDetail) -> list[html.P]:
    """If another probe is suggested, the first note says why. It gets a link that opens the same text there."""
    other = parses[0].get("suggested_probe")
    kept = {name: asked.get(name) for name in ("pooling", "decoder", "language", "split", "text")}
    if kept["pooling"] == record["pooling"]:  # the other probe has a default of its own
        del kept["pooling"]
    move = html.A(f"Parse it with {other}", href=link("/parse", probe=other, **kept), id="parse-move")
    texts = dict.fromkeys(note for each in parses for note in each["notes"])
    first, *others = texts or [""]
    shown = [[first, " ", move] if other else first, *others]
    return [ui.note(each, "warning") for each in shown if each]
