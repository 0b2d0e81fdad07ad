from itertools import product

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from ipbp_core import InputError, LimitError, Probe
from tests.references import HEADS, LAYERS, save_language_model, sentences_in

GOOD = ["the", "zebra", "saw", "the", "hen", "."]  # zebra has several pieces


def with_word(word, form):
    return [*GOOD[: word - 1], form, *GOOD[word:]]


def gated_margin(reference, good, bad, word, gates, means):
    """The margin at one word, with a gate for each `[layer, head, query word, key word]`."""
    scores = []
    for words in (good, bad):
        ids, positions = reference.encode(words)
        owners = torch.tensor([next((x for x, own in enumerate(positions) if at in own), 0) for at in range(len(ids))])
        by_piece = gates[:, :, owners[:, None], owners].where(torch.arange(len(ids))[:, None] > 0, 1)
        with reference.flows_gated(by_piece, means):
            scores.append(reference.word_scores(words)[word - 1])
    return scores[0] - scores[1]


def as_table(trace):
    table = torch.zeros(LAYERS, HEADS, len(trace.words) + 1, len(trace.words) + 1)
    for flow in trace.flows:
        table[flow.layer, flow.head, flow.query, flow.key] = flow.value
    return table


@pytest.fixture
def means(language_model, dev_file):
    return language_model.reference.mean_outputs(sentences_in(dev_file))


@pytest.mark.parametrize(("good", "bad"), [("hen", "fox"), ("hen", "unicorn"), ("yak", "unicorn")])
def test_flows_are_the_margins_derivatives_and_add_up_to_each_heads_attribution(language_model, means, good, bad):
    reference, good, bad = language_model.reference, with_word(5, good), with_word(5, bad)
    gates = torch.ones(LAYERS, HEADS, 7, 7, requires_grad=True)
    margin = gated_margin(reference, good, bad, 5, gates, means)
    found = language_model.probe.trace(" ".join(good), bad)
    assert (found.words, found.word, found.compared, found.notes) == (tuple(good), 5, (good[4], bad[4]), ())
    assert found.margin == pytest.approx(margin.item(), abs=1e-4)
    torch.testing.assert_close(as_table(found), torch.autograd.grad(margin, gates)[0], atol=1e-4, rtol=0)
    values = [flow.value for flow in found.flows]
    assert values == sorted(values, reverse=True)

    with reference.gated(by_head := torch.ones(LAYERS, HEADS, requires_grad=True), means):
        [expected] = torch.autograd.grad(reference.word_scores(good)[4] - reference.word_scores(bad)[4], by_head)
    assert expected.abs().max() > 0.05
    torch.testing.assert_close(as_table(found).sum((2, 3)), expected, atol=2e-4, rtol=0)
    torch.testing.assert_close(torch.tensor(found.attribution), expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize("form", ["fox", "unicorn"])
def test_a_flow_that_is_off_equals_a_hook(language_model, means, form):
    probe, bad = language_model.probe, with_word(5, form)
    flows = probe.trace(GOOD, bad).flows
    for off in (flows[:1], [*flows[:3], *flows[-2:]], [flow for flow in flows if flow.key in (0, 2)]):
        gates = torch.ones(LAYERS, HEADS, 7, 7)
        for flow in off:
            gates[flow.layer, flow.head, flow.query, flow.key] = 0
        found = probe.trace(GOOD, bad, off=off)
        assert found.flows == flows
        assert abs(found.margin_off - found.margin) > 1e-2
        expected = gated_margin(language_model.reference, GOOD, bad, 5, gates, means)
        assert found.margin_off == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("family", ["gpt_oss", "lfm2"], ids=["attention sinks", "hybrid"])
def test_all_of_a_heads_flows_are_the_head(tmp_path, dev_file, family):
    sizes = {"intermediate_size": 32, "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.2}
    sizes |= {"num_local_experts": 2, "num_experts_per_tok": 1}
    folder = save_language_model(tmp_path, family, **(sizes if family == "gpt_oss" else {}))
    probe = Probe.fit(dev_file, folder, limit=5, controls=False)
    good, bad, layer = GOOD[:5], with_word(5, "fox")[:5], probe.record.model.layer_numbers[0]
    whole = probe.attribute(good, bad, off=[(layer, 1)])
    off = [(layer, 1, query, key) for query, key in product(range(1, 5), range(5)) if key <= query]
    found = probe.trace(good, bad, off=off)
    assert (found.margin, found.margin_off) == pytest.approx((whole.margin, whole.margin_off), abs=1e-4)
    torch.testing.assert_close(torch.tensor(found.attribution), torch.tensor(whole.values), atol=1e-4, rtol=0)
    assert {flow.layer for flow in found.flows} == set(whole.layer_numbers)


def test_what_follows_the_first_difference_changes_nothing(language_model):
    probe = language_model.probe
    plain = probe.trace(GOOD, with_word(3, "found"))
    later = probe.trace(GOOD, ["the", "zebra", "found", "a", "quiet", "fox"])
    assert (later.margin, later.flows) == (plain.margin, plain.flows)
    assert "Only their first difference counts" in later.notes[0]
    if language_model.reference.causal:
        assert probe.trace([*GOOD[:3], "foxes"], with_word(3, "found")).flows == plain.flows


def test_a_text_is_scored_as_it_is_written_in_the_words_of_its_tree(causal_probe):
    good, bad = "the fox didn't, the hen saw", "the fox didn't, the hen found"
    found = causal_probe.trace(good, f"*{bad}")
    assert found.words == tuple(word.form for word in causal_probe.parse(good).sentences[0].words)
    assert (found.words[2:5], found.word) == (("did", "n't", ","), 8)
    assert found.margin == pytest.approx(causal_probe.attribute(good, bad).margin, abs=1e-4)
    assert {flow.key for flow in found.flows} == set(range(8))


def test_a_word_is_not_compared_alone_with_one_that_only_adds_pieces_to_it(causal_probe):
    found = causal_probe.trace("the foxq saw a hen", "the fox saw a hen")
    assert (found.word, found.compared) == (2, ("foxq saw", "fox saw"))
    assert found.margin == pytest.approx(causal_probe.attribute("the foxq saw", "the fox saw").margin, abs=1e-4)
    assert "takes in the next word" in found.notes[0]
    assert "always the likelier" in causal_probe.trace("the foxq", "the fox").notes[0]


def test_an_encoder_sees_the_pieces_with_which_both_words_end(tmp_path, dev_file):
    folder = save_language_model(tmp_path, "bert")
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForMaskedLM.from_pretrained(folder)
    assert [tokenizer.tokenize(word) for word in ("foxq", "henq")] == [["fox", "##q"], ["hen", "##q"]]
    ids = tokenizer("the foxq saw a hen", return_tensors="pt").input_ids
    ids[0, 2] = tokenizer.mask_token_id
    good, bad = model(ids).logits[0, 2, tokenizer.convert_tokens_to_ids(["fox", "hen"])].tolist()
    found = Probe.fit(dev_file, folder, limit=5, controls=False).trace("the foxq saw a hen", "the henq saw a hen")
    assert (found.compared, found.margin) == (("foxq", "henq"), pytest.approx(good - bad, abs=1e-4))


def test_a_limit_keeps_the_flows_that_are_farthest_from_zero(causal_probe):
    whole, few = (causal_probe.trace(GOOD, with_word(5, "fox"), **limit) for limit in ({}, {"limit": 10}))
    assert set(few.flows) == set(sorted(whole.flows, key=lambda flow: -abs(flow.value))[:10])
    assert (whole.omitted, few.omitted, few.attribution) == (0, len(whole.flows) - 10, whole.attribution)
    first = few.flows[0]
    assert few.to_records()[0]["key_form"] == ["ROOT", *GOOD][first.key]


def test_a_causal_model_has_read_nothing_before_the_first_word(causal_probe):
    found = causal_probe.trace("the hen saw", "a hen saw")
    assert "differ at their first word" in found.notes[0]
    assert {flow.query for flow in found.flows} <= {1}


@pytest.mark.parametrize(
    ("bad", "off", "message"),
    [
        ("the  fox saw the hen", (), "The two sentences are the same, so"),
        ("the fox saw the", (), "One sentence ends where the other goes on"),
        (" ", (), "The bad sentence is blank"),
        ("the fox saw the fox", "1.2:5:2", r"'hen' is predicted at 'the'.*switch off 1\.2:4:2"),
        ("the fox saw the fox", "1.2:2:3", "reads no later word"),
        ("the fox saw the fox", "1.2:3:2,1.2:3:9", "has 5 words"),
        ("the fox saw the fox", "2.2:3:2", "no layer 2"),
        ("the fox saw the fox", "1.2", "'1.2' is not a flow"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_cause(causal_probe, bad, off, message):
    with pytest.raises(InputError, match=message):
        causal_probe.trace("the fox saw the hen", bad, off=off)


def test_an_encoder_refuses_what_its_tokenizer_cannot_tell_apart_or_would_take_too_long(tmp_path, dev_file):
    probe = Probe.fit(dev_file, save_language_model(tmp_path, "bert"), limit=5, controls=False)
    with pytest.raises(InputError, match="the same to the model's tokenizer"):
        probe.trace("a hen", "A Hen")
    with pytest.raises(LimitError, match="512 are allowed"):
        probe.trace("a hen", "a " + "zq" * 20)
