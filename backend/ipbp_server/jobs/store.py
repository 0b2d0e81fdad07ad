"""The jobs table. The server and its worker process each open it, and it alone says what state a job is in."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ipbp_core.errors import NotFoundError, StorageError, quoted, require_choice
from ipbp_core.staging import clear_leftovers
from ipbp_core.store.holds import Holds
from ipbp_server.jobs.orders import ORDERS, Order
from ipbp_server.jobs.table_format import RESULT_FILE, bring_up_to_date, current_fits, is_up_to_date

_TREES_FILE = "result.conllu"

StateName = Literal["queued", "running", "done", "failed", "cancelled"]
_ACTIVE = "state IN ('queued', 'running')"


class Job(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str = Field(pattern=r"^[0-9a-f]+$")
    kind: str
    state: StateName
    request: dict[str, Any]
    """The order, with every default as it was then."""
    probe: str | None
    """The probe that it made or works on. Null for a fit until it is done, and once that fit has been replaced or
    deleted, since a result belongs to the fit that made it."""
    created: datetime
    finished: datetime | None
    stage: str | None
    progress: float
    """From 0 to 1: the share of its words that have been through the model."""
    seconds_left: float | None
    """From its pace so far; null until there is one."""
    resumed_from: float | None
    """The progress that checkpoints gave back after a crash or restart; null if none has."""
    crashes: int
    error: str | None
    warnings: list[str]
    has_result: bool

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class JobStore:
    def __init__(self, home: Path) -> None:
        self.root = home / "jobs"
        self._home = home
        self._holds = Holds(home)
        self._path = self.root / "jobs.sqlite"

    def folder(self, job_id: str) -> Path:
        """For its checkpoints and its result."""
        return self.root / job_id

    def result_file(self, job_id: str, kind: str) -> Path:
        return self.folder(job_id) / (_TREES_FILE if kind == "parse" else RESULT_FILE)

    def add(self, order: Order, needed: Sequence[Path]) -> Job:
        """The `needed` folders cannot be deleted until the job ends."""
        job_id = secrets.token_hex(6)
        row = (job_id, order.model_dump_json(), getattr(order, "probe", None), _now())
        try:
            with self._transaction() as database:
                self.hold(job_id, needed)
                database.execute("INSERT INTO jobs (id, request, probe, created) VALUES (?, ?, ?, ?)", row)
        except BaseException:
            self._holds.release(job_id)
            raise
        return self.get(job_id)

    def hold(self, job_id: str, needed: Sequence[Path]) -> None:
        self._holds.place(job_id, f"The job {job_id} still needs it. Wait for the job, or cancel it.", needed)

    def tidy(self) -> None:
        """Clear what a killed server left: the holds of jobs that have ended, and the files of deleted ones."""
        if not self._path.exists():
            return
        with self._transaction() as database:
            active = dict(database.execute(f"SELECT id, {_ACTIVE} FROM jobs").fetchall())
            for holder in self._holds.holders():
                if not active.get(holder):
                    self._holds.release(holder)
            clear_leftovers(self.root)

    def get(self, job_id: str) -> Job:
        jobs, unreadable = self._select("id = ?", job_id)
        if not jobs:
            raise StorageError(unreadable[job_id]) if unreadable else _no_such(job_id)
        return jobs[0]

    def listed(
        self, kinds: Sequence[str] = (), probe: str | None = None, limit: int | None = None
    ) -> tuple[list[Job], dict[str, str]]:
        """Newest first. Then the ids of rows that hold no readable job, each with the cause.

        `limit` keeps so many of the newest, and any older ones that are active.
        """
        kind = "CASE WHEN json_valid(request) THEN json_extract(request, '$.kind') END"
        conditions = [f"{kind} IN ({', '.join('?' * len(kinds))})"] if kinds else ["TRUE"]
        conditions += ["probe = ?"] if probe else []
        chosen, values = " AND ".join(conditions), (*kinds, *([probe] if probe else []))
        newest = f"SELECT number FROM jobs WHERE {chosen} ORDER BY number DESC LIMIT {limit or -1:d}"
        jobs, unreadable = self._select(f"number IN ({newest}) OR {_ACTIVE} AND {chosen}", *values, *values)
        return [job for job in jobs if not probe or job.probe == probe], unreadable

    def active(self) -> list[Job]:
        """Oldest first."""
        return self._select(_ACTIVE)[0][::-1]

    def update(self, job_id: str, **fields: Any) -> bool:
        """False, with nothing changed, if the job has ended."""
        with self._transaction() as database:
            return _update(database, job_id, fields)

    def end(self, job_id: str, state: StateName, error: str | None = None) -> None:
        self.update(job_id, state=state, error=error, finished=_now(), stage=None, seconds_left=None)
        self._holds.release(job_id)

    @contextmanager
    def finishing(self, job_id: str, probe: str | None, fit: str | None) -> Iterator[bool]:
        """Whether the job is still wanted. It cannot be cancelled within the block, and is done only if that ends."""
        fields = {
            "state": "done",
            "probe": probe,
            "fit": fit,
            "progress": 1,
            "finished": _now(),
            "stage": None,
            "seconds_left": None,
        }
        with self._transaction() as database:
            yield _update(database, job_id, fields)
        self._holds.release(job_id)

    def delete(self, job_id: str) -> None:
        if not any(self._select("id = ?", job_id)):
            raise _no_such(job_id)
        if job_id.isalnum():  # a damaged row's id could be any path
            shutil.rmtree(self.folder(job_id), ignore_errors=True)  # first, to make room on a full disk
        with self._transaction() as database:
            database.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
        if job_id.isalnum():
            self._holds.release(job_id)

    def _select(self, condition: str, *values: str) -> tuple[list[Job], dict[str, str]]:
        if not self._path.exists():  # a server that is only read from writes nothing
            return [], {}
        with self._transaction(write=False) as database:
            rows = database.execute(f"SELECT * FROM jobs WHERE {condition} ORDER BY number DESC", values).fetchall()
        fit_of = current_fits(self._home)
        jobs = []
        unreadable = {}
        for row in rows:
            try:
                jobs.append(self._job(row, fit_of))
            except (ValueError, TypeError, LookupError, RecursionError):
                unreadable[str(row["id"])] = f"The job {row['id']} is damaged, or from a later IPBP. Delete it."
        return jobs, unreadable

    def _job(self, row: sqlite3.Row, fit_of: Callable[[str], str | None]) -> Job:
        request = json.loads(row["request"])
        require_choice("kind", request["kind"], ORDERS)
        done = row["state"] == "done"
        decoded = {
            "request": request,
            "kind": request["kind"],
            "probe": None if done and row["probe"] and fit_of(row["probe"]) != (row["fit"] or "") else row["probe"],
            "warnings": json.loads(row["warnings"]),
            "has_result": done and self.result_file(row["id"], request["kind"]).exists(),
        }
        return Job.model_validate(dict(row) | decoded)

    @contextmanager
    def _transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with ExitStack() as stack:
                database = stack.enter_context(_connected(self._path))
                if not write and not is_up_to_date(database):  # reading changes nothing on disk
                    stored, database = database, stack.enter_context(_connected(":memory:"))
                    stored.backup(database)
                if write:  # a journal that stays keeps its room, so that a job can be deleted on a full disk
                    database.execute("PRAGMA journal_mode = PERSIST")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                bring_up_to_date(database, self._home)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            damaged = getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            remedy = "Move jobs.sqlite away; probes and treebanks stay" if damaged else "Check that the disk has room"
            raise StorageError(f"The jobs in {self.root} cannot be read or written: {error}. {remedy}.") from None


def _connected(path: Path | str) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    database.row_factory = sqlite3.Row
    database.text_factory = lambda stored: stored.decode(errors="replace")
    return closing(database)


def _no_such(job_id: str) -> NotFoundError:
    return NotFoundError(f"There is no job {quoted(job_id)}.")


def _update(database: sqlite3.Connection, job_id: str, fields: dict[str, Any]) -> bool:
    changes = ", ".join(f"{name} = ?" for name in fields)
    return bool(
        database.execute(f"UPDATE jobs SET {changes} WHERE id = ? AND {_ACTIVE}", (*fields.values(), job_id)).rowcount
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
