"""Which of the waiting sentences go through the model together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ipbp_server.scheduling.tasks import ParseTask

# A forward pass reads all the weights however short its batch is. On a CPU that is worth about this many pieces.
_PASS_PIECES = 40
_MOST_CANDIDATES = 128


class Waiting(NamedTuple):
    task: ParseTask
    place: int
    pieces: int


def next_batch(tasks: Sequence[ParseTask]) -> list[Waiting]:
    """The tasks are read by one method, and come in the order of their turns. The batch has a sentence of the first."""
    first = tasks[0]
    model = first.parsing.model
    candidates: list[Waiting] = []
    for task in tasks:
        # Later requests wait, so that only a few have half-made answers in memory.
        if len(candidates) < _MOST_CANDIDATES:
            shortest = sorted(task.waiting.items(), key=lambda each: each[1])[:_MOST_CANDIDATES]
            candidates += [Waiting(task, place, pieces) for place, pieces in shortest]
    if candidates[-1].task is first:  # a request by itself is batched just as `Probe.parse` batches it
        return [Waiting(first, place, first.waiting[place]) for place in next(model.batches(first.waiting))]

    lead = candidates[0]
    alike = [each for each in candidates if model.ignores_padding or each.pieces == lead.pieces]
    alike.sort(key=lambda each: each.pieces)
    lengths = [each.pieces for each in alike]
    return alike[_best_run(lengths, alike.index(lead), list(map(model.batch_size, lengths)))]


def _best_run(lengths: Sequence[int], needed: int, most: Sequence[int]) -> slice:
    """Of the runs of sorted lengths that hold the `needed` one, find that which wastes the least of its pass.

    A run that ends at index i is padded to `lengths[i]`, and may have `most[i]` sentences.
    """
    totals = np.cumsum([0, *lengths])
    starts = np.arange(needed + 1)[:, None]
    ends = np.arange(needed, len(lengths))
    counts = ends + 1 - starts
    useful = (totals[ends + 1] - totals[starts]) / (_PASS_PIECES + counts * np.take(lengths, ends))
    start, end = np.unravel_index(np.where(counts <= np.take(most, ends), useful, 0).argmax(), useful.shape)
    return slice(int(start), needed + int(end) + 1)
