"""The probes that the server has open, and their models, each with its scheduler."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Request

from ipbp_core.errors import IpbpError, ModelError, NotFoundError
from ipbp_core.options import ModelOptions
from ipbp_core.probe import Probe
from ipbp_core.store import catalog
from ipbp_server.errors import BusyError, ConflictError
from ipbp_server.scheduling.admission import Admission
from ipbp_server.scheduling.scheduler import Scheduler
from ipbp_server.schemas import ModelChoice, ModelState
from ipbp_server.settings import ServerSettings

logger = logging.getLogger(__name__)

_OPEN_PROBES = 12
_PATIENCE_SECONDS = 120
_PRELOAD_AFTER_SECONDS = 4


def open_probe(probe_id: str, settings: ServerSettings) -> Probe:
    """By its id alone, so that a request cannot name a path."""
    probe = Probe.load(catalog.folder_of(probe_id, settings.home), settings=settings)
    probe.id = probe_id
    return probe


@dataclass
class _Entry:
    probe: Probe
    stamp: int
    """When the probe's folder was written, so that a refitted probe is opened again."""
    loading: Future[None] | None = None
    scheduler: Scheduler = field(default_factory=Scheduler)
    hosted: Probe | None = None
    """The caller's own object, if the probe is served from memory."""
    users: int = 0
    used: float = field(default_factory=time.monotonic)

    @property
    def has_model(self) -> bool:
        return self.loading is not None and not (self.loading.done() and self.loading.exception())

    @property
    def idle(self) -> bool:
        return self.loading is not None and self.loading.done() and not self.users

    def unload(self) -> None:
        self.loading = None
        self.scheduler = Scheduler()  # the old one's threads end with it
        self.probe.unload_model()
        logger.info("Unloaded the model of %s.", self.probe.id)


class Library:
    """At most `max_models` models are loaded. One that is not in use makes way for another, or goes when idle."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self._entries: dict[str, _Entry] = {}
        self._guests: dict[str, _Entry] = {}
        self._lock = Lock()
        self._opening = Lock()
        self.admission = Admission(settings.max_waiting)

    def probe(self, probe_id: str) -> Probe:
        return self._entry(probe_id).probe

    def host(self, probe: Probe) -> str:
        """Serve a probe of this process as it is now, with its model and its unsaved studies. The result is its id.

        It stands in for a stored probe only if it is that fit, on that model.
        """
        home = self.settings.home
        stored = catalog.probe_folders(home).get(probe.id)
        guest = copy(probe)
        if not stored or probe.is_applied or catalog.read_fit_id(stored) != probe.fit_id:
            others = [name for name, each in self._guests.items() if each.hosted is not probe]
            guest.id = catalog.free_probe_id(probe.id, home, others)
        self.forget(guest.id)
        self._guests[guest.id] = _Entry(guest, time.time_ns(), hosted=probe)
        return guest.id

    def listing(self) -> catalog.ProbeList:
        stored = catalog.list_probes(self.settings.home)
        known = {each.id for each in stored.probes}
        guests = [
            catalog.summary_of(x, entry.probe.record) for x, entry in list(self._guests.items()) if x not in known
        ]
        return stored.model_copy(update={"probes": (*stored.probes, *guests)})

    def require_stored(self, probe_id: str) -> None:
        if probe_id in self._guests and probe_id not in catalog.probe_folders(self.settings.home):
            raise ConflictError(
                f"The probe {probe_id} is only in the notebook's memory, and this needs it on disk. Save it there with "
                f"probe.save() to a folder in {catalog.user_probes(self.settings.home)}."
            )

    def forget(self, probe_id: str) -> None:
        with self._lock:
            self._guests.pop(probe_id, None)
            for name in [name for name, entry in self._entries.items() if entry.probe.id == probe_id]:
                del self._entries[name]

    def _entry(self, probe_id: str) -> _Entry:
        if guest := self._guests.get(probe_id):
            self._keep(probe_id, guest)
            return guest
        try:
            stamp = catalog.folder_of(probe_id, self.settings.home).stat().st_mtime_ns
        except OSError:
            raise NotFoundError(f"The probe {probe_id} has just been deleted or replaced.") from None
        # Reading takes a while, and the event loop waits for `_lock`.
        with nullcontext() if self._opened(probe_id, stamp) else self._opening:
            entry = self._opened(probe_id, stamp) or _Entry(open_probe(probe_id, self.settings), stamp)
            self._keep(probe_id, entry)
        return entry

    def _applied_entry(self, probe_id: str, checkpoint: ModelChoice) -> _Entry:
        """It shares the probe's tables, and its model counts as one more."""
        self.settings.require_allowed(checkpoint.source().named)
        own = self._entry(probe_id)
        name = f"{probe_id} applied to {checkpoint.model_dump_json(exclude_none=True)}"
        with self._opening:
            entry = self._opened(name, own.stamp) or _Entry(
                own.probe.apply_to(**ModelOptions.among(checkpoint)), own.stamp
            )
            self._keep(name, entry)
        return entry

    def _opened(self, probe_id: str, stamp: int) -> _Entry | None:
        with self._lock:
            entry = self._entries.get(probe_id)
        return entry if entry and entry.stamp == stamp else None

    def _keep(self, probe_id: str, entry: _Entry) -> None:
        with self._lock:
            self._entries.pop(probe_id, None)
            spare = [name for name, each in self._entries.items() if not each.has_model]
            for name in spare[: max(0, len(spare) + 1 - _OPEN_PROBES)]:
                del self._entries[name]
            self._entries[probe_id] = entry

    async def preload(self, probe_id: str) -> None:
        """After a pause: importing transformers holds the interpreter, and would slow the first page."""
        await asyncio.sleep(_PRELOAD_AFTER_SECONDS)
        try:
            if entry := await to_thread.run_sync(self._claim, probe_id):
                self._release(entry)
        except IpbpError as error:
            logger.warning("%s", error)

    def _claim(self, probe_id: str, apply_to: ModelChoice | None = None) -> _Entry | None:
        """The entry, with its model loading or loaded. None if there is no room, since every model is in use."""
        entry = self._applied_entry(probe_id, apply_to) if apply_to else self._entry(probe_id)
        with self._lock:
            if not entry.has_model:  # a failure is tried again
                if not apply_to and not entry.hosted:
                    self.settings.require_allowed_for(probe_id, entry.probe.record.model)
                loaded = [each for each in self._entries.values() if each.has_model]
                if len(loaded) >= self.settings.max_models:
                    if not (idle := [each for each in loaded if each.idle]):
                        return None
                    min(idle, key=lambda each: each.used).unload()
                entry.loading = Future()
                entry.loading.set_running_or_notify_cancel()  # one caller that gives up must not cancel it for all
                # A daemon thread, so that a download cannot keep a stopped server alive.
                Thread(target=_load, args=(entry, entry.loading), daemon=True).start()
            entry.users += 1
            return entry

    def _release(self, entry: _Entry) -> None:
        with self._lock:
            entry.users -= 1
            entry.used = time.monotonic()

    async def evict_idle_models(self) -> None:
        """Runs until it is cancelled."""

        def sweep() -> None:
            with self._lock:
                for entry in self._entries.values():
                    if entry.idle and time.monotonic() - entry.used > self.settings.model_idle_seconds:
                        entry.unload()

        while True:
            await asyncio.sleep(min(10, self.settings.model_idle_seconds / 2))
            await to_thread.run_sync(sweep)

    def model_states(self) -> dict[str, ModelState]:
        states = {}
        for probe_id, loading in [(name, entry.loading) for name, entry in list(self._entries.items())]:
            if loading is None:
                continue
            if not loading.done():
                states[probe_id] = ModelState(state="loading")
            elif error := loading.exception():
                states[probe_id] = ModelState(state="failed", message=str(error))
            else:
                states[probe_id] = ModelState(state="ready")
        return states

    @asynccontextmanager
    async def loaded(self, probe_id: str, apply_to: ModelChoice | None) -> AsyncIterator[tuple[Probe, Scheduler]]:
        """Wait for the probe's model, which then stays loaded within the block."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (entry := await to_thread.run_sync(self._claim, probe_id, apply_to)):
            if time.monotonic() > deadline:
                raise BusyError("Every model that IPBP_MAX_MODELS allows is in use. Try again in a few seconds.")
            await asyncio.sleep(0.05)
        try:
            if entry.loading:
                await asyncio.wrap_future(entry.loading)
            yield entry.probe, entry.scheduler
        finally:
            self._release(entry)


def _load(entry: _Entry, outcome: Future[None]) -> None:
    start = time.monotonic()
    name = entry.probe.id
    try:
        entry.probe.load_model()
    except Exception as error:
        logger.warning("The model of %s did not load: %s", name, error, exc_info=not isinstance(error, IpbpError))
        outcome.set_exception(
            error if isinstance(error, IpbpError) else ModelError(f"The model did not load: {error!r}")
        )
    else:
        entry.used = time.monotonic()
        logger.info("Loaded the model of %s in %.1f s.", name, entry.used - start)
        outcome.set_result(None)


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


LibraryDependency = Annotated[Library, Depends(_library)]
