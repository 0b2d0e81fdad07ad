"""Stepping through a sentence on the Parse page."""

import pytest
from playwright.sync_api import expect

from tests.servers import post, serving

TEXT = "the old fox saw a hen."
FORMS = ["the", "old", "fox", "saw", "a", "hen", "."]


@pytest.fixture(scope="module")
def server(reading_home):
    with serving(reading_home, preload=False) as started:
        yield started


@pytest.fixture(scope="module")
def site(server):
    return server.address


def exported(page, name):
    with page.expect_download() as download:
        page.locator(".stepping").get_by_role("button", name=name, exact=True).click()
    return download.value.path().read_bytes()


def test_the_keys_and_the_slider_step_and_the_address_and_exports_follow(page, server):
    words = page.locator("#step-picture .read")
    page.goto(f"/parse?probe=reader&text={TEXT}")
    expect(words).to_have_text(FORMS)
    for _ in range(5):
        page.keyboard.press("ArrowLeft")
    expect(words).to_have_text(FORMS[:2])
    expect(page.locator("#step-picture .waits")).to_have_count(2)
    page.get_by_label("Words read").press("ArrowRight")
    expect(words).to_have_text(FORMS[:3])
    page.reload()
    expect(words).to_have_text(FORMS[:3])
    assert "step=3" in page.url

    def asked(query):
        return post(server.api, f"/read?{query}", probe="reader", text=TEXT).content

    assert exported(page, "SVG") == asked("format=svg&step=3")
    assert exported(page, "All steps") == asked("format=svg")
    assert exported(page, "CSV") == b"\xef\xbb\xbf" + asked("format=csv")
    assert exported(page, "PNG").startswith(b"\x89PNG")

    page.locator("#parse-text").press("ArrowLeft")
    expect(words).to_have_text(FORMS[:3])
    page.locator("#parse-text").fill("A <b> ran far.\n\nThe owl slept.")
    expect(words.last).to_have_text(".")
    assert "step=" not in page.url
    page.locator('.tree[data-sentence="1"] .arc').first.click()
    expect(words).to_have_text(["The", "owl", "slept", "."])


def test_a_probe_without_the_study_shows_surprisal_and_the_way_to_trees(page):
    page.goto(f"/parse?probe=plain&step=2&text={TEXT}")
    expect(page.locator("#step-picture .surprisal")).to_have_count(2)
    page.get_by_role("link", name="Add it in the Workbench").click()
    expect(page.get_by_role("radio", name="Word by word")).to_be_checked()
