"""The bundled probes with their real models: floors over many sentences, and each study's code at a small size.

Every check runs on sentences of our own. Where the UD files lie beside the repository, the floors are checked on
held-out samples of those too.
"""

import io
import json
import random
import re
from collections import defaultdict
from itertools import product
from operator import ne
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from ipbp_core import Probe, study_baselines, study_controls, study_use
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.languages import language_name
from ipbp_core.store.catalog import BUNDLED
from tests import grammar

ENGLISH = ["roberta-base", "bert-base-uncased", "gpt2", "smollm2-135m"]
MULTILINGUAL = "xlm-roberta-base"
UD = Path(__file__).parents[3] / "shared" / "treebanks"
# A few hundred words give a score to within about 4 points, so a floor lies three times that below the recorded one.
# Where they are only a few long sentences, the score's own standard error is larger, and counts in its place.
MARGIN = 12


def read_own_trees():
    trees = defaultdict(list)
    for line in Path(__file__).with_name("labelled_sentences.txt").read_text(encoding="utf-8").splitlines():
        language, *words = line.split()
        if language != "#":
            trees[language].append([(form, int(head), label) for form, head, label in (x.split("/") for x in words)])
    return trees


OWN = read_own_trees()


def own(language, part=slice(None)):
    return io.StringIO(grammar.conllu(OWN[language][part]))


def from_ud(file, words, start=0.0, end=1.0):
    """Random sentences with about this many words, from between two shares of a file. None if the files are absent."""
    if not UD.is_dir():
        return None
    blocks = next(UD.glob(f"{file}.conllu")).read_text(encoding="utf-8").strip().split("\n\n")
    blocks = blocks[int(start * len(blocks)) : int(end * len(blocks))]
    random.Random(0).shuffle(blocks)
    lengths = np.cumsum([len(re.findall(r"^\d+\t", block, re.MULTILINE)) for block in blocks])
    return io.StringIO("\n\n".join(blocks[: np.searchsorted(lengths, words) + 1]) + "\n\n")


def assert_floors(probe, recorded, *treebanks):
    for treebank in filter(None, treebanks):
        scores = probe.evaluate(treebank, strict=True)
        assert not scores.seen
        margin = max(MARGIN, 3 * np.ptp(scores.las_interval) / (2 * 1.96))
        assert scores.uas > max(recorded.uas - margin, *(control.uas for control in scores.controls))
        assert scores.las > recorded.las - margin


def assert_agree(found, recorded):
    """Some twenty arcs rank 144 heads only roughly, so this asks for far more agreement than chance gives."""
    assert spearmanr(found, recorded, alternative="greater").pvalue < 0.001


def best_heads(mi, label):
    return [divmod(int(index), 12) for index in np.argsort(mi.values[mi.labels.index(label)], axis=None)[::-1]]


def test_the_bundled_probes_are_small_and_credit_their_treebanks_but_hold_none_of_their_sentences():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/*")) <= 80_000_000
    credits = (BUNDLED / "LICENSE.md").read_text().lower()
    for each in Probe.load(MULTILINGUAL).record.treebanks:
        assert f"ud_{language_name(each.language).lower()}-{each.name.partition('_')[2]}" in credits
    built_in = {example.words for example in sample_treebank().examples}
    for name in ENGLISH[:2]:
        for sample in Probe.load(name).control_study().samples:  # a control changes one word at most
            assert any(len(x) == len(sample.words) and sum(map(ne, x, sample.words)) <= 1 for x in built_in)


@pytest.mark.slow
@pytest.mark.real_model
@pytest.mark.parametrize("name", ENGLISH[2:])
def test_a_causal_probe_reads_word_by_word_with_trees(real_probe, name):
    [text] = real_probe(name).read("The old dog chased a cat.").sentences
    assert len(text.prefixes) == len(text.words) == 7


def test_bert_agrees_with_the_heads_that_clark_et_al_found():
    """Their heads for these labels look from the dependent to its governor."""
    mi = Probe.load("bert-base-uncased").mutual_information("binary", orientation="original")
    assert [best_heads(mi, label)[0] for label in ("det", "obj")] == [(7, 10), (7, 9)]
    assert set(best_heads(mi, "nsubj")[:2]) == {(7, 1), (7, 2)}  # they differ by less than their sampling error


def test_berts_next_word_heads_leave_amods_top_five_beyond_position():
    probe, next_word = Probe.load("bert-base-uncased"), {(0, 10), (5, 9), (2, 9)}
    assert next_word & set(best_heads(probe.mutual_information("binary"), "amod")[:5])
    assert not next_word & set(best_heads(probe.mutual_information("beyond-position"), "amod")[:5])


@pytest.mark.slow
@pytest.mark.real_model
@pytest.mark.parametrize("name", ENGLISH)
def test_an_english_probe_comes_near_its_recorded_scores_and_knows_its_training_text(real_probe, name):
    probe = real_probe(name)
    recorded = probe.record.under().held_out.default()
    assert_floors(probe, recorded, own("en"), from_ud("en_ewt-ud-dev", 600))
    assert probe.evaluate(io.StringIO(grammar.conllu([[("Thanks", 0, "root"), (".", 1, "punct")]]))).seen_sentences == 1
    if trained_on := from_ud("en_ewt-ud-train", 30, end=0.01):
        assert probe.evaluate(trained_on).seen


@pytest.mark.slow
@pytest.mark.real_model
def test_the_multilingual_probe_comes_near_its_recorded_scores_in_every_language(real_probe):
    probe = real_probe(MULTILINGUAL)
    treebanks = probe.record.held_out.treebanks
    assert set(OWN) < {each.language for each in treebanks}
    for each in treebanks:
        recorded = next(x for x in each.scores if (x.pooling, x.decoder, x.control) == ("refined", "eisner", None))
        # It was fitted on EWT's train file, and on the first four fifths of every other treebank's one file.
        is_english = each.language == "en"
        held_out = from_ud(f"{each.name}-ud-{'dev' if is_english else '*'}", 300, start=0 if is_english else 0.8)
        assert_floors(probe, recorded, own(each.language) if each.language in OWN else None, held_out)
    for language, trees in OWN.items():
        text = "\n".join(("" if language == "ja" else " ").join(row[0] for row in tree) for tree in trees[:8])
        parse = probe.parse(text, split="lines")
        assert ({sentence.language for sentence in parse.sentences}, parse.notes) == ({language}, ())


@pytest.mark.slow
@pytest.mark.real_model
def test_a_parse_says_when_its_probabilities_are_poorly_calibrated(real_probe):
    probe = real_probe()
    assert probe.parse("Owls hunt mice.").notes == ()
    assert "rough" in probe.parse("Owls hunt mice.", pooling="ipbp").notes[0]


@pytest.mark.slow
@pytest.mark.real_model
def test_a_few_greedy_heads_beat_as_many_random_ones(real_probe):
    probe = real_probe()
    study, bundled = probe.study_sufficient(own("en"), sizes=[8, 32]), probe.sufficient_study()
    assert study.heads[:8] == bundled.heads[:8]
    uas, recorded = ({(point.ranking, point.k): point.uas for point in each.curve} for each in (study, bundled))
    for k in (8, 32):
        assert uas["greedy", k] > max(uas["random", k], recorded["greedy", k] - MARGIN)


@pytest.mark.slow
@pytest.mark.real_model
def test_a_small_baseline_study_ranks_heads_as_the_bundled_one(real_probe):
    probe = real_probe("bert-base-uncased")
    study = study_baselines(
        own("en", slice(26)), own("en", slice(26, None)), probe.record.model.name, random_weights=False
    )
    assert probe.record.model.same_as(study.model)
    uas = {row.method: row.uas for row in study.rows}
    assert uas["joint"] > max(uas["ipbp"], uas["position"])
    for label in ("det", "nsubj", "obj"):
        found, recorded = (
            np.ravel(next(x for x in each.importances if x.method == "ipbp").values[each.classes.index(label)])
            for each in (study, probe.baseline_study())
        )
        assert_agree(found, recorded)


@pytest.mark.slow
@pytest.mark.real_model
def test_a_small_control_study_agrees_with_the_bundled_one_and_ranks_berts_object_head_high(real_probe):
    probe = real_probe("bert-base-uncased")
    train, held_out = own("en", slice(26)), own("en", slice(26, None))
    study = study_controls(train, held_out, probe.record.model.name, relations=["obj"], forms="treebank")
    recorded = {x.probe: x.train["real"] for x in probe.control_study().heads if x.relation == "obj"}
    for each in study.heads:
        assert_agree(each.train["real"], recorded[each.probe])
    by_attention = next(each.train["real"] for each in study.heads if each.probe == "attention")
    assert by_attention[7 * 12 + 9] >= np.percentile(by_attention, 90)


@pytest.mark.slow
@pytest.mark.real_model
def test_a_small_use_map_agrees_with_the_bundled_one_and_with_real_cuts(real_probe):
    probe = real_probe("gpt2")
    study, bundled = study_use(own("en", slice(16)), probe.record.model.name, draws=2, checks=6), probe.use_study()
    assert study.agreement > 0.8
    for label in ("det", "nsubj", "obj"):
        found, recorded = (np.ravel(each.values[each.labels.index(label)]) for each in (study, bundled))
        assert spearmanr(found, recorded).statistic > 0.7


@pytest.mark.slow
@pytest.mark.real_model
def test_gpt2_gets_agreement_right_until_the_heads_that_carry_it_are_off(real_probe, tmp_path):
    lines = []
    nouns = ["pilot", "nurse", "farmer", "senator", "dancer", "plumber"]
    for noun, (singular, plural) in product(nouns, [("is", "are"), ("has", "have")]):
        for start, good, bad in (
            (f"The {noun} near the gates", singular, plural),
            (f"The {noun}s near the gate", plural, singular),
        ):
            end = "waiting." if singular == "is" else "left."
            lines.append(json.dumps({"sentence_good": f"{start} {good} {end}", "sentence_bad": f"{start} {bad} {end}"}))
    (tmp_path / "agreement.jsonl").write_text("\n".join(lines))
    study = real_probe("gpt2").study_pairs(tmp_path / "agreement.jsonl", label="nsubj", sizes=[10])
    assert study.accuracy > 70
    [by_attribution] = (row for row in study.rows if row.ranking == "attribution")
    assert by_attribution.margin_change_interval[1] < 0
    assert by_attribution.margin_against_random_interval[1] < 0
