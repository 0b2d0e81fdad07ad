"""Taking orders, and keeping what waiting jobs need from being deleted or taken."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from threading import RLock
from typing import Annotated

from fastapi import Depends, Request

from ipbp_core.errors import IpbpError
from ipbp_core.store import catalog
from ipbp_core.store.shelves import PairFileStore, TextStore, TreebankStore, require_id
from ipbp_server.errors import BusyError, ConflictError
from ipbp_server.jobs.orders import FitOrder, Order, listed, read_order
from ipbp_server.jobs.runner import Runner
from ipbp_server.jobs.store import Job, JobStore
from ipbp_server.settings import ServerSettings


class JobQueue:
    def __init__(self, settings: ServerSettings, require_stored: Callable[[str], None] = lambda _: None) -> None:
        """`require_stored` refuses a probe that is served from memory, which a job's process cannot read."""
        self._require_stored = require_stored
        self.store = JobStore(settings.home)
        self.runner = Runner(self.store)
        self._lock = RLock()
        self._settings = settings

    def start(self) -> None:
        """Put right what a killed server or an earlier release left, and run the jobs that are waiting."""
        with suppress(IpbpError):  # the runner reports a table that cannot be used
            catalog.tidy(self._settings.home)
            self.store.tidy()
            for job in self.store.active():
                with suppress(IpbpError):  # the job itself will fail with the cause
                    self.store.hold(job.id, self._needed(read_order(job.request)))
        self.runner.start()

    def submit(self, order: Order) -> Job:
        with self._lock:
            if len(self.store.active()) >= (most := self._settings.max_jobs):
                raise BusyError(f"{most} jobs are waiting, which IPBP_MAX_JOBS allows. Wait, or cancel one.")
            needed = self._needed(order)
            self._settings.require_allowed(order.models)
            if isinstance(order, FitOrder):
                wish = f"{PurePath(order.model).name}-{listed(order.treebank)[0]}"
                with self.naming_probe(order.name, wish) as name:
                    order = order.model_copy(update={"name": name})
            job = self.store.add(order, needed)
        self.runner.wake()
        return job

    def submit_once(self, order: Order) -> Job:
        """The same order is not taken again while its job is waiting or running."""
        with self._lock:
            same = (job for job in self.store.active() if job.request == order.model_dump(mode="json"))
            return next(same, None) or self.submit(order)

    def _needed(self, order: Order) -> list[Path]:
        """The folders of what the order names. Each must be there, and be readable."""
        settings = self._settings
        shelves: dict[str, TreebankStore | PairFileStore | TextStore] = {
            "treebank": TreebankStore(settings),
            "pairs": PairFileStore(settings),
            "text": TextStore(settings),
        }
        folders = []
        for kind, shelf in shelves.items():
            for each in order.ids(kind):
                shelf.get(each)
                folders.append(shelf.folder(each))
        for each in order.ids("probe"):
            self._require_stored(each)
            folders.append(catalog.folder_of(each, settings.home))
            settings.require_allowed_for(each, catalog.read_record(folders[-1]).model)
        return folders

    @contextmanager
    def naming_probe(self, name: str | None, wish: str) -> Iterator[str]:
        """`name` if it is free, or with none a free one like `wish`. No job can take it within the block."""
        home = self._settings.home
        with self._lock:
            promised = [str(job.request.get("name")) for job in self.store.active() if job.kind == "fit"]
            if name is None:
                name = catalog.free_probe_id(wish, home, promised)
            else:
                require_id(name)
                if name.lower() in (each.lower() for each in (*catalog.probe_folders(home), *promised)):
                    raise ConflictError(
                        f"There is already a probe called {name}, or one is being fitted. Choose another name."
                    )
            yield name


async def _queue(request: Request) -> JobQueue:
    queue: JobQueue = request.app.state.queue
    return queue


QueueDependency = Annotated[JobQueue, Depends(_queue)]
