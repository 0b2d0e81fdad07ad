"""One pass of the model that counts the right words under every set of heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Int

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Accumulator, expect
from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.corpus.treebank import Example, count_words
from ipbp_core.decoding.parser import Parser
from ipbp_core.decoding.trees import Candidates, best_governors
from ipbp_core.studies.sufficient.nested import NestedPooling, Places

Right = Int[np.ndarray, "sentence 2"]
"""How many of each sentence's words have the right governor, and how many the right label as well."""


@dataclass(frozen=True)
class Counted:
    by_set: dict[Places, Right]
    whole_probe: Right


def count_right(scorer: Scorer, examples: Sequence[Example], nested: NestedPooling, whole: Parser) -> Counted:
    """Only the counts are kept, so neither memory nor a checkpoint grows with the sentences' pairs."""
    right = Accumulator(torch.zeros(len(examples), len(nested.sets) + 1, 2, dtype=torch.int32))
    expect(count_words(examples))
    for indices, batch in scorer([example.words for example in examples], "Scoring sets of heads", right):
        with_all = Candidates.read(batch, whole.pooling, whole.labels)
        readings = [each for own, last in zip(nested.read(batch), with_all, strict=True) for each in (*own, last)]
        trees = list(map(Candidates.tree, readings, best_governors(readings, whole.decoder)))
        gold = [examples[index].tree for index in indices for _ in range(len(nested.sets) + 1)]
        counts = torch.tensor(list(map(right_words, gold, trees)), dtype=torch.int32)
        right.tensor[indices] = counts.view(len(indices), -1, 2)
    *of_sets, of_whole = right.tensor.numpy().transpose(1, 0, 2)
    return Counted(dict(zip(nested.sets, of_sets, strict=True)), of_whole)


def right_words(gold: Tree, predicted: Tree) -> tuple[int, int]:
    """One row of `Right`. Labels are compared without subtypes, as in an evaluation."""
    attached = [at for at, governor in enumerate(gold.governors) if governor == predicted.governors[at]]
    return len(attached), sum(base_label(gold.labels[at]) == base_label(predicted.labels[at]) for at in attached)
