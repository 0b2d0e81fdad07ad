"""Taking orders, and keeping what waiting jobs need from being deleted or taken."""

from pathlib import PurePath
from threading import Lock
from typing import Annotated

from fastapi import Depends, Request

from ipbp_core import catalog, treebanks
from ipbp_core.errors import InputError
from ipbp_core.fitting import FitOptions
from ipbp_core.home import home, remove_folder, require_id
from ipbp_server.errors import BusyError, ConflictError
from ipbp_server.jobs.orders import FitOrder, Order
from ipbp_server.jobs.runner import Runner
from ipbp_server.jobs.store import Job, JobStore
from ipbp_server.settings import ServerSettings


class Desk:
    def __init__(self, settings: ServerSettings) -> None:
        self.store = JobStore(home())
        self.runner = Runner(self.store)
        self.lock = Lock()
        self._most = settings.max_jobs

    def submit(self, order: Order) -> Job:
        with self.lock:
            if len(self.store.active()) >= self._most:
                raise BusyError(f"{self._most} jobs are waiting, which IPBP_MAX_JOBS allows. Wait, or cancel one.")
            for treebank in order.treebanks:
                treebanks.get(treebank)
            if isinstance(order, FitOrder):
                FitOptions(controls=order.controls, control_limit=order.control_limit)
                wish = f"{PurePath(order.model).name}-{order.own_treebanks[0]}"
                order = order.model_copy(update={"name": self.probe_name(order.name, wish)})
            elif order.probe:
                catalog.folder_of(order.probe)
            job = self.store.add(order, None if isinstance(order, FitOrder) else order.probe)
        self.runner.wake()
        return job

    def probe_name(self, name: str | None, wish: str) -> str:
        """`name` if it is free, or with none a free one like `wish`. Hold the lock until it is used."""
        promised = [str(job.request.name) for job in self.store.active() if isinstance(job.request, FitOrder)]
        if name is None:
            return catalog.free_probe_id(wish, promised)
        require_id(name)
        if name.lower() in (each.lower() for each in (*catalog.probe_folders(), *promised)):
            raise ConflictError(f"There is already a probe called {name}, or one is being fitted. Choose another name.")
        return name

    def delete_probe(self, probe: str) -> None:
        with self.lock:
            folder = catalog.folder_of(probe)
            if folder.parent == catalog.BUNDLED:
                raise InputError(f"{probe} is part of IPBP, so it cannot be deleted.")
            self._require_unused(probe, [job for job in self.store.active() if job.probe == probe])
            self.store.forget_probe(probe)
            remove_folder(folder)

    def delete_treebank(self, treebank: str) -> None:
        with self.lock:
            self._require_unused(treebank, [job for job in self.store.active() if treebank in job.request.treebanks])
            treebanks.delete(treebank)

    def _require_unused(self, name: str, users: list[Job]) -> None:
        if users:
            raise ConflictError(f"The job {users[0].id} still needs {name}. Wait for it, or cancel it.")


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


DeskDependency = Annotated[Desk, Depends(_desk)]
