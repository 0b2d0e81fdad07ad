"""A question over REST: the first about a treebank starts a job, and further ones are answered at once."""

import logging

from fastapi.testclient import TestClient

from ipbp_core import Probe
from ipbp_server.app import create_api
from ipbp_server.guards.access import Access, guarded
from ipbp_server.jobs.store import JobStore
from ipbp_server.jobs.work import perform
from ipbp_server.settings import ServerSettings
from tests.servers import add, as_json, client, post, problem

ASKED = {"treebank": "train", "pattern": "pattern { V -[nsubj]-> S; V -[obj]-> N }", "pair": "N,S"}
FOXES = "pattern { S -> N; N [form=fox] }"


def work_on(api, job):
    settings = api.app.state.settings
    perform(JobStore(settings.home), JobStore(settings.home).get(job["id"]), settings)


def test_a_job_reads_the_treebank_once_and_its_scores_survive_a_restart(own_home, train_file):
    api = client()
    add(api, train_file.read_bytes(), train_file.name)
    preview = post(api, "/matches", **ASKED).json()
    assert (preview["is_read"], preview["refusal"], len(preview["shown"])) == (False, None, 2)
    assert "too few matches" in problem(post(api, "/ask", **ASKED, limit=5), 422)
    assert "column 16" in problem(post(api, "/matches", **ASKED | {"pattern": "pattern { V -[ }"}), 422)
    assert "takes a job" in problem(post(api, "/ask?start=false", **ASKED), 409)
    assert api.get("/jobs").json()["jobs"] == []

    first, second = post(api, "/ask", **ASKED), post(api, "/ask", **ASKED)
    assert (first.status_code, first.json()["id"]) == (202, second.json()["id"])
    work_on(api, first.json())
    expected = Probe.load("tiny").ask(train_file, ASKED["pattern"], "N,S")
    assert api.get(f"/jobs/{first.json()['id']}/result").json() == as_json(expected)
    assert (expected.matches, expected.contrasts) == (preview["matches"], preview["contrasts"])

    again = client()
    assert post(again, "/ask", **ASKED | {"pair": ["N", "S"]}).json() == as_json(expected)
    assert post(again, "/ask?format=csv", **ASKED).text == expected.to_csv()
    assert post(again, "/ask", treebank="train", pattern="pattern { G -> D }").status_code == 200
    assert again.get("/health").json()["models"] == {}


def test_only_the_token_has_an_upload_read_and_so_shown_to_others(own_home, train_file):
    settings = ServerSettings(preload=False, token="secret")
    app = create_api(settings)
    visitor = TestClient(guarded(app, Access(settings)), "http://localhost/api/v1")
    owner = TestClient(app, "http://localhost/api/v1")
    add(owner, train_file.read_bytes(), train_file.name)
    unread = post(visitor, "/matches", **ASKED)
    assert unread.json()["matches"] > 20
    assert "fox" in post(owner, "/matches", **ASKED | {"pattern": FOXES}).text.replace(FOXES, "")
    assert "fox" not in post(visitor, "/matches", **ASKED | {"pattern": FOXES}).text.replace(FOXES, "")
    assert "token" in problem(post(visitor, "/ask", **ASKED), 403)
    started = visitor.post("/ask", json=ASKED | {"probe": "tiny"}, headers={"Authorization": "Bearer secret"})
    work_on(owner, started.json())
    assert post(visitor, "/ask", **ASKED).status_code == 200
    assert len(post(visitor, "/matches", **ASKED).json()["shown"]) == 2


def test_a_request_names_only_stored_things_and_the_log_quotes_none(own_home, train_file, caplog):
    api = client()
    for given in ({"marked": str(train_file)}, ASKED | {"treebank": str(train_file)}):
        assert "There is no" in problem(post(api, "/ask", **given), 404)
    add(api, f"1\tprivate\tline\n\n{train_file.read_text()}", train_file.name)
    with caplog.at_level(logging.WARNING):
        assert "1 faulty" in post(api, "/matches", **ASKED).json()["notes"][-1]
    assert "private" not in caplog.text
