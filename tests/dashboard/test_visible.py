"""A causal model's visible scores on every page, and its hidden ones in the paper's orientation."""

import re

import pytest
from playwright.sync_api import expect

from ipbp_dashboard.charts.attention import score_matrix
from ipbp_dashboard.pages.heads import figures as heads
from tests.dashboard.actions import choose, go, plotted, reload_at
from tests.dashboard.exported import table
from tests.servers import WORDS, add, post, serving, start, wait
from tests.stored import files_of, without_visible_scores, write_files

TEXT = " ".join(WORDS)


@pytest.fixture(scope="module")
def server(causal_home):
    with serving(causal_home, preload=False) as started:
        yield started


@pytest.fixture(scope="module")
def site(server):
    return server.address


def best_heads(get, orientation):
    mi = get("/probes/causal/mi", orientation=orientation)
    return [f"{each['layer']}.{each['head']}" for each in mi["best"][mi["labels"].index("det")]]


def held_out_uas(fitted):
    scores = fitted["held_out"]["scores"]
    [uas] = [x["uas"] for x in scores if (x["pooling"], x["decoder"], x["control"]) == ("refined", "eisner", None)]
    return f"{uas:.1f}"


def test_the_heatmaps_rows_and_csv_give_each_labels_hidden_share(get):
    mi = get("/probes/gpt2/mi", orientation="original")
    figure = heads.label_heatmap(mi, mark=False, hide_noise=False)
    shares = list(zip(mi["labels"], mi["hidden_share"], strict=True))
    assert set(table(figure, "label", "hidden_share")) == set(shares)
    ticks = [re.sub("<.*?>|†", "", tick).split() for tick in figure.layout.yaxis.ticktext]
    assert ticks == [[label, f"{share:.0%}"] for label, share in shares]


@pytest.mark.parametrize(("probe", "orientation"), [("causal", "visible"), ("masked", "original")])
def test_rows_have_no_share_where_no_score_is_hidden(get, probe, orientation):
    mi = get(f"/probes/{probe}/mi", orientation=orientation)
    ticks = heads.label_heatmap(mi, mark=False, hide_noise=False).layout.yaxis.ticktext
    assert [tick.removesuffix(" †") for tick in ticks] == mi["labels"]


@pytest.mark.parametrize(
    ("orientation", "arc", "frames"),
    [
        ("visible", (2, 3), [(3, 2, "solid")]),
        ("visible", (5, 3), [(5, 3, "solid")]),
        ("visible", (3, 0), [(3, 0, "solid")]),
        ("original", (2, 3), [(2, 3, "solid"), (3, 2, "dot")]),
        ("transposed", (2, 3), [(3, 2, "solid"), (2, 3, "dot")]),
        ("transposed", (3, 0), [(3, 0, "dot")]),
    ],
)
def test_the_framed_query_and_key_are_those_that_the_orientation_reads(server, orientation, arc, frames):
    scores = post(server.api, "/scores", probe="causal", words=WORDS, layer=1, head=2).json()
    shapes = score_matrix(scores, arc, orientation).layout.shapes
    assert [(each.y1 + 0.5, each.x1 - 0.5, each.line.dash) for each in shapes if each.type == "rect"] == frames


def test_heads_opens_on_visible_scores_and_the_choice_travels_to_parse_and_back(page, get):
    assert best_heads(get, "visible") != best_heads(get, "original")
    page.goto("/?probe=causal&label=det")
    expect(page.locator("#heads-ranking button")).to_have_text(best_heads(get, "visible"))
    expect(page.locator("#heads-hidden")).to_be_empty()
    layer, head = map(int, best_heads(get, "visible")[0].split("."))
    expect(page.get_by_role("link", name="Does the model use it?")).to_have_attribute(
        "href", f"/use?probe=causal&label=det&layer={layer}&head={head}&orientation=visible"
    )
    expect(page.locator("#heads-density .legendtext").first).to_have_text("det")
    density = get("/probes/causal/density", layer=layer, head=head, label="det", orientation="visible")
    assert plotted(page, "heads-density", "[...data[0].y]") == density["curves"][0]["likelihood"]

    page.get_by_role("radio", name="As in the paper").click()
    reload_at(page, "orientation=original")
    expect(page.locator("#heads-ranking button")).to_have_text(best_heads(get, "original"))
    expect(page.locator("#heads-hidden")).to_contain_text("100% of the det arcs")
    page.get_by_text("See this head on a sentence").click()
    expect(page.locator("#parse-trees .footnote")).to_contain_text("using the paper’s orientation")
    expect(page.locator("#parse-scores-title")).to_contain_text(f"Head {layer}.{head}")
    page.get_by_text("This head in the heatmap").click()
    expect(page.locator("#heads-hidden")).to_contain_text("hidden scores")
    page.get_by_role("radio", name="look-alikes").check()
    expect(page.locator("#heads-not-kept")).to_contain_text("hidden scores do not have")
    expect(page.locator("#heads-not-kept a")).to_have_count(0)  # no refit would add it


def test_a_probe_without_visible_scores_has_no_control_and_an_old_causal_one_asks_for_a_refit(page, causal_home):
    probes = causal_home / "probes"
    write_files(probes / "older", without_visible_scores(files_of(probes / "causal")))
    page.goto("/?probe=causal&orientation=visible")
    choose(page, "probe-choice", "older")
    expect(page.locator(".note.warning")).to_contain_text("needs a refit")
    expect(page.locator("#heads-hidden")).to_contain_text("hidden scores")
    expect(page.get_by_role("radio", name="Visible scores")).to_have_count(0)
    expect(page).not_to_have_url(re.compile("orientation"))
    go(page, "/parse?probe=masked&pooling=ipbp&orientation=visible")
    expect(page.locator(".tree figcaption")).to_contain_text("orientation original")
    expect(page.get_by_role("radio", name="Visible scores")).to_have_count(0)
    expect(page.get_by_text("This model is causal")).to_have_count(0)


def test_parse_and_accuracy_quote_the_orientation_that_they_used_and_joint_is_never_transposed(page, server, get):
    record = get("/probes/causal")
    page.goto(f"/parse?probe=causal&text={TEXT}")
    footnote = page.locator("#parse-trees .footnote")
    expect(footnote).to_contain_text(f"using visible scores, finds {held_out_uas(record['visible'])}%")
    page.locator('.tree .arc[data-word="1"]').press("Enter")
    expect(page.locator("#parse-matrix-caption")).to_contain_text("later word’s row")
    expect(page.locator("#parse-effects .bars .point").first).to_be_visible()
    asked = {"probe": "causal", "words": WORDS, "orientation": "visible"}
    governor = post(server.api, "/parse", **asked).json()["sentences"][0]["words"][0]["head"]
    effects = post(server.api, "/explain", **asked, dependent=1, governor=governor).json()["heads"]
    assert plotted(page, "parse-effects", "data[0].x[0]") == max(each["effect"] for each in effects)
    page.get_by_role("radio", name="As in the paper").click()
    expect(footnote).to_contain_text(f"using the paper’s orientation, finds {held_out_uas(record)}%")

    go(page, f"/parse?probe=causal&pooling=ipbp&orientation=transposed&text={TEXT}")
    expect(page.locator(".tree figcaption")).to_contain_text("orientation transposed")
    expect(page.locator("#parse-trees .footnote")).to_contain_text("no held-out scores with the governor as the query")
    page.get_by_role("checkbox", name="All poolings").click()
    reload_at(page, "compare=1", "orientation=transposed")
    expect(page.locator(".tree figcaption > span")).to_have_text(
        [re.compile(f"{x}$") for x in ("orange", "orange", "transposed")]
    )
    page.get_by_role("radio", name="Visible scores").click()
    expect(page.locator(".tree figcaption > span")).to_have_text([re.compile("orientation visible$")] * 3)
    expect(page.get_by_role("radio", name="Governor is the query")).to_have_count(0)

    go(page, "/accuracy?probe=causal")
    uas = page.locator("#accuracy-body .estimate b").first
    expect(page.locator("#accuracy-body h2").first).to_contain_text("visible scores")
    expect(uas).to_have_text(held_out_uas(record["visible"]))
    page.get_by_role("radio", name="As in the paper").click()
    reload_at(page, "orientation=original")
    expect(page.locator("#accuracy-body h2").first).to_contain_text("the paper’s orientation")
    expect(uas).to_have_text(held_out_uas(record))


def test_examples_marks_the_word_that_looks_as_the_query_and_says_how_its_trees_were_parsed(
    page, server, get, dev_file
):
    order = {"kind": "evaluate", "probe": "causal", "treebank": add(server.api, dev_file.read_bytes())["id"]}
    job = wait(server.api, start(server.api, **order, orientation="original"))["id"]
    page.goto("/examples?probe=causal&view=pairs&layer=1&head=2&label=det")
    card = page.locator("#examples-pairs .card").first
    for choice, orientation, query in (
        ("Visible scores", "visible", "governor"),
        ("As in the paper", "original", "dependent"),
    ):
        page.get_by_role("radio", name=choice).click()
        pairs = get(f"/jobs/{job}/pairs", layer=1, head=2, label="det", orientation=orientation)["pairs"]
        expect(card.locator("td mark:not(.governor)")).to_have_text([x["words"][x[query] - 1] for x in pairs])
    page.get_by_role("link", name="Sentences").click()
    expect(page.locator(".tree").first).to_be_visible()
    expect(page.locator(".note.warning")).to_have_count(0)

    go(page, "/examples?probe=causal")
    expect(page.locator(".note.warning")).to_contain_text("parsed with the paper’s orientation")
    wait(server.api, start(server.api, **order))
    go(page, "/examples?probe=causal")
    expect(page.locator(".provenance.lead")).to_contain_text("parsed with visible scores")
    expect(page.locator(".note.warning")).to_have_count(0)

    job = wait(server.api, start(server.api, **order | {"probe": "masked"}))["id"]
    go(page, "/?probe=masked&label=det&layer=1&head=2&orientation=transposed")
    page.get_by_role("link", name="Its strongest pairs").click()
    pairs = get(f"/jobs/{job}/pairs", layer=1, head=2, label="det", orientation="transposed")["pairs"]
    expect(card.locator("td mark:not(.governor)")).to_have_text([x["words"][x["governor"] - 1] for x in pairs])
    page.get_by_role("radio", name="Either way").check()
    expect(page).to_have_url(re.compile("orientation=either"))
    page.get_by_role("link", name="Sentences").click()
    expect(page.locator(".tree").first).to_be_visible()
    expect(page.locator(".note.warning")).to_have_count(0)
