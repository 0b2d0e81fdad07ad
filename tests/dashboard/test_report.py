"""A probe's report, opened from a file in a browser that has no network."""

import json
import re

import numpy as np
import pytest

from ipbp_core import Probe
from ipbp_core.export.charts import _UNDEFINED
from tests import grammar
from tests.servers import client, problem
from tests.stored import files_of, with_record, write_files

MARKUP = "</svg><img/src=x/onerror=alert(1)><script>alert(2)</script>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def opened(browser):
    """Opens a report, and fails on any other request, any script and any complaint of the browser."""
    page = browser.new_context(offline=True, viewport={"width": 1024, "height": 900}).new_page()
    seen = []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))

    def open_report(path):
        seen.clear()
        page.goto(path.as_uri())
        for summary in page.locator("summary").all():
            summary.click()
        assert seen == [path.as_uri()]
        assert page.locator("script, img, [src], a:not([href^='#'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return open_report


def rows_of(table):
    return table.evaluate("table => [...table.tBodies[0].rows].map(row => [...row.cells].map(x => x.innerText))")


@pytest.mark.parametrize("name", ["roberta-base", "gpt2", "xlm-roberta-base"])
def test_a_bundled_probes_report_has_its_maps_scores_verdicts_and_provenance(ipbp, opened, tmp_path, name):
    assert ipbp("report", name, "--out", tmp_path / "report.html") == (0, "")
    page, probe = opened(tmp_path / "report.html"), Probe.load(name)
    record = probe.record
    orientation = "visible" if name == "gpt2" else "original"

    # The one cell in the scale's last colour is the largest value among the rows that are drawn.
    mi = probe.mutual_information()
    labels = probe.overview().common_labels
    first = page.locator(".map svg").first
    assert tuple(first.locator("text").all_text_contents()[: len(labels)]) == labels
    fills = first.evaluate("svg => [...svg.querySelectorAll('g g rect')].map(x => x.getAttribute('fill'))")
    values = np.array([mi.values[mi.labels.index(label)] for label in labels]).reshape(len(labels), -1)
    floors = np.array([mi.noise_floor[mi.labels.index(label)] for label in labels])
    assert fills[values.argmax()] == "#fde725"
    assert [fill == _UNDEFINED for fill in fills[: values.size]] == (values <= floors[:, None]).flatten().tolist()
    assert page.get_by_role("heading", name="What the model uses").count() == (name != "xlm-roberta-base")

    held_out = record.under(orientation).held_out
    shown = {row[0]: float(row[1].split()[0]) for row in rows_of(page.locator("table.scores").first)}
    for row, pooling, control in [
        ("Refined pooling", "refined", None),
        ("Refined pooling, on random weights", "refined", "random-weights"),
        ("Joint pooling", "joint", None),
        ("Joint pooling, on random weights", "joint", "random-weights"),
        ("The paper’s pooling", "ipbp", None),
        ("Position only", None, "position"),
    ]:
        assert shown[row] == pytest.approx(held_out.find(pooling, "eisner", control).uas, abs=0.051)
    assert all(each.name in page.locator("#accuracy").inner_text() for each in held_out.treebanks)

    studies = {"roberta-base": [probe.baseline_study, probe.control_study], "gpt2": [probe.baseline_study]}
    claims = [claim for study in studies.get(name, []) for claim in study().claims]
    assert page.locator(".verdict").all_inner_texts() == [claim.verdict for claim in claims]
    assert page.locator(".claims div").all_text_contents() == [claim.claim + claim.evidence for claim in claims]
    assert "Not run for this probe" in page.locator("#studies").inner_text()
    provenance = page.locator("#provenance").inner_text()
    assert all(x in provenance for x in (record.model.revision, record.treebank.checksum, record.credit, "CC BY-SA"))


def test_users_text_stays_text_and_what_a_probe_lacks_is_said(ipbp, opened, tiny_bert, own_home):
    (treebank := own_home / "<i>.conllu").write_text(grammar.conllu(grammar.sentences(60)).replace("det", MARKUP))
    Probe.fit(treebank, tiny_bert, controls=False, credit=MARKUP, licence=MARKUP).save(own_home / "plain")
    files = with_record(files_of(own_home / "plain"), model={"name": MARKUP + "x" * 300})
    write_files(own_home / "probes" / "odd", files | {"baselines.json": json.dumps({MARKUP: 1}).encode()})
    (path := own_home / "odd.html").write_text(client().get("/probes/odd/report").text)
    assert ipbp("report", "odd")[1] == path.read_text()
    page = opened(path)
    for place in ("h1", ".map", "#accuracy", "#provenance"):
        assert MARKUP in page.locator(place).first.text_content()
    assert page.locator("i:not(.bar i)").count() == 0
    text = page.locator("main").inner_text()
    for said in ("held back from <i>.conllu", "control was not run", "may be noise", "baselines in the probe odd is"):
        assert said in text


def test_a_report_replaces_a_file_only_when_told_to(ipbp, tiny_bert, own_home):
    (treebank := own_home / "one.conllu").write_text(grammar.conllu(grammar.sentences(1)))
    Probe.fit(treebank, tiny_bert).save(own_home / "one.zip")
    (out := own_home / "kept.html").write_text("mine")
    for arguments, message in [
        (["tiny", "--out", out], "add --overwrite"),
        (["nothing", "--out", out, "--overwrite"], "no probe 'nothing'"),
        (["tiny", "--out", own_home, "--overwrite"], "is a folder"),
        (["tiny", "--out", own_home / "one.zip", "--overwrite"], r"ends in \.html"),
        (["tiny", "--out", out / "below.html"], "Cannot write"),
    ]:
        assert re.match(f"Error: .*{message}", ipbp("report", *arguments)[0])
    assert out.read_text() == "mine"
    assert ipbp("report", own_home / "one.zip", "--out", out, "--overwrite")[0] == 0
    assert "No sentence was held out" in out.read_text()
    assert problem(client().get("/probes/nothing/report"), 404)
