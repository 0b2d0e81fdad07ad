"""The probes that the server has open, and the threads that do their model work."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Lock, Thread
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from ipbp_core import catalog
from ipbp_core.errors import IpbpError
from ipbp_core.probe import Probe
from ipbp_server.errors import BusyError
from ipbp_server.schemas import ModelState
from ipbp_server.settings import ServerSettings

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
_MODEL_THREADS = 4  # more than one, so that a long text does not hold up a short one


@dataclass
class _Entry:
    probe: Probe
    stamp: int
    """When the probe's folder was written, so that a refitted probe is opened again."""
    loading: Future[None] | None = None


class Library:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self._entries: dict[str, _Entry] = {}
        self._lock = Lock()
        # Model work has its own threads, so it can never use up those that answer the read routes.
        self._threads = CapacityLimiter(_MODEL_THREADS)
        self._waiting = 0

    def probe(self, probe_id: str) -> Probe:
        return self._entry(probe_id).probe

    def _entry(self, probe_id: str) -> _Entry:
        folder = catalog.folder_of(probe_id)  # only ever an id: a request cannot name a path
        stamp = folder.stat().st_mtime_ns
        with self._lock:
            if probe_id not in self._entries or self._entries[probe_id].stamp != stamp:
                probe = Probe.load(folder)
                probe.id = probe_id
                self._entries[probe_id] = _Entry(probe, stamp)
            return self._entries[probe_id]

    def start_loading(self, probe_id: str) -> tuple[Probe, Future[None]]:
        """Load the probe's model in the background, unless that is done or under way. A failure is tried again."""
        entry = self._entry(probe_id)
        with self._lock:
            if entry.loading is None or (entry.loading.done() and entry.loading.exception()):
                entry.loading = Future()
                entry.loading.set_running_or_notify_cancel()  # one caller that gives up must not cancel it for all
                # A daemon thread, so that a download cannot keep a stopped server alive.
                Thread(target=_load, args=(entry.probe, entry.loading), daemon=True).start()
            return entry.probe, entry.loading

    def model_states(self) -> dict[str, ModelState]:
        states = {}
        for probe_id, entry in list(self._entries.items()):
            if entry.loading is None:
                continue
            if not entry.loading.done():
                states[probe_id] = ModelState(state="loading")
            elif error := entry.loading.exception():
                states[probe_id] = ModelState(state="failed", message=str(error))
            else:
                states[probe_id] = ModelState(state="ready")
        return states

    async def run(self, probe_id: str, check: Callable[[], None], work: Callable[[Probe], Result]) -> Result:
        """Do `work` once the probe's model is ready. `check` goes first, so bad input never waits for a download."""
        if self._waiting >= self.settings.max_waiting:
            raise BusyError(f"{self._waiting} requests are already waiting for a model. Try again in a few seconds.")
        self._waiting += 1
        try:
            await to_thread.run_sync(check, limiter=self._threads)
            probe, loading = await to_thread.run_sync(self.start_loading, probe_id)
            await asyncio.wrap_future(loading)
            return await to_thread.run_sync(work, probe, limiter=self._threads)
        finally:
            self._waiting -= 1


def _load(probe: Probe, outcome: Future[None]) -> None:
    try:
        probe.load_model()
    except Exception as error:
        logger.warning("%s", error, exc_info=not isinstance(error, IpbpError))
        outcome.set_exception(error)
    else:
        outcome.set_result(None)


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


LibraryDependency = Annotated[Library, Depends(_library)]
