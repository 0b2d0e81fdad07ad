"""The server's thread that gives jobs, one at a time, to a worker process."""

import logging
import shutil
import subprocess
import sys
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from filelock import FileLock, Timeout

from ipbp_core.errors import IpbpError, NotFoundError
from ipbp_server.jobs.store import Job, JobStore

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_MOST_CRASHES = 3


def apart_from_terminal() -> dict[str, Any]:
    """Options for `Popen` under which a worker does not take the terminal's Ctrl-C for a crash."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


class Runner:
    """Of several servers with one `IPBP_HOME`, the one that holds the lock runs the jobs.

    The system frees the lock when its holder dies. So a job found `running` under the lock was cut off, and goes on.
    """

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self.stalled: str | None = None
        self._stopping = Event()
        self._woken = Event()
        self._thread = Thread(target=self._serve, name="jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """A running job keeps its state, and resumes when a server next starts."""
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _serve(self) -> None:
        while not self._stopping.is_set():
            try:
                with suppress(Timeout):
                    if self._store.active():
                        with FileLock(self._store.root / "runner.lock", timeout=0):
                            while not self._stopping.is_set() and (jobs := self._store.active()):
                                self._run(jobs[0])
                self.stalled = None
            except Exception as error:  # the thread must outlive a full disk or a damaged table
                if self.stalled != str(error):
                    self.stalled = str(error)
                    logger.error("Jobs cannot run: %s", error, exc_info=not isinstance(error, IpbpError | OSError))
            self._woken.wait(4 * _POLL_SECONDS)
            self._woken.clear()

    def _run(self, job: Job) -> None:
        if not self._store.update(job.id, state="running", stage="Starting", seconds_left=None):
            return
        self.stalled = None
        logger.info("Job %s (%s) starts.", job.id, job.kind)
        # The worker ends when its standard input closes, so it cannot outlive a killed server. -P keeps the current
        # folder out of its imports.
        command = [sys.executable, "-P", "-m", "ipbp_server.jobs.worker", job.id]
        with subprocess.Popen(command, stdin=subprocess.PIPE, **apart_from_terminal()) as worker:
            try:
                while worker.poll() is None and self._is_active(job) and not self._stopping.wait(_POLL_SECONDS):
                    pass
            finally:
                worker.kill()
        if self._stopping.is_set() and self._is_active(job):
            return
        if self._store.update(job.id, crashes=job.crashes + 1):
            logger.warning("The process of job %s died with status %s.", job.id, worker.returncode)
        if job.crashes + 1 >= _MOST_CRASHES:
            self._store.end(
                job.id,
                "failed",
                f"Its process died {_MOST_CRASHES} times, the last with status {worker.returncode}. The usual cause "
                "is too little memory: try a smaller model.",
            )
        if not self._is_active(job):
            self._tidy(job)
            with suppress(NotFoundError):
                logger.info("Job %s is %s.", job.id, self._store.get(job.id).state)

    def _is_active(self, job: Job) -> bool:
        return any(each.id == job.id for each in self._store.active())

    def _tidy(self, job: Job) -> None:
        folder = self._store.folder(job.id)
        for path in folder.glob("*"):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif path != self._store.result_file(job.id, job.kind):
                path.unlink()
        with suppress(OSError):
            folder.rmdir()
