import numpy as np
import pytest
import torch
from scipy import stats

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation import features
from ipbp_core.estimation.classes import pair_components
from ipbp_core.estimation.densities import Grid, Histograms, estimate_densities
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.statistics import Plan, Statistics
from ipbp_core.scores import Pairs, centred, rows_drift
from ipbp_core.tables.layout import BAND_NAMES, NO_ARC_KINDS
from tests.core.estimation.test_maps import true_information
from tests.core.planted import LABELS, observations


def binned(scores, classes):
    scores, classes = torch.as_tensor(scores, dtype=torch.float32), torch.as_tensor(classes)
    histograms = Histograms(Grid.covering(scores), int(classes.max()) + 1)
    histograms.update(scores, classes)
    return histograms


def densities_of(histograms):
    return estimate_densities(histograms.grid, histograms.counts.sum(0), histograms.overflows)


def test_binned_densities_match_the_dense_estimator():
    rng = np.random.default_rng(0)
    samples = [rng.normal(2, 1, 300), rng.gamma(2, 1, 2000), np.r_[rng.normal(-3, 0.5, 3000), rng.normal(1, 2, 6000)]]
    scores = np.concatenate(samples)[:, None] * [1, -40] + [0, 1000]
    classes = np.repeat(range(3), [len(sample) for sample in samples])
    densities = densities_of(binned(scores, classes))
    for head in range(2):
        grid = densities.points(head)
        dense = [stats.gaussian_kde(scores[classes == cls, head], "scott") for cls in range(3)]
        expected = np.array([kde(grid) for kde in dense])
        found = densities.mass(head) / densities.step[head]
        np.testing.assert_allclose(found, expected, atol=0.01 * expected.max())
        np.testing.assert_allclose(
            densities.bandwidths[:, head], [kde.covariance.item() ** 0.5 for kde in dense], rtol=0.002
        )
        joint = expected * np.bincount(classes)[:, None]
        busy = joint.sum(0) > 0.01 * joint.sum(0).max()
        np.testing.assert_allclose(
            densities.posteriors(head)[:, busy], joint[:, busy] / joint[:, busy].sum(0), atol=0.01
        )


def test_the_poolings_information_matches_its_known_value():
    rng, means, priors = np.random.default_rng(0), np.array([3.0, 1.0, 0.0]), np.array([0.1, 0.2, 0.7])
    classes = rng.choice(3, 400_000, p=priors)
    scores = rng.normal(size=(len(classes), 2)) + np.c_[means[classes], np.zeros(len(classes))]
    found = SingleHeads.from_histograms(binned(scores, classes)).information
    expected = {
        "binary": [true_information(means, priors, np.eye(3, dtype=int)[cls]) for cls in range(3)],
        "positive": [true_information(means[:2], priors[:2] / 0.3, [0, 1])] * 2,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name].bits[:, 0], values, rtol=0.03, err_msg=name)
        assert found[name].bits[:, 1].max() < 1e-3


def test_constant_heads_lone_examples_and_overflows_stay_finite():
    histograms = binned([[5.0, 0.0], [5.0, 1.0], [5.0, 100.0]], [0, 1, 1])
    histograms.update(torch.tensor([[5.0, 1e9], [5.0, -1e9]]), torch.tensor([1, 1]), torch.tensor([0, 0]))
    densities = densities_of(histograms)
    assert densities.counts.tolist() == [1, 4]
    assert densities.overflows.tolist() == [0, 2]
    # Far from every sample, the posterior is the prior.
    np.testing.assert_allclose(densities.posteriors(0)[:, -1], [0.2, 0.8], atol=1e-3)
    for measure in SingleHeads.from_histograms(histograms).information.values():
        assert ((measure.normalized >= 0) & (measure.normalized <= 1)).all()


def test_merged_statistics_equal_a_single_pass():
    data = observations(60)
    plan = Plan.from_pilot(data[:20], LABELS)
    whole, first, second = (Statistics(plan) for _ in range(3))
    whole.update(data)
    first.update(data[:3])
    second.update(data[3:])
    first.merge(second)
    torch.testing.assert_close(first.original.histograms.counts, whole.original.histograms.counts)
    assert torch.equal(first.original.histograms.overflows, whole.original.histograms.overflows)
    assert first.original.moments.counts == whole.original.moments.counts
    assert sum(whole.original.moments.counts.values()) == sum(len(tree.governors) ** 2 for _, tree in data)
    for cell in whole.original.moments.counts:
        torch.testing.assert_close(
            first.original.moments.scatter(cell), whole.original.moments.scatter(cell), atol=0.01, rtol=1e-4
        )
    with pytest.raises(ValueError, match="same grid"):
        first.merge(Statistics(Plan.from_pilot(data[20:], LABELS)))


def test_a_large_model_keeps_its_most_informative_heads(monkeypatch):
    monkeypatch.setattr(features, "MAX_HEADS", 7)
    monkeypatch.setattr("ipbp_core.estimation.statistics.MAX_HEADS", 7)
    data = [(scores.roll(5, -1), tree) for scores, tree in observations(200, heads=30)]
    assert set(Plan.from_pilot(data, LABELS).original.features.heads.tolist()) <= set(range(5, 5 + len(LABELS)))


def test_pairs_bands_and_kinds_of_no_arc():
    pairs = Pairs.of(9)
    fifth = pairs[pairs.dependents == 5]
    assert fifth.governors.tolist() == [0, 1, 2, 3, 4, 6, 7, 8, 9]
    expected = ["ROOT", "left 4+", "left 2-3", "left 2-3", "left 1", "right 1", "right 2-3", "right 2-3", "right 4+"]
    assert [BAND_NAMES[band] for band in fifth.bands] == expected

    tree, pairs = Tree((2, 3, 4, 0, 3, 3, 6), ("a", "b", "a", "root", "a", "a", "a")), Pairs.of(7)
    names = ["a", "b", "root", *NO_ARC_KINDS]
    found = [names[index] for index in pair_components(tree, pairs[pairs.dependents == 2], names[:3])]
    assert found == [
        "other with dependents",
        "child",
        "b",
        "grandparent",
        "sibling leaf",
        "sibling with dependents",
        "other leaf",
    ]


def test_drifting_rows_are_noticed_and_centring_keeps_the_softmax():
    scores = [scores for scores, _ in observations(10)]
    drifting = [each + 1000 * torch.arange(len(each))[:, None, None] for each in scores]
    assert rows_drift(drifting)
    assert not rows_drift(scores)
    assert not rows_drift(list(map(centred, drifting)))
    torch.testing.assert_close(centred(scores[0]).softmax(1), scores[0].softmax(1))
