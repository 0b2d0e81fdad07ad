"""Compare: two probes' heads, accuracy and trees."""

from typing import Any
from urllib.parse import quote

import numpy as np
from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard import components as ui
from ipbp_dashboard.address import Query, link
from ipbp_dashboard.client import Api, ApiError, Json
from ipbp_dashboard.figures.compare import accuracy_by_label, depth_lines
from ipbp_dashboard.figures.grids import label_grid, symmetric
from ipbp_dashboard.trees import side_by_side
from ipbp_dashboard.wording import MEASURES, METRICS, POOLINGS, figure, head_name

PATH, TITLE = "/compare", "Compare"
_MEASURES = {name: MEASURES[name][0] for name in ("binary", "positive")}
_EVERY_LABEL = "All labels"
_SENTENCE = "The film that we saw last night was surprisingly good."
_UNIT = "share of entropy"
_MOVED = 16


def layout(api: Api, record: Json, query: Query) -> list[Any]:
    probes = api.get("/probes")["probes"]
    shape = (record["model"]["layers"], record["model"]["heads"])
    # By default another probe of the same size and treebank, which is most likely the one meant.
    probes.sort(
        key=lambda x: (
            x["id"] == record["id"],
            (x["layers"], x["heads"]) != shape,
            x["treebank"] != record["treebank"]["name"],
        )
    )
    others = [each["id"] for each in probes]
    labels = [_EVERY_LABEL, *(label["name"] for label in record["labels"] if not label["rare"])]
    sentence = ui.card(
        "Both trees for a sentence",
        "Type a sentence and press Enter.",
        dcc.Input(query.text("text", _SENTENCE), id="compare-text", debounce=True, className="wide"),
    )
    return [
        ui.address_store("compare"),
        dcc.Store("compare-drawn"),
        ui.heading("Did the syntax move?", f"Set {record['id']} beside another probe: a fine-tuned model, say."),
        ui.toolbar(
            ui.dropdown("compare-other", "Compare with", others, query.choice("other", others), 240),
            ui.segmented("compare-measure", "Measure", _MEASURES, query.choice("measure", _MEASURES)),
            ui.dropdown("compare-label", "Label, by depth", labels, query.choice("label", labels), 130),
            ui.dropdown("compare-pooling", "Pooling", POOLINGS, query.choice("pooling", POOLINGS), 140),
            ui.dropdown(
                "compare-metric", "Accuracy", {x: x.upper() for x in METRICS}, query.choice("metric", METRICS), 90
            ),
            ui.checkboxes("compare-noise", "Show", {"1": "Noise as grey"}, ["1"] * (query.text("noise", "") == "1")),
        ),
        ui.busy(html.Div(id="compare-body")),
        sentence,
        ui.busy(html.Div(id="compare-messages"), html.Div(id="compare-trees")),
    ]


def register(app: Dash, api: Api) -> None:
    names = ("other", "measure", "label", "pooling", "metric", "noise", "text")
    choice, probe_id = {name: Input(f"compare-{name}", "value") for name in names}, State("probe", "data")
    app.clientside_callback("trees => ipbp.fillTrees('compare-trees', trees)", Input("compare-drawn", "data"))

    @app.callback(ui.address_output("compare"), *choice.values(), probe_id)
    def keep_address(*values: Any) -> str:
        chosen = dict(zip(names, values, strict=False))
        return link(PATH, probe=values[-1], **chosen | {"noise": "".join(chosen["noise"]) or None})

    @app.callback(Output("compare-body", "children"), *(choice[name] for name in names[:-1]), probe_id)
    def show(other: str, measure: str, label: str, pooling: str, metric: str, noise: list[str], probe: str) -> Any:
        try:
            found = api.of_probe(probe, f"compare/{quote(other, safe='')}", measure=measure, pooling=pooling)
        except ApiError as error:
            return ui.note(str(error), "error")
        subject = label if label in found["labels"] else f"a label, as the mean over {len(found['labels'])} labels"
        depth = ui.card(
            "Information by relative depth",
            f"How much each layer’s best head tells about {subject}, as a share of the uncertainty about it.",
            ui.graph("compare-depth", 300, depth_lines(found, label)),
        )
        accuracy = found["accuracy"] and ui.card(
            "Accuracy by label",
            f"Percent of held-out words that are right ({METRICS[metric]}) under {POOLINGS[pooling].lower()} pooling. "
            f"Over all words: {' and '.join(map(figure, found['accuracy'][0][metric]))}.",
            ui.graph("compare-accuracy", 320, accuracy_by_label(found, metric)),
        )
        return [
            *(ui.note(note, "warning") for note in found["notes"]),
            *(_heads(found, hide_noise=bool(noise)) if found["heads"] else []),
            depth,
            accuracy or None,
            ui.provenance(api.of_probe(other)),
        ]

    @app.callback(
        Output("compare-drawn", "data"),
        Output("compare-messages", "children"),
        *(choice[name] for name in ("other", "pooling", "text")),
        probe_id,
    )
    def show_trees(other: str, pooling: str, text: str | None, probe: str) -> tuple[Any, Any]:
        if not (text or "").strip():
            return [], None
        try:
            parses = [api.post("/parse", text=text, probe=each, pooling=pooling) for each in (probe, other)]
            trees = side_by_side(api, parses, (probe, other))
        except ApiError as error:
            return [], ui.note(str(error), "error")
        notes = [ui.note(f"{parse['probe']}: {note}", "warning") for parse in parses for note in parse["notes"]]
        return [trees], notes


def _heads(found: Json, *, hide_noise: bool) -> list[Any]:
    heads, labels = found["heads"], found["labels"]
    first, second, difference, error = (np.array(heads[x]) for x in ("first", "second", "difference", "standard_error"))
    shown = np.where(np.abs(difference) > heads["threshold"] * error, difference, np.nan) if hide_noise else difference
    height, limits = max(240, 60 + 15 * len(labels)), (0, float(max(first.max(), second.max())) or 1)
    rows = [
        (
            each["label"],
            html.A(
                head_name(each["layer"], each["head"]),
                href=link(
                    "/",
                    probe=found["second"],
                    measure=found["measure"],
                    **{x: each[x] for x in ("label", "layer", "head")},
                ),
            ),
            figure(each["first"], 2),
            figure(each["second"], 2),
            html.Span(
                [
                    (html.B if each["beyond_noise"] else html.Span)(figure(each["difference"], 3, signed=True)),
                    html.Small(f" ±{each['standard_error']:.3f}"),
                ]
            ),
        )
        for each in heads["moved"][:_MOVED]
    ]
    change = ui.card(
        "Difference in information",
        f"{found['second']} less {found['first']}, in shares of each label’s entropy. Blue heads gained and orange "
        "ones lost.",
        ui.graph(
            "compare-difference", height, label_grid(shown, labels, f"difference in {_UNIT}", (), symmetric(difference))
        ),
    )
    moved = ui.card(
        "The heads that moved most",
        f"With the standard error from sampling. Bold is beyond noise: over {heads['threshold']:.1f} standard errors, "
        f"which {heads['beyond_noise']:,} of {difference.size:,} cells are.",
        ui.table(("Label", "Head", "First", "Second", "Change"), rows),
        html.P(
            "Heads correspond only if one model was trained from the other. Another training run’s noise is not "
            "counted.",
            className="footnote",
        ),
    )
    both = [
        html.Div(
            [html.H3(found[side]), ui.graph(f"compare-{side}", height, label_grid(values, labels, _UNIT, (), limits))]
        )
        for side, values in (("first", first), ("second", second))
    ]
    return [
        html.Div([change, moved], className="columns"),
        ui.card(
            "Each probe alone", f"Information as a {_UNIT}, on one scale.", html.Div(both, className="columns even")
        ),
    ]
