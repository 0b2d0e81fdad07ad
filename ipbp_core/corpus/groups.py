"""Dealing a treebank's documents into groups, so that a standard error can respect documents."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from ipbp_core.corpus.hashes import hash_sentences
from ipbp_core.corpus.held_out import documents_by_treebank
from ipbp_core.corpus.treebank import Example

GROUPS = 16
_LEAST_DOCUMENTS = 12
_RUNS = 128


class Grouping(NamedTuple):
    groups: Int[np.ndarray, " sentence"]
    in_runs: tuple[str, ...]
    """The treebanks that mark too few documents. Runs of neighbouring sentences stand in for theirs."""


def deal(examples: Sequence[Example]) -> Grouping:
    """A document's group is a hash of its text, so any two fits on the same sentences have the same groups."""
    hashes = hash_sentences(examples)
    groups = np.zeros(len(examples), np.int64)
    in_runs = []
    for name, documents in documents_by_treebank(examples).items():
        unmarked = all(len(set(hashes[document])) == 1 for document in documents)
        if unmarked or len(documents) < _LEAST_DOCUMENTS:
            in_runs.append(name)
            indices = np.sort(np.concatenate(documents))
            documents = [run.tolist() for run in np.array_split(indices, min(_RUNS, len(indices)))]
        for document in documents:
            groups[document] = hashlib.sha256(np.unique(hashes[document]).tobytes()).digest()[0] % GROUPS
    return Grouping(groups, tuple(in_runs))
