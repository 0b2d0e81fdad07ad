import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import grammar
from tests.servers import add, problem, serving, start, wait


@pytest.mark.slow
def test_a_study_added_to_the_table_has_a_command_a_job_a_route_and_a_part_of_the_report(own_home, probe, dev_file):
    # Python imports sitecustomize as it starts, so the command, the server and its worker all get the toy's line.
    (site := own_home / "site").mkdir()
    (site / "sitecustomize.py").write_text("import tests.server.toy_study")
    paths = [str(site), str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    environment = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    with serving(own_home, "--api-only", environment=environment, preload=False) as server:
        api = server.api
        add(api, dev_file.read_bytes())
        assert "no study of toy" in problem(api.get("/probes/tiny/toy"), 404)
        job = wait(api, start(api, kind="toy", probe="tiny", treebank="trees", places=[0, 3]))
        assert job["state"] == "done", job["error"]
        result = api.get(f"/jobs/{job['id']}/result").json()
        assert api.get("/probes").json()["probes"][-1]["studies"] == ["toy"]
        api.post("/probes", files={"file": ("copy.zip", api.get("/probes/tiny/archive").content)})
        assert api.get("/probes/copy/toy").json() == result
        assert api.get("/probes/tiny/toy?format=markdown").text == "# Totals of 2 heads\n"
        assert "The toy summed 2 heads." in api.get("/probes/tiny/report").text
        field = api.get("/openapi.json").json()["components"]["schemas"]["ToyOrder"]["properties"]["places"]
        assert (field["default"], field["description"]) == ([0], "The places of the heads whose scores are summed.")

    command = [sys.executable, "-m", "ipbp_cli", "study", "toy", dev_file, "--probe", "tiny", "--json"]
    printed = subprocess.check_output([*command, "--places", "0", "--places", "3"], env=os.environ | environment)
    assert json.loads(printed)["totals"] == pytest.approx(result["totals"], abs=1e-3)

    sentences = [[row[0] for row in rows] for rows in grammar.sentences(40, seed=1)]
    expected = [sum(np.sum(probe.head_scores(words, 0, head).scores) for words in sentences) for head in (0, 3)]
    assert abs(expected[0] - expected[1]) > 1
    assert result["totals"] == pytest.approx(expected, abs=0.05)
