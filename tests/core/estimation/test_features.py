"""The word summaries of joint pooling, against plain loops and scipy's generalised eigenproblem."""

import numpy as np
import pytest
import torch
from scipy import linalg, special

from ipbp_core.estimation import features
from ipbp_core.estimation.features import Features, Rows, profiles
from ipbp_core.scores import Pairs, View
from ipbp_core.tables.layout import PARTS


def profile_of(scores, word):
    """Part by part, and within each part head by head."""
    parts = []
    for table in scores.transpose(2, 0, 1):
        row, column, weights = table[word], table[:, word], special.softmax(table, 1)
        own = [row[word], row[0], column[0], special.logsumexp(row), np.mean(row), np.mean(column)]
        for other in (max(word - 1, 0), word + 1 if word + 1 < len(table) else 0):
            own += [table[other, other], table[other, 0], table[0, other], row[other], column[other]]
        own += [np.log(weights[:, word].sum() + 0.001), weights[word, word], weights[word, 0]]
        parts.append([*own, weights[word, 1 : word + 1].sum()])
    return np.array(parts).T.flatten()


def visible_profile_of(scores, word):
    """It reads only the scores of a query with itself and earlier keys."""
    parts = []
    for table in scores.transpose(2, 0, 1):
        rows = [table[query, : query + 1] for query in range(len(table))]
        own = [rows[word][word], rows[word][0], rows[word][max(word - 1, 0)], special.logsumexp(rows[word])]
        own += [np.mean(rows[word]), np.mean([row[word] for row in rows[word:]])]
        for other in (max(word - 1, 0), word + 1 if word + 1 < len(table) else 0):
            own += [rows[other][other], rows[other][0], rows[other][max(other - 1, 0)]]
        weights = list(map(special.softmax, rows))
        received = sum(row[word] for row in weights[word:])
        parts.append([*own, np.log(received + 0.001), weights[word][word], weights[word][0]])
    return np.array(parts).T.flatten()


def context_of(scores, cues, word, keys=None):
    return np.concatenate([special.softmax(row) @ cues[:keys] for row in scores[word, :keys].T])


def role_directions(described, roles):
    """The v of Cpr·Crr⁻¹·Crp·v = λ·Cpp·v, by falling λ and of unit variance. Cpp and Crr have ridges."""
    words, size = described.shape
    covariance = np.cov(np.hstack([described, roles]).T, bias=True)
    own, cross, of_roles = covariance[:size, :size], covariance[:size, size:], covariance[size:, size:]
    ridge = max(0.003, min(size / words, (size / words) ** 2) / 2) * (own.diagonal() + 1e-6)
    explained = cross @ np.linalg.solve(of_roles + max(0.003, 20 / words) * np.eye(len(of_roles)), cross.T)
    directions = linalg.eigh(explained, own + np.diag(ridge))[1][:, ::-1]
    return directions / (described @ directions).std(0)


def assert_same_but_for_sign(found, expected):
    """To the 8 bits of bfloat16."""
    signs = np.sign((found * expected).sum(0))
    np.testing.assert_allclose(found * signs, expected, rtol=0.005, atol=2e-3)


def random_scores(rng, words, heads):
    """Each head has a level and a spread of its own."""
    return rng.normal(np.arange(heads), np.arange(1, heads + 1), (words + 1, words + 1, heads))


@pytest.mark.parametrize("visible", [False, True])
@pytest.mark.parametrize(("words", "heads"), [(1, 1), (5, 3)])
def test_profiles_and_contexts_match_plain_loops(words, heads, visible):
    rng = np.random.default_rng(0)
    scores, cues = random_scores(rng, words, heads), rng.normal(size=(words + 1, 2))
    viewed = View("visible" if visible else "original")(torch.tensor(scores))
    rows = Rows(viewed, visible=visible)
    found = profiles(rows.sums(), 100, visible=visible)
    assert found.shape == (words + 1, PARTS[visible] * heads)
    reference = visible_profile_of if visible else profile_of
    np.testing.assert_allclose(found, [reference(scores, word) for word in range(words + 1)], atol=1e-12)
    assert torch.equal(profiles(rows.sums(), 6, visible=visible), found[:, : 6 * heads])
    expected = [context_of(scores, cues, word, word + 1 if visible else None) for word in range(words + 1)]
    np.testing.assert_allclose(rows.attended(torch.tensor(cues)), expected)
    shares = [Rows(viewed[some], some, visible=visible).sums() for some in torch.randperm(words + 1).split(2)]
    torch.testing.assert_close(sum(shares), rows.sums())


@pytest.mark.parametrize(("most_heads", "heads"), [(4, [0, 1, 2, 3]), (2, [1, 3])])
def test_a_pairs_vector_holds_its_scores_both_ways_and_the_summaries_of_its_words(monkeypatch, most_heads, heads):
    monkeypatch.setattr(features, "MAX_HEADS", most_heads)
    monkeypatch.setattr(features, "BLOCK_WORDS", 100)
    rng = np.random.default_rng(2)
    sample = [random_scores(rng, words, 4) for words in rng.integers(2, 9, size=150)]
    roles = [(rng.random((len(each) - 1, 3)) < [0.2, 0.4, 0.5]).astype(float) for each in sample]
    for scores, own in zip(sample, roles, strict=True):
        scores[1:, 0, 1:] += own * [9, 4, 3]  # so that the directions stand well apart
    lessons = [(torch.tensor(x).float(), torch.tensor(own).float()) for x, own in zip(sample, roles, strict=True)]
    chosen = Features.choose(lessons[:60], torch.tensor([0.1, 0.3, 0.2, 0.4]))
    chosen = chosen.with_summaries(chosen.correlations(lessons), 2)

    def profiles_of(scores):
        return np.array([profile_of(scores[..., heads], word) for word in range(len(scores))])

    pilot = np.concatenate([profiles_of(each)[1:] for each in sample[:60]])
    assert_same_but_for_sign(chosen.cues.numpy(), role_directions(pilot, np.concatenate(roles[:60]))[:, :3])

    def descriptions_of(scores):
        own = profiles_of(scores) - pilot.mean(0)
        cues = own @ chosen.cues.numpy()
        return np.hstack([own, [context_of(scores[..., heads], cues, word) for word in range(len(scores))]])

    described = np.concatenate([descriptions_of(each)[1:] for each in sample])
    assert_same_but_for_sign(chosen.summary.numpy() / 2, role_directions(described, np.concatenate(roles))[:, :2])

    sentence = random_scores(rng, 5, 4)
    pilot_scores = np.array([pair[heads] for each in sample[:60] for row in each for pair in row])
    standard = (sentence[..., heads] - pilot_scores.mean(0)) / pilot_scores.std(0, ddof=1)
    centre = np.where(np.arange(described.shape[1]) < pilot.shape[1], 0, described.mean(0))
    summaries = ((descriptions_of(sentence) - centre) @ chosen.summary.numpy()).clip(-24, 24)
    expected = [
        [*standard[dependent, governor], *standard[governor, dependent], *summaries[dependent], *summaries[governor]]
        for dependent in range(1, 6)
        for governor in range(6)
        if governor != dependent
    ]
    found = chosen.vectors(torch.tensor(sentence).float(), Pairs.of(5))
    assert found.shape == (25, chosen.size)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    linear, pairs = rng.normal(size=(chosen.size, 3)), Pairs.of(5)
    mapped = chosen.read(torch.tensor(sentence).float()).mapped(torch.tensor(linear).float())
    np.testing.assert_allclose(mapped[pairs.dependents, pairs.governors], expected @ linear, atol=1e-2)
