"""Scoring parsers and their controls against gold trees."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Generic, NamedTuple

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import State
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example, upos_of
from ipbp_core.decoding.parser import Key, Parser, decode_all, read_all
from ipbp_core.decoding.trees import Candidates
from ipbp_core.evaluation.accuracy import Outcome, Tags, next_word, score
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.names import DecoderName
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.position import PositionPooling
from ipbp_core.record import Accuracy

Reader = Callable[[PieceScores], Tensor]
"""What a pooling is to be given for one sentence."""

_PROBABILITIES = ("probabilities", "label_probabilities")


class HeldOutPass(NamedTuple):
    outcomes: Mapping[tuple[Method, DecoderName], Sequence[Outcome]]
    strongest: Sequence[Strongest] = ()


class Predictions(Generic[Key]):
    """Arrays of `[parser, word]`, with the sentences' words end to end."""

    def __init__(self, parsers: Mapping[Key, Parser], examples: Sequence[Example]) -> None:
        self._parsers = parsers
        self._rows = {key: row for row, key in enumerate(parsers)}
        self._examples = examples
        self._starts = list(accumulate((len(example.words) for example in examples), initial=0))
        shape = (len(parsers), self._starts[-1])
        self._arrays: dict[str, np.ndarray] = {
            name: np.zeros(shape, np.int32) for name in ("governors", "labels", "labels_given_governor")
        }
        self._arrays |= {name: np.full(shape, -1, np.int8) for name in ("upos", "subtyped")}
        self._arrays |= {name: np.full(shape, np.nan, np.float32) for name in _PROBABILITIES}

    def add(self, indices: Sequence[int], read: Mapping[Key, Sequence[Candidates]]) -> None:
        """Decode some sentences with every parser."""
        for key, batch in decode_all(self._parsers, read).items():
            for index, decoded in zip(indices, batch, strict=True):
                gold = self._examples[index].tree.governors
                words = np.arange(len(gold))
                place = (self._rows[key], slice(*self._starts[index : index + 2]))
                self._arrays["governors"][place] = decoded.governors
                self._arrays["labels"][place] = decoded.labels
                self._arrays["labels_given_governor"][place] = decoded.candidates.best_labels[words, gold]
                self._arrays["upos"][place], self._arrays["subtyped"][place] = decoded.tags
                for name in _PROBABILITIES:
                    if (stated := getattr(decoded, name)) is not None:
                        self._arrays[name][place] = stated

    def outcomes(self, key: Key) -> list[Outcome]:
        parser = self._parsers[key]
        own = {name: array[self._rows[key]] for name, array in self._arrays.items()}
        names = np.array(parser.labels, dtype=object)
        labels, given = (names[own[name]].tolist() for name in ("labels", "labels_given_governor"))
        governors, *stated = (own[name].tolist() for name in ("governors", *_PROBABILITIES))
        tags = parser.named([own["upos"].tolist(), own["subtyped"].tolist()]) if parser.tagging else []
        outcomes = []
        for example, start, end in zip(self._examples, self._starts, self._starts[1:], strict=False):
            of_governors, of_labels = (None if np.isnan(x[start]) else tuple(x[start:end]) for x in stated)
            tree = Tree(tuple(governors[start:end]), tuple(labels[start:end]))
            tagged = Tags(tags[start:end], upos_of(example), example.subtyped or example.tree.labels) if tags else None
            outcomes.append(Outcome(example.tree, tree, tuple(given[start:end]), of_governors, of_labels, tagged))
        return outcomes

    def all_outcomes(self) -> dict[Key, list[Outcome]]:
        return {key: self.outcomes(key) for key in self._parsers}

    def state(self) -> State:
        return {name: torch.from_numpy(array) for name, array in self._arrays.items()}

    def restore(self, state: State) -> None:
        self._arrays |= {name: tensor.numpy().copy() for name, tensor in state.items()}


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
    examples: Sequence[Example], positions: Int[np.ndarray, "place cls"], decoder: DecoderName, labels: Sequence[str]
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
    positions: Int[np.ndarray, "place cls"],
    decoders: Sequence[DecoderName],
    labels: Sequence[str],
) -> list[Accuracy]:
    """Next word, and position only under each decoder."""
    return [
        score([next_word(example.tree) for example in examples], None, None, "next-word"),
        *(score(position_only(examples, positions, each, labels), None, each, "position") for each in decoders),
    ]
