"""What a job needs stays until it ends, and what it made belongs to the fit that made it."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ipbp_core import HeldError, Probe, delete_probe, delete_treebank
from ipbp_server.jobs.store import JobStore
from tests.servers import add, client, finished, problem, start


def test_what_a_waiting_job_needs_is_deleted_at_no_entrance_until_it_ends(ipbp, own_home, dev_file):
    api = client()
    add(api, dev_file.read_bytes())
    cancelled, deleted = (start(api, kind="evaluate", treebank="trees", probe="tiny") for _ in range(2))
    api.post(f"/jobs/{cancelled}/cancel")
    assert deleted in problem(api.delete("/treebanks/trees"), 409)
    assert deleted in ipbp("treebank", "delete", "trees")[0]
    for delete, name in ((delete_treebank, "trees"), (delete_probe, "tiny")):
        with pytest.raises(HeldError, match=deleted):
            delete(name)
    api.delete(f"/jobs/{deleted}")
    finished(api, kind="evaluate", treebank="trees", probe="tiny")
    delete_treebank("trees")
    delete_probe("tiny")


def test_a_hold_that_a_kill_left_behind_is_released_at_the_next_start(own_home, dev_file):
    add(api := client(), dev_file.read_bytes())
    job = start(api, kind="evaluate", treebank="trees", probe="tiny")
    JobStore(own_home).update(job, state="failed")  # as if the worker died before it let go
    assert problem(api.delete("/treebanks/trees"), 409)
    with client() as restarted:
        assert restarted.delete("/treebanks/trees").status_code == 204


def test_a_result_is_not_shown_under_a_later_fit_of_the_same_name(own_home, dev_file, tiny_bert, baseline_study):
    add(api := client(), dev_file.read_bytes())
    job = finished(api, kind="evaluate", treebank="trees", probe="tiny")
    same = Probe.load("tiny")
    same.attach(baseline_study)
    same.save(own_home / "probes" / "tiny", overwrite=True)
    assert api.get(f"/jobs/{job}").json()["probe"] == "tiny"
    Probe.fit(dev_file, tiny_bert, controls=False).save(own_home / "probes" / "tiny", overwrite=True)
    assert [each["probe"] for each in api.get("/jobs").json()["jobs"]] == [None]
    assert api.get(f"/jobs/{job}/result").is_success


@pytest.mark.parametrize("written", [False, True])
def test_jobs_of_version_1_keep_their_meaning_and_their_own_fit(tmp_path, written):
    home = shutil.copytree(Path(__file__).parents[1] / "formats" / "version-2" / "home", tmp_path / "home")
    table = home / "jobs" / "jobs.sqlite"
    with closing(sqlite3.connect(table)) as database:
        rows = database.execute("SELECT id, probe, request FROM jobs").fetchall()
    before, store = table.read_bytes(), JobStore(home)
    if written:
        store.tidy()
    for job, probe, request in rows:
        found, order = store.get(job), json.loads(request)
        assert (found.probe, found.request.keys() >= order.keys()) == (probe, True)
        if found.kind in ("evaluate", "parse"):
            assert found.request["orientation"] == (order.get("orientation") or "original")
    assert (table.read_bytes() == before) != written

    shutil.rmtree(home / "probes" / "kept")
    shutil.copytree(home / "probes" / "causal", home / "probes" / "kept")
    assert {store.get(job).probe for job, probe, _ in rows if probe == "kept"} == {None}


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of four megabytes."""
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("Mounting a small file system needs root.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_jobs_can_be_deleted_on_a_full_disk(small_disk, home, probe, dev_file):
    shutil.copytree(home / "probes" / "tiny", small_disk / "probes" / "tiny")
    add(api := client(home=small_disk), dev_file.read_bytes())
    order = {"kind": "evaluate", "treebank": "trees", "probe": "tiny"}
    done, waiting = finished(api, **order), start(api, **order)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(5_000_000))
    assert api.delete(f"/jobs/{waiting}").status_code == 204  # it has no file whose room could be used
    assert api.delete(f"/jobs/{done}").status_code == 204
    assert (api.get("/jobs").json()["jobs"], os.statvfs(small_disk).f_bavail > 0) == ([], True)
