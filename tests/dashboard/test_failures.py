"""What is shown is what was used: when a number is bad, and when the server stops."""

import re
import shutil
from contextlib import ExitStack
from importlib.resources import files

from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_dashboard.app import create_dashboard
from ipbp_dashboard.shell.navigation import PAGES
from tests.dashboard.actions import saved, set_slider, settle
from tests.dashboard.visits import refused, unreachable, visiting
from tests.servers import serving, until

CALLBACK = "POST /_dash-update-component"


def test_bad_numbers_and_a_stopped_server_mark_the_results_until_they_are_mended(browser, tmp_path):
    study = Probe.load("roberta-base").control_study()

    def assert_ranked(weight):
        ranking = study.ranking("obj", ["rws", "rlm"], weight).probes[0]
        scores = [f"{ranking.scores[at]:z.1f}".replace("-", "−") for at in ranking.order[:10]]
        expect(page.locator("#controls-ranking b")).to_have_text(scores)
        expect(page.locator("#controls-weight")).to_have_value(str(weight))
        expect(page).to_have_url(re.compile(f"weight={weight}(&|$)"))
        expect(page.locator("[data-stale], .note.error")).to_have_count(0)

    with ExitStack() as visit:
        with serving(tmp_path, preload=False) as server:
            page = visit.enter_context(visiting(browser, server.address))
            feedback = page.locator("#controls-weight-feedback")
            with refused(page, 422, CALLBACK):
                page.goto("/controls?relation=obj&weight=-1")
            expect(feedback).to_have_text("Lambda, their weight is “-1”. Give a number from 0 to 100.")
            for weight in (0.75, 5):  # one lies between the track's steps, and the other past its end
                set_slider(page, "controls-weight", weight)
                assert_ranked(weight)
            for typed, said in (("101", "is “101”"), ("", "is empty")):
                with refused(page, 422, CALLBACK):
                    set_slider(page, "controls-weight", typed)
                expect(feedback).to_contain_text(said)
                expect(page.locator("#controls-ranking table")).to_have_css("opacity", "0.35")
                expect(page.locator("#controls-map + .exports")).to_be_hidden()
            page.locator("#controls-weight-track").press("ArrowLeft")
            assert_ranked(2.9)

        with unreachable(page):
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


def test_a_page_that_is_still_loading_leaves_no_error_when_its_subject_is_deleted(browser, tmp_path):
    """The page's callbacks are kept on their way until the sweep is gone, as they may be on a busy machine."""
    shutil.copytree(files("ipbp_core") / "bundled_sweeps" / "distilgpt2-shuffled-words", tmp_path / "sweeps" / "mine")
    with serving(tmp_path, preload=False) as server, visiting(browser, server.address) as page:
        page.goto("/training?sweep=mine")
        settle(page)
        held = []

        def hold(route):
            return held.append(route) if '"value":"mine"' in route.request.post_data else route.fallback()

        page.route(re.compile("_dash-update-component"), hold)
        page.get_by_role("radio", name="Beyond position").click()
        until(lambda: page.wait_for_timeout(50) or held)  # routes are handled only while the page is waited on
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete mine").click()
        expect(page).not_to_have_url(re.compile("sweep=mine"))
        for route in held:
            route.fallback()
        expect(page.locator("#training-sweep")).to_have_text("distilgpt2-shuffled-words")
        settle(page)


def test_only_the_pages_and_their_assets_are_found():
    dashboard = create_dashboard("http://127.0.0.1:1/api/v1").server.test_client()
    for path in (*PAGES, "/parse/", "/assets/logo.svg", "/_dash-layout"):
        assert dashboard.get(path).status_code == 200, path
    for method, path in (("GET", "/models"), ("POST", "/v1/jobs"), ("GET", "/parse/more"), ("GET", "/_dash-other")):
        answer = dashboard.open(path, method=method, headers={"Accept": "*/*"})
        assert (answer.status_code, "/api/v1" in answer.json["error"]["message"]) == (404, True), path
    assert dashboard.get("/assets/other.js").status_code == 404
