"""Scores that a model's mask hides. What is hidden is read from the zeros in plain transformers' attention."""

from dataclasses import replace
from itertools import product

import pytest
import torch

from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.scorer import Scorer
from ipbp_core.scores import View
from tests.core.attention.test_families import own_attention, plain
from tests.core.attention.test_model import LONG, SHORT
from tests.tiny_models import on_cpu, save_model

WORDS = [*SHORT, *LONG]
CHOSEN = {"first": slice(1), "last": slice(-1, None), "mean": slice(None)}
every_reduction = pytest.mark.parametrize("how", CHOSEN)


@pytest.fixture(scope="module", params=["gpt2", "falcon", "gemma2", "modernbert"])
def model(request, tmp_path_factory):
    """The last two have a sliding window in one of their layers, and the very last is an encoder."""
    return on_cpu(save_model(tmp_path_factory.mktemp(request.param), request.param))


@pytest.fixture(scope="module")
def shown(model):
    return own_attention(plain(model.name), model.align(WORDS).ids) > 0


@pytest.fixture(scope="module")
def captured(model):
    """From a batch in which it is padded."""
    return model.scores([WORDS, [*WORDS, "a", "hen"]])[0]


@every_reduction
def test_a_word_score_is_the_mean_of_what_the_mask_shows_or_else_of_its_row(model, shown, captured, how):
    positions = [list(each[CHOSEN[how]]) for each in model.align(WORDS).positions]
    found = captured.by_word(how)
    for head, (query, own) in product((0, len(shown) - 1), enumerate(positions)):
        blocks = [(captured.scores[head, own][:, keys], shown[head, own][:, keys]) for keys in positions]
        visible = [scores[seen].mean() for scores, seen in blocks if seen.any()]
        for key, (scores, seen) in enumerate(blocks):
            otherwise = scores.mean() if model.causal and key > query else sum(visible) / len(visible)
            expected = scores[seen].mean() if seen.any() else otherwise
            assert float(found[query, key, head]) == pytest.approx(float(expected), abs=1e-4)


@every_reduction
@pytest.mark.parametrize("kind", ["raw", "centred"])
def test_changing_hidden_scores_changes_no_visible_one(model, shown, captured, how, kind):
    noisy = replace(captured, scores=captured.scores + torch.randn_like(captured.scores) * ~shown)
    view = View("visible", kind == "centred") if model.causal else View()

    def change(scorer):
        return (view(scorer.read(noisy)) - view(scorer.read(captured))).abs().max()

    assert change(Scorer(model, how, kind)) < 1e-5
    leaks = how == "mean" or model.architecture in ("gemma2", "modernbert")
    assert (change(Scorer(model, how, kind, ignores_mask=True)) > 0.1) == leaks


def test_a_pattern_has_the_same_word_scores(model, captured):
    pattern, _ = PatternReader(model).run([model.align(words).ids for words in (WORDS, WORDS * 2)])
    found = pattern.piece_scores(captured.members).by_word("mean")
    torch.testing.assert_close(found, captured.by_word("mean"), atol=1e-4, rtol=1e-4)
