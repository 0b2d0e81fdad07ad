"""This part shows the chosen label's row, as a map by layer and as a list of its best heads."""

from typing import Any

from dash import Output, html

from ipbp_dashboard.api.types import Cell, MutualInformation, RankedHead
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import RARE_MEANING
from ipbp_dashboard.pages.heads.figures import layer_map
from ipbp_dashboard.pages.heads.view import AMONG_ARCS, View, carried, row_of, settings_of
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import MEASURES
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import direction_mark, head_address
from ipbp_dashboard.ui.orientation import map_read_from
from ipbp_dashboard.ui.treebanks import EVERY
from ipbp_dashboard.ui.wording import counted, head_name

_TEXTS = ("map-title", "map-caption", "ranking-title", "ranking-caption", "ranking")
OUTPUTS = {
    "figure": Output("heads-map", "figure"),
    "texts": {name: Output(f"heads-{name}", "children") for name in _TEXTS},
}
_RANKED_BESIDE = {
    "matched": " One that falls far under the matched measure mostly follows word class and distance.",
    "beyond-position": " One that falls far under “beyond position” mostly follows word order.",
}


def layout() -> list[html.Section]:
    by_layer = ui.card(html.Span(id="heads-map-title"), html.Span(id="heads-map-caption"), ui.graph("heads-map", 380))
    ranked = ui.card(
        html.Span(id="heads-ranking-title"), html.Span(id="heads-ranking-caption"), html.Div(id="heads-ranking")
    )
    return [ranked, by_layer]


def show(mi: MutualInformation, view: View, cell: Cell) -> dict[str, Any]:
    row = row_of(mi, cell["label"])
    place = (cell["layer"], cell["head"])
    named = explained_label(cell["label"], rare=cell["label"] in mi["rare"])
    subject = "all labels" if mi["measure"] == "all" else named
    figure = layer_map(mi, row, *place, mark="selected" in view["show"], hide_noise="noise" in view["show"])
    caption = f"The heads with the most mutual information{', with 95% intervals' if mi['errors'] else ''}."
    return {
        "figure": made_with(figure, **settings_of(mi), show=",".join(view["show"]) or None, label=mi["labels"][row]),
        "texts": {
            "map-title": ["Where ", subject, " can be read"],
            "map-caption": explained(_map_caption(mi, row, view)),
            "ranking-title": ["Best heads for ", subject],
            "ranking-caption": explained(caption + _RANKED_BESIDE.get(mi["ranked_beside"] or "", "")),
            "ranking": _ranked_table(mi, row, place, view),
        },
    }


def _map_caption(mi: MutualInformation, row: int, view: View) -> str:
    caption = f"The measure “{MEASURES[mi['measure']][0].lower()}” for every head, by layer, in {mi['unit']}."
    caption += map_read_from(mi["orientation"], causal=view["causal"])
    if view["measure"] in AMONG_ARCS and mi["measure"] != view["measure"]:
        caption += f" The {view['measure']} measure is about arcs, so it has no value for no-arc."
    treebanks = mi.get("treebanks_counted")
    if mi.get("treebank") == EVERY and treebanks and treebanks[row]:
        caption += f" It is the lowest value in the {treebanks[row]} treebanks that have enough examples."
    return caption


def _ranked_table(mi: MutualInformation, row: int, chosen: tuple[int, int], view: View) -> Any:
    label = mi["labels"][row]
    if reason := mi["reasons"].get(label):
        return ui.note(reason)
    best = mi["best"][row]
    places = [(each["layer"], each["head"]) for each in best]
    names = [head_name(*place) for place in places]
    floor = mi["noise_floor"][row] if mi["noise_floor"] else None
    tied = [bool(each.get("tied") and mi["ties"] and mi["ties"][row]) for each in best]
    columns: dict[str, list[Any]] = {
        "Head": [
            [html.Button(name, id={"ranked": name}, className="link"), is_tied and html.Small("tied", className="tied")]
            for name, is_tied in zip(names, tied, strict=True)
        ],
        MEASURES[mi["measure"]][0]: [_value(each, floor) for each in best],
    }
    if mi["orientation"] == "either":
        columns["Looks"] = [direction_mark(each.get("direction")) for each in best]
    if beside := mi["ranked_beside"]:
        columns[f"Rank, {MEASURES[beside][0].lower()}"] = [each["rank_beside"] or "–" for each in best]
    if "selected" in view["show"] and mi["measure"] != "all":
        columns["Selected"] = ["yes" if list(place) in mi["selected"][row] else "no" for place in places]
    onward = {"label": None if mi["measure"] == "all" else label, **carried(view)}
    columns[""] = [
        html.A(
            "About", href=head_address(mi["probe"], *place, **onward), title=f"All about head {name}", className="head"
        )
        for place, name in zip(places, names, strict=True)
    ]
    remarks = [
        _ties(mi["ties"][row], names, tied) if mi["ties"] else None,
        mi.get("cautions", {}).get("errors"),
        None if floor is None else f"Noise floor: {floor:.2g}.",
        f"†: {RARE_MEANING}." if label in mi["rare"] else None,
    ]
    return [
        ui.table(list(columns), zip(*columns.values(), strict=True), [place == chosen for place in places]),
        ui.footnote(" ".join(filter(None, remarks))),
    ]


def _ties(others: int | None, names: list[str], tied: list[bool]) -> str | None:
    """More heads can be tied with the first than the list has."""
    if others is None:
        return None
    if not others:
        return f"No head is tied with {names[0]}."
    listed = [name for name, is_tied in zip(names[1:], tied[1:], strict=True) if is_tied]
    if others > len(listed):
        listed.append(f"{counted(others - len(listed), 'head')} further down")
    return f"Tied with {names[0]}: {', '.join(listed)}."


def _value(ranked: RankedHead, floor: float | None) -> html.Span:
    value = ranked.get("value") or 0
    parts: list[Any] = [f"{value:#.3g}"]
    if interval := ranked.get("interval"):
        parts.append(html.Small(f"{interval[0]:#.3g} to {interval[1]:#.3g}"))
    if floor is None or value > floor:
        return html.Span(parts, className="ranked")
    return html.Span([*parts, html.Small(explained("within noise"))], className="ranked within-noise")
