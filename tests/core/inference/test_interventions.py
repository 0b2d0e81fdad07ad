from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from threading import Barrier, BrokenBarrierError

import pytest
import torch
from safetensors.torch import load, save
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

from ipbp_core import InputError, LimitError, ModelError, Probe, ProbeError
from ipbp_core.attention import capture
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.models.source import ModelSource
from tests.references import HEADS, LAYERS, Reference, save_language_model, sentences_in
from tests.stored import files_of, with_file, write_files
from tests.tiny_models import cpu, save_model

WORDS = ["the", "zebra", "saw", "quiet", "unicorns", "."]  # two of them have several pieces
BAD = ["zebra", "the", "saw", "unicorns", "."]
SAMPLES = sentences_in(files("ipbp_core") / "corpus" / "samples.conllu")


def without_means(probe):
    return Probe(probe.id, replace(probe._data, head_means=()), probe._context)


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


def test_a_fit_stores_each_heads_mean_output_over_its_treebank(language_model, dev_file, tmp_path):
    language_model.probe.save(tmp_path / "probe.zip")
    probe = Probe.load(tmp_path / "probe.zip")
    expected = language_model.reference.mean_outputs(sentences_in(dev_file))
    torch.testing.assert_close([torch.tensor(x).double() for x in probe._data.head_means], expected, atol=1e-5, rtol=0)
    found = probe.intervene(WORDS, off="0.1")
    assert found == language_model.probe.intervene(WORDS, off="0.1")
    assert found.means == probe.attribute(WORDS, BAD).means == "treebank"
    assert "over the treebank" in found._repr_html_()
    assert probe.intervene(WORDS, cut=[(1, 2)]).means is None


def test_a_probe_with_no_means_takes_them_from_the_sample_sentences(language_model, pairs_file):
    reference, probe = language_model.reference, without_means(language_model.probe)
    with reference.switched_off([(0, 1)], reference.mean_outputs(SAMPLES)):
        after = reference.word_scores(WORDS)
    assert_changes(found := probe.intervene(WORDS, off="0.1"), reference.word_scores(WORDS), after)
    study = probe.study_pairs(pairs_file, limit=2, sizes=[1])
    assert found.means == probe.attribute(WORDS, BAD).means == study.settings.means == "samples"
    assert all("sample sentences" in text for text in (found.notes[0], study.findings()[0]))


def test_an_applied_probe_takes_the_other_checkpoints_means(causal_probe, tmp_path):
    reference = Reference(save_language_model(tmp_path, "gpt2", seed=1), "gpt2")
    with reference.switched_off([(1, 2)], reference.mean_outputs(SAMPLES)):
        after = reference.word_scores(WORDS)
    found = causal_probe.apply_to(tmp_path).intervene(WORDS, off="1.2")
    assert_changes(found, reference.word_scores(WORDS), after)
    assert found.means == "samples"


@pytest.mark.parametrize("has_means", [True, False])
def test_with_heads_off_in_a_causal_model_no_word_depends_on_a_later_one(causal_probe, has_means):
    def after(words):  # each time from a new probe, which cannot have kept anything from another sentence
        probe = Probe("new", causal_probe._data, cpu()) if has_means else without_means(causal_probe)
        return probe.intervene(words, off="0.0,0.3,1.1").words

    whole = after(WORDS)
    assert min(abs(word.after - word.before) for word in whole[1:]) > 1e-3
    for kept, ending in ((2, []), (4, ["dog", "dog", "dog"])):
        found = [word.after for word in after(WORDS[:kept] + ending)[:kept]]
        assert found == pytest.approx([word.after for word in whole[:kept]], abs=5e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda means: {"0": means["0"]}, "a mean output for each"),
        (lambda means: means | {"1": means["1"][1:]}, "a mean output for each"),
        (lambda means: means | {"1": means["1"] * torch.nan}, "impossible value"),
        (lambda means: means | {"1": means["1"][:, :1].contiguous()}, "size of the heads"),
    ],
)
def test_means_that_no_fit_could_have_written_are_refused(causal_probe, tmp_path, change, message):
    causal_probe.save(tmp_path / "probe")
    stored = files_of(tmp_path / "probe")
    changed = with_file(stored, "means.safetensors", save(change(load(stored["means.safetensors"]))))
    with pytest.raises(ProbeError, match=message):
        Probe.load(write_files(tmp_path / "odd", changed)).intervene(WORDS, off="0.0")


@pytest.mark.parametrize(("family", "sizes"), [("gemma4", [8, 16, 8, 16]), ("mistral3", [8, 8]), ("lfm2", [8, 8])])
def test_wrappers_hybrids_and_two_head_sizes_equal_a_hook(tmp_path, dev_file, family, sizes):
    reference = Reference(save_language_model(tmp_path, family), family)
    probe = Probe.fit(dev_file, tmp_path, controls=False)
    means, numbers = reference.mean_outputs(sentences_in(dev_file)), reference.layer_numbers
    assert [layer.shape[1] for layer in probe._data.head_means] == sizes

    off = [(layer, layer) for layer in range(len(numbers))]
    with reference.switched_off(off, means):
        after = reference.word_scores(WORDS)
    found = probe.intervene(WORDS, off=[(numbers[layer], head) for layer, head in off])
    assert_changes(found, reference.word_scores(WORDS), after)
    with reference.cut_in(WORDS, [(2, 5)], 1, 2):
        after = reference.word_scores(WORDS)
    assert_changes(probe.intervene(WORDS, cut=[(2, 5)], heads=[(numbers[1], 2)]), reference.word_scores(WORDS), after)

    with reference.gated(gates := torch.ones(len(numbers), HEADS, requires_grad=True), means):
        [slopes] = torch.autograd.grad(reference.margin(WORDS, BAD), gates)
    expected = {(numbers[layer], head): x for layer, row in enumerate(slopes.tolist()) for head, x in enumerate(row)}
    attribution = probe.attribute(WORDS, BAD)
    rows = {(row["layer"], row["head"]): row["value"] for row in attribution.to_records()}
    assert rows == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert attribution.best[0] == max(expected, key=expected.get)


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


def test_a_cut_that_comes_too_late_says_why_and_offers_the_one_that_does_not(causal_probe):
    words = ["the", "fox", "saw", "the", "hen"]
    idle = causal_probe.intervene(words, cut=[(2, 5)])
    assert all(word.after == word.before for word in idle.words)
    [note] = idle.notes
    assert "cannot change any prediction" in note
    assert "predicts “hen” at “the”" in note
    assert idle.instead == ((4, 2),)
    offered = causal_probe.intervene(words, cut=idle.instead)
    assert abs(offered.words[4].after - offered.words[4].before) > 1e-3
    assert offered.words[3].after == offered.words[3].before
    assert "cannot change how likely “the” is, since" in offered.notes[0]
    beside = causal_probe.intervene(words, cut=[(4, 5)])
    assert (beside.instead, "No cut can" in beside.notes[0]) == ((), True)
    assert "are off" in causal_probe.intervene(words, cut=[(1, 3)], heads="0.1", off="0.1").notes[1]


def test_a_cut_beyond_a_sliding_window_says_that_it_changed_nothing(tmp_path, dev_file):
    probe = Probe.fit(dev_file, save_language_model(tmp_path, "modernbert"), limit=5, controls=False)
    local, whole = (probe.intervene(WORDS, cut=[(1, 6)], heads=head) for head in ("1.0", "0.0"))
    assert ("sliding window" in local.notes[0], whole.notes, whole.instead) == (True, (), ())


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
