"""This part shows the use map beside the map of mutual information, and one against the other."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Cell, ProbeDetail, ReadAgainstUsed, UseStudy
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.charts.grids import RARE_BELOW, marked_if_rare
from ipbp_dashboard.pages.use import cell, cutting
from ipbp_dashboard.pages.use.figures import (
    UseTable,
    frame_cell,
    information_heatmap,
    rare_labels,
    read_against_used_scatter,
    use_heatmap,
)
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import LABEL_SETS, MEASURES, MapOrientation
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import head_link, with_head_links
from ipbp_dashboard.ui.orientation import map_field, map_orientation, map_read_from
from ipbp_dashboard.ui.treebanks import map_treebanks, named
from ipbp_dashboard.ui.wording import ARROWS, LOOKS, counted, format_number

_TABLES = {"arcs": "Arcs", "control": "Matched pairs", "excess": "Arcs less matched pairs"}
_CAPTIONS = {
    "arcs": "This estimates how far the model’s predictions move when a label’s arcs are cut in one head, as KL "
    "divergence in nats per arc.",
    "control": "This estimates how far predictions move when other pairs of words, at the same distance and in the "
    "same order as the arcs, are cut instead, in nats per pair.",
    "excess": "This estimates how much more predictions move for the arcs than for other pairs at the same distance "
    "and in the same order, in nats per arc. Blue is more, and orange less.",
}
_HIDDEN_SCORES = (
    "This model is causal, and the mutual information (MI) shown comes partly from scores that its mask hides, which "
    "it cannot use. That can lower the agreement between the two maps."
)
_CHARTS = ("use-map", "use-mi", "use-scatter")
_ROW_HEIGHT = 17


def layout(api: Api, record: ProbeDetail, query: Query, job: str | None) -> list[Any]:
    source = studies.Source(probe=record["id"], job=job)
    study = studies.find(api.use_study, source)
    if study and not study["all_labels"]:  # a job that cut single cells is shown within the probe's whole map
        attached = studies.Source(probe=record["id"], job=None)
        if whole := studies.find(api.use_study, attached):
            source = attached
            study = whole
    if not study:
        start = html.A("Make one in the Workbench", href=link("/workbench", probe=record["id"], kind="use", limit=200))
        return [ui.note(["This probe has no use map yet. ", start, ", from a treebank of yours."])]
    orientation = map_orientation(record, query)
    measure = query.choice("map_measure", MEASURES)
    led_here = {
        "measure": None if measure == "binary" else measure,
        "treebank": named(query.choice("treebank", map_treebanks(record))),
    }
    comparison = api.read_against_used(record["id"], source["job"], orientation)
    if not comparison["labels"]:
        return [ui.note(comparison["summary"], "warning"), studies.downloads(source, "use")]
    chosen = _first_cell(comparison, record, query)
    labels = {each["label"]: marked_if_rare(each["label"], rare_labels(study)) for each in comparison["labels"]}

    use_card = ui.card("What the model uses", html.Span(id="use-caption"), ui.busy(ui.graph("use-map", 320)))
    mi_card = ui.card("What can be read", html.Span(id="use-mi-caption"), ui.busy(ui.graph("use-mi", 320)))
    scatter_card = ui.card(
        html.Span(id="use-scatter-title"),
        "Each point is a head, placed by its mutual information and by the estimated effect of cutting the label’s "
        "arcs in it. Spearman’s ρ is 1 if both put the heads in the same order.",
        ui.busy(ui.graph("use-scatter", 400)),
        html.P(id="use-label-summary", className="finding"),
    )
    cell_card = ui.card(
        html.Span(id="use-cell-title"),
        "Click a cell in either map, or choose one here.",
        ui.toolbar(
            ui.dropdown("use-label", "Label", labels, chosen["label"], 130),
            *ui.head_fields("use", record["model"], chosen["layer"], chosen["head"]),
        ),
        html.Div(id="use-cell", role="status"),
        *cutting.layout(api, query),
    )
    return [
        ui.settings_store("maps"),
        dcc.Store("use-source", data=dict(source)),
        dcc.Store("use-rows"),
        dcc.Store("use-led-here", data=led_here),
        html.P(explained(comparison["summary"]), id="use-summary", className="verdict"),
        _needs_refit(record),
        html.Div(ui.note(_HIDDEN_SCORES, "warning"), id="use-hidden-scores", hidden=True),
        ui.more_settings(
            query,
            "table labels orientation",
            ui.segmented("use-table", "Use map", _TABLES, query.choice("table", _TABLES)),
            ui.segmented("use-labels", "Labels", LABEL_SETS, query.choice("labels", LABEL_SETS)),
            map_field("use-orientation", orientation, causal=record["model"]["causal"]),
        ),
        html.Div([use_card, mi_card], className="columns even maps"),
        html.Div([_about(study), studies.downloads(source, "use")], className="between-cards"),
        html.Div([scatter_card, cell_card], className="columns even"),
    ]


def _first_cell(comparison: ReadAgainstUsed, record: ProbeDetail, query: Query) -> Cell:
    """Find the cell that the address names or else the most used."""
    by_label = {each["label"]: each for each in comparison["labels"]}
    label = query.choice("label", by_label, "nsubj")
    layer, head = query.head(record["model"])
    if layer is None or head is None:
        layer, head = by_label[label]["most_used"][0]
    return Cell(label=label, layer=layer, head=head)


def _needs_refit(record: ProbeDetail) -> html.P | None:
    if not record["model"]["causal"] or record.get("visible"):
        return None
    return ui.note([_HIDDEN_SCORES, " ", ui.refit_link(record), " to read only visible scores."], "warning")


def _about(study: UseStudy) -> html.P:
    if study["agreement"] is None:
        agreement = "Too few cells were really cut to say how good the estimates are."
    else:
        agreement = (
            f"Of the estimates, {len(study['checked'])} were checked by really cutting, and the two agree at a rank "
            f"correlation of {format_number(study['agreement'], 3)}."
        )
    return html.P(
        explained(
            "To cut an arc is to stop its two words from attending to each other, so a cut has no direction. The use "
            f"map is estimated from gradients, on {_sentences(study)}. {agreement} A single estimate can be off by "
            f"several times. † marks a label with under {RARE_BELOW} arcs. A grey cell has no value."
        ),
        id="use-about",
        className="footnote",
    )


def _sentences(study: UseStudy) -> str:
    return f"{counted(study['train']['sentences'], 'sentence')} of {study['train']['name']}"


def _shown_labels(comparison: ReadAgainstUsed, label_set: str, chosen: str) -> list[str]:
    """The chosen label always has a row."""
    return [x["label"] for x in comparison["labels"] if label_set == "all" or x["common"] or x["label"] == chosen]


def register(app: Dash, api: Api) -> None:
    @app.callback(
        output={
            "cell": [Output(f"use-{name}", "value") for name in ("label", "layer", "head")],
            # Dash ignores a click that repeats the last one, though the choice may have moved since.
            "clicks": [Output(chart, "clickData") for chart in _CHARTS],
        },
        inputs={"clicks": [Input(chart, "clickData") for chart in _CHARTS]},
        state={"labels": State("use-rows", "data")},
        prevent_initial_call=True,
    )
    def choose_cell(clicks: list[Any], labels: list[str]) -> dict[str, Any]:
        point = clicks[_CHARTS.index(str(ctx.triggered_id))]["points"][0]
        if ctx.triggered_id == "use-scatter":
            chosen = [no_update, *map(int, point["customdata"].split("."))]
        else:
            chosen = [labels[point["y"]], *map(int, point["x"].split("."))]
        return {"cell": chosen, "clicks": [None for _ in _CHARTS]}

    texts = ("summary", "caption", "mi-caption", "scatter-title", "label-summary", "cell-title", "cell")

    @app.callback(
        output={
            "settings": ui.settings_output("maps"),
            "rows": Output("use-rows", "data"),
            "no_warning": Output("use-hidden-scores", "hidden"),
            "figures": [Output(chart, "figure") for chart in _CHARTS],
            "styles": [Output("use-map", "style"), Output("use-mi", "style")],
            "texts": {name: Output(f"use-{name}", "children") for name in texts},
        },
        inputs=[Input(f"use-{name}", "value") for name in ("table", "labels", "orientation", "label", "layer", "head")],
        state=[State("use-source", "data"), State("use-led-here", "data")],
    )
    def show(
        table: UseTable,
        label_set: str,
        orientation: MapOrientation,
        label: str,
        layer: int,
        head: int,
        source: studies.Source,
        led_here: dict[str, str | None],
    ) -> dict[str, Any]:
        probe = source["probe"]
        record = api.probe(probe)
        study = api.use_study(probe, source["job"])
        comparison = api.read_against_used(probe, source["job"], orientation)
        mi = api.mutual_information(probe, "binary", normalized=True, orientation=orientation)
        labels = _shown_labels(comparison, label_set, label)
        of_label = next(each for each in comparison["labels"] if each["label"] == label)
        chosen = Cell(label=label, layer=layer, head=head)

        frame = (labels.index(label), mi["layer_numbers"].index(layer) * study["model"]["heads"] + head)
        use_settings = {"job": source["job"], "use on": _sentences(study)}
        mi_settings = {"measure": "binary", "orientation": mi["orientation"]}
        figures = [
            made_with(
                frame_cell(use_heatmap(study, labels, table), *frame), table=table, labels=label_set, **use_settings
            ),
            made_with(frame_cell(information_heatmap(mi, study, labels), *frame), labels=label_set, **mi_settings),
            made_with(
                read_against_used_scatter(mi, study, of_label, (layer, head)),
                label=label,
                **use_settings,
                **mi_settings,
            ),
        ]
        view = {"orientation": orientation, **led_here}
        kept = {"orientation": orientation, "map_measure": led_here["measure"], "treebank": led_here["treebank"]}
        reading = map_read_from(mi["orientation"], causal=record["model"]["causal"])
        if any(led_here.values()):
            reading += " Use is always set against the binary measure, over all treebanks together."
        size = {"height": max(220, 70 + _ROW_HEIGHT * len(labels))}
        onward = {"label": label, **view}
        subject = explained_label(label, rare=label in rare_labels(study))
        best = [*of_label["most_readable"], *of_label["most_used"]]
        return {
            "settings": {"table": table, "labels": label_set, **kept, **chosen},
            "rows": labels,
            "no_warning": orientation == "visible" or not record.get("visible"),
            "figures": figures,
            "styles": [size, size],
            "texts": {
                "summary": explained(comparison["summary"]),
                "caption": explained(_CAPTIONS[table]),
                "mi-caption": explained(
                    "This is the mutual information between one head’s score and whether two words have "
                    f"the label, as a share of the uncertainty about it.{reading} "
                    + " ".join(f"{ARROWS[x]}: {meaning}." for x, meaning in LOOKS.items() if orientation == "either")
                ),
                "scatter-title": ["Read against used, for ", subject],
                "label-summary": with_head_links(of_label["summary"], probe, best, **onward),
                "cell-title": [subject, " in head ", head_link(probe, layer, head, **onward)],
                "cell": cell.describe(study, mi, chosen, view),
            },
        }
