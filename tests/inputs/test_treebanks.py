"""Treebanks on the command line and over REST."""

import json
from xml.etree import ElementTree

import pytest

from ipbp_core import Probe
from tests import grammar
from tests.inputs.cases import (
    CLEAN,
    CROSSING,
    CYCLE,
    MULTIWORD_AND_EMPTY,
    NO_WORDS,
    NOT_READ,
    OTHER_TOOLS,
    SAVES,
    UNANNOTATED,
    UPPER_CASE,
    classifier,
)
from tests.servers import add, client, problem, start, wait
from tests.validator import complaints


@pytest.fixture
def saved(own_home):
    def save(content):
        (path := own_home / "mine.conllu").write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(params=["command line", "REST"])
def report(request, ipbp, saved):
    """Gives the file's report, or the message of a refusal."""

    def by_command(content):
        code, out = ipbp("treebank", "check", saved(content), "--json")
        return code or json.loads(out)

    def by_request(content):
        response = client().post("/treebanks", files={"file": ("mine.conllu", content)})
        return response.json() if response.is_success else problem(response, 422)

    return by_request if request.param == "REST" else by_command


def test_every_way_of_saving_gives_the_clean_files_counts(report):
    for kind, (content, repaired) in SAVES.items():
        found = report(content)
        assert (found["sentences"], found["skipped"]) == (2, 0), kind
        assert found["labels"] == {"nsubj": 2, "root": 2, "punct": 2, "nmod": 1}, kind
        assert any(remark["line"] for remark in found["warnings"]) == repaired, kind


def test_faults_are_named(report):
    found = report(CYCLE)
    assert (found["sentences"], found["skipped"]) == (2, 1)
    assert found["errors"] == [{"line": 10, "message": "Its arcs form a cycle (1 → 2 → 1)."}]
    assert "It can be parsed, but fitting and scoring need trees" in report(UNANNOTATED)
    assert "line 5: byte 0xE9" in report(CLEAN.encode("cp1252"))
    found = report(MULTIWORD_AND_EMPTY)
    assert (found["words"], "_" in found["labels"], found["skipped"]) == (10, False, 0)


def test_what_other_tools_write_is_read_with_its_repair_or_refused_with_a_way_out(report):
    for kind, (content, repair) in OTHER_TOOLS.items():
        found = report(content)
        assert (found["labels"], found["skipped"]) == ({"nsubj": 2, "root": 2, "punct": 2, "nmod": 1}, 0), kind
        assert any(repair in remark["message"] and remark["line"] for remark in found["warnings"]), kind
    for kind, (content, advice) in NOT_READ.items():
        assert advice in report(content), kind


def test_a_treebank_without_its_words_is_never_fitted_scored_or_parsed(ipbp, saved, tiny_bert, tmp_path):
    path = saved(NO_WORDS)
    assert "has no words" in ipbp("fit", path, "--model", tiny_bert, "--out", tmp_path / "out")[0]
    assert "has no words" in ipbp("evaluate", path, "--probe", "tiny")[0]
    assert "has no words" in ipbp("parse", "--input", path, "--probe", "tiny")[0]
    assert not ipbp("evaluate", saved(CLEAN + NO_WORDS), "--probe", "tiny")[0]
    assert "line 10: its words are left out" in ipbp.errors


def test_the_case_of_labels_changes_no_score_and_unknown_labels_are_named(ipbp, saved, tiny_bert, dev_file):
    def figures(found):
        return found.uas, found.las, found.uas_no_punct, found.las_no_punct, [x.las for x in found.controls]

    lower = grammar.sentences(40, seed=1)
    upper = [[(form, head, label.upper()) for form, head, label in tree] for tree in lower]
    of_lower, of_upper = (Probe.fit(trees, tiny_bert, held_out=lower[:5]) for trees in (lower, upper))
    assert "NSUBJ" in of_upper.record.label_names
    assert of_upper.record.held_out.scores[0].las == of_lower.record.held_out.scores[0].las > 0
    expected = figures(of_lower.evaluate(lower))
    assert [figures(x.evaluate(y)) for x, y in ((of_lower, upper), (of_upper, upper), (of_upper, lower))] == [
        expected
    ] * 3

    assert not ipbp("evaluate", saved(UPPER_CASE.replace("NSUBJ", "SB")), "--probe", "tiny")[0]
    assert "labels that the probe was not fitted on" in ipbp.errors
    assert "'SB' (2)" in ipbp.errors
    assert "'PUNCT' (" not in ipbp.errors


def test_every_way_of_saving_gives_the_clean_files_scores(ipbp, saved):
    def scores(content):
        found = json.loads(ipbp("evaluate", saved(content), "--probe", "tiny", "--json")[1])
        return found["uas"], found["las"], found["treebank"]["checksum"]

    assert {scores(content) for content, _ in SAVES.values()} == {scores(CLEAN)}


def test_the_commands_skip_or_stop_at_a_cycle_and_only_parse_what_has_no_trees(ipbp, saved, tiny_bert, tmp_path):
    assert json.loads(ipbp("evaluate", saved(CYCLE), "--probe", "tiny", "--json")[1])["treebank"]["skipped"] == 1
    assert "line 10: its arcs form a cycle" in ipbp.errors
    assert "line 10" in ipbp("evaluate", saved(CYCLE), "--probe", "tiny", "--strict")[0]
    assert "need trees" in ipbp("evaluate", saved(UNANNOTATED), "--probe", "tiny")[0]
    assert "need trees" in ipbp("fit", saved(UNANNOTATED), "--model", tiny_bert, "--out", tmp_path / "out")[0]
    assert ipbp("parse", "--input", saved(UNANNOTATED), "--probe", "tiny")[1].count("\troot\t") == 1


@pytest.mark.parametrize("decoder", ["eisner", "mst"])
def test_parsed_conllu_is_valid_and_differs_only_in_the_predicted_columns(ipbp, saved, decoder):
    assert complaints(saved(MULTIWORD_AND_EMPTY), 2) == []
    assert complaints(saved(MULTIWORD_AND_EMPTY.replace("4:conj", "_")), 2) != []
    _, parsed = ipbp("parse", "--input", saved(MULTIWORD_AND_EMPTY), "--probe", "tiny", "--decoder", decoder)
    assert complaints(saved(parsed), 2) == []
    assert ipbp("parse", "--input", saved(parsed), "--probe", "tiny", "--decoder", decoder)[1] == parsed
    own = [line for line in parsed.split("\n") if not line.startswith("# ipbp_")]
    for before, after in zip(MULTIWORD_AND_EMPTY.split("\n"), own, strict=True):
        assert before.split("\t")[:6] + before.split("\t")[9:] == after.split("\t")[:6] + after.split("\t")[9:]


def test_a_tiny_treebank_is_fitted_on_a_classifier_with_its_rare_labels_flagged(ipbp, saved, own_home):
    def check(record, mi):
        assert [label["rare"] for label in record["labels"]] == [True] * 4
        assert len(mi["noise_floor"]) == 5  # each label, and no arc

    model = classifier(own_home / "models" / "classifier")
    assert ipbp("fit", saved(CLEAN), "--model", model, "--out", own_home / "probes" / "by-command")[0] == 0
    with client() as api:
        add(api, CYCLE)
        add(api, grammar.conllu([CROSSING]).replace("nsubj", "NSUBJ"), "crossing")
        order = {"kind": "fit", "treebank": "trees", "model": str(model)}
        fit = wait(api, start(api, name="by-request", held_out="crossing", **order))
        assert "line 10: its arcs form a cycle" in fit["warnings"][0]
        assert any("not fitted on" in each and "'acl' (1)" in each for each in fit["warnings"])
        assert "line 10" in wait(api, start(api, strict=True, **order))["error"]
        for name in ("by-command", "by-request"):
            check(api.get(f"/probes/{name}").json(), api.get(f"/probes/{name}/mi").json())
        [sentence] = api.get(f"/jobs/{fit['id']}/sentences").json()["sentences"]
        assert [(word["form"], word["head"], word["deprel"]) for word in sentence["gold"]] == CROSSING
        drawn = ElementTree.fromstring(api.post("/draw", json={"words": sentence["gold"]}).text)
        assert sum(each.get("class") == "arc" for each in drawn.iter()) == 7


def test_parsing_says_which_columns_of_conllu_plus_it_leaves_out(ipbp, saved, caplog):
    assert not ipbp("parse", "--probe", "tiny", "--input", saved(SAVES["conll-u plus"][0]))[0]
    assert "leaves out" in ipbp.errors + caplog.text
    assert "MY:TAG" in ipbp.errors + caplog.text
