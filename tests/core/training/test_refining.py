"""Refined pooling, tags and probabilities, from a fit that is large enough for a correction."""

import numpy as np
import pytest
import torch

from ipbp_core import InputError, LimitError, Probe
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import IMPOSSIBLE
from ipbp_core.store import codec
from ipbp_core.store.packing import packed, unpacked
from ipbp_core.training import refining
from tests import grammar
from tests.formats.keep import HERE, MODEL_FOLDER

WORDS = ["her", "old", "fox", "saw", "a", "hen", "near", "the", "river", "."]
LONG = (WORDS[:-1] * 3)[:24]


@pytest.fixture(scope="module")
def larger_file(train_file):
    path = train_file.with_name("larger.conllu")
    path.write_text(grammar.conllu(grammar.sentences(900)))
    return path


@pytest.fixture(scope="module")
def corrected(tiny_bert, larger_file, dev_file):
    return Probe.fit(larger_file, tiny_bert, held_out=dev_file, controls=False)


def scores_of(probe, words):
    return probe._runtime.scores_of(Sentence(tuple(words)))


def test_it_is_the_default_and_no_worse_than_joint_with_a_correction_or_without(corrected, probe):
    assert corrected._runtime.estimates.refinement.correction
    assert not probe._runtime.estimates.refinement.correction
    for each in (corrected, probe):
        assert each.parse([WORDS]).pooling == each.record.pooling == "refined"
        refined, joint = (each.record.held_out.find(name, "eisner") for name in ("refined", "joint"))
        assert refined.las >= joint.las


def test_the_corrections_sentences_join_the_densities_once(corrected):
    assert corrected._runtime.estimates.densities.counts[:-1].sum() == corrected.record.treebank.words


def test_a_stored_probe_gives_the_same_trees_tags_and_probabilities(corrected, tmp_path):
    corrected.save(tmp_path / "again.zip")
    one, other = (each.parse([WORDS, LONG]).to_records() for each in (corrected, Probe.load(tmp_path / "again.zip")))
    for before, after in zip(one, other, strict=True):
        for name in ("head", "deprel", "upos", "subtype", "probability", "label_probability"):
            assert after[name] == pytest.approx(before[name], abs=2e-4)


def test_a_sentences_scores_do_not_depend_on_its_batch(corrected):
    pooling = corrected._runtime.pooling(Method("refined"))
    batch = [scores_of(corrected, words) for words in (LONG, ["fox"], WORDS)]
    for together, scores in zip(pooling.arc_scores(batch), batch, strict=True):
        torch.testing.assert_close(together, pooling.arc_scores([scores])[0], atol=2e-3, rtol=1e-3)
        torch.testing.assert_close(together.flatten(1).logsumexp(1), torch.zeros(len(together)), atol=1e-4, rtol=0)


def test_any_arc_is_explained_even_one_that_the_shortlist_left_out(corrected):
    pooling, scores = corrected._runtime.pooling(Method("refined")), scores_of(corrected, LONG)
    [table] = pooling.arc_scores([scores])
    torch.testing.assert_close(pooling.arc(scores, 2, 3).clamp(min=IMPOSSIBLE), table[1, 3], atol=2e-3, rtol=1e-3)
    left_out = next(word for word in range(5, 25) if table[0, word].amax() == IMPOSSIBLE)
    explanation = corrected.explain(LONG, 1, left_out)
    assert explanation.pooling == "refined"
    assert IMPOSSIBLE < explanation.score < 0
    assert explanation.heads


@pytest.mark.parametrize("decoder", ["eisner", "mst"])
def test_a_labelled_arc_is_no_likelier_than_its_governor(corrected, decoder):
    words = corrected.parse([LONG], decoder=decoder).sentences[0].words
    assert all(0 <= word.label_probability <= word.probability for word in words)
    assert any(word.label_probability < word.probability for word in words)


def test_words_get_the_treebanks_tags_and_subtypes_and_keep_their_own(corrected, dev_file):
    gold = [row for rows in grammar.sentences(40, seed=1) for row in rows]
    sentences = [[row[0] for row in rows] for rows in grammar.sentences(40, seed=1)]
    found = corrected.parse(sentences).to_records()
    right = [word["upos"] == grammar.TAGS.get(row[0], "X") for word, row in zip(found, gold, strict=True)]
    assert corrected.evaluate(dev_file).upos == pytest.approx(100 * sum(right) / len(right), abs=0.01)
    assert sum(right) > 0.9 * len(right)
    assert {(word["deprel"], word["subtype"]) for word in found if word["subtype"]} == {("nmod", "poss")}
    assert "\tnmod:poss\t" in corrected.parse(sentences).to_conllu()


@pytest.mark.parametrize(
    "settings", [{"layers": "0"}, {"pooling": "ipbp", "budget": 3}, {"pooling": "ipbp", "orientation": "transposed"}]
)
def test_settings_that_were_not_calibrated_give_no_probabilities(corrected, dev_file, settings):
    parse = corrected.parse([WORDS], **settings)
    assert parse.pooling == settings.get("pooling", "joint")
    assert {(x.probability, x.label_probability, x.runner_up.probability) for x in parse.sentences[0].words} == {
        (None, None, None)
    }
    assert "no probabilities" in " ".join(parse.notes)
    assert corrected.arc_probabilities(WORDS, **settings) is None
    assert corrected.evaluate(dev_file, **settings).calibration_error is None


def test_it_is_refused_with_the_reason_where_there_is_none(corrected, tiny_bert, dev_file, monkeypatch):
    with pytest.raises(InputError, match="cannot read only some"):
        corrected.parse([WORDS], pooling="refined", layers="0")

    older = Probe.load(HERE / "version-3/home/probes/kept", model=MODEL_FOLDER)
    parse = older.parse([WORDS])
    assert (parse.pooling, parse.sentences[0].words[0].upos) == ("joint", None)
    with pytest.raises(InputError, match="needs a refit"):
        older.parse([WORDS], pooling="refined")

    for module in (refining.__name__, "ipbp_core.record"):
        monkeypatch.setattr(f"{module}.MOST_REFINED_LABELS", 3)
    many = Probe.fit(dev_file, tiny_bert, controls=False)
    assert codec.decode(codec.encode(many._data), "here").record.pooling == "joint"
    with pytest.raises(InputError, match="at most 3 labels"):
        many.parse([WORDS], pooling="refined")


def test_packing_loses_no_bit_and_is_bounded():
    bits = np.random.default_rng(0).integers(-(2**15), 2**15, (3, 4, 256), np.int16)
    content = packed({"a.log_mass": bits.view(np.float16), "zeros": np.zeros(1_000_000, np.float32)})
    assert len(content) < 20_000
    assert np.array_equal(unpacked(content)["a.log_mass"].view(np.int16), bits)
    with pytest.raises(LimitError, match="more than 100,000 bytes"):
        unpacked(content, 100_000)


@pytest.mark.slow
def test_each_of_several_treebanks_keeps_its_own_conventions(tiny_bert, tmp_path, monkeypatch):
    """Only its last word tells which treebank a sentence is from, and the two name the determiner differently."""

    def written(name, count, seed):
        trees = [tree for tree in grammar.sentences(count, seed=seed) if tree[-1][0] == "."]
        if name == "other":
            trees = [[(word, at, label.replace("det", "clf")) for word, at, label in tree[:-1]] for tree in trees]
        (path := tmp_path / f"{name}-{seed}.conllu").write_text(grammar.conllu(trees))
        return path

    train, dev = ([written(name, count, seed) for name in ("usual", "other")] for count, seed in ((500, 0), (60, 1)))
    monkeypatch.setattr(refining, "CORRECTION_ENTRIES", 20_000)  # so that there are two rounds
    probe = Probe.fit(train, tiny_bert, controls=False)
    probe.save(tmp_path / "probe")
    stored = Probe.load(tmp_path / "probe")
    assert stored.parse(WORDS).sentences == probe.parse(WORDS).sentences
    assert [stored.parse(words).sentences[0].words[4].deprel for words in (WORDS, WORDS[:-1])] == ["det", "clf"]
    word = stored.parse(WORDS[:-1]).sentences[0].words[4]
    assert stored.explain(WORDS[:-1], word.id, word.head).label == "clf"

    monkeypatch.setattr(refining, "_DIALECT_ENTRIES", 0)
    assert stored.evaluate(dev).las > Probe.fit(train, tiny_bert, controls=False).evaluate(dev).las
