"""Scoring parsers and their controls against gold trees."""

from collections.abc import Callable, Mapping, Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.scorer import Scorer
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.parser import Key, Parser, read_all
from ipbp_core.decoding.trees import Candidates
from ipbp_core.evaluation.accuracy import Outcome, next_word, score
from ipbp_core.evaluation.predictions import Predictions
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.options import DecoderName
from ipbp_core.pooling.position import PositionPooling
from ipbp_core.record import Accuracy

Reader = Callable[[PieceScores], Tensor]
"""What a pooling is to be given for one sentence."""


def predict(
    scorer: Scorer,
    examples: Sequence[Example],
    parsers: Mapping[Key, Parser],
    what: str,
    *,
    readers: Mapping[Key, Reader] | None = None,
    strongest: Sequence[Strongest] = (),
) -> Predictions[Key]:
    """Every parser's trees from one pass of the model. `readers` is for those that do not take the usual scores."""
    readers = readers or {}
    usual = {key: parser for key, parser in parsers.items() if key not in readers}
    predictions = Predictions(parsers, examples)
    for indices, captured in scorer.sweep([example.words for example in examples], what, predictions, *strongest):
        batch = list(map(scorer.read, captured))
        for each in strongest:
            each.update((indices, batch))
        read = read_all(usual, batch)
        for key, reader in readers.items():
            read |= read_all({key: parsers[key]}, list(map(reader, captured)))
        predictions.add(indices, read)
    return predictions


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
