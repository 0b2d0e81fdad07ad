from xml.etree import ElementTree

import numpy as np
import pytest

from tests import grammar


@pytest.fixture(scope="module")
def inspection(probe, dev_file):
    return probe.inspect(dev_file, pooling="ipbp")


def test_searching_agrees_with_the_scores_and_the_confusion_matrix(inspection, probe, dev_file):
    scores = probe.evaluate(dev_file, pooling="ipbp")

    def words(**filters):
        return sum(len(each.matched) for each in inspection.find(limit=99, **filters).sentences)

    assert inspection.evaluation == scores
    assert 100 - 100 * words(error="governor") / scores.words == pytest.approx(scores.uas, abs=0.01)
    assert 100 - 100 * words(error="any") / scores.words == pytest.approx(scores.las, abs=0.01)
    for gold, row in scores.confusion.items():
        assert {predicted: words(label=gold, predicted=predicted) for predicted in row} == row
    trees = grammar.sentences(40, seed=1)
    assert words(word=" THE", label="det") == sum(row[0] == "the" for rows in trees for row in rows)
    assert inspection.find(min_words=7, max_words=8).total == sum(len(rows) in (7, 8) for rows in trees)
    assert inspection.find(error="none").total + inspection.find(error="any").total == 40
    assert [each.number for each in inspection.find(offset=38).sentences] == [39, 40]


@pytest.mark.slow
@pytest.mark.parametrize("label", ["obj", "no-arc", None])
def test_a_heads_strongest_pairs_are_the_top_of_all_its_scores(probe, train_file, label):
    scores = []
    for rows in grammar.sentences(300):
        matrix = probe.head_scores([row[0] for row in rows], 1, 3).scores
        for word, (_, head, name) in enumerate(rows, 1):
            others = (other for other in range(1, len(rows) + 1) if other != word)
            scores += [matrix[word][x] for x in others if label in (None, name if x == head else "no-arc")]
    pairs = probe.inspect(train_file).pairs(1, 3, label, orientation="original")
    np.testing.assert_allclose([pair.score for pair in pairs], sorted(scores)[::-1][:10], atol=2e-3)
    for pair in pairs:
        own = probe.head_scores(pair.words, 1, 3).scores[pair.dependent][pair.governor]
        assert pair.score == pytest.approx(own, abs=2e-3)


def test_a_notebook_gets_valid_svg_for_trees_and_heatmaps(probe, inspection):
    mi = probe.mutual_information()
    for result in (
        mi,
        probe.compare(probe),
        probe.head_scores(["<", "a"], 0, 0),
        probe.parse("a <b> & c"),
        inspection.sentences[0],
    ):
        assert ElementTree.fromstring(result._repr_svg_()).tag.endswith("svg")
    fills = [each.get("fill") for each in ElementTree.fromstring(mi.to_svg()).iterfind(".//{*}g/{*}g/{*}rect")]
    assert fills[int(np.argmax(mi.values))] == "#fde725"
