"""This gives one cell of the use map as text, and leads on from it."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html

from ipbp_dashboard.api.types import Cell, CheckedCell, MutualInformation, UseStudy
from ipbp_dashboard.charts.grids import RARE_BELOW
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.head_links import onward_to_head
from ipbp_dashboard.ui.wording import LOOKS, counted, format_nats

Row = tuple[str, html.B, str]


def describe(study: UseStudy, mi: MutualInformation, cell: Cell, view: Mapping[str, Any]) -> list[Any]:
    """`view` has the settings of the map of heads, which the links keep."""
    label, layer, head = cell["label"], cell["layer"], cell["head"]
    row = study["labels"].index(label)
    at = mi["layer_numbers"].index(layer)
    value = study["values"][row][at][head]
    control = study["matched"][row][at][head]
    excess = None if control is None else value - control
    excess_interval = study["excess_intervals"][row][at][head]
    rows = [
        _row("Estimate", value, study["intervals"][row][at][head]),
        _row("Matched pairs", control, None),
        _row("Arcs less matched pairs", excess, excess_interval),
    ]
    if checked := find_checked(study, cell):
        rows.append(_row("Real cut", checked["exact"], checked["exact_interval"]))
    remarks = [f"These figures rest on {counted(study['arcs'][row], 'arc')}."]
    if study["arcs"][row] < RARE_BELOW:
        remarks.append("That is too few to rely on.")
    else:
        remarks.append(_against_matched(control, excess_interval))
    if not checked:
        remarks.append("The study did not really cut this cell.")
    read = mi["labels"].index(label)
    causal = study["model"]["causal"]
    direction = mi["directions"][read][at][head] if mi["directions"] and not causal else None
    if (share := mi["values"][read][at][head]) is not None:
        way = f", where {LOOKS[direction]}" if direction else ""
        remarks.append(f"The head’s score removes {share:.1%} of the uncertainty about {label}{way}.")
    heads = link("/", probe=mi["probe"], **cell, **view)
    of_tree = view["orientation"] if causal else None
    parse = link(
        "/parse", "parse-detail", probe=mi["probe"], layer=layer, head=head, orientation=of_tree, looks=direction
    )
    onward = [
        onward_to_head(mi["probe"], layer, head, label=label, **view),
        html.A("What this head knows →", href=heads, className="onward"),
        html.A("See it on a sentence →", href=parse, className="onward"),
    ]
    return [
        _table(rows),
        ui.footnote(" ".join(filter(None, remarks))),
        html.Div(onward, className="onward-links"),
    ]


def describe_cut(study: UseStudy, checked: CheckedCell) -> html.Table:
    """Set a real cut beside the estimate from the same sentences."""
    at = study["model"]["layer_numbers"].index(checked["layer"])
    interval = study["intervals"][study["labels"].index(checked["label"])][at][checked["head"]]
    return _table(
        [_row("Estimate", checked["estimate"], interval), _row("Real cut", checked["exact"], checked["exact_interval"])]
    )


def find_checked(study: UseStudy, cell: Cell) -> CheckedCell | None:
    for each in study["checked"]:
        if Cell(label=each["label"], layer=each["layer"], head=each["head"]) == cell:
            return each
    return None


def _against_matched(control: float | None, excess_interval: Sequence[float] | None) -> str:
    if control is None:
        return "No other pair of words stands at their offsets, so there are no matched pairs."
    if not excess_interval:
        return ""
    if excess_interval[0] > 0:
        return "By the estimate, they matter more here than other pairs at the same offsets."
    if excess_interval[1] < 0:
        return "By the estimate, they matter less here than other pairs at the same offsets."
    return "Here they cannot be told from other pairs at the same offsets."


def _row(name: str, value: float | None, interval: Sequence[float] | None) -> Row:
    return name, html.B(format_nats(value)), " to ".join(map(format_nats, interval or ()))


def _table(rows: list[Row]) -> html.Table:
    return ui.table(("", "Nats per arc", "95% interval"), rows)
