"""Making and scoring minimal pairs, and the patterns of Examples and of a real cut, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe, make_pairs
from ipbp_dashboard.ui.report_card import marked_pair
from ipbp_dashboard.ui.wording import format_nats
from tests.agreement import PLAIN
from tests.dashboard.actions import choose, click_point, click_twice, exported_table, go, reload_at, saved, upload
from tests.dashboard.conftest import MARKUP
from tests.dashboard.visits import refused
from tests.servers import add, serving, start, wait

TREES = PLAIN.replace("baker", MARKUP)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, causal_probe):
    folder = tmp_path_factory.mktemp("pairs")
    (folder / "toy.conllu").write_text(TREES)
    causal_probe.save(folder / "probes" / "causal")
    return folder


@pytest.fixture(scope="module")
def causal(folder):
    return Probe.load(folder / "probes" / "causal")


@pytest.fixture(scope="module")
def server(browser, folder):
    with serving(folder, preload=False) as running:
        add(running.api, TREES, "toy.conllu")
        yield running


@pytest.fixture(scope="module")
def site(server):
    return server.address


def jobs(server, kind):
    return [job for job in server.api.get("/jobs").json()["jobs"] if job["kind"] == kind]


@pytest.mark.parametrize(
    ("good", "bad", "shown"),
    [
        ("The owls nap .", "The owls naps .", ["The owls ", "nap", "*naps", " ."]),
        ("a b", "a a b", ["a ", "b", "*a b", ""]),
        ("猫が魚を食べた。", "猫を魚を食べた。", ["猫", "が", "*を", "魚を食べた。"]),
    ],
)
def test_a_pair_is_shown_by_where_it_differs(good, bad, shown):
    before, one, _, other, after = marked_pair({"good": good, "bad": bad}).children
    assert [before, one.children, other.children, after] == shown


def test_pairs_are_made_scored_and_studied(page, server, folder, causal):
    made = make_pairs(folder / "toy.conllu", agreement="determiner-noun")
    card = causal.score_pairs(made)
    page.goto("/use?probe=causal")
    page.get_by_role("link", name="Pairs", exact=True).click()
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#score-order-message")).to_contain_text("No file is chosen")
    page.get_by_label("Adjective and noun").check()
    expect(page.locator("#make-preview .error")).to_contain_text("amod")
    expect(page.get_by_role("button", name="Score them")).to_be_hidden()
    page.get_by_label("Determiner and noun").check()
    expect(page.locator("#make-preview .verdict")).to_contain_text(made.summary)
    assert saved(page, page.get_by_role("button", name="Save as a file")).decode() == made.to_jsonl()

    click_twice(page, page.get_by_role("button", name="Score them"))
    expect(page.locator("#score-summary")).to_have_text(card.summary)
    [job] = jobs(server, "score")
    reload_at(page, f"job={job['id']}", "agreement=determiner-noun")
    expect(page.locator("#score-result")).to_contain_text("no person has checked them")
    failing = [x for x, margin in zip(made.pairs, card.files[0].margins, strict=True) if margin <= 0]
    expect(page.locator("#score-failures tbody tr")).to_have_count(len(failing))
    expect(page.locator("#score-failures")).to_contain_text(MARKUP)
    assert exported_table(page, "score-margins")["margin"].tolist() == pytest.approx(card.files[0].margins, abs=1e-3)

    page.get_by_text("The pattern, and the matches").click()
    page.get_by_role("link", name="Edit this pattern").click()
    expect(page.locator("#make-pattern")).to_have_value(made.pattern)
    page.get_by_role("button", name="Study the heads behind them").click()
    page.get_by_role("link", name="See the heads that it rests on").click()
    expect(page.locator("#curves-verdict")).to_have_text(card.summary)
    expect(page.locator("#curves-failures tbody tr")).to_have_count(len(failing))
    assert jobs(server, "pairs")[0]["request"]["label"] == ["det"]
    go(page, "/use?probe=causal")
    expect(page.locator("#curves-failures")).to_contain_text("A probe keeps no sentences")


def test_an_upload_can_name_its_columns(page, server, folder):
    (path := folder / "wide.tsv").write_text("a\tthe owl nap\tthe owl naps\nb\tthe owls naps\tthe owls nap\n")
    page.goto("/workbench?probe=causal")
    with refused(page, 422, "POST /api/v1/pairs"):
        upload(page, "Upload a file of pairs", path)
    expect(page.locator("#work-pairs-message")).to_contain_text("good=2 and bad=3")
    page.locator("#work-pairs-good").fill("3")
    page.locator("#work-pairs-bad").fill("2")
    upload(page, "Upload a file of pairs", path)
    expect(page.locator("#work-pairs-message")).to_have_text("Added wide.")
    expect(page.locator("#work-pairs-good")).to_have_value("")
    first = json.loads((folder / "pairs" / "wide" / "pairs.jsonl").read_text().splitlines()[0])
    assert first["sentence_good"] == "the owl naps"


def test_a_pattern_filters_examples_and_chooses_a_cut(page, server, folder, causal):
    pattern = "pattern { N -[det]-> D; N [Number=Plur] }"
    wait(server.api, start(server.api, kind="evaluate", probe="causal", treebank="toy"))
    expected = causal.evaluate(folder / "toy.conllu", pattern=pattern).construction
    page.goto("/examples?probe=causal")
    page.get_by_text("Find any construction").click()
    for text, said in (("pattern { N -[det]-> }", "Line 1, column 22"), (pattern, expected.summary)):
        page.locator("#examples-pattern").fill(text)
        page.get_by_role("button", name="Find", exact=True).click()
        expect(page.locator("#examples-accuracy")).to_contain_text(said)
    reload_at(page, "pattern=[^&]*Plur[^&]*")
    expect(page.locator("#examples-count")).to_contain_text("1 to 5 of 6")
    expect(page.locator("#examples-trees .found .form")).to_have_text(["these"] * 10)

    [cut] = causal.study("use", treebank=folder / "toy.conllu", pattern=pattern, heads="1.2", limit=50).checked
    go(page, "/cut?probe=causal")
    page.locator("#cutting-pattern").fill(pattern)
    choose(page, "cutting-limit", "Up to 50")
    click_twice(page, page.get_by_role("button", name="Cut", exact=True))
    expect(page.locator("#cutting-result tbody tr")).to_have_count(5)
    click_point(page, "cutting-map", 2, 1)
    expect(page.locator("#cutting-heads")).to_have_value("1.2")
    page.get_by_role("button", name="Cut", exact=True).click()
    expect(page.locator("#cutting-result tbody b")).to_have_text([format_nats(cut.exact)])
    assert len(jobs(server, "use")) == 2
    go(page, "/workbench?probe=causal")
    page.get_by_role("link", name="Open").first.click()
    expect(page.locator("#cutting-result .verdict")).to_contain_text("6 pairs N,D in 6 sentences")
