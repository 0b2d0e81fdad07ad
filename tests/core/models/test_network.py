"""Folders whose weights or code are not those of the architecture that transformers builds."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from distributed import LocalCluster
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM, AutoModelForSequenceClassification

from ipbp_core import ModelError, Probe, sweep
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.attention.model import load_model
from ipbp_core.models.source import ModelSource, given_source, probes_source
from tests.adapters import lora, save_adapter
from tests.tiny_models import cpu, on_cpu, save_model


def add_weights(folder, *keys):
    path = folder / "model.safetensors"
    save_file(load_file(path) | {key: torch.ones(3) for key in keys}, path, {"format": "pt"})


def change_config(folder, file="config.json", **changes):
    path = folder / file
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(("builder", "prefix"), [(AutoModel, ""), (AutoModelForMaskedLM, "bert.")])
def test_weights_that_the_layers_have_no_place_for_are_refused(tmp_path, builder, prefix):
    change_config(save_model(tmp_path, "bert", builder=builder), position_embedding_type="relative_key_query")
    add_weights(tmp_path, f"{prefix}encoder.layer.0.attention.self.distance_embedding.weight")
    for load in (load_model, load_language_model)[: 1 + bool(prefix)]:
        with pytest.raises(ModelError, match=r"no place for, such as encoder\.layer\.0\..*distance_embedding"):
            load(ModelSource(str(tmp_path)), cpu())


def test_more_layers_than_the_configuration_has_are_refused_unless_they_predict_further_tokens(tmp_path):
    change_config(save_model(tmp_path, "llama"), num_hidden_layers=1)
    with pytest.raises(ModelError, match=r"such as layers\.1\."):
        on_cpu(tmp_path)
    change_config(tmp_path, num_nextn_predict_layers=1)
    assert on_cpu(tmp_path).layers == 1


def test_old_buffers_and_task_heads_pass_in_silence_and_other_leftovers_with_a_warning(tmp_path, caplog):
    save_model(tmp_path, "gpt_neox", builder=AutoModelForCausalLM)
    buffers = (f"gpt_neox.layers.0.attention.{name}" for name in ("bias", "masked_bias", "rotary_emb.inv_freq"))
    add_weights(tmp_path, *buffers, "value_head.weight")
    on_cpu(tmp_path)
    assert not caplog.text
    add_weights(tmp_path, "gpt_neox.embed_in.scale")
    on_cpu(tmp_path)
    assert "leaves out 1 weight" in caplog.text
    assert "embed_in.scale" in caplog.text


def test_a_classifier_loads_without_its_task_head(tmp_path):
    assert on_cpu(save_model(tmp_path, "roberta", builder=AutoModelForSequenceClassification)).layers == 2


def test_weights_that_did_not_load_are_refused(tmp_path):
    path = save_model(tmp_path, "bert") / "model.safetensors"
    save_file({key: value for key, value in load_file(path).items() if "layer.1" not in key}, path)
    with pytest.raises(ModelError, match="would be random"):
        on_cpu(tmp_path)


def test_pickled_weights_are_refused(tmp_path):
    path = save_model(tmp_path, "bert") / "model.safetensors"
    torch.save(load_file(path), tmp_path / "pytorch_model.bin")
    path.unlink()
    with pytest.raises(ModelError, match="reads no pickles"):
        on_cpu(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}))
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="never runs"):
        on_cpu(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("plain"), "gpt2", builder=AutoModelForCausalLM)


@pytest.fixture(params=["model", "tokenizer"])
def with_own_code(request, plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "own")
    if request.param == "model":
        change_config(folder, auto_map={"AutoModel": "mine.Model"})
    else:
        change_config(folder, "tokenizer_config.json", auto_map={"AutoTokenizer": [None, "mine.Tokenizer"]})
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    yield folder
    assert not (tmp_path / "ran").exists()


def test_own_code_over_a_built_in_type_is_refused_unless_that_type_is_asked_for(with_own_code, plain, tmp_path):
    save_adapter(tmp_path / "lora", plain, lora("c_attn"))
    record = on_cpu(plain).record
    for name, parts in ((with_own_code, {}), (tmp_path / "lora", {"base": with_own_code})):
        source = given_source(name, **parts)
        for refused in (source, source.under_probe_of(record)):
            for load in (load_model, load_language_model):
                with pytest.raises(ModelError, match=r"own names code of its own.*--as-built-in"):
                    load(refused, cpu())
    assert load_model(given_source(with_own_code, as_built_in=True), cpu()).fingerprint == record.fingerprint


def test_a_probes_fingerprint_vouches_for_a_model_with_own_code(with_own_code, plain, tmp_path):
    save_adapter(tmp_path / "lora", plain, lora("c_attn"))
    for name, parts in ((with_own_code, {}), (tmp_path / "lora", {"base": with_own_code})):
        record = load_model(given_source(name, **parts, as_built_in=True), cpu()).record
        again = load_model(probes_source(record), cpu())
        assert again.record == load_language_model(probes_source(record, name), cpu()).record == record
        untrained = load_model(replace(again.source, random_seed=1, expected=None), cpu())
        assert not untrained.record.same_as(record)


@pytest.mark.slow
@pytest.mark.parametrize("with_own_code", ["model"], indirect=True)
def test_the_option_reaches_a_fit_its_control_its_workers_and_a_sweep(
    ipbp, with_own_code, dev_file, tmp_path, monkeypatch
):
    fit = ("fit", dev_file, "--model", with_own_code, "--out", tmp_path / "probe")
    assert "--as-built-in" in ipbp(*fit)[0]
    assert ipbp(*fit, "--as-built-in")[0] == 0
    assert "\then\t" in ipbp("parse", "a hen", "--probe", tmp_path / "probe")[1]
    stored = Probe.load(tmp_path / "probe")
    with pytest.raises(ModelError, match="--as-built-in"):
        stored.apply_to(with_own_code).load_model()
    assert stored.apply_to(with_own_code, as_built_in=True).parse("a hen").applied_to == stored.record.model

    monkeypatch.setattr("ipbp_core.training.accumulating._PILOT_SENTENCES", 10)  # the workers get the rest
    addresses = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=False, n_workers=1, **addresses) as cluster:
        spread = Probe.fit(dev_file, with_own_code, as_built_in=True, scheduler=cluster.scheduler_address)
    assert spread.record.model == stored.record.model

    shutil.copytree(with_own_code, tmp_path / "run" / "checkpoint-1")
    swept = sweep(dev_file, tmp_path / "sweep", run=tmp_path / "run", held_out=dev_file, as_built_in=True)
    assert (len(swept.rows), swept.failures) == (1, {})
