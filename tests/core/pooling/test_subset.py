import json

import numpy as np
import pytest
import torch

from ipbp_core import InputError
from ipbp_core.attention import capture
from ipbp_core.corpus.sentence import Tree
from ipbp_core.estimation import features
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.statistics import Plan, Statistics
from ipbp_core.head_ids import HeadSet
from ipbp_core.names import POOLINGS
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.scores import View
from tests import grammar
from tests.grammar import TEXT
from tests.servers import as_json, client, post, problem

CPU = torch.device("cpu")
LABELS = ["root", "det", "amod", "nsubj", "obj", "obl", "case", "nmod:poss", "punct"]


@pytest.fixture(scope="module")
def observations(causal_probe):
    trees = grammar.sentences(600)
    scorer = causal_probe._runtime.scorer()
    found = {
        at: x for batch in scorer([[row[0] for row in rows] for rows in trees]) for at, x in zip(*batch, strict=True)
    }
    return [(found[at], Tree(*zip(*(row[1:] for row in rows), strict=True))) for at, rows in enumerate(trees)]


def estimates_of(observations):
    statistics = Statistics(Plan.from_pilot(observations, LABELS, View("visible")))
    statistics.update(observations)
    return Estimates.of(statistics)


@pytest.mark.slow
@pytest.mark.parametrize("orientation", ["original", "visible"])
def test_a_subset_equals_a_fit_on_only_its_heads_with_no_summaries(
    causal_probe, observations, monkeypatch, orientation
):
    chosen = HeadSet.read(causal_probe.record.model, "0.1,1.0,1.3")
    whole = estimates_of(observations)
    monkeypatch.setattr(features, "_SUMMARY_SIZE", 0)
    alone = estimates_of([(scores[..., [1, 4, 7]], tree) for scores, tree in observations])
    batch = [scores for scores, _ in observations[:20]]
    for name in (name for name in POOLINGS if name != "refined"):
        found = make_pooling(whole, Method(name, orientation=orientation, heads=chosen), CPU).arc_scores(batch)
        fitted = make_pooling(alone, Method(name, orientation=orientation), CPU)
        for one, other in zip(found, fitted.arc_scores([each[..., [1, 4, 7]] for each in batch]), strict=True):
            # The stored directions are rounded to 8 bits, in another basis for each of the two fits.
            torch.testing.assert_close(one, other, atol=0.15 if name == "joint" else 1e-4, rtol=0.01)


def test_the_model_stops_after_the_last_layer_that_is_read(probe, monkeypatch):
    probe.load_model()
    calls, attend = [], capture._attend
    monkeypatch.setattr(capture, "_attend", lambda *a, **k: calls.append(1) or attend(*a, **k))
    parse = probe.parse(TEXT, layers="0")
    assert len(calls) == 1
    assert parse == probe.parse(TEXT, heads=[(0, head) for head in range(4)])
    assert "no probabilities" in parse.notes[0]
    assert parse.origin.endswith("heads 0.0 0.1 0.2 0.3")


@pytest.mark.parametrize("pooling", [name for name in POOLINGS if name != "refined"])
def test_only_the_chosen_heads_explain_an_arc(probe, pooling):
    explanation = probe.explain(TEXT.split(), 3, 4, pooling=pooling, heads="0.2,1.1")
    assert {(each.layer, each.head) for each in explanation.heads} == {(0, 2), (1, 1)}
    assert np.isfinite(explanation.score)


def test_the_command_and_rest_take_heads_and_layers(ipbp, stored_probe, dev_file):
    expected = stored_probe.evaluate(dev_file, heads="1.2", layers=[0])
    printed = ipbp("evaluate", dev_file, "--probe", "tiny", "--heads", "1.2", "--layers", "0", "--json")[1]
    assert json.loads(printed) == as_json(expected)
    assert (len(expected.heads), "only with all heads" in expected.reasons["random-weights"]) == (5, True)
    assert "no layer 5" in ipbp("parse", TEXT, "--probe", "tiny", "--layers", "0-5")[0]
    api = client()
    assert post(api, "/parse", text=TEXT, heads=[[1, 2]]).json() == as_json(stored_probe.parse(TEXT, heads="1.2"))
    assert "no head 4" in problem(post(api, "/parse", text=TEXT, heads=[[0, 4]]), 422)
    with pytest.raises(InputError, match="empty"):
        stored_probe.parse(TEXT, heads=[])
