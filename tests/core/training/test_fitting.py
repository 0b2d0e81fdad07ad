import json
from itertools import combinations

import numpy as np
import pytest

from ipbp_core import InputError, Probe
from ipbp_core.corpus.sentence import tree_defect
from ipbp_core.names import DECODERS, MEASURES, POOLINGS
from ipbp_core.training import assessment
from tests import grammar
from tests.grammar import TEXT
from tests.tiny_models import save_model


def test_every_sentence_joins_the_probe_and_every_control_is_recorded(probe):
    record, trees = probe.record, grammar.sentences(300)
    arcs, pairs = sum(map(len, trees)), sum(len(tree) ** 2 for tree in trees)
    assert [curve.count for curve in probe.density(0, 0, "no-arc").curves] == [pairs - arcs, arcs]
    assert (record.treebank.sentences, record.held_out.treebank.sentences) == (300, 40)
    assert "nmod" in record.label_names
    for pooling in POOLINGS:
        for decoder in DECODERS:
            assert all(
                record.held_out.find(pooling, decoder, c) for c in (None, "random-weights", "position", "next-word")
            )
    assert record.held_out.find("joint", "eisner").uas > record.held_out.find(None, "eisner", "position").uas + 20


def test_whole_documents_are_held_back_and_trees_with_several_roots_are_fitted_but_not_scored(
    tmp_path, tiny_bert, monkeypatch
):
    trees = list({tuple(row[0] for row in tree): tree for tree in grammar.sentences(200)}.values())[:120]
    documents = [[*trees[at : at + 6], [("owl", 0, "root"), (str(at), 0, "root")]] for at in range(0, 120, 6)]
    text = "".join(f"# newdoc id = {at}\n{grammar.conllu(each)}" for at, each in enumerate(documents))
    (tmp_path / "documents.conllu").write_text(text)
    calibrated, fit_temperatures = set(), assessment.fit_temperatures

    def noting(sentences, parser):
        calibrated.add(tuple(sorted(tree.governors for _, tree in sentences)))
        return fit_temperatures(sentences, parser)

    monkeypatch.setattr(assessment, "fit_temperatures", noting)
    probe = Probe.fit(tmp_path / "documents.conllu", tiny_bert, controls=False)
    shapes = [[tuple(row[1] for row in tree) for tree in each[:6]] for each in documents]
    assert calibrated
    assert calibrated <= {tuple(sorted(one + other)) for one, other in combinations(shapes, 2)}
    held_out = probe.record.held_out
    assert (held_out.treebank.sentences, held_out.treebank.skipped, held_out.seen_sentences) == (12, 2, 0)
    assert probe.density(0, 0, "no-arc").curves[1].count == sum(len(tree) for each in documents for tree in each)


def test_the_noise_floor_is_far_below_real_information(probe):
    mi = probe.mutual_information("all", normalized=False)
    assert 0 < mi.noise_floor[0] < np.max(mi.values) / 3


def test_a_probe_without_controls_says_so(tmp_path, train_file, dev_file):
    bare = Probe.fit(
        train_file, save_model(tmp_path, "llama"), limit=80, subtypes=True, scores="centred", controls=False
    )
    assert (bare.record.settings.pieces, bare.record.treebank.sentences) == ("last", 80)
    assert "nmod:poss" in bare.record.label_names
    assert bare.record.held_out.from_training
    assert bare.record.held_out.find(None, "eisner", "position")
    assert "--no-controls" in bare.mutual_information().reasons["noise_floor"]
    assert "--no-controls" in bare.evaluate(dev_file).reasons["random-weights"]
    np.testing.assert_allclose(np.mean(bare.head_scores(["the", "fox"], 1, 2).scores, 1), 0, atol=1e-3)


@pytest.mark.parametrize("trees", [grammar.sentences(1), grammar.sentences(3), [[("a", 2, "x"), ("b", 0, "root")]] * 2])
def test_a_tiny_treebank_still_gives_a_whole_probe(tmp_path, tiny_bert, trees):
    (tmp_path / "few.conllu").write_text(grammar.conllu(trees))
    Probe.fit(tmp_path / "few.conllu", tiny_bert, controls=True).save(tmp_path / "probe")
    few = Probe.load(tmp_path / "probe")
    assert all(label.rare for label in few.record.labels)
    for measure in MEASURES:
        assert json.loads(few.mutual_information(measure).model_dump_json())["values"]
    assert few.depth().correlations[0].reason
    for pooling in POOLINGS:
        parse = few.parse(TEXT, pooling=pooling)
        assert tree_defect([word.head for word in parse.sentences[0].words]) is None
        assert "no probabilities" in parse.notes[0]
        for governor in (0, 2, 9):
            assert few.explain(TEXT.split(), 1, governor, pooling=pooling).label


def test_a_fit_skips_and_counts_long_sentences(tiny_bert, train_file, monkeypatch):
    monkeypatch.setenv("IPBP_MAX_WORDS", "6")
    treebank = Probe.fit(train_file, tiny_bert).record.treebank
    assert treebank.skipped == sum(len(tree) > 6 for tree in grammar.sentences(300)) == 300 - treebank.sentences
    with pytest.raises(InputError, match="IPBP_MAX_WORDS allows 6"):
        Probe.fit(train_file, tiny_bert, strict=True)
