"""The jobs table. The server and its worker process each open it, and it alone says what state a job is in."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ipbp_core.errors import NotFoundError, StorageError, quoted
from ipbp_server.jobs.orders import ORDERS, AnyOrder

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
_TREES_FILE = "result.conllu"

StateName = Literal["queued", "running", "done", "failed", "cancelled"]
_ACTIVE = "state IN ('queued', 'running')"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    request TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    probe TEXT,
    created TEXT NOT NULL,
    finished TEXT,
    stage TEXT,
    progress REAL NOT NULL DEFAULT 0,
    seconds_left REAL,
    resumed_from REAL,
    crashes INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    warnings TEXT NOT NULL DEFAULT '[]'
)"""


class Job(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str = Field(pattern=r"^[0-9a-f]+$")
    kind: str
    state: StateName
    request: AnyOrder
    probe: str | None
    """The probe that it made or works on. Null for a fit until it is done, and once the probe has been deleted."""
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
        self._path = self.root / "jobs.sqlite"

    def folder(self, job_id: str) -> Path:
        """For its checkpoints and its result."""
        return self.root / job_id

    def result_file(self, job_id: str, order: AnyOrder) -> Path:
        return self.folder(job_id) / (_TREES_FILE if order.kind == "parse" else RESULT_FILE)

    def add(self, order: AnyOrder, probe: str | None) -> Job:
        job_id = secrets.token_hex(6)
        with self._transaction() as database:
            row = (job_id, order.model_dump_json(), probe, _now())
            database.execute("INSERT INTO jobs (id, request, probe, created) VALUES (?, ?, ?, ?)", row)
        return self.get(job_id)

    def get(self, job_id: str) -> Job:
        jobs, unreadable = self._select("id = ?", job_id)
        if not jobs:
            raise StorageError(unreadable[job_id]) if unreadable else _no_such(job_id)
        return jobs[0]

    def all(self) -> tuple[list[Job], dict[str, str]]:
        """Newest first. Then the ids of rows that hold no readable job, each with the cause."""
        return self._select("TRUE")

    def active(self) -> list[Job]:
        """Oldest first."""
        return self._select(_ACTIVE)[0][::-1]

    def update(self, job_id: str, **fields: Any) -> bool:
        """False, with nothing changed, if the job has ended."""
        with self._transaction() as database:
            return _update(database, job_id, fields)

    def end(self, job_id: str, state: StateName, error: str | None = None) -> None:
        self.update(job_id, state=state, error=error, finished=_now(), stage=None, seconds_left=None)

    @contextmanager
    def finishing(self, job_id: str, probe: str | None) -> Iterator[bool]:
        """Whether the job is still wanted. It cannot be cancelled within the block, and is done only if that ends."""
        fields = {
            "state": "done",
            "probe": probe,
            "progress": 1,
            "finished": _now(),
            "stage": None,
            "seconds_left": None,
        }
        with self._transaction() as database:
            yield _update(database, job_id, fields)

    def forget_probe(self, probe: str) -> None:
        """So that its jobs are not taken for those of a later probe with the same name."""
        if self._path.exists():
            with self._transaction() as database:
                database.execute("UPDATE jobs SET probe = NULL WHERE probe = ?", (probe,))

    def delete(self, job_id: str) -> None:
        if not any(self._select("id = ?", job_id)):
            raise _no_such(job_id)
        with self._transaction() as database:
            database.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
        if job_id.isalnum():  # a damaged row's id could be any path
            shutil.rmtree(self.folder(job_id), ignore_errors=True)

    def _select(self, condition: str, *values: str) -> tuple[list[Job], dict[str, str]]:
        if not self._path.exists():  # a server that is only read from writes nothing
            return [], {}
        with self._transaction(write=False) as database:
            rows = database.execute(f"SELECT * FROM jobs WHERE {condition} ORDER BY number DESC", values).fetchall()
        jobs = []
        unreadable = {}
        for row in rows:
            try:
                jobs.append(self._job(row))
            except (ValueError, TypeError):
                unreadable[str(row["id"])] = f"The job {row['id']} is damaged, or from a later IPBP. Delete it."
        return jobs, unreadable

    def _job(self, row: sqlite3.Row) -> Job:
        order = ORDERS.validate_json(row["request"])
        has_result = row["state"] == "done" and self.result_file(row["id"], order).exists()
        decoded = {
            "request": order,
            "kind": order.kind,
            "warnings": json.loads(row["warnings"]),
            "has_result": has_result,
        }
        return Job.model_validate(dict(row) | decoded)

    @contextmanager
    def _transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as database:
                database.row_factory = sqlite3.Row
                database.text_factory = lambda stored: stored.decode(errors="replace")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version == 0:
                    database.executescript(
                        f"BEGIN IMMEDIATE; {_SCHEMA}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                    )
                elif version != FORMAT_VERSION:
                    raise StorageError(
                        f"{self._path} has format version {version}, and this IPBP reads version {FORMAT_VERSION}. "
                        "Upgrade IPBP."
                    )
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            damaged = getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            remedy = "Move jobs.sqlite away; probes and treebanks stay" if damaged else "Check that the disk has room"
            raise StorageError(f"The jobs in {self.root} cannot be read or written: {error}. {remedy}.") from None


def _no_such(job_id: str) -> NotFoundError:
    return NotFoundError(f"There is no job {quoted(job_id)}.")


def _update(database: sqlite3.Connection, job_id: str, fields: dict[str, Any]) -> bool:
    changes = ", ".join(f"{name} = ?" for name in fields)
    return bool(
        database.execute(f"UPDATE jobs SET {changes} WHERE id = ? AND {_ACTIVE}", (*fields.values(), job_id)).rowcount
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
