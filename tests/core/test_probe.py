import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from ipbp_core import InputError, LimitError, ModelError, NotFoundError, Probe, ProbeError
from ipbp_core.corpus.sentence import tree_defect
from ipbp_core.options import DECODERS, MEASURES, POOLINGS
from tests import grammar
from tests.tiny_models import save_model

TEXT = "the old fox saw a hen near the river ."


@pytest.fixture
def folder(probe, home, tmp_path):
    return shutil.copytree(home / "probes" / "tiny", tmp_path / "copy")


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


def test_the_random_weights_control_does_not_use_the_models_weights(tmp_path, train_file):
    records = [
        Probe.fit(train_file, save_model(tmp_path / str(seed), "bert", seed=seed), limit=60, controls=True).record
        for seed in (1, 2)
    ]
    real, random = ([each.held_out.find("ipbp", "mst", c) for each in records] for c in (None, "random-weights"))
    assert real[0] != real[1]
    assert random[0] == random[1]


def test_the_noise_floor_is_far_below_real_information(probe):
    mi = probe.mutual_information("all", normalized=False)
    assert 0 < mi.noise_floor[0] < np.max(mi.values) / 3


def test_evaluate_repeats_the_recorded_scores_beside_the_controls(probe, dev_file, train_file):
    found = probe.evaluate(dev_file, pooling="ipbp", decoder="mst")
    assert found.las == probe.record.held_out.find("ipbp", "mst").las
    assert [each.control for each in found.controls] == ["next-word", "position", "random-weights"]
    assert found.random_weights_sentences == 300
    elsewhere = probe.evaluate(train_file)
    assert len(elsewhere.controls) == 2
    assert "Not scored on these sentences" in elsewhere.reasons["random-weights"]


def test_a_probe_without_controls_says_so(tmp_path, train_file, dev_file):
    bare = Probe.fit(train_file, save_model(tmp_path, "llama"), limit=80, subtypes=True, scores="centred")
    assert (bare.record.settings.pieces, bare.record.treebank.sentences) == ("last", 80)
    assert "nmod:poss" in bare.record.label_names
    assert bare.record.held_out.from_training
    assert bare.record.held_out.find(None, "eisner", "position")
    assert "--controls" in bare.mutual_information().reasons["noise_floor"]
    assert "--controls" in bare.evaluate(dev_file).reasons["random-weights"]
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
        assert "not calibrated" in parse.notes[0]
        for governor in (0, 2, 9):
            assert few.explain(TEXT.split(), 1, governor, pooling=pooling).label


def test_a_fit_skips_and_counts_long_sentences(tiny_bert, train_file, monkeypatch):
    monkeypatch.setenv("IPBP_MAX_WORDS", "6")
    treebank = Probe.fit(train_file, tiny_bert).record.treebank
    assert treebank.skipped == sum(len(tree) > 6 for tree in grammar.sentences(300)) == 300 - treebank.sentences
    with pytest.raises(InputError, match="IPBP_MAX_WORDS allows 6"):
        Probe.fit(train_file, tiny_bert, strict=True)


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("decoder", DECODERS)
def test_each_sentence_gets_one_tree_with_probabilities(probe, pooling, decoder):
    parse = probe.parse(f"Rain fell , wind howled , doors slammed. {TEXT} Yes", pooling=pooling, decoder=decoder)
    assert (parse.pooling, parse.decoder) == (pooling, decoder)
    assert [len(sentence.words) for sentence in parse.sentences] == [9, 10, 1]
    for sentence in parse.sentences[:2]:
        assert tree_defect([word.head for word in sentence.words]) is None
        for word in sentence.words:
            assert (word.deprel == "root") == (word.head == 0)
            assert word.runner_up.head not in (word.id, word.head)
            assert 0 <= word.probability + word.runner_up.probability <= 1.0001
    [alone] = parse.sentences[2].words
    assert (alone.probability, alone.runner_up) == (1, None)


def test_threads_get_the_same_trees(probe):
    texts = [" ".join(row[0] for row in rows) for rows in grammar.sentences(16, seed=7)]
    with ThreadPoolExecutor(4) as pool:
        assert [each.to_conllu() for each in pool.map(probe.parse, texts)] == [
            probe.parse(t).to_conllu() for t in texts
        ]


def test_text_stays_text_in_svg_and_another_script_gets_a_note(probe):
    words = ["R&D", "<b>", '"x"', "]]>"]
    texts = [
        each.text for each in ElementTree.fromstring(probe.parse(words).to_svg()).iter() if each.get("class") == "form"
    ]
    assert texts == words
    hebrew = probe.parse("הילדה קראה 3 ספרים")
    assert "fitted on English" in hebrew.notes[0]
    places = [float(e.get("x")) for e in ElementTree.fromstring(hebrew.to_svg()).iter() if e.get("class") == "form"]
    assert places == sorted(places, reverse=True)
    assert "fitted on" not in " ".join(probe.parse(TEXT).notes)


def test_too_long_a_sentence_is_refused_with_count_and_limit(probe):
    with pytest.raises(LimitError, match=r"Sentence 2 is too long: it has 1,202 subword pieces.* allows 128"):
        probe.parse("Fine. " + "zqxjvkwpfh " * 120)
    with pytest.raises(LimitError, match=r"301 words.* allows 300"):
        probe.parse(["a"] * 301)


def test_wrong_choices_list_the_right_ones(probe):
    for call, remedy in [
        (lambda: probe.parse(TEXT, pooling="best"), "joint, ipbp"),
        (lambda: probe.parse(TEXT, decoder="best"), "eisner, mst"),
        (lambda: probe.mutual_information("best"), "binary"),
        (lambda: probe.density(0, 0, "best"), "nsubj"),
        (lambda: probe.density(2, 0, "det"), "0 to 1"),
        (lambda: probe.head_scores(["a"], 0, -1), "0 to 3"),
        (lambda: probe.explain(["a", "b"], 1, 1), "different words"),
        (lambda: Probe.load("tiny", device="abacus"), "cpu"),
    ]:
        with pytest.raises(InputError, match=remedy):
            call()
    with pytest.raises(NotFoundError, match="tiny"):
        Probe.load("tinny")


def test_a_loaded_probe_equals_the_fitted_one(probe, folder):
    loaded = Probe.load(folder)
    assert loaded.record == probe.record
    assert loaded.density(1, 2, "det") == probe.density(1, 2, "det")
    for measure in MEASURES:
        assert dict(loaded.mutual_information(measure), probe=None) == dict(
            probe.mutual_information(measure), probe=None
        )
    assert all(loaded.parse(TEXT, pooling=p).sentences == probe.parse(TEXT, pooling=p).sentences for p in POOLINGS)


def test_another_model_is_refused_and_a_moved_one_is_not(probe, folder, tiny_bert, tmp_path):
    other = save_model(tmp_path / "other", "bert", seed=1)
    with pytest.raises(ModelError, match=f"{tiny_bert.name}.*other"):
        Probe.load(folder, model=other).parse(TEXT)
    moved = shutil.copytree(tiny_bert, tmp_path / "moved")
    assert Probe.load(folder, model=moved).parse(TEXT).sentences == probe.parse(TEXT).sentences


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        (
            "probe.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 9'),
            "version 9.*version 1",
        ),
        ("probe.json", lambda data: data[:100], "not JSON"),
        ("probe.json", lambda data: data.replace(b'"layers": 2', b'"layers": 3'), "do not match"),
        ("probe.json", lambda data: data.replace(b'"layers": 2', b'"layers": "many"'), "model.layers"),
        ("joint.safetensors", lambda data: data[:-1], "checksum"),
    ],
)
def test_a_damaged_probe_is_refused_with_the_cause(folder, name, change, reason):
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(ProbeError, match=reason):
        Probe.load(folder)


def test_saving_never_loses_what_was_there(folder, monkeypatch):
    probe = Probe.load(folder)
    with pytest.raises(ProbeError, match="already holds a probe"):
        probe.save(folder)
    probe.save(folder, overwrite=True)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ProbeError, match="No space left"):
        probe.save(folder, overwrite=True)
    assert Probe.load(folder).record == probe.record
    assert list(folder.parent.iterdir()) == [folder]

    (folder / "thesis.tex").write_text("mine")
    with pytest.raises(ProbeError, match="other things"):
        probe.save(folder, overwrite=True)
