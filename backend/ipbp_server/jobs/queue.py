"""Taking orders, and keeping what waiting jobs need from being deleted or taken."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from threading import RLock
from typing import Annotated

from fastapi import Depends, Request

from ipbp_core.store import catalog
from ipbp_core.store.home import require_id
from ipbp_core.store.orders import Needs
from ipbp_core.store.pair_files import PairFileStore
from ipbp_core.store.texts import TextStore
from ipbp_core.store.treebanks import TreebankStore
from ipbp_server import local_models
from ipbp_server.errors import BusyError, ConflictError
from ipbp_server.jobs.orders import AnyOrder, FitOrder
from ipbp_server.jobs.runner import Runner
from ipbp_server.jobs.store import Job, JobStore
from ipbp_server.settings import ServerSettings


class JobQueue:
    def __init__(self, settings: ServerSettings) -> None:
        self.store = JobStore(settings.home)
        self.runner = Runner(self.store)
        self._lock = RLock()
        self._settings = settings

    def submit(self, order: AnyOrder) -> Job:
        with self._lock:
            if len(self.store.active()) >= (most := self._settings.max_jobs):
                raise BusyError(f"{most} jobs are waiting, which IPBP_MAX_JOBS allows. Wait, or cancel one.")
            self._require_present(order.needs)
            if isinstance(order, FitOrder):
                wish = f"{PurePath(order.model).name}-{order.treebank_ids[0]}"
                with self.naming_probe(order.name, wish) as name:
                    order = order.model_copy(update={"name": name})
            job = self.store.add(order, order.needs.probe)
        self.runner.wake()
        return job

    def _require_present(self, needs: Needs) -> None:
        settings = self._settings
        for treebank in needs.treebanks:
            TreebankStore(settings).get(treebank)
        for pair_file in needs.pair_files:
            PairFileStore(settings).get(pair_file)
        for text in needs.texts:
            TextStore(settings).get(text)
        for source in needs.models:
            local_models.require_allowed(source, settings)
        if needs.probe:
            record = catalog.read_record(catalog.folder_of(needs.probe, settings.home))
            local_models.require_allowed_for(needs.probe, record.model, settings)

    @contextmanager
    def naming_probe(self, name: str | None, wish: str) -> Iterator[str]:
        """`name` if it is free, or with none a free one like `wish`. No job can take it within the block."""
        home = self._settings.home
        with self._lock:
            promised = [str(job.request.name) for job in self.store.active() if isinstance(job.request, FitOrder)]
            if name is None:
                name = catalog.free_probe_id(wish, home, promised)
            else:
                require_id(name)
                if name.lower() in (each.lower() for each in (*catalog.probe_folders(home), *promised)):
                    raise ConflictError(
                        f"There is already a probe called {name}, or one is being fitted. Choose another name."
                    )
            yield name

    @contextmanager
    def deleting(self, name: str, among: Callable[[Needs], bool]) -> Iterator[None]:
        """Refuse if `name` is `among` a waiting job's needs. No job can be ordered within the block."""
        with self._lock:
            for job in self.store.active():
                if among(job.request.needs):
                    raise ConflictError(f"The job {job.id} still needs {name}. Wait for it, or cancel it.")
            yield


async def _queue(request: Request) -> JobQueue:
    queue: JobQueue = request.app.state.queue
    return queue


QueueDependency = Annotated[JobQueue, Depends(_queue)]
