"""Revisions, tokenizers from elsewhere, pickled weights, and things that are not models. The hub is a stand-in."""

import datetime
import json
import shutil
import subprocess
import sys

import httpx
import numpy as np
import pytest
import torch
from distributed import LocalCluster
from huggingface_hub import HfApi, constants
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from ipbp_core import InputError, ModelError, Probe
from ipbp_core.attention.model import load_model
from ipbp_core.models.source import ModelSource, given_source
from tests.adapters import lora, save_adapter
from tests.hub import COMMIT, MODEL, hub
from tests.tiny_models import cpu, on_cpu, save_model, sentence_piece

WORDS = ["the", "hen", "sees", "a", "fox"]


@pytest.fixture(scope="module")
def early(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("early"), "bert", builder=AutoModelForMaskedLM)


@pytest.fixture(scope="module")
def late(early, tmp_path_factory):
    """So near to `early` that the fingerprint cannot tell them apart, and only the revision can."""
    folder = shutil.copytree(early, tmp_path_factory.mktemp("late"), dirs_exist_ok=True)
    model = AutoModelForMaskedLM.from_pretrained(early)
    model.bert.encoder.layer[0].attention.self.query.weight.data *= 1.0005
    model.save_pretrained(folder)
    assert on_cpu(folder).record.same_as(on_cpu(early).record)
    return folder


@pytest.fixture
def stand_in(early, tmp_path, monkeypatch):
    with hub(early, tmp_path / "cache") as server:
        server.take_requests_of_this_process(monkeypatch)
        yield server


def opened(model, tokenizer=None, **parts):
    return load_model(given_source(model, tokenizer, **parts), cpu())


def without_tokenizer(model, folder):
    return shutil.copytree(model, folder, ignore=shutil.ignore_patterns("tokenizer*"))


def pickled(model, folder, name="model.safetensors", pickle_name="pytorch_model.bin"):
    shutil.copytree(model, folder, ignore=shutil.ignore_patterns(name))
    torch.save(load_file(model / name), folder / pickle_name)
    return folder


def test_a_revision_is_a_branch_a_commit_or_a_part_of_a_name_or_address(stand_in, early, late, monkeypatch):
    commit = stand_in.publish(MODEL, late, "step-2", "refs/pr/1")
    wanted = on_cpu(late).fingerprint
    for name, revision in [
        (MODEL, "step-2"),
        (MODEL, commit),
        (MODEL, "refs/pr/1"),
        (f"{MODEL}@step-2", None),
        (f"https://huggingface.co/{MODEL}/tree/step-2", None),
    ]:
        record = opened(name, revision=revision).record
        assert (record.name, record.revision, record.fingerprint) == (MODEL, commit, wanted)
    assert opened(f"https://huggingface.co/{MODEL}/").record.revision == COMMIT

    stand_in.publish(MODEL, late, "main", commit=commit)
    stand_in.requests.clear()
    assert opened(MODEL).record.revision == COMMIT
    assert opened(MODEL, revision=commit).record.revision == commit
    assert stand_in.requests == []
    assert opened(MODEL, revision="main").record.revision == commit

    for name, revision, message in [
        (MODEL, "step-3", "has no revision 'step-3'"),
        (MODEL, "../step-2", "is not a revision"),
        (f"{MODEL}@main", "step-2", "Two revisions"),
        (early, "main", "is a folder"),
    ]:
        with pytest.raises((InputError, ModelError), match=message):
            opened(name, revision=revision)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert opened(MODEL, revision="step-2").record.revision == commit
    with pytest.raises(ModelError, match="at revision step-3 is not in the local cache"):
        opened(MODEL, revision="step-3")


@pytest.mark.parametrize(
    ("trouble", "message"),
    [({"stalls": True}, "does not answer in time"), ({"fails_with": 429}, "busy.*429"), ({"fails_with": 503}, "503")],
)
def test_a_hub_that_stalls_or_fails_gives_way_to_the_cached_copy(stand_in, monkeypatch, trouble, message):
    record = opened(MODEL, revision="main").record
    vars(stand_in).update(trouble)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
    assert opened(MODEL, revision="main").record == record
    with pytest.raises(ModelError, match=f"not in the local cache, and Hugging Face .*{message}"):
        opened(MODEL, revision="step-2")


def test_offline_a_model_that_a_probe_downloaded_by_commit_is_found_by_name(stand_in, early, late, monkeypatch):
    def offline():
        with monkeypatch.context() as network:
            network.setattr(constants, "HF_HUB_OFFLINE", True)
            return opened(MODEL).record

    stand_in.publish(MODEL, late, "step-2")
    opened(MODEL, revision="step-2")
    with pytest.raises(ModelError, match="not in the local cache"):
        offline()
    record = load_model(ModelSource(MODEL, COMMIT), cpu()).record
    assert offline() == record
    opened(MODEL, revision=(other := stand_in.publish(MODEL, early)))
    with pytest.raises(ModelError, match=f"has 2 commits .* --revision.*{other}"):
        offline()
    assert opened(MODEL).record == record


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"load_in_4bit": True}, "'bitsandbytes'"),
        ({"quant_method": "gptq", "bits": 4}, "'GPTQ'"),
        ({"quant_method": "awq"}, "'AWQ'"),
        ({"bits": 4}, "a method that it does not name"),
    ],
)
def test_other_quantised_formats_are_refused_before_their_weights_are_downloaded(stand_in, tmp_path, settings, named):
    stand_in.publish(MODEL, save_model(tmp_path / "model", "llama", quantization_config=settings), "main")
    with pytest.raises(ModelError, match=f"is quantised with {named}"):
        opened(MODEL)
    assert not any(path.endswith(".safetensors") for path in stand_in.requests)


@pytest.mark.slow
def test_the_recorded_revision_is_loaded_everywhere_after_the_model_has_moved_on(
    stand_in, early, late, dev_file, own_home, tmp_path, caplog
):
    stand_in.publish(MODEL, late, "main")
    stand_in.publish(MODEL, early, "step-1", commit=COMMIT)
    with LocalCluster(
        processes=False, n_workers=1, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        fitted = Probe.fit(dev_file, MODEL, revision="step-1", scheduler=cluster.scheduler_address)
    local = Probe.fit(dev_file, early)
    assert fitted.record.model.revision == COMMIT
    assert not any("main" in path for path in stand_in.requests)
    assert np.allclose(fitted.mutual_information().values, local.mutual_information().values, atol=1e-4)
    fitted.save(own_home / "probes" / "pinned")

    shutil.rmtree(tmp_path / "cache")
    assert opened(MODEL).record.revision != COMMIT
    probe = Probe.load("pinned")
    assert probe.intervene(WORDS, off="0.1") == local.intervene(WORDS, off="0.1")
    assert np.array_equal(probe.attention(WORDS), local.attention(WORDS))
    assert probe.study("use", treebank=dev_file, limit=3).model == fitted.record.model

    shutil.rmtree(tmp_path / "cache")
    del stand_in.refs[MODEL][COMMIT]
    Probe.load("pinned").load_model()
    assert f"{MODEL}@aaaaaaa cannot be loaded, so {MODEL}@" in caplog.text
    shutil.rmtree(tmp_path / "cache")
    stand_in.publish(MODEL, save_model(tmp_path / "other", "bert", seed=3), "main")
    with pytest.raises(ModelError, match="has no revision"):
        Probe.load("pinned").load_model()


def test_an_adapter_and_its_base_and_tokenizer_are_each_recorded_at_their_commit(
    stand_in, early, late, tmp_path, monkeypatch
):
    folder = tmp_path / "adapter"
    save_adapter(folder, late, lora("query"), AutoModelForMaskedLM)
    wanted = on_cpu(folder).fingerprint
    settings = json.loads((folder / "adapter_config.json").read_text())
    (folder / "adapter_config.json").write_text(
        json.dumps(settings | {"base_model_name_or_path": MODEL, "revision": "v2"})
    )
    base = stand_in.publish(MODEL, late, "v2")
    commit = stand_in.publish("lab/lora", folder, "main")
    AutoTokenizer.from_pretrained(early).save_pretrained(tmp_path / "pieces")
    pieces = stand_in.publish("lab/pieces", tmp_path / "pieces", "main")
    record = opened("lab/lora").record
    assert (record.revision, record.fingerprint) == (commit, wanted)
    assert record.adapter.base.in_full == record.tokenizer.in_full == f"{MODEL}@{base}"
    assert opened("lab/lora", "lab/pieces").record.tokenizer.in_full == f"lab/pieces@{pieces}"

    stand_in.publish(MODEL, early, "v2")
    assert opened("lab/lora").fingerprint != wanted
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_model(ModelSource.recorded(record), cpu()).record == record
    assert opened("lab/lora").record.adapter


def test_a_checkpoint_takes_its_parents_tokenizer_and_says_so(ipbp, early, dev_file, tmp_path):
    run = tmp_path / "run"
    checkpoint = without_tokenizer(early, run / "checkpoint-5")
    with pytest.raises(ModelError, match=r"has no tokenizer files.*--tokenizer"):
        on_cpu(checkpoint)
    with pytest.raises(ModelError, match="given as the tokenizer, but it has no tokenizer files"):
        opened(checkpoint, run)
    assert opened(checkpoint, early).record.tokenizer.name == str(early)
    assert opened(early, early).record.tokenizer is None

    AutoTokenizer.from_pretrained(early).save_pretrained(run)
    _, output = ipbp("fit", dev_file, "--model", checkpoint, "--limit", 10, "--out", tmp_path / "probe")
    assert f"Its tokenizer is that of {run}." in output
    assert f"the one in its parent folder, {run}, is taken" in ipbp.errors
    assert Probe.load(tmp_path / "probe").record.model.fingerprint == on_cpu(early).fingerprint

    sentence_piece().save_pretrained(checkpoint)  # the recorded one still goes first
    Probe.load(tmp_path / "probe").load_model()
    (run / "tokenizer.json").unlink()
    (run / "tokenizer_config.json").unlink()
    with pytest.raises(ModelError, match="no tokenizer files"):
        Probe.load(tmp_path / "probe").load_model()
    Probe.load(tmp_path / "probe", tokenizer=early).load_model()


def test_pickled_weights_are_read_only_on_the_option_and_only_as_tensors(
    ipbp, stand_in, early, dev_file, tmp_path, monkeypatch
):
    folder = pickled(early, tmp_path / "pickled")
    stand_in.publish("lab/old", folder, "main")
    save_adapter(tmp_path / "lora", early, lora("query"), AutoModelForMaskedLM)
    adapter = pickled(tmp_path / "lora", tmp_path / "old-lora", "adapter_model.safetensors", "adapter_model.bin")
    with monkeypatch.context() as patch:
        patch.setattr(torch, "load", lambda *_, **__: pytest.fail("A pickle was opened."))
        for model in (folder, "lab/old", adapter):
            with pytest.raises(ModelError, match="--allow-pickle"):
                on_cpu(model)
        both = shutil.copytree(folder, shutil.copytree(early, tmp_path / "both"), dirs_exist_ok=True)
        opened(both, allow_pickle=True)
    assert not any(path.endswith(".bin") for path in stand_in.requests)
    assert opened("lab/old", allow_pickle=True).fingerprint == on_cpu(early).fingerprint
    assert opened(adapter, allow_pickle=True).record.adapter == on_cpu(tmp_path / "lora").record.adapter

    fitted = Probe.fit(dev_file, folder, allow_pickle=True, limit=10, controls=True)
    assert fitted.intervene(WORDS, off="0.0").words
    fitted.save(tmp_path / "probe")
    parse = ("parse", "a hen", "--probe", tmp_path / "probe")
    assert "--allow-pickle" in ipbp(*parse)[0]
    assert "\then\t" in ipbp(*parse, "--allow-pickle")[1]

    torch.save(
        load_file(early / "model.safetensors") | {"saved": datetime.date(2020, 1, 1)}, folder / "pytorch_model.bin"
    )
    with pytest.raises(ModelError, match="hold more than tensors"):
        opened(folder, allow_pickle=True)


def test_what_is_not_a_model_is_named_with_what_to_give(stand_in, early, tmp_path):
    for step in (500, 1000):
        shutil.copytree(early, tmp_path / "run" / f"checkpoint-{step}")
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"
    for name in ("model.safetensors", "tokenizer.json"):
        (shutil.copytree(early, tmp_path / f"cloned-{name[:5]}") / name).write_text(pointer)
    (shutil.copytree(early, tmp_path / "empty") / "model.safetensors").unlink()
    sharded = shutil.copytree(tmp_path / "empty", tmp_path / "sharded")
    AutoModel.from_pretrained(early).save_pretrained(sharded, max_shard_size="30KB")
    assert on_cpu(sharded).fingerprint == on_cpu(MODEL).fingerprint
    max(sharded.glob("*.safetensors")).unlink()
    for given, message in [
        (tmp_path / "run", r"a folder of 2 checkpoints. Give one, such as \S+checkpoint-1000, or .*ipbp sweep"),
        (tmp_path / "cache" / "hub" / "models--lab--tiny", f"cache keeps {MODEL}. Give that name"),
        (early / "model.safetensors", f"is a file of weights. Give the folder .* {early}"),
        (tmp_path / "cloned-model", "model.safetensors in .* is a Git LFS pointer.*git lfs pull"),
        (tmp_path / "cloned-token", "tokenizer.json in .* is a Git LFS pointer"),
        (tmp_path / "empty", "has no weights"),
        (sharded, "lacks model-0000"),
        (f"https://huggingface.co/{MODEL}/blob/main/config.json", "is not the address of a model's page"),
        (tmp_path / "nothing", "No model is called"),
    ]:
        with pytest.raises(ModelError, match=message):
            on_cpu(given)


def test_a_folder_without_a_tokenizer_or_a_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a model"):
        on_cpu(tmp_path)
    for path in save_model(tmp_path, "bert").glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ModelError, match="tokenizer"):
        on_cpu(tmp_path)


@pytest.mark.parametrize(
    ("cause", "status", "message"),
    [
        (GatedRepoError, 403, "gated model"),
        (RepositoryNotFoundError, 401, "No model is called"),
        (HfHubHTTPError, 403, "refused access"),
    ],
)
def test_the_hubs_refusals_are_told_apart(monkeypatch, cause, status, message):
    def refuse(*_, **__):
        response = httpx.Response(status, request=httpx.Request("GET", "http://localhost"))
        raise OSError("Could not connect.") from cause("no", response=response)

    monkeypatch.setattr(HfApi, "model_info", refuse)
    with pytest.raises(ModelError, match=message):
        on_cpu("someone/model")


def test_no_network_is_named(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="cannot be reached"):
        on_cpu("someone/model")


@pytest.mark.slow
def test_a_source_needs_no_torch_and_nothing_needs_transformers_until_a_model_is_loaded():
    script = """
import importlib, pkgutil, sys
from ipbp_core.models.source import given_source
given_source("gpt2")
print("torch" in sys.modules)
from ipbp_core import Probe, attention
for each in pkgutil.iter_modules(attention.__path__, "ipbp_core.attention."):
    importlib.import_module(each.name)
print("torch" in sys.modules, "transformers" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["False", "True", "False"]
