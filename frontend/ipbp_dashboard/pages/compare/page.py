"""The Compare page shows two probes' heads, accuracy and trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import Comparison, HeadComparison, ParseRequest, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.compare.figures import (
    UNIT,
    accuracy_by_label,
    depth_lines,
    difference_heatmap,
    probe_heatmaps,
)
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import MEASURES, METRICS, POOLINGS, Metric, Pooling, PoolingOrientation, orientation_name
from ipbp_dashboard.ui.head_links import clicked_head, follow_clicks, head_link
from ipbp_dashboard.ui.orientation import asked, orientation_field, pooling_orientation
from ipbp_dashboard.ui.trees import side_by_side
from ipbp_dashboard.ui.wording import format_number, quoted

PATH = "/compare"
TITLE = "Compare"
_MEASURES = {name: MEASURES[name][0] for name in ("binary", "positive")}
_EVERY_LABEL = "Mean of all"
_SENTENCE = "The film that we saw last night was surprisingly good."
_MOVED = 16


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    probes = api.probes()["probes"]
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
    label = query.choice("label", labels)
    sentence = ui.card(
        "Both trees for a sentence",
        "Type a sentence and press Enter.",
        html.Label("Sentence", htmlFor="compare-text", className="unseen"),
        dcc.Input(query.text("text", _SENTENCE), id="compare-text", debounce=True, className="wide"),
    )
    return [
        ui.address_store("compare"),
        dcc.Store("compare-drawn"),
        ui.heading("Did the syntax move?", f"Set {record['id']} beside another probe: a fine-tuned model, say."),
        ui.toolbar(
            ui.dropdown("compare-other", "Compare with", others, query.choice("other", others), 190),
            ui.segmented("compare-measure", "Measure", _MEASURES, query.choice("measure", _MEASURES)),
            ui.dropdown("compare-label", "Label, by depth", labels, label, 130),
            ui.dropdown("compare-pooling", "Pooling", POOLINGS, query.choice("pooling", POOLINGS), 140),
            ui.dropdown(
                "compare-metric", "Accuracy", {x: x.upper() for x in METRICS}, query.choice("metric", METRICS), 90
            ),
            ui.switch("compare-noise", "Show", "Noise as grey", on=query.flag("noise")),
            orientation_field("compare-orientation", pooling_orientation(record, query), by_pooling=True),
        ),
        ui.busy(html.Div(id="compare-body")),
        sentence,
        ui.busy(html.Div(id="compare-messages", className="runs-model"), html.Div(id="compare-trees")),
    ]


def register(app: Dash, api: Api) -> None:
    names = ("other", "measure", "label", "pooling", "metric", "noise", "orientation", "text")
    choice = {name: Input(f"compare-{name}", "value") for name in names}
    probe_id = State("probe", "data")
    app.clientside_callback("trees => ipbp.fillTrees('compare-trees', trees)", Input("compare-drawn", "data"))
    follow_clicks(app, "compare-first", probe_id)
    for chart in ("compare-second", "compare-difference"):
        follow_clicks(app, chart, State("compare-other", "value"))

    @app.callback(ui.address_output("compare"), *choice.values(), probe_id)
    def keep_address(*values: Any) -> str:
        chosen = dict(zip(names, values, strict=False))
        chosen["noise"] = "".join(chosen["noise"]) or None
        chosen["orientation"] = asked(chosen["orientation"])
        chosen["label"] = None if chosen["label"] == _EVERY_LABEL else chosen["label"]
        return link(PATH, probe=values[-1], **chosen)

    @app.callback(Output("compare-body", "children"), *(choice[name] for name in names[:-1]), probe_id)
    def show(
        other: str,
        measure: str,
        label: str,
        pooling: str,
        metric: Metric,
        noise: list[str],
        orientation: PoolingOrientation,
        probe: str,
    ) -> Any:
        try:
            comparison = api.compare(probe, other, measure, pooling, asked(orientation))
        except ApiError as error:
            return ui.note(str(error), "error")
        records = (api.probe(probe), api.probe(other))
        heads = comparison["heads"]
        return [
            *(ui.note(note, "warning") for note in comparison["notes"]),
            *(_heads(comparison, heads, records, hide_noise=bool(noise)) if heads else []),
            _depth(comparison, label, records),
            _accuracy(comparison, metric, records) if comparison["accuracy"] else None,
            ui.provenance(records[1]),
        ]

    @app.callback(
        Output("compare-drawn", "data"),
        Output("compare-messages", "children"),
        *(choice[name] for name in ("other", "pooling", "orientation", "text")),
        probe_id,
    )
    def show_trees(
        other: str, pooling: Pooling, orientation: PoolingOrientation, text: str | None, probe: str
    ) -> tuple[Any, Any]:
        if not (text or "").strip():
            return [], None
        try:
            method = ParseRequest(pooling=pooling, orientation=asked(orientation))
            first = api.parse({"text": text, "probe": probe, **method})
            # Two probes can divide a text differently, and only trees of the same words can be compared.
            words = [[word["form"] for word in sentence["words"]] for sentence in first["sentences"]]
            parses = [first, api.parse({"sentences": words, "probe": other, **method})]
            trees = side_by_side(api, parses, (probe, other))
        except ApiError as error:
            return [], ui.note(str(error), "error")
        notes = [ui.note(f"{parse['probe']}: {note}", "warning") for parse in parses for note in parse["notes"]]
        return [trees], notes


def _read_from(orientations: Sequence[str], records: Sequence[ProbeDetail]) -> str:
    """This ends a caption. An encoder hides no score, so there is nothing to say of it."""
    named = {
        x["id"]: orientation_name(used) for x, used in zip(records, orientations, strict=True) if x["model"]["causal"]
    }
    return "".join(f" For {probe} it uses {used}." for probe, used in named.items())


def _orientations(used: Sequence[str]) -> dict[str, str]:
    return {"orientation": used[0], "other orientation": used[1]}


def _depth(comparison: Comparison, label: str, records: Sequence[ProbeDetail]) -> html.Section:
    shared = label if label in comparison["labels"] else None
    subject = shared or f"a label, as the mean over {len(comparison['labels'])} labels"
    lacking = f"{comparison['second']} has too few examples of {quoted(label)}, so this is the mean over labels."
    figure = made_with(
        depth_lines(comparison, label),
        other=comparison["second"],
        measure=comparison["measure"],
        label=shared,
        **_orientations(comparison["orientations"]),
    )
    return ui.card(
        "Information by relative depth",
        f"How much each layer’s best head tells about {subject}, as a share of the uncertainty about it."
        + _read_from(comparison["orientations"], records),
        None if shared or label == _EVERY_LABEL else ui.note(lacking, "warning"),
        ui.graph("compare-depth", 300, figure),
    )


def _accuracy(comparison: Comparison, metric: Metric, records: Sequence[ProbeDetail]) -> html.Section:
    pooling = comparison["pooling"]
    is_seen = any(each["held_out"] and each["held_out"]["seen"] for each in records)
    words = "words, with seen sentences among them," if is_seen else "held-out words"
    first, second = map(format_number, comparison["accuracy"][0][metric])
    figure = made_with(
        accuracy_by_label(comparison, metric),
        other=comparison["second"],
        pooling=pooling,
        metric=metric,
        **_orientations(comparison["accuracy_orientations"]),
    )
    return ui.card(
        "Accuracy by label",
        f"Percent of {words} that are right ({METRICS[metric]}) under {POOLINGS[pooling].lower()} pooling. "
        f"Over all words it is {first} for {comparison['first']} and {second} for {comparison['second']}."
        + _read_from(comparison["accuracy_orientations"], records),
        ui.graph("compare-accuracy", 320, figure),
    )


def _heads(
    comparison: Comparison, heads: HeadComparison, records: Sequence[ProbeDetail], *, hide_noise: bool
) -> list[Any]:
    labels = comparison["labels"]
    height = max(240, 60 + 15 * len(labels))
    rows = [
        (
            each["label"],
            head_link(
                comparison["second"], each["layer"], each["head"], measure=comparison["measure"], label=each["label"]
            ),
            format_number(each["first"], 2),
            format_number(each["second"], 2),
            html.Span(
                [
                    (html.B if each["beyond_noise"] else html.Span)(format_number(each["difference"], 3, signed=True)),
                    html.Small(f" ±{each['standard_error']:.3f}"),
                ]
            ),
        )
        for each in heads["moved"][:_MOVED]
    ]
    difference = made_with(
        difference_heatmap(heads, labels, hide_noise=hide_noise),
        other=comparison["second"],
        measure=comparison["measure"],
        noise="grey" if hide_noise else None,
        **_orientations(comparison["orientations"]),
    )
    change = ui.card(
        "Difference in information",
        f"{comparison['second']} less {comparison['first']}, in shares of each label’s entropy. Blue heads gained "
        "and orange ones lost." + _read_from(comparison["orientations"], records),
        ui.graph("compare-difference", height, difference),
        clicked_head("compare-difference"),
    )
    moved = ui.card(
        "The heads that moved most",
        f"From {comparison['first']} (first) to {comparison['second']} (second). The small figure is the standard "
        f"error from sampling. Bold is beyond noise: over {heads['threshold']:.1f} standard errors, "
        f"which {heads['beyond_noise']:,} of {np.size(heads['difference']):,} cells are.",
        html.Div(ui.table(("Label", "Head", "First", "Second", "Change"), rows), id="compare-moved"),
        ui.footnote(
            "Heads correspond only if one model was trained from the other. Another training run’s noise is not "
            "counted."
        ),
    )
    both = []
    drawn = zip(("first", "second"), records, comparison["orientations"], probe_heatmaps(heads, labels), strict=True)
    for side, record, orientation, figure in drawn:
        own = made_with(
            figure, probe=record["id"], measure=comparison["measure"], orientation=orientation, source=ui.origin(record)
        )
        chart = f"compare-{side}"
        both.append(html.Div([html.H3(record["id"]), ui.graph(chart, height, own), clicked_head(chart)]))
    return [
        html.Div([change, moved], className="columns") if np.any(heads["difference"]) else None,
        ui.card(
            "Each probe alone",
            f"Information as a {UNIT}, on one scale." + _read_from(comparison["orientations"], records),
            html.Div(both, className="columns even"),
        ),
    ]
