import numpy as np
import pytest
import torch
from scipy.linalg import eigh
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from ipbp_core.corpus.sentence import Tree
from ipbp_core.decoding.trees import Candidates, best_governors
from ipbp_core.evaluation.accuracy import GoldEdges
from ipbp_core.studies.baselines.rivals import states as states_module
from ipbp_core.studies.baselines.rivals.ensemble import HeadEnsembles, among_words, choose_heads
from ipbp_core.studies.baselines.rivals.sample import Sample, keep_aside
from ipbp_core.studies.baselines.rivals.states import StateStatistics, closeness_directions
from ipbp_core.studies.baselines.rivals.structural import DECODER, DistanceProbe, best_layer, tree_distances
from tests.core.planted import LABELS, observations

CPU = torch.device("cpu")


def random_tree(random, words):
    order = random.permutation(words) + 1
    governors = {word: order[random.integers(at)] if at else 0 for at, word in enumerate(order)}
    governors = tuple(int(governors[word]) for word in range(1, words + 1))
    return Tree(governors, tuple(str(random.choice(["obj", "obj", "punct"])) if x else "root" for x in governors))


def edges(governors):
    return {frozenset(pair) for pair in enumerate(governors, 1) if pair[1]}


def planted_states(count, seed=0, noise=0.05):
    """Each word is one step from its governor, along an axis of its own, and also holds its label. All is rotated."""
    rotation = torch.linalg.qr(torch.randn(40, 40, generator=torch.Generator().manual_seed(9))).Q
    generator, found = torch.Generator().manual_seed(seed), []
    for _, tree in observations(count, seed=seed):
        states = noise * torch.randn(len(tree.labels) + 1, 40, generator=generator)
        axes = torch.randperm(20, generator=generator)
        for word, label in enumerate(tree.labels, 1):
            states[word, 20 + LABELS.index(label)] += 1
            above = word
            while tree.governors[above - 1]:
                states[word, axes[above]] += 1
                above = tree.governors[above - 1]
        found.append((states @ rotation, tree))
    return found


def planted_weights(count, seed=0, *, causal=False):
    """In head i, the two ends of each arc of label i attend to each other, as far as the mask allows."""
    found = []
    for scores, tree in observations(count, seed=seed, strength=8):
        scores = torch.maximum(scores, scores.transpose(0, 1))
        scores.diagonal().add_(5)  # a word with no such arc attends to itself
        later = torch.ones(scores.shape[:2], dtype=torch.bool).triu(1)[..., None]
        found.append((among_words(scores.masked_fill(later & causal, -torch.inf).softmax(1)), tree))
    return found


def parse(pooling, sentences, decoder="eisner"):
    return [each.best_tree(decoder) for each in Candidates.read([x for x, _ in sentences], pooling, LABELS)]


def share_right(trees, sentences, part="governors"):
    pairs = zip(trees, sentences, strict=True)
    return np.concatenate([np.equal(getattr(x, part), getattr(gold, part)) for x, (_, gold) in pairs]).mean()


def test_uuas_counts_the_shared_undirected_edges_between_words_that_are_not_punctuation():
    random = np.random.default_rng(0)
    gold, predicted = ([random_tree(random, words) for words in [1, 2, 3, 5, 9] * 20] for _ in range(2))
    wanted = [{x for x in edges(t.governors) if all(t.labels[word - 1] != "punct" for word in x)} for t in gold]
    shared = [len(own & edges(tree.governors)) for own, tree in zip(wanted, predicted, strict=True)]
    counted = GoldEdges(gold)
    found = counted.found(np.concatenate([tree.governors for tree in predicted]))
    assert np.bincount(counted.sentences, minlength=100).tolist() == list(map(len, wanted))
    assert np.bincount(counted.sentences, found, 100).tolist() == shared


@pytest.mark.parametrize("words", [1, 2, 7, 30])
def test_tree_distances_are_scipys_shortest_paths(words):
    tree = random_tree(np.random.default_rng(words), words)
    arcs = np.equal.outer(tree.governors, np.arange(1, words + 1))
    np.testing.assert_array_equal(tree_distances(tree), shortest_path(arcs, directed=False))


def test_the_structural_tree_is_scipys_minimum_spanning_tree_with_punctuation_as_leaves():
    generator = torch.Generator().manual_seed(0)
    matrix, classifiers = torch.randn(6, 4, generator=generator), torch.eye(2, 6)
    probe = DistanceProbe(torch.zeros(6), matrix, classifiers, torch.zeros(2), len(LABELS))
    for words in range(3, 23):
        states = torch.randn(words + 1, 6, generator=generator)
        states[:, 1] = -1
        states[-1, :2] = torch.tensor([-9, 1])  # the last word is punctuation
        [governors] = best_governors(Candidates.read([states], probe, LABELS), DECODER)
        points = (states[1:] @ matrix).numpy()
        spanning = minimum_spanning_tree(cdist(points[:-1], points[:-1])).nonzero()
        assert edges(governors[:-1]) == {frozenset(pair) for pair in np.transpose(spanning) + 1}
        assert governors[-1] == cdist(points[-1:], points[:-1]).argmin() + 1
        assert governors.index(0) == states[1:, 0].argmax()


def test_the_distance_probe_recovers_planted_distances_in_new_sentences():
    probe = DistanceProbe.train(planted_states(300), len(LABELS), 0, CPU)
    unseen = planted_states(30, seed=1)
    points = [(states[1:] @ probe.matrix, tree) for states, tree in unseen]
    assert np.mean([np.abs(cdist(x, x, "sqeuclidean") - tree_distances(t).numpy()).mean() for x, t in points]) < 0.4
    assert share_right(parse(probe, unseen, DECODER), unseen) > 0.95


def test_the_best_layer_is_the_one_that_holds_the_tree():
    layers = [planted_states(60, noise=noise) for noise in (3, 0.05, 0.6)]
    assert best_layer(layers.__getitem__, 3, LABELS, 0, CPU) == 1


def test_greedy_heads_are_those_of_a_plain_search():
    random = np.random.default_rng(0)
    searches = []
    for words in random.integers(1, 9, 200):
        row, at = random.random((words, 10)), int(random.integers(words))
        row[at] += 0.3 * random.random(10)
        searches.append((torch.from_numpy(row).float(), at))

    def accuracy(heads):
        return np.mean([row[:, heads].mean(1).argmax() == at for row, at in searches])

    expected = []
    for _ in range(4):
        expected.append(max((x for x in range(10) if x not in expected), key=lambda x: accuracy([*expected, x])))
    assert choose_heads(searches) == (expected, pytest.approx(accuracy(expected)))
    assert choose_heads([(torch.tensor([[0.4, 0.9, 0.8], [0.6, 0.1, 0.2]]), 0)]) == ([1], 1)


@pytest.mark.parametrize("causal", [False, True])
def test_head_ensembles_find_the_planted_heads_and_their_trees(causal):
    ensembles = HeadEnsembles.fit(planted_weights(150, causal=causal), LABELS, "eisner", CPU)
    for direction, label in ((0, "obj"), (1, "det")):
        assert ensembles.members[direction, LABELS.index(label), LABELS.index(label)] > 0
    unseen = planted_weights(30, seed=1, causal=causal)
    assert share_right(parse(ensembles, unseen), unseen) > 0.75


def test_closeness_directions_are_scipys_generalised_eigenvectors(monkeypatch):
    monkeypatch.setattr(states_module, "_CLOSENESS_RIDGE", 0)
    sentences = planted_states(80, noise=0.3)
    deviations = np.concatenate([x[1:] - x[1:].mean(0) for x, _ in sentences])
    steps = np.stack([x[word] - x[to] for x, tree in sentences for word, to in enumerate(tree.governors, 1) if to])
    expected = eigh(deviations.T @ deviations, steps.T @ steps)[1][:, ::-1]
    found = closeness_directions(torch.cat([x[1:] for x, _ in sentences]), [tree for _, tree in sentences])
    assert np.diag(cdist(found.T, expected.T, "cosine") - 1)[:5] ** 2 == pytest.approx(1, abs=1e-3)


def test_the_joint_estimator_on_states_parses_new_sentences_with_a_vector_of_the_size_asked_for(monkeypatch):
    monkeypatch.setattr(states_module, "_HELD_WORDS", 1000)
    train, unseen = planted_states(300), planted_states(30, seed=1)
    whole, first, resumed = (StateStatistics(LABELS, 60, CPU) for _ in range(3))
    for batch in (train[:50], train[50:200], train[200:]):  # the directions are chosen after the second
        whole.update(batch)
        first.update(batch)
        resumed.restore(first.state())
        first, resumed = resumed, StateStatistics(LABELS, 60, CPU)
    assert whole.features().size == 60
    trees = parse(whole.pooling(), unseen)
    assert min(share_right(trees, unseen), share_right(trees, unseen, "labels")) > 0.95
    torch.testing.assert_close(*(x.pooling().arc_scores([unseen[0][0]]) for x in (whole, first)))


def test_a_sample_keeps_its_share_from_all_along_the_pass_and_none_is_both_fitted_and_aside():
    sample = Sample(LABELS, 0.25)
    for place in range(100):
        sample.offer(torch.full((2, 3), place), Tree((0,), ("root",)))
    kept = [int(table[0, 0]) for table, _ in sample.sentences]
    assert kept == list(range(0, 100, 4))
    fitted, aside = keep_aside(kept)
    assert (len(aside), sorted(fitted + aside)) == (5, kept)
