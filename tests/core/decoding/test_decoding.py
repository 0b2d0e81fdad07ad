from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.eisner import best_projective_trees, projective_marginals
from ipbp_core.decoding.parser import Parser, fit_temperatures
from ipbp_core.decoding.spanning import best_spanning_tree, spanning_marginals
from ipbp_core.decoding.trees import Candidates


def best_projective_tree(scores):
    """Decoded in a batch, beside another reading of the sentence."""
    return best_projective_trees(np.stack([-scores, scores]))[1]


DECODERS = [
    pytest.param(best_projective_tree, projective_marginals, True, id="eisner"),
    pytest.param(best_spanning_tree, spanning_marginals, False, id="mst"),
]


def is_tree(governors, projective):
    def reaches_root(word):
        for _ in governors:
            word = word and governors[word - 1]
        return word == 0

    spans = [sorted(arc) for arc in enumerate(governors, 1)]
    crossing = any(a < c < b < d for a, b in spans for c, d in spans)
    return governors.count(0) == 1 and all(map(reaches_root, governors)) and not (projective and crossing)


@cache
def every_tree(words, projective):
    return np.array([tree for tree in product(range(words + 1), repeat=words) if is_tree(tree, projective)])


def test_the_enumeration_has_the_known_sizes():
    assert [len(every_tree(n, True)) for n in range(1, 6)] == [1, 2, 7, 30, 143]
    assert [len(every_tree(n, False)) for n in range(1, 6)] == [n ** (n - 1) for n in range(1, 6)]


@pytest.mark.parametrize(("best", "marginals", "projective"), DECODERS)
@pytest.mark.parametrize("words", range(1, 7))
@pytest.mark.parametrize("spread", [1, 300])
def test_best_tree_and_marginals_match_enumeration(best, marginals, projective, words, spread):
    trees, rng = every_tree(words, projective), np.random.default_rng(words)
    batch = rng.normal(0, spread, (25, words, words + 1))
    batch[::2, :, 0] += 2 * spread  # every word would rather hang from ROOT
    before = batch.copy()
    for scores, found in zip(batch, marginals(batch), strict=True):
        totals = scores[np.arange(words), trees].sum(1)
        assert best(scores) == trees[totals.argmax()].tolist()
        expected = np.einsum("t,tdg->dg", softmax(totals), np.eye(words + 1)[trees])
        np.testing.assert_allclose(found, expected, atol=1e-9)
    np.testing.assert_array_equal(batch, before)


@pytest.mark.parametrize(("best", "marginals", "projective"), DECODERS)
@pytest.mark.parametrize("spread", [0, 50])
def test_long_sentences_and_ties_give_one_tree(best, marginals, projective, spread):
    scores = np.random.default_rng(0).normal(0, spread, (80, 81))
    assert is_tree(best(scores), projective)
    found = marginals(scores[None])[0]
    np.testing.assert_allclose([*found.sum(1), found[:, 0].sum()], 1, atol=1e-8)


@pytest.mark.parametrize("spread", [0, 3, 50])
@pytest.mark.parametrize("possible", [1, 0.1])
def test_a_long_sentence_loses_little_in_float32(spread, possible, monkeypatch):
    rng = np.random.default_rng(0)
    scores = rng.normal(-500, spread, (1, 200, 201))
    is_near = abs(np.arange(1, 201)[:, None] - np.arange(201)) <= 3
    scores[0, (rng.random((200, 201)) > possible) & ~is_near] = -10_000
    found = projective_marginals(scores)
    monkeypatch.setattr("ipbp_core.decoding.eisner._MANY_WORDS", 200)
    exact = projective_marginals(scores)
    assert 0 < abs(found - exact).max() < 1e-3


def test_only_the_spanning_tree_recovers_a_crossing_arc():
    gold = [2, 3, 0, 3, 6, 2, 6]
    perfect = np.eye(8)[gold]
    assert best_spanning_tree(perfect) == gold
    assert sum(np.equal(best_projective_tree(perfect), gold)) == 6


@pytest.mark.parametrize("decoder", ["eisner", "mst"])
def test_the_temperature_that_made_the_trees_is_found(decoder):
    rng, trees, sentences = np.random.default_rng(0), every_tree(5, decoder == "eisner"), []
    for scores in rng.normal(0, 12, (500, 5, 6)):
        gold = rng.choice(trees, p=softmax(scores[np.arange(5), trees].sum(1) / 6))
        leads = rng.uniform(0, 10, (5, 6))
        labels = np.where(rng.random(5) < expit(leads[np.arange(5), gold] / 3), "dep", "other")
        sentences.append((Candidates(scores, np.zeros((5, 6), int), ["dep"], leads), Tree(tuple(gold), tuple(labels))))
    assert fit_temperatures(sentences, Parser(None, ["dep"], decoder)) == pytest.approx((6, 3), rel=0.15)


@pytest.mark.parametrize("decoder", ["eisner", "mst"])
@pytest.mark.parametrize("margin", [5, 20, 500])
def test_a_probe_with_no_errors_gets_the_lowest_temperature(decoder, margin):
    gold = Tree((2, 0, 2), ("dep",) * 3)
    candidates = Candidates(margin * np.eye(4)[list(gold.governors)], np.zeros((3, 4), int), ["dep"], np.ones((3, 4)))
    assert fit_temperatures([(candidates, gold)], Parser(None, ["dep"], decoder)) == (0.25, 0.25)
