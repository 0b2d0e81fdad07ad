"""schemathesis against the OpenAPI document of a real server: no 500, no hang, and no undocumented answer."""

import shutil

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.servers import WORDS, add, client, serving, start, wait

pytestmark = pytest.mark.slow

CHECKS = [status_code_conformance, content_type_conformance, response_schema_conformance]
OPERATIONS = [(method, path) for path, each in client().get("/openapi.json").json()["paths"].items() for method in each]


@pytest.fixture(scope="module")
def server(studied, causal_probe, swept, home, dev_file, tmp_path_factory):
    """It is offline, so a made-up model's name goes nowhere. `job` is an evaluation that is done."""
    own = shutil.copytree(studied, tmp_path_factory.mktemp("schema") / "home")
    shutil.copytree(home / "sweeps", own / "sweeps")
    causal_probe.save(own / "probes" / "causal")
    with serving(own, "--api-only", environment={"HF_HUB_OFFLINE": "1"}, preload=False) as started:
        add(started.api, dev_file.read_bytes())
        started.job = wait(started.api, start(started.api, kind="evaluate", treebank="trees", probe="studied"))["id"]
        started.schema = schemathesis.openapi.from_dict(started.api.get("/openapi.json").json())
        yield started


def with_real_names(case, server):
    """Made-up names get no further than a 404."""
    ids = {"probes": "studied", "treebanks": "trees", "jobs": server.job, "sweeps": "run"}
    case.path_parameters = dict.fromkeys(case.path_parameters or (), ids.get(case.path.split("/")[3]))
    if "layer" in case.path_parameters:
        case.path_parameters |= {"layer": 1, "head": 2}
    if isinstance(case.body, dict) and case.path.split("/")[3] in ("parse", "scores", "explain", "mask"):
        case.body["probe"] = "studied"
        if not any(case.body.get(name) for name in ("text", "words")):
            case.body = {name: value for name, value in case.body.items() if name != "text"} | {"words": WORDS}
    if isinstance(case.body, dict) and case.path.split("/")[3] in ("intervene", "attribute", "trace", "read"):
        case.body["probe"] = "causal"
    if isinstance(case.body, dict) and case.path.split("/")[3] in ("ask", "matches"):
        case.body |= {"probe": "studied", "treebank": "trees", "marked": None}
        case.body["pattern"] = case.body.get("pattern") or "pattern { A -> B }"
    if isinstance(case.body, dict) and case.path.endswith("/pairs/make"):
        case.body["treebank"] = "trees"
    for name, real in (("label", "obj"), ("relation", "obj")):
        if name in (case.query or ()):
            case.query[name] = real


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_generated_requests_get_documented_answers(server, method, path):
    operation = server.schema[path][method]

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]), st.booleans())
    def ask(case, real):
        if real and method != "delete":
            with_real_names(case, server)
        elif isinstance(case.body, dict) and "sentences" in operation.tags and "draw" not in path:
            case.body.setdefault("probe", "studied")
        response = case.call(server.address, timeout=60, proxies={"http": ""})
        assert response.status_code < 500 or response.json()["error"]["code"] == "model_unavailable", response.text
        case.validate_response(response, checks=CHECKS)

    ask()
