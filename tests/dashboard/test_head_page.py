"""The page of one head, and the links to it, in Chromium on a tiny model."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from transformers import AutoModelForMaskedLM

from ipbp_core import Probe, study_use
from tests import grammar
from tests.dashboard.actions import choose, click_point, plotted, reload_at
from tests.dashboard.conftest import MARKUP
from tests.servers import serving
from tests.stored import without_targets
from tests.tiny_models import save_model

pytestmark = pytest.mark.browser

WORDS = ["the", MARKUP, "saw", "a", "hen"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("head")


@pytest.fixture(scope="module")
def whole(folder, pairs_file):
    """`old` holds neither where attention goes nor a use map, and its study of pairs has a note on that."""
    trees = folder / "trees.conllu"
    trees.write_text(grammar.conllu(grammar.sentences(60)).replace("amod", MARKUP))
    model = save_model(folder / "bert", "bert", builder=AutoModelForMaskedLM)
    probe = Probe.fit(trees, model)
    old = without_targets(probe)
    old.attach(probe.study_pairs(pairs_file, limit=4, sizes=[1]))
    old.save(folder / "probes" / "old")
    probe.attach(study_use(trees, model, limit=10, checks=0, draws=1))
    probe.save(folder / "probes" / "whole")
    return probe


@pytest.fixture(scope="module")
def site(browser, folder, whole):
    with serving(folder, preload=False) as server:
        yield server.address


def assert_matrix(page, expected):
    """The chart's cells between the words come to hold these values."""
    script = """expected => {
        const cells = document.querySelector("#head-matrix .js-plotly-plot")?._fullData?.[0]?.z;
        return expected.every((row, y) => row.every((value, x) => Math.abs(cells?.[y]?.[x] - value) < 1e-3));
    }"""
    page.wait_for_function(script, arg=expected.scores[1:])


def test_a_heads_name_leads_to_its_page_which_keeps_its_view(page, whole):
    page.goto("/?probe=whole&label=det&layer=1&head=2")
    page.get_by_role("link", name="All about head 1.2 →").click()
    found = whole.head(1, 2)
    expect(page.locator("#head-about .verdict")).to_have_text(found.summary)
    expect(page.locator("#head-labels a")).to_have_text([each.label for each in found.labels["binary"]])
    expect(page.locator("#head-labels .chosen a")).to_have_text("det")
    expect(page.locator("#head-others a[href^='/use']").first).to_have_text(found.use[0].label)
    expect(page.locator("#head-offsets .bars .point")).to_have_count(15)
    shares = [each.share for each in (found.special[0], *found.offsets, found.special[1])]
    assert plotted(page, "head-offsets", "[...data[0].y]") == shares

    page.get_by_label("At spaces").check()
    page.locator("#head-text").fill(" ".join(WORDS))
    page.keyboard.press("Enter")
    assert_matrix(page, whole.head_scores(WORDS, 1, 2, weights=True))
    expect(page.locator("#head-matrix .ytick text")).to_have_text(WORDS)
    np.testing.assert_allclose(np.sum(plotted(page, "head-matrix", "data[0].z"), 1), 1, atol=1e-3)

    page.get_by_label("Scores", exact=True).check()
    choose(page, "head-measure", "Positive")
    page.locator("#head-next").dblclick()
    reload_at(page, "layer=0", "head=0", "measure=positive", "kind=scores")
    found = whole.head(0, 0)
    expect(page.locator("#head-labels a")).to_have_text([each.label for each in found.labels["positive"]])
    like = found.similar[0]
    page.locator("#head-others a.head").first.click()
    expect(page.locator("h1")).to_have_text(f"Head {like.layer}.{like.head}")
    assert_matrix(page, whole.head_scores(WORDS, like.layer, like.head))
    page.go_back()
    expect(page.locator("h1")).to_have_text("Head 0.0")

    page.goto("/compare?probe=whole&other=old")
    click_point(page, "compare-second", 6, 0)
    expect(page.locator("#compare-second-clicked a")).to_have_attribute("href", "/head?probe=old&layer=1&head=2")


def test_the_page_says_what_is_missing(page):
    page.goto("/head?probe=old&layer=2&head=<i>")
    expect(page.locator(".note.warning")).to_contain_text(re.compile("no head “2.<i>”.* layers run from 0 to 1 "))
    expect(page.locator("#head-targets")).to_contain_text("A refit gives it.")
    expect(page.locator("#head-others code")).to_have_text("ipbp study use")
    expect(page.locator("#head-others a.head")).to_have_count(7)
    page.locator("#head-text").fill("a " * 301)
    page.keyboard.press("Enter")
    expect(page.locator("#head-message")).to_contain_text("301 words")
    expect(page.locator("#head-chart")).to_be_hidden()

    page.goto("/use?probe=old")
    expect(page.locator(".note.warning code")).to_have_text(["use", "ipbp study use"])
