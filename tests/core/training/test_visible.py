import numpy as np
import pytest
import torch
from scipy import stats

from ipbp_core import InputError, Probe, ProbeError
from ipbp_core.attention.model import AttentionModel
from ipbp_core.names import MEASURES, POOLINGS
from tests import grammar
from tests.stored import files_of, with_tensor, without_visible_scores, write_files

WORDS = grammar.TEXT.split()


def visible_score(probe, words, dependent, governor):
    return probe.head_scores(words, 1, 2).scores[max(dependent, governor)][min(dependent, governor)]


@pytest.mark.parametrize("label", ["nsubj", "obj"])
def test_densities_are_those_of_the_scores_with_the_later_word_as_the_query(causal_probe, label):
    scores = [
        visible_score(causal_probe, [row[0] for row in rows], word, governor)
        for rows in grammar.sentences(300)
        for word, (_, governor, own) in enumerate(rows, 1)
        if own == label
    ]
    density = causal_probe.density(1, 2, label, orientation="visible")
    expected = stats.gaussian_kde(scores)(density.grid)
    np.testing.assert_allclose(density.curves[0].likelihood, expected, atol=0.03 * expected.max())


@pytest.mark.slow
@pytest.mark.parametrize(("scores", "pieces"), [("raw", "last"), ("centred", "last"), ("raw", "mean")])
def test_no_hidden_score_reaches_anything_visible(causal_probe, train_file, dev_file, monkeypatch, scores, pieces):
    def results():
        probe = Probe.fit(train_file, causal_probe.record.model.name, scores=scores, pieces=pieces, limit=100)
        found = {}
        for orientation in ("original", "visible"):
            measures = [each for each in MEASURES if each != "matched" or orientation == "visible"]
            tables = (probe.mutual_information(each, orientation=orientation).values for each in measures)
            figures = [np.nan_to_num(np.array(each, float)) for each in tables]
            for pooling in POOLINGS:
                figures.append([probe.explain(WORDS, 3, 4, pooling=pooling, orientation=orientation).score])
            figures.append([each.score for each in probe.inspect(dev_file).pairs(1, 2, orientation=orientation)])
            found[orientation] = np.concatenate([np.ravel(each) for each in figures])
        return found

    generator = torch.Generator().manual_seed(0)

    def with_noise_where_hidden(model, batch, plan):
        return [
            x | {"scores": x["scores"] + torch.randn(x["scores"].shape, generator=generator).triu(1)}
            for x in piece_tables(model, batch, plan)
        ]

    plain, piece_tables = results(), AttentionModel.piece_tables
    monkeypatch.setattr(AttentionModel, "piece_tables", with_noise_where_hidden)
    noisy = results()
    # Centring cancels the noise only to the last bit, which can tip a direction that is stored in 8 bits.
    rtol = 0.03 if scores == "centred" else 0.01
    np.testing.assert_allclose(noisy["visible"], plain["visible"], rtol=rtol, atol=2e-3)
    assert np.abs(noisy["original"] - plain["original"]).max() > 0.1


def test_the_share_of_arcs_read_from_hidden_scores_is_that_of_governors_which_follow(causal_probe):
    ahead = {}
    for rows in grammar.sentences(300):
        for word, (_, governor, label) in enumerate(rows, 1):
            ahead.setdefault(label.split(":")[0], []).append(governor > word)
    shares = {
        x: causal_probe.mutual_information("positive", orientation=x) for x in ("original", "transposed", "visible")
    }
    expected = np.array([np.mean(ahead[label]) for label in shares["original"].labels])
    assert shares["original"].hidden_share == pytest.approx(expected)
    assert shares["transposed"].hidden_share == pytest.approx(1 - expected)
    assert not any(shares["visible"].hidden_share)
    overall = np.mean([each for own in ahead.values() for each in own])
    assert causal_probe.mutual_information("all", orientation="original").hidden_share == pytest.approx(
        [overall], abs=1e-4
    )


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_stored_probe_repeats_its_visible_scores_beside_their_own_controls(causal_probe, dev_file, tmp_path, pooling):
    causal_probe.save(tmp_path / "probe.zip")
    found = Probe.load(tmp_path / "probe.zip").evaluate(dev_file, pooling=pooling, orientation="visible")
    recorded = causal_probe.record.visible.held_out
    own = recorded.find(pooling, "eisner")
    assert (found.orientation, found.las, found.calibration_error) == ("visible", own.las, own.calibration_error)
    assert found.controls[-1] == recorded.find(pooling, "eisner", "random-weights")
    assert found.reliability != causal_probe.record.held_out.find(pooling, "eisner").reliability


def test_the_best_heads_are_the_highest_cells(causal_probe):
    mi, beside = (causal_probe.mutual_information(x, orientation="visible") for x in ("binary", "matched"))
    for values, others, best in zip(mi.values[:-1], beside.values, mi.best[:-1], strict=True):
        assert [values[each.layer][each.head] for each in best] == sorted(np.ravel(values), reverse=True)
        if others[0][0] is not None:
            assert best[0].rank_beside == (np.array(others) >= others[best[0].layer][best[0].head]).sum()


def test_an_encoder_and_an_older_probe_each_say_why_they_have_no_visible_scores(probe, causal_probe, tmp_path):
    causal_probe.save(tmp_path / "new")
    files = files_of(tmp_path / "new")
    older = Probe.load(write_files(tmp_path / "older", without_visible_scores(files)))
    for refusing, cause in ((probe, "is not causal"), (older, "needs a refit")):
        with pytest.raises(InputError, match=cause):
            refusing.mutual_information(orientation="visible")
        with pytest.raises(InputError, match=cause):
            refusing.parse(WORDS, orientation="visible")
    assert (
        older.mutual_information().hidden_share == causal_probe.mutual_information(orientation="original").hidden_share
    )
    assert probe.mutual_information().hidden_share is None
    with pytest.raises(ProbeError, match=r"visible\.features\.heads"):
        Probe.load(write_files(tmp_path / "odd", with_tensor(files, "visible.features.heads", lambda x: x + 1)))
