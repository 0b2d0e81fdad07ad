from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

from ipbp_core import InputError, LimitError, ModelError, Probe
from ipbp_core.attention import capture
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.models.source import ModelSource
from tests.references import HEADS, LAYERS, Reference, save_language_model, sentences_in
from tests.tiny_models import cpu, save_model

WORDS = ["the", "zebra", "saw", "quiet", "unicorns", "."]  # two of them have several pieces
BAD = ["zebra", "the", "saw", "unicorns", "."]


def assert_changes(found, before, after):
    assert [word.form for word in found.words] == WORDS
    assert (before - after).abs().max() > 1e-3
    assert [word.before for word in found.words] == pytest.approx(before.tolist(), abs=1e-4)
    assert [word.after for word in found.words] == pytest.approx(after.tolist(), abs=1e-4)


def test_heads_that_are_off_equal_a_hook_on_the_output_projection(language_model, dev_file):
    reference, heads = language_model.reference, [(0, 1), (1, 3)]
    with reference.switched_off(heads, reference.mean_outputs(sentences_in(dev_file))):
        after = reference.word_scores(WORDS)
    assert_changes(language_model.probe.intervene(WORDS, off="0.1,1.3"), reference.word_scores(WORDS), after)


def test_a_cut_in_all_heads_equals_a_custom_attention_mask(language_model):
    reference, pairs = language_model.reference, [(2, 3), (5, 2), (3, 0)]
    after = reference.word_scores(WORDS, reference.mask(WORDS, pairs))
    assert_changes(language_model.probe.intervene(WORDS, cut=pairs), reference.word_scores(WORDS), after)


def test_a_cut_in_one_head_equals_that_mask_in_one_layer(language_model):
    reference = language_model.reference
    with reference.cut_in(WORDS, [(2, 5)], 1, 2):
        after = reference.word_scores(WORDS)
    found = language_model.probe.intervene(WORDS, cut=[(2, 5)], heads=[(1, 2)])
    assert_changes(found, reference.word_scores(WORDS), after)


def test_attribution_is_the_margins_derivative_by_each_heads_gate(language_model, dev_file):
    reference = language_model.reference
    means = reference.mean_outputs(sentences_in(dev_file))
    with reference.gated(gates := torch.ones(LAYERS, HEADS, requires_grad=True), means):
        margin = reference.margin(WORDS, BAD)
    with reference.switched_off([(1, 0)], means):
        margin_off = reference.margin(WORDS, BAD)
    [expected] = torch.autograd.grad(margin, gates)
    found = language_model.probe.attribute(" ".join(WORDS), BAD, off=[(1, 0)])
    assert (found.margin, found.margin_off) == pytest.approx((margin.item(), margin_off.item()), abs=2e-4)
    torch.testing.assert_close(torch.tensor(found.values), expected, atol=2e-4, rtol=0)
    assert found.best[0] == divmod(int(expected.argmax()), HEADS)


@pytest.mark.parametrize("family", ["roberta", "distilbert", "albert", "modernbert", "gpt_neox", "gemma2"])
def test_other_families_give_their_own_log_probabilities(tmp_path, dev_file, family):
    folder = save_language_model(tmp_path, family)
    found = Probe.fit(dev_file, folder, limit=5).intervene(WORDS, off="0.0")
    expected = Reference(folder, family).word_scores(WORDS)
    assert [word.before for word in found.words] == pytest.approx(expected.tolist(), abs=1e-4)
    assert any(word.after != word.before for word in found.words)


def test_an_intervention_never_reaches_work_that_shares_the_model(language_model, monkeypatch):
    probe = language_model.probe
    calls = [
        lambda: probe.intervene(WORDS, off="0.0,1.1"),
        lambda: probe.intervene(WORDS, cut=[(1, 2)]),
        lambda: probe.attribute(WORDS, BAD),
        lambda: probe.parse(WORDS),
    ]
    alone = [call() for call in calls]
    # Every layer of a pass waits for a layer of each other call, for as long as they all have work left.
    barrier, attend = Barrier(len(calls)), capture._attend

    def in_step(*arguments, **named):
        with suppress(BrokenBarrierError):
            barrier.wait(60)
        return attend(*arguments, **named)

    def again_until_the_longest_ends(call):
        results = [call()]
        first_ends.append(call)
        while len(first_ends) < len(calls):
            results.append(call())
        barrier.abort()
        return results

    first_ends = []
    monkeypatch.setattr(capture, "_attend", in_step)
    with ThreadPoolExecutor(len(calls)) as pool:
        together = list(pool.map(again_until_the_longest_ends, calls))
    assert all(result == expected for results, expected in zip(together, alone, strict=True) for result in results)


@pytest.mark.parametrize(
    ("family", "builder", "cause"),
    [
        ("bert", AutoModel, "has no language-model head: its weights lack cls."),
        ("llama", AutoModel, "has no language-model head: its weights lack lm_head.weight"),
        ("gpt2", AutoModelForSequenceClassification, "saved as a GPT2ForSequenceClassification"),
        ("t5", AutoModel, "in a t5 model does not predict words"),
        ("mpnet", AutoModelForMaskedLM, "can be read but not changed"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_by_name(tmp_path, family, builder, cause):
    with pytest.raises(ModelError) as refused:
        load_language_model(ModelSource(str(save_model(tmp_path, family, builder=builder))), cpu())
    assert str(tmp_path) in str(refused.value)
    assert cause in str(refused.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "nothing to change"),
        ({"off": 1.2}, "'1.2' is not a head"),
        ({"off": "2.0"}, "no layer 2"),
        ({"off": "0.0", "heads": "0.0"}, "none was given"),
        ({"cut": [(1, 1)]}, "two different words"),
        ({"cut": [(7, 1)]}, "from 1 to 6"),
        ({"cut": (1, 2)}, "not a pair of words"),
        ({"cut": [(1, 2)], "heads": []}, "empty"),
    ],
)
def test_a_wrong_change_is_refused(causal_probe, change, message):
    with pytest.raises(InputError, match=message):
        causal_probe.intervene(WORDS, **change)


def test_a_sentence_that_cannot_be_scored_is_refused(causal_probe):
    with pytest.raises(InputError, match="bad sentence is blank"):
        causal_probe.attribute("a hen", " ")
    with pytest.raises(InputError, match=r"good sentence .* allows 128"):
        causal_probe.attribute("zqxj " * 100, "a hen")
    with pytest.raises(LimitError, match="allows 128"):
        causal_probe.intervene(["zqxj"] * 100, off="0.0")


def test_a_decoder_that_attends_both_ways_is_not_taken_for_a_masked_language_model(tmp_path):
    sizes = {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.2}
    folder = save_model(tmp_path, "gemma3_text", use_bidirectional_attention=True, **sizes)
    with pytest.raises(ModelError, match="has no language-model head"):
        load_language_model(ModelSource(str(folder)), cpu())


def test_gradients_are_found_even_where_the_caller_has_turned_them_off(causal_probe):
    with torch.inference_mode():
        found = causal_probe.attribute(WORDS, BAD)
    assert found == causal_probe.attribute(WORDS, BAD)
