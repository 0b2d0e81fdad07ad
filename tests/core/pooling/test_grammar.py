"""The grammar's counts and messages, and an arc's surroundings, against plain enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation.grammar import count_transitions, lifts
from ipbp_core.pooling.arcs import Arcs
from ipbp_core.pooling.grammar import grammar_messages
from ipbp_core.scores import Pairs

CPU, LABELS = torch.device("cpu"), 3


def batch(lengths, seed):
    """Every arc of some sentences, with random shares that are all large enough to count."""
    arcs = Arcs.of([Pairs.of(words) for words in lengths], lengths, CPU)
    random = torch.Generator().manual_seed(seed)
    weights = 0.2 + 2 * torch.rand(2, LABELS, LABELS + 1, LABELS + 1, generator=random)
    return arcs, arcs.shares(torch.rand(len(arcs.bands), LABELS, generator=random)), weights


def test_transitions_run_outward_from_the_governor():
    labels = ["root", "det", "amod", "obj"]
    counts = count_transitions([Tree((0, 4, 4, 1), ("root", "det", "amod", "obj"))], labels)
    names = [*labels, "|"]
    found = {(["left", "right"][side], *(names[x] for x in rest)) for side, *rest in counts.nonzero().tolist()}
    of_leaves = {(side, label, "|", "|") for side in ("left", "right") for label in ("det", "amod")}
    assert found - of_leaves == {
        ("left", "root", "|", "|"),
        ("right", "root", "|", "obj"),
        ("right", "root", "obj", "|"),
        ("left", "obj", "|", "amod"),
        ("left", "obj", "amod", "det"),
        ("left", "obj", "det", "|"),
        ("right", "obj", "|", "|"),
    }


def test_a_second_subject_is_spoken_against():
    labels = ["root", "nsubj", "advmod"]
    trees = [Tree((2, 0), ("nsubj", "root")), Tree((3, 3, 0), ("advmod", "nsubj", "root"))] * 50
    after_a_subject = lifts(count_transitions(trees, labels))[0, 0, 1]
    assert after_a_subject[1] < 0.1 < 1 < after_a_subject[2]


@pytest.mark.parametrize("seed", range(3))
def test_messages_are_the_sums_over_all_that_the_other_arcs_may_be(seed):
    arcs, shares, weights = batch([4, 1, 3], seed)
    ends = list(zip(arcs.dependents.tolist(), arcs.governors.tolist(), strict=True))
    chances, table = shares.double().numpy(), weights.double().numpy()
    expected = np.zeros_like(chances)
    for word in set(arcs.dependents.tolist()):
        own = [row for row, (dependent, _) in enumerate(ends) if dependent == word]
        under = [row for row, (_, governor) in enumerate(ends) if governor == word]
        of_label, of_arc = np.zeros(LABELS), np.zeros((len(under), LABELS + 1))
        for label, *drawn in product(range(LABELS), *[range(LABELS + 1)] * len(under)):
            each = [np.append(chances[row], 1 - chances[row].sum())[x] for row, x in zip(under, drawn, strict=True)]
            present = [(ends[row][0], x) for row, x in zip(under, drawn, strict=True) if x < LABELS]
            sides = [x for at, x in reversed(present) if at < word], [x for at, x in present if at > word]
            steps = [(side, step) for side, chain in enumerate(sides) for step in pairwise([LABELS, *chain, LABELS])]
            weight = np.prod(each) * np.prod([table[side, label, *step] for side, step in steps])
            of_label[label] += weight
            of_arc[range(len(under)), drawn] += weight * chances[own, label].sum() / np.array(each)
        expected[own] += np.log(of_label)
        expected[under] += np.log(of_arc[:, :-1] / of_arc[:, -1:])

    # What all of a word's arcs and labels gain alike changes nothing.
    found = grammar_messages(arcs, shares, weights)
    torch.testing.assert_close(arcs.log_shares(found), arcs.log_shares(torch.from_numpy(expected).float()))


def test_surroundings_are_the_expected_counts():
    arcs, shares, _ = batch([5, 2, 4], 0)
    words, governors = arcs.dependents, arcs.governors
    for row, found in enumerate(torch.cat(arcs.surroundings(shares), 1)):
        word, governor = words[row], governors[row]
        beside = (governors == governor) & ((words > governor) == (word > governor))
        gap = (words - governor).abs() - (word - governor).abs()
        chosen = [
            (words == governor) & (governors > governor),
            (words == governor) & (governors < governor),
            (governors == word) & (words < word),
            (governors == word) & (words > word),
            beside & (gap < 0),
            beside & (gap > 0),
            (governors == governor) & ~beside,
        ]
        torch.testing.assert_close(found, torch.cat([shares[each].sum(0) for each in chosen]))
