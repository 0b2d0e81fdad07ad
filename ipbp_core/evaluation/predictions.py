"""The trees that several methods read from the same sentences."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, product
from typing import Generic, TypeVar

import numpy as np
import torch

from ipbp_core.compute.passes import State
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.trees import Candidates, arc_marginals, best_governors
from ipbp_core.evaluation.accuracy import Outcome
from ipbp_core.options import DecoderName

Key = TypeVar("Key", bound=Hashable)


class Predictions(Generic[Key]):
    """Arrays of `[method, word]`, with the sentences' words end to end."""

    def __init__(self, methods: Sequence[Key], examples: Sequence[Example], labels: Sequence[str]) -> None:
        self._rows = {method: row for row, method in enumerate(methods)}
        self._examples, self._labels = examples, labels
        self._starts = list(accumulate((len(example.words) for example in examples), initial=0))
        shape = (len(methods), self._starts[-1])
        self._arrays: dict[str, np.ndarray] = {
            name: np.zeros(shape, np.int32) for name in ("governors", "labels", "labels_given_governor")
        }
        self._arrays["probabilities"] = np.full(shape, np.nan, np.float32)

    def add(
        self,
        indices: Sequence[int],
        read: Mapping[Key, Sequence[Candidates]],
        decoder: DecoderName,
        temperatures: Mapping[Key, float] | None = None,
    ) -> None:
        """Decode some sentences under each method. With `temperatures`, arcs get probabilities too."""
        keys, readings = list(product(read, indices)), [each for batch in read.values() for each in batch]
        trees = best_governors(readings, decoder)
        marginals = arc_marginals(readings, decoder, [temperatures[x] for x, _ in keys]) if temperatures else None
        for at, ((method, index), candidates, governors) in enumerate(zip(keys, readings, trees, strict=True)):
            gold = self._examples[index].tree.governors
            words, place = np.arange(len(gold)), (self._rows[method], slice(*self._starts[index : index + 2]))
            self._arrays["governors"][place] = governors
            self._arrays["labels"][place] = candidates.best_labels[words, governors]
            self._arrays["labels_given_governor"][place] = candidates.best_labels[words, gold]
            if marginals:
                self._arrays["probabilities"][place] = marginals[at][words, governors]

    def outcomes(self, method: Key) -> list[Outcome]:
        row, names = self._rows[method], np.array(self._labels, dtype=object)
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
