"""The server under test, in this process or in one of its own, and what tests say to it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from fastapi.testclient import TestClient

from ipbp_server.app import create_api
from ipbp_server.jobs.store import JobStore
from ipbp_server.jobs.work import perform
from ipbp_server.settings import ServerSettings
from tests.forking import Forked

COMMAND = (sys.executable, "-m", "ipbp_cli")
WORDS = ["the", "fox", "saw", "the", "hen"]


def client(**settings):
    """Jobs run only within `with`, which starts the server's threads."""
    return TestClient(create_api(ServerSettings(preload=False, **settings)), "http://localhost/api/v1")


def connect(address):
    return httpx.Client(base_url=f"{address}/api/v1", trust_env=False, timeout=120)


@dataclass
class Server:
    address: str
    api: httpx.Client
    pid: int
    log: Path


@contextmanager
def running(command, log, environment, start=subprocess.Popen, **options):
    with log.open("w") as stream:
        process = start(command, stderr=stream, env=environment, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving(home, *arguments, program=None, environment=None, **settings):
    """`ipbp serve` on a free loopback port. It ends by being killed, and must have logged no traceback.

    The server and its workers are forks, unless it is given a `program` or a `PYTHONPATH`, which needs a new Python.
    """
    start = subprocess.Popen if program or "PYTHONPATH" in (environment or {}) else Forked
    named = {f"IPBP_{name.upper()}": str(value) for name, value in (settings | {"home": home}).items()}
    with tempfile.TemporaryDirectory() as folder:
        log, command = Path(folder, "server.log"), [*(program or COMMAND), "serve", "--port", "0", *arguments]
        with running(command, log, os.environ | named | (environment or {}), start, cwd=folder) as process:

            def address():
                assert process.poll() is None, log.read_text()
                return re.search(r"REST API: +(\S+)/api/v1", log.read_text())

            with connect(found := until(address)[1]) as api:
                yield Server(found, api, process.pid, log)
        assert "Traceback" not in log.read_text(), log.read_text()


def until(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def post(api, path, **body):
    return api.post(path, content=json.dumps({"probe": "tiny"} | body), headers={"content-type": "application/json"})


def problem(response, status):
    assert response.status_code == status, response.text
    assert set(response.json()["error"]) == {"code", "message"}
    return response.json()["error"]["message"]


def as_json(result):
    return json.loads(result.model_dump_json())


def add(api, content, name="trees.conllu"):
    response = api.post("/treebanks", files={"file": (name, content)})
    assert response.status_code == 201, response.text
    return response.json()


def start(api, **order):
    response = api.post("/jobs", json=order)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def finished(api, **order):
    """The job is done in this process, which saves a worker's start."""
    settings = api.app.state.settings
    store = JobStore(settings.home)
    job = start(api, **order)
    store.update(job, state="running")
    store.folder(job).mkdir(parents=True, exist_ok=True)
    perform(store, store.get(job), settings)
    return job


def wait(api, job, ready=lambda job: job["state"] not in ("queued", "running")):
    return until(lambda: found if ready(found := api.get(f"/jobs/{job}").json()) else None)
