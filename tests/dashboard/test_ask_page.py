"""The Ask page, from no treebank to an answer, in Chromium. The treebank comes from a local stand-in."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_core.corpus.pattern import Pattern
from ipbp_dashboard.pages.ask.figures import answer_map, two_densities
from ipbp_dashboard.pages.ask.ready import READY
from tests import ud
from tests.dashboard.actions import choose, click_point, click_twice, reload_at, saved, settle, upload
from tests.dashboard.exported import table
from tests.servers import as_json, serving

TRAIN = "xx_toy-ud-train"
SIBLINGS = "pattern { V -[nsubj]-> S; V -[obj]-> O }"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("asking")


@pytest.fixture(scope="module")
def server(browser, folder, tiny_bert):
    """The record of its probe names the stand-in's treebank, which the page then offers."""
    train, dev = folder / f"{TRAIN}.conllu", folder / "xx_toy-ud-dev.conllu"
    for path in (train, dev):
        path.write_text(ud.FILES[path.name])
    origin = {"credit": f"{ud.NAME} 2.16", "licence": "CC BY-SA 4.0"}
    Probe.fit(train, tiny_bert, held_out=dev, limit=40, controls=False, **origin).save(folder / "probes" / "toy")
    with (
        ud.repositories(folder / "site") as (environment, _),
        serving(folder, preload=False, environment=environment) as running,
    ):
        yield running


@pytest.fixture
def site(server):
    return server.address


def test_every_ready_question_can_be_read():
    for ready in READY.values():
        for text in filter(None, (ready.pattern, ready.against)):
            Pattern.read(text).pair(ready.pair)


def test_the_charts_export_the_answers_numbers(probe, train_file):
    answer = as_json(probe.ask(train_file, SIBLINGS, "O,S"))
    rows = table(answer_map(answer), "value", "standard_error", "direction")
    assert rows == list(zip(*(np.ravel(answer[name]) for name in ("values", "errors", "directions")), strict=True))
    chosen = answer["chosen"]
    curves = zip(("these pairs", "their look-alikes"), chosen["densities"], strict=True)
    expected = [(name, *point) for name, curve in curves for point in zip(chosen["grid"], curve, strict=True)]
    assert table(two_densities(answer), "set", "log_weight", "density") == expected


def test_from_no_treebank_to_an_answer(page, server, folder):
    problem, count, verdict = (page.locator(f"#ask-{name}") for name in ("problem", "count", "verdict"))
    page.goto("/ask?probe=toy")
    settle(page)
    click_twice(page, page.get_by_role("button", name="Fetch a treebank"))
    expect(problem).to_contain_text("has no feature Number")
    expect(problem.locator("mark")).to_have_text("Number")

    page.locator("#ask-pattern").fill(SIBLINGS)
    expect(count).to_contain_text("too few matches")
    choose(page, "ask-second", "O")
    expect(page).to_have_url(re.compile("pair=S%2CO"))
    page.get_by_role("button", name=f"Ask this about {TRAIN}").click()
    expected = Probe.load(folder / "probes" / "toy").ask(folder / f"{TRAIN}.conllu", SIBLINGS, "S,O", head="1.2")
    expect(count).to_contain_text(f"{expected.matches} pairs in 300 sentences")
    expect(page.locator("#ask-trees .tree")).to_have_count(3)
    assert server.api.get("/jobs").json()["jobs"] == []

    expect(page.locator("#ask-start")).to_be_visible()
    settle(page)
    click_twice(page, page.locator("#ask-start"))
    expect(verdict).to_have_text(expected.summary, timeout=240_000)  # the worker yields to all other work
    click_point(page, "ask-map", 2, 1)
    reload_at(page, "layer=1", "head=2")
    expect(page.locator("#ask-title")).to_contain_text("Head 1.2")
    assert json.loads(saved(page, page.get_by_role("button", name="JSON"))) == as_json(expected)

    page.get_by_role("button", name="Or click two words").click()
    expect(count).to_contain_text("Click two words")
    settle(page)
    tree = page.locator("#ask-trees .tree").first
    subject = tree.locator("g.arc", has_text="nsubj").get_attribute("data-word")
    tree.locator(f"g.word[data-word='{subject}']").click()
    tree.locator("g.word").last.press("Enter")
    expect(page.locator("#ask-pattern")).to_have_value(re.compile(r"X1 -\[nsubj]-> A;\s+X1 -\[punct]-> B;\s+A << B"))
    expect(count).to_contain_text("300 pairs")
    expect(verdict).to_contain_text("300 pairs")
    assert len(server.api.get("/jobs").json()["jobs"]) == 1

    (folder / "stimuli.txt").write_text("The [<b>fox</b>] [saw] a hen.\n")
    page.get_by_text("Use sentences of your own").click()
    upload(page, "Upload marked sentences", folder / "stimuli.txt")
    expect(page.locator("#ask-sentences mark").first).to_have_text("<b>fox</b>")
    page.go_back()
    expect(verdict).to_contain_text("300 pairs")
