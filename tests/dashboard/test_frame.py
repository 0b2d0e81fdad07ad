"""What holds for every page in the table of pages."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_dashboard.shell.navigation import PAGES, TABS
from tests.dashboard.actions import choose, go, settle
from tests.dashboard.visits import refused

pytestmark = pytest.mark.real_model
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
INTERNAL_NAMES = re.compile(r"\b(?:ipbp's|ipbp-mixed|rws|rlm|rand|NaN|False|True|undefined|p = 0\.000)\b|\w=\w")
SERIOUS_FINDINGS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""
PLACES = """[...document.querySelectorAll("main :is(.card, .chart, .nsewdrag)")]
    .map(part => part.getBoundingClientRect().toJSON())"""
NOTE_FIRST_PLACES = f"""new MutationObserver(() => {{
    const shown = document.querySelector("main:not([aria-busy])");
    if (shown) shown.firstPlaces ??= {PLACES};
}}).observe(document, {{ subtree: true, childList: true, attributeFilter: ["aria-busy"] }})"""


def assert_unmoved(page, path):
    settle(page)
    page.wait_for_function("!document.querySelector('[data-dash-is-loading]')")
    assert page.evaluate("document.querySelector('main').firstPlaces") == page.evaluate(PLACES) != [], path


def test_every_page_has_a_title_stays_in_place_and_has_no_serious_fault_of_accessibility(page):
    if not AXE.exists():
        pytest.skip("axe-core is not installed. Run `npm ci`.")
    page.add_init_script(NOTE_FIRST_PLACES)
    with refused(page, 404, "GET /nowhere"):
        page.goto("/nowhere")
    expect(page.locator("nav a")).to_have_text(list(TABS))
    assert len({each.bounding_box()["y"] for each in page.locator("nav a").all()}) == 1  # the tabs fit in one row
    page.evaluate(AXE.read_text())
    findings = {}
    for path, entry in PAGES.items():
        go(page, path)
        expect(page).to_have_title(f"{entry.title} · roberta-base · IPBP")
        expect(page.locator(".tabs [aria-current]")).to_have_text([x for x, own in TABS.items() if entry in own])
        expect(page.locator(".note.waiting:visible")).to_have_count(0)
        settle(page)
        if path not in ("/parse", "/head", "/compare"):  # these are shown before the model has answered
            assert_unmoved(page, path)
        expect(page.locator(".note.error, #address-remarks .note")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert not INTERNAL_NAMES.findall(page.locator("main").inner_text()), path
        expect(page.get_by_role("group", name="Probe", exact=True)).to_have_count(1)
        if found := page.evaluate(SERIOUS_FINDINGS):
            findings[path] = found
    assert findings == {}
    page.locator("header .term").focus()
    page.keyboard.press("Tab")
    expect(page.locator("#probe-choice")).to_be_focused()


@pytest.mark.parametrize("path", ["/", "/workbench"])
def test_a_page_does_not_move_either_while_the_code_of_its_charts_and_menus_is_fetched(page, path):
    page.add_init_script(NOTE_FIRST_PLACES)
    page.goto(path)
    assert_unmoved(page, path)


def test_the_probe_label_and_head_follow_the_user_and_an_unknown_one_is_said(page):
    def tab(title):
        return page.locator("nav").get_by_role("link", name=title, exact=True).first

    page.goto("/controls?probe=bert-base-uncased")
    expect(page).to_have_url(re.compile("relation=nsubj"))
    expect(tab("Heads")).to_have_attribute("href", "/?probe=bert-base-uncased")  # a default is not a choice
    choose(page, "controls-relation", "coref")
    expect(tab("Heads")).to_have_attribute("href", "/?probe=bert-base-uncased&label=coref")
    tab("Heads").click()
    expect(page.locator("#heads-label")).to_have_text("obj")
    expect(page.locator("#address-remarks")).to_be_empty()
    go(page, "/?probe=bert-base-uncased&label=coref")
    expect(page.locator("#address-remarks")).to_contain_text("no label “coref”, so it opened on “obj”")
    choose(page, "heads-label", "advmod")
    choose(page, "heads-layer", "2")
    choose(page, "heads-head", "3")
    expect(tab("Parse")).to_have_attribute("href", "/parse?probe=bert-base-uncased&layer=2&head=3")
    page.get_by_role("radio", name="To the dependent").check()
    expect(page).to_have_url(re.compile("orientation=transposed"))
    tab("Papers").click()
    expect(tab("Depth")).to_have_attribute("href", "/depth?probe=bert-base-uncased&orientation=transposed")
    tab("Depth").click()  # it has no label and no head, and forgets neither
    turned = Probe.load("bert-base-uncased").depth(orientation="transposed")
    expect(page.locator("#depth-verdict")).to_have_text(turned.summary)
    expect(tab("Accuracy")).to_have_attribute("href", "/accuracy?probe=bert-base-uncased")
    page.get_by_role("radio", name="Either way").check()
    expect(page).to_have_url(re.compile("orientation=either"))
    tab("Control tasks").click()
    expect(page.locator("#controls-relation")).to_have_text("advmod")
    expect(page).to_have_url(re.compile("relation=advmod"))
    expect(tab("Use")).to_have_attribute("href", "/use?probe=bert-base-uncased&label=advmod&layer=2&head=3")
    choose(page, "probe-choice", "roberta-base")  # whose head 2.3 is another head
    expect(tab("Use")).to_have_attribute("href", "/use?probe=roberta-base&label=advmod")
