"""The trees that several parsers read from the same sentences."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Generic

import numpy as np
import torch

from ipbp_core.compute.passes import State
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.parser import Key, Parser, decode_all
from ipbp_core.decoding.trees import Candidates
from ipbp_core.evaluation.accuracy import Outcome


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
        self._arrays["probabilities"] = np.full(shape, np.nan, np.float32)

    def add(self, indices: Sequence[int], read: Mapping[Key, Sequence[Candidates]]) -> None:
        """Decode some sentences with every parser."""
        for key, batch in decode_all(self._parsers, read).items():
            for index, decoded in zip(indices, batch, strict=True):
                gold = self._examples[index].tree.governors
                words = np.arange(len(gold))
                place = (self._rows[key], slice(*self._starts[index : index + 2]))
                self._arrays["governors"][place] = decoded.governors
                self._arrays["labels"][place] = decoded.candidates.best_labels[words, decoded.governors]
                self._arrays["labels_given_governor"][place] = decoded.candidates.best_labels[words, gold]
                if decoded.marginals is not None:
                    self._arrays["probabilities"][place] = decoded.marginals[words, decoded.governors]

    def outcomes(self, key: Key) -> list[Outcome]:
        row = self._rows[key]
        names = np.array(self._parsers[key].labels, dtype=object)
        governors, probabilities = (self._arrays[name][row].tolist() for name in ("governors", "probabilities"))
        labels, given = (names[self._arrays[name][row]].tolist() for name in ("labels", "labels_given_governor"))
        return [
            Outcome(
                example.tree,
                Tree(tuple(governors[start:end]), tuple(labels[start:end])),
                tuple(given[start:end]),
                None if np.isnan(probabilities[start]) else tuple(probabilities[start:end]),
            )
            for example, start, end in zip(self._examples, self._starts, self._starts[1:], strict=False)
        ]

    def state(self) -> State:
        return {name: torch.from_numpy(array) for name, array in self._arrays.items()}

    def restore(self, state: State) -> None:
        self._arrays = {name: tensor.numpy().copy() for name, tensor in state.items()}
