"""Architectures and checkpoints that break an assumption, each against plain transformers."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoTokenizer,
    T5EncoderModel,
)
from transformers.models.falcon import modeling_falcon

from ipbp_core import InputError, ModelError, Probe
from ipbp_core.attention import traits
from ipbp_core.attention.capture import PassPlan
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.attention.model import load_model
from ipbp_core.attention.patterns import PatternReader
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


@pytest.mark.parametrize("family", UNUSUAL)
def test_an_unusual_family_gives_its_own_attention_alone_in_a_batch_and_under_a_mask(tmp_path, family):
    model, reference = on_cpu(save_model(tmp_path, family)), plain(tmp_path)
    assert (model.causal, model.ignores_padding) == (family in CAUSAL, family not in PADDING_LEAKS)
    assert model.too_long(LONG) is None
    assert_gives_own_attention(model, reference)

    reader = PatternReader(model)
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


def test_a_probe_whose_record_leaves_out_falcons_bias_is_given_the_bare_products(tmp_path, monkeypatch):
    biased = on_cpu(save_model(tmp_path, "falcon"))
    with monkeypatch.context() as unaware:
        unaware.setattr(traits, "_scores_give_weights", lambda _: True)
        bare = on_cpu(tmp_path)
    with pytest.raises(ModelError, match="gives other scores"):
        load_model(ModelSource.recorded(bare.record), cpu())
    again = load_model(ModelSource.recorded(bare.record.model_copy(update={"ignores_mask_bias": True})), cpu())
    assert torch.equal(again.scores([LONG])[0].scores, bare.scores([LONG])[0].scores)
    assert not torch.allclose(again.scores([LONG])[0].scores, biased.scores([LONG])[0].scores)


def test_rounding_that_differs_between_passes_does_not_hide_that_a_model_is_causal(tmp_path):
    network = on_cpu(save_model(tmp_path, "mixtral")).network
    network.norm.register_forward_hook(lambda _, __, states: states * (1 + 1e-5 * torch.randn_like(states)))
    assert traits.examine("noisy", network, torch.arange(9)[None], 0).causal


def test_an_encoder_whose_words_barely_affect_each_other_is_not_causal(tmp_path):
    assert not on_cpu(save_model(tmp_path, "bert", initializer_range=1e-5)).causal


def test_a_saved_t5_encoder_is_probed_from_its_folder_and_from_memory(tmp_path, dev_file):
    tokenizer = AutoTokenizer.from_pretrained(save_model(tmp_path, "t5"))
    encoder = T5EncoderModel(AutoConfig.from_pretrained(tmp_path, attn_implementation="eager")).eval()
    encoder.save_pretrained(tmp_path)
    model = on_cpu(tmp_path)
    assert_gives_own_attention(model, encoder)
    assert Probe.fit(dev_file, encoder, tokenizer=tokenizer).record.model.fingerprint == model.fingerprint


def test_special_tokens_that_were_added_without_resizing_are_not_used(tmp_path):
    before = on_cpu(save_model(tmp_path, "gpt2"))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    tokenizer.add_special_tokens({"pad_token": "[PAD]", "mask_token": "[MASK]", "extra_special_tokens": ["<user>"]})
    tokenizer.save_pretrained(tmp_path)
    model = on_cpu(tmp_path)
    assert_gives_own_attention(model, plain(tmp_path))
    assert model.fingerprint == before.fingerprint
    typed = ["[PAD]", "<user>", "fox"]
    assert mask_word(PatternReader(model), typed, 3) == mask_word(PatternReader(before), typed, 3)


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
