"""The user's sentence is never lost, and the Parse page's panels stay with the sentence that they are about."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.dashboard.actions import choose, type_text
from tests.servers import serving

CALLBACKS = re.compile("_dash-update-component")
LINES = ["the fox saw the hen", "a hen saw a fox", *["the hen saw the old fox"] * 6]


@pytest.fixture(scope="module")
def site(probe, home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentence")
    shutil.copytree(home / "probes" / "tiny", folder / "probes" / "tiny")
    with serving(folder, preload=False) as server:
        yield server.address


@contextmanager
def parses_held(page):
    """No parse is answered within the block, as when the model is loading."""
    held = []

    def hold(route):
        if "parse-result.data" in route.request.post_data_json["output"]:
            held.append(route)
        else:
            route.fallback()

    page.route(CALLBACKS, hold)
    yield
    for route in held:
        route.fallback()
    page.unroute(CALLBACKS, hold)


def visit(page, path):
    page.evaluate("address => ipbp.go(address)", f"{path}?probe=tiny")


def test_the_sentence_follows_its_user_and_outlasts_a_reload_and_back(page):
    box = page.locator("#parse-text")
    with parses_held(page):
        page.goto("/parse?probe=tiny&text=the fox")
        box.fill("the hen saw")
        page.reload()
        expect(box).to_have_value("the hen saw")
        page.get_by_role("radio", name="By lines").click()
        expect(page).to_have_url(re.compile(r"split=lines&text=the\+hen\+saw$"))
    expect(page.locator(".tree .form")).to_have_text(["the", "hen", "saw"])

    text = "the fox saw the hen\na hen saw" + " " * 9000 + "a fox"
    type_text(page, text, text.split())
    assert "text=" not in page.url
    visit(page, "/")
    page.get_by_text("See this head on a sentence").click()
    expect(box).to_have_value(text)
    expect(page.get_by_role("radio", name="By lines")).to_be_checked()

    page.locator(".tree").last.locator('.arc[data-word="2"]').click()
    expect(page.locator("#parse-scores .ytick text")).to_have_text(LINES[1].split())
    page.locator("#parse-scores-title a").click()
    expect(page.locator("#head-text")).to_have_value(LINES[1])
    visit(page, "/compare")  # the link to one sentence did not replace the whole text
    expect(page.locator("#compare-text")).to_have_value(LINES[0])
    page.locator("#compare-text").fill("a fox")
    page.evaluate("history.go(-2)")
    expect(box).to_have_value(text)
    visit(page, "/head")
    expect(page.locator("#head-text")).to_have_value("a fox")


def test_the_split_the_mask_and_the_panels_belong_to_their_own_sentence(page):
    box = page.locator("#parse-text")
    page.goto("/parse?probe=tiny&text=the fox")
    expect(page.locator(".tree .form")).to_have_count(2)
    with parses_held(page):
        box.fill("a hen, a fox!")
        page.get_by_role("button", name="Edit the word boundaries").click()
        expect(page.locator("#parse-edit")).to_contain_text("Waiting")
        expect(box).to_have_value("a hen, a fox!")
    expect(box).to_have_value("a hen , a fox !")

    type_text(page, "\n".join(LINES), " ".join(LINES).split())
    assert box.evaluate("box => box.scrollHeight <= box.clientHeight")
    choose(page, "parse-mask", "2 fox")
    page.locator(".tree").first.locator('.arc[data-word="1"]').click()
    expect(page.locator("#parse-arc-title")).to_contain_text(": the depends on")
    expect(page.locator("#parse-mask-caption")).to_contain_text("fox becomes")

    second = page.locator('.tree[data-sentence="1"]')
    arc = second.locator('.arc[data-word="2"]')
    arc.focus()
    before = second.bounding_box()
    arc.press("Enter")
    expect(page.locator("#parse-arc-title")).to_contain_text(": hen depends on")
    expect(page.locator("#parse-mask-caption")).to_contain_text("Hide one word")
    expect(arc).to_be_focused()
    after = second.bounding_box()
    assert after["y"] == pytest.approx(before["y"], abs=2)
    assert 0 < page.locator("#parse-detail").bounding_box()["y"] - after["y"] - after["height"] < 200
    expect(page.locator(".tree .form")).to_have_text(" ".join(LINES).split())
