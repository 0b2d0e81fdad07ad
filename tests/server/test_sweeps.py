"""A sweep as a command and as a job, and its routes."""

import io
import json
import shutil

import pandas
import pytest

from ipbp_core.compute.passes import Supervisor, supervised
from tests.references import save_language_model
from tests.servers import add, as_json, client, finished, problem

pytestmark = pytest.mark.slow


def test_the_command_prints_rows_in_training_order(ipbp, swept, home, training_run, derived_file, dev_file, pairs_file):
    same = ("sweep", derived_file, "--eval", dev_file, "--pairs", pairs_file, "--controls", "--run", training_run)
    code, printed = ipbp(*same, "--out", home / "sweeps" / "run", "--json")
    assert (code, json.loads(printed)) == (0, as_json(swept))
    assert "Training page shows this sweep" in ipbp.errors
    assert "| checkpoint-100 | 100 |" in ipbp(*same, "--out", home / "sweeps" / "run")[1]
    assert "limit was not given, and now it is 5" in ipbp(*same, "--out", home / "sweeps" / "run", "--limit", 5)[0]


def test_the_routes_give_what_python_gives(swept):
    api = client()
    assert api.get("/sweeps/run").json() == as_json(swept)
    choice = {"measure": "beyond-position", "orientation": "visible"}
    assert api.get("/sweeps/run/mi", params=choice).json() == as_json(swept.mutual_information(100, **choice))
    assert api.get("/sweeps/run/heads/1/3", params=choice).json() == as_json(swept.head(1, 3, **choice))
    table = pandas.read_csv(io.StringIO(api.get("/sweeps/run?format=csv").text))
    assert table[["step", "uas"]].to_numpy().tolist() == [[row.step, row.visible.uas] for row in swept.rows]
    assert "no step 3" in problem(api.get("/sweeps/run/mi?step=3"), 404)
    assert "The sweeps are: run" in problem(api.get("/sweeps/none"), 404)
    assert problem(api.get("/sweeps/run/heads/-1/0"), 422)
    assert "matched, beyond-position under visible" in problem(api.get("/sweeps/run/mi?orientation=either"), 422)
    bundled = api.get("/sweeps/distilgpt2-shuffled-words/mi").json()
    assert (bundled["orientation"], bundled["errors"], len(bundled["values"])) == (
        "visible",
        None,
        len(bundled["labels"]),
    )


def test_a_later_job_adds_to_the_same_sweep(own_home, training_run, dev_file, tmp_path):
    run = shutil.copytree(training_run, tmp_path / "allowed" / "run")
    api = client(model_folders=[run.parent])
    order = {"kind": "sweep", "treebank": add(api, dev_file.read_bytes())["id"], "split": 0.2, "limit": 12}
    assert "IPBP_MODEL_FOLDERS" in problem(api.post("/jobs", json=order | {"run": str(training_run)}), 403)
    assert "either a run's folder" in problem(api.post("/jobs", json=order | {"model": "lab/tiny"}), 422)
    (run / "checkpoint-9").symlink_to(training_run / "checkpoint-0")

    order |= {"run": str(run), "keep_probes": True}
    reports = []
    with supervised(
        Supervisor(lambda x: reports.append((x.stage, x.done / max(x.expected, 1))), tmp_path / "saved", 60)
    ):
        first = api.get(f"/jobs/{finished(api, **order)}/result").json()
    shares = [share for _, share in reports]
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1
    assert reports[-1][0].startswith("checkpoint-100, 4 of 4")
    assert "IPBP_MODEL_FOLDERS" in first["failures"]["checkpoint-9"]
    assert api.get(f"/probes/{first['id']}-checkpoint-20").json()["model"] == first["rows"][1]["loaded"]

    save_language_model(run / "checkpoint-200", "gpt2", seed=200)
    second = api.get(f"/jobs/{finished(api, **order)}/result").json()
    assert (second["id"], second["rows"][:3], second["rows"][3]["step"]) == (first["id"], first["rows"], 200)
    address = f"/sweeps/{first['id']}"
    assert api.get(address).json() == second

    (own_home / "sweeps" / first["id"] / "sweep.json").write_text("{")
    assert "damaged" in api.get("/sweeps").json()["unreadable"][first["id"]]
    assert api.delete(address).status_code == 204
    assert problem(api.get(address), 404)
