"""Architectures and checkpoints that break an assumption, each against plain transformers."""

import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
    T5EncoderModel,
)
from transformers.models.falcon import modeling_falcon

from ipbp_core import InputError, ModelError, Probe
from ipbp_core.attention import examining
from ipbp_core.attention.opening import load_language_model, load_model, pattern_reader
from ipbp_core.attention.plans import PassPlan
from ipbp_core.inference.masking import mask_word
from ipbp_core.models.source import ModelSource
from tests.core.attention.test_model import LONG, SHORT, assert_gives_own_attention
from tests.tiny_models import CAUSAL, UNUSUAL, cpu, on_cpu, save_model

PADDING_LEAKS = {"convbert", "nystromformer"}


def plain(folder):
    model = AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
    return model.encoder if model.config.is_encoder_decoder else model


def own_attention(reference, ids):
    with torch.no_grad():
        return torch.cat(reference(input_ids=torch.tensor([ids]), output_attentions=True).attentions, 1)[0]


def add_weights(folder, *keys):
    path = folder / "model.safetensors"
    save_file(load_file(path) | {key: torch.ones(3) for key in keys}, path, {"format": "pt"})


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("family", UNUSUAL)
def test_an_unusual_family_gives_its_own_attention_alone_in_a_batch_and_under_a_mask(tmp_path, family):
    model, reference = on_cpu(save_model(tmp_path, family)), plain(tmp_path)
    assert (model.causal, model.ignores_padding) == (family in CAUSAL, family not in PADDING_LEAKS)
    assert model.too_long(LONG) is None
    assert_gives_own_attention(model, reference)

    reader = pattern_reader(model)
    batch = [model.align(words).ids for words in (LONG, SHORT, LONG[::-1])]
    for ids, pattern in zip(batch, reader.run(batch), strict=True):
        torch.testing.assert_close(pattern.rows[0], own_attention(reference, ids), atol=5e-5, rtol=1e-3)

    alignment = model.align(SHORT)
    before, after = (own_attention(reference, ids) for ids in (alignment.ids, reader.masked(alignment, 2)))
    moved = (before - after).abs().sum(-1)[:, alignment.positions[4]].mean(-1) / 2
    masking = mask_word(reader, SHORT, 2)
    torch.testing.assert_close(torch.tensor(masking.attention)[..., 3].flatten(), moved, atol=2e-4, rtol=0)
    assert (masking.norm is None) == (family in {"xlnet", *PADDING_LEAKS})


def test_where_padding_leaks_sentences_of_one_length_still_share_a_batch(tmp_path):
    lengths = dict(enumerate([7, 5, 7, 6, 5]))
    assert list(on_cpu(save_model(tmp_path, "convbert")).batches(lengths)) == [[1, 4], [3], [0, 2]]


def test_padding_that_reaches_only_the_last_hidden_states_is_noticed(tmp_path):
    assert not on_cpu(save_model(tmp_path, "convbert", num_hidden_layers=1)).ignores_padding


def test_falcons_position_bias_is_in_the_scores_of_later_words_too(tmp_path):
    """With no queries or keys, a score is the bias alone: the head's slope times the key's position, scaled."""
    weights = load_file(path := save_model(tmp_path, "falcon") / "model.safetensors")
    save_file({key: value * ("query_key" not in key) for key, value in weights.items()}, path, {"format": "pt"})
    scores = on_cpu(tmp_path).scores([SHORT, LONG])[0].scores
    slopes = torch.tensor([4.0**-head for head in (1, 2, 3, 4)] * 2)
    expected = slopes[:, None, None] * torch.arange(scores.shape[-1]) / 8**0.5
    torch.testing.assert_close(scores, expected.expand_as(scores))


def test_falcon_predicts_with_its_bias_added_once(tmp_path):
    save_model(tmp_path, "falcon", builder=AutoModelForCausalLM)
    model = load_language_model(ModelSource(str(tmp_path)), cpu())
    [prompt] = model.scoring_prompts(model.align(LONG))
    expected = AutoModelForCausalLM.from_pretrained(tmp_path)(torch.tensor([prompt.ids])).logits[0, :-1]
    torch.testing.assert_close(model.predict([prompt], PassPlan()).logits, expected, atol=1e-4, rtol=1e-4)


def test_a_bias_in_the_mask_that_differs_between_queries_is_refused(tmp_path, monkeypatch):
    def by_pair(mask, heads, dtype):
        return torch.rand(len(mask) * heads, 1, mask.shape[1], dtype=dtype) * torch.arange(mask.shape[1])[:, None]

    monkeypatch.setattr(modeling_falcon, "build_alibi_tensor", by_pair)
    with pytest.raises(ModelError, match="mask holds a bias"):
        on_cpu(save_model(tmp_path, "falcon"))


def test_a_probe_that_was_fitted_without_falcons_bias_keeps_its_scores(tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as first_release:
        first_release.setattr(examining, "_scores_give_weights", lambda _: True)
        old = on_cpu(save_model(tmp_path, "falcon"))
    new = on_cpu(tmp_path)
    assert not new.record.same_as(old.record)
    for fitted in (new, old):
        assert "Fit it again" not in caplog.text
        again = load_model(replace(fitted.source, expected=fitted.record), cpu())
        assert torch.equal(again.scores([LONG])[0].scores, fitted.scores([LONG])[0].scores)
    assert "Fit it again" in caplog.text


def test_rounding_that_differs_between_passes_does_not_hide_that_a_model_is_causal(tmp_path):
    network = on_cpu(save_model(tmp_path, "mixtral")).network
    network.norm.register_forward_hook(lambda _, __, states: states * (1 + 1e-5 * torch.randn_like(states)))
    assert examining.examine("noisy", network, torch.arange(9)[None], 0).causal


def test_an_encoder_whose_words_barely_affect_each_other_is_not_causal(tmp_path):
    assert not on_cpu(save_model(tmp_path, "bert", initializer_range=1e-5)).causal


def test_a_saved_t5_encoder_is_probed_from_its_folder_and_from_memory(tmp_path, dev_file):
    tokenizer = AutoTokenizer.from_pretrained(save_model(tmp_path, "t5"))
    encoder = T5EncoderModel(AutoConfig.from_pretrained(tmp_path, attn_implementation="eager")).eval()
    encoder.save_pretrained(tmp_path)
    model = on_cpu(tmp_path)
    assert_gives_own_attention(model, encoder)
    assert Probe.fit(dev_file, encoder, tokenizer=tokenizer).record.model.fingerprint == model.fingerprint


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


def test_own_code_over_a_built_in_type_gets_a_warning_and_is_not_run(tmp_path, caplog):
    change_config(save_model(tmp_path, "bert"), auto_map={"AutoModel": "mine.Model"})
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert on_cpu(tmp_path).architecture == "bert"
    assert "names code of its own" in caplog.text
    assert not (tmp_path / "ran").exists()


def test_special_tokens_that_were_added_without_resizing_are_not_used(tmp_path):
    before = on_cpu(save_model(tmp_path, "gpt2"))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    tokenizer.add_special_tokens({"pad_token": "[PAD]", "mask_token": "[MASK]", "extra_special_tokens": ["<user>"]})
    tokenizer.save_pretrained(tmp_path)
    model = on_cpu(tmp_path)
    assert_gives_own_attention(model, plain(tmp_path))
    assert model.fingerprint == before.fingerprint
    typed = ["[PAD]", "<user>", "fox"]
    assert mask_word(pattern_reader(model), typed, 3) == mask_word(pattern_reader(before), typed, 3)


def test_a_word_that_was_added_without_resizing_is_refused_by_name(tmp_path, dev_file):
    Probe.fit(dev_file, folder := save_model(tmp_path / "model", "bert")).save(tmp_path / "probe")
    tree = Probe.load(tmp_path / "probe").parse(SHORT)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["covid"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(ModelError, match="no embedding for 1 token of its tokenizer, such as 'covid'"):
        Probe.fit(dev_file, folder)
    fitted_before = Probe.load(tmp_path / "probe")
    assert fitted_before.parse(SHORT) == tree
    with pytest.raises(InputError, match="token 'covid'"):
        fitted_before.parse(["the", "covid"])


def test_a_tokenizer_of_a_larger_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"no embedding for \d+ tokens"):
        on_cpu(save_model(tmp_path, "bert", vocab_size=70))
