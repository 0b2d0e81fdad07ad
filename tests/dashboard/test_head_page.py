"""The heatmap, the page of one head, and the explanations on them, in Chromium on tiny and bundled probes."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from ipbp_core import Probe, study_use
from ipbp_dashboard.ui.wording import format_nats
from tests import grammar
from tests.dashboard.actions import choose, click_point, exported_table, go, plotted, reload_at, saved, settle
from tests.dashboard.conftest import MARKUP
from tests.dashboard.exported import read_csv
from tests.servers import serving
from tests.stored import without_targets
from tests.tiny_models import save_model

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
    fine = trees.read_text().replace("nsubj", "nsubj:pass").replace("obj", "obj:odd").replace("\tdet\t", "\tclf\t", 1)
    (folder / "fine.conllu").write_text(fine)
    Probe.fit(folder / "fine.conllu", model, subtypes=True).save(folder / "probes" / "fine")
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


def test_a_heads_name_leads_to_its_page_which_keeps_its_view_and_says_what_is_missing(page, whole):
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

    page.get_by_text("Show it as a matrix").click()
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

    go(page, "/compare?probe=whole&other=old")
    click_point(page, "compare-second", 6, 0)
    expect(page.locator("#compare-second-clicked a")).to_have_attribute("href", "/head?probe=old&layer=1&head=2")

    go(page, "/head?probe=old&layer=2&head=<i>")
    expect(page.locator(".note.warning")).to_contain_text(re.compile("no head “2.<i>”.* layers run from 0 to 1 "))
    expect(page.locator("#head-targets")).to_contain_text("needs a refit")
    expect(page.locator("#head-others code")).to_have_text("ipbp study use")
    expect(page.locator("#head-others a.head")).to_have_count(7)
    page.locator("#head-text").fill("a " * 301)
    page.keyboard.press("Enter")
    expect(page.locator("#head-message")).to_contain_text("301 words")
    expect(page.locator("#head-chart")).to_be_hidden()

    go(page, "/use?probe=old")
    expect(page.locator(".note.warning code")).to_have_text(["use", "ipbp study use"])


def test_matched_has_intervals_ties_and_coverage_and_travels_with_its_direction(page, whole):
    mi = whole.mutual_information("matched", orientation="transposed")
    label = next(x for x, ties in zip(mi.labels, mi.ties, strict=True) if ties)
    row = mi.labels.index(label)
    best = mi.best[row]
    page.goto(f"/?probe=whole&label={label}&labels=all&layer={best[0].layer}&head={best[0].head}")
    expect(page.locator("#treatment")).to_contain_text("[CLS]")
    page.get_by_role("radio", name="look-alikes").check()
    page.get_by_role("radio", name="To the dependent").check()
    expect(page.locator("#heads-ranking .ranked small:first-of-type")).to_have_text(
        ["{:#.3g} to {:#.3g}".format(*each.interval) for each in best]
    )
    expect(page.locator("#heads-ranking td:has(.tied) button")).to_have_text(
        [f"{each.layer}.{each.head}" for each in best if each.tied]
    )
    expect(page.locator("#heads-question")).to_contain_text("same two word classes at the same distance")
    expect(page.locator("#heads-heatmap .ytick text").nth(row)).to_contain_text(f"{mi.coverage[row]:.0%}")
    settle(page)
    frame = exported_table(page, "heads-heatmap")
    np.testing.assert_allclose(frame["standard_error"], np.array(mi.errors, dtype=float).ravel())
    assert set(frame["direction"]) == set(frame["setting: orientation"]) == {"transposed"}

    page.get_by_role("link", name="All about head").first.click()
    own = whole.head(best[0].layer, best[0].head, orientation="transposed").labels["matched"]
    expect(page.locator("#head-labels td:last-child")).to_have_text([f"{each.coverage:.0%}" for each in own])
    expect(page.locator("#head-looks")).to_contain_text("the governor looks at its dependent")
    page.get_by_role("link", name="Does the model use it?").click()
    expect(page.locator("#use-summary")).to_have_text(whole.read_against_used(orientation="transposed").summary)
    page.get_by_role("link", name="What this head knows").click()
    expect(page).to_have_url(re.compile("orientation=transposed&measure=matched&unit"))


def test_a_hybrid_models_heads_have_their_layers_real_numbers_on_every_page(page, folder, whole):
    model = save_model(folder / "lfm2", "lfm2", builder=AutoModelForCausalLM)
    hybrid = Probe.fit(folder / "trees.conllu", model, controls=False)
    hybrid.attach(study_use(folder / "trees.conllu", model, limit=10, checks=0, draws=1))
    hybrid.save(folder / "probes" / "hybrid")
    mi, use = hybrid.mutual_information(), hybrid.use_study()

    page.goto("/?probe=hybrid&label=det&layer=0&head=0&order=strength")
    expect(page.locator("#address-remarks")).to_contain_text("There is no layer “0”")
    expect(page.locator("#heads-map .ytick text")).to_have_text(["2", "3"])
    click_point(page, "heads-map", 3, 1)
    expect(page.locator("#heads-title")).to_have_text("det in head 3.3")
    expect(page.locator("#heads-value b")).to_have_text(f"{mi.values[mi.labels.index('det')][1][3]:#.3g}")
    page.get_by_role("link", name="All about head 3.3 →").click()
    page.locator("#head-next").click()
    expect(page.locator("#head-about .verdict")).to_have_text(hybrid.head(2, 0).summary)
    page.get_by_role("link", name="Does the model use it?").click()
    expect(page.locator("#use-cell b").first).to_have_text(format_nats(use.values[use.labels.index("det")][0][0]))
    page.get_by_role("button", name="Subject and verb").click()
    page.locator(".flow").first.click()
    expect(page.locator("#pair-margin")).to_contain_text("With 1 flow off")
    expect(page).to_have_url(re.compile(r"off=[23]\."))
    go(page, "/parse?probe=hybrid&text=the fox saw a hen&read=3&mask=2")
    expect(page.locator("#parse-flags")).to_contain_text("--layers 3")
    expect(page.locator("#parse-moves .ytick text")).to_have_text(["2", "3"])


def tab_to(page, target):
    """Only the keyboard is used, so this fails for whatever it cannot reach."""
    expect(target).to_be_visible()
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}.")


def test_from_heatmap_to_head_to_tree_by_keyboard_alone(page, whole):
    rows = whole.overview().common_labels
    page.goto(f"/?probe=whole&label={rows[0]}&layer=0&head=2")
    expect(page.locator("#heads-heatmap .hm image")).to_be_visible()
    tab_to(page, page.get_by_label("Map of labels by heads"))
    for key in ("Up", "Down", "Right", "Right", "Right", "Left"):
        page.keyboard.press(f"Arrow{key}")
    expect(page.locator("#heads-title")).to_have_text(f"{rows[1]} in head 1.0")
    mi = whole.mutual_information()
    expect(page.locator("#heads-value b")).to_have_text(f"{mi.values[mi.labels.index(rows[1])][1][0]:#.3g}")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text("Head 1.1")
    expect(page.locator("#head-labels .chosen a")).to_have_text(rows[1])
    tab_to(page, page.locator("#head-text"))
    page.keyboard.insert_text("the fox saw a hen")
    page.keyboard.press("Enter")
    onward = page.get_by_role("link", name="Beside your sentence’s tree")
    expect(onward).to_have_attribute("href", re.compile("fox"))
    tab_to(page, onward)
    page.keyboard.press("Enter")

    words = whole.parse("the fox saw a hen").sentences[0].words
    expect(page.locator(".tree .form")).to_have_text([word.form for word in words])
    expect(page.locator("#parse-scores-title")).to_contain_text("Head 1.1")
    tab_to(page, page.locator('.tree .arc[data-word="2"]'))
    expect(page.get_by_role("tooltip")).to_contain_text(words[1].deprel)
    page.keyboard.press("Enter")
    expect(page.locator("#parse-arc-title")).to_contain_text(f"{words[1].deprel}: fox depends on")


def test_the_heatmap_opens_on_the_common_labels_and_its_address_keeps_order_scale_and_zoom(page):
    probe = Probe.load("roberta-base")
    mi = probe.mutual_information()
    overview = probe.overview()
    rows = page.locator("#heads-heatmap .ytick text")
    reset = page.get_by_role("button", name="Reset zoom")

    page.set_viewport_size({"width": 900, "height": 900})  # the fixture fails on any sideways scrolling
    page.goto("/?probe=roberta-base")
    expect(rows).to_have_text(overview.common_labels)
    assert plotted(page, "heads-heatmap", "data[0].zmax") == overview.standouts[0].share < np.max(mi.values)
    findings = page.locator("#heads-findings p, #heads-more-findings li")
    expect(findings).to_contain_text([each.replace("`", "") for each in overview.findings])
    choose(page, "heads-label", "root")
    expect(rows).to_have_text([*overview.common_labels, "root"])
    choose(page, "heads-label", "det")
    expect(rows).to_have_text(overview.common_labels)

    page.get_by_role("radio", name="Clustered").check()
    page.get_by_role("radio", name="Each row").check()
    expect(page.locator("#heads-heatmap .cbtitle")).to_have_text("Part of the row’s best")
    expect(reset).to_be_hidden()
    settle(page)
    area = page.locator("#heads-heatmap .nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()

    def place(column, row):
        return box["x"] + box["width"] * (column + 0.5) / 144, box["y"] + box["height"] * (row + 0.5) / rows.count()

    page.mouse.move(*place(20, 2))
    page.mouse.down()
    page.mouse.move(*place(50, 6), steps=3)
    page.mouse.up()
    reload_at(page, "scale=rows", "order=clusters", "zoom=20-50.2-6")
    expect(rows).to_have_text(overview.common_labels[2:7])
    expect(page.locator("#heads-heatmap .xtick text")).to_have_text(list(map(str, overview.clustered[20:51])))
    frame = read_csv(saved(page, page.locator("#heads-heatmap + .exports").get_by_text("CSV")))
    assert set(frame["label"]) == set(overview.common_labels)
    for cell in frame.itertuples():
        row = mi.labels.index(cell.label)
        assert (cell.value, cell.noise_floor) == (mi.values[row][cell.layer][cell.head], mi.noise_floor[row])
        assert overview.clustered[cell.column] == (cell.layer, cell.head)
    assert frame.loc[0, ["setting: scale", "setting: order"]].tolist() == ["rows", "clusters"]
    assert "setting: zoom" not in frame
    reset.click()
    expect(rows).to_have_text(overview.common_labels)
    expect(page).not_to_have_url(re.compile("zoom"))

    page.get_by_role("radio", name="All labels").check()
    expect(rows).to_have_text(["all"])
    expect(area).to_have_attribute("height", re.compile(r"^[1-7]\d(\.|$)"))

    go(page, "/?probe=roberta-base&labels=all&label=dep&layer=0&head=0&orientation=original&show=selected,noise")
    mi = probe.mutual_information(orientation="original")
    expect(rows).to_have_count(len(mi.labels))
    dep = mi.labels.index("dep")
    within = [mi.values[dep][each.layer][each.head] <= mi.noise_floor[dep] for each in mi.best[dep]]
    assert set(within) == {True, False}
    expect(page.locator("#heads-ranking tbody tr")).to_have_count(10)
    assert ["within noise" in row for row in page.locator("#heads-ranking tbody tr").all_text_contents()] == within
    expect(page.locator("#heads-value")).to_contain_text("no higher than the noise floor")
    svg = ElementTree.fromstring(saved(page, page.locator("#heads-heatmap + .exports").get_by_text("SVG")))
    key = " ".join(svg.find("{*}g[@class='key']").itertext())
    assert re.search("noise floor.*votes for the label.*† under 20 examples.*dep in head 0.0", key)

    choose(page, "heads-label", "no-arc")
    page.get_by_role("radio", name="Positive").check()
    expect(page.locator("#heads-map-caption")).to_contain_text("has no value for no-arc")
    frame = read_csv(saved(page, page.locator("#heads-map + .exports").get_by_text("CSV")))
    assert frame["value"].tolist() == np.ravel(mi.values[-1]).tolist()
    assert set(frame["setting: measure"]) == {"binary"}  # it stood in for the measure that was asked for


def test_labels_and_terms_are_explained_to_the_pointer_and_to_the_keyboard(page):
    explanation = page.get_by_role("tooltip")
    page.goto("/?probe=fine&labels=all&label=clf")
    for part in ("label", "title", "map-title", "ranking-title", "density .legend", "heatmap .yaxislayer-above"):
        expect(page.locator(f"#heads-{part}")).to_contain_text("clf †")
    expect(page.locator("#heads-value")).to_contain_text("under 20 examples")
    expect(page.locator("#heads-more-findings")).to_contain_text("This probe has no use study")
    settle(page)
    for label, told in {
        "nsubj:pass": "Passive subject.*Here “mouse” depends on “caught”",
        "clf †": "Classifier.*saw only 1 example of it",
        "obj:odd": "Object, a subtype.*plain obj",
        MARKUP: f"^{MARKUP}This is not a label of Universal Dependencies",
    }.items():
        page.locator("#heads-heatmap .ytick text", has_text=label).hover()
        expect(explanation).to_have_text(re.compile(told))

    page.get_by_role("radio", name="Binary").focus()
    page.keyboard.press("ArrowRight")
    expect(explanation).to_contain_text("same two word classes")
    expect(page.get_by_role("radio", name="look-alikes")).to_have_accessible_description(re.compile("distance"))
    page.keyboard.press("Escape")
    expect(explanation).to_have_count(0)
    page.get_by_text("What the labels mean").press("Enter")
    tab_to(page, page.locator("#label-list").get_by_text("det"))
    expect(explanation).to_contain_text("Determiner")

    go(page, "/head?probe=whole&layer=0&head=0&text=case mark")
    page.locator("#head-others th").get_by_text("Matched pairs").focus()
    expect(explanation).to_contain_text("as far apart as the arcs")
    page.keyboard.press("Tab")
    page.get_by_text("Show it as a matrix").click()
    page.locator("#head-matrix .ytick text", has_text="case").hover()
    page.wait_for_timeout(500)
    expect(explanation.filter(has_text="Case marker")).to_have_count(0)  # there it is the user's word
