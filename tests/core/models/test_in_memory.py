"""A model and a tokenizer that are already in memory."""

import threading
from functools import partial

import numpy as np
import pytest
import torch
from accelerate import dispatch_model
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    T5EncoderModel,
    T5ForConditionalGeneration,
)

from ipbp_core import InputError, ModelError, Probe, study_use
from ipbp_core.attention.model import load_model
from ipbp_core.models.source import given_source, probes_source
from tests import grammar
from tests.tiny_models import FAMILIES, cpu, on_cpu, save_model

WORDS = grammar.TEXT.split()


def loaded(folder, builder=AutoModel, **options):
    return {"model": builder.from_pretrained(folder, **options), "tokenizer": AutoTokenizer.from_pretrained(folder)}


def from_memory(given):
    return load_model(given_source(**given), cpu())


def scores(model, **options):
    return model.scores([WORDS, WORDS[:3]], **options)[0]


def state(model, tokenizer):
    """All that a caller could notice of them."""
    tensors = [*model.named_parameters(), *model.named_buffers()]
    return {
        "modules": [(name, id(x), x.training, sorted(vars(x))) for name, x in model.named_modules()],
        "hooks": [(dict(x._forward_hooks), dict(x._forward_pre_hooks)) for x in model.modules()],
        "tensors": [(name, x.data_ptr(), x.device, x.dtype, x.requires_grad, x.tolist()) for name, x in tensors],
        "gradients": [x.grad is None for x in model.parameters()],
        "config": (model.config.to_dict(), model.config._attn_implementation),
        "tokenizer": (tokenizer.backend_tokenizer.to_str(), tokenizer.backend_tokenizer.encode_special_tokens),
        "settings": (tokenizer.padding_side, tokenizer.special_tokens_map, tokenizer.model_max_length),
        "random": torch.get_rng_state().tolist(),
    }


@pytest.fixture(scope="module")
def gpt2(causal_probe):
    return causal_probe.record.model.name


@pytest.fixture(scope="module")
def saved(causal_probe, tmp_path_factory):
    causal_probe.save(folder := tmp_path_factory.mktemp("saved") / causal_probe.id)
    return folder


@pytest.mark.parametrize("family", FAMILIES)
def test_a_loaded_model_gives_the_scores_of_its_folder(family, tmp_path):
    folder = save_model(tmp_path, family)
    given = loaded(folder)
    given["model"].train()
    found, expected = from_memory(given), on_cpu(folder)
    assert found.record == expected.record
    assert torch.equal(scores(found).scores, scores(expected).scores)


@pytest.mark.parametrize("builder", [T5EncoderModel, T5ForConditionalGeneration])
def test_the_encoder_is_found_in_each_form_of_t5(builder, tmp_path):
    folder = save_model(tmp_path, "t5")
    assert torch.equal(scores(from_memory(loaded(folder, builder))).scores, scores(on_cpu(folder)).scores)


@pytest.mark.slow
def test_a_fit_and_its_controls_are_those_of_the_folder(probe, tiny_bert, train_file, dev_file):
    given = loaded(tiny_bert, AutoModelForMaskedLM)
    fitted = Probe.fit(train_file, **given, held_out=dev_file, controls=True, language="English")
    assert fitted.record == probe.record
    assert fitted.mutual_information().values == probe.mutual_information().values


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_model_and_the_tokenizer_are_left_as_they_were_found(gpt2, dev_file, dtype):
    given = loaded(gpt2, AutoModelForCausalLM, dtype=dtype, attn_implementation="sdpa")
    model, tokenizer = given.values()
    model.train().transformer.h[1].eval().requires_grad_(False)
    model.enable_input_require_grads()
    model.config.return_dict = False
    calls = []
    model.transformer.h[0].register_forward_hook(lambda *_: calls.append("hook"))
    model.lm_head.forward = lambda *_: calls.append("method")
    tokenizer.padding_side = "left"
    tokenizer.pad_token = tokenizer.bos_token
    tokenizer(["a hen", "the old fox"], padding=True, truncation=True, max_length=2)
    before = state(**given)

    fitted = Probe.fit(dev_file, **given, as_built_in=True, controls=True, precision="bfloat16")
    assert [word.form for word in fitted.parse(WORDS).sentences[0].words] == WORDS
    fitted.mask(WORDS, 2)
    fitted.intervene(WORDS, off="0.1")
    fitted.attribute(WORDS, WORDS[::-1])
    fitted.attach(study_use(dev_file, **given, as_built_in=True, limit=5, checks=0, draws=1))

    assert state(**given) == before
    assert not calls


def silence(module):
    module.forward = lambda states: 0 * states


def dispatched(model):
    return dispatch_model(model, {"": "cpu"}, force_hooks=True)


CHANGES = {
    "a hook": lambda model: model.pooler.dense.register_forward_hook(lambda _, __, states: 0 * states),
    "a hook before": lambda model: model.pooler.dense.register_forward_pre_hook(lambda _, given: 0 * given[0]),
    "a method": lambda model: silence(model.pooler.dense),
    "a method under accelerate": lambda model: silence(model.pooler.dense) or dispatched(model),
    "a method over accelerate": lambda model: silence(dispatched(model).pooler.dense),
}


@pytest.mark.parametrize("change", CHANGES)
def test_hooks_and_replaced_methods_are_refused_unless_the_plain_model_is_asked_for(tiny_bert, change):
    given, record = loaded(tiny_bert), on_cpu(tiny_bert).record
    CHANGES[change](given["model"])
    for source_of in (given_source, partial(probes_source, record)):
        with pytest.raises(ModelError, match=r"the first on pooler\.dense.*as_built_in=True"):
            source_of(**given)
        assert load_model(source_of(**given, as_built_in=True), cpu()).record == record


def test_a_probe_keeps_the_model_as_it_was_given(causal_probe, gpt2, saved):
    given = loaded(gpt2, AutoModelForCausalLM)
    with torch.inference_mode():
        probe = Probe.load(saved, **given)
    with torch.no_grad():
        for weights in given["model"].parameters():
            weights.mul_(1.5)
    given["tokenizer"].add_tokens(["ox sa"])
    probe.unload_model()
    assert np.array_equal(probe.attention(WORDS), causal_probe.attention(WORDS))
    assert probe.attribute(WORDS, WORDS[::-1]) == causal_probe.attribute(WORDS, WORDS[::-1])
    with pytest.raises(ModelError, match="gives other scores"):
        Probe.load(saved, model=given["model"], tokenizer=AutoTokenizer.from_pretrained(gpt2)).parse(WORDS)


def test_a_replaced_module_is_part_of_the_model(tiny_bert):
    given = loaded(tiny_bert, attn_implementation="eager")
    attention = given["model"].encoder.layer[0].attention.self
    attention.query = torch.nn.Sequential(attention.query, torch.nn.Tanh())
    found = from_memory(given)
    own = given["model"](torch.tensor([found.align(WORDS).ids]), output_attentions=True).attentions
    torch.testing.assert_close(scores(found, weights=True).weights, torch.cat(own, 1)[0])
    assert not found.record.same_as(on_cpu(tiny_bert).record)


def test_what_transformers_and_accelerate_add_changes_nothing(tiny_bert):
    given = loaded(tiny_bert)
    model = dispatch_model(given["model"], {"": "cpu"}, force_hooks=True)
    model(torch.tensor([[2, 5, 3]]), output_hidden_states=True)
    found = from_memory(given)
    assert torch.equal(scores(found, hidden=True).hidden, scores(on_cpu(tiny_bert), hidden=True).hidden)
    assert not any("forward" in vars(module) for module in found.network.modules())


def test_a_model_that_was_never_saved_must_be_given_again(tiny_bert, dev_file, tmp_path):
    config = AutoConfig.from_pretrained(tiny_bert)
    config.name_or_path = ""
    given = loaded(tiny_bert) | {"model": AutoModel.from_config(config)}
    fitted = Probe.fit(dev_file, **given)
    fitted.save(tmp_path / "mine")
    with pytest.raises(ModelError, match="fitted on a BertModel in memory, which has no name or folder"):
        Probe.load(tmp_path / "mine").parse(WORDS)
    assert Probe.load(tmp_path / "mine", **given).parse(WORDS) == fitted.parse(WORDS)
    with pytest.raises(ModelError, match="given as a BertModel, and not as a BertForMaskedLM"):
        fitted.intervene(WORDS, off="0.1")


def test_what_cannot_be_used_is_refused_with_its_cause(gpt2, saved, dev_file):
    model, tokenizer = loaded(gpt2).values()
    longer = AutoTokenizer.from_pretrained(gpt2)
    longer.add_tokens(["unicorns"])
    offloaded, quantized, locked = (AutoModel.from_pretrained(gpt2) for _ in range(3))
    offloaded.h[1].to("meta")
    quantized.ln_f.bias = torch.nn.Parameter(quantized.ln_f.bias.to(torch.int8), requires_grad=False)
    locked.lock = threading.Lock()
    for given, its_tokenizer, message in [
        (model, None, "give its tokenizer too"),
        (model, gpt2, "A str is not a fast tokenizer"),
        (gpt2, tokenizer, "cannot be a loaded one"),
        (None, tokenizer, "without its model"),
        (torch.nn.Sequential(model), tokenizer, "A Sequential is not a model of transformers"),
        (offloaded, tokenizer, "offloaded"),
        (quantized, tokenizer, "quantized"),
        (locked, tokenizer, "cannot be copied"),
    ]:
        with pytest.raises((InputError, ModelError), match=message):
            Probe.load(saved, model=given, tokenizer=its_tokenizer)
    with pytest.raises(ModelError, match=r"'unicorns'.*resize_token_embeddings"):
        Probe.fit(dev_file, model, tokenizer=longer)
    with pytest.raises(InputError, match="workers load the model themselves"):
        Probe.fit(dev_file, model, tokenizer=tokenizer, scheduler="inproc://none")
