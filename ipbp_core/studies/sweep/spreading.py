"""Measuring checkpoints one after another, or spread over the workers of a Dask cluster."""

from collections.abc import Iterator, Sequence
from functools import partial
from threading import Lock
from typing import Any

from ipbp_core.compute.context import Context
from ipbp_core.compute.passes import part_of_job
from ipbp_core.errors import InputError, IpbpError
from ipbp_core.settings import Settings
from ipbp_core.studies.sweep.checkpoints import Checkpoint
from ipbp_core.studies.sweep.measuring import Material, Measured, measure

Outcome = Measured | str
"""What was measured, or why nothing could be."""

_one_model = Lock()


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
