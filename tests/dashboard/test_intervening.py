"""Cutting an arc and switching heads off on the Parse page."""

import math
import re

import pytest
from playwright.sync_api import expect

from ipbp_dashboard.pages.parse.figures import change_chart
from tests.dashboard.actions import choose, go, plotted, reload_at, saved, type_text
from tests.dashboard.conftest import MARKUP
from tests.dashboard.exported import table
from tests.dashboard.visits import unreachable
from tests.servers import WORDS, post, serving, until

TEXT = " ".join(WORDS)


@pytest.fixture(scope="module")
def server(causal_home):
    with serving(causal_home, preload=False) as started:
        yield started


@pytest.fixture(scope="module")
def site(server):
    return server.address


def runs_the_model(request):
    body = request.post_data or ""
    return "parse-outcome" in body and '"words":[' in body


def assert_shown(page, server, title, probe="causal", **change):
    words = post(server.api, "/intervene", probe=probe, words=WORDS, **change).json()["words"]
    expect(page.locator("#parse-outcome h3")).to_contain_text(title)
    expect(page.locator("#parse-changes .xtick text")).to_have_text(WORDS)
    changes = [word["after"] - word["before"] for word in words]
    assert any(changes)
    assert plotted(page, "parse-changes", "[...data[2].y]") == pytest.approx(changes, abs=1e-5)


def test_the_chart_has_a_row_for_each_word_and_keeps_text_as_text():
    words = [
        {"form": MARKUP, "before": math.log(0.5), "after": math.log(0.25)},
        {"form": MARKUP, "before": math.log(0.1), "after": math.log(0.1)},
    ]
    figure = change_chart(words)
    assert table(figure, "word_id", "word") == [(1, MARKUP), (2, MARKUP)]
    assert table(figure, "probability_before", "probability_after", "change_in_nats") == [
        pytest.approx((0.5, 0.25, -0.69315)),
        pytest.approx((0.1, 0.1, 0)),
    ]
    assert figure.layout.xaxis.ticktext == ("&lt;b&gt;x&lt;/b&gt;",) * 2


def test_an_arc_is_cut_and_heads_are_switched_off_and_both_are_undone(page, server):
    parse = post(server.api, "/parse", probe="causal", words=WORDS, orientation="visible").json()
    cut = [[1, parse["sentences"][0]["words"][0]["head"]]]
    page.goto(f"/parse?probe=causal&text={TEXT}&word=1&of=joint&layer=0&head=1")
    page.get_by_role("button", name="Cut it in all heads").press("Enter")
    assert_shown(page, server, "is cut in all heads.", cut=cut)
    expect(page.locator("#parse-outcome")).to_contain_text("from the words before it")
    page.get_by_role("button", name="Cut it in head 0.1").click()
    assert_shown(page, server, "is cut in head 0.1.", cut=cut, heads=[[0, 1]])
    choose(page, "parse-layer", "1")
    page.get_by_role("button", name="Switch head 1.1 off").click()
    choose(page, "parse-off", "0.3")
    reload_at(page, "cut=1", "cut_in=0.1", "off=1.1%2C0.3")
    both = {"cut": cut, "heads": [[0, 1]], "off": [[1, 1], [0, 3]]}
    assert_shown(page, server, "is cut in head 0.1. Heads 1.1 and 0.3 are off.", **both)
    assert b"change_in_nats" in saved(page, page.locator("#parse-outcome").get_by_role("button", name="CSV"))

    page.get_by_role("button", name="Undo the cut").click()
    assert_shown(page, server, re.compile("^Heads 1.1 and 0.3"), off=both["off"])
    page.get_by_role("button", name="Switch all back on").click()
    expect(page.locator("#parse-outcome")).to_be_empty()
    expect(page).not_to_have_url(re.compile("cut|off"))


def test_a_cut_that_can_change_nothing_says_why_and_a_click_makes_the_one_that_can(page, server):
    last = len(WORDS)
    page.goto(f"/parse?probe=causal&text={TEXT}&cut=2&cut_from={last}")
    expect(page.locator("#parse-outcome .note").first).to_contain_text("cannot change any prediction")
    page.get_by_role("button", name="instead").click()
    expect(page).to_have_url(re.compile(f"cut={last - 1}&cut_from=2"))
    expect(page.get_by_role("button", name="instead")).to_have_count(0)
    assert_shown(page, server, "is cut in all heads.", cut=[[last - 1, 2]])


def test_it_runs_once_when_asked_and_never_for_another_sentence(page):
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.goto(f"/parse?probe=causal&text={TEXT}&layer=0&head=1")
    page.get_by_role("button", name="Switch head 0.1 off").dblclick(delay=80)
    expect(page.locator("#parse-outcome h3")).to_have_text("Head 0.1 is off.")
    page.get_by_role("radio", name="Spanning tree").click()
    expect(page.locator(".tree h2")).to_contain_text("Spanning")
    expect(page.locator("#parse-outcome h3")).to_be_visible()
    type_text(page, "a hen saw a fox", ["a", "hen", "saw", "a", "fox"])
    expect(page.locator("#parse-outcome")).to_be_empty()
    expect(page).to_have_url(re.compile(r"head=1&split=auto&text=a\+hen"))
    assert sum(map(runs_the_model, requests)) == 1


def test_a_change_is_dropped_with_its_sentence_or_probe_and_an_encoder_predicts_masked_words_if_it_can(page, server):
    page.goto("/parse?probe=causal&split=spaces&off=0.1,9.9,x&text=the fox saw the hen%0Aa hen saw a fox")
    expect(page.locator("#parse-outcome h3")).to_have_text("Head 0.1 is off.")
    page.locator('.tree[data-sentence="1"] .arc[data-word="1"]').press("Enter")
    expect(page.locator("#parse-outcome")).to_be_empty()
    page.get_by_role("button", name="Cut it in all heads").click()
    expect(page.locator("#parse-changes .xtick text")).to_have_text(["a", "hen", "saw", "a", "fox"])
    expect(page).to_have_url(re.compile("cut=1"))
    choose(page, "probe-choice", "masked")
    expect(page.locator(".provenance")).to_contain_text("bert")
    expect(page.locator("#parse-intervening")).to_be_visible()
    expect(page).not_to_have_url(re.compile("cut"))
    expect(page.locator("#parse-outcome")).to_be_empty()

    go(page, f"/parse?probe=masked&text={TEXT}&off=1.2")
    assert_shown(page, server, "Head 1.2 is off.", "masked", off=[[1, 2]])
    expect(page.locator("#parse-outcome")).to_contain_text("while it is masked")
    go(page, f"/parse?probe=headless&text={TEXT}&off=1.2")
    expect(page.locator("#parse-outcome")).to_contain_text("has no language-model head")
    expect(page.locator(".tree")).to_have_count(1)


def test_a_slow_run_shows_that_it_is_running_and_a_lost_one_is_tried_again(page):
    page.goto(f"/parse?probe=causal&text={TEXT}&layer=0&head=1&off=1.2")
    expect(page.locator("#parse-outcome h3")).to_have_text("Head 1.2 is off.")
    held = []
    page.route(
        re.compile("_dash-update-component"),
        lambda route: held.append(route) if runs_the_model(route.request) else route.continue_(),
    )
    button = page.get_by_role("button", name="Switch head 0.1 off")
    button.click()
    expect(page.get_by_text("Running the changed model")).to_be_visible()
    expect(page.locator("#parse-changes")).to_have_count(0)
    until(lambda: page.wait_for_timeout(50) or held)  # routes are handled only while the page is waited on
    [request] = held
    with unreachable(page):
        request.abort()
        expect(page.locator("#failure")).to_contain_text("does not answer")
    page.unroute_all()
    expect(page.locator("#parse-outcome h3")).to_have_text("Heads 1.2 and 0.1 are off.")
