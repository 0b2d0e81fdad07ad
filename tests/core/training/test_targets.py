"""Where attention goes, against plain transformers' `output_attentions`."""

from collections import Counter

import numpy as np
import pytest
import torch

from ipbp_core import Probe, ProbeError
from ipbp_core.compute.passes import Supervisor, supervised
from ipbp_core.estimation.targets import TargetStatistics, Weighed
from ipbp_core.store import codec
from ipbp_core.tables.targets import OFFSETS, PARTS_OF_SPEECH, SPECIAL
from ipbp_core.training import accumulating
from tests import grammar
from tests.stored import files_of, with_tensor, write_files

# Its made-up words have several pieces each.
TREES = [grammar.DERIVED, *grammar.sentences(30)]


def counted_by_hand(reference):
    """Each kind of key's mean share in every head and under even attention, and every pair of words' weights."""
    totals, pairs = Counter(), []
    for tree in TREES:
        words = [row[0] for row in tree]
        ids, positions = reference.encode(words)
        positions = [
            [at for at in own if reference.tokenizer.convert_ids_to_tokens(ids[at]) != "Ġ"] for own in positions
        ]
        with torch.no_grad():
            weights = torch.cat(reference.model(torch.tensor([ids]), output_attentions=True).attentions, 1)[0].numpy()
        seen = np.tri(len(ids)) if reference.causal else np.ones((len(ids), len(ids)))
        weights = np.concatenate([weights, [seen / seen.sum(1, keepdims=True)]])
        for query in range(1, len(positions)):
            row = weights[:, positions[query]].mean(1)
            totals["first"] += row[:, 0]
            totals["closing"] += row[:, -1] * (not reference.causal)
            for key, word in enumerate(words, 1):
                weight = row[:, positions[key]].sum(1)
                totals[max(-6, min(6, key - query))] += weight
                totals[grammar.TAGS.get(word, "X")] += weight
                pairs.append(weight[:-1])
    return {name: total / sum(map(len, TREES)) for name, total in totals.items()}, np.array(pairs)


def test_a_fit_gathers_the_models_own_attention_from_every_sentence(language_model, tmp_path, monkeypatch):
    monkeypatch.setattr(accumulating, "_PILOT_SENTENCES", 10)
    (tmp_path / "trees.conllu").write_text(grammar.conllu(TREES))
    Probe.fit(tmp_path / "trees.conllu", language_model.folder).save(tmp_path / "probe")
    found = Probe.load(tmp_path / "probe")._data.targets
    shares, pairs = counted_by_hand(language_model.reference)
    for names, table in ((OFFSETS, found.offsets), (PARTS_OF_SPEECH, found.parts_of_speech), (SPECIAL, found.special)):
        for name, column in zip(names, table.T, strict=True):
            np.testing.assert_allclose(column, shares.get(name, 0), atol=1e-5, err_msg=str(name))
    spread = pairs / pairs.sum(0)
    for head, (nearest, overlaps) in enumerate(zip(found.nearest.tolist(), found.overlaps, strict=True)):
        expected = np.sqrt(spread[:, [head]] * spread).sum(0)
        assert nearest == np.argsort(-expected)[1:].tolist()
        np.testing.assert_allclose(overlaps, expected[nearest], atol=1e-5)


def test_a_piece_of_two_words_is_counted_once_and_an_unknown_tag_is_no_part_of_speech():
    statistics = TargetStatistics(1, causal=False)
    members = torch.tensor([[1.0, 0], [0, 1], [0, 1]])
    statistics.update([Weighed(torch.tensor([[[0.5, 0.5], [0.2, 0.8]]]), members, ["NOUN", "NN"])])
    found = statistics.estimate()
    assert float(found.offsets[0].sum()) == pytest.approx(0.8)
    parts = dict(zip(PARTS_OF_SPEECH, found.parts_of_speech[0].tolist(), strict=True))
    assert (parts["NOUN"], parts["_"]) == pytest.approx((0.4, 0.4))


@pytest.mark.slow
def test_a_resumed_fit_gives_the_same_bytes(tiny_bert, train_file, tmp_path, monkeypatch):
    monkeypatch.setattr(accumulating, "_PILOT_SENTENCES", 20)
    monkeypatch.setattr("ipbp_core.attention.model._GROUP_PAIRS", 1)

    def stop_after_a_step(supervisor):
        if list(tmp_path.glob("*.safetensors")):
            raise KeyboardInterrupt

    with supervised(Supervisor(stop_after_a_step, tmp_path, 0)), pytest.raises(KeyboardInterrupt):
        Probe.fit(train_file, tiny_bert)
    with supervised(supervisor := Supervisor(lambda _: None, tmp_path, 0)):
        resumed = Probe.fit(train_file, tiny_bert)
    assert 0 < supervisor.restored < supervisor.done / 2
    assert codec.encode(resumed._data) == codec.encode(Probe.fit(train_file, tiny_bert)._data)


@pytest.mark.parametrize(
    ("tensor", "change"),
    [
        ("targets.nearest", lambda x: x + 1),
        ("targets.offsets", lambda x: x + 1),
        ("targets.overlaps", lambda x: -x),
        ("targets.special", lambda x: x * torch.nan),
        ("targets.parts_of_speech", lambda x: x[1:]),
    ],
)
def test_impossible_targets_are_refused(probe, home, tmp_path, tensor, change):
    folder = write_files(tmp_path / "odd", with_tensor(files_of(home / "probes" / "tiny"), tensor, change))
    with pytest.raises(ProbeError, match=tensor):
        Probe.load(folder)
