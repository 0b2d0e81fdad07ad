"""The Compare page's answer, and its cards of tables and charts."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash import dcc, html
from plotly.graph_objects import Figure

from ipbp_dashboard.api.types import ComparedAccuracy, ComparedProbe, Comparison, HeadComparison, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.compare.figures import accuracy_by_label, depth_lines, difference_heatmap, probe_heatmaps
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import MEASURES, METRICS, POOLINGS, Metric, orientation_name
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import clicked_head, direction_mark, head_link
from ipbp_dashboard.ui.orientation import map_read_from
from ipbp_dashboard.ui.wording import ARROWS, LOOKS, format_number, model_shape, quoted

_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
MAPS = tuple(f"compare-{place}" for place in _PLACES)
DIFFERENCES = ("compare-difference", *(f"compare-{place}-difference" for place in _PLACES[2:]))
"""These are the charts' ids. The second probe's differences come first."""
EVERY_LABEL = "Mean of all"
_MOVED = 12


def answer(comparison: Comparison, records: Sequence[ProbeDetail]) -> list[Any]:
    notes = [html.P(ui.with_code(note)) for note in comparison["notes"]]
    lacking = [each["id"] for each in records if each["pooling"] != "refined"]
    if comparison["pooling"] == "joint" and 0 < len(lacking) < len(records):
        notes.append(html.P(f"Accuracy is under joint pooling, since there is no refined one in {', '.join(lacking)}."))
    return [
        html.Div([html.P(explained(each)) for each in comparison["findings"]], className="verdict"),
        html.Div(notes, className="note warning", role="note") if notes else None,
    ]


def side_by_side(comparison: Comparison, labels: Sequence[str], orientation: str | None) -> html.Section:
    probes = comparison["probes"]
    rows: list[list[Any]] = [
        [
            "Model",
            *(html.Small(f"{x['model']['name']}, {x['model']['layers']} × {x['model']['heads']}") for x in probes),
        ]
    ]
    for metric in ("uas", "las"):
        rows.append([explained(metric.upper()), *(_score(x["accuracy"], metric) for x in probes)])
        rows.append([explained(f"{metric.upper()}, untrained"), *(_score(x["control"], metric) for x in probes)])
    for label in labels:
        rows.append([explained_label(label), *(_best(comparison, x, label, orientation) for x in probes)])
    header = html.Thead(html.Tr([html.Td(), *(html.Th(x["name"], scope="col") for x in probes)]))
    table = html.Table([header, html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])])
    key = [
        f"{ARROWS[way]} means that {LOOKS[way]}." for way in LOOKS if any(x["best"][0][0]["direction"] for x in probes)
    ]
    if any(x["ties"] for x in probes):
        key.append("Tied heads are within the error of the best one.")
    return ui.card(
        "Accuracy and best heads",
        "The percent of words with the right governor (UAS), and the right label too (LAS), beside what the same model "
        f"gives untrained, under {POOLINGS[comparison['pooling']].lower()} pooling. "
        f"Then each label’s best head, as layer.head, and how much it tells ({comparison['unit']}). "
        "Small figures are 95% intervals.",
        html.Div(table, id="compare-table"),
        ui.footnote(" ".join(key)),
        _downloads(comparison, orientation, "Save this table as", csv="CSV", markdown="Markdown", json="JSON"),
    )


def _score(score: ComparedAccuracy | None, metric: Metric) -> Any:
    if not score:
        return "–"
    return ui.estimate(score[metric], score["uas_interval"] if metric == "uas" else score["las_interval"])


def _best(comparison: Comparison, probe: ComparedProbe, label: str, orientation: str | None) -> list[Any]:
    row = comparison["labels"].index(label)
    best = probe["best"][row][0]
    view = {"measure": comparison["measure"], "label": label, "orientation": orientation}
    ties = probe["ties"][row] if probe["ties"] else 0
    return [
        head_link(probe["id"], best["layer"], best["head"], **view),
        direction_mark(best["direction"]),
        " ",
        ui.estimate(best["value"], best["interval"], 2),
        html.Small(f", {ties} tied") if ties else None,
    ]


def _downloads(comparison: Comparison, orientation: str | None, lead: str, **formats: str) -> html.P:
    settings = {"measure": comparison["measure"], "pooling": comparison["pooling"], "orientation": orientation}
    query = [*(("probe", x["id"]) for x in comparison["probes"]), *((k, v) for k, v in settings.items() if v)]
    links = [
        ui.download(title, f"/compare?{urlencode([*query, ('format', kind)])}", f"comparison.{end}")
        for kind, title in formats.items()
        for end in ["md" if kind == "markdown" else kind]
    ]
    return html.P([lead, *links], className="footnote downloads")


def _chart(name: str, labels: Sequence[str], figure: Figure, probe: str) -> list[Any]:
    height = max(200, 60 + 14 * len(labels))
    return [ui.graph(name, height, figure), clicked_head(name), dcc.Store(f"{name}-probe", data=probe)]


def maps(
    comparison: Comparison, labels: Sequence[str], records: Sequence[ProbeDetail], orientation: str | None
) -> html.Section:
    charts = []
    figures = probe_heatmaps(comparison, labels)
    for name, record, read, figure in zip(MAPS, records, comparison["orientations"], figures, strict=False):
        settings = {"probe": record["id"], "measure": comparison["measure"], "orientation": read}
        about = f"{model_shape(record['model'])}.{map_read_from(read, causal=record['model']['causal'])}"
        charts += [
            html.H3(record["id"]),
            html.P(about, className="caption"),
            *_chart(name, labels, made_with(figure, **settings, source=ui.origin(record)), record["id"]),
        ]
    return ui.card(
        "Each probe’s map",
        f"How much each head’s score tells about {MEASURES[comparison['measure']][1]} ({comparison['unit']}). "
        f"All the maps have one colour scale. {max(map(ui.chart_key, figures), key=len)}",
        _downloads(comparison, orientation, "Save the common labels of all the maps as one figure:", svg="SVG"),
        *charts,
    )


def changes(comparison: Comparison, heads: HeadComparison, labels: Sequence[str], *, hide_noise: bool) -> Any:
    if not np.any(heads["difference"]):
        return None
    first, second = (comparison["probes"][place]["id"] for place in heads["probes"])
    name = DIFFERENCES[heads["probes"][1] - 1]
    # A large change is shown even if its label is not a common one.
    moved = [each for each in heads["moved"][:_MOVED] if each["difference"]]
    shown = [x for x in comparison["labels"] if x in labels or any(each["label"] == x for each in moved)]
    read = [comparison["orientations"][place] for place in heads["probes"]]
    figure = made_with(
        difference_heatmap(comparison, heads, shown, hide_noise=hide_noise),
        probe=first,
        other=second,
        measure=comparison["measure"],
        noise="grey" if hide_noise and heads["threshold"] else None,
        **_orientations(read),
    )
    one_way = " Both are read in the direction in which the two together tell more." if heads["directions"] else ""
    change = ui.card(
        f"From {first} to {second}",
        f"{second} less {first} ({comparison['unit']}). Blue heads gained information and orange ones lost.{one_way}",
        *_chart(name, shown, figure, second),
    )
    rows = [
        (
            each["label"],
            [
                head_link(second, each["layer"], each["head"], measure=comparison["measure"], label=each["label"]),
                direction_mark(each["direction"]),
            ],
            format_number(each["first"], 2),
            format_number(each["second"], 2),
            [
                (html.B if each["beyond_noise"] else html.Span)(format_number(each["difference"], 3, signed=True)),
                None if each["standard_error"] is None else html.Small(f" ±{each['standard_error']:.3f}"),
            ],
        )
        for each in moved
    ]
    errors = "These changes have no errors, so none can be told from noise."
    if heads["threshold"] is not None:
        errors = (
            f"The small figure is the standard error. Bold is beyond noise: over {heads['threshold']:.1f} standard "
            f"errors, which {heads['beyond_noise']:,} of {np.size(heads['difference']):,} cells are."
        )
    largest = ui.card(
        "The heads that moved most",
        f"From {first} (first) to {second} (second). {errors}",
        html.Div(ui.table(("Label", "Head", "First", "Second", "Change"), rows), className="compare-moved"),
        ui.footnote("The errors come from the choice of documents. Another training run’s noise is not counted."),
    )
    return html.Div([change, largest], className="columns")


def _read_from(orientations: Sequence[str], records: Sequence[ProbeDetail]) -> str:
    """This ends a caption. An encoder hides no score, so there is nothing to say of it."""
    named = {
        x["id"]: orientation_name(used) for x, used in zip(records, orientations, strict=True) if x["model"]["causal"]
    }
    return "".join(f" For {probe} it uses {used}." for probe, used in named.items())


def _orientations(used: Sequence[str]) -> dict[str, str]:
    return {"orientation": used[0], "other orientation": ",".join(used[1:])}


def _others(comparison: Comparison) -> str:
    return ",".join(probe["id"] for probe in comparison["probes"][1:])


def depth(comparison: Comparison, label: str, records: Sequence[ProbeDetail]) -> html.Section:
    shared = label if label in comparison["labels"] else None
    subject = shared or f"a label, as the mean over {len(comparison['labels'])} labels"
    lacking = f"A probe has too few examples of {quoted(label)}, so this is the mean over labels."
    figure = made_with(
        depth_lines(comparison, label),
        other=_others(comparison),
        measure=comparison["measure"],
        label=shared,
        **_orientations(comparison["orientations"]),
    )
    return ui.card(
        "Information by relative depth",
        f"How much each layer’s best head tells about {subject}, as a share of the uncertainty about it."
        + _read_from(comparison["orientations"], records),
        None if shared or label == EVERY_LABEL else ui.note(lacking, "warning"),
        ui.graph("compare-depth", 300, figure),
    )


def accuracy(comparison: Comparison, metric: Metric, records: Sequence[ProbeDetail]) -> html.Section:
    pooling = comparison["pooling"]
    is_seen = any(each["held_out"] and each["held_out"]["seen"] for each in records)
    words = "words, with seen sentences among them," if is_seen else "held-out words"
    figure = made_with(
        accuracy_by_label(comparison, metric),
        other=_others(comparison),
        pooling=pooling,
        metric=metric,
        **_orientations(comparison["accuracy_orientations"]),
    )
    return ui.card(
        "Accuracy by label",
        f"Percent of {words} that are right ({METRICS[metric]}) under {POOLINGS[pooling].lower()} pooling."
        + _read_from(comparison["accuracy_orientations"], records),
        ui.graph("compare-accuracy", 320, figure),
    )
