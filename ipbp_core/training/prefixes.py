"""Fitting the joint densities and their correction on random prefixes. One pass of the model serves several."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Resumable, announce
from ipbp_core.compute.spool import temporary_file
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.estimation.classes import pair_components, word_classes
from ipbp_core.estimation.correction import Contest, Contests, fit_correction
from ipbp_core.estimation.estimates import Refinement
from ipbp_core.estimation.features import Features
from ipbp_core.estimation.grammar import count_transitions
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.moments import Moments
from ipbp_core.estimation.prefixes import PrefixEstimates, prefix_bands, prefix_of, prefix_roles, prefix_vectors
from ipbp_core.estimation.statistics import Observation, ViewPlan
from ipbp_core.names import LONGEST_PREFIX, PREFIXES, ROOT_LABEL
from ipbp_core.pooling.prefixes import PrefixPooling
from ipbp_core.scores import AttentionScores, Pairs, View, rows_drift
from ipbp_core.tables.layout import PREFIX_BANDS
from ipbp_core.training.accumulating import summary_sentences
from ipbp_core.training.refining import CORRECTION_ENTRIES

_PILOT_SENTENCES = 400
# These two keep what is stored under 3.5 MB, and all of a sentence's prefixes within the time of a few parses.
_MOST_HEADS = 144
_STORED_ENTRIES = 800_000
_BLOCK = 32


def drawn_lengths(example: Example, seed: int, count: int = PREFIXES) -> list[int]:
    """One from each of `count` equal stretches, so that every length is as likely. A short sentence's repeat."""
    draw = random.Random(repr((seed, example.words)))
    longest = min(len(example.words), LONGEST_PREFIX)
    return [1 + int(longest * (stretch + draw.random()) / count) for stretch in range(count)]


def prefixes_of(scores: AttentionScores, tree: Tree, lengths: Sequence[int]) -> list[Observation]:
    return [(scores[: words + 1, : words + 1], prefix_of(tree, words)) for words in lengths]


def fit_prefixes(
    examples: Sequence[Example], labels: tuple[str, ...], scorer: Scorer, seed: int, what: str
) -> PrefixEstimates:
    """The examples are in random order. The first fix the features, and the last fit the correction."""
    model = scorer.model
    first = examples[: summary_sentences(examples, model, None)]
    held: dict[int, AttentionScores] = {}
    for indices, batch in scorer([each.words for each in first], f"{what} (word summaries)"):
        held |= zip(indices, batch, strict=True)
    view = View("visible", rows_drift([held[index] for index in range(len(first))[:_PILOT_SENTENCES]]))

    def drawn(scores: AttentionScores, example: Example, count: int = PREFIXES) -> list[Observation]:
        return prefixes_of(view(scores), example.tree, sorted(set(drawn_lengths(example, seed, count))))

    def sweep(some: Sequence[Example], stage: str, *kept: Resumable) -> Iterator[list[Observation]]:
        for indices, batch in scorer([each.words for each in some], stage, *kept):
            yield [each for at, scores in zip(indices, batch, strict=True) for each in drawn(scores, some[at])]

    announce("Estimating")
    pilot = [each for at, x in enumerate(first[:_PILOT_SENTENCES]) for each in drawn(held[at], x, 2)]
    features = ViewPlan.from_pilot(view, pilot, labels, _MOST_HEADS).features
    del pilot
    lessons = (
        (scores, prefix_roles(tree, labels).to(scores.device))
        for at, example in enumerate(first)
        for scores, tree in drawn(held[at], example, 2)
    )
    features = features.with_summaries(features.correlations(lessons), features.summary.shape[1])

    moments = Moments(model.device)
    for start in range(0, len(first), _BLOCK):
        block = [x for at in range(len(first))[start : start + _BLOCK] for x in drawn(held.pop(at), first[at])]
        _add(moments, features, block, labels)
    free = examples[max(len(first), len(examples) // 2) :]
    entries = np.cumsum([sum(drawn_lengths(example, seed)) * len(labels) for example in reversed(free)])
    last = free[int((entries > CORRECTION_ENTRIES).sum()) :]
    for prefixes in sweep(examples[len(first) : len(examples) - len(last)], what, moments):
        _add(moments, features, prefixes, labels)

    trees = (prefix_of(each.tree, words) for each in examples for words in drawn_lengths(each, seed, 1))
    plain = Refinement(labels.index(ROOT_LABEL), count_transitions(trees, labels))

    def estimates(refinement: Refinement) -> PrefixEstimates:
        announce("Estimating")
        joint = JointDensities.estimate(features, moments, len(labels), PREFIX_BANDS, _STORED_ENTRIES)
        joint = replace(joint, means=joint.means.half().float())  # which deflates far better
        return PrefixEstimates(labels, scorer.pieces, view, joint, refinement)

    if not last:
        return estimates(plain)
    pooling = PrefixPooling(estimates(plain), model.device, model.precision)
    with temporary_file() as file:
        contests = Contests(file)
        for prefixes in sweep(last, f"{what} (correction)", moments, contests):
            if len((contest := _contest(pooling, prefixes, labels)).words):
                contests.append(contest)
            _add(moments, features, prefixes, labels)
        announce("Estimating")
        return estimates(replace(plain, correction=fit_correction(contests)) if contests else plain)


def _contest(pooling: PrefixPooling, prefixes: Sequence[Observation], labels: Sequence[str]) -> Contest:
    governors = torch.tensor([governor for _, tree in prefixes for governor in tree.governors])
    gold = torch.stack([governors, torch.cat([word_classes(tree, labels) for _, tree in prefixes])])
    return pooling.contest([scores.contiguous() for scores, _ in prefixes], gold)


def _add(moments: Moments, features: Features, prefixes: Sequence[Observation], labels: Sequence[str]) -> None:
    vectors, cells = [], []
    for scores, tree in prefixes:
        words = len(tree.governors)
        vectors.append(prefix_vectors(features.read(scores.contiguous()), Pairs.of(words, scores.device)))
        pairs = Pairs.of(words)
        cells.append(pair_components(tree, pairs, labels) * PREFIX_BANDS + prefix_bands(pairs, words))
    moments.update(torch.cat(vectors), torch.cat(cells))
