"""The use study's two passes over its sentences. Each sums all resamples at once, and keeps no sentence's table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.passes import Accumulator, expect, steps
from ipbp_core.evaluation.bootstrap import Bootstrap
from ipbp_core.studies.use.cutting import cut_batch
from ipbp_core.studies.use.estimating import estimate_batch
from ipbp_core.studies.use.sentences import CutSentence

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel

_RESAMPLES = 400


class UsePasses:
    """Figures are in nats for each pair cut. Their first axis holds the observed value, and then the resamples'."""

    def __init__(
        self, model: LanguageModel, sentences: Sequence[CutSentence], labels: int, seed: int, *, progress: bool
    ) -> None:
        self._model = model
        self._sentences = sentences
        self._labels = labels
        self._progress = progress
        self._times = Bootstrap(len(sentences), seed).times[: 1 + _RESAMPLES]
        counts = [
            [[len(side.get(label, ())) for label in range(labels)] for side in (each.arcs, each.matched)]
            for each in sentences
        ]
        self._pairs: Float[np.ndarray, "resample side label"] = np.tensordot(self._times, np.array(counts, float), 1)
        self.arcs = self._pairs[0, 0].astype(int)
        self._expected_cutting = 0

    def estimate(self, draws: int, cells_to_come: int) -> tuple[Float[np.ndarray, "resample label head"], np.ndarray]:
        """The estimates for the arcs, and for the pairs that match them."""
        work = [each.words * (1 + draws) if each.arcs else 0 for each in self._sentences]
        # The cells to cut are not chosen yet, so each is taken to be of an average label.
        self._expected_cutting = sum(x.words * cells_to_come * len(x.arcs) // self._labels for x in self._sentences)
        expect(sum(work) + self._expected_cutting)
        shape = (2, self._labels, self._model.layers * self._model.heads)
        sums = self._sum("Estimating", work, shape, partial(estimate_batch, labels=self._labels, draws=draws))
        with np.errstate(invalid="ignore"):
            means = sums / self._pairs[..., None]
        return means[:, 0], means[:, 1]

    def cut(self, cells: Sequence[tuple[int, int]]) -> Float[np.ndarray, "resample cell"]:
        """The real values of cells, each given as a label's index and a head's place."""
        work = [each.words * sum(label in each.arcs for label, _ in cells) for each in self._sentences]
        expect(sum(work) - self._expected_cutting)
        sums = self._sum("Cutting", work, (len(cells),), partial(cut_batch, cells=cells))
        with np.errstate(invalid="ignore"):
            means: np.ndarray = sums / self._pairs[:, 0, [label for label, _ in cells]]
        return means

    def _sum(
        self,
        what: str,
        work: Sequence[int],
        shape: Sequence[int],
        measure: Callable[[LanguageModel, Sequence[CutSentence]], Tensor],
    ) -> np.ndarray:
        """A sentence with no work adds nothing, and is not run."""
        model = self._model
        lengths = {index: len(each.prompt.ids) for index, each in enumerate(self._sentences) if work[index]}
        batches = list(model.batches(lengths))
        total = Accumulator(torch.zeros(len(self._times), *shape, dtype=torch.float64))
        sizes = [sum(work[index] for index in batch) for batch in batches]
        for step in steps(what, sizes, [total], model.identity, show=self._progress):
            measured = measure(model, [self._sentences[index] for index in batches[step]])
            total.tensor += torch.tensordot(torch.from_numpy(self._times[:, batches[step]]).double(), measured, 1)
        return total.tensor.numpy()
