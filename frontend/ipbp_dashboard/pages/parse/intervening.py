"""This panel cuts an arc or switches heads off, and shows what that does to the model's predictions."""

from typing import Any, NotRequired, TypedDict

from dash import ALL, Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import InterveneRequest, Intervention, ModelRecord, ProbeDetail, WordChange
from ipbp_dashboard.pages.parse.arc import ChosenArc, ShownTrees, chosen_tree
from ipbp_dashboard.pages.parse.figures import change_chart
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.head_links import on_sentence, with_head_links
from ipbp_dashboard.ui.wording import format_number, head_name, head_names, head_place

_MOST_NAMED = 12
_CUT_SHOWN = "Cut it in the shown head"
_OFF_SHOWN = "Switch the shown head off"
_OFFERED = {"parse-offered": "cut", "dependent": ALL, "governor": ALL}


class Target(TypedDict):
    """The buttons act on this sentence and (dependent, governor) pair, and on the head in `parse-shown-head`."""

    words: list[str]
    arc: tuple[int, int] | None


class Change(TypedDict):
    """`assets/parse.js` keeps here what the user has asked for. Heads go by name, as in `7.9`."""

    words: list[str] | None
    """A change that comes from the address has no words until its text is parsed."""
    cut: tuple[int, int] | None
    cut_in: str | None
    """None stands for every head."""
    off: list[str]
    offered: NotRequired[tuple[int, int]]
    """The user took this cut in place of one that came too late, and so is not offered a still earlier one."""


def layout(record: ProbeDetail, query: Query) -> html.Div:
    model = record["model"]
    heads = head_names(model)
    change = _change_in(query, heads)
    off = dcc.Dropdown(heads, change["off"], id="parse-off", multi=True, placeholder="None", style={"width": 220})
    card = ui.card(
        "Change the model, and watch its predictions",
        "Cut an arc, so that its two words cannot attend to each other, or switch heads off. This changes the model "
        "itself, and only for the chart here. The probe and its tree stay as they are. To change the tree, leave "
        "heads out of the probe under “Heads that the probe reads” above.",
        html.Div(
            [
                html.B(id="parse-cut-title"),
                _button("cut-all", "Cut it in all heads"),
                _button("cut-shown", _CUT_SHOWN),
                _button("uncut", "Undo the cut", "link"),
            ],
            className="change-row",
        ),
        html.Div(
            [
                html.B("Switch heads off"),
                _button("off-shown", _OFF_SHOWN),
                ui.field("Heads that are off", off),
                _button("all-on", "Switch all back on", "link"),
            ],
            className="change-row",
        ),
        html.Div(id="parse-outcome", role="status"),
    )
    stores = [
        dcc.Store("parse-target"),
        dcc.Store("parse-shown-head"),
        dcc.Store("parse-change", data=dict(change)),
        dcc.Store("parse-model-record", data=dict(model)),
    ]
    return html.Div([*stores, card], id="parse-intervening", style=ui.HIDDEN)


def _button(name: str, title: str, kind: str = "button") -> html.Button:
    return html.Button(title, id=f"parse-{name}", className=kind)


def _change_in(query: Query, heads: list[str]) -> Change:
    dependent, governor = query.index("cut", 10**6), query.index("cut_from", 10**6)
    cut = (dependent, governor) if dependent and governor is not None else None
    cut_in = query.text("cut_in", "")
    off = query.several("off", heads)
    return Change(words=None, cut=cut, cut_in=cut_in if cut and cut_in in heads else None, off=off)


def register(app: Dash, api: Api) -> None:
    change = State("parse-change", "data")
    buttons = [Input(f"parse-{name}", "n_clicks") for name in ("cut-all", "cut-shown", "uncut", "off-shown", "all-on")]
    app.clientside_callback(
        "(off, target, change) => ipbp.chooseOff(off, target, change)",
        Input("parse-off", "value"),
        State("parse-target", "data"),
        change,
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(...values) => ipbp.pressChange(...values.slice(-3))",
        *buttons,
        State("parse-shown-head", "data"),
        State("parse-target", "data"),
        change,
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "(target, change) => ipbp.followSentence(target, change)", Input("parse-target", "data"), change
    )
    app.clientside_callback(
        "(_, change) => ipbp.forgetChange(change)", Input("parse-text", "value"), change, prevent_initial_call=True
    )
    app.clientside_callback(
        "([clicks], [id], change) => { if (!clicks) return; const cut = [id.dependent, id.governor]; "
        "dash_clientside.set_props('parse-change', { data: { ...change, cut, offered: cut } }); }",
        Input(_OFFERED, "n_clicks"),
        State(_OFFERED, "id"),
        change,
        prevent_initial_call=True,
    )
    app.clientside_callback(
        "change => [!change.cut, !change.off.length]",
        Output("parse-uncut", "hidden"),
        Output("parse-all-on", "hidden"),
        Input("parse-change", "data"),
    )

    @app.callback(
        Output("parse-target", "data"),
        Output("parse-intervening", "style"),
        Output("parse-cut-title", "children"),
        Output("parse-cut-all", "disabled"),
        Input("parse-result", "data"),
        Input("parse-arc", "data"),
    )
    def offer_arc(result: ShownTrees | None, chosen: ChosenArc | None) -> tuple[Any, ...]:
        tree, word = chosen_tree(result, chosen)
        forms = [each["form"] for each in tree["words"]] if tree else []
        arc = (word["id"], word["head"]) if word else None
        title = ["The arc ", *_between(forms, arc)] if arc else "Click an arc above to cut it"
        return Target(words=forms, arc=arc), {} if tree else ui.HIDDEN, title, not arc

    @app.callback(
        Output("parse-shown-head", "data"),
        Output("parse-cut-shown", "disabled"),
        Output("parse-off-shown", "disabled"),
        Output("parse-cut-shown", "children"),
        Output("parse-off-shown", "children"),
        Input("parse-target", "data"),
        Input("parse-layer", "value"),
        Input("parse-head", "value"),
    )
    def offer_head(target: Target, layer: int | None, head: int | None) -> tuple[Any, ...]:
        if layer is None or head is None:
            return None, True, True, _CUT_SHOWN, _OFF_SHOWN
        name = head_name(layer, head)
        return name, not target["arc"], False, f"Cut it in head {name}", f"Switch head {name} off"

    @app.callback(
        Output("parse-outcome", "children"),
        Input("parse-change", "data"),
        State("parse-model-record", "data"),
        State("probe", "data"),
        prevent_initial_call=True,
    )
    def show(change: Change, model: ModelRecord, probe: str) -> Any:
        if not change["words"] or not (change["cut"] or change["off"]):
            return None
        request = InterveneRequest(probe=probe, words=change["words"], off=[head_place(name) for name in change["off"]])
        if change["cut"]:
            request["cut"] = [change["cut"]]
        if change["cut_in"]:
            request["heads"] = [head_place(change["cut_in"])]
        try:
            result = api.intervene(request)
        except ApiError as error:
            return ui.note(str(error), "error")
        return _outcome(change, result, probe, causal=model["causal"])


def _between(forms: list[str], arc: tuple[int, int]) -> list[Any]:
    words = ["ROOT", *forms]

    def named(at: int) -> list[Any]:
        form = html.Bdi(html.I(words[at]))
        return [form, f" (word {at})"] if words.count(words[at]) > 1 else [form]

    return ["between ", *named(arc[0]), " and ", *named(arc[1])]


def _outcome(change: Change, result: Intervention, probe: str, *, causal: bool) -> list[Any]:
    words = result["words"]
    if causal:
        predicted = "The model predicts each word as the next one, from the words before it."
    else:
        predicted = "The model predicts each word in turn while it is masked, from all the other words."
    caption = (
        f"{predicted} The top shows the word’s probability before and after the change, and the bottom shows the "
        "difference in nats (natural logarithms): −0.69 halves a probability, and +0.69 doubles it."
    )
    forms = [word["form"] for word in words]
    # The note on the heads' means comes last, and the others are about the cut.
    about_cut = result["notes"][: -1 if result["means"] else None]
    offers = [
        html.Button(
            ["Cut ", *_between(forms, cut), " instead"],
            id=_OFFERED | {"dependent": cut[0], "governor": cut[1]},
            className="button offered",
        )
        for cut in result.get("instead", [])
    ]
    return [
        html.H3(_what_changed(change, forms, probe)),
        ui.note([" ".join(about_cut), *offers]) if about_cut and change["cut"] != change.get("offered") else None,
        html.P(explained(caption), className="caption"),
        ui.graph("parse-changes", 380, change_chart(words)),
        ui.footnote(ui.with_code(" ".join([_remarks(change, words), *result["notes"][len(about_cut) :]]))),
    ]


def _what_changed(change: Change, forms: list[str], probe: str) -> list[Any]:
    def linked(text: str, names: list[str]) -> list[Any]:
        return with_head_links(text, probe, map(head_place, names), **on_sentence(forms))

    parts: list[Any] = []
    if change["cut"]:
        where = linked(f"head {change['cut_in']}", [change["cut_in"]]) if change["cut_in"] else ["all heads"]
        parts += ["Attention ", *_between(forms, change["cut"]), " is cut in ", *where, ". "]
    off = change["off"]
    if len(off) == 1:
        parts += linked(f"Head {off[0]} is off.", off)
    elif len(off) > _MOST_NAMED:
        parts.append(f"{len(off):,} heads are off.")
    elif off:
        parts += linked(f"Heads {', '.join(off[:-1])} and {off[-1]} are off.", off)
    return parts


def _remarks(change: Change, words: list[WordChange]) -> str:
    total = sum(word["after"] - word["before"] for word in words)
    remarks = [f"The changes add up to {format_number(total, 2, signed=True)} nats."]
    if change["cut"] and not change["cut"][1]:
        remarks.append("ROOT stands for the special token that comes before the sentence.")
    return " ".join(remarks)
