"""The Methods page shows the paper's baselines and variants, the rival probes, and whether its claims hold."""

from typing import Any

from dash import Dash, Input, Output, State, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import BaselineStudy, MethodRow, ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.methods.figures import (
    agreement_bars,
    budget_curve,
    direction_chart,
    importance_heatmap,
    method_bars,
)
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import DECODERS, METHODS, METRICS, Metric
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import clicked_head, follow_clicks
from ipbp_dashboard.ui.wording import format_number

PATH = "/methods"
TITLE = "Methods"
_PAPERS_ORIENTATION = (
    "These are the paper’s experiments, so they keep its orientation, and also read hidden scores that this causal "
    "model never uses. The other pages open on visible scores, so their figures differ."
)
_EVERY_LABEL = "Every label"
_READING = ("pieces", "scores", "subtypes")
"""These settings of the study shape every chart, since they say how attention scores and labels are read."""
RIVALS = {
    "structural": "Hewitt and Manning’s (2019) map of hidden states under which distances are those in the tree.",
    "hidden-joint": "Joint pooling on the two words’ hidden states, in place of attention scores.",
    "word-identity": "Joint pooling on the two words’ input embeddings, which know nothing of their context.",
    "head-ensemble": "The mean attention weights of a few heads for each label, after Limisiewicz et al. (2020).",
}

BASELINE_NAMES = {
    **METHODS,
    "ipbp": "the paper’s pooling",
    "transposed": "transposed",
    "UAS less ipbp's": "UAS difference from the paper’s pooling",
    "joint less hidden-joint": "Joint pooling on attention, less joint pooling on hidden states",
    "p = 0.000": "p < 0.001",
}
_VARIANTS = {
    "pieces=first": "A word’s first piece",
    "pieces=last": "A word’s last piece",
    "pieces=mean": "The mean of a word’s pieces",
    "scores=raw": "Uncentred scores",
    "scores=centred": "Centred scores",
}


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading(
        "Which way of reading heads works best?",
        "The IPBP paper’s baselines and variants, and rival probes, all fitted on the same sentences and scored on the "
        "same others.",
    )
    source = studies.source_of(record["id"], query)
    study = studies.find(api.baseline_study, source)
    if not study:
        return [heading, ui.paper_note("the IPBP paper"), studies.missing(record["id"], "baselines")]
    baselines = {each["method"]: METHODS[each["method"]] for each in study["importances"][1:]}
    labels = [_EVERY_LABEL, *study["classes"]]
    settings = study["settings"]
    label = query.choice("label", labels)
    scores = ui.card(
        "Accuracy of each method",
        f"Percent of words attached rightly in {studies.sentences_of(study)}. Differences are from the paper’s "
        "pooling, with paired 95% intervals. The six selections choose and weight its heads in other ways than by "
        "information. UUAS ignores an arc’s direction, and leaves out punctuation and the root.",
        html.Div(
            [ui.graph("methods-bars", 60 + 27 * len(study["rows"])), _table(study["rows"])],
            className="columns even tables",
        ),
        studies.downloads(source, "baselines"),
    )
    curve = ui.card(
        "Accuracy against head budget",
        "Percent of words attached rightly as more heads vote. Each label keeps its best five at any budget. The "
        f"dotted line is the table’s budget, {settings['budget']:,}.",
        ui.graph("methods-budget", 320),
    )
    variants = ui.card(
        "Variants of the paper’s pooling",
        f"Each row changes one setting. The table above reads {' and '.join(_reading(study))}. A mixed row gives "
        "binary information the weight alpha, and positive information the rest.",
        _table(study["variants"]),
    )
    importances = ui.card(
        "Which heads each method chooses",
        html.Span(id="methods-agreement-caption"),
        ui.toolbar(
            ui.segmented("methods-baseline", "Baseline", baselines, query.choice("baseline", baselines, "elasticnet")),
            ui.dropdown("methods-label", "Label", labels, label, 130),
        ),
        html.Div(
            [
                html.Div(
                    [html.H3(explained("Mutual information")), ui.graph("methods-mi", 420), clicked_head("methods-mi")]
                ),
                html.Div(
                    [
                        html.H3(id="methods-baseline-title"),
                        ui.graph("methods-importance", 420),
                        clicked_head("methods-importance"),
                    ]
                ),
            ],
            className="columns even",
        ),
        html.H3("Rank agreement with mutual information, over heads"),
        ui.graph("methods-agreement", 220),
    )
    by_direction = made_with(
        direction_chart(study["direction"]["points"]),
        pooling="ipbp",
        metric="las",
        **(_settings(study, source, "budget", "decoder") | {"orientation": "original and transposed"}),
    )
    direction = ui.card(
        "Does transposing favour labels that look ahead?",
        "Percent of each label’s words with the right governor and label, when the dependent is the query (original) "
        "and when the governor is (transposed). A filled mark is among that orientation’s ten best labels.",
        ui.graph("methods-direction", 320, by_direction),
    )
    return [
        ui.address_store("methods"),
        heading,
        ui.paper_note("the IPBP paper"),
        ui.toolbar(ui.segmented("methods-metric", "Charts show", METRICS, query.choice("metric", METRICS))),
        ui.note(explained(_PAPERS_ORIENTATION), "warning") if study["model"]["causal"] else None,
        scores,
        _rivals(study["rows"]),
        studies.claims(study, BASELINE_NAMES),
        html.Div([curve, variants], className="columns even tables"),
        importances,
        direction,
        *studies.about(
            study,
            source,
            *_reading(study),
            f"labels {'with' if settings['subtypes'] else 'without'} subtypes",
            f"a head budget of {settings['budget']:,}",
            f"alpha {settings['alpha']:g} where mixed",
            f"{DECODERS[settings['decoder']]} decoder",
        ),
    ]


def register(app: Dash, api: Api) -> None:
    metric_choice = Input("methods-metric", "value")
    study_source = State("study-source", "data")
    for chart in ("methods-mi", "methods-importance"):
        follow_clicks(app, chart, State("probe", "data"))

    @app.callback(Output("methods-bars", "figure"), Output("methods-budget", "figure"), metric_choice, study_source)
    def show_scores(metric: Metric, source: studies.Source) -> tuple[Any, ...]:
        study = api.baseline_study(source["probe"], source["job"])
        curve = budget_curve(study["budget_curve"], study["settings"]["budget"], metric)
        of_bars = _settings(study, source, "budget", "alpha", "decoder")
        of_curve = _settings(study, source, "decoder")
        return (
            made_with(method_bars(study["rows"], metric), metric=metric, **of_bars),
            made_with(curve, metric=metric, **of_curve),
        )

    @app.callback(
        ui.address_output("methods"),
        Output("methods-agreement-caption", "children"),
        Output("methods-baseline-title", "children"),
        Output("methods-agreement", "figure"),
        *(Output(f"methods-{name}", part) for part in ("figure", "style") for name in ("mi", "importance")),
        Input("methods-baseline", "value"),
        Input("methods-label", "value"),
        metric_choice,
        study_source,
    )
    def show_importances(baseline: str, label: str, metric: Metric, source: studies.Source) -> tuple[Any, ...]:
        study = api.baseline_study(source["probe"], source["job"])
        classes = study["classes"]
        by_method = {each["method"]: each for each in study["importances"]}
        importance = by_method[baseline]
        if label in classes:
            row = classes.index(label)
            height = 420
            rho = format_number(importance["agreement"][row], 2)
            shared = importance["shared_top_five"][row]
            agreement = ["For ", explained_label(label), f", ρ = {rho}, and they share {shared} of the top five."]
        else:
            height = max(240, 60 + 14 * len(classes))
            rho = format_number(importance["mean_agreement"], 2)
            agreement = [f"Over labels that are not rare (†), their rankings of heads have a mean ρ of {rho}."]
        one_label = label if label in classes else None
        reading = _settings(study, source)
        return (
            link(PATH, **source, metric=metric, baseline=baseline, label=one_label),
            explained(["Bright heads are chosen first. ", *agreement]),
            explained(METHODS[baseline]),
            made_with(agreement_bars(classes, importance, label), baseline=baseline, measure="binary", **reading),
            made_with(
                importance_heatmap(study, by_method["ipbp"], label), measure="binary", label=one_label, **reading
            ),
            made_with(importance_heatmap(study, importance, label), baseline=baseline, label=one_label, **reading),
            {"height": height},
            {"height": height},
        )


def _settings(study: BaselineStudy, source: studies.Source, *names: str) -> dict[str, object]:
    return {"orientation": "original", **studies.settings_of(study, source, *_READING, *names)}


def _reading(study: BaselineStudy) -> list[str]:
    settings = study["settings"]
    return [method_title(name).lower() for name in (f"pieces={settings['pieces']}", f"scores={settings['scores']}")]


def _rivals(rows: list[MethodRow]) -> html.Section | html.P:
    cells = [(METHODS[row["method"]], RIVALS[row["method"]], row.get("note")) for row in rows if row["kind"] == "rival"]
    if not cells:
        return ui.note("This study was run before there were rivals and UUAS. Run it again to get them.")
    return ui.card(
        "What the rivals read",
        "Their layer and their heads are chosen on training sentences only. Layers count from 0.",
        ui.table(("Rival", "Method", "Fitted with"), cells),
        kind="prose",
    )


def _table(rows: list[MethodRow]) -> html.Table:
    def differences(row: MethodRow) -> list[Any]:
        if row["method"] == "ipbp":
            return ["", ""]
        return [
            ui.estimate(row["uas_difference"], row["uas_difference_interval"], signed=True),
            ui.estimate(row["las_difference"], row["las_difference_interval"], signed=True),
        ]

    cells = [
        (
            method_title(row["method"]),
            *(html.B(format_number(score), title=row["reason"]) for score in (row["uas"], row["las"], row.get("uuas"))),
            *differences(row),
        )
        for row in rows
    ]
    header = ("", "UAS", "LAS", "UUAS", "UAS difference", "LAS difference")
    return ui.table(header, cells, [row["method"] == "ipbp" for row in rows])


def method_title(method: str) -> str:
    """A variant of the paper's pooling is stored under its setting, such as `alpha=0.25`."""
    return METHODS.get(method) or _VARIANTS.get(method) or method.replace("alpha=", "Mixed, with alpha ")
