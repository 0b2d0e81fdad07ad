from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from ipbp_core import InputError, LimitError, NotFoundError, Probe
from ipbp_core.corpus.sentence import tree_defect
from ipbp_core.names import DECODERS, POOLINGS
from tests import grammar
from tests.grammar import TEXT


def test_evaluate_repeats_the_recorded_scores_beside_the_controls(probe, dev_file, train_file):
    found = probe.evaluate(dev_file, pooling="ipbp", decoder="mst")
    assert found.las == probe.record.held_out.find("ipbp", "mst").las
    assert [each.control for each in found.controls] == ["next-word", "position", "random-weights"]
    assert found.random_weights_sentences == 300
    elsewhere = probe.evaluate(train_file)
    assert len(elsewhere.controls) == 2
    assert "Not scored on these sentences" in elsewhere.reasons["random-weights"]


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("decoder", DECODERS)
def test_each_sentence_gets_one_tree_with_probabilities(probe, pooling, decoder):
    parse = probe.parse(f"Rain fell , wind howled , doors slammed. {TEXT} Yes", pooling=pooling, decoder=decoder)
    assert (parse.pooling, parse.decoder) == (pooling, decoder)
    assert [len(sentence.words) for sentence in parse.sentences] == [9, 10, 1]
    for sentence in parse.sentences[:2]:
        assert tree_defect([word.head for word in sentence.words]) is None
        for word in sentence.words:
            assert (word.deprel == "root") == (word.head == 0)
            assert word.runner_up.head not in (word.id, word.head)
            assert 0 <= word.probability + word.runner_up.probability <= 1.0001
    [alone] = parse.sentences[2].words
    assert (alone.probability, alone.runner_up) == (1, None)


def test_threads_get_the_same_trees(probe):
    texts = [" ".join(row[0] for row in rows) for rows in grammar.sentences(16, seed=7)]
    with ThreadPoolExecutor(4) as pool:
        assert [each.to_conllu() for each in pool.map(probe.parse, texts)] == [
            probe.parse(t).to_conllu() for t in texts
        ]


def test_text_stays_text_in_svg_and_another_script_gets_a_note(probe):
    words = ["R&D", "<b>", '"x"', "]]>"]
    texts = [
        each.text for each in ElementTree.fromstring(probe.parse(words).to_svg()).iter() if each.get("class") == "form"
    ]
    assert texts == words
    hebrew = probe.parse("הילדה קראה 3 ספרים")
    assert "fitted on English" in hebrew.notes[0]
    places = [float(e.get("x")) for e in ElementTree.fromstring(hebrew.to_svg()).iter() if e.get("class") == "form"]
    assert places == sorted(places, reverse=True)
    assert "fitted on" not in " ".join(probe.parse(TEXT).notes)


def test_too_long_a_sentence_is_refused_with_count_and_limit(probe):
    with pytest.raises(LimitError, match=r"Sentence 2 is too long: it has 1,202 subword pieces.* allows 128"):
        probe.parse("Fine! " + "zqxjvkwpfh " * 120)
    with pytest.raises(LimitError, match=r"301 words.* allows 300"):
        probe.parse(["a"] * 301)


def test_wrong_choices_list_the_right_ones(probe):
    for call, remedy in [
        (lambda: probe.parse(TEXT, pooling="best"), "Choose 'refined', 'joint', 'ipbp' or 'ipbp-mixed'"),
        (lambda: probe.parse(TEXT, decoder="best"), "Choose 'eisner' or 'mst'"),
        (lambda: probe.mutual_information("best"), "binary"),
        (lambda: probe.density(0, 0, "best"), "nsubj"),
        (lambda: probe.density(2, 0, "det"), "0 to 1"),
        (lambda: probe.head_scores(["a"], 0, -1), "0 to 3"),
        (lambda: probe.explain(["a", "b"], 1, 1), "different words"),
        (lambda: Probe.load("tiny", device="abacus"), "cpu"),
    ]:
        with pytest.raises(InputError, match=remedy):
            call()
    with pytest.raises(NotFoundError, match="tiny"):
        Probe.load("tinny")
