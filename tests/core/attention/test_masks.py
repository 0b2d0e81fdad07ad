"""Scores that a model's mask hides. What is hidden is read from the zeros in plain transformers' attention."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from ipbp_core import Probe
from ipbp_core.attention.model import AttentionModel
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


@pytest.mark.parametrize("family", ["gemma2", "modernbert"])
def test_no_hidden_score_reaches_a_fit_or_its_parses(tmp_path, dev_file, monkeypatch, family):
    reference, piece_tables = plain(save_model(tmp_path, family)), AttentionModel.piece_tables

    def figures():
        probe = Probe.fit(dev_file, tmp_path, pieces="mean", scores="centred", controls=False)
        arcs = [probe.explain(WORDS, word, word - 1).score for word in range(1, len(WORDS) + 1)]
        return np.append(probe.mutual_information().values, np.exp(arcs))

    def with_noise_where_hidden(model, batch, plan):
        found = piece_tables(model, batch, plan)
        for ids, tables in zip(batch, found, strict=True):
            hidden = own_attention(reference, ids)[: len(tables["scores"])] == 0
            tables["scores"] = tables["scores"] + torch.randn(hidden.shape) * hidden
        return found

    expected = figures()
    monkeypatch.setattr(AttentionModel, "piece_tables", with_noise_where_hidden)
    np.testing.assert_allclose(figures(), expected, atol=5e-3)


def test_a_probe_that_was_stored_with_no_word_on_the_mask_still_reads_every_score(tmp_path, dev_file):
    model = on_cpu(save_model(tmp_path / "model", "gemma2"))
    fitted = Probe.fit(dev_file, model.name, pieces="mean", scores="raw", controls=False)
    fitted.save(tmp_path / "probe")
    record = json.loads((path := tmp_path / "probe" / "probe.json").read_text())
    del record["settings"]["ignores_mask"]
    path.write_text(json.dumps(record | {"format_version": 2}))
    scores, positions = model.scores([WORDS])[0].scores.numpy(), model.align(WORDS).positions
    means = [[scores[:, query][..., key].mean((1, 2)) for key in positions] for query in positions]
    expected = np.moveaxis(means, 2, 0).reshape(fitted.attention(WORDS).shape)
    np.testing.assert_allclose(Probe.load(tmp_path / "probe").attention(WORDS), expected, atol=1e-4)
    assert not np.allclose(fitted.attention(WORDS), expected, atol=1e-2)
