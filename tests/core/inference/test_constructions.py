"""A pattern gives a construction's accuracy, filters the kept sentences, and chooses the pairs for a real cut."""

import json

import pytest

from ipbp_core import InputError, study_use
from ipbp_core.results.inspection import Inspection
from tests import grammar

TREES = grammar.sentences(40, seed=1)
OF_OBJECTS = "pattern { V -[obj]-> N; N -[det]-> D; N [upos=NOUN] }"


def determiners_of_objects(tree):
    return [at for at, (_, head, label) in enumerate(tree, 1) if label == "det" and tree[head - 1][2] == "obj"]


@pytest.fixture(scope="module")
def inspection(probe, dev_file):
    """With all of its heads, the probe makes no error on such simple trees."""
    return probe.inspect(dev_file, pattern=OF_OBJECTS, scored="D", pooling="ipbp", heads="1.2")


def test_a_constructions_accuracy_is_that_of_its_words(inspection):
    inside, outside = [], []
    for tree, each in zip(TREES, inspection.sentences, strict=True):
        for at, (gold, guess) in enumerate(zip(each.gold, each.predicted, strict=True), 1):
            if gold.deprel == "det":
                marks = (gold.head == guess.head, (gold.head, gold.deprel) == (guess.head, guess.deprel))
                (inside if at in determiners_of_objects(tree) else outside).append(marks)
    found = inspection.evaluation.construction
    expected = [100 * sum(column) / len(column) for marks in (inside, outside) for column in zip(*marks, strict=True)]
    assert [found.uas, found.las, found.elsewhere_uas, found.elsewhere_las] == pytest.approx(expected, abs=0.01)
    assert found.words == len(inside)
    assert 0 < found.uas_interval[0] < found.uas < found.uas_interval[1]
    by_default = inspection.find(pattern=OF_OBJECTS).construction
    assert (by_default.scored, by_default.words) == (("N", "D"), 2 * len(inside))


def test_a_stored_evaluation_is_searched_by_pattern_together_with_its_other_filters(inspection):
    stored = Inspection.model_validate_json(inspection.model_dump_json())
    found = stored.find(pattern=OF_OBJECTS, scored=["D"], limit=99)
    expected = {at: tuple(words) for at, tree in enumerate(TREES, 1) if (words := determiners_of_objects(tree))}
    assert {each.number: each.matched for each in found.sentences} == expected
    assert found.construction == inspection.evaluation.construction
    narrowed = stored.find(pattern=OF_OBJECTS, scored="D", word="a", min_words=7, limit=99)
    assert [each.number for each in narrowed.sentences] == [
        at for at, [word] in expected.items() if TREES[at - 1][word - 1][0] == "a" and len(TREES[at - 1]) >= 7
    ]
    assert 0 < narrowed.total < found.total


def test_an_earlier_evaluation_takes_patterns_of_arcs_and_says_that_it_has_no_tags(inspection):
    earlier = Inspection.model_validate(inspection.model_dump(exclude={"tags", "entities"}))
    assert earlier.find(pattern="pattern { V -[obj]-> N }").total == inspection.find(label="obj").total
    with pytest.raises(InputError, match="Run it again"):
        earlier.find(pattern=OF_OBJECTS)


def test_the_command_prints_it(ipbp, inspection, dev_file):
    evaluate = ("evaluate", dev_file, "--probe", "tiny", "--scored", "D", "--pooling", "ipbp", "--heads", "1.2")
    assert inspection.evaluation.construction.summary in ipbp(*evaluate, "--pattern", OF_OBJECTS)[1]
    assert "Give `pattern` too" in ipbp(*evaluate)[0]
    assert "no word called 'D'" in ipbp(*evaluate, "--pattern", "pattern { A -> B }")[0]


def test_a_labels_pattern_is_cut_as_its_cell_is(causal_probe, dev_file):
    by_cell = causal_probe.study("use", treebank=dev_file, cells=["nsubj:1.2"])
    by_pattern = causal_probe.study(
        "use", treebank=dev_file, pattern="pattern { V -[nsubj]-> S }", pair="S,V", heads="1.2"
    )
    assert (by_pattern.labels, by_pattern.arcs, by_pattern.values) == (("S,V",), (40,), by_cell.values)
    assert by_pattern.checked[0].exact == by_cell.checked[0].exact > 0
    with pytest.raises(InputError, match="cannot be attached"):
        causal_probe.attach(by_pattern)


def test_words_that_no_arc_joins_are_cut_as_if_one_did_and_only_their_sentences_count(ipbp, causal_probe, tmp_path):
    def joined(tree):
        subject = next(at for at, row in enumerate(tree, 1) if row[2] == "nsubj")
        return [(form, subject if label == "obj" else head, label) for form, head, label in tree]

    with_objects = [tree for tree in TREES if any(row[2] == "obj" for row in tree)]
    (real := tmp_path / "real.conllu").write_text(grammar.conllu(TREES))
    (false := tmp_path / "false.conllu").write_text(grammar.conllu(map(joined, with_objects)))
    model = causal_probe.record.model.name
    pattern = ("--pattern", "pattern { V -[nsubj]-> S; V -[obj]-> O; V -> P }", "--pair", "O,S")
    study = json.loads(ipbp("study", "use", "--train", real, "--model", model, *pattern, "--json")[1])
    best = max((value, layer, head) for layer, row in enumerate(study["values"][0]) for head, value in enumerate(row))
    assert [len(study["checked"]), study["checked"][0]["layer"], study["checked"][0]["head"]] == [5, *best[1:]]
    assert study["arcs"] == [study["train"]["sentences"]] == [len(with_objects)] != [len(TREES)]
    [expected] = study_use(false, model, cells=[("obj", best[1:])]).checked
    assert study["checked"][0]["exact"] == expected.exact


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "pattern { V -[obj]-> O }", "cells": ["obj:1.2"]}, "give `heads`"),
        ({"heads": "1.2"}, "go with a `pattern`"),
        ({"pattern": "pattern { V [upos=VERB] }"}, "two different words"),
        ({"pattern": "pattern { V -[obj]-> O; O << V }"}, "matches nothing"),
    ],
)
def test_a_wrong_cut_is_refused_before_the_model_is_loaded(dev_file, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        study_use(dev_file, tmp_path, **options)
