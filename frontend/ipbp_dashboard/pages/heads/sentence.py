"""This part shows the idea: a sentence, its tree, and the chosen head's attention between its words."""

from functools import cache
from importlib.resources import files
from json import loads
from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Word
from ipbp_dashboard.pages.heads.view import CELL
from ipbp_dashboard.ui import arrows
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.explanations import explained_label
from ipbp_dashboard.ui.head_links import head_link
from ipbp_dashboard.ui.model_loading import NEVER, loading_note, report_loading
from ipbp_dashboard.ui.wording import head_name, quoted

EXAMPLE = "The hungry owl caught a small mouse."
TEXT = Input("heads-text", "value")
_UNREAD = "Press Enter in the box, and the model reads this sentence. The first time, it has to be loaded."


class Stored(TypedDict):
    """What a bundled probe makes of `EXAMPLE`, so that the first screen needs no model. `make examples` writes it."""

    words: list[Word]
    weights: dict[str, list[list[int]]]
    """By the head's name, in thousandths, as `/scores` gives them."""


class _Read(TypedDict):
    words: list[Word]
    tree: str
    is_stored: bool


@cache
def stored_examples() -> dict[str, Stored]:
    folder = files(__package__).joinpath("stored")
    return {each.name.removesuffix(".json"): loads(each.read_bytes()) for each in folder.iterdir()}


def layout(query: Query) -> html.Section:
    text = query.text("text", EXAMPLE)
    box = dcc.Input(text, id="heads-text", debounce=True, spellCheck=False)
    return ui.card(
        "A sentence, its tree and one head",
        "Above the words is the tree that all heads give, dashed where in doubt. Below them is where one head looks. "
        "Click an arc to find its row.",
        html.Div(ui.labelled("Type a sentence, and press Enter", box), className="toolbar sentences"),
        html.Div(loading_note("heads", at_once=False), id="heads-loading", hidden=True),
        html.Div(id="heads-message", className=None if text == EXAMPLE else "runs-model", role="status"),
        html.H3(id="heads-shown"),
        ui.busy(dcc.Store("heads-read"), *arrows.holder("heads-arrows", with_tree=True)),
        html.P(id="heads-arc", className="finding"),
        html.A("Open it on Parse →", id="heads-parse", href=link("/parse"), className="onward"),
        kind="first",
    )


def register(app: Dash, api: Api) -> None:
    report_loading(app, api, "heads")
    arrows.register(app, "heads-arrows")
    probe_id = State("probe", "data")

    @app.callback(
        Output("heads-read", "data"),
        Output("heads-message", "children"),
        Output("heads-parse", "href"),
        TEXT,
        Input("heads-text", "n_submit"),
        probe_id,
        running=[(Output("heads-poll", "interval"), 1000, NEVER), (Output("heads-loading", "hidden"), False, True)],
    )
    def read(text: str | None, submitted: int | None, probe: str) -> tuple[_Read | None, Any, str]:
        onward = link("/parse", probe=probe, text=text)
        if not text or not text.strip():
            return None, ui.note("Type a sentence above."), onward
        if text == EXAMPLE and (stored := stored_examples().get(probe)):
            return _Read(words=stored["words"], tree=api.draw(stored["words"], [], []), is_stored=True), None, onward
        if text == EXAMPLE and not submitted:  # browsing a map must not load a model
            return None, ui.note(_UNREAD), onward
        try:
            parse = api.parse({"probe": probe, "text": text})
            first, *others = parse["sentences"]
            tree = api.draw(first["words"], [], [])
        except ApiError as error:
            return None, ui.note(str(error), "error"), onward
        notes = [ui.note(note, "warning") for note in parse["notes"]]
        if others:
            notes.append(ui.note(f"This is the first of {len(others) + 1:,} sentences."))
        return _Read(words=first["words"], tree=tree, is_stored=False), notes, onward

    @app.callback(
        Output("heads-arrows", "data"),
        Output("heads-shown", "children"),
        Output("heads-arc", "children"),
        Input("heads-read", "data"),
        *CELL.values(),
        probe_id,
        prevent_initial_call=True,
    )
    def show(read: _Read | None, label: str, layer: int, head: int, probe: str) -> tuple[Any, Any, Any]:
        if not read:
            return None, None, None
        forms = [word["form"] for word in read["words"]]
        if read["is_stored"]:
            weights = [[x / 1000 for x in row] for row in stored_examples()[probe]["weights"][head_name(layer, head)]]
        else:
            try:
                asked = api.head_scores({"probe": probe, "words": forms, "layer": layer, "head": head, "weights": True})
            except ApiError as error:
                return None, no_update, str(error)
            weights = asked["scores"]
        arcs = [(word["id"], word["head"]) for word in read["words"] if word["deprel"] == label and word["head"]]
        drawn = arrows.head_arrows(read["tree"], forms, weights, layer, head, arcs)
        title = [f"{drawn['title']}, or ", head_link(probe, layer, head, label=label)]
        return (
            {**drawn, "labels": [word["deprel"] for word in read["words"]], "label": label},
            title,
            _about_arc(label, arcs, forms, weights),
        )

    app.clientside_callback(
        "(...values) => { ipbp.followArcs(...values); }", Input("heads-arrows", "data"), Input("heads-overview", "data")
    )


def _about_arc(label: str, arcs: list[tuple[int, int]], forms: list[str], weights: list[list[float]]) -> list[Any]:
    if not arcs:
        return ["No arc between these words has the label ", explained_label(label), "."]
    query, key = max(arcs[0], arcs[0][::-1], key=lambda pair: weights[pair[0]][pair[1]])
    looking, seen = (html.Bdi(quoted(forms[at - 1])) for at in (query, key))
    share = html.B(f"{weights[query][key]:.0%}")
    opening = "On the " if len(arcs) == 1 else "On the first "
    return [opening, explained_label(label), " arc, ", looking, " gives ", share, " of its attention to ", seen, "."]
