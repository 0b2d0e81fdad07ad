"""A long pass over sentences: its progress, and the checkpoints that let a job take it up again."""

import hashlib
import logging
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm.auto import tqdm

from ipbp_core.staging import staged

logger = logging.getLogger(__name__)

State = dict[str, Tensor]

_WORK_OF_PART = 1_000_000


class Resumable(Protocol):
    """What a pass accumulates."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class InPlace(ABC):
    """It accumulates into a fixed set of tensors, so it is restored by writing into those."""

    @abstractmethod
    def state(self) -> State:
        """The tensors themselves, and not copies."""

    def restore(self, state: State) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])


class Additive(InPlace):
    """Its tensors are sums, so shards merge by adding them."""

    def merge(self, other: Self) -> None:
        theirs = other.state()
        for name, tensor in self.state().items():
            tensor += theirs[name]


class Composite(ABC):
    """It accumulates only into its parts."""

    @abstractmethod
    def _parts(self) -> Mapping[str, Resumable]: ...

    def state(self) -> State:
        return nest(self._parts())

    def restore(self, state: State) -> None:
        unnest(self._parts(), state)


@dataclass
class Accumulator(InPlace):
    """One tensor that a pass fills or adds to."""

    tensor: Tensor

    def state(self) -> State:
        return {"tensor": self.tensor}


def nest(parts: Mapping[str, Resumable]) -> State:
    return {f"{name}/{key}": value for name, part in parts.items() for key, value in part.state().items()}


def unnest(parts: Mapping[str, Resumable], state: State) -> None:
    for name, part in parts.items():
        prefix = f"{name}/"
        part.restore({key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)})


@dataclass
class Supervisor:
    """Follows every pass of one job. Work is counted in words run through the model."""

    report: Callable[["Supervisor"], None]
    checkpoints: Path
    checkpoint_seconds: float
    stage: str = ""
    expected: int = 0
    done: int = 0
    restored: int = 0
    """The part of `done` that came from checkpoints, and took no time."""
    saved_passes: int = 0
    """How many passes have had a checkpoint. A job runs its passes in a fixed order, so this names each."""


_supervisor: ContextVar[Supervisor | None] = ContextVar("ipbp_supervisor", default=None)


@contextmanager
def supervised(supervisor: Supervisor) -> Iterator[None]:
    token = _supervisor.set(supervisor)
    try:
        yield
    finally:
        _supervisor.reset(token)


@contextmanager
def part_of_job(name: str, index: int, parts: int, *, skipped: int) -> Iterator[None]:
    """The block is one of a job's equal parts, and keeps its own result. The first `skipped` were done earlier.

    Its passes are numbered and saved apart from the other parts', and what they saved is deleted when it ends.
    """
    whole = _supervisor.get()
    if whole is None:
        yield
        return
    restored_before = max(whole.restored, skipped * _WORK_OF_PART)

    def report(part: Supervisor) -> None:
        scale = _WORK_OF_PART / max(part.expected, part.done, 1)
        whole.stage = f"{name}, {index + 1} of {parts}: {part.stage}"
        whole.expected = parts * _WORK_OF_PART
        whole.done = max(whole.done, index * _WORK_OF_PART + round(part.done * scale))
        whole.restored = restored_before + round(part.restored * scale)
        whole.report(whole)

    saved = whole.checkpoints / hashlib.sha256(name.encode()).hexdigest()[:16]
    with supervised(Supervisor(report, saved, whole.checkpoint_seconds)):
        announce("Loading the model")
        yield
    shutil.rmtree(saved, ignore_errors=True)


def expect(words: int) -> None:
    """Say how much work the coming passes hold."""
    if supervisor := _supervisor.get():
        supervisor.expected += words


def announce(stage: str) -> None:
    if supervisor := _supervisor.get():
        supervisor.stage = stage
        supervisor.report(supervisor)


def steps(
    what: str, words: Sequence[int], kept: Sequence[Resumable], model: Sequence[float | str], *, show: bool
) -> Iterator[int]:
    """The index of each step that is still to do, given each step's work. `what` is the stage that users see.

    A step must be wholly in `kept` by the time that the next is asked for, since a checkpoint may be saved then.
    """
    supervisor = _supervisor.get()
    first = 0
    saved = None
    if supervisor and kept:
        supervisor.saved_passes += 1
        # A pass that is now cut up differently, gathers more, or whose model has changed, finds no checkpoint.
        identity = (what, list(words), len(kept), [x if isinstance(x, str) else f"{x:.5e}" for x in model])
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()
        saved = _SavedPass(supervisor, f"{supervisor.saved_passes}-{digest[:16]}", len(words), kept)
        first = saved.restore()
        supervisor.done += sum(words[:first])
        supervisor.restored += sum(words[:first])
    announce(what)
    # Work that ends within a second shows no bar.
    with tqdm(desc=what, total=sum(words), unit=" words", delay=1, mininterval=1, smoothing=0, disable=not show) as bar:
        for index in range(first, len(words)):
            yield index
            bar.update(words[index])
            if saved:
                saved.offer(index + 1)
            if supervisor:
                supervisor.done += words[index]
                supervisor.report(supervisor)


class _SavedPass:
    def __init__(self, supervisor: Supervisor, name: str, count: int, kept: Sequence[Resumable]) -> None:
        self._path = supervisor.checkpoints / f"{name}.safetensors"
        self._parts = {str(index): part for index, part in enumerate(kept)}
        self._steps = count
        self._every = supervisor.checkpoint_seconds
        self._saved = time.monotonic()

    def restore(self) -> int:
        with suppress(OSError, SafetensorError):
            state = load_file(self._path)
            unnest(self._parts, state)
            return int(state["steps"])
        return 0

    def offer(self, steps_done: int) -> None:
        if steps_done < self._steps and time.monotonic() - self._saved < self._every:
            return
        state = nest(self._parts) | {"steps": torch.tensor(steps_done)}
        try:
            with staged(self._path, replace=True) as draft:
                save_file({key: value.cpu().contiguous() for key, value in state.items()}, draft)
        except (OSError, SafetensorError) as error:
            logger.warning("A checkpoint cannot be saved, so a restart would repeat more work: %s", error)
        self._saved = time.monotonic()
