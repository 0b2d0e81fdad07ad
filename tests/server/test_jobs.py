import gzip
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from ipbp_core import Probe, split_treebank
from ipbp_server.jobs import runner
from tests import grammar
from tests.servers import WORDS, add, as_json, client, problem, serving, start, until, wait
from tests.stored import zipped


@pytest.fixture
def api(own_home):
    with client() as started:
        yield started


@pytest.fixture
def workers(monkeypatch):
    """The real processes that the server starts, in place of forks."""
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(runner, "subprocess", subprocess)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    return started


@pytest.mark.slow
def test_a_killed_server_resumes_its_fit_and_gets_the_uninterrupted_probe(own_home, tiny_bert):
    order = {
        "kind": "fit",
        "treebank": "trees",
        "model": str(tiny_bert),
        "split": 0.1,
        "controls": True,
        "control_limit": 50,
    }
    with serving(own_home, preload=False, checkpoint_seconds=0) as server:
        api = server.api
        add(api, grammar.conllu(grammar.sentences(2400)))
        assert api.post("/parse", json={"words": WORDS, "probe": "tiny"}).is_success
        job = start(api, name="cut", **order)
        begun = wait(api, job, lambda job: job["stage"] == "Fitting")["progress"]
        wait(api, job, lambda job: job["progress"] > begun + 0.1)  # the pass has kept a checkpoint by then
        assert api.post("/parse", json={"words": WORDS, "probe": "tiny"}).is_success
        last = api.get(f"/jobs/{job}").json()
    assert (last["state"], last["probe"], last["seconds_left"] >= 0) == ("running", None, True)
    assert [path.name for path in (own_home / "probes").iterdir()] == ["tiny"]

    with serving(own_home, preload=False) as server:
        api = server.api
        resumed, whole = wait(api, job), wait(api, start(api, name="whole", **order))
    assert (resumed["state"], resumed["probe"], whole["state"], whole["resumed_from"]) == ("done", "cut", "done", None)
    assert 0.05 < resumed["resumed_from"] < 0.99
    for path in (own_home / "probes" / "whole").iterdir():
        assert path.read_bytes() == (own_home / "probes" / "cut" / path.name).read_bytes(), path.name


@pytest.mark.slow
def test_each_kind_of_job_gives_what_python_gives(api, own_home, tiny_bert, derived_file, dev_file):
    add(api, derived_file.read_bytes(), derived_file.name)
    add(api, gzip.compress(dev_file.read_bytes()), "dev.conllu.gz")
    learning = {"treebank": "derived", "limit": 30}
    fit = start(api, kind="fit", model=str(tiny_bert), split=0.25, seed=2, **learning)
    evaluation = start(api, kind="evaluate", probe="tiny", treebank="dev", pooling="ipbp")
    controls = start(api, kind="controls", probe="tiny", held_out="dev", relations=["obj", "iobj"], **learning)
    shutil.copytree(own_home / "probes" / "tiny", own_home / "probes" / "cluttered")
    (own_home / "probes" / "cluttered" / "notes.txt").touch()
    baselines = start(api, kind="baselines", probe="cluttered", split=0.2, random_weights=False, **learning)
    failing = start(api, kind="fit", model=str(own_home), **learning)
    assert "so it has no result" in problem(api.get(f"/jobs/{failing}/result"), 409)
    assert "not a model" in wait(api, failing)["error"]
    assert [job["state"] for job in api.get("/jobs").json()["jobs"]] == ["failed", *["done"] * 4]

    train, held_out = split_treebank(derived_file, 0.25, seed=2)
    fitted = api.get(f"/jobs/{fit}").json()
    assert "too small" in fitted["warnings"][0]
    expected = Probe.fit(train, tiny_bert, held_out=held_out, limit=30, seed=2).record
    record = Probe.load(fitted["probe"]).record
    assert (record.treebank, record.labels, record.held_out.treebank) == (
        expected.treebank,
        expected.labels,
        expected.held_out.treebank,
    )
    assert api.get(f"/jobs/{fit}/result").json()["uas"] == record.held_out.find("refined", "eisner").uas

    inspection = Probe.load("tiny").inspect(dev_file, pooling="ipbp")
    found = api.get(f"/jobs/{evaluation}/sentences", params={"label": "obj", "error": "governor"}).json()
    assert found["total"] == inspection.find(label="obj", error="governor").total > 0
    [pair, *_] = api.get(f"/jobs/{evaluation}/pairs?layer=1&head=0&label=det").json()["pairs"]
    assert pair == as_json(inspection.pairs(1, 0, "det")[0]) | {"score": pytest.approx(pair["score"], abs=2e-3)}

    assert api.get("/probes/tiny/controls").json() == api.get(f"/jobs/{controls}/result").json()
    assert api.get(f"/jobs/{controls}/result/ranking?relation=obj").json()["relation"] == "obj"
    assert "'iobj' is left out" in api.get(f"/jobs/{controls}").json()["warnings"][0]
    assert "elasticnet" in api.get(f"/jobs/{baselines}/result?format=csv").text
    assert "not with the probe" in api.get(f"/jobs/{baselines}").json()["warnings"][-1]
    assert "keeps no sentences" in problem(api.get(f"/jobs/{baselines}/sentences"), 422)

    assert api.delete("/probes/tiny").status_code == api.delete(f"/jobs/{fit}").status_code == 204
    assert api.get(f"/jobs/{evaluation}").json()["probe"] is None
    until(lambda: sorted(x.name for x in own_home.glob("jobs/*/*")) == ["result.json"] * 3)


def test_cancelling_ends_the_process_and_a_dying_worker_is_tried_three_times(
    api, workers, own_home, tiny_bert, train_file
):
    add(api, train_file.read_bytes())
    order = {"kind": "fit", "treebank": "trees", "model": str(tiny_bert)}
    cancelled, dying = start(api, **order), start(api, **order)
    until(lambda: workers)
    assert api.post(f"/jobs/{cancelled}/cancel").json()["state"] == "cancelled"
    for attempt in (1, 2, 3):
        until(lambda attempt=attempt: len(workers) > attempt)
        os.kill(workers[attempt].pid, signal.SIGKILL)
    assert "died 3 times" in wait(api, dying)["error"]
    assert [worker.poll() for worker in workers] == [-signal.SIGKILL] * 4
    assert [path.name for path in (own_home / "probes").iterdir()] == ["tiny"]


def test_a_wrong_order_is_refused_at_once_and_a_waiting_job_keeps_what_it_needs(own_home, dev_file):
    api = client(max_jobs=2)
    add(api, dev_file.read_bytes())
    fit = {"kind": "fit", "treebank": "trees", "model": "some/model"}
    for change, status, words in [
        ({"treebank": "../trees"}, 404, "The treebanks are: trees"),
        ({"name": "../up"}, 422, "cannot be a name"),
        ({"name": "mine.zip"}, 422, "cannot be a name"),
        ({"name": "TINY"}, 409, "already a probe"),
        ({"split": 0.1, "held_out": "trees"}, 422, "not both"),
        ({"allow_pickle": True}, 422, "cannot set this"),
        ({"scheduler": "tcp://127.0.0.1:1"}, 422, "cannot set this"),
        ({"kind": "controls", "split": 0.1, "corpus": str(dev_file)}, 422, "cannot set this"),
        ({"treebank": [[["a", 0, "root"]]]}, 422, "Give an id"),
        ({"tokenizer": {"a": 1}}, 422, "Give a name"),
        ({"held_out": "trees"}, 422, "from itself"),
        ({"control_limit": 5, "controls": False}, 422, "turned off"),
        ({"kind": "baselines"}, 422, "needs a treebank to score on"),
    ]:
        assert words in problem(api.post("/jobs", json=fit | change), status)
    assert problem(api.post("/jobs", json=fit | {"limit": -5}), 422).startswith("limit: ")
    assert api.get(f"/jobs/{start(api, **fit)}").json()["request"]["name"] == "model-trees"
    assert "being fitted" in problem(api.post("/jobs", json=fit | {"name": "model-trees"}), 409)
    start(api, kind="evaluate", treebank="trees", probe="tiny")
    assert "IPBP_MAX_JOBS" in problem(api.post("/jobs", json=fit), 503)
    for path in ("/probes/tiny", "/treebanks/trees"):
        assert "still needs" in problem(api.delete(path), 409)
    assert "part of IPBP" in problem(api.delete("/probes/gpt2"), 422)
    with closing(sqlite3.connect(own_home / "jobs" / "jobs.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format version 99" in problem(api.get("/jobs"), 507)


def test_an_upload_is_reported_by_line_kept_once_and_deleted(api, own_home, monkeypatch):
    text = grammar.conllu([[("a", 0, "root")], [("b", 1, "obj")], [("c", 0, "root")]]).replace("1\tc\t", "1 c ")
    report = add(api, text, "C:\\data\\Bäume (1).conllu")
    assert (report["id"], report["name"], report["sentences"], report["skipped"]) == (
        "Baume-1",
        "Bäume (1).conllu",
        2,
        1,
    )
    assert [remark["line"] for remark in report["errors"] + report["warnings"]] == [3, None, None, 5]
    (own_home / "treebanks" / "Baume-1" / "treebank.conllu").unlink()
    assert add(api, text.encode("utf-16"), "Bäume (1).conllu") == report == api.get("/treebanks/Baume-1").json()
    assert (own_home / "treebanks" / "Baume-1" / "treebank.conllu").read_text() == text
    assert add(api, text + text, "../Baume-1.conllu")["id"] == "Baume-1-2"
    assert "x.conllu, line 1" in problem(api.post("/treebanks", files={"file": ("x.conllu", b"caf\xe9")}), 422)
    (own_home / "treebanks" / "Baume-1" / "treebank.json").write_text("[")
    listing = api.get("/treebanks").json()
    assert ([each["id"] for each in listing["treebanks"]], list(listing["unreadable"])) == (["Baume-1-2"], ["Baume-1"])
    assert api.delete("/treebanks/Baume-1").status_code == 204
    assert [path.name for path in (own_home / "treebanks").iterdir()] == ["Baume-1-2"]

    assert add(api, grammar.conllu(grammar.sentences(5000)))["sentences"] == 5000  # larger than a JSON body may be
    monkeypatch.setenv("IPBP_MAX_FILE_BYTES", "50000")
    for content, status in ((text.encode() * 2000, 413), (gzip.compress(text.encode() * 2000), 422)):
        assert "IPBP_MAX_FILE_BYTES" in problem(client().post("/treebanks", files={"file": ("x", content)}), status)


def test_a_probe_goes_out_and_comes_in_as_one_archive(api, own_home, monkeypatch):
    def upload(content):
        return api.post("/probes", files={"file": ("tiny.zip", content)})

    archive, files = (
        api.get("/probes/tiny/archive").content,
        {x.name: x.read_bytes() for x in own_home.glob("probes/tiny/*")},
    )
    by_hand = zipped({f"my/tiny/{name}": content for name, content in files.items()} | {"../stray": "x"})
    for content, name in ((archive, "tiny-2"), (by_hand, "tiny-3")):
        assert upload(content).json()["id"] == name
        assert {path.name: path.read_bytes() for path in own_home.glob(f"probes/{name}/*")} == files
    assert "not a readable zip" in problem(upload(archive[:-99]), 422)
    assert "checksum" in problem(upload(zipped(files | {"joint.safetensors": b"x"})), 422)
    assert "must hold one" in problem(upload(zipped({"notes": "x"})), 422)
    monkeypatch.setenv("IPBP_MAX_FILE_BYTES", "5000000")
    api = client()
    assert "unpacks to more" in problem(upload(zipped(files | {"controls.json": bytes(6_000_000)})), 422)
    assert sorted(path.name for path in own_home.rglob("*") if path.name not in files) == [
        "probes",
        "tiny",
        "tiny-2",
        "tiny-3",
    ]


def test_loaded_models_are_bounded_and_go_when_idle(own_home):
    for name in ("second", "third"):
        shutil.copytree(own_home / "probes" / "tiny", own_home / "probes" / name)

    def parse_all(api, names):
        return [api.post("/parse", json={"words": WORDS, "probe": name}).json()["sentences"] for name in names]

    with client(max_models=2) as api:
        trees = parse_all(api, ["tiny", "second", "tiny", "third"])
        assert set(api.get("/health").json()["models"]) == {"tiny", "third"}
        assert api.app.state.library.probe("second")._runtime.held.loaded == {}
        assert parse_all(api, ["second"]) == trees[:1]
    with client(model_idle_seconds=0.2) as api:
        parse_all(api, ["tiny"])
        until(lambda: not api.get("/health").json()["models"])
        assert parse_all(api, ["tiny"]) == trees[:1]


def test_figures_come_over_rest_as_they_do_in_python(api):
    probe = Probe.load("tiny")
    mi, comparison, parse = (
        probe.mutual_information(),
        probe.compare(probe),
        probe.parse("the fox\na hen", split="spaces"),
    )
    for name in ("svg", "csv"):
        assert api.get(f"/probes/tiny/mi?format={name}").text == getattr(mi, f"to_{name}")()
        assert api.get(f"/probes/tiny/compare/tiny?format={name}").text == getattr(comparison, f"to_{name}")()
    for name in ("svg", "conllu", "latex"):
        response = api.post(
            f"/parse?format={name}", json={"text": "the fox\na hen", "split": "spaces", "probe": "tiny"}
        )
        assert response.text == getattr(parse, f"to_{name}")()
    torn = {"words": [{"form": "a", "head": 0, "deprel": "ro\tot"}]}
    assert "a tab" in problem(api.post("/draw?format=conllu", json=torn), 422)
