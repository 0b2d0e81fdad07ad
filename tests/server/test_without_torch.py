"""Stored tables are served from numpy. Each test has a new interpreter, since this one has imported torch."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EVERY_READ = """
import re, sys
from fastapi.testclient import TestClient
from ipbp_server.app import create_api
from ipbp_server.settings import ServerSettings

NEEDED = {"layer": 1, "head": 1, "label": "obj", "relation": "obj", "probe": ["roberta-base", "gpt2"], "step": 0}
with TestClient(create_api(ServerSettings(preload=False, read_only=True))) as api:
    def get(path):
        return api.get("/api/v1" + path).json()

    ids = {name: [each["id"] for each in get("/" + name)[name]] for name in ("jobs", "sweeps", "treebanks")}
    ids["probes"] = ["roberta-base", "gpt2", "kept"]
    for path, operations in get("/openapi.json")["paths"].items():
        if "get" in operations:
            asked = [x["name"] for x in operations["get"].get("parameters", ()) if x["in"] == "query" and x["required"]]
            for each in ids.get(path.split("/")[3], [""]) if "{id}" in path else [""]:
                named = {"id": each, "other": "bert-base-uncased"} | NEEDED
                filled = re.sub("{(.*?)}", lambda found: str(named[found[1]]), path)
                answer = api.get(filled, params={name: NEEDED[name] for name in asked})
                assert answer.status_code < 500 and "torch" not in sys.modules, filled
                if answer.is_success:
                    print(path.removeprefix("/api/v1"))
"""

IN_PYTHON = """
import sys
from ipbp_core import Probe, compare_probes, html_report

probe = Probe.load()
probe.mutual_information(), probe.density(7, 9, "obj"), probe.head("7.9"), probe.depth(), probe.overview()
compare_probes([probe, "gpt2"]), html_report(probe), probe.save(sys.argv[1])
assert "torch" not in sys.modules
Probe.load(sys.argv[1]).work()
assert "torch" in sys.modules
"""


def printed(program, *arguments):
    done = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def test_no_route_that_only_reads_imports_torch(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "version-2" / "home", tmp_path / "home")
    monkeypatch.setenv("IPBP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("IPBP_DEVICE")
    of_a_probe = ("mi", "density", "heads/{layer}/{head}", "depth", "compare/{other}", "overview", "report", "pairs")
    expected = {"/compare", "/jobs/{id}/result", "/sweeps/{id}", *(f"/probes/{{id}}/{each}" for each in of_a_probe)}
    assert expected <= set(printed(EVERY_READ).split())


def test_nor_does_python_until_a_model_is_needed(tmp_path):
    printed(IN_PYTHON, tmp_path / "copy")
