import json

import httpx
import pytest

from tests.inputs.cases import CLEAN
from tests.servers import add, client, problem

REQUEST_REFUSAL = "The request is over 100 bytes (IPBP_MAX_REQUEST_BYTES). Send it in parts."
UPLOAD_REFUSAL = "The request is over 5,000 bytes (IPBP_MAX_FILE_BYTES). Send it in parts."


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(tmp_path))
    return client(max_request_bytes=100, max_file_bytes=5000)


@pytest.fixture(params=["declared", "undeclared"])
def send(api, request):
    def post(path, content, media):
        body = content if request.param == "declared" else iter([content])
        return api.post(path, content=body, headers={"content-type": media})

    return post


def test_a_request_may_reach_its_limit_and_not_pass_it(send):
    body = json.dumps({"words": [{"form": "Yes", "head": 0, "deprel": "root"}]}).encode()
    assert send("/draw", body.ljust(100), "application/json").status_code == 200
    refused = send("/draw", body.ljust(101), "application/json")
    assert problem(refused, 413) == REQUEST_REFUSAL
    assert refused.json()["error"]["code"] == "over_limit"


def test_an_upload_has_a_limit_of_its_own_with_room_for_its_form(send):
    def upload(path, size):
        form = httpx.Request("POST", path, files={"file": ("trees.conllu", CLEAN.encode().ljust(size, b"\n"))})
        return send(path, form.read(), form.headers["content-type"])

    assert upload("/treebanks", 5000).status_code == 201
    for path in ("/treebanks", "/probes"):
        assert problem(upload(path, 20_000), 413) == UPLOAD_REFUSAL


def test_a_refused_request_changes_nothing(api):
    add(api, CLEAN)
    assert problem(api.request("DELETE", "/treebanks/trees", content=b" " * 101), 413) == REQUEST_REFUSAL
    assert api.get("/treebanks/trees").status_code == 200
