from operator import ne

import numpy as np
import pytest
from scipy.stats import spearmanr

from ipbp_core import Probe
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.languages import language_name
from ipbp_core.record import FORMAT_VERSION
from ipbp_core.store.catalog import BUNDLED

NAMES = ["roberta-base", "bert-base-uncased", "gpt2"]
MULTILINGUAL = "xlm-roberta-base"


def ranking(mi, label):
    return [divmod(int(index), 12) for index in np.argsort(mi.values[mi.labels.index(label)], axis=None)[::-1]]


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_probe_is_credited_and_controlled(name):
    record = Probe.load(name).record
    assert (record.treebank.sentences, record.licence) == (12_544, "CC BY-SA 4.0")
    assert {score.control for score in record.held_out.scores} == {None, "next-word", "position", "random-weights"}
    assert Probe.load(name).mutual_information().noise_floor


def test_the_bundled_probes_are_small_together_and_hold_all_that_a_fit_gathers():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/*")) <= 60_000_000
    for name in (*NAMES, MULTILINGUAL):
        data = Probe.load(name)._data
        assert data.record.format_version == FORMAT_VERSION
        assert data.targets
        assert set(data.conventions) == set(data.record.languages)
        assert bool(data.record.visible) == data.record.model.causal


def test_the_multilingual_probe_is_balanced_and_each_treebank_is_scored_and_credited():
    record = Probe.load(MULTILINGUAL).record
    words = [each.words for each in record.treebanks]
    assert (len(words), len(record.languages)) == (13, 13)
    assert max(words) < 1.5 * min(words)
    assert [each.name for each in record.held_out.treebanks] == [each.name for each in record.treebanks]
    credits = (BUNDLED / "LICENSE.md").read_text().lower()
    for each in record.held_out.treebanks:
        assert {score.control for score in each.scores} == {None, "next-word", "position", "random-weights"}
        assert f"ud_{language_name(each.language).lower()}-{each.name.partition('_')[2]}" in credits


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("text", "language", "arcs"),
    [
        ("Der Bäcker verkauft frisches Brot.", "de", "2 det, 3 nsubj, 0 root, 5 amod, 3 obj, 3 punct"),
        (
            "La fille du voisin lit un livre.",
            "fr",
            "2 det, 6 nsubj, 5 case, 5 det, 2 nmod, 0 root, 8 det, 6 obj, 6 punct",
        ),
        ("猫が魚を食べた。", "ja", "5 nsubj, 1 case, 5 obj, 3 case, 0 root, 5 aux, 5 punct"),
    ],
)
def test_a_plain_sentence_in_another_language_gets_its_textbook_tree(real_probe, text, language, arcs):
    parse = real_probe(MULTILINGUAL).parse(text)
    [sentence] = parse.sentences
    assert ", ".join(f"{word.head} {word.deprel}" for word in sentence.words) == arcs
    assert (sentence.language, parse.notes) == (language, ())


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
    assert (study.held_out, len(study.rows)) == (probe.record.held_out.treebank, 20)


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


@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_probe_knows_its_few_heads(name):
    probe = Probe.load(name)
    study = probe.sufficient_study()
    assert len(set(study.heads)) == 144
    uas = {(point.ranking, point.k): point.uas for point in study.curve}
    assert all(uas["greedy", k] > uas["random", k] for k in (4, 8, 16, 32))
    if name == "roberta-base":
        assert uas["greedy", 8] >= max(63, uas["mi", 8])
        assert uas["greedy", 32] >= max(78, uas["mi", 32])
