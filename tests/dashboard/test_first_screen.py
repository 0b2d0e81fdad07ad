"""The opening page, on a server that has no model and can download none."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ipbp_core import Probe, list_probes
from ipbp_dashboard.pages.heads.sentence import EXAMPLE, stored_examples
from ipbp_dashboard.ui.arrows import head_arrows, strongest
from tests.dashboard.actions import click_point, go, plotted, saved, settle
from tests.dashboard.exported import read_csv
from tests.servers import serving
from tests.stored import write_older_probe

WORDS = ["The", "hungry", "owl", "caught", "a", "small", "mouse", "."]


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("first")
    write_older_probe(home / "probes" / "older")
    with serving(home, preload=False, environment={"HF_HUB_OFFLINE": "1"}) as running:
        yield running


@pytest.fixture
def site(server):
    return server.address


def drawn(page, holder="heads-arrows"):
    return set(page.locator(f"#{holder}-drawn [data-arrow]").evaluate_all("all => all.map(x => x.dataset.arrow)"))


def expected(name):
    weights = np.array(stored_examples()["roberta-base"]["weights"][name])[1:, 1:] / 1000
    return {f"{each['query']}:{each['key']}" for each in strongest(weights)}


def test_special_tokens_and_a_words_own_share_do_not_set_the_scale():
    weights = [[1, 0, 0, 0], [0.9, 0.05, 0.04, 0.001], [0.5, 0.002, 0.49, 0.003], [0.9, 0.02, 0.03, 0]]
    arrows = head_arrows("", ["a", "b", "c"], weights, 0, 6, [(2, 3)])
    assert [(x["query"], x["key"], x["marked"]) for x in arrows["arrows"]] == [
        (1, 2, False),
        (3, 2, True),
        (3, 1, False),
    ]
    assert "The thickest is 4% of" in arrows["key"]
    assert "take 79% and are set aside, as is the 18% that" in arrows["key"]
    assert arrows["title"] == "Head 6 of layer 0"
    assert head_arrows("", ["a"], [[1, 0], [0.5, 0.5]], 0, 0)["arrows"] == []


def test_every_bundled_probe_has_a_stored_example():
    assert set(stored_examples()) == {each.id for each in list_probes().probes if each.bundled}


@pytest.mark.real_model
@pytest.mark.parametrize("name", ["roberta-base", "gpt2"])
def test_a_stored_example_is_what_the_model_gives(real_probe, name):
    probe, stored = real_probe(name), stored_examples()[name]
    words = probe.parse(EXAMPLE).sentences[0].words
    assert [(x["form"], x["head"], x["deprel"]) for x in stored["words"]] == [(x.form, x.head, x.deprel) for x in words]
    assert [x["probability"] for x in stored["words"]] == pytest.approx([x.probability for x in words], abs=0.02)
    weights = np.array(list(stored["weights"].values())) / 1000
    np.testing.assert_allclose(weights.ravel(), probe.attention(WORDS, weights=True).ravel(), atol=0.03)


def test_it_shows_the_idea_before_any_setting_and_loads_no_model(newcomer, get):
    page = newcomer
    page.goto("/")
    settle(page)
    expect(page.locator(".heading p")).to_contain_text("An attention head is")
    expect(page.locator("#heads-text")).to_have_value(EXAMPLE)
    expect(page.locator("#heads-arrows-drawn .form")).to_have_text(WORDS)
    for part in ("#heads-text", "#heads-arrows-drawn svg", "#heads-arc", "#heads-heatmap .nsewdrag", ".under-tabs p"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("radio")).to_have_count(0)
    assert page.locator("nav.tabs a").count() < 11

    mi = Probe.load("roberta-base").mutual_information()
    best = mi.best[mi.labels.index("obj")][0]
    expect(page.locator("#heads-shown")).to_have_text(
        f"Head {best.head} of layer {best.layer}, or {best.layer}.{best.head}"
    )
    assert drawn(page) == expected(f"{best.layer}.{best.head}")
    assert drawn(page) & {"7:4", "4:7"}  # the best head for objects shows the object

    click_point(page, "heads-heatmap", 6, 0)
    expect(page.locator("#heads-shown")).to_contain_text("Head 6 of layer 0")
    settle(page)
    assert drawn(page) == expected("0.6")

    page.locator('#heads-arrows-drawn .arc[data-word="3"]').press("Enter")
    best = mi.best[mi.labels.index("nsubj")][0]
    expect(page.locator("#heads-title")).to_have_text(f"nsubj in head {best.layer}.{best.head}")
    expect(page.locator("#heads-arrows-drawn .arc.chosen")).to_be_focused()
    settle(page)
    lit = "layout.yaxis.ticktext[layout.shapes.find(shape => shape.name === 'row').y0 + 0.5]"
    assert plotted(page, "heads-heatmap", lit) == "nsubj"

    exports = page.locator("#heads-arrows-drawn .exports")
    svg = saved(page, exports.get_by_text("SVG")).decode()
    assert svg.count('class="attending"') == len(drawn(page))
    assert f"Head {best.head} of layer {best.layer}" in svg
    assert saved(page, exports.get_by_text("PNG")).startswith(b"\x89PNG")
    table = read_csv(saved(page, exports.get_by_text("CSV")))
    stored = np.array(stored_examples()["roberta-base"]["weights"][f"{best.layer}.{best.head}"])
    np.testing.assert_allclose(table["weight"], stored[1:, 1:].ravel() / 1000)

    go(page, "/?probe=older")
    expect(page.locator("#heads-message")).to_contain_text("Press Enter")
    assert get("/health")["models"] == {}


def test_each_page_has_one_disclosure_which_opens_for_an_unusual_setting_and_is_remembered(newcomer):
    page = newcomer
    page.goto("/?text=")
    for path in ("/", "/head", "/parse", "/use", "/accuracy", "/compare", "/training", "/depth", "/controls"):
        go(page, f"{path}?text=")
        settle(page)
        expect(page.locator("details.more")).to_have_count(1)
        expect(page.locator("details.more[open]")).to_have_count(0)
        for name in ("Pooling", "Measure", "Unit", "Orientation", "Head budget"):
            expect(page.get_by_role("group", name=name, exact=True)).to_have_count(0)
    go(page, "/accuracy?pooling=joint")
    expect(page.get_by_role("radio", name="Joint", exact=True)).to_be_checked()
    go(page, "/depth")
    expect(page.locator(".paper")).to_contain_text("An Information-Theoretic Parameter-Free Bayesian Framework")
    page.get_by_text("More settings").click()
    page.get_by_role("link", name="Control tasks").click()
    expect(page.locator(".paper")).to_contain_text("Improving Syntactic Probing Correctness")
    expect(page.get_by_role("group", name="Ranking method")).to_be_visible()


def test_a_zoomed_export_has_only_the_key_of_what_is_in_the_picture(page):
    page.goto("/?labels=all&label=obj")
    settle(page)
    assert {"frame", "†", "grey", "▲", "▼"} <= set(plotted(page, "heads-heatmap", "layout.meta.key"))
    mi = Probe.load("roberta-base").mutual_information()
    best = mi.best[0][0]
    column = 12 * best.layer + best.head
    go(page, f"/?labels=all&label=obj&zoom={column}-{column}.0-0")
    settle(page)
    way = "▲" if best.direction == "original" else "▼"
    assert list(plotted(page, "heads-heatmap", "layout.meta.key")) == [way]


def test_a_method_with_no_labels_does_not_look_like_zero_and_a_label_has_one_colour(page):
    page.goto("/methods?metric=las")
    unlabelled = [row for row in Probe.load("roberta-base").baseline_study().rows if row.las is None]
    expect(page.locator("#methods-bars .annotation-text")).to_have_text(["gives no labels"] * len(unlabelled))
    expect(page.locator("tr:has-text('Posteriors beat raw scores') .badge")).to_have_text("held")
    go(page, "/accuracy?metric=las")
    said = page.locator(".card:has(#sufficient-heads) .finding").first
    expect(said).to_contain_text("LAS")
    expect(said).not_to_contain_text("UAS")
    go(page, "/training")
    settle(page)
    colours = "Object.fromEntries(data.filter(x => x.mode !== 'markers').map(x => [x.name, x.line.color]))"
    assert plotted(page, "training-best", colours) == plotted(page, "training-course", colours)
