"""This part shows the study of minimal pairs: what is left as more and more heads are switched off."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import ProbeDetail
from ipbp_dashboard.charts.exports import made_with
from ipbp_dashboard.pages.use.pair_figures import PairMeasure, switch_off_curves
from ipbp_dashboard.pages.use.paths import flows_by_path
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui import studies
from ipbp_dashboard.ui.address import Query, link
from ipbp_dashboard.ui.choices import orientation_name
from ipbp_dashboard.ui.explanations import explained
from ipbp_dashboard.ui.report_card import ABOUT_PAIRS, failures
from ipbp_dashboard.ui.wording import counted

_TITLE = "Switching heads off on minimal pairs"
_MEANS = {
    "treebank": "the probe’s treebank",
    "samples": "a few sample sentences",
    "pairs": "the pairs that ranked the heads",
}
_MEASURES = {"accuracy": "Accuracy", "margin": "Margin"}


def layout(api: Api, record: ProbeDetail, query: Query, job: str | None) -> list[Any]:
    source = studies.Source(probe=record["id"], job=job)
    study = studies.find(api.pairs_study, source)
    if not study:
        start = html.A("Run one in the Workbench", href=link("/workbench", probe=record["id"], kind="pairs"))
        make = html.A("make pairs from a treebank", href=link("/pairs", probe=record["id"]))
        missing = ui.note(["This probe has no study of minimal pairs yet. ", start, ", or first ", make, "."])
        return [ui.card(_TITLE, ABOUT_PAIRS, missing)]
    files = [each["name"] for each in study["paradigms"]]
    card = ui.card(
        _TITLE,
        ABOUT_PAIRS,
        ui.toolbar(
            ui.dropdown("curves-file", "File of pairs", files, query.choice("file", files), 400),
            ui.segmented("curves-measure", "Chart shows", _MEASURES, query.choice("measure", _MEASURES)),
        ),
        html.P(id="curves-verdict", className="verdict", hidden=not study.get("report_card")),
        html.Div(id="curves-failures"),
        html.H3("What is left as heads are switched off"),
        html.P("Each panel switches them off in one order. The bands are 95% intervals.", className="caption"),
        html.P(id="curves-summary", className="finding"),
        ui.busy(ui.graph("curves-chart", 360)),
        html.P(id="curves-about", className="footnote"),
        html.Div(id="curves-flows"),
        *(ui.note(ui.with_code(note), "warning") for note in study["notes"]),
        studies.downloads(source, "pairs"),
    )
    return [ui.settings_store("curves"), dcc.Store("curves-source", data=dict(source)), card]


def register(app: Dash, api: Api) -> None:
    @app.callback(
        ui.settings_output("curves"),
        Output("curves-verdict", "children"),
        Output("curves-failures", "children"),
        Output("curves-summary", "children"),
        Output("curves-chart", "figure"),
        Output("curves-about", "children"),
        Output("curves-flows", "children"),
        Input("curves-file", "value"),
        Input("curves-measure", "value"),
        State("curves-source", "data"),
    )
    def show(file: str, measure: PairMeasure, source: studies.Source) -> tuple[Any, ...]:
        study = api.pairs_study(source["probe"], source["job"])
        paradigm = next(each for each in study["paradigms"] if each["name"] == file)
        settings = {"file": file, "measure": measure}
        figure = switch_off_curves(paradigm, study["rows"], measure)
        about = (
            f"The curves are scored on {counted(paradigm['scored_on'], 'pair')}. Attribution ranks heads by the "
            f"gradient of the margin on {counted(paradigm['ranked_on'], 'other pair')}, and MI is read with "
            f"{orientation_name(study['settings']['orientation'])}. A head that is off gives its mean output "
            f"over {_MEANS[study['settings'].get('means', 'pairs')]}. The dotted line is chance."
        )
        exported = made_with(figure, job=source["job"], **settings, **study["settings"])
        card = study.get("report_card")
        score = next((each for each in card["files"] if each["name"] == file), None) if card else None
        first = (explained(score["summary"]), failures(score, source["probe"])) if score else (None, None)
        flows = flows_by_path(paradigm.get("flows"), source["probe"])
        return settings, *first, explained(paradigm["summary"]), exported, explained(about), flows
