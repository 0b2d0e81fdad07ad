"""Models that cannot be used, on the command line and over REST."""

import json
import os
import re
import subprocess
import sys

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from tests.hub import MODEL, hub
from tests.inputs.cases import awkward_probes
from tests.servers import WORDS, client, post, problem, serving
from tests.stored import files_of, with_record, write_files
from tests.tiny_models import save_model


@pytest.mark.slow
def test_each_cause_is_named_and_a_failed_download_is_tried_again(ipbp, home, tiny_bert, tmp_path, monkeypatch):
    cases = awkward_probes(tmp_path, home / "probes" / "tiny", tmp_path)
    write_files(tmp_path / "probes" / "remote", with_record(files_of(home / "probes" / "tiny"), model={"name": MODEL}))
    with (
        hub(tiny_bert, tmp_path / "cache") as stand_in,
        serving(tmp_path, "--api-only", environment=stand_in.environment, preload=False) as server,
    ):
        monkeypatch.setenv("IPBP_HOME", str(tmp_path))
        stand_in.take_requests_of_this_process(monkeypatch)
        for name, message in cases.items():
            assert message in ipbp("parse", "a hen", "--probe", name)[0]
            assert message in problem(
                post(server.api, "/parse", words=WORDS, probe=name), 409 if name == "later" else 503
            )

        stand_in.drops_weights = True
        assert "cannot be reached" in problem(post(server.api, "/parse", words=WORDS, probe="remote"), 503)
        assert server.api.get("/health").json()["models"]["remote"]["state"] == "failed"
        assert server.api.get("/probes/remote/mi").is_success
        stand_in.drops_weights = False
        local, remote = (post(server.api, "/parse", words=WORDS, probe=name).json() for name in ("tiny", "remote"))
        assert local["sentences"] == remote["sentences"]


def test_no_network_is_named(ipbp, own_home, monkeypatch):
    write_files(own_home / "probes" / "far", with_record(files_of(own_home / "probes" / "tiny"), model={"name": MODEL}))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "cannot be reached" in ipbp("parse", "a hen", "--probe", "far")[0]
    assert "cannot be reached" in problem(post(client(), "/parse", words=WORDS, probe="far"), 503)


@pytest.mark.parametrize("named_by", ["index", "config"])
def test_a_pickle_is_not_read_under_another_name(ipbp, dev_file, tmp_path, monkeypatch, named_by):
    model = save_model(tmp_path / "model", "bert")
    weights = load_file(model / "model.safetensors")
    torch.save(weights, model / "adapter_model.bin")
    (model / "model.safetensors").unlink()
    if named_by == "index":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "adapter_model.bin")}
        (model / "model.safetensors.index.json").write_text(json.dumps(index))
    else:
        config = json.loads((model / "config.json").read_text()) | {"transformers_weights": "adapter_model.bin"}
        (model / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("A pickle was opened."))
    for allowed in ([], ["--allow-pickle"]):
        assert "reads no pickles" in ipbp("fit", dev_file, "--model", model, "--out", tmp_path / "out", *allowed)[0]


def fit_from_the_hub(folder, treebank, tmp_path):
    """What the command prints on stderr, and every request that it makes.

    The stand-in is also the process's proxy, so that a request for any other host would reach it and nothing else.
    """
    with hub(folder, tmp_path / "cache") as stand_in:
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), stand_in.environment["HF_ENDPOINT"])
        command = [sys.executable, "-m", "ipbp_cli", "fit", treebank, "--model", MODEL, "--out", tmp_path / "out"]
        environment = os.environ | stand_in.environment | proxies
        environment.pop("DISABLE_SAFETENSORS_CONVERSION", None)
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr, stand_in.requests


@pytest.mark.slow
def test_a_hub_model_with_only_a_pickle_is_refused_and_no_conversion_is_asked_for(dev_file, tmp_path):
    model = save_model(tmp_path / "model", "bert")
    torch.save(load_file(model / "model.safetensors"), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    errors, requests = fit_from_the_hub(model, dev_file, tmp_path)
    assert "reads no pickles" in errors
    assert any(path.endswith("config.json") for path in requests)
    # Conversion begins with a search of the repository's pull requests, and goes on at another host.
    fetching = rf"/api/models/{MODEL}(/revision/.*)?|/{MODEL}/resolve/\w+/\w+\.(json|safetensors)"
    assert [path for path in requests if not re.fullmatch(fetching, path)] == []
