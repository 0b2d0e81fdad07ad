from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.classes import pair_components
from ipbp_core.estimation.estimates import Estimates, joint_of
from ipbp_core.estimation.statistics import Plan, Statistics
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.joint import JointPooling, Shortlist
from ipbp_core.pooling.method import Method, default_budget
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.pooling.voters import select_heads, selected_heads
from ipbp_core.scores import Pairs, View
from ipbp_core.tables.measures import mixed
from tests.core.planted import LABELS, observations

CPU, BUDGET = torch.device("cpu"), 20


def estimate(data):
    statistics = Statistics(Plan.from_pilot(data, LABELS))
    statistics.update(data)
    return Estimates.of(statistics)


def pooling_of(estimates, name):
    return make_pooling(estimates, Method(name, None if name == "joint" else BUDGET), CPU)


@pytest.fixture(scope="module")
def data():
    return observations(400)


@pytest.fixture(scope="module")
def estimates(data):
    return estimate(data)


@pytest.mark.parametrize("name", ["joint", "ipbp", "ipbp-mixed"])
@pytest.mark.parametrize("decoder", ["eisner", "mst"])
def test_planted_trees_are_recovered(estimates, name, decoder):
    scores, gold = zip(*observations(30, seed=1), strict=True)
    trees = [each.best_tree(decoder) for each in Candidates.read(scores, pooling_of(estimates, name), LABELS)]
    assert np.mean([found == tree for found, tree in zip(trees, gold, strict=True)]) >= 0.8


def test_a_long_sentences_shortlist_keeps_the_near_and_the_best_far_governors_with_exact_scores(estimates, monkeypatch):
    words = torch.arange(1, 91)
    scores = torch.randn(91, 91, 12, generator=torch.Generator().manual_seed(0))
    scores[words[40:], words[40:] - 30, LABELS.index("obl")] += 5
    pooling = pooling_of(estimates, "joint")
    [table] = pooling.arc_scores([scores])
    monkeypatch.setattr("ipbp_core.pooling.joint._LONG_SENTENCE", 90)
    [whole] = pooling.arc_scores([scores])

    is_kept = table.amax(-1) > IMPOSSIBLE
    assert is_kept.sum(1).tolist() == [23] * 90
    torch.testing.assert_close(table[is_kept], whole[is_kept], atol=1e-2, rtol=1e-4)
    assert is_kept[:, 0].all()
    assert is_kept[words[3:] - 1, words[3:] - 3].all()

    bare = joint_of(estimates.joint, range(12))  # summaries that were learned on short sentences would mislead here
    pairs = Shortlist(bare, len(LABELS), CPU)(bare.features.read(scores))
    planted = (pairs.dependents > 40) & (pairs.dependents - pairs.governors == 30)
    assert planted.sum() >= 45  # of 50, where chance would keep 10


def test_each_labels_planted_head_has_the_most_information(estimates):
    binary, positive = (estimates.information[name] for name in ("binary", "positive"))
    for information in (binary, positive, mixed(binary, positive, 0.5)):
        assert information.bits[: len(LABELS)].argmax(1).tolist() == list(range(len(LABELS)))


def test_the_papers_pooling_follows_its_equations(estimates):
    [(scores, _)] = observations(1, seed=2)
    scores[1, 2, 0] = 1e6  # beyond the grid
    densities, selected = estimates.densities, selected_heads(estimates, Method("ipbp", BUDGET))
    found = pooling_of(estimates, "ipbp").arc_scores([scores])[0]
    for dependent, governor in [(1, 2), (3, 0), (2, 4)]:
        means = []
        for cls, heads in enumerate(selected):
            heads = np.flatnonzero(heads).tolist()
            posteriors = [
                np.interp(scores[dependent, governor, h], densities.points(h), densities.posteriors(h)[cls])
                for h in heads
            ]
            means.append(
                np.exp(np.average(np.log(posteriors), weights=estimates.information["binary"].bits[cls, heads]))
            )
        expected = [means[label] * np.prod(1 - np.delete(means, label)) for label in range(len(LABELS))]
        np.testing.assert_allclose(found[dependent - 1, governor], np.log(expected), atol=2e-3)


def test_selection_takes_the_budget_the_top_five_and_no_more_for_a_rare_class():
    importance = np.arange(8.0) + np.array([[20.0], [10.0], [30.0]])
    selected = select_heads(importance, np.array([100, 100, 19]), budget=7)
    assert selected.sum(1).tolist() == [7, 5, 5]
    assert selected[:, -5:].all()
    assert (default_budget(1024), default_budget(144)) == (2000, 281)


def reference(data, features, band):
    """From every stored sample and scipy's Student-t: the band's log odds as a function, and its mean no-arc vector."""
    vectors, keys = [], []
    for scores, tree in data:
        pairs = Pairs.of(len(tree.governors))
        vectors.append(features.vectors(scores, pairs))
        keys.append(torch.stack([pair_components(tree, pairs, LABELS), pairs.bands], 1))
    vectors, keys = torch.cat(vectors).double().numpy(), torch.cat(keys).numpy()
    cells = {tuple(key): vectors[(keys == key).all(1)] for key in np.unique(keys, axis=0)}
    scatters = {key: (rows - rows.mean(0)).T @ (rows - rows.mean(0)) for key, rows in cells.items()}
    arcs = [key for key in cells if key[0] < len(LABELS)]
    shared = sum(scatters[key] for key in arcs) / sum(len(cells[key]) for key in arcs)
    kept = {key: rows for key, rows in cells.items() if key[1] == band and len(rows) >= 3}

    def log_odds(points):
        sides = {True: [], False: []}
        for key, rows in kept.items():
            density = multivariate_t(rows.mean(0), (scatters[key] + 250 * shared) / (len(rows) + 250), df=30)
            sides[key in arcs].append(np.log(len(rows)) + density.logpdf(points))
        return logsumexp(sides[True], 0) - logsumexp(sides[False], 0)

    return log_odds, np.concatenate([rows for key, rows in kept.items() if key not in arcs]).mean(0)


@pytest.mark.parametrize(("dependent", "governor"), [(1, 2), (4, 1), (3, 0)])
def test_joint_odds_and_head_effects_match_scipy(data, estimates, dependent, governor, monkeypatch):
    """The formulas are checked with finer directions than a fit stores, and that rounding is checked apart."""
    [(scores, _)] = observations(1, seed=3)
    monkeypatch.setattr("ipbp_core.estimation.joint._DIRECTION_LEVELS", 127)
    pooling, features = pooling_of(estimate(data), "joint"), estimates.joint.features
    pair = Pairs(torch.tensor([dependent]), torch.tensor([governor]))
    vector = features.vectors(scores, pair)[0].numpy()
    log_odds, start = reference(data, features, int(pair.bands))
    found = pooling.over_labels(pooling.arc_scores([scores])[0])[dependent - 1, governor]
    assert found == pytest.approx(log_odds(vector), abs=0.1, rel=0.005)
    rounded = pooling_of(estimates, "joint").arc(scores, dependent, governor)
    assert pooling.over_labels(rounded) == pytest.approx(log_odds(vector), abs=0.4, rel=0.02)

    cells = ([dependent, governor], [governor, dependent])
    first = torch.tensor(start[:24]).view(2, 12) * features.spread + features.centre
    exact = replace(features, **{name: getattr(features, name).double() for name in ("cues", "summary")})

    def odds_on_the_way(ahead):
        tables = scores.double().repeat(60, 1, 1, 1)
        shares = (torch.arange(60)[:, None, None] + 0.5) / 60 + ahead
        tables[:, *cells] = first + shares * (scores[cells] - first)
        return log_odds(torch.cat([exact.vectors(table, pair) for table in tables]).numpy())

    plain = odds_on_the_way(0)
    for head, effect in enumerate(pooling.head_effects(scores, dependent, governor, 0)):
        nudged = odds_on_the_way(1e-3 * (torch.arange(12) == head))
        assert effect == pytest.approx(np.mean(nudged - plain) / 1e-3, abs=0.15, rel=0.03)


def test_with_no_summaries_both_ways_of_integrating_agree(estimates):
    [(scores, _)] = observations(1, seed=3)
    pooling = JointPooling(joint_of(estimates.joint, list(range(12))), len(LABELS), CPU, torch.float32, View())
    along_vector = pooling.head_effects(scores, 1, 2, 0)
    pooling._has_cues = True
    torch.testing.assert_close(pooling.head_effects(scores, 1, 2, 0), along_vector, atol=0.02, rtol=0.01)


@pytest.mark.parametrize("name", ["joint", "ipbp"])
def test_an_arc_is_explained_by_its_planted_head(estimates, name):
    [(scores, tree)] = observations(1, seed=4)
    pooling = pooling_of(estimates, name)
    for word, (governor, label) in enumerate(zip(tree.governors, tree.labels, strict=True), 1):
        if governor:
            assert pooling.head_effects(scores, word, governor, LABELS.index(label)).argmax() == LABELS.index(label)


def test_a_batch_scores_each_sentence_as_if_it_were_alone(estimates):
    batch, pooling = [scores for scores, _ in observations(40, seed=5)], pooling_of(estimates, "joint")
    for scores, arcs in zip(batch, pooling.arc_scores(batch), strict=True):
        torch.testing.assert_close(arcs, pooling.arc_scores([scores])[0], atol=1e-3, rtol=1e-4)
