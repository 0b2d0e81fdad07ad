"""What a report tells its reader beside its figures."""

import re
from html import escape, unescape

import pytest

from ipbp_core import Probe
from ipbp_core.corpus.treebank import too_small
from ipbp_core.report.document import html_report
from tests import grammar
from tests.servers import client
from tests.stored import write_older_probe


def test_scores_on_training_text_are_called_seen_everywhere(probe, tiny_bert, dev_file, tmp_path):
    (copy := tmp_path / "copy.conllu").write_text(dev_file.read_text())
    seen = Probe.fit(dev_file, tiny_bert, held_out=copy)
    page = html_report(seen)
    assert ("The probe, on seen sentences" in page, "<h3>On seen sentences" in page) == (True, True)
    assert "on held-out sentences" not in page.lower()
    assert "The probe, on held-out sentences" in html_report(probe)
    assert {row["seen"] for row in seen.to_records()} == {True}
    assert "scores on seen sentences" in seen._repr_html_()
    assert sum("seen in its fit" in note for note in probe.compare(seen).notes) == 1


def test_a_report_opens_by_saying_that_the_treebank_is_too_small(tiny_bert, tmp_path):
    (treebank := tmp_path / "small.conllu").write_text(grammar.conllu(grammar.sentences(12)))
    above_the_figures = html_report(Probe.fit(treebank, tiny_bert)).split('<div class="tiles">')[0]
    assert escape(too_small(12)) in above_the_figures
    assert "no probabilities" in above_the_figures
    assert "too small" not in html_report(Probe.load("roberta-base"))


def test_a_report_marks_directions_and_has_matched_or_says_once_that_a_refit_adds_it(probe, tmp_path):
    new, older = html_report(probe), html_report(Probe.load(write_older_probe(tmp_path / "older")))
    assert [page.count("needs a refit") for page in (new, older)] == [0, 1]
    assert ["<h3>Against look-alikes" in page for page in (new, older)] == [True, False]
    assert all('class="from-governor" d="M' in page and "With no dot, it looks" in page for page in (new, older))
    assert "<code>nsubj</code></th><td>8.6</td><td>governor</td>" in html_report(Probe.load("roberta-base"))
    one_way = client().get("/probes/xlm-roberta-base/report?orientation=transposed").text
    assert ("from-governor" in one_way, "<td>dependent" in one_way, "<td>governor" in one_way) == (False, False, True)


def test_a_report_names_the_probes_own_pooling_and_what_refining_adds_for_it_and_its_control(probe, tmp_path):
    new, older = html_report(probe), html_report(Probe.load(write_older_probe(tmp_path / "older")))
    assert set(re.findall(r"(?:are of|under) (\w+) pooling", new)) == {"refined"}
    assert set(re.findall(r"(?:are of|under) (\w+) pooling", older)) == {"joint"}
    assert ["logistic regression" in page and "of UPOS tags" in page for page in (new, older)] == [True, False]
    find = probe.record.held_out.find
    gains = [find("refined", "eisner", x).uas - find("joint", "eisner", x).uas for x in (None, "random-weights")]
    said = re.search(r"changes by (\S+) points, and by (\S+) on random weights", new.replace("−", "-")).groups()
    assert list(map(float, said)) == pytest.approx(gains, abs=0.051)


def test_a_report_has_the_findings_and_claims_of_every_attached_study():
    probe = Probe.load("gpt2")
    page = unescape(re.sub("</?code>", "`", html_report(probe)))
    results = [probe.attached(name) for name in ("use", "pairs", "sufficient", "baselines")]
    said = [sentence for result in results for sentence in result.findings()]
    said += [probe.read_against_used(orientation="visible").summary, *(each.claim for each in results[-1].claims)]
    assert [sentence for sentence in said if sentence not in page] == []
    assert "Not run for this probe: control tasks." in page


def test_the_command_adds_results_of_the_same_probe_and_refuses_others(ipbp, probe, tmp_path):
    printed = ipbp("parse", "the <fox> ran", "--probe", "tiny", "--format", "json")[1]
    (tmp_path / "tree.json").write_text(printed, "utf-16")  # as PowerShell redirects it
    (tmp_path / "other.json").write_text("{}")
    status, page = ipbp("report", "tiny", "--add", tmp_path / "tree.json")
    assert (status, page) == (0, html_report(probe, probe.parse("the <fox> ran")))
    assert probe.parse("the <fox> ran").to_svg() in page
    for name, file in (("gpt2", "tree.json"), ("tiny", "other.json"), ("tiny", "missing.json")):
        assert ipbp("report", name, "--add", tmp_path / file)[0] != 0
