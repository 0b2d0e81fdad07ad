"""Choosing a model's parts, and applying a probe to another checkpoint: over REST, in the command and in Python."""

import json
import shutil

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from ipbp_core import InputError, ModelError, Probe
from ipbp_core.attention.model import load_model
from ipbp_core.compute.context import Context
from ipbp_core.models.source import ModelSource
from ipbp_server.app import create_api
from ipbp_server.errors import ForbiddenError
from ipbp_server.guards.access import Access, guarded
from ipbp_server.settings import ServerSettings
from tests.adapters import lora, save_adapter
from tests.hub import COMMIT, MODEL, hub
from tests.servers import WORDS, add, as_json, client, finished, post, problem
from tests.stored import files_of, with_record, write_files
from tests.tiny_models import on_cpu, save_model


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("other"), "bert", seed=7, builder=AutoModelForMaskedLM)


def test_an_applied_probe_reads_the_other_checkpoint_and_marks_every_result(stored_probe, other, dev_file, tmp_path):
    applied = stored_probe.apply_to(other)
    record = on_cpu(other).record
    assert np.allclose(applied.attention(WORDS), Probe.fit(dev_file, other, limit=5).attention(WORDS))
    parse, evaluation = applied.parse(WORDS), applied.evaluate(dev_file)
    for result in (
        parse,
        evaluation,
        applied.head_scores(WORDS, 0, 1),
        applied.explain(WORDS, 1, 2),
        applied.mask(WORDS, 1),
        stored_probe.apply_to(other).intervene(WORDS, off="0.1"),
        applied.attribute("a hen", "hen a"),
    ):
        assert result.applied_to == record
        assert {row["applied_to"] for row in result.to_records()} == {str(other)}
    assert f"applied unchanged to another checkpoint, {other}" in parse.notes[0]
    assert all("applied to another checkpoint" in each for each in (parse.to_latex(), evaluation._repr_html_()))
    own = stored_probe.evaluate(dev_file)
    assert (own.applied_to, "applied_to" in own.to_records()[0]) == (None, False)
    assert own.las != evaluation.las

    with pytest.raises(InputError, match="own model"):
        applied.study_sufficient(dev_file)
    for name, family, changes in (("deep", "bert", {"num_hidden_layers": 3}), ("kin", "roberta", {})):
        with pytest.raises(InputError, match="fitted on a bidirectional bert model of 2 × 4 heads"):
            stored_probe.apply_to(save_model(tmp_path / name, family, **changes)).parse(WORDS)


def test_the_command_and_rest_apply_a_probe_only_on_purpose(ipbp, stored_probe, other, dev_file, own_home):
    applied = stored_probe.apply_to(other)
    evaluate = ("evaluate", dev_file, "--probe", "tiny")
    assert "--apply-to" in ipbp(*evaluate, "--model", other)[0]
    assert "not both" in ipbp(*evaluate, "--model", other, "--apply-to", other)[0]
    assert f"applied to another checkpoint: {other}" in ipbp(*evaluate, "--apply-to", other)[1]
    ipbp("parse", "a hen", "--probe", "tiny", "--apply-to", other)
    assert f"applied unchanged to another checkpoint, {other}" in ipbp.errors

    api = client(max_models=1)
    choice = {"model": str(other)}
    assert post(api, "/parse", words=WORDS, apply_to=choice).json() == as_json(applied.parse(WORDS))
    assert post(api, "/parse", words=WORDS).json() == as_json(stored_probe.parse(WORDS))
    assert len(api.get("/health").json()["models"]) == 1
    for path, body in {
        "/scores": {"words": WORDS, "layer": 0, "head": 1},
        "/explain": {"words": WORDS, "dependent": 1, "governor": 2},
        "/mask": {"words": WORDS, "word": 1},
        "/intervene": {"words": WORDS, "off": [[0, 1]]},
        "/attribute": {"good": "a hen", "bad": "hen a"},
        "/trace": {"good": "a hen", "bad": "a fox"},
    }.items():
        assert post(api, path, apply_to=choice, **body).json()["applied_to"]["name"] == str(other)
    treebank = add(api, dev_file.read_bytes())["id"]
    job = finished(api, kind="evaluate", probe="tiny", treebank=treebank, apply_to=choice)
    result = api.get(f"/jobs/{job}/result").json()
    assert (result["applied_to"]["name"], result["las"]) == (str(other), applied.evaluate(dev_file).las)


def test_applying_a_probe_needs_the_access_of_a_job(probe, other):
    for settings, status_with_token in (({"token": "secret"}, 200), ({"token": "secret", "read_only": True}, 403)):
        server = ServerSettings(preload=False, **settings)
        api = TestClient(guarded(create_api(server), Access(server)), "http://localhost/api/v1")
        assert post(api, "/parse", words=WORDS).is_success
        assert "same access as a job" in problem(post(api, "/parse", words=WORDS, apply_to={"model": str(other)}), 403)
        api.headers["authorization"] = "Bearer secret"
        assert post(api, "/parse", words=WORDS, apply_to={"model": str(other)}).status_code == status_with_token


def test_jobs_take_a_revision_and_a_tokenizer_and_keep_to_them(
    tiny_bert, other, dev_file, own_home, tmp_path, monkeypatch
):
    with hub(other, tmp_path / "cache") as stand_in:
        stand_in.take_requests_of_this_process(monkeypatch)
        stand_in.publish(MODEL, other, "step-1", commit=COMMIT)
        stand_in.publish(MODEL, tiny_bert, "main")
        api = client()
        order = {"treebank": add(api, dev_file.read_bytes())["id"], "limit": 5}
        finished(api, kind="fit", name="early", model=MODEL, revision="step-1", tokenizer=str(tiny_bert), **order)
        record = Probe.load("early").record.model
        assert (record.revision, record.tokenizer.name) == (COMMIT, str(tiny_bert))
        assert record.fingerprint == on_cpu(other).fingerprint
        for model in ({"probe": "early"}, {"model": MODEL, "revision": "step-1", "tokenizer": str(tiny_bert)}):
            job = finished(api, kind="use", checks=0, draws=1, **model, **order)
            assert api.get(f"/jobs/{job}/result").json()["model"] == as_json(record)


def test_the_limits_on_folders_hold_for_a_base_and_a_tokenizer(tiny_bert, dev_file, own_home, tmp_path):
    allowed = tmp_path / "run" / "allowed"
    inside = shutil.copytree(tiny_bert, allowed / "inside")
    save_adapter(allowed / "lora", tiny_bert, lora("query"), AutoModel)
    api = client(model_folders=[allowed])
    order = {"kind": "fit", "treebank": add(api, dev_file.read_bytes())["id"], "limit": 5}
    for part in ("tokenizer", "base"):
        choice = {"model": str(allowed / "lora"), "base": str(inside), part: str(tiny_bert)}
        assert "IPBP_MODEL_FOLDERS" in problem(api.post("/jobs", json=order | choice), 403)
        assert "IPBP_MODEL_FOLDERS" in problem(post(api, "/parse", words=WORDS, apply_to=choice), 403)
    assert problem(post(api, "/parse", words=WORDS, apply_to={"model": str(allowed / "lora")}), 403)
    with pytest.raises(ForbiddenError):
        finished(api, model=str(allowed / "lora"), **order)
    finished(api, name="lora", model=str(allowed / "lora"), base=str(inside), **order)
    assert post(api, "/parse", words=WORDS, probe="lora").is_success

    # A stored probe that does not record the base which its adapter names is held to the limits too.
    silent = with_record(files_of(own_home / "probes" / "lora"), model={"adapter": None})
    write_files(own_home / "probes" / "silent", silent)
    assert problem(post(api, "/parse", words=WORDS, probe="silent"), 403)
    Probe.fit(dev_file, allowed / "lora", limit=5).save(tmp_path / "foreign.zip")
    assert api.post("/probes", files={"file": ("foreign.zip", (tmp_path / "foreign.zip").read_bytes())}).is_success
    assert problem(post(api, "/parse", words=WORDS, probe="foreign"), 403)

    shutil.copytree(tiny_bert, allowed, ignore=shutil.ignore_patterns("tokenizer*"), dirs_exist_ok=True)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(allowed.parent)
    with pytest.raises(ForbiddenError):
        load_model(ModelSource(str(allowed)), Context.of(api.app.state.settings))


def test_only_a_servers_operator_can_allow_pickles(tiny_bert, dev_file, own_home, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "old", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load_file(tiny_bert / "model.safetensors"), folder / "pytorch_model.bin")
    api = client()
    order = {"kind": "fit", "treebank": add(api, dev_file.read_bytes())["id"], "limit": 5, "model": str(folder)}
    assert "allow_pickle" in problem(api.post("/jobs", json=order | {"allow_pickle": True}), 422)
    with pytest.raises(ModelError, match="IPBP_ALLOW_PICKLE"):
        finished(api, **order)
    allowing = client(allow_pickle=True)
    finished(allowing, name="old", **order)
    assert "pickle" not in json.dumps(as_json(Probe.load("old").record)).replace(tmp_path.name, "")
    assert post(allowing, "/parse", words=WORDS, probe="old").is_success
    assert "IPBP_ALLOW_PICKLE" in problem(post(api, "/parse", words=WORDS, probe="old"), 503)
