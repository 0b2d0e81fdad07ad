"""A link or a change of setting keeps what was chosen, and a user's own result is on the page that shows its kind."""

import re

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_server.jobs.store import JobStore
from tests import grammar
from tests.dashboard.actions import go, saved, settle
from tests.servers import add, client, finished, serving, start

TEXT = "the old fox saw a hen. the owl chased the pilot."


@pytest.fixture(scope="module")
def jobs(tmp_path_factory, causal_home, tiny_bert, train_file, dev_file, training_run):
    home = tmp_path_factory.mktemp("keeping")
    Probe.load(causal_home / "probes" / "causal").save(home / "probes" / "causal")
    Probe.fit([train_file, dev_file], tiny_bert, limit=120, controls=False).save(home / "probes" / "two")
    api = client(home=home, model_folders=[training_run])
    trees = add(api, grammar.conllu(grammar.sentences(120, seed=4)).encode(), "树库.conllu")["id"]
    text = api.post("/texts", files={"file": ("роман.txt", TEXT)}).json()["id"]
    cut = {"kind": "use", "probe": "causal", "treebank": trees, "limit": 10}
    made = {"home": home, "trees": trees, "text": text, "map": finished(api, **cut, checks=2)}
    made["cut"] = finished(api, **cut, cells=[{"label": "det", "layer": 0, "head": 1}])
    made["cancelled"] = start(api, **cut, cells=[{"label": "det", "layer": 0, "head": 1}])
    JobStore(home).end(made["cancelled"], "cancelled")
    made["evaluation"] = finished(api, kind="evaluate", probe="causal", treebank=trees)
    patterns = {"pattern": "pattern { N -[det]-> D }", "against": "pattern { N -[nsubj]-> D }"}
    made["question"] = finished(api, kind="ask", probe="causal", treebank=trees, **patterns)
    for pooling in ("joint", "ipbp"):
        made[pooling] = finished(api, kind="parse", probe="causal", text=text, pooling=pooling)
    made["sweep"] = finished(api, kind="sweep", run=str(training_run), treebank=trees, limit=20, split=0.1)
    for _ in range(30):
        JobStore(home).end(start(api, kind="parse", probe="causal", text=text), "cancelled")
    return made


@pytest.fixture(scope="module")
def server(browser, jobs):
    with serving(jobs["home"], preload=False) as running:
        yield running


@pytest.fixture
def site(server):
    return server.address


def test_a_file_in_another_script_keeps_its_name(jobs):
    assert (jobs["trees"], jobs["text"]) == ("ShuKu", "roman")


def test_the_way_back_to_the_map_keeps_its_measure_and_treebank(page):
    treebank = page.request.get("/api/v1/probes/two").json()["treebanks"][1]["name"]
    page.goto(f"/?probe=two&measure=positive&treebank={treebank}&label=det&text=the fox saw a hen")
    page.get_by_role("link", name="See this head on a sentence").click()
    expect(page.locator("#parse-arrows-drawn svg")).to_be_in_viewport()  # the link opens at its panel
    page.locator("#parse-onward").click()
    for kept in ("measure=positive", f"treebank={treebank}", "text=the"):
        expect(page).to_have_url(re.compile(f"/\\?.*{kept}"))
    go(page, "/?probe=roberta-base&label=punct&text=")
    settle(page)
    page.get_by_role("link", name="Papers").click()
    page.get_by_role("link", name="Control tasks").click()
    expect(page.locator("#controls-relation")).to_be_visible()
    expect(page.locator("#address-remarks .note")).to_have_count(0)  # the study lacks the label that followed


def test_a_change_of_pooling_keeps_the_arc_the_cut_and_the_mask_and_one_of_split_drops_the_arc(page):
    page.goto(
        f"/parse?probe=causal&split=lines&text={TEXT.replace('. ', '.%0A')}&sentence=1&word=2&cut=2&cut_from=3&mask=1"
    )
    expect(page.locator("#parse-arc-title")).to_contain_text("owl depends on")
    expect(page.locator("#parse-alone tbody tr")).to_have_count(3)
    page.get_by_role("radio", name="Joint", exact=True).check()
    expect(page.locator("#parse-why")).to_contain_text("Under joint pooling")
    expect(page.locator("#parse-outcome h3")).to_contain_text("between owl and chased")
    expect(page.locator("#parse-mask")).to_have_text("1 the")
    expect(page.locator("#parse-arrows-drawn .form").nth(1)).to_have_text("owl")
    page.locator("#parse-split input[value=spaces]").check()
    expect(page.locator("#parse-arc-title")).to_have_text("The heads behind an arc")


def test_examples_keeps_its_filters_and_turns_back_from_a_page_past_the_end(page):
    page.goto("/examples?probe=causal&word=fox&max_words=9&page=500")
    expect(page.locator("#examples-count")).to_have_text(re.compile(r"to (\d+) of \1\."))
    for view in ("Confusions", "A head’s strongest pairs", "Sentences"):
        page.get_by_role("link", name=view).click()
        expect(page.locator(".segmented .current")).to_have_text(view)
        settle(page)
    expect(page.locator("#examples-word")).to_have_value("fox")
    expect(page.locator("#examples-max_words")).to_have_value("9")


def test_a_page_offers_the_users_own_results_and_a_cancelled_cut_hides_none(page, jobs):
    page.goto("/use?probe=causal")
    own = page.locator("#own-results .chip")
    expect(own).to_have_text([re.compile("^a real cut of det in head 0.1 on ShuKu"), re.compile("^ShuKu, limit 10")])
    own.last.click()
    expect(page).to_have_url(re.compile(f"job={jobs['map']}"))
    expect(page.locator("#use-about")).to_contain_text("10 sentences")
    go(page, f"/use?probe=causal&job={jobs['map']}&label=det&layer=0&head=1")
    expect(page.locator("#cut-result")).to_contain_text(re.compile("was cancelled.*Both figures come from"))
    own.first.click()
    expect(page.locator("#cut-result")).to_contain_text("Both figures come from")
    expect(page.locator("#cut-result")).not_to_contain_text("cancelled")
    expect(page.locator("#use-cell-title")).to_be_in_viewport()


def test_older_jobs_can_be_reached_and_told_apart_and_a_sweeps_link_keeps_the_probe(page, server, jobs):
    def row(name):
        return page.locator(f'[data-job="{jobs[name]}"]')

    page.goto("/workbench?probe=causal")
    expect(page.locator(".job")).to_have_count(30)
    page.get_by_role("button", name="Show older jobs").click()
    for pooling in ("joint", "ipbp"):
        expect(row(pooling)).to_contain_text(f"pooling {pooling}")
    assert b"pooling ipbp" in saved(page, row("ipbp").get_by_role("link", name="CoNLL-U"))
    expect(page.get_by_role("button", name="Show older jobs")).to_be_hidden()
    row("sweep").get_by_role("link", name="Open").click()
    expect(page).to_have_title("Training · causal · IPBP")
    settle(page)
    page.go_back()
    page.get_by_role("button", name="Show older jobs").click()
    sweep = server.api.get(f"/jobs/{jobs['sweep']}/result").json()["id"]
    server.api.delete(f"/sweeps/{sweep}").raise_for_status()
    expect(row("sweep").get_by_role("link")).to_have_text(["Markdown", "CSV", "JSON"])


def test_the_report_takes_the_users_question_trace_and_sentence(page, jobs):
    markup = "<b>hen</b>"
    for address in (
        f"/ask?probe=causal&job={jobs['question']}",
        "/use?probe=causal&good=the fox saw a hen&bad=the fox a saw hen",
        f"/parse?probe=causal&split=spaces&text=the fox saw a {markup}",
    ):
        page.goto(address)
        settle(page)
        page.get_by_role("button", name="Add to the report").dblclick()
    report = saved(page, page.get_by_role("button", name="Save it with the 3 results that you added")).decode()
    for part in ("A question about", "N -[det]-&gt; D", "A trace of “the fox saw a hen”", "&lt;b&gt;hen&lt;/b&gt;"):
        assert part in report
    assert markup not in report
    page.get_by_role("button", name="Forget them").click()
    expect(page.locator(".own-report")).to_be_empty()
