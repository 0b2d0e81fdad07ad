"""The Accuracy page shows held-out scores, each beside its controls."""

from dataclasses import dataclass, fields
from statistics import fmean
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Accuracy, HeldOut, ProbeDetail
from ipbp_dashboard.charts.confusion import confusion_matrix
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.accuracy import figures as charts
from ipbp_dashboard.pages.accuracy.steps import doubts_card, steps_card
from ipbp_dashboard.pages.few_heads import cards as few_heads
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import (
    CONTROLS,
    DECODERS,
    METRICS,
    POOLINGS,
    Metric,
    PoolingOrientation,
    method_name,
    orientation_name,
    poolings_of,
)
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.orientation import (
    asked,
    causal_note,
    orientation_field,
    pooling_orientation,
    under_pooling,
)
from ipbp_dashboard.ui.scores import (
    control_scores,
    find_score,
    held_out_name,
    held_out_under,
    interval_of,
    part_of,
    weaker_control,
)
from ipbp_dashboard.ui.treebanks import TOGETHER, named, treebank_field, treebank_titles
from ipbp_dashboard.ui.wording import CAUTION, NO_CONTROLS, format_number

PATH = "/accuracy"
TITLE = "Accuracy"


@dataclass(frozen=True)
class _View:
    """Each field is the value of the widget that has its name."""

    pooling: str
    decoder: str
    metric: Metric
    orientation: PoolingOrientation
    treebank: str

    def method(self, record: ProbeDetail) -> dict[str, str | None]:
        """These settings shape every chart of the probe's own scores. The metric shapes only some."""
        return {
            "pooling": self.pooling,
            "decoder": self.decoder,
            "orientation": self.used_orientation(record),
            "treebank": named(self.treebank),
        }

    @property
    def right(self) -> str:
        return "governor" if self.metric == "uas" else "governor and label"

    def used_orientation(self, record: ProbeDetail) -> str:
        return under_pooling(record, self.pooling, self.orientation)

    def held_out(self, record: ProbeDetail) -> HeldOut | None:
        whole = held_out_under(record, self.used_orientation(record))
        return whole and part_of(whole, self.treebank)

    def scores(self, held_out: HeldOut) -> dict[str, Accuracy]:
        """The probe's score comes first, and then its controls', each under its title. There may be none."""
        score = find_score(held_out, self.pooling, self.decoder)
        if not score:
            return {}
        controls = control_scores(held_out, self.pooling, self.decoder)
        found = {CONTROLS[control]: each for control, each in controls.items() if each}
        return {f"{POOLINGS[self.pooling]} pooling": score} | found


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading("How far to trust the trees", CAUTION)
    source = studies.source_of(record["id"], query)
    if not record["held_out"]:
        unscored = ui.note("This probe has no held-out scores. Fit it on more sentences, or with --eval.")
        return [heading, unscored, few_heads.heads_card(api, source, "uas")]
    treebanks = {TOGETHER: "All together"} | treebank_titles(record["held_out"].get("treebanks", []))
    poolings = poolings_of(record)
    order = ui.segmented("accuracy-order", "Order", charts.LABEL_ORDERS, query.choice("order", charts.LABEL_ORDERS))
    by_label = ui.card(
        "By label", html.Span(id="accuracy-labels-caption"), ui.toolbar(order), ui.graph("accuracy-labels", 400)
    )
    body = [
        html.Div(id="accuracy-summary"),
        html.Div(by_label, id="accuracy-by-label", hidden=True),
        html.Div(id="accuracy-details"),
    ]
    return [
        ui.address_store("accuracy"),
        dcc.Store("accuracy-source", data=dict(source)),
        heading,
        ui.toolbar(
            treebank_field("accuracy-treebank", treebanks, query.choice("treebank", treebanks)),
            ui.segmented("accuracy-metric", "Charts show", METRICS, query.choice("metric", METRICS)),
        ),
        ui.more_settings(
            query,
            "pooling decoder orientation",
            ui.segmented("accuracy-pooling", "Pooling", poolings, query.choice("pooling", poolings)),
            ui.segmented("accuracy-decoder", "Decoder", DECODERS, query.choice("decoder", DECODERS)),
            orientation_field("accuracy-orientation", pooling_orientation(record, query), by_pooling=True),
        ),
        ui.unrefined_note(record),
        causal_note(record),
        ui.busy(html.Div(body, id="accuracy-body")),
    ]


def register(app: Dash, api: Api) -> None:
    choices = {field.name: Input(f"accuracy-{field.name}", "value") for field in fields(_View)}
    own_source = State("accuracy-source", "data")

    @app.callback(
        Output("accuracy-summary", "children"),
        Output("accuracy-details", "children"),
        inputs={"chosen": choices, "source": own_source},
    )
    def show(chosen: dict[str, Any], source: studies.Source) -> tuple[Any, Any]:
        view = _View(**chosen)
        summaries, details = _cards(api.probe(source["probe"]), view)
        curve = None if named(view.treebank) else few_heads.heads_card(api, source, view.metric)
        return [*summaries, curve], details

    @app.callback(
        ui.address_output("accuracy"),
        Output("accuracy-by-label", "hidden"),
        Output("accuracy-labels-caption", "children"),
        Output("accuracy-labels", "figure"),
        inputs={"chosen": choices, "order": Input("accuracy-order", "value"), "source": own_source},
    )
    def show_labels(chosen: dict[str, Any], order: charts.LabelOrder, source: studies.Source) -> tuple[Any, ...]:
        view = _View(**chosen)
        record = api.probe(source["probe"])
        settings = view.method(record) | {"orientation": asked(view.orientation)}
        address = link(PATH, **source, **settings, metric=view.metric, order=order)
        held_out = view.held_out(record)
        scores = list(view.scores(held_out).values()) if held_out else []
        if not scores or not scores[0]["by_label"]:
            return address, True, no_update, no_update
        caption = f"Percent of words with the right {view.right}, for each gold label. With few words it is unreliable."
        figure = made_with(
            charts.by_label(scores, view.metric, order), **view.method(record), metric=view.metric, order=order
        )
        return address, False, explained(caption), figure


def _cards(record: ProbeDetail, view: _View) -> tuple[list[Any], list[Any]]:
    """The cards that sum up, and those with the details."""
    method = method_name(view.pooling, view.decoder)
    if record["model"]["causal"]:
        method += f" · {orientation_name(view.used_orientation(record))}"
    whole = held_out_under(record, view.used_orientation(record))
    held_out = view.held_out(record)
    if not whole or not held_out or not (shown := view.scores(held_out)):
        return [ui.note(f"This probe has no held-out score for {method}.")], []
    scores = list(shown.values())
    score = scores[0]

    headline = made_with(charts.headline_bars(shown, view.metric), **view.method(record), metric=view.metric)
    summary = ui.card(
        method,
        f"Percent of words attached rightly in {held_out_name(held_out)}, with 95% bootstrap intervals over sentences.",
        *(ui.note(note, "warning") for note in whole["notes"] if whole["seen"]),
        html.Div([ui.graph("accuracy-headline", 200, headline), _table(shown)], className="columns even"),
        _about_controls(record),
        *(ui.footnote(note) for note in whole["notes"] if not whole["seen"]),
    )
    overview = [
        summary,
        steps_card(held_out, view.decoder, view.metric, view.method(record) | {"pooling": None}),
        _by_treebank(record, whole, view.pooling, view.decoder, view.treebank),
        doubts_card(score),
    ]
    if not score["by_label"]:
        usual = POOLINGS[record["pooling"]]
        return overview, [ui.note(f"For one treebank, the charts by label are kept only for {usual} with Eisner.")]
    lengths = made_with(charts.by_length(scores, view.metric), **view.method(record), metric=view.metric)
    by_length = ui.card(
        "By arc length",
        f"Percent of words with the right {view.right}, by how far away the governor is. Symbols as above.",
        ui.graph("accuracy-lengths", 270, lengths),
    )
    confusion = ui.card(
        "Label confusion",
        "What each gold label was called, in percent of its words, whether or not the governor was right. Click a "
        "cell for such sentences.",
        ui.graph("accuracy-confusion", 650, made_with(confusion_matrix(score), **view.method(record))),
    )
    reliability = _reliability(score, held_out, view.method(record))
    return overview, [html.Div([confusion, html.Div([by_length, reliability])], className="columns")]


def _reliability(score: Accuracy, held_out: HeldOut, settings: dict[str, str | None]) -> html.Section:
    title = "Do the probabilities hold?"
    if (error := score.get("calibration_error")) is None:
        return ui.card(title, "The treebank was too small to set a temperature, so there are no probabilities.")
    labelled = score.get("labelled_calibration_error")
    caption = (
        "How often a governor is right, against its stated probability; larger points hold more arcs. The calibration "
        f"error is {error:.3f}{'' if labelled is None else f', and {labelled:.3f} for governor and label together'}."
    )
    if held_out["from_training"]:
        caption += " These sentences also set the temperature, so it is optimistic."
    figure = made_with(charts.reliability_chart(score), **settings)
    return ui.card(title, caption, ui.graph("accuracy-reliability", 250, figure))


def _by_treebank(record: ProbeDetail, whole: HeldOut, pooling: str, decoder: str, chosen: str) -> Any:
    titles = treebank_titles(whole.get("treebanks", []))
    if not titles:
        return None
    fitted = {each["name"]: f"{each['words']:,}" for each in record.get("treebanks", [])}
    rows = []
    scores = []
    for name, title in titles.items():
        part = part_of(whole, name)
        score = find_score(part, pooling, decoder)
        assert score
        scores.append(score)
        controls = [format_number(x["uas"] if x else None) for x in control_scores(part, pooling, decoder).values()]
        estimates = [ui.estimate(score[metric], interval_of(score, metric)) for metric in ("uas", "las")]
        words = [*([fitted.get(name, "none")] if fitted else []), f"{score['words']:,}"]
        rows.append([title, *words, *estimates, format_number(score.get("upos")), *controls])
    header = ["Treebank", *(["Words fitted"] if fitted else []), "Words scored", "UAS", "LAS", "UPOS"]
    table = ui.table([*header, *(f"{name}, UAS" for name in CONTROLS.values())], rows, [x == chosen for x in titles])
    uas, las = fmean(x["uas"] for x in scores), fmean(x["las"] or 0 for x in scores)
    return ui.card(
        "By treebank",
        f"The mean UAS of the {len(titles)} treebanks is {uas:.1f}, and the mean LAS is {las:.1f}. Their texts and "
        "conventions differ, so the rows do not rank the languages.",
        html.Div(table, id="accuracy-treebanks", className="scrolling", tabIndex=0),
    )


def _table(shown: dict[str, Accuracy]) -> html.Table:
    def cell(score: Accuracy, metric: Metric) -> Any:
        return html.Span(ui.estimate(score[metric], interval_of(score, metric)), title=score["reasons"].get(metric))

    rows = [
        (
            name,
            cell(score, "uas"),
            cell(score, "las"),
            f"{format_number(score['uas_no_punct'])} / {format_number(score['las_no_punct'])}",
        )
        for name, score in shown.items()
    ]
    return ui.table(
        ("", "UAS", "LAS", "UAS / LAS, no punctuation"), rows, [not score["control"] for score in shown.values()]
    )


def _about_controls(record: ProbeDetail) -> html.P:
    if not record["controls"]:
        return ui.note(f"{NO_CONTROLS}, so how much of this score an untrained model would get is unknown.", "warning")
    return ui.footnote(
        "The untrained model has the same architecture, and is read under the same pooling: only the gap above it is "
        f"owed to the model’s training.{weaker_control(record)} Position only and next word use no model."
    )
