"""PEFT adapters, against the models that peft itself merges and runs."""

import json
import shutil

import numpy as np
import pytest
import torch
from peft import IA3Config, LoraConfig, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from ipbp_core import InputError, ModelError, Probe, study_use
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.errors import CannotInterveneError
from ipbp_core.models.loaded import load_network
from ipbp_core.models.source import ModelSource
from tests.adapters import lora, save_adapter
from tests.core.attention.test_model import assert_gives_own_attention
from tests.tiny_models import cpu, on_cpu, save_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")
WORDS = ["the", "hen", "sees", "a", "fox"]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt2"), "gpt2", builder=AutoModelForCausalLM)


@pytest.fixture(scope="module")
def adapter(gpt2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters") / "lora"
    save_adapter(folder, gpt2, lora("c_attn"))
    return folder


def save_merged(folder, adapted, base):
    adapted.merge_and_unload().save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return folder


def edit(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.slow
def test_a_probe_of_an_adapter_equals_one_of_the_merged_model(dev_file, tmp_path, always_packed):
    base = save_model(tmp_path / "base", "gpt2", builder=AutoModelForCausalLM, hidden_size=256, initializer_range=0.05)
    merged = save_merged(tmp_path / "merged", save_adapter(tmp_path / "lora", base, lora("c_attn", "c_fc")), base)
    of_adapter, of_merged = (Probe.fit(dev_file, model, limit=15) for model in (tmp_path / "lora", merged))
    if torch.backends.mkldnn.is_available():
        assert "packed" in vars(of_adapter._runtime.scorer().model.network.h[0].attn.c_attn), (
            "The layer was not packed."
        )
    of_adapter.save(tmp_path / "probe")
    of_merged.save(tmp_path / "merged-probe")
    for file in ("densities.safetensors", "joint.safetensors", "visible.safetensors"):
        assert (tmp_path / "probe" / file).read_bytes() == (tmp_path / "merged-probe" / file).read_bytes()
    assert of_adapter.record.held_out == of_merged.record.held_out
    record = of_adapter.record.model
    assert (record.name, record.adapter.base.name, record.tokenizer.name) == (str(tmp_path / "lora"), *[str(base)] * 2)
    assert not np.allclose(record.fingerprint, on_cpu(base).fingerprint, rtol=0.01)

    again = Probe.load(tmp_path / "probe")
    assert np.array_equal(again.attention(WORDS), of_merged.attention(WORDS))
    assert again.intervene(WORDS, off="0.1") == of_merged.intervene(WORDS, off="0.1")


_LAYER_ONE = {"target_modules": r"model\.layers\.1\..*[qk]_proj", "alpha_pattern": {r"^model\.layers\.1\..*q_proj": 40}}
KINDS = {
    "a classifier": ("roberta", AutoModelForSequenceClassification, lora("query", "dense", task_type="SEQ_CLS")),
    "a bare stack": ("bert", AutoModel, lora("key", "dense", use_dora=True)),
    "a masked model": ("bert", AutoModelForMaskedLM, IA3Config()),
    "patterns of full names": ("llama", AutoModelForCausalLM, LoraConfig(use_rslora=True, **_LAYER_ONE)),
    "a head that shares the embeddings": ("gpt2", AutoModelForCausalLM, lora("c_attn", "lm_head")),
    "embeddings that a head shares": ("gpt2", AutoModelForCausalLM, lora("wte")),
    "an encoder-decoder": ("t5", AutoModelForSeq2SeqLM, lora("q", "v", task_type="SEQ_2_SEQ_LM")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_merged_adapter_computes_what_peft_does_with_it_unmerged(tmp_path, kind):
    family, builder, config = KINDS[kind]
    base = save_model(tmp_path / "base", family, builder=builder)
    adapted = save_adapter(tmp_path / "adapter", base, config, builder).get_base_model()
    ids = torch.tensor([[2, 40, 41, 42, 3]])
    stack = adapted.encoder if family == "t5" else adapted.base_model
    found = on_cpu(tmp_path / "adapter").network(input_ids=ids)[0]
    torch.testing.assert_close(found, stack(input_ids=ids)[0], atol=1e-4, rtol=1e-4)
    assert (found - on_cpu(base).network(input_ids=ids)[0]).abs().max() > 0.01
    source = ModelSource(str(tmp_path / "adapter"))
    if builder in (AutoModelForCausalLM, AutoModelForMaskedLM):
        logits = load_network(source, cpu().settings, with_head=True).network(input_ids=ids)[0]
        torch.testing.assert_close(logits, adapted(input_ids=ids)[0], atol=1e-4, rtol=1e-4)
    elif kind == "a classifier":
        with pytest.raises(CannotInterveneError, match="SEQ_CLS"):
            load_language_model(source, cpu())


def test_under_a_device_map_an_adapter_is_merged_unless_layers_are_offloaded(gpt2, tmp_path):
    adapted = save_adapter(tmp_path, gpt2, lora("c_attn"), spread=0.2).get_base_model().base_model
    adapted.set_attn_implementation("eager")

    def placed(folder, last_layer):
        places = dict.fromkeys(("wte", "wpe", "drop", "h.0", "ln_f"), "cpu") | {"h.1": last_layer}
        return AttentionModel(load_network(ModelSource(str(folder)), cpu().settings, device_map=places), cpu())

    assert_gives_own_attention(placed(tmp_path, "cpu"), adapted)
    assert placed(gpt2, "disk").fingerprint == on_cpu(gpt2).fingerprint
    with pytest.raises(ModelError, match=r"IPBP_DEVICE_MAP found no room .* such as h\.1\..*merge_and_unload"):
        placed(tmp_path, "disk")


def test_an_adapter_whose_start_changed_its_base_at_random_is_refused_until_it_is_converted(tmp_path):
    base = save_model(tmp_path / "base", "llama", builder=AutoModelForCausalLM)
    exact = save_adapter(tmp_path / "exact", base, lora("q_proj", init_lora_weights="pissa")).get_base_model().model
    exact.set_attn_implementation("eager")
    assert_gives_own_attention(on_cpu(tmp_path / "exact"), exact)

    start = lora("q_proj", init_lora_weights="pissa_niter_1")
    adapted = save_adapter(tmp_path / "fast", base, start, spread=0)
    with pytest.raises(ModelError, match=r"'pissa_niter_1'.*path_initial_model_for_weight_conversion"):
        on_cpu(tmp_path / "fast")
    edit(tmp_path / "fast", init_lora_weights=True)
    trained = adapted.get_base_model().model
    trained.layers[0].self_attn.q_proj.lora_B["default"].weight += 0.1
    trained.set_attn_implementation("eager")
    adapted.save_pretrained(tmp_path / "converted", path_initial_model_for_weight_conversion=str(tmp_path / "fast"))
    assert_gives_own_attention(on_cpu(tmp_path / "converted"), trained)


def test_an_adapter_beside_its_base_is_applied_once(gpt2, adapter, tmp_path):
    both = shutil.copytree(adapter, shutil.copytree(gpt2, tmp_path / "both"), dirs_exist_ok=True)
    edit(both, base_model_name_or_path=str(tmp_path / "gone"))
    model = on_cpu(both)
    assert model.fingerprint == on_cpu(adapter).fingerprint != on_cpu(gpt2).fingerprint
    assert (model.record.adapter.base.name, model.record.tokenizer) == (str(both), None)
    assert load_model(ModelSource.recorded(model.record), cpu()).record == model.record


def test_an_adapter_brings_the_tokens_that_were_added_for_it(gpt2, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(gpt2)
    tokenizer.add_tokens(["ferry"])
    model = AutoModelForCausalLM.from_pretrained(gpt2)
    model.resize_token_embeddings(len(tokenizer))
    adapted = get_peft_model(model, lora("c_attn", init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path / "adapter")
    found = on_cpu(tmp_path / "adapter")
    assert len(tokenizer) - 1 in found.check_ids
    assert found.fingerprint == on_cpu(save_merged(tmp_path / "merged", adapted, tmp_path / "adapter")).fingerprint
    untrained = load_model(ModelSource(str(tmp_path / "adapter"), random_seed=0), cpu())
    assert untrained.check_ids == found.check_ids


def test_a_light_adapter_is_never_taken_for_its_base_or_for_another(gpt2, dev_file, tmp_path):
    for seed, name in enumerate(("light", "other")):
        save_adapter(tmp_path / name, gpt2, lora("c_attn"), spread=1e-4, seed=seed)
    probe = Probe.fit(dev_file, tmp_path / "light", limit=10)
    plain = on_cpu(gpt2)
    assert np.allclose(probe.record.model.fingerprint, plain.fingerprint, rtol=1e-4)
    assert len({on_cpu(each).identity[-1] for each in (gpt2, tmp_path / "light", tmp_path / "other")}) == 3
    probe.save(tmp_path / "probe")
    for model, message in ((gpt2, "without that adapter"), (tmp_path / "other", "another adapter")):
        with pytest.raises(ModelError, match=message):
            Probe.load(tmp_path / "probe", model=model).load_model()
    with pytest.raises(ModelError, match="is an adapter"):
        load_model(ModelSource(str(tmp_path / "light"), expected=plain.record), cpu())
    with pytest.raises(InputError, match="The study is of"):
        probe.attach(study_use(dev_file, gpt2, limit=3, checks=0, draws=1))

    (tmp_path / "light").rename(tmp_path / "moved")
    moved = Probe.load(tmp_path / "probe", model=tmp_path / "moved", base=shutil.copytree(gpt2, tmp_path / "base"))
    assert np.array_equal(moved.attention(WORDS), probe.attention(WORDS))


def test_an_adapter_that_cannot_be_merged_whole_is_refused(gpt2, adapter, tiny_bert, tmp_path, caplog):
    def changed(name, **changes):
        edit(folder := shutil.copytree(adapter, tmp_path / name), **changes)
        return folder

    weights = load_file(adapter / "adapter_model.safetensors")
    half = changed("half")
    save_file({key: value for key, value in weights.items() if ".h.0." in key}, half / "adapter_model.safetensors")
    (changed("empty") / "adapter_model.safetensors").unlink()
    (changed("cut") / "adapter_config.json").write_text('{"peft_type": ')
    prompts = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    save_adapter(tmp_path / "prompts", gpt2, prompts)
    shallow = save_model(tmp_path / "shallow", "gpt2", num_hidden_layers=1)
    for folder, message in [
        (half, r"no weights for transformer\.h\.1"),
        (tmp_path / "empty", "but not its weights"),
        (tmp_path / "cut", "is not JSON"),
        (tmp_path / "prompts", "PROMPT_TUNING adapter that adds prompts"),
        (changed("unknown", peft_type="MINE"), "no peft_type that peft knows"),
        (changed("rank", r=3), "cannot be merged into its base.*size mismatch"),
        (changed("nameless", base_model_name_or_path=None), "does not name its base"),
        (changed("lost", base_model_name_or_path=str(tmp_path / "gone")), "its base cannot be loaded.*--base"),
        (changed("stacked", base_model_name_or_path=str(adapter)), "is itself an adapter"),
        (changed("deeper", base_model_name_or_path=str(shallow)), r"no place for transformer\.h\.1"),
        (changed("foreign", base_model_name_or_path=str(tiny_bert)), "cannot be merged into its base"),
    ]:
        with pytest.raises(ModelError, match=message):
            on_cpu(folder)
    assert load_model(ModelSource(str(tmp_path / "lost"), base=str(gpt2)), cpu()).record.same_as(on_cpu(adapter).record)
    on_cpu(changed("newer", scale_by_depth=True))
    assert "sets scale_by_depth, which this version of peft ignores" in caplog.text
    with pytest.raises(ModelError, match="is not a PEFT adapter"):
        load_model(ModelSource(str(gpt2), base=str(gpt2)), cpu())


def test_a_loaded_model_with_an_adapter_that_is_not_merged_is_refused(gpt2, dev_file, tmp_path):
    adapted = save_adapter(tmp_path, gpt2, lora("c_attn"))
    for model in (adapted, adapted.get_base_model()):
        with pytest.raises((InputError, ModelError), match="merge_and_unload"):
            Probe.fit(dev_file, model, tokenizer=AutoTokenizer.from_pretrained(gpt2))
