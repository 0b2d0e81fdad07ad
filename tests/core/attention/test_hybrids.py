"""Models in which only some layers attend, each against plain transformers."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from ipbp_core import InputError, ModelError, Probe, study_controls
from ipbp_core.attention import traits
from ipbp_core.attention.capture import PassPlan
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.attention.model import load_model
from ipbp_core.model_record import ModelRecord
from ipbp_core.models.source import ModelSource, given_source
from tests.core.attention.test_families import own_attention, plain
from tests.core.attention.test_model import LONG, SHORT, assert_gives_own_attention
from tests.tiny_models import HYBRIDS, cpu, on_cpu, save_model

ATTENDING = {"lfm2": (2, 3), "jamba": (1, 4), "granitemoehybrid": (0, 3)}


@pytest.mark.parametrize("family", HYBRIDS)
def test_a_hybrid_gives_its_own_attention_under_its_layers_real_numbers(tmp_path, family):
    model, reference = on_cpu(save_model(tmp_path, family)), plain(tmp_path)
    first, second = numbers = ATTENDING.get(family, (3, 7))
    record = model.record
    assert (record.layer_numbers, record.layers, record.total_layers) == (numbers, 2, 5 if family in ATTENDING else 8)
    assert (model.causal, model.ignores_padding, model.max_pieces) == (True, True, 128)
    assert_gives_own_attention(model, reference)

    # A pass that stops early leaves no recurrent state behind for the next.
    expected = own_attention(reference, model.align(SHORT).ids)
    for layers, heads in ((first + 1, 4), (second, 4), (second + 1, 8)):
        weights = model.scores([SHORT, LONG], layers, weights=True)[0].weights
        torch.testing.assert_close(weights, expected[:heads], atol=5e-5, rtol=1e-3)


@pytest.mark.parametrize("family", HYBRIDS)
def test_a_hybrid_predicts_as_it_does_alone_and_passes_gradients_to_its_heads(tmp_path, family):
    builder = AutoModelForImageTextToText if family == "qwen3_5" else AutoModelForCausalLM
    record = on_cpu(save_model(tmp_path, family, builder=builder)).record
    model = load_language_model(ModelSource.recorded(record), cpu())
    reference = builder.from_pretrained(tmp_path, attn_implementation="eager").requires_grad_(False)
    prompts = [model.scoring_prompts(model.align(words))[0] for words in (SHORT, LONG)]
    found = model.predict(prompts, PassPlan("attention", gradients=True))
    expected = torch.cat([reference(torch.tensor([each.ids])).logits[0, :-1] for each in prompts])
    torch.testing.assert_close(found.logits, expected, atol=2e-3, rtol=1e-3)
    slopes = torch.autograd.grad(found.log_probabilities()[0].sum(), [layer.outputs for layer in found.attended])
    assert [bool(each.isfinite().all() and each.any()) for each in slopes] == [True, True]


@pytest.mark.slow
def test_the_control_tasks_count_a_hybrids_heads_by_their_real_layers(tmp_path, dev_file):
    study = study_controls(dev_file, dev_file, save_model(tmp_path, "lfm2"), limit=20)
    assert "| Probe | Control | 2 | 3 |" in study.to_markdown()
    assert {row["layer"] for row in study.ranking(study.relations[0], []).to_records()} == {2, 3}
    assert sum(study.robustness[0].layer_shares) == pytest.approx(100, abs=0.2)


@pytest.mark.slow
def test_a_probe_of_a_hybrid_takes_and_gives_real_numbers(tmp_path, dev_file):
    folder = save_model(tmp_path / "model", "lfm2", builder=AutoModelForCausalLM)
    Probe.fit(dev_file, folder, limit=30, controls=False).save(tmp_path / "probe")
    probe = Probe.load(tmp_path / "probe")
    words = ["the", "fox"]
    alignment = on_cpu(folder).align(words)
    expected = own_attention(plain(folder), alignment.ids)[4 + 1]
    by_word = [
        [expected[query, :][:, key].sum(1).mean() for key in alignment.positions] for query in alignment.positions
    ]
    shown = probe.head_scores(words, 3, 1, weights=True)
    torch.testing.assert_close(torch.tensor(shown.scores), torch.tensor(by_word), atol=2e-4, rtol=0)
    assert probe.parse(SHORT, layers="0-2") == probe.parse(SHORT, heads="2.0,2.1,2.2,2.3")
    assert {row["layer"] for row in probe.mask(SHORT, 2).to_records()} == {2, 3}
    with pytest.raises(InputError, match="only these layers attend: 2, 3"):
        probe.parse(SHORT, heads="0.1")


def test_a_probe_that_counted_only_the_attending_layers_keeps_its_heads_names(tmp_path):
    model = on_cpu(save_model(tmp_path, "qwen3_5"))
    stored = model.record.model_dump_json(exclude={"layer_numbers", "total_layers", "root_token"})
    record = ModelRecord.model_validate_json(stored)
    assert json.loads(record.model_dump_json())["layer_numbers"] == [0, 1]
    assert "attend" not in " ".join(record.treatment(centred=False, precision="float32"))
    again = load_model(ModelSource.recorded(record), cpu())
    assert again.layer_numbers == (0, 1)
    assert torch.equal(again.scores([SHORT], 1)[0].scores, model.scores([SHORT], 4)[0].scores)
    in_memory = given_source(plain(tmp_path), AutoTokenizer.from_pretrained(tmp_path))
    assert load_model(in_memory, cpu()).record == model.record


def test_a_probe_is_not_applied_to_a_hybrid_that_attends_in_other_layers(tmp_path):
    record = on_cpu(save_model(tmp_path / "one", "lfm2")).record
    other = save_model(tmp_path / "other", "lfm2", full_attn_idxs=[1, 3])
    with pytest.raises(InputError, match=r"in layers 2, 3, and .* in layers 1, 3"):
        load_model(ModelSource(str(other)).under_probe_of(record), cpu())


def test_a_layer_that_attends_out_of_sight_does_not_pass_for_a_recurrent_one(tmp_path):
    network = on_cpu(save_model(tmp_path, "llama")).network
    network.layers[0].self_attn.config = plain(tmp_path).config
    with pytest.raises(ModelError, match="attends 1 time in its 2 layers"):
        traits.examine("half hidden", network, torch.arange(9)[None], 0)


@pytest.mark.parametrize("numbers", [[3], [3, 3], [7, 3], [-1, 3], [3, 8]])
def test_a_record_whose_numbers_do_not_fit_its_layers_is_refused(numbers):
    shape = {"layers": 2, "total_layers": 8, "heads": 1, "causal": True, "fingerprint": (1, 1)}
    with pytest.raises(ValueError, match="2 rising numbers from 0 to 7"):
        ModelRecord(name="lab/hybrid", revision=None, architecture="lfm2", layer_numbers=numbers, **shape)
