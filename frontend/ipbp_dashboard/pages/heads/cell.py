"""This part shows the chosen cell: its value, the scores behind it, and where to go from it."""

from typing import Any

from dash import Output, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, MutualInformation, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import RARE_BELOW, marked_if_rare
from ipbp_dashboard.pages.heads.figures import density_chart
from ipbp_dashboard.pages.heads.view import View, carried, in_cell, row_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import link
from ipbp_dashboard.ui.choices import MEASURES
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import head_link, onward_to_head, use_address
from ipbp_dashboard.ui.wording import ARROWS, LOOKS

_TEXTS = ("title", "value", "looks", "onward", "hidden", "curves", "counts")
OUTPUTS = {
    "figure": Output("heads-density", "figure"),
    "texts": {name: Output(f"heads-{name}", "children") for name in _TEXTS},
}
_SCORES = {"original": "from dependent to governor", "transposed": "from governor to dependent"}


def layout(record: ProbeDetail, labels: list[str], chosen: Cell) -> html.Section:
    rare = [label["name"] for label in record["labels"] if label["rare"]]
    return ui.card(
        html.Span(id="heads-title"),
        html.Span([html.Span(id="heads-value"), html.Span(id="heads-looks")], role="status"),
        ui.toolbar(
            ui.dropdown("heads-label", "Label", {x: marked_if_rare(x, rare) for x in labels}, chosen["label"], 130),
            *ui.head_fields("heads", record["model"], chosen["layer"], chosen["head"]),
        ),
        html.Div(id="heads-onward", className="onward-links"),
        html.Div(id="heads-hidden"),
        ui.graph("heads-density", 370),
        html.P(id="heads-curves", className="footnote"),
        html.Div(id="heads-counts"),
    )


def show(api: Api, mi: MutualInformation, view: View, cell: Cell) -> dict[str, Any]:
    probe, label, layer, head = view["probe"], cell["label"], cell["layer"], cell["head"]
    has_value = in_cell(mi["values"], mi, cell) is not None
    direction = in_cell(mi["directions"], mi, cell) if mi["directions"] and has_value and not view["causal"] else None
    density = api.density(probe, layer, head, label, direction or view["orientation"])
    named = explained_label(label, rare=density["rare"])
    rows = [
        (
            named if curve["name"] == label else curve["name"],
            f"{curve['count']:,}",
            "–" if curve["bandwidth"] is None else f"{curve['bandwidth']:.3f}",
        )
        for curve in density["curves"]
    ]
    way = "" if view["causal"] else f" {_SCORES[density['orientation']]}"
    curves = (
        f"Top: the density of this head’s scores{way}, for each kind of word pair. Bottom: the label’s probability at "
        "each score, with its prior dashed."
    )
    if mi["measure"] == "matched":
        curves += " The curves are of all pairs, and not only of look-alikes."
    return {
        "figure": made_with(density_chart(density), orientation=density["orientation"], **cell),
        "texts": {
            "title": [named, " in head ", head_link(probe, layer, head, label=label, **carried(view))],
            "value": _value(mi, cell),
            "looks": direction and explained(f"{ARROWS[direction]} {LOOKS[direction].capitalize()}."),
            "onward": _onward(view, cell, direction),
            "hidden": _caution(mi, row_of(mi, label)),
            "curves": explained(curves),
            "counts": ui.table(("Class", "Word pairs", "Bandwidth"), rows),
        },
    }


def _value(mi: MutualInformation, cell: Cell) -> Any:
    row = row_of(mi, cell["label"])
    value = in_cell(mi["values"], mi, cell)
    if value is None:
        return mi["reasons"][mi["labels"][row]]
    after = f" {mi['unit']}"
    if mi["errors"] and (error := in_cell(mi["errors"], mi, cell)) is not None:
        after += f" (standard error {error:.2g})"
    if floor := mi["noise_floor"][row] if mi["noise_floor"] else None:
        after += f", {'above' if value > floor else 'no higher than'} the noise floor of {floor:.2g}"
    after += "."
    if coverage := mi.get("coverage"):
        after += f" Its coverage is {coverage[row]:.0%} of the label’s arcs."
    if mi["labels"][row] in mi["rare"]:
        few = "examples or look-alikes" if coverage else "examples"
        after += f" The label has under {RARE_BELOW} {few}, so this is unreliable."
    return explained([f"{MEASURES[mi['measure']][0]}: ", html.B(f"{value:#.3g}"), after])


def _caution(mi: MutualInformation, row: int) -> html.P | None:
    label = mi["labels"][row]
    if caution := mi.get("cautions", {}).get(label):
        return html.P(ui.with_code(caution), className="remark")
    if not mi["hidden_share"] or mi["orientation"] == "visible":
        return None
    pairs = {"all": "all arcs", "no-arc": "the pairs with no arc"}.get(label, f"the {label} arcs")
    share = html.B(f"{mi['hidden_share'][row]:.0%}")
    told = [share, f" of {pairs} are read from hidden scores, which the model never uses."]
    return html.P(explained(told), className="caption")


def _onward(view: View, cell: Cell, direction: str | None) -> list[html.A]:
    """`direction` is that of an encoder's cell."""
    probe, layer, head = view["probe"], cell["layer"], cell["head"]
    reading = {"orientation": view["orientation"]} if view["causal"] else {"looks": direction}
    links = {
        "See this head on a sentence": link("/parse", "parse-detail", probe=probe, layer=layer, head=head, **reading),
        "Its strongest pairs": link(
            "/examples", probe=probe, view="pairs", **cell, orientation=direction or view["orientation"]
        ),
    }
    if cell["label"] != "no-arc":  # use is measured by cutting arcs
        links["Does the model use it?"] = use_address(probe, **cell, **carried(view))
    others = [html.A(f"{title} →", href=address, className="onward") for title, address in links.items()]
    return [onward_to_head(probe, layer, head, label=cell["label"], **carried(view)), *others]
