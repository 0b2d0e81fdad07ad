"""What holds for every page in the table of pages."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ipbp_dashboard.shell.navigation import PAGES, QUESTIONS
from tests.dashboard.actions import choose

pytestmark = [pytest.mark.browser, pytest.mark.real_model]
AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
INTERNAL_NAMES = re.compile(r"\b(?:ipbp's|ipbp-mixed|rws|rlm|rand|NaN|False|True|undefined|p = 0\.000)\b|\w=\w")
SERIOUS_FINDINGS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""


def settle(page):
    """Wait until the page has drawn all that it asked for."""
    expect(page.locator("h1")).to_be_visible()
    page.wait_for_function("""() => {
        const plots = [...document.querySelectorAll(".dash-graph")];
        const drawn = plots.every((plot) => !plot.checkVisibility() || plot.querySelector(".main-svg"));
        const waiting = [...document.querySelectorAll(".note.waiting")].some((note) => note.checkVisibility());
        const idle = drawn && !waiting && !document.querySelector("[data-dash-is-loading]");
        window.idleFrames = idle ? (window.idleFrames ?? 0) + 1 : 0;
        return idleFrames > 5 && delete window.idleFrames;
    }""")


def test_every_page_has_a_title_and_no_serious_fault_of_accessibility(page):
    if not AXE.exists():
        pytest.skip("axe-core is not installed. Run `npm ci`.")
    page.goto("/nowhere")
    expect(page.locator("nav .question > span")).to_have_text(list(QUESTIONS))
    page.evaluate(AXE.read_text())
    findings = {}
    for path, entry in PAGES.items():
        page.evaluate("address => ipbp.go(address)", path)
        expect(page).to_have_title(f"{entry.title} · roberta-base · IPBP")
        expect(page.locator("nav [aria-current]")).to_have_text(PAGES[entry.tab].title)
        settle(page)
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


def test_the_probe_label_and_head_follow_the_user_and_an_unknown_one_is_said(page):
    def tab(title):
        return page.locator("nav").get_by_role("link", name=title, exact=True)

    page.goto("/controls?probe=bert-base-uncased")
    expect(page).to_have_url(re.compile("relation=nsubj"))
    expect(tab("Heads")).to_have_attribute("href", "/?probe=bert-base-uncased")  # a default is not a choice
    choose(page, "controls-relation", "coref")
    expect(tab("Heads")).to_have_attribute("href", "/?probe=bert-base-uncased&label=coref")
    tab("Heads").click()
    expect(page.locator("#address-remarks")).to_contain_text("no label “coref”, so it opened on “obj”")
    choose(page, "heads-label", "advmod")
    choose(page, "heads-layer", "2")
    choose(page, "heads-head", "3")
    expect(tab("Parse")).to_have_attribute("href", "/parse?probe=bert-base-uncased&layer=2&head=3")
    tab("Depth").click()  # it has no label and no head, and forgets neither
    expect(page).to_have_title(re.compile("^Depth"))
    tab("Controls").click()
    expect(page.locator("#controls-relation")).to_have_text("advmod")
    expect(page).to_have_url(re.compile("relation=advmod"))
    expect(tab("Use")).to_have_attribute("href", "/use?probe=bert-base-uncased&label=advmod&layer=2&head=3")
    choose(page, "probe-choice", "roberta-base")  # whose head 2.3 is another head
    expect(tab("Use")).to_have_attribute("href", "/use?probe=roberta-base&label=advmod")
