"""The process that does one job: `python -m ipbp_server.jobs.worker ID`."""

import json
import logging
import os
import sys
import time
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from ipbp_core.errors import IpbpError, StorageError
from ipbp_server.guards.logs import start_logging
from ipbp_server.settings import ServerSettings

if TYPE_CHECKING:
    from ipbp_core.compute.passes import Supervisor
    from ipbp_server.jobs.store import JobStore

logger = logging.getLogger(__name__)

_REPORT_SECONDS = 0.5
_MOST_WARNINGS = 100
_NICENESS = 10


class _Reporter(logging.Handler):
    """Writes the core's progress and warnings into the job's row."""

    def __init__(self, store: "JobStore", job_id: str) -> None:
        super().__init__(logging.WARNING)
        self._store = store
        self._id = job_id
        self._warnings: list[str] = []
        self._stage = ""
        self._reported = 0.0
        self._began: float | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(record.getMessage())
            self._write(warnings=json.dumps(self._warnings))

    def __call__(self, supervisor: "Supervisor") -> None:
        now = time.monotonic()
        fresh = supervisor.done - supervisor.restored
        if not fresh:
            self._began = now
        if supervisor.stage == self._stage and now - self._reported < _REPORT_SECONDS:
            return
        self._stage = supervisor.stage
        self._reported = now
        total = max(supervisor.expected, supervisor.done, 1)
        left = (now - self._began) * (total - supervisor.done) / fresh if self._began and fresh else None
        self._write(
            stage=supervisor.stage,
            progress=round(min(supervisor.done / total, 0.99), 4),
            seconds_left=left and round(left),
            resumed_from=round(supervisor.restored / total, 4) or None,
        )

    def _write(self, **fields: Any) -> None:
        with suppress(StorageError):  # the disk may have room again by the time that the work is done
            self._store.update(self._id, **fields)


def end_with_server() -> None:
    """End this process when the pipe on its standard input closes.

    On Windows, loading a library such as numpy's examines the standard input, and hangs while another thread reads
    from it. So the pipe is first moved off the standard input.
    """
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def main(job_id: str) -> None:
    end_with_server()
    settings = ServerSettings.read()
    start_logging(settings.log_level)
    # Parsing must still answer, so the job yields the processor and leaves one core alone.
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    import torch

    from ipbp_core.compute.devices import is_out_of_memory
    from ipbp_core.compute.passes import Supervisor, supervised
    from ipbp_server.jobs.store import JobStore
    from ipbp_server.jobs.work import perform

    torch.set_num_threads(max(1, torch.get_num_threads() - 1))
    store = JobStore(settings.home)
    reporter = _Reporter(store, job_id)
    for name in ("ipbp_core", "ipbp_server.jobs.work"):
        # Warnings can quote the treebank, so they go to the job and not to the log.
        logging.getLogger(name).handlers = [reporter]
        logging.getLogger(name).propagate = False
    supervisor = Supervisor(reporter, store.folder(job_id) / "checkpoints", settings.checkpoint_seconds)
    try:
        # The worker of a killed server may take a moment to end.
        with FileLock(store.root / "worker.lock"), supervised(supervisor):
            perform(store, store.get(job_id), settings)
    except IpbpError as error:
        store.end(job_id, "failed", str(error))
    except OSError as error:
        store.end(job_id, "failed", f"The job cannot use its files in {store.root}: {error.strerror or error}.")
    except Exception as error:
        if is_out_of_memory(error):
            store.end(job_id, "failed", "The job ran out of memory. Try a smaller model or treebank.")
        else:
            logger.exception("Job %s failed.", job_id)
            store.end(job_id, "failed", "Something went wrong in the job. The server's log has the details.")


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except StorageError as error:  # not even the failure can be written, so the job stays and is run again
        sys.exit(str(error))
