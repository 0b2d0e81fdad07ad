"""What is shown is what was used: when a number is bad, and when the server stops."""

import re

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from tests.dashboard.actions import saved, set_slider
from tests.servers import serving

pytestmark = pytest.mark.browser


def test_bad_numbers_and_a_stopped_server_mark_the_results_until_they_are_mended(browser, tmp_path):
    study = Probe.load("roberta-base").control_study()

    def assert_ranked(weight):
        ranking = study.ranking("obj", ["rws", "rlm"], weight).probes[0]
        scores = [f"{ranking.scores[at]:z.1f}".replace("-", "−") for at in ranking.order[:10]]
        expect(page.locator("#controls-ranking b")).to_have_text(scores)
        expect(page.locator("#controls-weight")).to_have_value(str(weight))
        expect(page).to_have_url(re.compile(f"weight={weight}(&|$)"))
        expect(page.locator("[data-stale], .note.error")).to_have_count(0)

    with browser.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        with serving(tmp_path, preload=False) as server:
            page.goto(f"{server.address}/controls?relation=obj&weight=-1")
            feedback = page.locator("#controls-weight-feedback")
            expect(feedback).to_have_text("Lambda, their weight is “-1”. Give a number from 0 to 100.")
            for weight in (0.75, 5):  # one lies between the track's steps, and the other past its end
                set_slider(page, "controls-weight", weight)
                assert_ranked(weight)
            for typed, said in (("101", "is “101”"), ("", "is empty")):
                set_slider(page, "controls-weight", typed)
                expect(feedback).to_contain_text(said)
                expect(page.locator("#controls-ranking table")).to_have_css("opacity", "0.35")
                expect(page.locator("#controls-map + .exports")).to_be_hidden()
            page.locator("#controls-weight-track").press("ArrowLeft")
            assert_ranked(2.9)

        set_slider(page, "controls-weight", 1)
        expect(page.locator("#failure")).to_contain_text("does not answer")
        expect(page.locator("#failure")).to_be_in_viewport()
        expect(page.locator("#controls-ranking table")).to_have_css("opacity", "0.35")
        set_slider(page, "controls-weight", 2)
        page.evaluate("ipbp.request('/health').catch(ipbp.fail)")  # as a download does
        expect(page.locator("#failure")).to_contain_text("this was not done")

        with serving(tmp_path, "--port", server.address.rpartition(":")[2], preload=False):
            assert_ranked(2)
            assert b'"2"' in saved(page, page.locator("#controls-map + .exports").get_by_text("CSV"))
        assert errors == []
