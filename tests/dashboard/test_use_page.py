"""The Use page and its jobs in the Workbench, in Chromium on a tiny causal model."""

import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from transformers import AutoModelForCausalLM

from ipbp_core import Probe, study_use
from ipbp_dashboard.ui.wording import format_nats, format_number
from tests import grammar
from tests.dashboard.actions import choose, click_point, click_twice, go, job_field, plotted, reload_at, saved, upload
from tests.dashboard.conftest import MARKUP
from tests.dashboard.exported import read_csv
from tests.dashboard.visits import refused, visiting
from tests.servers import add, problem, serving, wait
from tests.tiny_models import save_model

TREES = grammar.conllu([grammar.DERIVED, *grammar.sentences(60)]).replace("amod", MARKUP)
PAIRS = "good,bad\n" + "".join(f"the {noun} saw a hen,the {noun} a saw hen\n" for noun in grammar.NOUNS)
USE_JOB = re.compile("use", re.IGNORECASE)
GOOD = "the fox saw a hen"
BAD = "the fox saw saw a hen"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("use")


@pytest.fixture(scope="module")
def causal(folder, tiny_bert):
    """`causal` has both studies and `plain` has none. The model of `headless` cannot predict words."""
    trees = folder / "trees.conllu"
    trees.write_text(TREES)
    files = [folder / "order.csv", folder / "other.csv"]
    files[0].write_text(PAIRS)
    files[1].write_text(PAIRS.replace("saw", "found"))
    model = save_model(folder / "gpt2", "gpt2", builder=AutoModelForCausalLM)
    probe = Probe.fit(trees, model)
    probe.save(folder / "probes" / "plain")
    probe.attach(study_use(trees, model, checks=4))
    probe.attach(probe.study_pairs(files, sizes=[1, 2, 4]))
    probe.save(folder / "probes" / "causal")
    Probe.fit(trees, tiny_bert).save(folder / "probes" / "headless")
    return Probe.load(folder / "probes" / "causal")


@pytest.fixture(scope="module")
def server(browser, folder, causal):
    with serving(folder, preload=False) as running:
        yield running


@pytest.fixture(scope="module")
def site(server):
    return server.address


def jobs(server):
    return server.api.get("/jobs").json()["jobs"]


def test_the_maps_share_their_axes_and_their_chosen_cell(page, server, causal):
    study = causal.use_study()
    comparison = causal.read_against_used(orientation="visible")
    page.goto("/use?probe=causal")
    expect(page.locator("#use-summary")).to_have_text(comparison.summary)
    expect(page.locator("#use-about")).to_contain_text(f"rank correlation of {format_number(study.agreement, 3)}")
    common = [label for label in study.labels if label in causal.overview().common_labels]
    for chart in ("use-map", "use-mi"):
        expect(page.locator(f"#{chart} .ytick text")).to_have_text(common)

    click_point(page, "use-mi", 6, common.index(MARKUP))
    expect(page.locator("#use-cell-title")).to_have_text(f"{MARKUP} in head 1.2")
    row = study.labels.index(MARKUP)
    low, high = map(format_nats, study.intervals[row][1][2])
    expect(page.locator("#use-cell")).to_contain_text(f"Estimate{format_nats(study.values[row][1][2])}{low} to {high}")
    expect(page.locator("#use-cell")).to_contain_text(f"Matched pairs{format_nats(study.matched[row][1][2])}")
    assert plotted(page, "use-map", "layout.shapes.at(-1)") == plotted(page, "use-mi", "layout.shapes.at(-1)")

    click_point(page, "use-map", 1, common.index("det"))
    det = next(each for each in comparison.labels if each.label == "det")
    expect(page.locator("#use-label-summary")).to_have_text(det.summary)
    expect(page.locator("#use-scatter .annotation")).to_have_text(f"ρ = {format_number(det.rho, 2)}")
    onward = page.get_by_role("link", name="What this head knows")
    expect(onward).to_have_attribute("href", "/?probe=causal&label=det&layer=0&head=1&orientation=visible")
    point = [causal.mutual_information(orientation="visible").values, study.values]
    x, y = (table[study.labels.index("det")][1][3] for table in point)
    click_point(page, "use-scatter", x, y)
    expect(page.locator("#use-cell-title")).to_have_text("det in head 1.3")

    for option in ("As in the paper", "Matched pairs", "All"):
        page.get_by_label(option, exact=True).check()
    reload_at(page, "orientation=original", "table=control", "labels=all", "label=det")
    expect(page.locator("#use-summary")).to_have_text(causal.read_against_used(orientation="original").summary)
    expect(page.locator("#use-hidden-scores")).to_be_visible()
    expect(page.locator("#use-map .ytick text")).to_have_count(len(study.labels))
    exported = saved(page, page.locator("#use-map + .exports").get_by_role("button", name="CSV"))
    frame = read_csv(exported)
    np.testing.assert_allclose(frame["value"], np.array(study.matched, float).ravel())
    assert set(frame["setting: table"]) == {"control"}
    assert "setting: orientation" not in frame
    assert server.api.get("/health").json()["models"] == {}


def test_the_curves_follow_their_choices_and_an_address_names_a_checked_cell_or_is_told_what_is_missing(page, causal):
    study = causal.pairs_study()
    page.goto("/use?probe=causal")
    expect(page.locator("#curves-summary")).to_have_text(study.paradigms[0].summary)
    expect(page.locator("#curves-verdict")).to_have_text(study.report_card.files[0].summary)
    other = study.paradigms[1]
    choose(page, "curves-file", other.name)
    page.get_by_label("Margin", exact=True).check()
    reload_at(page, f"file={other.name}", "measure=margin")
    expect(page.locator("#curves-chart .annotation")).to_have_count(3)
    expect(page.locator("#paths-summary")).to_have_text(other.flows.summary)
    expect(page.locator("#paths-tables .scrolling td:first-child")).to_have_text([x.sentence for x in other.flows.best])
    margins = [row.margin for row in study.rows if (row.paradigm, row.ranking) == (other.name, "use")]
    assert plotted(page, "curves-chart", "[...data.find(x => x.name === 'use').y]") == [other.margin, *margins]

    checked = causal.use_study().checked[0]
    go(page, f"/use?probe=causal&label={checked.label}&layer={checked.layer}&head={checked.head}")
    expect(page.locator("#use-cell")).to_contain_text(f"Real cut{format_nats(checked.exact)}")
    go(page, "/use?probe=causal&label=coref&job=gone&layer=9&off=9.9,x")
    expect(page.get_by_text("no label “coref”")).to_be_visible()
    expect(page.get_by_text("The job gone is not")).to_be_visible()
    go(page, "/use?probe=plain")
    expect(page.get_by_text("no study of minimal pairs yet")).to_be_visible()
    page.get_by_role("link", name="Make one in the Workbench").click()
    expect(page.get_by_role("radio", name=USE_JOB)).to_be_checked()


def test_a_cell_is_really_cut_once_and_survives_a_reload(page, server):
    page.goto("/use?probe=causal&label=nsubj&layer=1&head=2")
    expect(page.get_by_text("you have no treebank yet")).to_be_visible()
    add(server.api, TREES, "mine.conllu")
    page.reload()
    choose(page, "cut-limit", "Up to 50")
    expect(page.locator("#use-cell")).to_contain_text("Estimate")
    click_twice(page, page.get_by_role("button", name="Cut", exact=True))
    expect(page.locator("#cut-result")).to_contain_text("The cut is")
    reload_at(page, "limit=50")
    expect(page.locator("#cut-result")).to_contain_text("in 50 sentences of mine")
    (job,) = jobs(server)
    (checked,) = server.api.get(f"/jobs/{job['id']}/result").json()["checked"]
    assert (checked["label"], checked["layer"], checked["head"]) == ("nsubj", 1, 2)
    expect(page.locator("#cut-result b")).to_have_text([format_nats(checked[x]) for x in ("estimate", "exact")])
    choose(page, "use-head", "0")
    expect(page.locator("#cut-result")).to_be_empty()

    page.get_by_role("link", name="Workbench").click()
    expect(page.locator(".job")).to_contain_text("a real cut of nsubj in head 1.2")
    page.get_by_role("link", name="Open").click()
    expect(page.locator("#cut-result")).to_contain_text("Real cut")
    expect(page.locator("#use-about")).to_contain_text("61 sentences")


def test_a_typed_pairs_flows_lie_under_their_words_and_are_switched_off(page, server, causal):
    def margins(*off):
        result = causal.trace(GOOD, BAD, off=off)
        return [format_number(x, 2, signed=True) for x in (result.margin, result.margin_off) if x is not None]

    shown, arrows = page.locator("#pair-margin b"), page.locator(".flow")
    page.goto("/use?probe=causal")
    page.get_by_role("button", name="Trace", exact=True).click()
    expect(page.get_by_label("Good sentence")).to_have_value(re.compile("keys"))
    arrows.first.click()
    expect(shown).to_have_count(2)
    page.get_by_label("Good sentence").fill(GOOD)
    page.get_by_label("Bad sentence").fill(BAD)
    page.keyboard.press("Enter")
    expect(shown).to_have_text(margins())
    expect(page.locator("#pair-flows .found .form")).to_have_text(["a"])

    trace = causal.trace(GOOD, BAD)
    largest = sorted((x for x in trace.flows if x.key), key=lambda x: -abs(x.value))[:10]
    flows = [x for x in trace.flows if x in largest]
    expect(arrows.locator("text")).to_have_text(
        [text for x in flows for text in (f"{x.layer}.{x.head}", format_number(x.value, 2, signed=True))]
    )
    centres = "all => all.map(x => x.getBoundingClientRect()).map(box => box.x + box.width / 2)"
    words, dots = (page.locator(f"#pair-flows {x}").evaluate_all(centres) for x in (".form", ".flow circle"))
    assert dots == pytest.approx([words[x.key - 1] for x in flows], abs=1.5)

    arrows.first.press("Enter")
    arrows.nth(1).press("Enter")
    expect(shown).to_have_text(margins(*flows[:2]))
    expect(arrows.nth(1)).to_be_focused()
    arrows.nth(2).click()
    reload_at(page, "off=" + "%2C".join(f"{x.layer}.{x.head}%3A{x.query}%3A{x.key}" for x in flows[:3]))
    expect(shown).to_have_text(margins(*flows[:3]))
    expect(page.locator(".flow[aria-pressed=true]")).to_have_count(3)
    arrows.first.click()
    expect(shown).to_have_text(margins(*flows[1:3]))
    export = page.locator("#pair-flows .exports")
    assert "margin" in "".join(ElementTree.fromstring(saved(page, export.get_by_text("SVG"))).itertext())
    assert sorted(read_csv(saved(page, export.get_by_text("CSV")))["value"]) == [x.value for x in trace.flows[::-1]]
    page.get_by_role("button", name="Switch all back on").click()
    expect(shown).to_have_text(margins())

    for text, message in ((GOOD, "are the same"), ("", "The bad sentence is blank"), ("hen " * 99, "300 characters")):
        page.get_by_label("Bad sentence").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#pair-message")).to_contain_text(message)
        expect(page.locator("#pair-result")).to_be_hidden()

    go(page, f"/use?probe=causal&good={MARKUP} saw a hen&bad={MARKUP} saw a fox&off=0.1:1:2")
    expect(page.locator("#pair-margin")).to_contain_text("reads no later word")
    expect(page.locator("#pair-flows b")).to_have_count(0)
    go(page, f"/use?probe=headless&good={GOOD}&bad={BAD}")
    expect(page.locator("#pair-message")).to_contain_text("has no language-model head")


def test_the_workbench_runs_both_studies(page, server, folder):
    add(server.api, TREES, "mine.conllu")
    (folder / "broken.csv").write_text("good,bad\nthe fox saw,\n")
    earlier = len(jobs(server))
    start = page.get_by_role("button", name="Start")
    page.goto("/workbench?probe=plain&kind=pairs")
    start.click()
    expect(page.locator("#work-order-message")).to_contain_text("You have none yet")
    with refused(page, 422, "POST /api/v1/pairs"):
        upload(page, "Upload a file of pairs", folder / "broken.csv")
    expect(page.locator("#work-pairs-message")).to_contain_text("broken.csv, line 2")
    upload(page, "Upload a file of pairs", folder / "order.csv")
    expect(page.locator("#work-pairs")).to_contain_text("8 pairs")
    expect(job_field(page, "pairs")).to_contain_text("order")
    click_twice(page, start)
    expect(page.locator("#work-order-message")).to_contain_text("added to the list")

    page.get_by_role("radio", name=USE_JOB).check()
    page.get_by_label("Sentences", exact=True).fill("50.5")
    start.click()
    expect(page.locator("#work-order-message")).to_contain_text("Sentences is “50.5”")
    page.get_by_label("Sentences", exact=True).fill("20")
    start.click()
    expect(page.locator(".job .badge")).to_have_text(["done"] * (earlier + 2))
    use, pairs = (wait(server.api, job["id"]) for job in jobs(server)[:2])

    page.get_by_role("link", name="Open").first.click()
    comparison = f"/jobs/{use['id']}/result/comparison"
    summary = server.api.get(comparison, params={"probe": "plain", "orientation": "visible"}).json()["summary"]
    assert summary == Probe.load(folder / "probes" / "plain").read_against_used(orientation="visible").summary
    assert "another model" in problem(server.api.get(comparison, params={"probe": "headless"}), 422)
    expect(page.locator("#use-summary")).to_have_text(summary)
    expect(page.locator("#use-about")).to_contain_text("20 sentences of mine")
    page.go_back()
    page.get_by_role("link", name="Open").nth(1).click()
    expect(page.locator(".card").first).to_contain_text("The model prefers the good sentence")
    expect(page.locator("a[download='pairs.csv']")).to_have_attribute("href", re.compile(pairs["id"]))

    page.go_back()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete order").click()
    expect(page.locator("#work-pairs")).to_have_text("None yet.")


def test_a_read_only_server_says_why_it_cannot_cut(browser, folder, causal, tmp_path):
    shutil.copytree(folder / "probes" / "causal", tmp_path / "probes" / "causal")
    with serving(tmp_path, preload=False, read_only=True) as server, visiting(browser, server.address) as page:
        page.goto("/use?probe=causal")
        expect(page.get_by_text("this server is read-only")).to_be_visible()
        expect(page.locator("#use-cell")).to_contain_text("Estimate")
        expect(page.locator("#cut-start")).to_have_count(0)
