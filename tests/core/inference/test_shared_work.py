"""What a pair's two sentences have in common is run once, and gives the margin that they give apart."""

import random

import pytest
import torch
from transformers import AutoModelForCausalLM

from ipbp_core.attention.language_model import load_language_model
from ipbp_core.compute.context import Context
from ipbp_core.inference.interventions import changed_log_probabilities, margin, margin_prompts
from ipbp_core.models.source import ModelSource
from ipbp_core.settings import Settings
from tests.references import save_language_model
from tests.tiny_models import save_model

WORDS = ["the", "old", "fox", "saw", "a", "hen", "near", "river"]


def opened(folder):
    return load_language_model(ModelSource(str(folder)), Context.of(Settings.read(), "cpu"))


def random_pairs(count):
    """Some differ at their first word, some at their last, and in some one goes on where the other ends."""
    draw = random.Random(0)
    for _ in range(count):
        start, *ends = (draw.choices(WORDS, k=draw.randint(0, 6)) for _ in range(3))
        if (start or all(ends)) and ends[0] != ends[1]:
            yield start + ends[0], start + ends[1]


@pytest.mark.parametrize(
    ("family", "config", "shares"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("gemma2", {"sliding_window": 12}, False),
        ("falcon", {"alibi": True}, False),
    ],
)
def test_a_causal_models_margins_are_those_of_plain_transformers(tmp_path, family, config, shares):
    model = opened(save_model(tmp_path, family, builder=AutoModelForCausalLM, **config))
    plain = AutoModelForCausalLM.from_pretrained(tmp_path, attn_implementation="eager").eval()

    def log_probability(alignment):
        ids = torch.tensor(alignment.ids[: alignment.positions[-1][-1] + 1])
        with torch.no_grad():
            return float(plain(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None]).sum())

    pairs = [tuple(map(model.align, pair)) for pair in random_pairs(60)]
    prompted = [margin_prompts(model, *pair) for pair in pairs]
    prompts = [prompt for own, _ in prompted for prompt in own]
    found = iter(changed_log_probabilities(model, prompts))
    for (good, bad), (_, signs) in zip(pairs, prompted, strict=True):
        expected = log_probability(good) - log_probability(bad)
        assert margin([next(found) for _ in signs], signs) == pytest.approx(expected, abs=1e-3)
    assert any(each.fork for each in prompts) == shares
    assert (len(prompts) == len(pairs)) == shares


def test_an_encoder_runs_the_copy_that_masks_the_differing_word_once(tmp_path):
    model = opened(save_language_model(tmp_path, "bert"))
    good, bad = (model.align(["the", word, "saw", "a", "hen"]) for word in ("fox", "hen"))
    apart = [model.scoring_prompts(each) for each in (good, bad)]
    prompts, signs = margin_prompts(model, good, bad)
    assert len(prompts) == len({each.ids for own in apart for each in own}) < sum(map(len, apart))
    one, other = (float(torch.cat(changed_log_probabilities(model, own)).sum()) for own in apart)
    assert margin(changed_log_probabilities(model, prompts), signs) == pytest.approx(one - other, abs=1e-4)
