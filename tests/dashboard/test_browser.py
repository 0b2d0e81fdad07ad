import re
from itertools import combinations

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from ipbp_core import Probe
from tests.dashboard.actions import (
    choose,
    click_point,
    exported_settings,
    go,
    plotted,
    reload_at,
    set_slider,
    type_text,
)
from tests.dashboard.conftest import MARKUP
from tests.dashboard.visits import refused

pytestmark = pytest.mark.real_model


def test_from_heatmap_to_density_to_sentence_to_arc_and_back(page, site):
    mi = httpx.get(f"{site}/api/v1/probes/roberta-base/mi", trust_env=False, timeout=60).json()
    row = mi["labels"].index("det")
    best = int(np.argmax(mi["values"][row]))
    name = f"{best // 12}.{best % 12}"

    page.goto("/")
    expect(page.locator("#heads-heatmap .hm image")).to_be_visible()
    expect(page.locator("#heads-title")).to_contain_text("obj in head")
    click_point(
        page, "heads-heatmap", best, page.locator("#heads-heatmap .ytick text").all_text_contents().index("det")
    )
    expect(page.locator("#heads-title")).to_have_text(f"det in head {name}")
    expect(page.locator("#heads-density .legendtext")).to_have_text(["det", "other arcs", "no arc"])
    cells = page.locator("#heads-ranking tbody tr").first.locator("td")
    expect(cells).to_contain_text([name, f"{np.max(mi['values'][row]):#.3g}", "▼"])
    expect(page.locator("#heads-looks")).to_have_text("▼ The governor looks at its dependent.")
    density = Probe.load("roberta-base").density(*divmod(best, 12), "det", orientation="transposed")
    assert plotted(page, "heads-density", "[...data[0].y]") == list(density.curves[0].likelihood)

    page.get_by_text("See this head on a sentence").click()
    expect(page.locator("#parse-scores-title")).to_contain_text(f"Head {name},")
    words = ["the", "fox", "saw", "the", "hen", "and", "the", "hen", "saw", "the", "fox"]
    type_text(page, " ".join(words), words)
    expect(page.locator("#parse-arrows-drawn .form")).to_have_text(words)
    page.get_by_text("Show its scores as a matrix").click()
    expect(page.locator("#parse-scores .ytick text")).to_have_text(words)
    expect(page.locator("#parse-scores .ytitle")).to_have_text("Query (governor)")
    expect(page.locator(".tree figcaption")).not_to_contain_text("transposed")
    expect(page).to_have_url(re.compile("looks=transposed"))

    page.locator('.tree .arc[data-word="5"]').click()
    expect(page.locator("#parse-arc-title")).to_have_text("obj: hen depends on saw")
    expect(page.locator("#parse-arc-caption")).to_contain_text("Runner-up")
    expect(page.locator("#parse-effects .bars .point")).to_have_count(12)
    second = plotted(page, "parse-effects", "data[0].y[1]")
    mapped = ["{layer}.{head}".format(**each) for each in mi["best"][mi["labels"].index("obj")][:3]]
    expect(page.locator("#parse-alone a.head")).to_have_text(mapped)
    first = mapped[0]
    expect(page.locator("#parse-scores-title")).to_contain_text(f"Head {first},")
    click_point(page, "parse-effects", plotted(page, "parse-effects", "data[0].x[1]") / 2, 1)
    expect(page.locator("#parse-scores-title")).to_contain_text(f"Head {second},")

    reload_at(
        page, "layer={}&head={}".format(*second.split("."))
    )  # the address restores the text, the arc and the head
    expect(page.locator("#parse-arc-title")).to_have_text("obj: hen depends on saw")
    expect(page.locator("#parse-scores-title")).to_contain_text(f"Head {second},")
    page.get_by_text("This head in the heatmap").click()
    expect(page.locator("#heads-title")).to_have_text(f"obj in head {second}")
    expect(page.get_by_role("radio", name="Either way")).to_be_checked()
    page.go_back()
    expect(page.locator(".tree .form")).to_have_text(words)


def test_the_heads_page_follows_its_controls_and_its_address(page):
    page.goto("/?probe=older&label=amod&layer=99&measure=nonsense")
    expect(page.locator("#heads-ranking th").nth(1)).to_have_text("Binary")
    expect(page.get_by_text("needs a refit")).to_have_count(1)
    page.get_by_role("radio", name="look-alikes").check()
    expect(page.locator("#heads-not-kept")).to_contain_text("fitted without the measure matched")
    expect(page.locator("#heads-not-kept a")).to_have_attribute("href", re.compile("^/workbench.*kind=fit"))
    expect(page.locator("#heads-cards")).to_be_hidden()

    page.get_by_role("radio", name="Beyond position", exact=True).click()
    expect(page.locator("#heads-findings")).to_contain_text("read here only as it looks from the dependent")

    go(page, "/?probe=bert-base-uncased&label=amod&measure=beyond-position")
    expect(page.locator("#heads-ranking th").nth(1)).to_have_text("Beyond position")
    third = page.locator("#heads-ranking button").nth(2)
    third.press("Enter")
    title = f"amod in head {third.inner_text()}"
    expect(page.locator("#heads-ranking .chosen button")).to_have_text(title.split()[-1])
    reload_at(page, "layer={}&head={}".format(*title.split()[-1].split(".")))
    expect(page.locator("#heads-title")).to_have_text(title)
    click_point(page, "heads-map", 3, 5)
    expect(page.locator("#heads-title")).to_have_text("amod in head 5.3")
    page.get_by_role("radio", name="All labels", exact=True).click()
    expect(page.locator("#heads-heatmap .ytick text")).to_have_text(["all"])
    page.get_by_role("radio", name="To the governor").click()
    expect(page).to_have_url(re.compile("orientation=original"))
    page.locator("#probe-choice").click()
    page.get_by_role("option", name="gpt2").click()
    expect(page.get_by_text("This model is causal")).to_be_visible()
    expect(page.get_by_role("radio", name="Visible scores")).to_be_checked()


def test_odd_text_stays_text_bad_text_gets_a_message_and_no_labels_overlap_in_long_trees(page):
    page.goto("/parse?text=")
    expect(page.get_by_text("Type a sentence above")).to_be_visible()
    type_text(page, "R&D <b> &lt;", ["R&D", "<", "b", ">", "&", "lt", ";"])
    type_text(page, "הילדה קראה 3 ספרים", ["הילדה", "קראה", "3", "ספרים"])
    expect(page.locator(".note.warning")).to_contain_text("fitted on English")
    page.locator("#parse-text").fill("zqxjvkwpfh " * 120)
    expect(page.locator(".note.error")).to_contain_text("allows 512")
    expect(page.locator(".tree")).to_have_count(0)
    page.get_by_role("button", name="Garden path").click()
    expect(page.locator(".tree .form")).to_have_text(["The", "old", "man", "the", "boats", "."])
    labels = page.locator(".tree .arc text").all_text_contents()
    expect(page.locator("#parse-mistakes")).to_have_count(
        int(labels != ["det", "nsubj", "root", "det", "obj", "punct"])
    )
    page.locator('.tree .arc[data-word="4"]').press("Enter")
    expect(page.locator("#parse-arc-title")).to_have_text("det: the depends on boats")

    text = (
        "When I was a boy , my aunt , who kept bees on a hill above the town , told me that a hive will not thrive "
        "if it is not told of a death in the family by name ."
    )
    go(page, f"/parse?compare=1&decoder=mst&text={text}")
    expect(page.locator(".tree h2")).to_have_text(
        [re.compile(f"^{x}.*Spanning") for x in ("Refined", "Joint", "Paper")]
    )
    expect(page.locator(".tree").first.locator(".form")).to_have_count(41)
    differing = [int(each.split()[0]) for each in page.locator(".tree figcaption > span").all_inner_texts()]
    assert differing[0] > 0
    expect(page.locator(".arc.differs")).to_have_count(sum(differing))
    boxes = page.locator(".tree text").evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_accuracy_stands_beside_its_controls_and_depth_has_its_correlation(page, site):
    page.goto("/accuracy")
    names = page.locator(".card:has(#accuracy-headline) tbody td:first-child")
    expect(names).to_have_text(["Refined pooling", "Untrained model", "Position only", "Next word"])
    expect(page.locator("#accuracy-confusion .hm image")).to_be_visible()
    page.get_by_role("radio", name="Paper’s", exact=True).click()
    expect(names.first).to_have_text("Paper’s pooling")
    page.get_by_role("radio", name="By name").click()
    reload_at(page, "pooling=ipbp", "order=name")
    score = Probe.load("roberta-base").record.held_out.find("ipbp", "eisner")
    by_name = sorted(score.by_label, key=lambda part: part.name)
    expect(page.locator("#accuracy-labels .xtick")).to_have_text([part.name for part in by_name])
    expect(page.locator("#accuracy-labels .x2tick")).to_have_text([f"{part.words:,}" for part in by_name])
    assert exported_settings(page, "accuracy-confusion").keys() == {"pooling", "decoder", "orientation", "source"}
    page.get_by_role("link", name="Papers").click()
    page.get_by_role("link", name="Depth").click()
    expect(page.locator("#depth-verdict")).to_have_text(Probe.load("roberta-base").depth().summary)
    expect(page.locator("#depth-plot .point")).to_have_count(
        len(httpx.get(f"{site}/api/v1/probes/roberta-base", trust_env=False).json()["labels"])
    )
    points = httpx.get(f"{site}/api/v1/probes/roberta-base/depth", trust_env=False, timeout=60).json()["points"]
    best = [point for point in points if point["best_predicted"]]
    expected = [stats.pearsonr([x["depth"] for x in group], [x["layer"] for x in group]) for group in (best, points)]
    shown = page.get_by_role("row", name="Pearson").locator("b")
    expect(shown).to_have_text([f"{each.statistic:z.2f}".replace("-", "−") for each in expected])


def test_missing_controls_and_an_unknown_probe_or_page_are_explained(page):
    page.goto("/?probe=bare&labels=all")
    expect(page.locator("#heads-legend")).to_contain_text("without --no-controls")
    expect(page.locator("#heads-heatmap .ytick text", has_text=MARKUP)).to_have_count(1)
    page.get_by_role("link", name="Accuracy").click()
    expect(page.locator(".note.warning")).to_contain_text("without controls")
    page.get_by_role("link", name="Parse").click()
    expect(page.locator("#parse-trees .footnote")).to_contain_text("untrained model not run")

    go(page, "/?probe=nothing")
    expect(page.locator(".note.error")).to_contain_text("There is no probe 'nothing'")
    with refused(page, 404, "GET /nowhere"):
        page.goto("/nowhere")
    expect(page.locator(".note.error")).to_contain_text("no page")
    page.goto("/api/v1/docs")
    expect(page.get_by_text("The labelled tree of each sentence")).to_be_visible()


def test_the_methods_page_shows_the_bundled_study_and_follows_its_controls(page, site):
    study = httpx.get(f"{site}/api/v1/probes/roberta-base/baselines", trust_env=False, timeout=60).json()
    page.goto("/methods")
    [iou] = [row for row in study["rows"] if row["method"] == "iou"]
    expect(page.get_by_role("row", name="IoU").first).to_contain_text(f"{iou['uas']:.1f}")
    expect(page.locator(".badge")).to_have_text([claim["verdict"] for claim in study["claims"]])
    expect(page.locator("#methods-budget .scatterlayer .trace")).to_have_count(5)
    expect(page.locator("#methods-direction .point")).to_have_count(2 * len(study["direction"]["points"]))
    page.get_by_role("radio", name="IoU").click()
    choose(page, "methods-label", "det")
    expect(page.locator("#methods-agreement-caption")).to_contain_text("For det")
    reload_at(page, "baseline=iou", "label=det")
    expect(page.locator("#methods-importance .hm image")).to_be_visible()
    expected = next(x for x in study["importances"] if x["method"] == "iou")["values"][study["classes"].index("det")]
    np.testing.assert_allclose(plotted(page, "methods-importance", "data[0].z.map(row => [...row])"), expected)
    of_mi, of_iou = (exported_settings(page, f"methods-{chart}") for chart in ("mi", "importance"))
    assert (of_mi["measure"], of_mi["label"], of_iou["baseline"]) == ("binary", "det", "iou")
    assert of_mi.keys() == {"orientation", "measure", "label", "pieces", "scores", "subtypes", "seed", "source"}
    assert f"{study['train']['sentences']:,}" in of_mi["source"]
    assert not re.search("budget|fitted on", of_mi["source"])  # the study's budget and the probe's fit made no map
    go(page, "/methods?probe=bare")
    expect(page.get_by_text("Run it in the Workbench")).to_be_visible()


def test_the_controls_page_ranks_again_as_controls_and_their_weight_change(page):
    study = Probe.load("roberta-base").control_study()

    def assert_ranked(controls, weight):
        order = study.ranking("obj", controls, weight).probes[2].order
        expect(page.locator("#controls-ranking a")).to_have_text([f"{at // 12}.{at % 12}" for at in order[:10]])

    page.goto("/controls?relation=obj")
    page.get_by_role("radio", name="Leave one out", exact=True).click()
    assert_ranked(["rws", "rlm"], 1)
    page.get_by_role("checkbox", name="Label matching").click()
    set_slider(page, "controls-weight", 2)
    assert_ranked(["rws"], 2)
    reload_at(page, "controls=rws", "weight=2")
    assert_ranked(["rws"], 2)
    settings = exported_settings(page, "controls-map")
    assert (settings["controls"], settings["weight"]) == ("rws", "2")
    assert "weight" not in settings["source"]
    page.get_by_role("checkbox", name="Word substitution").click()
    assert_ranked([], 2)
    expect(page.locator("#controls-ranking th")).to_have_text(["Head", "Score"])
    expect(page.locator("#controls-held-out th")).to_have_text(["Set", "No control task"])
    expect(page.locator("#controls-scatter")).to_be_hidden()
    for chart in ("map", "agreement", "slices"):
        expect(page.locator(f"#controls-{chart} .hm image")).to_be_visible()
    expect(page.locator("#controls-overlap .legendtext")).to_have_count(5)
    assert "weight" not in exported_settings(page, "controls-map")

    choose(page, "controls-relation", "nsubj")
    pairs = [(x.words, x.governor, x.dependent) for x in study.samples if x.relation == "nsubj"]
    assert len(set(pairs)) < len(pairs)  # the random rule hit the true dependent
    expect(page.locator("#controls-samples .footnote")).to_contain_text("nsubj")
    expect(page.locator("#controls-samples mark.governor")).to_have_count(len(set(pairs)))


def test_the_papers_settings_redraw_the_tree_and_a_masked_word_moves_others(page, real_probe):
    text, probe = "The old baker sold fresh bread in the village.", real_probe()

    def assert_drawn(**settings):
        words = probe.parse(text, pooling="ipbp-mixed", **settings).sentences[0].words
        expect(page.locator(".tree .arc text")).to_contain_text([word.deprel for word in words])
        return words

    page.goto(f"/parse?text={text}")
    expect(page.locator("#parse-paper")).to_be_hidden()
    page.get_by_role("radio", name="Paper’s, mixed").click()
    before = assert_drawn()
    set_slider(page, "parse-budget", 1500)
    set_slider(page, "parse-alpha", 0.1)
    page.get_by_role("radio", name="Governor is the query").click()
    expect(page.locator(".tree figcaption")).to_contain_text("budget 1500 · alpha 0.1 · orientation transposed")
    choose(page, "parse-mask", "4 sold")
    moves = np.mean(probe.mask([word.form for word in before], 4).attention, (0, 1))
    most = max((at for at in range(10) if at != 3), key=moves.__getitem__)
    expect(page.locator("#parse-movers td").first).to_have_text(f"{most + 1} {before[most].form}")
    reload_at(page, "mask=4")
    assert assert_drawn(budget=1500, alpha=0.1, orientation="transposed") != before
    expect(page.locator("#parse-mask-caption")).to_contain_text("sold becomes <mask>")
