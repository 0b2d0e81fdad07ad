"""The word summaries of joint pooling, against plain loops and scipy's generalised eigenproblem."""

import numpy as np
import pytest
import torch
from scipy import linalg, special

from ipbp_core.estimation import features
from ipbp_core.estimation.features import PROFILE_PARTS, Features, _discriminants, _profiles
from ipbp_core.scores import Pairs


def profile_of(scores, word):
    """Part by part, and within each part head by head."""
    positions = range(len(scores))
    parts = []
    for head in range(scores.shape[2]):
        row = [scores[word, key, head] for key in positions]
        column = [scores[query, word, head] for query in positions]
        parts.append([row[word], row[0], column[0], special.logsumexp(row), np.mean(row), np.mean(column)])
    return np.array(parts).T.flatten()


def fisher_directions(profiles, labels):
    """The v of between·v = λ·within·v, by falling λ and with vᵀ·within·v = 1. `within` has a ridge."""
    words, size = profiles.shape
    within = np.zeros((size, size))
    between = np.zeros((size, size))
    for label in set(labels):
        members = profiles[labels == label]
        offset = members.mean(0) - profiles.mean(0)
        between += len(members) * np.outer(offset, offset) / words
        for residual in members - members.mean(0):
            within += np.outer(residual, residual) / words
    ridge = max(0.01, (size / words) ** 2 / 2) * (profiles.var(0) + 1e-6)
    _, directions = linalg.eigh(between, within + np.diag(ridge))
    return directions[:, ::-1]


def assert_same_but_for_sign(found, expected, tolerance):
    signs = np.sign((found * expected).sum(0))
    np.testing.assert_allclose(found * signs, expected, atol=tolerance)


def random_scores(rng, words, heads):
    """Each head has a level and a spread of its own."""
    return rng.normal(np.arange(heads), np.arange(1, heads + 1), (words + 1, words + 1, heads))


@pytest.mark.parametrize(("words", "heads"), [(1, 1), (5, 3)])
def test_profiles_match_plain_loops(words, heads):
    scores = random_scores(np.random.default_rng(0), words, heads)
    found = _profiles(torch.tensor(scores))
    assert found.shape == (words + 1, PROFILE_PARTS * heads)
    np.testing.assert_allclose(found, [profile_of(scores, word) for word in range(words + 1)])


@pytest.mark.parametrize(
    ("words", "size", "classes", "kept"),
    [(600, 12, 5, 4), (30, 48, 4, 3), (900, 36, 30, 24), (300, 6, 10, 6)],
    ids=["many words", "fewer words than numbers", "more labels than the summary holds", "more labels than numbers"],
)
def test_discriminants_solve_the_generalised_eigenproblem(words, size, classes, kept):
    rng = np.random.default_rng(1)
    labels = rng.integers(classes, size=words)
    profiles = rng.normal(size=(classes, size))[labels] + rng.normal(size=(words, size)) @ rng.normal(size=(size, size))
    profiles -= profiles.mean(0)
    labels_with_gaps = 3 * labels + 2
    found = _discriminants(torch.tensor(profiles), torch.tensor(labels_with_gaps)).numpy()
    assert found.shape == (size, kept)
    assert_same_but_for_sign(found, fisher_directions(profiles, labels)[:, :kept], 1e-6)


@pytest.mark.parametrize(("most_heads", "heads"), [(4, [0, 1, 2, 3]), (2, [1, 3])])
def test_a_pairs_vector_holds_its_scores_both_ways_and_the_summaries_of_its_words(monkeypatch, most_heads, heads):
    monkeypatch.setattr(features, "MAX_HEADS", most_heads)
    rng = np.random.default_rng(2)
    pilot = [random_scores(rng, words, 4) for words in rng.integers(2, 9, size=40)]
    profiles = np.array([profile_of(each[..., heads], word) for each in pilot for word in range(1, len(each))])
    labels = rng.integers(4, size=len(profiles))
    information = torch.tensor([0.1, 0.3, 0.2, 0.4])
    chosen = Features.choose([torch.tensor(each).float() for each in pilot], torch.tensor(labels), information)
    summary = chosen.summary.numpy()
    assert_same_but_for_sign(summary, fisher_directions(profiles, labels)[:, :3], 1e-4)

    sentence = random_scores(rng, 5, 4)
    pilot_scores = np.array([pair[heads] for each in pilot for row in each for pair in row])
    standard = (sentence[..., heads] - pilot_scores.mean(0)) / pilot_scores.std(0, ddof=1)
    summaries = [(profile_of(sentence[..., heads], word) - profiles.mean(0)) @ summary for word in range(6)]
    expected = [
        [*standard[dependent, governor], *standard[governor, dependent], *summaries[dependent], *summaries[governor]]
        for dependent in range(1, 6)
        for governor in range(6)
        if governor != dependent
    ]
    found = chosen.vectors(torch.tensor(sentence).float(), Pairs.of(5))
    assert found.shape == (25, chosen.size)
    np.testing.assert_allclose(found, expected, atol=1e-4)
