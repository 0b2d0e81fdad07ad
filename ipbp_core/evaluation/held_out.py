"""Scoring poolings and their controls against gold trees."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.scorer import Scorer
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.trees import Candidates
from ipbp_core.evaluation.accuracy import Outcome, next_word, score
from ipbp_core.evaluation.predictions import Predictions
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.options import DECODERS, DecoderName, PoolingName
from ipbp_core.pooling.position import PositionPooling
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.record import Accuracy, ControlName
from ipbp_core.scores import Batch

Temperatures = Callable[[PoolingName, DecoderName], float]
Read = tuple[list[int], dict[PoolingName, list[Candidates]]]
"""Some sentences' indices, and their candidate arcs under each pooling."""


def read_batch(batch: Batch, poolings: Mapping[PoolingName, Pooling], labels: Sequence[str]) -> Read:
    return batch[0], {name: Candidates.read(batch[1], pooling, labels) for name, pooling in poolings.items()}


def predict(
    source: Scorer | Iterable[Read],
    examples: Sequence[Example],
    poolings: Mapping[PoolingName, Pooling],
    decoders: Sequence[DecoderName],
    labels: Sequence[str],
    temperature: Temperatures | None = None,
    what: str = "Scoring",
    strongest: Strongest | None = None,
) -> Predictions[tuple[PoolingName, DecoderName]]:
    """Every pooling under every decoder, from one pass of a model or from candidates that are at hand."""
    methods = list(product(poolings, decoders))
    predictions = Predictions(methods, examples, labels)
    temperatures = {method: temperature(*method) for method in methods} if temperature else None

    def run(scorer: Scorer) -> Iterator[Read]:
        for batch in scorer([example.words for example in examples], what, predictions, *filter(None, [strongest])):
            if strongest:
                strongest.update(batch)
            yield read_batch(batch, poolings, labels)

    for indices, read in run(source) if isinstance(source, Scorer) else source:
        for decoder in decoders:
            predictions.add(indices, {(name, decoder): each for name, each in read.items()}, decoder, temperatures)
    return predictions


def score_poolings(
    source: Scorer | Iterable[Read],
    examples: Sequence[Example],
    poolings: Mapping[PoolingName, Pooling],
    labels: Sequence[str],
    *,
    temperature: Temperatures | None = None,
    control: ControlName | None = None,
) -> list[Accuracy]:
    """Under every decoder."""
    what = "Scoring random weights" if control else "Scoring"
    predictions = predict(source, examples, poolings, DECODERS, labels, temperature, what)
    return [score(predictions.outcomes(method), *method, control) for method in product(poolings, DECODERS)]


def position_only(
    examples: Sequence[Example], positions: Int[Tensor, "place cls"], decoder: DecoderName, labels: Sequence[str]
) -> list[Outcome]:
    # Position sees nothing but the length, so each length is decoded once.
    lengths = sorted({len(example.words) for example in examples})
    blanks = [torch.empty(words + 1, words + 1, 0) for words in lengths]
    by_length = dict(zip(lengths, Candidates.read(blanks, PositionPooling(positions), labels), strict=True))
    trees = {words: candidates.best_tree(decoder) for words, candidates in by_length.items()}
    return [
        Outcome(each.tree, trees[len(each.words)], by_length[len(each.words)].tree(each.tree.governors).labels)
        for each in examples
    ]


def score_model_free_controls(
    examples: Sequence[Example],
    positions: Int[Tensor, "place cls"],
    decoders: Sequence[DecoderName],
    labels: Sequence[str],
) -> list[Accuracy]:
    """Next word, and position only under each decoder."""
    return [
        score([next_word(example.tree) for example in examples], None, None, "next-word"),
        *(score(position_only(examples, positions, each, labels), None, each, "position") for each in decoders),
    ]
