from operator import ne

import numpy as np
import pytest
from scipy.stats import spearmanr

from ipbp_core import Probe
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.store.catalog import BUNDLED

NAMES = ["roberta-base", "bert-base-uncased", "gpt2"]


def ranking(mi, label):
    return [divmod(int(index), 12) for index in np.argsort(mi.values[mi.labels.index(label)], axis=None)[::-1]]


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_probe_is_small_credited_and_controlled(name):
    record = Probe.load(name).record
    assert sum(path.stat().st_size for path in (BUNDLED / name).iterdir()) < 20_000_000
    assert (record.treebank.sentences, record.licence) == (12_544, "CC BY-SA 4.0")
    assert {score.control for score in record.held_out.scores} == {None, "next-word", "position", "random-weights"}
    assert Probe.load(name).mutual_information().noise_floor


def test_bert_agrees_with_the_heads_that_clark_et_al_found():
    mi = Probe.load("bert-base-uncased").mutual_information("binary")
    assert [ranking(mi, label)[0] for label in ("det", "obj")] == [(7, 10), (7, 9)]
    # For nsubj, 7.1 and 7.2 differ by less than their sampling error: see docs/results.md.
    assert set(ranking(mi, "nsubj")[:2]) == {(7, 1), (7, 2)}
    layer = mi.values[mi.labels.index("nsubj")][7]
    assert layer[1] == pytest.approx(layer[2], abs=0.001)


def test_berts_next_word_heads_leave_amods_top_five_beyond_position():
    probe, next_word = Probe.load("bert-base-uncased"), {(0, 10), (5, 9), (2, 9)}
    assert next_word & set(ranking(probe.mutual_information("binary"), "amod")[:5])
    assert not next_word & set(ranking(probe.mutual_information("beyond-position"), "amod")[:5])


@pytest.mark.real_model
@pytest.mark.parametrize("name", NAMES)
def test_a_plain_sentence_gets_its_textbook_tree(real_probe, name):
    words = real_probe(name).parse("The old baker sold fresh bread in the village.").sentences[0].words
    assert [word.head for word in words] == [3, 3, 4, 0, 6, 4, 9, 9, 4, 4]
    assert [word.deprel for word in words] == [
        "det",
        "amod",
        "nsubj",
        "root",
        "amod",
        "obj",
        "case",
        "det",
        "obl",
        "punct",
    ]


@pytest.mark.real_model
def test_a_parse_says_when_its_probabilities_are_poorly_calibrated(real_probe):
    probe = real_probe()
    assert probe.parse("Owls hunt mice.").notes == ()
    assert "rough" in probe.parse("Owls hunt mice.", pooling="ipbp").notes[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_probe_carries_the_baseline_study_of_its_model(name):
    probe = Probe.load(name)
    study = probe.baseline_study()
    assert probe.record.model.same_as(study.model)
    assert (study.held_out, len(study.rows)) == (probe.record.held_out.treebank, 16)


@pytest.mark.parametrize("name", NAMES[:2])
def test_a_bundled_control_study_has_all_five_relations_and_no_treebank_sentence(name):
    study = Probe.load(name).control_study()
    own = {example.words for example in sample_treebank().examples}
    assert study.relations == ("nsubj", "obj", "nmod", "advmod", "coref")
    assert {sample.relation for sample in study.samples} == set(study.relations)
    for sample in study.samples:  # a control changes one word at most
        assert any(len(x) == len(sample.words) and sum(map(ne, x, sample.words)) <= 1 for x in own)


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_use_map_is_of_its_own_model_and_agrees_with_real_cuts(name):
    probe = Probe.load(name)
    study = probe.use_study()
    assert probe.record.model.same_as(study.model)
    assert study.train.sentences >= 1000
    estimates, cuts = zip(*((cell.estimate, cell.exact) for cell in study.checked), strict=True)
    assert study.agreement == pytest.approx(spearmanr(estimates, cuts).statistic, abs=0.002)
    assert study.agreement >= 0.85


@pytest.mark.parametrize("name", NAMES[1:])
def test_bundled_pairs_have_every_order_for_three_paradigms(name):
    probe = Probe.load(name)
    study = probe.pairs_study()
    assert probe.record.model.same_as(study.model)
    assert len(study.paradigms) == 3
    for paradigm in study.paradigms:
        rankings = {row.ranking for row in study.rows if row.paradigm == paradigm.name}
        assert rankings == {"attribution", "mi", "use", "random"}
        chosen = [row for row in study.rows if (row.paradigm, row.ranking, row.k) == (paradigm.name, "use", 5)]
        assert list(chosen[0].heads) == probe.use_study().most_used(paradigm.label)[:5]
