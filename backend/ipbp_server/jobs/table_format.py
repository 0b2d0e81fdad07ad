"""The stored format of the jobs table, and its migration.

A row's order is plain JSON, which is checked only when the job runs. So a finished job opens whatever becomes of
the schema of requests, and a change in an option's meaning is a step here.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from ipbp_core.errors import IpbpError, StorageError
from ipbp_core.model_record import ModelRecord
from ipbp_core.store import catalog

FORMAT_VERSION = 2
RESULT_FILE = "result.json"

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
    warnings TEXT NOT NULL DEFAULT '[]',
    fit TEXT
)"""


def _version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def current_fits(home: Path) -> Callable[[str], str | None]:
    """From an id to what tells the probe that now has it from earlier and later ones."""
    folders = cache(partial(catalog.probe_folders, home))

    @cache
    def fit_of(probe: str) -> str | None:
        with suppress(IpbpError, KeyError):
            return catalog.read_fit_id(folders()[probe])
        return None

    return fit_of


def is_up_to_date(database: sqlite3.Connection) -> bool:
    return _version_of(database) == FORMAT_VERSION


def bring_up_to_date(database: sqlite3.Connection, home: Path) -> None:
    """Within a transaction, so that the table is migrated whole or not at all."""
    version = _version_of(database)
    if version == FORMAT_VERSION:
        return
    if version == 0:
        database.execute(_SCHEMA)
    elif version == 1:
        _from_version_1(database, home)
    else:
        raise StorageError(
            f"The jobs in {home} have format version {version}, and this IPBP reads up to {FORMAT_VERSION}. "
            "Upgrade IPBP."
        )
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _from_version_1(database: sqlite3.Connection, home: Path) -> None:
    database.execute("ALTER TABLE jobs ADD COLUMN fit TEXT")
    for row in database.execute("SELECT * FROM jobs").fetchall():
        with suppress(ValueError, TypeError, LookupError, RecursionError):  # a damaged row is listed as such
            order = json.dumps(_order_from_version_1(json.loads(row["request"])))
            fit = _fit_from_version_1(row["probe"], home / "jobs" / row["id"] / RESULT_FILE, home)
            database.execute("UPDATE jobs SET request = ?, fit = ? WHERE id = ?", (order, fit, row["id"]))


def _order_from_version_1(order: dict[str, Any]) -> dict[str, Any]:
    if order["kind"] in ("evaluate", "parse") and not order.get("orientation"):
        return order | {"orientation": "original"}  # it was the default for every probe
    if order["kind"] == "use" and order.get("probe"):
        return order | {"subtypes": None}  # the probe's setting overrode it
    return order


def _fit_from_version_1(probe: str | None, result: Path, home: Path) -> str | None:
    """A job named its probe only by id. It is taken for today's probe of that id, unless the model is another."""
    if probe is None or not (fit := current_fits(home)(probe)):
        return None
    with suppress(OSError, ValueError, LookupError, IpbpError):
        stored = json.loads(result.read_bytes())
        model = catalog.read_record(catalog.folder_of(probe, home)).model
        applied = stored.get("evaluation", {}).get("applied_to")
        if not applied and not model.same_as(ModelRecord.model_validate(stored["model"])):
            return None
    return fit
