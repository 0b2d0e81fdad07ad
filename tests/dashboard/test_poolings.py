"""Each page follows the probe's own pooling, and does without what an older probe or a few heads cannot give."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_core.names import DOUBTFUL_BELOW
from tests import grammar
from tests.dashboard.actions import choose, exported_table, go, saved, set_slider
from tests.servers import serving
from tests.stored import write_older_probe

TEXT = "her quiet owl near a baker the found hen painted ."


@pytest.fixture(scope="module")
def probes(probe, home, tiny_bert, tmp_path_factory):
    """`older` has no refined pooling and no tags, and `small` has no temperature."""
    folder = tmp_path_factory.mktemp("poolings") / "probes"
    shutil.copytree(home / "probes" / "tiny", folder / "tiny")
    write_older_probe(folder / "older")
    Probe.fit(grammar.sentences(12), tiny_bert, controls=False).save(folder / "small")
    return folder


@pytest.fixture(scope="module")
def site(probes):
    with serving(probes.parent, preload=False) as server:
        yield server.address


def assert_drawn(page, parse):
    """The page's only tree is this one, in its drawing and in its export."""
    expect(page.locator(".tree h2")).to_have_text(re.compile(f"^{parse.pooling} pooling", re.IGNORECASE))
    words = parse.sentences[0].words
    expect(page.locator(".tree .tag")).to_have_text([word.upos for word in words if word.upos])
    labels = [f"{word.deprel}:{word.subtype}" if word.subtype else word.deprel for word in words]
    expect(page.locator(".tree .arc text")).to_have_text(labels)
    chances = [word.probability if word.label_probability is None else word.label_probability for word in words]
    dashed = page.locator(".tree .stroke").evaluate_all("all => all.map(x => x.hasAttribute('stroke-dasharray'))")
    assert dashed == [chance is not None and chance < DOUBTFUL_BELOW for chance in chances]
    assert saved(page, page.get_by_label("Save this tree as CoNLL-U")).decode() == parse.to_conllu()
    assert saved(page, page.get_by_label("Save this tree as LaTeX")).decode() == parse.to_latex()


def test_parse_opens_on_what_python_gives_and_a_default_is_not_carried_to_another_probe(page, probes):
    new, older = (Probe.load(probes / name) for name in ("tiny", "older"))
    page.goto(f"/parse?probe=older&text={TEXT}")
    assert_drawn(page, older.parse(TEXT))
    expect(page.locator(".tree .legend")).to_contain_text("that its governor is right")
    expect(page.get_by_role("radio", name="Refined")).to_have_count(0)
    expect(page.get_by_text("so its default is")).to_contain_text("Refit it")
    expect(page).to_have_url(re.compile("pooling=joint"))

    choose(page, "probe-choice", "tiny")
    parse = new.parse(TEXT)
    assert (parse.pooling, "poss" in [word.subtype for word in parse.sentences[0].words]) == ("refined", True)
    assert_drawn(page, parse)
    expect(page.locator(".tree .legend")).to_contain_text(f"are both right. Below {DOUBTFUL_BELOW}")
    page.locator('.tree .arc[data-word="2"]').press("Enter")
    word = parse.sentences[0].words[1]
    caption = page.locator("#parse-arc-caption")
    expect(caption).to_contain_text(f"{word.probability:.2f} for this governor, and {word.label_probability:.2f} with")
    expect(page.locator("#parse-alone")).to_contain_text("Under refined pooling")
    page.get_by_role("radio", name="Joint").check()
    expect(page.locator("#parse-alone")).to_contain_text("Under joint pooling")
    expect(page.locator(".tree .arc.chosen")).to_have_attribute("data-word", "2")

    page.get_by_role("checkbox", name="All poolings").check()
    expect(page.locator(".tree h2")).to_contain_text(["Refined", "Joint", "Paper’s"])
    first, *others = (new.parse(TEXT, pooling=x).sentences[0].words for x in ("refined", "joint", "ipbp"))
    differing = [
        {x.id for x, y in zip(own, first, strict=True) if (x.head, x.deprel) != (y.head, y.deprel)} for own in others
    ]
    for at, expected in enumerate([set.union(*differing), *differing]):
        expect(page.locator(".tree").nth(at).locator(".arc.differs")).to_have_count(len(expected))
    expect(page.locator(".tree .legend")).to_have_count(1)

    go(page, f"/parse?probe=older&pooling=refined&text={TEXT}")
    expect(page.locator("#address-remarks")).to_contain_text("opened on “Joint”")


def test_a_tree_with_no_probabilities_says_why_and_its_arcs_are_still_explained(page, probes):
    page.goto(f"/parse?probe=tiny&read=1&word=2&text={TEXT}")
    assert_drawn(page, Probe.load(probes / "tiny").parse(TEXT, layers="1"))
    messages, caption = page.locator("#parse-messages"), page.locator("#parse-arc-caption")
    expect(messages).to_contain_text("the heads that you picked are read with joint pooling")
    expect(messages).to_contain_text("there are no probabilities")
    expect(caption).to_contain_text("has no probability")
    expect(page.locator("#parse-effects .bars .point").first).to_be_visible()
    expect(page.locator(".tree .legend")).to_have_count(0)

    go(page, f"/parse?probe=tiny&pooling=ipbp&word=2&text={TEXT}")
    expect(caption).to_contain_text("for this governor")
    set_slider(page, "parse-budget", 3)
    expect(messages).to_contain_text("under these there are no probabilities")
    expect(caption).to_contain_text("has no probability")


def test_accuracy_has_each_step_beside_its_control_and_the_figures_that_a_probe_has(page, probe):
    page.goto("/accuracy?probe=tiny")
    expect(page.locator("#accuracy-body h2").first).to_contain_text("Refined pooling")
    find = probe.record.held_out.find
    expected = [find(x, "eisner", c).uas for c in (None, "random-weights") for x in ("ipbp", "joint", "refined")]
    expect(page.locator("#accuracy-steps .point")).to_have_count(6)
    assert exported_table(page, "accuracy-steps")["uas"].tolist() == expected
    gains = [f"{expected[at] - expected[at - 1]:+z.1f}".replace("-", "−") for at in (2, 5)]
    expect(page.locator("#accuracy-refining")).to_contain_text("by {} points, and by {} for".format(*gains))
    expect(page.locator(".card:has(#accuracy-steps)")).to_contain_text("adds a logistic regression")
    score = find("refined", "eisner")
    figures = [score.doubtful, score.errors_doubted, score.upos, score.subtypes]
    expect(page.locator("#accuracy-doubts b")).to_have_text([f"{x:.1f}%" for x in figures if x is not None])
    expect(page.locator(".card:has(#accuracy-reliability)")).to_contain_text(f"{score.labelled_calibration_error:.3f}")

    choose(page, "probe-choice", "older")
    expect(page.locator("#accuracy-body h2").first).to_contain_text("Joint pooling")
    expect(page.locator("#accuracy-steps .ytick")).to_have_text(["Paper’s pooling", "Joint pooling"])
    expect(page.locator("#accuracy-doubts, #accuracy-refining, #address-remarks .note")).to_have_count(0)
    choose(page, "probe-choice", "small")
    expect(page.locator("#accuracy-body h2").first).to_contain_text("Refined pooling")
    expect(page.locator("#accuracy-details")).to_contain_text("so there are no probabilities")
    expect(page.locator("#accuracy-refining")).to_contain_text("untrained model was not scored")


def test_compare_reads_all_probes_under_the_best_pooling_that_they_share(page):
    page.goto(f"/compare?probe=tiny&other=older&text={TEXT}")
    expect(page.locator(".tree h2")).to_have_text(["tiny · joint pooling", "older · joint pooling"])
    expect(page.locator("#compare-answer")).to_contain_text("there is no refined one in older")
    expect(page.locator(".tree .legend")).to_have_count(2)  # their numbers mean different things
    go(page, f"/compare?probe=tiny&other=small&text={TEXT}")
    expect(page.locator(".tree h2")).to_have_text(["tiny · refined pooling", "small · refined pooling"])
