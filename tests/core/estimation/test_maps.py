"""The maps' estimator on scores whose information is known. Each head is another draw, so heads show the spread."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from ipbp_core.corpus.annotation import Tag
from ipbp_core.corpus.groups import deal
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.estimation.contrast import LookAlikes, PairIndex, Side, divergence
from ipbp_core.estimation.densities import Grid
from ipbp_core.estimation.maps import Layout, MapPlan, MapStatistics
from ipbp_core.estimation.measures import coarse_bins
from ipbp_core.scores import Pairs, View, pair_scores

LABELS = ("a", "b", "rare", "root")
WORDS = 6
TAGS = ("NOUN", "VERB", "DET")


def treebank(sentences, per_document=10, seed=0, words=WORDS):
    """Random trees. The label `a` goes to a word tagged DET, and about one word in 150 is `rare`."""
    rng = np.random.default_rng(seed)
    examples = []
    for number in range(sentences):
        order = rng.permutation(words) + 1
        governors = np.zeros(words, int)
        for place, word in enumerate(order[1:], 1):
            governors[word - 1] = order[rng.integers(place)]
        tags = rng.choice(TAGS, words)
        labels = np.where(rng.random(words) < 1 / 150, "rare", np.where(tags == "DET", "a", "b"))
        tree = Tree(tuple(governors.tolist()), tuple(np.where(governors == 0, "root", labels).tolist()))
        forms = tuple(f"w{seed}.{number}.{word}" for word in range(words))
        tagged = tuple(Tag("_", str(tag), "_") for tag in tags)
        examples.append(Example(forms, tree, tags=tagged, document=f"d{number // per_document}", treebank="toy"))
    return examples


def mapped(examples, signal, heads, *, noise_seed=None, seed=0):
    """Unit Gaussian scores, and on top of them `signal(example, table)`."""
    generator = torch.Generator().manual_seed(seed)
    scores = [torch.randn(WORDS + 1, WORDS + 1, heads, generator=generator) for _ in examples]
    for example, table in zip(examples, scores, strict=True):
        signal(example, table)
    viewed = {name: torch.cat([pair_scores(View(name)(x)) for x in scores]) for name in ("original", "transposed")}
    grids = {name: Grid.covering(table) for name, table in viewed.items()}
    statistics = MapStatistics(MapPlan.from_pilot(Layout.of(examples, LABELS, 0), grids, scores[:200]))
    pairs = Pairs.of(WORDS)
    classes = torch.cat([pair_classes(example.tree, pairs, LABELS) for example in examples])
    bands = pairs.bands.repeat(len(examples))
    statistics.update(range(len(examples)), scores, viewed, bands, is_arc=classes < len(LABELS))
    return statistics.estimate(noise_seed), classes.bincount().numpy() / len(classes)


def on_arcs(shifts):
    def signal(example, table):
        for word, (governor, label) in enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1):
            table[word, governor] += shifts(example).get(label, 0)

    return signal


def true_information(means, priors, groups, spreads=1.0):
    """I(score; group) in bits for Gaussians, by numerical integration."""

    def integrand(x):
        joint = np.bincount(groups, priors * stats.norm.pdf(x, means, spreads))
        return stats.entropy(joint, base=2) * joint.sum()

    return stats.entropy(np.bincount(groups, priors), base=2) - integrate.quad(integrand, -10, 12)[0]


def test_every_measure_matches_its_known_value_in_the_direction_that_holds_it():
    means = np.array([3.0, 1.0, 0, 0, 0])
    maps, priors = mapped(treebank(6000), on_arcs(lambda _: {"a": 3.0, "b": 1.0}), heads=4)
    found = maps["original"].whole
    binary = np.array([true_information(means, priors, np.eye(5, dtype=int)[cls]) for cls in (0, 1)])
    among_arcs = priors[:4] / priors[:4].sum()
    positive = np.array([true_information(means[:4], among_arcs, np.eye(4, dtype=int)[cls]) for cls in (0, 1)])
    expected = {"binary": binary, "positive": positive, "mixed": (binary + positive) / 2}
    for name, values in (expected | {"all": [true_information(means, priors, range(5))]}).items():
        np.testing.assert_allclose(found[name].bits[: len(values)].mean(1), values, rtol=0.04, err_msg=name)
    assert found["binary"].normalized[0].mean() == pytest.approx(
        binary[0] / stats.entropy([priors[0], 1 - priors[0]], base=2), rel=0.04
    )
    assert maps["transposed"].whole["binary"].normalized[0].max() < 0.1 * found["binary"].normalized[0].min()


def test_errors_are_the_spread_over_samples_even_where_a_documents_sentences_are_alike():
    """Each document shifts its arcs in each head by an amount of its own, which a pair-by-pair error would miss."""
    heads, examples = 160, treebank(1500, per_document=15)
    generator = torch.Generator().manual_seed(1)
    shifts = {
        name: 2 + 0.7 * torch.randn(heads, generator=generator) for name in sorted({x.document for x in examples})
    }
    maps, priors = mapped(examples, on_arcs(lambda example: {"a": shifts[example.document]}), heads)
    for name in ("binary", "positive", "beyond-position", "all", "matched"):
        measure = maps["original"].whole[name]
        stated = np.mean(measure.errors[1, 0].astype(float) ** 2) ** 0.5
        assert stated == pytest.approx(measure.normalized[0].std(ddof=1), rel=0.2), name
        norms = np.linalg.norm(measure.deviations.astype(float), axis=0)
        np.testing.assert_allclose(norms, measure.errors[1].astype(float), rtol=0.02)

    binary = maps["original"].whole["binary"]
    truth = true_information(np.array([2.0, 0]), [priors[0], 1 - priors[0]], [0, 1], [np.hypot(1, 0.7), 1])
    missed = abs(binary.bits[0] - truth) > binary.reach[0] * binary.errors[0, 0]
    assert 0 < missed.mean() < 0.12

    by_sentence = [replace(x, document=str(number % 100)) for number, x in enumerate(examples)]
    shift_of = {x.words: shifts[x.document] for x in examples}
    ignoring = mapped(by_sentence, on_arcs(lambda example: {"a": shift_of[example.words]}), heads)[0]
    assert (
        ignoring["original"].whole["binary"].errors[1, 0].astype(float).mean()
        < 0.6 * binary.errors[1, 0].astype(float).mean()
    )


def test_a_rare_label_gets_no_information_from_noise_and_stays_under_its_floor():
    examples = treebank(600)
    assert 10 < sum(example.tree.labels.count("rare") for example in examples) < 30
    maps = mapped(examples, lambda *_: None, heads=96, noise_seed=0)[0]["original"].whole
    binary = maps["binary"]
    assert np.median(binary.bits[2]) < 0.05 * binary.noise[2]
    above = [(measure.bits.max(1) > measure.noise)[measure.defined] for measure in maps.values()]
    assert np.concatenate(above).mean() < 0.15


def test_a_head_that_knows_only_word_class_and_offset_leads_under_binary_and_has_nothing_under_matched():
    def signal(example, table):
        places = torch.arange(WORDS + 1)
        is_det = torch.tensor([False, *(tag.upos == "DET" for tag in example.tags)])
        table[:, 0, 0] -= 3 * is_det
        table[:, :, 1] += 4 * (places - places[:, None] == 1)
        table[:, :, 0] += 3 * is_det[:, None]
        for word, (governor, label) in enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1):
            table[word, governor, 2] += 1.5 * (label == "a")

    maps = mapped(treebank(3000), signal, heads=3)[0]["original"].whole
    assert maps["binary"].bits[0].argmax() == 0
    assert maps["matched"].bits[0, :2].max() < 0.005
    assert maps["matched"].bits[0, 2] > 0.2
    assert maps["matched"].coverage[0] == 1


def test_beyond_position_discounts_a_head_that_only_knows_the_offset():
    def next_word(example):
        labels = ["a" if governor == word + 1 else "b" for word, governor in enumerate(example.tree.governors, 1)]
        labels = [own if own in ("root", "rare") else x for own, x in zip(example.tree.labels, labels, strict=True)]
        return replace(example, tree=replace(example.tree, labels=tuple(labels)))

    def signal(example, table):
        table[:, :, 0] += 8 * torch.eye(WORDS + 1).roll(1, 1).triu()
        on_arcs(lambda _: {"a": torch.tensor([0, 1.5])})(example, table)

    maps = mapped(list(map(next_word, treebank(2000))), signal, heads=2)[0]["original"].whole
    assert maps["binary"].bits[0, 0] > maps["binary"].bits[0, 1]
    assert maps["beyond-position"].normalized[0, 0] < 0.005 < 0.2 < maps["beyond-position"].normalized[0, 1]


def test_the_divergence_of_two_weighted_sets_is_their_jensen_shannon_divergence():
    """The second set has as many pairs from N(2, 1) as from N(0, 1), but those weigh next to nothing."""
    generator = torch.Generator().manual_seed(0)
    first, second = torch.randn(4000, 40, generator=generator) + 2, torch.randn(12_000, 40, generator=generator)
    second[6000:] += 2
    grid = Grid.covering(torch.cat([first, second]))

    def side(scores, weights):
        return Side(coarse_bins(grid, scores), torch.arange(len(scores)) % 16, weights.double())

    sides = side(first, torch.ones(4000)), side(second, torch.tensor([1.0, 1e-6]).repeat_interleave(6000))
    found = divergence(*sides, np.ones(16, bool), None)
    assert found.entropy.item() == pytest.approx(1)
    assert found.bits.mean() == pytest.approx(true_information(np.array([2.0, 0]), [0.5, 0.5], [0, 1]), rel=0.04)
    assert found.errors[0].astype(float).mean() == pytest.approx(found.bits.std(ddof=1), rel=0.3)


@pytest.mark.parametrize("tagged", [True, False])
def test_look_alikes_are_different_pairs_that_are_no_arcs_and_have_the_arcs_own_mix_of_kinds(tagged):
    examples = [x if tagged else replace(x, tags=()) for x in treebank(40, words=12)]
    index, owners = PairIndex(examples), np.arange(len(examples)) % 2
    known = {}
    for at, example in enumerate(examples):
        tags = ["ROOT", *([tag.upos for tag in example.tags] or "_" * 12)]
        governors = [None, *example.tree.governors]
        for word in range(1, 13):
            for other in set(range(13)) - {word}:
                size = abs(other - word)
                kind = (at % 2, tags[word], tags[other], other > word, size if size < 5 else 5 if size < 8 else 8)
                relation = "arc" if governors[word] == other else "reverse" if governors[other] == word else None
                known[int(index.numbers(at, word, other))] = (kind, relation)
    arcs = np.array([number for number, (_, relation) in known.items() if relation == "arc"])
    first, second = LookAlikes(examples, owners).matched(arcs, np.random.default_rng(0))

    assert len(set(second.numbers)) == len(second.numbers)
    assert {known[number][1] for number in second.numbers} == {None}
    mixes = Counter(), Counter()
    for mix, side in zip(mixes, (first, second), strict=True):
        for number, weight in zip(*side, strict=True):
            mix[known[number][0]] += weight
    assert mixes[0] == pytest.approx(mixes[1])
    offered = Counter(kind for kind, relation in known.values() if relation is None)
    wanted = Counter(known[number][0] for number in arcs)
    assert Counter(known[x][0] for x in second.numbers) == offered & (wanted + wanted)
    assert mixes[0] == pytest.approx(wanted & (offered + offered))


def test_a_document_keeps_its_group_among_other_documents_and_runs_stand_in_for_missing_ones():
    examples = treebank(400)
    groups, in_runs = deal(examples)
    assert in_runs == ()
    assert (groups.reshape(40, 10) == groups[::10, None]).all()
    assert len(set(groups)) > 12
    assert deal(examples[100:][::-1]).groups.tolist() == groups[100:][::-1].tolist()
    for document in ("", "one"):
        groups, in_runs = deal([replace(example, document=document) for example in examples])
        assert in_runs == ("toy",)
        assert len(set(groups)) == 16
        assert np.count_nonzero(np.diff(groups)) < 128
