"""Fitting, parsing, asking, tracing and the studies keep their tensors where a GPU needs them."""

import numpy as np
import pytest
import torch

from ipbp_core import Probe
from ipbp_core.compute import devices
from tests import grammar
from tests.pretended import PretendedDevice
from tests.references import save_language_model

WORDS = ["the", "old", "fox", "saw", "a", "hen", "near", "the", "river", "."]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda there: there + torch.ones(2), "one device"),
        (lambda there: there[1:].numpy(), "numpy"),
        (lambda there: torch.ones(2)[there.long()], "indices"),
        (lambda there: there.double(), "float64"),
    ],
)
def test_it_refuses_what_a_device_would(wrong, message):
    with PretendedDevice("mps") as pretended:
        there = torch.ones(2).to(pretended.device)
        assert (there.device.type, (there * torch.tensor(2.0))[torch.tensor([0])].cpu().numpy()) == ("mps", [2])
        with pytest.raises((RuntimeError, TypeError), match=message):
            wrong(there)


def work(model, train, dev_file, pairs_file):
    probe = Probe.fit(train, model, held_out=dev_file, precision="float32")
    pair = ("the fox saw a hen", "the fox found a hen")
    probe.explain(WORDS, 3, 4)
    probe.parse([WORDS * 2], decoder="mst", heads="1.2")
    probe.mask(WORDS, 2)
    probe.intervene(WORDS, off="1.2", cut=[(3, 4)])
    probe.attribute(*pair, off="1.2")
    probe.study_sufficient(dev_file, limit=4, sizes=[2])
    probe.attach(probe.study("use", treebank=dev_file, limit=6, checks=1))
    probe.study_pairs(pairs_file, limit=4, sizes=[2])
    for name in ("baselines", "controls"):
        probe.study(name, treebank=train[0], held_out=dev_file, limit=30)
    if probe.record.model.causal:
        probe.attach(probe.study("prefixes", treebank=train[0], held_out=dev_file, limit=60))
        probe.read(WORDS)
    probe.trace(*pair, off=probe.trace(*pair).flows[:1])
    return probe


def figures(probe, dev_file):
    answer = probe.ask(dev_file, "pattern { G -> D }", against="pattern { D -> G }")
    trace = probe.trace("the fox saw a hen", "the fox found a hen")
    parts = (probe.arc_probabilities(WORDS), probe.mutual_information().values, answer.values, trace.attribution)
    return np.concatenate([np.ravel(np.array(each, float)) for each in parts])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "family"), [("cuda", "bert"), ("mps", "gpt2")])
def test_every_path_runs_on_it(kind, family, tmp_path, dev_file, pairs_file, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(tmp_path))
    train = [tmp_path / "one.conllu", tmp_path / "other.conllu"]
    train[0].write_text(grammar.conllu([grammar.DERIVED, *grammar.sentences(400)]))
    train[1].write_text(grammar.conllu(map(grammar.mirrored, grammar.sentences(120, seed=2))))
    model = save_language_model(tmp_path / "model", family)
    expected = figures(Probe.fit(train, model, held_out=dev_file, precision="float32", controls=False), dev_file)
    monkeypatch.setenv("IPBP_HOME", str(tmp_path / "second"))  # so that the question is not answered from the cache
    with PretendedDevice(kind) as pretended:
        monkeypatch.setattr(devices, "choose_device", lambda _: pretended.device)
        found = figures(work(model, train, dev_file, pairs_file), dev_file)
    assert pretended.operations > 10_000
    np.testing.assert_allclose(found, expected, atol=0.01)
