"""The Control tasks page tells heads that encode a relation from heads that have memorised word pairs."""

from collections.abc import Iterator
from typing import Any, TypedDict

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api, ApiError
from ipbp_dashboard.api.types import ControlStudy, ProbeDetail, ProbeRanking, Sample
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.controls import figures as charts
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import RANKINGS, InstanceSet
from ipbp_dashboard.ui.explanations import explained, explained_label
from ipbp_dashboard.ui.head_links import clicked_head, follow_clicks, head_link
from ipbp_dashboard.ui.numbers import Number
from ipbp_dashboard.ui.studies import with_titles
from ipbp_dashboard.ui.wording import format_number, head_at

PATH = "/controls"
TITLE = "Control tasks"
_SETS: dict[InstanceSet, str] = {
    "real": "Real",
    "uncommon": "Uncommon",
    "rws": "Word substitution",
    "rlm": "Label matching",
    "rand": "Random rule",
}
_TASKS: dict[str, str] = {name: title for name, title in _SETS.items() if name not in ("real", "uncommon")}
# A ranker is one of the study's ways to rank heads. The API calls it a probe, as its paper does.
_ABOUT_RANKERS = {
    "attention": "ranks words by their attention",
    "norm": "ranks words by their attention, weighted by the size of what it carries",
    "leave-one-out": "ranks words by how far their attention moves when the governor is masked",
    "leave-one-out-norm": "ranks words by how far their weighted attention moves when the governor is masked",
    "mi": "is scored by how much its score tells about which word is the dependent",
}
_FORMS = {"wordnet": "WordNet", "treebank": "the treebank’s words that share a stem"}
_WEIGHT = Number("controls-weight", "Lambda, their weight", most=100, whole=False)
_DIRECTIONS = {"to-governor": "attention to the governor", "from-governor": "attention from the governor"}
_RANKED = 10
CONTROL_NAMES = {
    "rws+rlm": "word substitution and label matching",
    "rws": "word substitution",
    "rlm": "label matching",
    "rand": "the random rule",
    "under none": "with no control task",
    "leave-one-out probes": "leave-one-out methods",
    "mi": RANKINGS["mi"],
}


class _Studied(TypedDict):
    """A callback needs this much of the study, which is slow to read whole."""

    layers: list[int]
    settings: dict[str, object]


def layout(api: Api, record: ProbeDetail, query: Query) -> list[Any]:
    heading = ui.heading(
        "Syntax, or memorised word pairs?",
        "A head that still links two words after the relation between them is broken may only know that they go "
        "together. The control tasks rank such heads lower.",
    )
    source = studies.source_of(record["id"], query)
    study = studies.find(api.control_study, source)
    if not study:
        return [heading, ui.paper_note("the control-task paper"), studies.missing(record["id"], "controls")]
    rankers: dict[str, str] = {name: RANKINGS[name] for name in study["probes"]}
    made = {each["set"] for each in study["coverage"] if each["instances"]}
    chosen = query.several("controls", made & set(_TASKS), ("rws", "rlm"))
    relation = query.choice("relation" if query.text("relation", "") else "label", study["relations"])
    own_weight = f"{study['settings']['weight']:.12g}"
    studied = _Studied(
        layers=study["model"]["layer_numbers"], settings=studies.settings_of(study, source, "direction", "forms")
    )

    def chart(title: str, caption: Any, name: str, height: int) -> html.Section:
        return ui.card(title, caption, ui.graph(f"controls-{name}", height))

    ranking = ui.card(
        "Best heads",
        f"In percent, on {study['train']['sentences']:,} training sentences.",
        html.Div(id="controls-ranking"),
    )
    held_out = ui.card(
        "The best five on held-out sentences",
        "Their mean ACC@3, in percent. Real and uncommon pairs are true, so higher is better; the rest are false, so "
        "lower is better.",
        html.Div(id="controls-held-out"),
    )
    samples = ui.card(
        "Judge the control tasks yourself",
        [html.Mark("Governor", className="governor"), " and ", html.Mark("dependent"), ". ", _about_samples(study)],
        html.Div(id="controls-samples"),
        studies.downloads(source, "controls"),
        kind="prose",
    )
    return [
        ui.address_store("controls"),
        dcc.Store("controls-studied", data=dict(studied)),
        heading,
        ui.paper_note("the control-task paper"),
        ui.toolbar(ui.dropdown("controls-relation", "Relation", study["relations"], relation, 120)),
        ui.more_settings(
            query,
            "ranking controls",
            ui.segmented("controls-ranker", "Ranking method", rankers, query.choice("ranking", rankers)),
            ui.checkboxes("controls-chosen", "Control tasks", _TASKS, chosen),
            _WEIGHT.slider(query.text("weight", own_weight), end=3, step=0.1),
        ),
        html.Div(
            [
                ui.card(
                    "Controlled score of each head",
                    html.Span(id="controls-map-caption"),
                    ui.graph("controls-map", 350),
                    clicked_head("controls-map"),
                ),
                ranking,
                ui.card(
                    "Real against broken instances",
                    "Each point is a head. On the dashed line it does as well on broken instances as on real ones.",
                    html.Div(
                        [ui.graph("controls-scatter", 300), clicked_head("controls-scatter")], id="controls-against"
                    ),
                    html.Div(ui.note("No control task is on. Choose one above."), id="controls-none", hidden=True),
                ),
                held_out,
                chart(
                    "Do the ranking methods agree?",
                    "Rank correlation of their controlled scores, over heads.",
                    "agreement",
                    300,
                ),
                chart(
                    "Do they agree on the best?",
                    "Percent of this method’s top k heads that another has too.",
                    "overlap",
                    300,
                ),
            ],
            className="columns even",
        ),
        chart(
            "Where the best heads are, by kind of sentence",
            "How many of the best five lie in each layer, when heads are ranked on one slice of the held-out "
            "sentences. A slice with under ten instances is left out.",
            "slices",
            300,
        ),
        samples,
        studies.claims(
            study, CONTROL_NAMES, f"They were judged with lambda at {own_weight}, whatever is chosen above."
        ),
        *(ui.note(note) for note in study["skipped"].values()),
        *(ui.note(with_titles(note, CONTROL_NAMES)) for note in study["notes"]),
        *studies.about(study, source, _DIRECTIONS[study["settings"]["direction"]]),
    ]


def register(app: Dash, api: Api) -> None:
    relation_choice = Input("controls-relation", "value")
    study_source = State("study-source", "data")
    _WEIGHT.register(app, slider=True)
    for chart in ("controls-map", "controls-scatter"):
        follow_clicks(app, chart, State("probe", "data"))

    @app.callback(
        ui.address_output("controls"),
        *(Output(f"controls-{name}", "children") for name in ("map-caption", "ranking", "held-out")),
        *(Output(f"controls-{name}", "figure") for name in ("map", "scatter", "agreement", "overlap", "slices")),
        *(Output(f"controls-{name}", "hidden") for name in ("against", "none")),
        relation_choice,
        *(Input(f"controls-{name}", "value") for name in ("ranker", "chosen", "weight")),
        State("controls-studied", "data"),
        study_source,
    )
    def show(
        relation: str, ranker: str, chosen: list[str], typed: str, studied: _Studied, source: studies.Source
    ) -> tuple[Any, ...]:
        weight = _WEIGHT.required(typed)
        address = link(
            PATH,
            probe=source["probe"],
            job=source["job"],
            relation=relation,
            ranking=ranker,
            controls=",".join(chosen),
            weight=f"{weight:.12g}",
        )
        try:
            rankings = api.control_ranking(source["probe"], source["job"], relation, chosen, weight)
        except ApiError as error:
            raise ApiError(with_titles(str(error), CONTROL_NAMES), error.status) from error
        ranking = next(each for each in rankings["probes"] if each["probe"] == ranker)
        if not chosen:  # the API then gives the mean of all the tasks, which did not shape this ranking
            ranking["control"] = None
        layers, heads = studied["layers"], rankings["heads"]
        unit = "% of entropy" if ranker == "mi" else "ACC@3, %"
        measure = "" if ranker == "mi" else ", and ACC@3 is how often the dependent is among the top three"
        less = f", less {weight:.12g} times its mean on the control tasks" if chosen else ""
        caption = f"Given the governor, a head {_ABOUT_RANKERS[ranker]}{measure}. Shown: that on real instances{less}."
        of_all = {
            "relation": relation,
            "controls": ",".join(rankings["controls"]) or "none",
            "weight": f"{weight:.12g}" if chosen else None,
            **studied["settings"],
        }
        of_one = {"ranking": ranker, **of_all}
        return (
            address,
            explained(caption),
            _ranking_table(ranking, layers, heads, source["probe"], relation),
            _held_out_table(ranking),
            made_with(charts.controlled_map(ranking, layers, heads), **of_one),
            made_with(charts.real_against_control(ranking, layers, heads, unit), **of_one),
            made_with(charts.agreement_matrix(rankings), **of_all),
            made_with(charts.overlap_curves(rankings, ranker), **of_one),
            made_with(charts.slice_layers(ranking, layers, heads), **of_one),
            not chosen,
            bool(chosen),
        )

    @app.callback(Output("controls-samples", "children"), relation_choice, study_source)
    def show_samples(relation: str, source: studies.Source) -> Any:
        study = api.control_study(source["probe"], source["job"])
        samples = [each for each in _differing(study["samples"]) if each["relation"] == relation]
        covered = [
            f"{_SETS[each['set']].lower()} {each['instances']:,} ({each['share']:.0f}%)"
            for each in study["coverage"]
            if (each["relation"], each["split"]) == (relation, "held-out")
        ]
        rows = [(_SETS[x["set"]], ui.marked_sentence(x["words"], x["governor"], x["dependent"])) for x in samples]
        table = ui.table(("Set", "Sentence"), rows, [each["set"] == "real" for each in samples])
        return [
            html.Div(table, className="scrolling", tabIndex=0)
            if rows
            else ui.note("No sample sentence has this relation."),
            ui.footnote(["Held-out instances of ", explained_label(relation), f": {', '.join(covered)}."]),
        ]


def _differing(samples: list[Sample]) -> Iterator[Sample]:
    """Each real sample is followed by its counterparts. One that is the true pair again shows nothing."""
    real = None
    for sample in samples:
        pair = (sample["words"], sample["governor"], sample["dependent"])
        if sample["set"] == "real":
            real = pair
        elif pair == real:
            continue
        yield sample


def _about_samples(study: ControlStudy) -> str:
    checked = "confirmed as ungrammatical by LanguageTool" if study["settings"]["grammar_checked"] else "unchecked"
    text = (
        f"Word substitution takes its forms from {_FORMS[study['settings']['forms']]}, {checked}. Label matching picks "
        "an unrelated word, and the random rule a fixed place for each governor word. Where that is the true "
        "dependent by chance, it is scored but not shown here. Uncommon keeps the relation and swaps in a word seldom "
        "seen with the governor."
    )
    if study["samples_from"] == "built-in":
        text += " These sentences are IPBP’s own, with model-labelled trees, and were not scored."
    return text


def _ranking_table(ranking: ProbeRanking, layers: list[int], heads: int, probe: str, relation: str) -> html.Table:
    best = ranking["order"][:_RANKED]
    columns: dict[str, list[Any]] = {
        "Head": [head_link(probe, *head_at(index, layers, heads), label=relation) for index in best],
        "Score": [html.B(format_number(ranking["scores"][index])) for index in best],
    }
    if control := ranking["control"]:
        columns["Real"] = [format_number(ranking["real"][index]) for index in best]
        columns["Broken"] = [format_number(control[index]) for index in best]
        columns["Rank with no task"] = [ranking["uncontrolled_order"].index(index) + 1 for index in best]
    chosen = [rank < charts.BEST for rank in range(len(best))]
    return ui.table(list(columns), zip(*columns.values(), strict=True), chosen)


def _held_out_table(ranking: ProbeRanking) -> html.Table:
    after, before = ranking["held_out"], ranking["uncontrolled_held_out"]
    sets = [name for name in _SETS if name in after]
    columns: dict[str, list[Any]] = {
        "Set": [_SETS[name] for name in sets],
        "No control task": [format_number(before[name]) for name in sets],
    }
    if ranking["control"]:
        columns["These tasks"] = [html.B(format_number(after[name])) for name in sets]
        columns["Change"] = [format_number(after[name] - before[name], signed=True) for name in sets]
    return ui.table(list(columns), zip(*columns.values(), strict=True))
