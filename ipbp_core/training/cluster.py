"""A training pass spread over a dask.distributed cluster. Workers bin on the driver's grid, so their statistics add.

The pilot, the word summaries, calibration and scoring stay in the driver's process.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from tqdm.auto import tqdm

from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.context import Context
from ipbp_core.compute.passes import Resumable, nest, unnest
from ipbp_core.corpus.treebank import Example, count_words
from ipbp_core.errors import InputError, ModelError
from ipbp_core.estimation.statistics import Plan, Statistics
from ipbp_core.models.source import ModelSource
from ipbp_core.names import PiecesName, ScoresName
from ipbp_core.settings import Settings
from ipbp_core.training.watching import Watch

# Each shard sends back a whole set of statistics, hundreds of megabytes, so they are few: enough to even out the load.
_SHARDS_PER_WORKER = 3
_MOST_WORDS = 500_000
_PATIENCE_SECONDS = 30

_loaded: dict[tuple[ModelSource, str], AttentionModel] = {}
_loading = Lock()


@dataclass(frozen=True)
class _Reading:
    """All that a worker needs to read scores as the driver does."""

    model: ModelSource
    precision: str
    pieces: PiecesName
    kind: ScoresName
    plan: Plan
    watched: bool


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or None with no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs dask.distributed. Install IPBP with its extra `cluster`.") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no worker. Start one with `dask worker`.") from None
        yield client


def spread(
    client: Any,
    scorer: Scorer,
    examples: Sequence[Example],
    statistics: Statistics,
    watch: Watch | None,
    what: str,
) -> None:
    """Add the examples to `statistics`, in the very groups of a single process."""
    from distributed import KilledWorker, as_completed

    model = scorer.model
    source = replace(model.source, expected=model.record)
    plan = statistics.plan.to(torch.device("cpu"))
    reading = _Reading(source, model.precision, scorer.pieces, scorer.kind, plan, watch is not None)
    groups = [[examples[index] for index in group] for group in model.groups([each.words for each in examples])]
    words = np.cumsum([0, *map(count_words, groups)])
    shards = max(_SHARDS_PER_WORKER * len(client.nthreads()), -(-words[-1] // _MOST_WORDS))
    sizes = {}
    waiting = as_completed(loop=client.loop)
    for start, end in pairwise(np.unique(np.searchsorted(words, np.linspace(0, words[-1], shards + 1)))):
        future = client.submit(_gather, reading, _Shard(groups[start:end]), pure=False)
        sizes[future.key] = words[end] - words[start]
        waiting.add(future)

    with tqdm(desc=what, total=int(words[-1]), unit=" words", smoothing=0, disable=not scorer.progress) as bar:
        for future in waiting:  # Dask repeats a dead worker's shard, and each future ends once
            part = Statistics(statistics.plan)
            part_watch = Watch(model) if watch else None
            try:
                unnest(_sent(part, part_watch), load(future.result()))
            except KilledWorker:
                raise ModelError(f"Workers died again and again on {model.name}. Give each more memory.") from None
            statistics.merge(part)
            if watch and part_watch:
                watch.merge(part_watch)
            bar.update(sizes[future.key])
            future.release()


class _Shard:
    """Not a list or a dataclass, which Dask would search through for futures."""

    def __init__(self, groups: Sequence[Sequence[Example]]) -> None:
        self.groups = groups


def _gather(reading: _Reading, shard: _Shard) -> bytes:
    model = _worker_model(reading)
    scorer = Scorer(model, reading.pieces, reading.kind)
    statistics = Statistics(reading.plan.to(model.device))
    watch = Watch(model) if reading.watched else None
    for group in shard.groups:
        captured = watch.scores(group) if watch else model.scores([each.words for each in group])
        batch = [(scorer.read(scores), each.tree) for scores, each in zip(captured, group, strict=True)]
        statistics.update(batch, [each.number for each in group])
    return save({key: value.cpu().contiguous() for key, value in nest(_sent(statistics, watch)).items()})


def _sent(statistics: Statistics, watch: Watch | None) -> dict[str, Resumable]:
    """What a worker sends back."""
    return {"statistics": statistics, **(watch.parts if watch else {})}


def _worker_model(reading: _Reading) -> AttentionModel:
    """Each worker keeps one, under its own settings and so on the device that its own `IPBP_DEVICE` names."""
    key = (reading.model, reading.precision)
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            try:
                model = load_model(reading.model, Context.of(Settings.read()), reading.precision)
            except ModelError as error:
                raise ModelError(f"Every worker needs the same model and packages. On one of them: {error}") from None
            model.fix_precision(reading.precision)
            _loaded[key] = model
        return _loaded[key]
