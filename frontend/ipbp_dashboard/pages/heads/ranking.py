"""This part shows the chosen label's row, as a map by layer and as a list of its best heads."""

from typing import Any

from dash import Dash, Output, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, MutualInformation
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import RARE_MEANING
from ipbp_dashboard.pages.heads.cell import hidden_note, value_of
from ipbp_dashboard.pages.heads.figures import layer_map
from ipbp_dashboard.pages.heads.view import CELL, VIEW, View, information, row_of, settings_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import MEASURES, ChosenOrientation
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import head_address
from ipbp_dashboard.ui.orientation import read_from
from ipbp_dashboard.ui.treebanks import EVERY
from ipbp_dashboard.ui.wording import head_name

_TEXTS = ("value", "hidden", "map-title", "map-caption", "ranking-title", "ranking")


def layout() -> list[html.Section]:
    by_layer = ui.card(html.Span(id="heads-map-title"), html.Span(id="heads-map-caption"), ui.graph("heads-map", 380))
    ranked = ui.card(
        html.Span(id="heads-ranking-title"),
        "The ten heads with the most mutual information. A head that falls far under “beyond position” mostly "
        "follows word order.",
        html.Div(id="heads-ranking"),
    )
    return [by_layer, ranked]


def register(app: Dash, api: Api) -> None:
    @app.callback(
        output={
            "figure": Output("heads-map", "figure"),
            "texts": {name: Output(f"heads-{name}", "children") for name in _TEXTS},
        },
        inputs={"view": VIEW, "cell": CELL},
    )
    def show(view: View, cell: Cell) -> dict[str, Any]:
        mi = information(api, view, cell["label"])
        row = row_of(mi, cell["label"])
        place = (cell["layer"], cell["head"])
        named = explained_label(cell["label"], rare=cell["label"] in mi["rare"])
        subject = "all labels" if mi["measure"] == "all" else named
        figure = layer_map(mi, row, *place, mark="selected" in view["show"], hide_noise="noise" in view["show"])
        return {
            "figure": made_with(
                figure, **settings_of(mi), show=",".join(view["show"]) or None, label=mi["labels"][row]
            ),
            "texts": {
                "value": value_of(mi, cell),
                "hidden": hidden_note(mi, row),
                "map-title": ["Where ", subject, " can be read"],
                "map-caption": explained(_map_caption(mi, row, view["measure"])),
                "ranking-title": ["Best heads for ", subject],
                "ranking": _ranked_table(mi, row, place, view["orientation"]),
            },
        }


def _map_caption(mi: MutualInformation, row: int, asked_measure: str) -> str:
    caption = f"The measure “{MEASURES[mi['measure']][0].lower()}” for every head, by layer, in {mi['unit']}."
    caption += read_from(mi["orientation"], causal=bool(mi["notes"]))
    if asked_measure == "positive" and mi["measure"] != asked_measure:
        caption += " The positive measure is among arcs only, so it has no value for no-arc."
    counted = mi.get("treebanks_counted")
    if mi.get("treebank") == EVERY and counted and counted[row]:
        caption += f" It is the lowest value in the {counted[row]} treebanks that have enough examples."
    return caption


def _ranked_table(mi: MutualInformation, row: int, chosen: tuple[int, int], orientation: ChosenOrientation) -> Any:
    label = mi["labels"][row]
    if reason := mi["reasons"].get(label):
        return ui.note(reason)
    floor = mi["noise_floor"][row] if mi["noise_floor"] else None
    beside = mi["ranked_beside"]
    view = {"measure": "all"} if mi["measure"] == "all" else {"label": label}
    rows = []
    for each in mi["best"][row]:
        layer, head = each["layer"], each["head"]
        name = head_name(layer, head)
        cells = [
            html.Button(name, id={"ranked": name}, className="link"),
            _value(mi["values"][row][layer][head], floor),
        ]
        if beside:
            cells += [each["rank_beside"], "yes" if [layer, head] in map(list, mi["selected"][row]) else "no"]
        address = head_address(mi["probe"], layer, head, **view, orientation=orientation)
        rows.append([*cells, html.A("About", href=address, title=f"All about head {name}", className="head")])
    ranks = [f"Rank, {MEASURES[beside][0].lower()}", "Selected"] if beside else []
    header = ["Head", MEASURES[mi["measure"]][0], *ranks, ""]
    remarks = [mi["reasons"]["noise_floor"] if floor is None else f"Noise floor: {floor:.2g}."]
    if label in mi["rare"]:
        remarks.append(f"†: {RARE_MEANING}.")
    return [
        ui.table(header, rows, [(each["layer"], each["head"]) == chosen for each in mi["best"][row]]),
        ui.footnote(" ".join(remarks)),
    ]


def _value(value: float | None, floor: float | None) -> Any:
    written = f"{value:#.3g}"
    if value is None or floor is None or value > floor:
        return written
    return html.Span([written, html.Small(explained("within noise"))], className="within-noise")
