"""Two sets of word pairs, and how well each head tells them apart. The second set may be matched to the first."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from torch import Tensor

from ipbp_core.corpus.groups import GROUPS
from ipbp_core.corpus.treebank import Example, kept_apart, upos_of
from ipbp_core.estimation.densities import convolved
from ipbp_core.estimation.information import one_against_rest
from ipbp_core.estimation.measures import bandwidth_of, counted, jackknife, left_out, noise_of, shuffled
from ipbp_core.names import UNTAGGED
from ipbp_core.tables.measures import Information, Measure

_DRAWN_FOR_EACH = 2
_STANDS_FOR = 2
"""The most pairs of the first set that one look-alike is weighed against."""
_OFFSET_EDGES = (-7, -4, -3, -2, -1, 0, 2, 3, 4, 5, 8)
"""Offsets are exact up to 4, and then 5 to 7, and 8 or more, on each side."""
_ROOT_TAG = ""
_BLOCK_HEADS = 64


class PairIndex:
    """Gives a number to every word of some sentences together with ROOT or any word of its own sentence."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._places = np.array([len(example.words) + 1 for example in examples])
        self.starts = np.cumsum([0, *(self._places * (self._places - 1))])

    def numbers(self, sentences: np.ndarray, words: np.ndarray, others: np.ndarray) -> Int[np.ndarray, " pair"]:
        """Words count from 1, and an `other` of 0 is ROOT."""
        numbers: np.ndarray = self.starts[sentences] + (words - 1) * self._places[sentences] + others
        return numbers

    def sentences(self, numbers: Int[np.ndarray, " pair"]) -> Int[np.ndarray, " pair"]:
        return np.searchsorted(self.starts, numbers, side="right") - 1

    def places(self, numbers: Int[np.ndarray, " pair"]) -> Int[np.ndarray, "pair 3"]:
        """The inverse of `numbers`."""
        sentences = self.sentences(numbers)
        words, others = np.divmod(numbers - self.starts[sentences], self._places[sentences])
        return np.stack([sentences, words + 1, others], 1)


class PairSet(NamedTuple):
    numbers: Int[np.ndarray, " pair"]
    weights: Float[np.ndarray, " pair"]

    def among(self, chosen: Bool[np.ndarray, " pair"]) -> "PairSet":
        return PairSet(self.numbers[chosen], self.weights[chosen])


class Contrast(NamedTuple):
    first: PairSet
    second: PairSet


def owners_of(examples: Sequence[Example]) -> Int[np.ndarray, " sentence"]:
    """Each sentence's treebank, numbered in the order of their names."""
    apart = kept_apart(examples)
    owners = np.zeros(len(examples), np.int64)
    for owner, name in enumerate(sorted(apart)):
        owners[apart[name]] = owner
    return owners


class LookAlikes:
    """The pairs that are no arc in either direction, by their kind: their treebank, two UPOS tags and signed offset."""

    def __init__(self, examples: Sequence[Example], treebanks: Int[np.ndarray, " sentence"]) -> None:
        tags = [[_ROOT_TAG, *upos_of(each)] for each in examples]
        codes = {tag: code for code, tag in enumerate(sorted(set().union(*tags)))}
        self.untagged = codes.keys() == {_ROOT_TAG, UNTAGGED}
        kinds, unrelated = [], []
        for example, own, treebank in zip(examples, tags, treebanks, strict=True):
            coded = np.array([codes[tag] for tag in own])
            places = np.arange(len(own))
            offsets = np.searchsorted(_OFFSET_EDGES, places - places[1:, None], side="right")
            both = (treebank * len(codes) + coded[1:, None]) * len(codes) + coded
            kinds.append((both * (len(_OFFSET_EDGES) + 1) + offsets).ravel())
            governs = np.array([-1, *example.tree.governors])[:, None] == places
            unrelated.append(~(governs | governs.T | np.eye(len(own), dtype=bool))[1:].ravel())
        self._kinds = np.concatenate(kinds)
        offered = np.concatenate(unrelated).nonzero()[0]
        self._offered = offered[np.argsort(self._kinds[offered], kind="stable")]
        self._offered_kinds = self._kinds[self._offered]

    def apart_from(self, pairs: Int[np.ndarray, " pair"]) -> "LookAlikes":
        """These, less some pairs. A pair that is asked about may be no arc, and must not stand for its own kind."""
        rest, kept = copy(self), ~np.isin(self._offered, pairs, kind="table")
        rest._offered, rest._offered_kinds = self._offered[kept], self._offered_kinds[kept]
        return rest

    def matched(self, pairs: Int[np.ndarray, " pair"], random: np.random.Generator) -> Contrast:
        """Up to two look-alikes for each pair, weighted so that both sets have the same mix of kinds.

        None is drawn twice, since a few that stood for many would pass for a pattern. Where a kind has too few, its
        pairs weigh less than 1, and with none they are left out. So the first set's weights add up to those covered.
        """
        kinds, kind_of, sizes = np.unique(self._kinds[pairs], return_inverse=True, return_counts=True)
        starts, ends = (np.searchsorted(self._offered_kinds, kinds, side=side) for side in ("left", "right"))
        drawn = [np.zeros(0, np.int64)]
        for start, end, size in zip(starts, ends, sizes, strict=True):
            places = random.choice(end - start, min(end - start, _DRAWN_FOR_EACH * size), replace=False)
            drawn.append(self._offered[start + places])
        counts = np.array([len(each) for each in drawn[1:]], np.int64)
        covered = np.minimum(sizes, _STANDS_FOR * counts)
        first = PairSet(pairs, (covered / sizes)[kind_of])
        second = PairSet(np.concatenate(drawn), np.repeat(covered / np.maximum(counts, 1), counts))
        return Contrast(first.among(first.weights > 0), second)


@dataclass(frozen=True)
class Side:
    """One set's pairs as the heads scored them."""

    bins: UInt8[Tensor, "pair head"]
    groups: Int[Tensor, " pair"]
    weights: Float[Tensor, " pair"]

    def counts(self, heads: slice) -> Float[Tensor, "group head bin"]:
        """They add up to the effective number of pairs, (Σw)² / Σw², which sets the bandwidth and the noise."""
        scaled = self.weights * self.weights.sum() / self.weights.square().sum()
        return counted(self.bins[:, heads], self.groups, GROUPS, scaled)


def divergence(
    first: Side, second: Side, filled: Bool[np.ndarray, " group"], random: np.random.Generator | None
) -> Measure:
    """One row: the Jensen-Shannon divergence in bits, which is the information when both sets are equally likely.

    It has a noise floor if it is given `random` to shuffle with. If a set is empty, the row has no entropy.
    """
    blocks = []
    for start in range(0, first.bins.shape[1], _BLOCK_HEADS):
        counts = torch.stack([side.counts(slice(start, start + _BLOCK_HEADS)) for side in (first, second)], 1)
        whole = counts.sum(0)
        sizes = whole[:, 0].sum(-1)
        bandwidth = _shared_bandwidth(whole)
        measure = jackknife(_evenly(left_out(counts, bandwidth)), filled)
        if random:
            noise = np.zeros(1, np.float32)
            if sizes.all():
                noise = noise_of(_evenly(convolved(shuffled(whole, sizes, random), bandwidth).float()))
            measure = replace(measure, noise=noise)
        blocks.append(measure)
    return Measure.by_heads(blocks)


def densities(first: Side, second: Side, head: int) -> Float[Tensor, "side bin"]:
    """The share of each set in each bin, as `divergence` smooths them for one head."""
    counts = torch.stack([side.counts(slice(head, head + 1)).sum(0) for side in (first, second)])
    smoothed = convolved(counts, _shared_bandwidth(counts))[:, 0]
    return smoothed / smoothed.sum(1, keepdim=True)


def _shared_bandwidth(counts: Float[Tensor, "side head bin"]) -> Float[Tensor, "1 head"]:
    """With one kernel for both, sets that score alike have densities that are alike."""
    return bandwidth_of(counts).square().mean(0, keepdim=True).sqrt()


def _evenly(counts: Float[Tensor, "copy side head bin"]) -> Information:
    sizes = counts[:, :, :1].sum(-1, keepdim=True)
    both = one_against_rest(torch.where(sizes > 0, counts / sizes, 0))
    return Information(both.bits[:, :1], both.entropy[:, :1])
