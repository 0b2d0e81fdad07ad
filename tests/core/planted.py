"""Synthetic scores in which head i fires on the arcs of label i, and the other heads are noise."""

import torch

from ipbp_core.corpus.sentence import Tree
from tests import grammar

LABELS = ("det", "amod", "nsubj", "obj", "obl", "case", "nmod:poss", "punct", "root")


def observations(count, *, heads=12, strength=5.0, seed=0):
    generator, found = torch.Generator().manual_seed(seed), []
    for rows in grammar.sentences(count, seed):
        scores = torch.randn(len(rows) + 1, len(rows) + 1, heads, generator=generator)
        for word, (_, governor, label) in enumerate(rows, 1):
            scores[word, governor, LABELS.index(label)] += strength
        found.append((scores, Tree(tuple(row[1] for row in rows), tuple(row[2] for row in rows))))
    return found
