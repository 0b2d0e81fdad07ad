"""A probe of several treebanks on the Heads and Accuracy pages."""

from statistics import fmean

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from tests.dashboard.actions import choose, go, reload_at

PROBE = "xlm-roberta-base"


@pytest.fixture(scope="module")
def multilingual():
    return Probe.load(PROBE)


def test_the_heatmap_a_heads_page_and_accuracy_show_the_chosen_language(page, multilingual):
    page.goto(f"/?probe={PROBE}&label=obj")
    ranked = page.locator("#heads-ranking button")
    for title, treebank in (("Japanese (ja_gsd)", "ja_gsd"), ("In every one (the lowest)", "every")):
        choose(page, "heads-treebank", title)
        mi = multilingual.mutual_information(treebank=treebank)
        best = [f"{each.layer}.{each.head}" for each in mi.best[mi.labels.index("obj")]]
        expect(ranked).to_have_text(best)
    counted = mi.treebanks_counted[mi.labels.index("obj")]
    reload_at(page, "treebank=every")
    expect(ranked).to_have_text(best)
    expect(page.locator("#heads-map-caption")).to_contain_text(f"in the {counted} treebanks")
    about = page.locator("#heads-ranking").get_by_role("link", name="About").first
    go(page, f"{about.get_attribute('href')}&text=")  # with no sentence, the model is not needed
    own = multilingual.head(*map(int, best[0].split(".")), treebank="every").labels["binary"]
    expect(page.locator("#head-labels td:nth-child(2)")).to_have_text([f"{each.share:.1%}" for each in own])
    page.get_by_role("link", name="In the heatmap").click()
    expect(ranked).to_have_text(best)
    page.get_by_role("radio", name="Beyond position").click()
    expect(page.locator("#heads-caption")).to_contain_text("the binary measure is shown")

    go(page, f"/accuracy?probe={PROBE}")
    body = page.locator("#accuracy-body")
    parts = multilingual.record.held_out.treebanks
    mean = fmean(each.scores[0].uas for each in parts)
    expect(body).to_contain_text(f"The mean UAS of the {len(parts)} treebanks is {mean:.1f}")
    assert page.locator("#accuracy-treebanks").bounding_box()["height"] < 500
    assert page.locator(".provenance").bounding_box()["height"] < 60
    choose(page, "accuracy-treebank", "Korean (ko_gsd)")
    [korean] = [each.scores[0] for each in parts if each.name == "ko_gsd"]
    expect(body).to_contain_text(f"{korean.sentences} sentences of ko_gsd")
    expect(body.locator("tr.chosen")).to_contain_text([f"{korean.uas:.1f}", "Korean"])
    expect(page.locator("#accuracy-confusion")).to_be_visible()
    page.get_by_role("radio", name="Spanning tree").click()
    expect(body).to_contain_text("kept only for")
