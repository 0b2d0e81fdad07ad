"""For gpt2, each page opens on the table that the API gives when it is asked for no orientation, and names that one."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ipbp_core import Probe
from ipbp_dashboard.ui.address import link
from tests.dashboard.actions import exported_table, go, saved, settle
from tests.servers import add, post, serving, start, wait

TEXT = "The keys that the old caretaker lost were found."


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("defaults"), preload=False) as started:
        yield started


@pytest.fixture(scope="module")
def site(server):
    return server.address


def opened(page, address, chart, orientation="visible"):
    """The chart's CSV, once that and its caption are known to name the orientation."""
    go(page, address)
    settle(page)
    frame = exported_table(page, chart)
    assert set(frame["setting: orientation"]) == {orientation}
    named = "visible scores" if orientation == "visible" else "the paper’s orientation"
    expect(page.locator(f".card:has(#{chart})")).to_contain_text(named)
    return frame


def assert_cells(frame, table):
    expected = [table["values"][table["labels"].index(x.label)][x.layer][x.head] for x in frame.itertuples()]
    assert expected
    np.testing.assert_allclose(frame["value"], expected, rtol=1e-6)


def test_each_page_that_needs_no_model(page, get):
    page.goto("/workbench?probe=gpt2")
    mi = get("/probes/gpt2/mi")
    assert mi["values"] != get("/probes/gpt2/mi", orientation="original")["values"]
    assert_cells(opened(page, "/?probe=gpt2", "heads-heatmap"), mi)
    assert_cells(opened(page, "/use?probe=gpt2", "use-mi"), mi)
    expect(page.locator("#use-summary")).to_have_text(get("/probes/gpt2/use/comparison")["summary"])

    depth = get("/probes/gpt2/depth")
    frame = opened(page, "/depth?probe=gpt2", "depth-plot")
    np.testing.assert_allclose(frame["layer"], [point["layer"] for point in depth["points"]], rtol=1e-6)
    expect(page.locator("#depth-verdict")).to_have_text(depth["summary"])

    comparison = get("/probes/gpt2/compare/roberta-base")
    frame = opened(page, "/compare?probe=gpt2&other=roberta-base&label=obj&text=", "compare-depth")
    best = [each["best"][comparison["labels"].index("obj")] for each in comparison["depth"]]
    np.testing.assert_allclose(frame["value"], np.ravel(best), rtol=1e-6)
    assert exported_table(page, "compare-accuracy")["uas"][0] == comparison["accuracy"][0]["uas"][0]

    # Compare's scores are the API's own choice among those that a record holds.
    for named, orientation in (({}, "visible"), ({"pooling": "joint"}, "visible"), ({"pooling": "ipbp"}, "original")):
        expected = get("/probes/gpt2/compare/roberta-base", **named)["accuracy"][0]["uas"][0]
        frame = opened(page, link("/accuracy", probe="gpt2", **named), "accuracy-headline", orientation)
        assert frame["uas"][0] == expected
    few = exported_table(page, "sufficient-heads")
    curve = Probe.load("gpt2").sufficient_study().curve
    assert set(few["setting: orientation"]) == {"visible"}
    assert few["uas"][: len(curve)].tolist() == [point.uas for point in curve]

    sweep = get(f"/sweeps/{get('/sweeps')['sweeps'][0]['id']}")
    opened(page, "/training?probe=gpt2", "training-accuracy")
    last = get(f"/sweeps/{sweep['id']}/mi", step=sweep["rows"][-1]["step"])
    assert_cells(exported_table(page, "training-heatmap"), last)

    head = get("/probes/gpt2/heads/4/11")
    go(page, "/head?probe=gpt2&layer=4&head=11&text=")
    expect(page.locator("#head-labels td:nth-child(2)")).to_have_text(
        [f"{each['share']:.1%}" for each in head["labels"]["binary"]]
    )
    expect(page.locator("#head-labels-caption")).to_contain_text("visible scores")


@pytest.mark.real_model
def test_each_page_that_runs_the_model(page, server, get, real_probe, dev_file):
    real_probe("gpt2")
    page.goto(f"/parse?probe=gpt2&text={TEXT}")
    for title, pooling, orientation in (("Refined", "refined", "visible"), ("Paper’s", "ipbp", "original")):
        page.get_by_role("radio", name=title, exact=True).check()
        expect(page.locator(".tree figcaption")).to_contain_text(f"orientation {orientation}")
        expected = post(server.api, "/parse?format=conllu", probe="gpt2", text=TEXT, pooling=pooling).text
        assert f"probe gpt2, pooling {pooling}" in expected
        assert saved(page, page.get_by_label("Save this tree as CoNLL-U")).decode() == expected
    assert "# ipbp_note_1" in expected  # the paper's pooling reads hidden scores, and the file says so

    order = {"kind": "evaluate", "probe": "gpt2", "treebank": add(server.api, dev_file.read_bytes())["id"]}
    usual, _ = (wait(server.api, start(server.api, **order, **more)) for more in ({}, {"orientation": "original"}))
    go(page, "/examples?probe=gpt2")
    uas = get(f"/jobs/{usual['id']}/result")["uas"]
    expect(page.locator(".provenance.lead")).to_contain_text(f"parsed with visible scores · UAS {uas:.1f}")
