"""Load, limits and faults. Each must end in a clear message, with the server up and nothing lost."""

import asyncio
import errno
import gzip
import io
import json
import sqlite3
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import psutil
import pytest
import torch
from anyio import to_thread
from fastapi.testclient import TestClient
from starlette.responses import Response

from ipbp_server.app import create_api
from ipbp_server.guards import crowding
from ipbp_server.guards.crowding import bounded
from ipbp_server.jobs import work
from ipbp_server.jobs.store import JobStore
from ipbp_server.settings import ServerSettings
from tests import grammar
from tests.inputs.cases import CLEAN
from tests.servers import COMMAND, WORDS, add, client, post, problem, serving, start, until, wait
from tests.stored import files_of, with_file, with_record, with_tensor, write_files, zipped

FORM = "multipart/form-data; boundary=x"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limits.")


@contextmanager
def limited(pid, kind, most):
    before = psutil.Process(pid).rlimit(kind)
    psutil.Process(pid).rlimit(kind, (most, before[1]))
    try:
        yield
    finally:
        psutil.Process(pid).rlimit(kind, before)


def stored(home):
    return {path: path.read_bytes() for kind in ("probes", "treebanks") for path in home.glob(f"{kind}/*/*")}


@pytest.mark.slow
def test_many_clients_get_one_clients_trees_or_are_told_to_wait_and_reads_still_answer(own_home):
    texts = [" ".join(form for form, _, _ in rows) for rows in grammar.sentences(32)]
    with serving(own_home, "--api-only", preload=False, max_waiting=16) as server, ThreadPoolExecutor(32) as pool:
        alone = [post(server.api, "/parse", text=text).json() for text in texts]
        answers = [pool.submit(post, server.api, "/parse", text=text) for text in texts * 10]
        while not all(each.done() for each in answers):
            assert server.api.get("/health").status_code == server.api.get("/probes/tiny/mi").status_code == 200
    responses = [each.result() for each in answers]
    assert {response.status_code for response in responses} == {200, 503}
    for response, expected in zip(responses, alone * 10, strict=True):
        assert response.json() == expected if response.is_success else response.headers["retry-after"]


def test_uploads_in_hand_are_bounded_apart_from_other_requests():
    release, arrived = Event(), []

    async def slow(scope, receive, send):
        if scope["method"] == "POST":
            arrived.append(scope)
            await to_thread.run_sync(release.wait)
        await Response()(scope, receive, send)

    api = TestClient(bounded(slow, ServerSettings()), "http://localhost/api/v1")
    with ThreadPoolExecutor(4) as pool:
        held = [pool.submit(api.post, "/treebanks") for _ in range(4)]
        until(lambda: len(arrived) == 4)
        refused, read = api.post("/probes"), api.get("/probes")
        release.set()
    assert ("4 uploads" in problem(refused, 503), read.status_code) == (True, 200)
    assert all(each.result().is_success for each in held)
    assert api.post("/probes").is_success


@pytest.mark.slow
@on_linux
def test_the_default_limits_hold_with_200_megabytes_to_spare(own_home):
    def inflating(unit, megabytes):
        return gzip.compress(unit * (1_000_000 // len(unit))) * megabytes

    def swollen(name, megabytes):
        with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("probe.json" if name != "probe.json" else "other", "{}")
            with archive.open(name, "w") as entry:
                for _ in range(megabytes):
                    entry.write(bytes(1_000_000))
        return stream.getvalue()

    uploads = [
        ("/treebanks", inflating(CLEAN.encode(), 600), "more than 500,000,000 bytes"),
        ("/treebanks", inflating(b"x", 400), "it has over 2,000,000 characters"),
        ("/treebanks", inflating(b"2\n", 300), "no sentence has ended"),
        ("/probes", swollen("joint.safetensors", 501), "unpacks to more than 500,000,000"),
        ("/probes", swollen("probe.json", 30), "IPBP_MAX_FILE_BYTES"),
        ("/probes", zipped(with_record(files_of(own_home / "probes" / "tiny"), labels=[{}] * 500_000)), "labels.0"),
        ("/probes", zipped(dict.fromkeys(map(str, range(60_000)), b"")), "too many entries"),
    ]
    large = grammar.conllu(grammar.sentences(2)).replace("\t_\n", f"\t{'x' * 50_000}\n").encode()
    with serving(own_home, "--api-only", program=COMMAND, preload=False) as server:
        api = server.api
        assert post(api, "/parse", words=WORDS).is_success
        with limited(server.pid, psutil.RLIMIT_DATA, psutil.Process(server.pid).memory_info().data + 200_000_000):
            for path, content, message in uploads:
                assert message in problem(api.post(path, files={"file": ("x", content)}), 422)
            endless = (b" " * 1_000_000 for _ in range(300))
            assert problem(api.post("/parse", content=endless, headers={"content-type": "application/json"}), 413)
            assert "allows 300" in problem(post(api, "/parse", text="a " * 100_000), 422)
            assert "may have 500" in problem(post(api, "/parse", text="Go. " * 50_000), 422)
            assert "may have 500" in problem(post(api, "/parse", text="a\n" * 330_000, split="spaces"), 422)
            for text in ("a." * 490_000 + "a", "〇" * 160_000):
                assert "allows 300" in problem(post(api, "/parse", text=text), 422)
            assert "words.0" in problem(api.post("/draw", json={"words": [{}] * 300_000}), 422)
            fan = [
                {"form": "'" * 950_000, "head": 0, "deprel": "root"},
                *[{"form": "a", "head": 1, "deprel": "x"}] * 299,
            ]
            assert api.post("/draw", json={"words": fan}).is_success
            copies = 210_000_000 // len(large)
            assert add(api, gzip.compress(large) * copies)["sentences"] == 2 * copies
            assert post(api, "/parse", words=WORDS).is_success
        assert api.delete("/treebanks/trees").is_success


def test_a_body_that_stops_coming_gives_up_its_place(own_home, monkeypatch):
    monkeypatch.setattr(crowding, "_STALLED_SECONDS", 0.01)
    settings, sent = ServerSettings(), asyncio.Queue()
    scope = {"type": "http", "method": "POST", "path": "/api/v1/parse", "headers": [], "query_string": b""}
    asyncio.run(bounded(create_api(settings), settings)(scope, asyncio.Event().wait, sent.put))
    assert sent.get_nowait()["status"] == 400


def test_a_study_that_lacks_a_row_or_a_head_is_named_as_damaged(own_home, studied):
    api, files = client(), files_of(studied / "probes" / "studied")
    study = json.loads(files["controls.json"])
    for name, change in {"rows": study["rows"][1:], "heads": [study["heads"][0] | {"train": {"real": [1]}}]}.items():
        write_files(own_home / "probes" / name, files | {"controls.json": json.dumps(study | {name: change}).encode()})
        for part in ("?format=markdown", "/ranking?relation=nsubj"):
            assert "is damaged" in problem(api.get(f"/probes/{name}/controls{part}"), 409)
        assert api.get(f"/probes/{name}/baselines").is_success


def test_a_fit_whose_sentences_find_no_room_keeps_its_probe(own_home, tiny_bert, dev_file, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    api, store = client(), JobStore(own_home)
    add(api, dev_file.read_bytes())
    job = start(api, kind="fit", treebank="trees", model=str(tiny_bert), split=0.2, name="kept")
    monkeypatch.setattr(work, "_keep", full)
    work.perform(store, store.get(job), ServerSettings.read())
    assert (store.get(job).state, store.get(job).has_result) == ("done", False)
    assert api.get("/probes/kept/mi").is_success


def test_a_body_that_declares_too_much_is_not_read(own_home):
    response = client().post("/treebanks", content=b"x", headers={"content-length": "600000000", "content-type": FORM})
    assert "IPBP_MAX_FILE_BYTES" in problem(response, 413)
    assert problem(client().post("/treebanks", files=[("file", ("a", CLEAN)), ("file", ("b", CLEAN))]), 400)


@pytest.mark.slow
@on_linux
def test_a_disk_with_no_room_loses_nothing_and_work_goes_on_once_it_has_some(own_home, tiny_bert, train_file):
    """A limit on the size of files stands in for the full disk: a write past it fails in the same way."""
    order = {"kind": "fit", "treebank": "trees", "model": str(tiny_bert)}
    with serving(own_home, "--api-only", program=COMMAND, preload=False) as server:
        api = server.api
        add(api, train_file.read_bytes())
        assert post(api, "/parse", words=WORDS).is_success
        before, archive = stored(own_home), api.get("/probes/tiny/archive").content
        with limited(server.pid, psutil.RLIMIT_FSIZE, 40_000):
            for path, content in (("/treebanks", CLEAN * 500), ("/treebanks", CLEAN * 9000), ("/probes", archive)):
                assert "Nothing was changed" in problem(api.post(path, files={"file": ("x", content)}), 507)
            assert "identifier cannot be unpacked" in wait(api, start(api, **order))["error"]
            assert "Cannot save a probe" in wait(api, start(api, language="English", **order))["error"]
        with limited(server.pid, psutil.RLIMIT_FSIZE, 4000):
            assert "disk has room" in problem(api.post("/jobs", json=order), 507)
            assert post(api, "/parse", words=WORDS).is_success
        assert stored(own_home) == before
        assert [path.name for path in own_home.glob("[pt]*/.*")] == []
        assert wait(api, start(api, **order))["state"] == "done"


DAMAGE = {
    "cut short": lambda files: files | {"joint.safetensors": files["joint.safetensors"][:999]},
    "no record": lambda files: {name: x for name, x in files.items() if name != "probe.json"},
    "not tensors": lambda files: with_file(files, "densities.safetensors", b"\xff" * 99),
    "shape": lambda files: with_tensor(files, "joint.means", lambda x: x[:, 1:]),
    "type": lambda files: with_tensor(files, "joint.cells", torch.Tensor.float),
    "index": lambda files: with_tensor(files, "features.heads", lambda x: x + 1),
    "not a number": lambda files: with_tensor(files, "information.binary.bits", lambda x: x * torch.nan),
    "half a character": lambda files: with_record(files, treebank={"name": "\ud800"}),
    "no spread": lambda files: with_tensor(files, "transposed.grid.step", torch.zeros_like),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_probe_is_named_refused_as_an_upload_and_can_be_deleted(own_home, damage):
    api, files = client(), DAMAGE[damage](files_of(own_home / "probes" / "tiny"))
    write_files(own_home / "probes" / "bad", files)
    assert "tiny" in [each["id"] for each in api.get("/probes").json()["probes"]]
    assert "is damaged" in problem(api.get("/probes/bad/mi"), 409)
    assert "is damaged" in problem(post(api, "/parse", words=WORDS, probe="bad"), 409)
    assert problem(api.post("/probes", files={"file": ("x.zip", zipped(files))}), 422)
    assert api.get("/probes/tiny/mi").is_success
    assert api.delete("/probes/bad").status_code == 204
    assert [path.name for path in (own_home / "probes").iterdir()] == ["tiny"]


def test_a_damaged_job_hides_no_other_and_a_damaged_table_no_probe(own_home):
    api, path = client(), own_home / "jobs" / "jobs.sqlite"
    add(api, CLEAN)
    torn, odd, whole = (start(api, kind="evaluate", treebank="trees", probe="tiny") for _ in range(3))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE jobs SET request = CAST(x'7bff' AS TEXT) WHERE id = ?", (torn,))
        database.execute("UPDATE jobs SET id = '..' WHERE id = ?", (odd,))
    listing = api.get("/jobs").json()
    assert ([job["id"] for job in listing["jobs"]], set(listing["unreadable"])) == ([whole], {torn, ".."})
    assert "damaged" in problem(api.get(f"/jobs/{torn}"), 507)
    assert api.delete(f"/jobs/{torn}").status_code == api.delete("/jobs/%2e%2e").status_code == 204
    path.write_bytes(b"not a database" * 99)
    assert "Move jobs.sqlite away" in problem(api.get("/jobs"), 507)
    assert api.get("/probes/tiny/mi").is_success
    assert api.get("/treebanks/trees").is_success
