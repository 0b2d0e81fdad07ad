"""The Compare page sets two or more probes side by side: their accuracy, their heads and their trees."""

from collections.abc import Sequence
from typing import Any, cast

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ParseRequest, ProbeDetail
from ipbp_dashboard.pages.compare import cards
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import (
    DIRECTIONS,
    LABEL_SETS,
    MEASURE_TITLES,
    METRICS,
    ORIENTATIONS,
    POOLINGS,
    Metric,
    Orientation,
    Pooling,
)
from ipbp_dashboard.ui.head_links import follow_clicks
from ipbp_dashboard.ui.trees import side_by_side

PATH = "/compare"
TITLE = "Compare"
_MEASURES = {name: MEASURE_TITLES[name] for name in ("binary", "matched", "positive")}
_ORIENTATIONS = {"default": "Each probe’s own", **{name: DIRECTIONS[name] for name in ("original", "transposed")}}
_POOLINGS = {"default": "Best that all have", **POOLINGS}
_SENTENCE = "The film that we saw last night was surprisingly good."
_MOST_OTHERS = len(cards.MAPS) - 1


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    orientations = _ORIENTATIONS | ({"visible": ORIENTATIONS["visible"]} if record.get("visible") else {})
    orientation = "default" if query.text("orientation", "") == "either" else query.choice("orientation", orientations)
    labels = [cards.EVERY_LABEL, *(label["name"] for label in record["labels"] if not label["rare"])]
    metrics = {name: name.upper() for name in METRICS}
    sentence = ui.card(
        "Two trees for a sentence",
        "Type a sentence and press Enter. The trees are those of the first two probes.",
        html.Label("Sentence", htmlFor="compare-text", className="unseen"),
        dcc.Input(query.text("text", _SENTENCE), id="compare-text", debounce=True, className="wide"),
    )
    return [
        ui.address_store("compare"),
        dcc.Store("compare-drawn"),
        ui.heading("How do these models compare?", f"Set {record['id']} beside other models, or a fine-tuned copy."),
        ui.toolbar(_others_field(api, record, query)),
        ui.busy(html.Div(id="compare-answer")),
        ui.more_settings(
            query,
            "measure labels orientation pooling noise",
            ui.dropdown("compare-measure", "Measure", _MEASURES, query.choice("measure", _MEASURES), 300),
            ui.segmented("compare-labels", "Labels", LABEL_SETS, query.choice("labels", LABEL_SETS)),
            ui.dropdown("compare-orientation", "Orientation", orientations, orientation, 180),
            ui.dropdown("compare-pooling", "Pooling", _POOLINGS, query.choice("pooling", _POOLINGS), 170),
            ui.switch("compare-noise", "In differences", "Noise as grey", on=query.flag("noise")),
        ),
        ui.busy(html.Div(id="compare-body")),
        ui.toolbar(
            ui.dropdown("compare-label", "Label, by depth", labels, query.choice("label", labels), 130),
            ui.dropdown("compare-metric", "Accuracy", metrics, query.choice("metric", METRICS), 90),
        ),
        ui.busy(html.Div(id="compare-detail")),
        sentence,
        ui.busy(html.Div(id="compare-messages", className="runs-model"), html.Div(id="compare-trees")),
    ]


def _others_field(api: Api, record: ProbeDetail, query: Query) -> html.Div:
    probes = [each for each in api.probes()["probes"] if each["id"] != record["id"]]
    shape = (record["model"]["layers"], record["model"]["heads"])
    # By default another probe of the same size and treebank, which is most likely the one meant.
    probes.sort(key=lambda x: ((x["layers"], x["heads"]) != shape, x["treebank"] != record["treebank"]["name"]))
    ids = {_in_address(each["id"]): each["id"] for each in probes}
    named = query.several("other", [*ids, _in_address(record["id"])])
    chosen = [ids[each] for each in named if each in ids]
    if not chosen and query.text("other", "unset"):
        chosen = list(ids.values())[:1]
    menu = dcc.Dropdown(
        list(ids.values()), chosen, id="compare-other", multi=True, placeholder="Choose probes", style={"width": 620}
    )
    return ui.field("Compare with", menu)


def _in_address(probe: str) -> str:
    """Commas part the ids there, and an id may hold one."""
    return probe.replace("%", "%25").replace(",", "%2C")


def _asked(orientation: str) -> Orientation | None:
    return None if orientation == "default" else cast(Orientation, orientation)


def _pooling(chosen: str, records: Sequence[ProbeDetail]) -> Pooling:
    """The default is that of the API's comparison, since only scores under one pooling compare."""
    if chosen != "default":
        return cast(Pooling, chosen)
    return "refined" if all(each["pooling"] == "refined" for each in records) else "joint"


def register(app: Dash, api: Api) -> None:
    names = ("other", "measure", "labels", "orientation", "pooling", "noise", "label", "metric", "text")
    choice = {name: Input(f"compare-{name}", "value") for name in names}
    probe_id = State("probe", "data")
    app.clientside_callback("trees => ipbp.fillTrees('compare-trees', trees)", Input("compare-drawn", "data"))
    for chart in (*cards.MAPS, *cards.DIFFERENCES):
        follow_clicks(app, chart, State(f"{chart}-probe", "data"))

    @app.callback(ui.address_output("compare"), *choice.values(), probe_id)
    def keep_address(*values: Any) -> str:
        chosen = dict(zip(names, values, strict=False))
        chosen["other"] = ",".join(map(_in_address, chosen["other"] or ()))
        chosen["noise"] = "".join(chosen["noise"]) or None
        chosen["orientation"] = _asked(chosen["orientation"])
        chosen["pooling"] = None if chosen["pooling"] == "default" else chosen["pooling"]
        chosen["label"] = None if chosen["label"] == cards.EVERY_LABEL else chosen["label"]
        return link(PATH, probe=values[-1], **chosen)

    @app.callback(
        *(Output(f"compare-{part}", "children") for part in ("answer", "body", "detail")),
        *(choice[name] for name in names[:-1]),
        probe_id,
    )
    def show(
        others: list[str] | None,
        measure: str,
        label_set: str,
        orientation: str,
        pooling: str,
        noise: list[str],
        label: str,
        metric: Metric,
        probe: str,
    ) -> tuple[Any, Any, Any]:
        if not others:
            return ui.note(f"Choose one or more probes to set beside {probe}."), None, None
        if len(others) > _MOST_OTHERS:
            problem = f"This page sets at most {_MOST_OTHERS} probes beside the first, and {len(others)} are chosen."
            return ui.note(ui.with_code(f"{problem} Remove some, or use `ipbp compare`."), "error"), None, None
        asked = _asked(orientation)
        try:
            comparison = api.compare([probe, *others], measure, None if pooling == "default" else pooling, asked)
            records = [api.probe(each) for each in (probe, *others)]
        except ApiError as error:
            return ui.note(ui.with_code(str(error)), "error"), None, None
        labels = comparison["labels"] if label_set == "all" else comparison["common_labels"]
        changes = [cards.changes(comparison, x, labels, hide_noise=bool(noise)) for x in comparison["differences"]]
        all_of_them = [cards.side_by_side(comparison, labels, asked), cards.maps(comparison, labels, records, asked)]
        # Of two related models, the question is what changed.
        body = [*changes, *all_of_them] if len(others) == 1 else [*all_of_them, *changes]
        detail = [
            cards.depth(comparison, label, records),
            cards.accuracy(comparison, metric, records) if comparison["accuracy"] else None,
            *map(ui.provenance, records[1:]),
        ]
        return cards.answer(comparison, records), body, detail

    @app.callback(
        Output("compare-drawn", "data"),
        Output("compare-messages", "children"),
        *(choice[name] for name in ("other", "pooling", "orientation", "text")),
        probe_id,
    )
    def show_trees(
        others: list[str] | None, pooling: str, orientation: str, text: str | None, probe: str
    ) -> tuple[Any, Any]:
        if not others or not (text or "").strip():
            return [], None
        try:
            used = _pooling(pooling, [api.probe(each) for each in (probe, *others)])
            method = ParseRequest(pooling=used, orientation=_asked(orientation))
            first = api.parse({"text": text, "probe": probe, **method})
            # Two probes can divide a text differently, and only trees of the same words can be compared.
            words = [[word["form"] for word in sentence["words"]] for sentence in first["sentences"]]
            parses = [first, api.parse({"sentences": words, "probe": others[0], **method})]
            trees = side_by_side(api, parses, [f"{each['probe']} · {used} pooling" for each in parses])
        except ApiError as error:
            return [], ui.note(str(error), "error")
        notes = [ui.note(f"{parse['probe']}: {note}", "warning") for parse in parses for note in parse["notes"]]
        return [trees], notes
