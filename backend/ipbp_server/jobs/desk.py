"""Taking orders and uploaded probes, and keeping what waiting jobs need from being deleted or taken."""

from collections.abc import Mapping
from pathlib import PurePath
from threading import Lock
from typing import Annotated

from fastapi import Depends, Request

from ipbp_core.errors import InputError
from ipbp_core.store import catalog, treebanks
from ipbp_core.store.folders import place_folder
from ipbp_core.store.home import cannot_store, home, remove_folder, require_id
from ipbp_core.training.fitting import FitOptions
from ipbp_server import local_models
from ipbp_server.errors import BusyError, ConflictError
from ipbp_server.jobs.orders import FitOrder, Order
from ipbp_server.jobs.runner import Runner
from ipbp_server.jobs.store import Job, JobStore
from ipbp_server.settings import ServerSettings


class Desk:
    def __init__(self, settings: ServerSettings) -> None:
        self.store = JobStore(home())
        self.runner = Runner(self.store)
        self._lock = Lock()
        self._settings = settings

    def submit(self, order: Order) -> Job:
        with self._lock:
            if len(self.store.active()) >= (most := self._settings.max_jobs):
                raise BusyError(f"{most} jobs are waiting, which IPBP_MAX_JOBS allows. Wait, or cancel one.")
            for treebank in order.treebanks:
                treebanks.get(treebank)
            if model := getattr(order, "model", None):
                local_models.require_allowed(model, self._settings)
            if isinstance(order, FitOrder):
                FitOptions(controls=order.controls, control_limit=order.control_limit)
                wish = f"{PurePath(order.model).name}-{order.own_treebanks[0]}"
                order = order.model_copy(update={"name": self._probe_name(order.name, wish)})
            elif order.probe:
                model = catalog.read_record(catalog.folder_of(order.probe)).model.name
                local_models.require_allowed_for(order.probe, model, self._settings)
            job = self.store.add(order, None if isinstance(order, FitOrder) else order.probe)
        self.runner.wake()
        return job

    def add_probe(self, files: Mapping[str, bytes], model: str, name: str | None, wish: str) -> str:
        with self._lock:
            name = self._probe_name(name, wish)
            local_models.mark_if_foreign(name, model, self._settings)
            try:
                place_folder(catalog.user_probes() / name, files, replace=False)
            except OSError as error:
                local_models.unmark(name)
                raise cannot_store(name, error) from None
        return name

    def _probe_name(self, name: str | None, wish: str) -> str:
        """`name` if it is free, or with none a free one like `wish`. Hold the lock until it is used."""
        promised = [str(job.request.name) for job in self.store.active() if isinstance(job.request, FitOrder)]
        if name is None:
            return catalog.free_probe_id(wish, promised)
        require_id(name)
        if name.lower() in (each.lower() for each in (*catalog.probe_folders(), *promised)):
            raise ConflictError(f"There is already a probe called {name}, or one is being fitted. Choose another name.")
        return name

    def delete_probe(self, probe: str) -> None:
        with self._lock:
            folder = catalog.folder_of(probe)
            if folder.parent == catalog.BUNDLED:
                raise InputError(f"{probe} is part of IPBP, so it cannot be deleted.")
            self._require_unused(probe, [job for job in self.store.active() if job.probe == probe])
            remove_folder(folder)  # first, since on a full disk the jobs cannot be written until there is room
            local_models.unmark(probe)
            self.store.forget_probe(probe)

    def delete_treebank(self, treebank: str) -> None:
        with self._lock:
            self._require_unused(treebank, [job for job in self.store.active() if treebank in job.request.treebanks])
            treebanks.delete(treebank)

    def _require_unused(self, name: str, users: list[Job]) -> None:
        if users:
            raise ConflictError(f"The job {users[0].id} still needs {name}. Wait for it, or cancel it.")


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


DeskDependency = Annotated[Desk, Depends(_desk)]
