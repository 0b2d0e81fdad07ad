import numpy as np
import pytest
from scipy import stats

from ipbp_core.analysis.depth import DepthPoint, correlate
from ipbp_core.corpus.sentence import Tree
from ipbp_core.evaluation.accuracy import Outcome, next_word, score

GOLD = Tree((2, 3, 0, 3), ("nmod:poss", "nsubj", "root", "punct"))


def test_figures_on_a_sentence_worked_out_by_counting():
    predicted = Tree((2, 3, 0, 1), ("nmod", "obj", "root", "punct"))
    found = score([Outcome(GOLD, predicted, predicted.labels, (0.95, 0.95, 0.55, 0.55))], "joint", "eisner")
    assert (found.uas, found.las, found.uas_no_punct, found.las_no_punct) == (75, 50, 100, 66.67)
    assert {row.name: (row.uas, row.las) for row in found.by_label}["nsubj"] == (100, 0)
    assert [(row.name, row.words, row.uas) for row in found.by_length] == [("ROOT", 1, 100), ("1", 3, 66.67)]
    assert found.confusion["nsubj"] == {"obj": 1}
    assert found.calibration_error == pytest.approx(0.05)
    assert found.uas_interval is None
    assert "two sentences" in found.reasons["uas_interval"]


def test_the_interval_counts_sentences_and_not_words():
    wrong = Tree((0, 1, 1, 1), GOLD.labels)
    outcomes = [Outcome(GOLD, tree, GOLD.labels) for tree in (GOLD, wrong) * 200]
    np.testing.assert_allclose(
        score(outcomes, "joint", "eisner").uas_interval, stats.norm.interval(0.95, 50, 50 / 20), atol=0.6
    )


def test_next_word_has_no_labelled_score_and_says_why():
    found = score([next_word(GOLD)], None, None, "next-word")
    assert (found.uas, found.las) == (50, None)
    assert "no labels" in found.reasons["las"]


def points(*places):
    return [DepthPoint(label="x", count=1, rare=False, depth=x, layer=y, best_predicted=True) for x, y in places]


def test_a_correlation_made_by_one_point_shows_in_the_leave_one_out_range():
    found = correlate("all", points((0, 0), (0, 1), (1, 0), (1, 1), (20, 20)))
    assert found.pearson_r > 0.99
    assert found.leave_one_out[0] == pytest.approx(0)


@pytest.mark.parametrize("places", [[], [(0, 1), (1, 2)], [(0, 1), (0, 2), (0, 3)]])
def test_an_undefined_correlation_is_null_with_a_reason(places):
    found = correlate("all", points(*places))
    assert found.pearson_r is None
    assert found.reason
