"""The study of sufficient heads on the Accuracy and Depth pages, and picking heads on the Parse page."""

import csv
import re

import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_dashboard.pages.few_heads.figures import by_layer, by_number_of_heads
from ipbp_dashboard.pages.parse.track_record import track_record
from tests.dashboard.actions import go, plotted, reload_at, saved
from tests.dashboard.exported import table
from tests.servers import WORDS, as_json, client, post, serving

TEXT = " ".join(WORDS)


@pytest.fixture(scope="module")
def study(probe, dev_file):
    return probe.study_sufficient(dev_file)


@pytest.fixture(scope="module")
def site(study, home, tmp_path_factory):
    """`tiny` has the study, `bare` lacks it, and `damaged` has one that cannot be read."""
    folder = tmp_path_factory.mktemp("few")
    copy = Probe.load(home / "probes" / "tiny")
    copy.save(folder / "probes" / "bare")
    copy.attach(study)
    copy.save(folder / "probes" / "tiny")
    copy.save(folder / "probes" / "damaged")
    (folder / "probes" / "damaged" / "sufficient.study.json").write_text("{}")
    with serving(folder, preload=False) as server:
        yield server.address


def test_the_charts_hold_every_point_and_the_references(study):
    references = [(x.name, None, x.las, *x.las_interval) for x in study.references]
    assert table(by_number_of_heads(as_json(study), "las"), "choice", "heads", "las", "low", "high") == [
        *((x.ranking, x.k, x.las, *x.las_interval) for x in study.curve),
        *references,
    ]
    assert table(by_layer(as_json(study), "las"), "choice", "layer", "las", "low", "high") == [
        *((x.span, x.layer, x.las, *x.las_interval) for x in study.layers),
        *references,
    ]


def test_a_tree_is_given_the_accuracy_of_its_own_heads_or_none(study, probe, dev_file):
    api = client()
    record = api.get("/probes/tiny").json()

    def told(**options):
        return track_record(record, post(api, "/parse", words=WORDS, **options).json(), as_json(study))

    for chosen in ({"layers": [1]}, {"layers": [0, 1]}, {"heads": study.heads[:2]}, {"heads": study.heads_by_mi[:4]}):
        assert told(**chosen).startswith(f"Just these heads find {probe.evaluate(dev_file, **chosen).uas:.1f}%")
    for other in ({"heads": study.heads[:3]}, {"layers": [1], "decoder": "mst"}, {"layers": [1], "pooling": "ipbp"}):
        assert "has not been measured" in told(**other)
    assert told().startswith("Refined pooling finds")


def assert_tree(page, probe, count, **chosen):
    expect(page.locator(".tree figcaption")).to_contain_text(f"Read from {count} head")
    own, whole = (probe.parse(TEXT, **each).sentences[0].words for each in (chosen, {"pooling": "joint"}))
    differing = sum((x.head, x.deprel) != (y.head, y.deprel) for x, y in zip(own, whole, strict=True))
    expect(page.locator(".tree figcaption")).to_contain_text(f"{differing} of 5 arcs differ from the whole")
    text = saved(page, page.get_by_role("button", name="Save this tree as CoNLL-U")).decode()
    rows = [line.split("\t") for line in text.splitlines() if line[:1].isdigit()]
    assert [(int(row[6]), row[7]) for row in rows] == [(word.head, word.deprel) for word in own]
    assert f"heads {' '.join(map(str, probe.parse(TEXT, **chosen).heads))}" in text


def test_picking_heads_changes_the_tree_and_leaves_the_model_alone(page, probe, study):
    page.goto(f"/parse?probe=tiny&text={TEXT}&word=1&of=joint")
    page.get_by_role("heading", name="Heads that the probe reads").click()
    page.get_by_role("checkbox", name="1.2").press("Space")
    assert_tree(page, probe, 1, heads="1.2")
    expect(page.locator("#parse-effects .ytick text")).to_have_text(["1.2"])
    page.get_by_role("button", name="Layer 0", exact=True).click()
    reload_at(page, "read=0%2C1.2")
    assert_tree(page, probe, 5, heads="1.2", layers="0")
    expect(page.locator("#parse-picking")).to_contain_text("5 of 8, with 3 left out of the probe")
    expect(page.locator("#parse-flags")).to_contain_text("--layers 0 --heads 1.2")
    expect(page.locator("#parse-outcome")).to_be_empty()
    page.get_by_role("group", name="Greedy order").get_by_role("button", name="2 heads").click()
    assert_tree(page, probe, 2, heads=study.heads[:2])
    page.get_by_role("button", name="Read the whole probe again").click()
    expect(page.locator(".tree figcaption")).not_to_contain_text("Read from")
    expect(page).not_to_have_url(re.compile("read="))


def test_the_curves_lead_to_each_other_and_to_the_tree_and_the_pages_do_without_them(page, study):
    page.goto("/accuracy?probe=tiny&pooling=ipbp")
    expect(page.locator("#sufficient-heads .point")).to_have_count(len(study.curve))
    assert plotted(page, "sufficient-heads", "[...data[0].y]") == [x.uas for x in study.curve if x.ranking == "greedy"]
    exported = saved(page, page.locator(".chart:has(#sufficient-heads)").get_by_role("button", name="CSV")).decode()
    assert {row["setting: pooling"] for row in csv.DictReader(exported.splitlines())} == {"joint"}
    page.get_by_role("link", name="Accuracy by layer").click()
    expect(page.locator("#sufficient-layers .point")).to_have_count(len(study.layers))
    page.get_by_role("radio", name="LAS").click()
    expect(page.locator("#sufficient-layers .ytitle")).to_have_text("LAS, %")
    assert plotted(page, "sufficient-layers", "[...data[1].y]") == [x.las for x in study.layers if x.span == "alone"]
    page.get_by_role("link", name="Parse with layer").click()
    expect(page.locator("#parse-trees")).to_contain_text("Just these heads find")

    go(page, "/depth?probe=damaged")
    expect(page.locator("#depth-layers .error")).to_be_visible()
    expect(page.locator("#depth-plot .point").first).to_be_visible()
    go(page, "/parse?probe=bare&read=0.1,9,0.9,x")
    expect(page.locator(".tree figcaption")).to_contain_text("Read from 1 head")
    expect(page.get_by_role("link", name="Run the study of few heads")).to_be_visible()
    page.get_by_role("link", name="Accuracy", exact=True).click()
    page.get_by_role("link", name="Run it in the Workbench").click()
    expect(page.get_by_role("radio", name="Few heads")).to_be_checked()
