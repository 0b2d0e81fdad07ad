"""Scoring poolings and their controls against gold trees."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.analysis.accuracy import Outcome, next_word, score
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.trees import Candidates
from ipbp_core.options import DecoderName, PoolingName
from ipbp_core.pooling.position import PositionPooling
from ipbp_core.pooling.protocol import Pooling
from ipbp_core.record import Accuracy, ControlName
from ipbp_core.scores import AttentionScores, in_batches


def score_poolings(
    scored: Iterable[tuple[int, AttentionScores]],
    examples: Sequence[Example],
    poolings: Mapping[PoolingName, Pooling],
    decoders: Sequence[DecoderName],
    labels: Sequence[str],
    *,
    temperature: Callable[[PoolingName, DecoderName], float] | None = None,
    control: ControlName | None = None,
) -> list[Accuracy]:
    """Every pooling under every decoder, from one pass over the scores."""
    outcomes: dict[tuple[PoolingName, DecoderName], dict[int, Outcome]] = {
        (name, decoder): {} for name in poolings for decoder in decoders
    }
    for indices, batch in in_batches(scored):
        for name, pooling in poolings.items():
            for index, candidates in zip(indices, Candidates.read(batch, pooling, labels), strict=True):
                for decoder in decoders:
                    heat = temperature(name, decoder) if temperature else None
                    outcomes[name, decoder][index] = _outcome(candidates, examples[index], decoder, heat)
    return [score([found[index] for index in sorted(found)], *key, control) for key, found in outcomes.items()]


def score_model_free_controls(
    examples: Sequence[Example],
    positions: Int[Tensor, "place cls"],
    decoders: Sequence[DecoderName],
    labels: Sequence[str],
) -> list[Accuracy]:
    """Next word, and position only under each decoder."""
    # Position sees nothing but the length, so each length is decoded once.
    lengths = sorted({len(example.words) for example in examples})
    blanks = [torch.empty(words + 1, words + 1, 0) for words in lengths]
    by_length = dict(zip(lengths, Candidates.read(blanks, PositionPooling(positions), labels), strict=True))
    scores = [score([next_word(example.tree) for example in examples], None, None, "next-word")]
    for decoder in decoders:
        trees = {words: candidates.best_tree(decoder) for words, candidates in by_length.items()}
        outcomes = [
            Outcome(each.tree, trees[len(each.words)], by_length[len(each.words)].tree(each.tree.governors).labels)
            for each in examples
        ]
        scores.append(score(outcomes, None, decoder, "position"))
    return scores


def _outcome(candidates: Candidates, example: Example, decoder: DecoderName, temperature: float | None) -> Outcome:
    tree = candidates.best_tree(decoder)
    probabilities = None
    if temperature is not None:
        marginals = candidates.marginals(decoder, [temperature])[0]
        probabilities = tuple(marginals[range(len(tree.governors)), tree.governors].tolist())
    return Outcome(example.tree, tree, candidates.tree(example.tree.governors).labels, probabilities)
