"""The three pieces of work that need no code, in Chromium on tiny models."""

import csv
import io
import re
import struct
from xml.etree import ElementTree

import conllu
import numpy as np
import pytest
from playwright.sync_api import expect
from safetensors.torch import load_file, save_file

from ipbp_core import Probe, compare_probes, split_treebank
from tests import grammar
from tests.dashboard.actions import (
    choose,
    click_point,
    exported_settings,
    job_field,
    plotted,
    reload_at,
    saved,
    type_text,
    upload,
)
from tests.dashboard.visits import refused
from tests.servers import serving
from tests.tiny_models import save_model

FORMULA = '=1+1&<i>"'
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workbench")


@pytest.fixture(scope="module")
def probes(folder, tiny_bert):
    """`tuned` is `base` with new queries in head 1.2, and `other` is of another architecture."""
    (folder / "odd.conllu").write_text(grammar.conllu(grammar.sentences(200)).replace("amod", FORMULA))
    weights = load_file(save_model(folder / "tuned", "bert") / "model.safetensors")
    weights["encoder.layer.1.attention.self.query.weight"][16:24] = weights[
        "encoder.layer.1.attention.self.key.weight"
    ][:8]
    save_file(weights, folder / "tuned" / "model.safetensors", {"format": "pt"})
    models = {
        "base": tiny_bert,
        "tuned": folder / "tuned",
        "other": save_model(folder / "gpt2", "gpt2", num_hidden_layers=3),
    }
    for name, model in models.items():
        Probe.fit(folder / "odd.conllu", model, controls=None if name == "base" else False).save(
            folder / "probes" / name
        )
    return {name: Probe.load(folder / "probes" / name) for name in models}


@pytest.fixture(scope="module")
def site(browser, folder, probes):
    with serving(folder, preload=False) as server:
        yield server.address


def test_what_does_a_model_get_wrong_in_my_treebank(page, folder, tiny_bert):
    path = folder / "my trees.conllu"
    trees = grammar.sentences(100, seed=3)
    for tree in trees[::7]:  # the grammar alone is learned with no error to show
        tree[0] = (*tree[0][:2], "dep")
    path.write_text(grammar.conllu([[("fox", 2, "nsubj"), ("saw", 1, "obj")], *trees]))
    (folder / "notes.txt").write_text("Dear diary")
    page.goto("/workbench")
    with refused(page, 422, "POST /api/v1/treebanks"):
        upload(page, "Upload a treebank", folder / "notes.txt")
    expect(page.locator("#work-treebanks-message")).to_contain_text("notes.txt has no usable CoNLL-U sentence")
    upload(page, "Upload a treebank", path)
    for text in ("100 sentences", "too small for a good probe", "1SkippedIts arcs form a cycle"):
        expect(page.locator("#work-treebanks")).to_contain_text(text)
    expect(job_field(page, "treebank")).to_contain_text("my-trees")
    job_field(page, "model").fill(str(tiny_bert))
    page.get_by_label("Name to save it under").fill("mine")
    choose(page, job_field(page, "held_out"), "20% of the treebank")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".job .badge")).to_have_text("done")
    expect(page.locator(".job")).to_contain_text("too small for a good probe")

    inspection = Probe.load(folder / "probes" / "mine").inspect(split_treebank(path, 0.2)[1])
    page.get_by_role("link", name="Errors").click()
    wrong = inspection.find(error="any")
    expect(page.locator("#examples-count")).to_contain_text(f"of {wrong.total}.")
    gold, predicted = (page.locator(".tree").nth(at).locator(".arc text") for at in (0, 1))
    expect(gold).to_contain_text([word.deprel for word in wrong.sentences[0].gold])
    expect(predicted).to_contain_text([word.deprel for word in wrong.sentences[0].predicted])
    choose(page, "examples-error", "Either")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#examples-count")).to_contain_text("Sentences 6 to 10 of 20.")
    reload_at(page, "page=1")
    expect(page.locator("#examples-count")).to_contain_text("Sentences 6 to 10 of 20.")
    page.get_by_label("Word", exact=True).fill("The")
    page.get_by_label("Words, from").fill("9")
    expect(page.locator("#examples-count")).to_contain_text(f"of {inspection.find(word='the', min_words=9).total}.")
    expect(page.locator(".word.found .form").first).to_have_text("the")

    page.get_by_role("link", name="Confusions").click()
    row = [each.name for each in inspection.evaluation.by_label].index("obj")
    click_point(page, "examples-confusion", row, row)
    expect(page.locator("#examples-count")).to_contain_text(
        f"of {inspection.find(label='obj', predicted='obj').total}."
    )

    for pooling, shown in (("refined", "Sentences 1 to"), ("ipbp", "No held-out sentences have been parsed in this")):
        page.goto(f"/accuracy?probe=mine&pooling={pooling}")
        click_point(page, "accuracy-confusion", row, row)
        expect(page.get_by_text(shown)).to_be_visible()

    page.goto("/?probe=mine&label=det&layer=1&head=2")
    page.get_by_role("link", name="Its strongest pairs").click()
    scores = [f"{pair.score:.2f}".replace("-", "−") for pair in inspection.pairs(1, 2, "det")]
    expect(page.locator("#examples-pairs .card").first.locator("b")).to_have_text(scores)

    page.get_by_role("link", name="Parse").click()
    type_text(page, "the foxy 狐狸!", ["the", "foxy", "狐狸", "!"])
    page.get_by_role("button", name="Edit the word boundaries").click()
    expect(page.locator("#parse-text")).to_have_value("the foxy 狐狸 !")
    type_text(page, "the foxy 狐狸 isn't", ["the", "foxy", "狐狸", "isn't"])
    reload_at(page, "split=spaces", "text=.*isn.*")
    page.get_by_text("pieces that the model saw").click()
    expect(page.locator(".pieces .word").nth(1).locator("bdi")).to_have_text(["fox", "y"])
    expect(page.locator(".pieces .word")).to_have_count(4)

    page.goto("/workbench?probe=mine")
    job_field(page, "model").fill("my/next-model")
    expect(page).to_have_url(re.compile("next-model"))
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete mine").click()
    expect(page.locator("#probe-choice")).to_contain_text("roberta-base")
    expect(job_field(page, "model")).to_have_value("my/next-model")
    page.get_by_role("link", name="Errors").click()
    expect(page.locator("#examples-orphan")).to_contain_text("parsed by mine (since replaced or deleted)")
    expect(page.locator("#examples-count")).to_contain_text(f"of {wrong.total}.")


def test_did_fine_tuning_move_the_syntax(page, probes):
    expected = probes["base"].compare(probes["tuned"])
    page.goto("/compare?probe=base&labels=all&text=the fox saw a hen")
    expect(page.locator("#compare-other")).to_contain_text("tuned")
    expect(page.locator("#compare-answer .verdict p")).to_have_text(list(expected.findings))
    expect(page.locator(".compare-moved td a").first).to_have_text("1.2")
    expect(page.locator("#compare-second .hm image")).to_be_visible()
    difference = np.array(plotted(page, "compare-difference", "data[0].z.map(row => [...row])"))
    np.testing.assert_allclose(difference.ravel(), np.ravel(expected.heads.difference))
    assert np.flatnonzero(np.abs(difference).max(0) > 1e-4).tolist() == [6]
    expect(page.locator("#compare-trees h2")).to_have_text(["base · refined pooling", "tuned · refined pooling"])

    assert "tuned" not in exported_settings(page, "compare-first")["source"]
    assert exported_settings(page, "compare-difference").keys() == {
        "other",
        "measure",
        "orientation",
        "other orientation",
        "source",
    }
    expect(page).not_to_have_url(re.compile("label="))  # which would follow the user to other pages

    choose(page, "compare-other", "other")
    page.keyboard.press("Escape")
    reload_at(page, "other=tuned%2Cother")
    expect(page.locator("#compare-table th")).to_have_text(list(probes))
    expect(page.locator("#compare-answer .warning")).to_contain_text("differ in architecture or size")
    expect(page.locator("#compare-depth .point")).to_have_count(2 + 2 + 3)
    expect(page.locator("#compare-accuracy .legendtext")).to_have_text(list(probes))
    expect(page.locator(".compare-moved")).to_have_count(1)
    click_point(page, "compare-third", 9, 0)
    expect(page.locator("#compare-third-clicked a")).to_have_attribute("href", "/head?probe=other&layer=2&head=1")
    expected = compare_probes(probes.values())
    tops = {plotted(page, f"compare-{side}", "data[0].zmax") for side in ("first", "second", "third")}
    assert tops == {max(np.max(each.values) for each in expected.probes)}
    links = page.locator("#compare-body .downloads")
    assert saved(page, links.get_by_role("link", name="SVG")).decode() == expected.to_svg()
    assert saved(page, links.get_by_role("link", name="CSV")).decode() == expected.to_csv()


def export(page, graph, kind):
    return saved(page, page.locator(f"#{graph} + .exports").get_by_role("button", name=kind))


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_figure_for_my_paper(page, probes, folder):
    mi = probes["base"].mutual_information("positive")
    page.goto("/?probe=base&measure=positive&labels=all&show=")
    expect(page.locator("#heads-heatmap .hm image")).to_be_visible()
    expect(page).to_have_url(re.compile("unit=share"))
    svg = ElementTree.fromstring(export(page, "heads-heatmap", "SVG"))
    assert not svg.findall(f".//{SVG}image")
    cells = svg.findall(f".//{SVG}g[@class='cells']/{SVG}rect")
    assert len(cells) == np.size(mi.values)
    assert cells[int(np.argmax(mi.values))].get("fill") == "rgb(253,231,37)"  # the top of the viridis scale
    assert FORMULA in list(svg.itertext())
    assert "measure positive" in " ".join(svg.find(f"{SVG}g[@class='settings']").itertext())
    png = export(page, "heads-heatmap", "PNG")
    assert (png[1:4], struct.unpack(">I", png[16:20])[0]) == (b"PNG", 3 * round(float(svg.get("width"))))
    rows = table(export(page, "heads-heatmap", "CSV"))
    np.testing.assert_allclose([float(row["value"]) for row in rows], np.ravel(mi.values), atol=1e-8)
    assert [(row["label"], int(row["layer"]), int(row["head"])) for row in rows] == [
        (mi.labels[label].replace("=", "'="), layer, head) for label, layer, head in np.ndindex(np.shape(mi.values))
    ]
    assert {(row["unit"], row["setting: measure"], row["setting: probe"]) for row in rows} == {
        (mi.unit, "positive", "base")
    }

    page.goto("/parse?probe=base&split=spaces&text=the R%26D_50%25 saw")
    expect(page.locator(".tree .form")).to_have_text(["the", "R&D_50%", "saw"])
    files = [
        saved(page, page.get_by_label(f"Save this tree as {kind}")).decode() for kind in ("SVG", "CoNLL-U", "LaTeX")
    ]
    words = probes["base"].parse(["the", "R&D_50%", "saw"]).sentences[0].words
    assert "R&D_50%" in list(ElementTree.fromstring(files[0]).itertext())
    assert [(x["form"], x["head"]) for x in conllu.parse(files[1])[0]] == [(x.form, x.head) for x in words]
    assert r"{R\symbol{38}D\_50\%}" in files[2]
    assert all("probe base, pooling refined" in file for file in files)

    paragraph = "The fox saw a hen. It ran (far)."
    page.goto(f"/parse?probe=base&text={paragraph}")
    whole, second = (
        saved(page, page.get_by_label(f"Save {which} as CoNLL-U").last).decode()
        for which in ("all these trees", "this tree")
    )
    assert whole == probes["base"].parse(paragraph).to_conllu()
    assert second.startswith("# sent_id = 2\n# text = It ran (far).\n")
    assert "# ipbp_origin = probe base" in second
    assert whole.endswith(re.sub(r"# ipbp_.*\n", "", second))
    report = saved(page, page.get_by_role("link", name="Save a report to share"))
    assert b"<title>base " in report

    page.goto("/workbench?probe=base")
    assert saved(page, page.locator("a[download='base.html']")) == report
    (archive := folder / "copy.zip").write_bytes(saved(page, page.locator("a[download='base.zip']")))
    upload(page, "Upload a probe", archive)
    expect(page.locator("#work-probes").get_by_role("link", name="copy")).to_be_visible()
    assert Probe.load(folder / "probes" / "copy").record == probes["base"].record
    page.goto("/workbench?probe=copy")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete copy").click()
    expect(page.locator("#probe-choice")).to_contain_text("roberta-base")
    assert not (folder / "probes" / "copy").exists()


@pytest.mark.parametrize(
    ("address", "charts"),
    [
        ("/?probe=base", 3),
        ("/parse?probe=base&text=the fox saw the hen&word=2&of=joint&layer=0&head=0&mask=3", 3),
        ("/accuracy?probe=base", 6),
        ("/compare?probe=base&text=", 5),
        ("/methods", 6),
        ("/controls", 5),
        ("/depth", 2),
    ],
)
def test_every_chart_exports_as_vectors_and_as_named_numbers(page, address, charts):
    page.goto(address)
    drawn = page.locator(".dash-graph:has(.hm image, .point)")
    expect(drawn).to_have_count(charts - (address == "/?probe=base") - (address == "/controls"))  # one has only lines
    expect(page.locator(".dash-graph")).to_have_count(charts)
    for matrix in page.locator(".matrix > summary").all():
        matrix.click()
    for graph in page.locator(".dash-graph").evaluate_all("all => all.map(each => each.id)"):
        page.wait_for_timeout(250)  # Chromium drops a page's eleventh download within a second
        assert not ElementTree.fromstring(export(page, graph, "SVG")).findall(f".//{SVG}image")
        rows = table(export(page, graph, "CSV"))
        columns = [name for name in rows[0] if not name.startswith("setting: ")]
        assert len(columns) >= 2, graph
        assert not [name for name in columns if "Click to enter" in name or name in ("", "undefined")], graph
        assert all(any(row[name] for row in rows) for name in columns), graph
