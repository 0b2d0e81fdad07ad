import logging
import os

import pytest
from fastapi.testclient import TestClient

from ipbp_core import InputError
from ipbp_dashboard.api.client import Api, ApiError
from ipbp_server.app import create_api
from ipbp_server.guards.access import Access, guarded
from ipbp_server.guards.logs import logged, start_logging
from ipbp_server.settings import ServerSettings
from tests.inputs.cases import CLEAN
from tests.servers import WORDS, add, client, post, problem, serving
from tests.stored import files_of, with_record, zipped

ANSWERING = ("/matches", "/ask", "/pairs/make", "/report")
ELSEWHERE = "http://elsewhere.test"


@pytest.fixture
def front(own_home, monkeypatch):
    """The API behind its guards, as if it listened on `address`."""

    def build(address="127.0.0.1", **given):
        for name, value in given.items():
            monkeypatch.setenv(f"IPBP_{name.upper()}", value)
        access = Access(settings := ServerSettings.read(), address, address)
        app = logged(guarded(create_api(settings, access.writes), access))
        return TestClient(app, "http://localhost:8050/api/v1", raise_server_exceptions=False)

    return build


def writes(api):
    """Every operation that the API has, but for reading and for working on sentences."""
    paths = api.get("/openapi.json").json()["paths"]
    found = [
        (method, path.removeprefix("/api/v1").replace("{id}", "tiny"))
        for path, operations in paths.items()
        for method, operation in operations.items()
        if method != "get" and operation["tags"] != ["sentences"] and not path.endswith(ANSWERING)
    ]
    assert len(found) == 13
    return found


def test_only_known_names_and_numeric_addresses_are_answered(front):
    api = front(allowed_hosts="Lab.test, other.test")
    for host in ("localhost", "LOCALHOST.:1", "127.0.0.1:8050", "[::1]:8050", "192.0.2.7", "lab.test:443"):
        assert api.get("/health", headers={"Host": host}).is_success, host
    for host in ("rebound.test:8050", "localhost.rebound.test", "127.0.0.1.rebound.test", "lab.test@x", "[", ""):
        assert "IPBP_ALLOWED_HOSTS" in problem(api.get("/health", headers={"Host": host}), 403), host


def test_another_origin_is_let_in_only_by_a_setting(front):
    api, asking = front(), {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert api.get("/health", headers={"Origin": "http://localhost:8050"}).is_success
    for origin in (ELSEWHERE, "http://localhost:9000", "null"):
        for method, path in (("GET", "/probes"), ("POST", "/parse"), ("OPTIONS", "/parse"), *writes(api)):
            assert "another site" in problem(api.request(method, path, headers={"Origin": origin} | asking), 403)
    api = front(allowed_origins=f"{ELSEWHERE}/")
    for method in ("GET", "OPTIONS"):
        response = api.request(method, "/probes", headers={"Origin": ELSEWHERE} | asking)
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, ELSEWHERE)
    assert problem(api.get("/probes", headers={"Origin": f"{ELSEWHERE}.not"}), 403)


@pytest.mark.parametrize(
    ("settings", "state", "status", "message"),
    [
        ({"address": "0.0.0.0"}, "off", 403, "Set IPBP_TOKEN"),
        ({"allowed_hosts": "proxy.test"}, "off", 403, "Set IPBP_TOKEN"),
        ({"address": "0.0.0.0", "token": "right"}, "token", 401, "token"),
        ({"token": "right"}, "token", 401, "token"),
        ({"read_only": "1", "token": "wrong"}, "off", 403, "read-only"),
    ],
)
def test_nothing_is_changed_without_the_token_and_parsing_needs_none(front, own_home, settings, state, status, message):
    api = front(**settings)
    for method, path in writes(api):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
            assert message in problem(api.request(method, path, headers=headers), status)
    assert post(api, "/parse", words=WORDS).is_success
    assert api.get("/health").json()["writes"] == state
    assert [path.name for path in own_home.glob("*/*")] == ["tiny"]
    if state == "token":
        assert api.delete("/probes/tiny", headers={"Authorization": "bearer right"}).status_code == 204


def test_a_change_that_came_through_a_proxy_needs_the_token_too(front):
    api = front()
    assert "Set IPBP_TOKEN" in problem(api.delete("/probes/tiny", headers={"X-Forwarded-For": "192.0.2.7"}), 403)
    assert api.delete("/probes/tiny").status_code == 204


@pytest.mark.slow
def test_the_dashboard_calls_only_its_own_api_and_refuses_a_malformed_callback(own_home):
    with serving(own_home, preload=False) as server:
        api = Api(f"{server.address}/api/v1")
        assert api.get("/health")["status"] == "ok"
        for path in (f"{server.address}/api/v1/health", f"{server.address[5:]}/health", "/../v1/health"):
            with pytest.raises(ApiError, match="nothing at this address"):
                api.get(path)
        for body in ({}, [], {"output": "no.such"}, ["x" * 2_000_000]):
            assert server.api.post(f"{server.address}/_dash-update-component", json=body).status_code == 400


@pytest.mark.parametrize(
    "setting", [{"allowed_origins": "*"}, {"allowed_hosts": "http://lab.test"}, {"token": "two words"}]
)
def test_a_wrong_setting_stops_the_start(front, setting):
    with pytest.raises(InputError, match=f"IPBP_{next(iter(setting)).upper()}"):
        front(**setting)


def test_a_request_can_name_a_local_model_only_under_the_set_folders(own_home, tiny_bert, monkeypatch):
    monkeypatch.chdir(tiny_bert.parent)
    (models := own_home / "models").mkdir()
    (models / "link").symlink_to(tiny_bert)
    api = client(model_folders=[own_home / "more"])
    add(api, CLEAN)
    climbing = os.path.join(models, os.path.relpath(tiny_bert, models))
    for model in (tiny_bert, tiny_bert.name, "/no/such", "~", climbing, models / "link", f"{models}-2", "/a\0"):
        for order in ({"kind": "fit"}, {"kind": "baselines", "split": 0.5}):
            response = api.post("/jobs", json=order | {"treebank": "trees", "model": str(model)})
            assert "IPBP_MODEL_FOLDERS" in problem(response, 403), model
    for model in (models / "mine", own_home / "more" / "mine", "lab/tiny"):
        assert api.post("/jobs", json={"kind": "fit", "treebank": "trees", "model": str(model)}).status_code == 202


def test_an_uploaded_probe_cannot_name_one_either(own_home, tiny_bert):
    api, files = client(model_folders=[]), files_of(own_home / "probes" / "tiny")
    add(api, CLEAN)
    assert api.post("/probes", files={"file": ("sent.zip", zipped(files))}).json()["id"] == "sent"
    assert api.get("/probes/sent/mi").is_success
    assert "IPBP_MODEL_FOLDERS" in problem(post(api, "/parse", words=WORDS, probe="sent"), 403)
    assert problem(api.post("/jobs", json={"kind": "evaluate", "treebank": "trees", "probe": "sent"}), 403)
    assert post(api, "/parse", words=WORDS).is_success  # the owner's own
    assert post(client(model_folders=[tiny_bert]), "/parse", words=WORDS, probe="sent").is_success
    climbing = zipped(with_record(files, model={"name": "lab/tiny", "revision": "../../x"}))
    assert "revision" in problem(api.post("/probes", files={"file": ("x.zip", climbing)}), 422)


def test_no_id_or_name_leaves_the_home(own_home, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(inner := own_home / "inner"))
    api, files = client(), files_of(own_home / "probes" / "tiny")
    add(api, CLEAN, "../../up.conllu")
    assert api.post("/jobs", json={"kind": "fit", "treebank": "up", "model": "lab/tiny"}).status_code == 202
    entries = {f"../../{name}": content for name, content in files.items()} | {"/absolute": b""}
    assert api.post("/probes", files={"file": ("../../up.zip", zipped(entries))}).json()["id"] == "up"
    assert problem(api.post("/probes", files={"file": ("x", zipped(files))}, data={"name": "../x"}), 422)
    for resource in ("probes", "treebanks", "jobs"):
        for name in ("%2e%2e", "%2e", "..%2f..%2fprobes%2ftiny", "..%5c..", "%00"):
            assert problem(api.get(f"/{resource}/{name}"), 404)
            assert problem(api.delete(f"/{resource}/{name}"), 404)
    assert sorted(path.name for path in own_home.iterdir()) == ["inner", "probes"]
    assert files_of(own_home / "probes" / "tiny") == files == files_of(inner / "probes" / "up")


def test_the_log_tells_what_happened_and_quotes_no_sentence(front, monkeypatch, capsys):
    def failing(_, sentences):
        raise KeyError(sentences)

    secret = "zebra"[::-1]
    monkeypatch.setattr(logging.root, "handlers", [])
    start_logging("debug")
    try:
        api = front()
        add(api, CLEAN.replace("Bees", secret) + f"1\t{secret}\n")
        api.get(f"/probes?text={secret}")
        api.get(f"/the {secret} ran")
        monkeypatch.setattr("ipbp_core.inference.parsing.Parsing.parse", failing)
        assert secret not in problem(post(api, "/parse", text=secret), 500)
        try:
            failing(None, secret)
        except KeyError:
            logging.getLogger("uvicorn.error").exception("Exception in ASGI application")
    finally:
        start_logging("warning")
    log = capsys.readouterr().err
    assert secret not in log
    for said in ("INFO POST /api/v1/treebanks: 201", "Loaded the model of tiny", "WARNING POST /api/v1/parse: 500"):
        assert said in log
    assert "in failing\n    raise KeyError(sentences)\nKeyError\n" in log
