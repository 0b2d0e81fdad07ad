"""Measuring a sweep's checkpoints, one after another or on the workers of a Dask cluster."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from threading import Lock
from typing import Any, get_args

import numpy as np
from safetensors.numpy import save

from ipbp_core.analysis.maps import head_map, measures_kept
from ipbp_core.attention.held import HeldModel
from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.compute.passes import part_of_job
from ipbp_core.corpus.minimal_pairs import Paradigm
from ipbp_core.corpus.treebank import Treebank
from ipbp_core.errors import CannotInterveneError, InputError, IpbpError
from ipbp_core.head_ids import Head
from ipbp_core.inference.minimal_pairs import scorable, score_files
from ipbp_core.models.source import ModelSource
from ipbp_core.names import MapOrientation
from ipbp_core.options import SweepOptions
from ipbp_core.settings import Settings
from ipbp_core.store import codec
from ipbp_core.sweeps.checkpoints import Checkpoint
from ipbp_core.sweeps.measurement import Measured, Measurement, Peak
from ipbp_core.sweeps.result import DIGITS, PairsScore, SweepMeasure, TablePart, table_key
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.training.fitting import fit

_one_model = Lock()


@dataclass(frozen=True)
class Material:
    """What every checkpoint is given."""

    train: Treebank
    held_out: Treebank | None
    paradigms: Sequence[Paradigm]
    options: SweepOptions


def measure(checkpoint: Checkpoint, material: Material, context: Context) -> Measured:
    gc.collect()  # a network refers to itself, so the last one stays in memory until it is collected
    measured = _fitted(checkpoint, material, context)
    if not material.paradigms:
        return measured
    gc.collect()
    source = ModelSource.recorded(measured.measurement.record.model)
    source = replace(source, allow_pickle=checkpoint.source.allow_pickle)
    added: dict[str, object]
    try:
        added = {"pairs": _on_pairs(source, material, context)}
    except CannotInterveneError as error:
        added = {"notes": (f"{checkpoint.name} has no score on minimal pairs: {error}",)}
    return replace(measured, measurement=measured.measurement.model_copy(update=added))


def _fitted(checkpoint: Checkpoint, material: Material, context: Context) -> Measured:
    data = fit(material.train, material.held_out, checkpoint.source, material.options, context, None).data
    if data.record.held_out is None:
        raise InputError(f"{material.train.name} is too small to hold a sentence back. Give a file to score on.")
    peaks, tables = _information(data)
    measurement = Measurement(files=checkpoint.files, record=data.record, peaks=peaks, pairs=(), notes=())
    return Measured(measurement, save(tables), codec.encode(data) if material.options.keep_probes else None)


def _information(data: ProbeData) -> tuple[tuple[Peak, ...], dict[str, np.ndarray]]:
    model = data.record.model
    orientations: list[MapOrientation] = ["either", "original", "transposed"]
    if model.causal:
        orientations = ["original", "visible"]
    peaks = []
    tables = {}
    for orientation, name in product(orientations, get_args(SweepMeasure)):
        if name not in measures_kept(data, orientation):
            continue
        found = head_map(data, name, orientation, normalized=False)
        assert found.errors is not None
        rows = [row for row in range(len(data.record.labels)) if row not in found.lacking]
        parts: dict[TablePart, np.ndarray] = {"bits": found.values, "errors": found.errors}
        if orientation == "either":
            parts["transposed"] = found.transposed
        for part, table in parts.items():
            tables[table_key(name, orientation, part)] = table[rows].reshape(-1, model.layers, model.heads)
        for row in rows:
            place = found.ranked(row)[0]
            peaks.append(
                Peak(
                    label=found.labels[row],
                    measure=name,
                    orientation=orientation,
                    head=Head.at(place, model),
                    bits=round(float(found.values[row, place]), DIGITS),
                    noise_floor=found.floor(row),
                    error=round(float(found.errors[row, place]), DIGITS),
                    direction=found.direction(row, place),
                    coverage=found.coverage(row),
                )
            )
    return tuple(peaks), tables


def _on_pairs(source: ModelSource, material: Material, context: Context) -> tuple[PairsScore, ...]:
    options = material.options
    model = HeldModel(source, context, None).language_model(choose_precision(options.precision, context.settings))
    usable = [scorable(paradigm, model, strict=options.strict) for paradigm in material.paradigms]
    files = score_files(model, usable, options.pairs_limit, options.seed, progress=context.progress)
    return tuple(
        PairsScore(name=x.name, pairs=x.scored, accuracy=x.accuracy, accuracy_interval=x.interval) for x in files
    )


Outcome = Measured | str
"""What was measured, or why nothing could be."""


def in_turn(
    waiting: Sequence[Checkpoint], finished: int, material: Material, context: Context
) -> Iterator[tuple[Checkpoint, Outcome]]:
    """`finished` checkpoints were measured earlier, and count towards a job's progress."""
    for index, checkpoint in enumerate(waiting, finished):
        with part_of_job(checkpoint.name, index, finished + len(waiting), skipped=finished):
            outcome = _outcome(checkpoint, material, context)
        yield checkpoint, outcome


def on_workers(client: Any, waiting: Sequence[Checkpoint], material: Material) -> Iterator[tuple[Checkpoint, Outcome]]:
    from distributed import KilledWorker, as_completed

    # As the result of a task, the sentences are sent once, and are made again if the worker that holds them dies.
    shared = client.submit(partial(_identity, material), pure=False)
    futures = {client.submit(partial(_on_worker, each), shared, pure=False): each for each in waiting}
    for future in as_completed(futures, loop=client.loop):
        try:
            outcome: Outcome = future.result()
        except KilledWorker:
            outcome = "Workers died again and again on it. Give each more memory."
        yield futures[future], outcome
        future.release()


def _identity(material: Material) -> Material:
    return material


def _on_worker(checkpoint: Checkpoint, material: Material) -> Outcome:
    """A worker runs under its own settings, and holds one model however many threads it has."""
    with _one_model:
        outcome = _outcome(checkpoint, material, Context.of(Settings.read()))
    return f"On a worker, which needs the same folders and packages: {outcome}" if isinstance(outcome, str) else outcome


def _outcome(checkpoint: Checkpoint, material: Material, context: Context) -> Outcome:
    try:
        return measure(checkpoint, material, context)
    except InputError:  # the fault is in the sentences or the options, so every other checkpoint would meet it too
        raise
    except IpbpError as error:
        return str(error)
