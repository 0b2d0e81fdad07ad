import csv
import io
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ipbp_core import InputError, Probe, study_use
from ipbp_core.attention.language_model import load_language_model
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.models.source import ModelSource
from ipbp_core.settings import Settings
from ipbp_core.studies.use.passes import CutSentence, matched_pairs
from tests import grammar
from tests.references import HEADS, LAYERS, save_language_model
from tests.tiny_models import cpu


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    path = tmp_path_factory.mktemp("use") / "few.conllu"
    path.write_text(grammar.conllu([grammar.DERIVED, *grammar.sentences(7)]))
    return path


def sentences_of(language_model, treebank, label):
    """Which words are masked and which pairs are matched is random, so the reference is told."""
    model = load_language_model(ModelSource(str(language_model.folder)), cpu())
    examples = read_treebank(treebank, Settings.read()).examples
    return [(each, CutSentence.of(each, [label], model, 0)) for each in examples]


def arcs_of(example, label):
    rows = enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1)
    return [(word, governor) for word, (governor, own) in rows if own == label]


def predicted(reference, sentence):
    return reference.predictions(list(sentence.prompt.ids))[list(sentence.prompt.positions)]


@pytest.mark.parametrize(("label", "layer", "head"), [("det", 0, 1), ("root", 1, 3)])
def test_a_real_cut_is_the_divergence_under_a_custom_mask(language_model, few, label, layer, head):
    reference, total, arcs = language_model.reference, 0, 0
    for example, sentence in sentences_of(language_model, few, label):
        intact = predicted(reference, sentence)
        with reference.cut_in(example.words, arcs_of(example, label), layer, head):
            total += (intact.exp() * (intact - predicted(reference, sentence))).sum().item()
        arcs += len(arcs_of(example, label))
    study = study_use(few, language_model.folder, cells=[(label, (layer, head))], draws=1)
    assert (study.labels, study.arcs, study.is_whole) == ((label,), (arcs,), False)
    assert study.checked[0].exact == pytest.approx(total / arcs, rel=0.01)


@pytest.mark.parametrize("side", ["arcs", "matched"])
def test_estimates_tend_to_the_second_order_term_of_the_divergence(language_model, few, side):
    """The reference moves a head's output a small way toward the cut one's, so that KL / step² is that term."""
    reference, step, expected, count = language_model.reference, 1e-3, np.zeros((LAYERS, HEADS)), 0
    for example, sentence in sentences_of(language_model, few, "det"):
        pairs = getattr(sentence, side).get(0, [])
        count += len(pairs)
        intact = predicted(reference, sentence)
        for layer, head in np.ndindex(LAYERS, HEADS) if pairs else ():
            with reference.cut_in(example.words, pairs, layer, head), reference.recording_outputs() as cut:
                predicted(reference, sentence)
            with reference.moved_toward(layer, cut[layer], step):
                moved = predicted(reference, sentence)
            expected[layer, head] += (intact.exp() * (intact - moved)).sum().item() / step**2
    study = study_use(few, language_model.folder, cells=[("det", "0.0")], draws=100)
    np.testing.assert_allclose((study.values if side == "arcs" else study.matched)[0], expected / count, rtol=0.4)


def test_an_encoder_predicts_a_share_of_its_words_whole_and_a_causal_model_every_piece(language_model, few):
    reference = language_model.reference
    for example, sentence in sentences_of(language_model, few, "det"):
        ids, positions = reference.encode(example.words)
        if reference.causal:
            assert (list(sentence.prompt.ids), list(sentence.prompt.targets)) == (ids, ids[1:])
        else:
            masked = [at for at, piece in enumerate(sentence.prompt.ids) if piece == reference.tokenizer.mask_token_id]
            words = [own for own in positions if set(own) & set(masked)]
            assert masked == list(sentence.prompt.positions) == [at for own in words for at in own]
            assert len(words) == max(1, round(0.15 * len(example.words)))


def test_matched_pairs_have_their_arcs_offsets_and_are_not_arcs():
    for rows in grammar.sentences(50):
        tree = Tree(tuple(row[1] for row in rows), tuple(row[2] for row in rows))
        arcs = list(enumerate(tree.governors, 1))
        for word, governor in arcs:
            for one, other in matched_pairs([(word, governor)], tree, random.Random(0)):
                assert other - one == governor - word if governor else other == 0
                assert not {(one, other), (other, one)} & set(arcs)
        matched = matched_pairs(arcs, tree, random.Random(0))
        assert 0 < len(matched) == len({frozenset(pair) for pair in matched})
    assert matched_pairs([(1, 2)], Tree((2, 0), ("det", "root")), random.Random(0)) == []


@pytest.fixture(scope="module")
def study(causal_probe, dev_file):
    return study_use(dev_file, causal_probe.record.model.name)


def test_the_checked_cells_span_the_ranks_and_agree_with_their_estimates(study):
    common = [values for values, arcs in zip(study.values, study.arcs, strict=True) if arcs >= 20]
    estimates, exact = zip(*((each.estimate, each.exact) for each in study.checked), strict=True)
    assert (len(estimates), estimates[0], estimates[-1]) == (24, np.max(common), np.min(common))
    assert study.agreement == pytest.approx(stats.spearmanr(estimates, exact).statistic, abs=1e-3)
    assert study.agreement > 0.85
    for each in study.checked:
        assert each.estimate == study.values[study.labels.index(each.label)][each.layer][each.head]


def test_intervals_are_those_of_resampling_sentences(causal_probe, study, dev_file):
    treebank, model = read_treebank(dev_file, Settings.read()), causal_probe.record.model.name
    cell = next(each for each in study.checked if each.label == "nsubj")
    examples = [replace(treebank, examples=(each,)) for each in treebank.examples]
    alone = [study_use(each, model, cells=[("nsubj", (cell.layer, cell.head))]).checked[0] for each in examples]
    intervals = study.intervals[study.labels.index("nsubj")][cell.layer][cell.head], cell.exact_interval
    for name, interval in zip(("estimate", "exact"), intervals, strict=True):
        values = [getattr(each, name) for each in alone]  # every sentence has one subject
        expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
        assert getattr(cell, name) == pytest.approx(np.mean(values), rel=0.01)
        assert interval == pytest.approx(tuple(expected), rel=0.15)
    assert alone[0].exact_interval is None


def test_the_csv_has_every_cell(study):
    rows = list(csv.DictReader(io.StringIO(study.to_csv())))
    assert [float(row["value"]) for row in rows] == np.ravel(study.values).tolist()
    assert sum(bool(row["exact"]) for row in rows) == 24


def test_reading_against_use_is_spearmans_correlation_over_heads(causal_probe, study, tmp_path):
    causal_probe.save(tmp_path / "copy")
    probe = Probe.load(tmp_path / "copy")
    probe.attach(study)
    found = probe.read_against_used(orientation="visible")
    mi = probe.mutual_information(orientation="visible")
    expected = {
        label: stats.spearmanr(np.ravel(mi.values[mi.labels.index(label)]), np.ravel(values)).statistic
        for label, values in zip(study.labels, study.values, strict=True)
        if label != "punct"
    }
    # The full stop is the last word, from which a causal model predicts nothing, so no head uses its arc.
    assert {each.label: each.rho for each in found.labels} == pytest.approx(expected | {"punct": None}, abs=1e-3)
    assert found.median_rho == pytest.approx(np.median([x for y, x in expected.items() if y != "root"]), abs=1e-3)
    assert f"{found.median_rho:.2f}" in found.summary


@pytest.mark.parametrize(
    ("cell", "message"), [(("iobj", "0.0"), "Unknown label 'iobj'"), (("det", "0.4"), "no head 4")]
)
def test_a_cell_that_does_not_exist_is_refused(causal_probe, few, cell, message):
    with pytest.raises(InputError, match=message):
        study_use(few, causal_probe.record.model.name, cells=[cell])


def test_a_part_of_a_map_is_not_attached_and_one_with_other_labels_is_not_compared(causal_probe, few, dev_file):
    model = causal_probe.record.model.name
    probe = Probe.fit(dev_file, model, subtypes=True)
    with pytest.raises(InputError, match="cannot be attached"):
        probe.attach(study_use(few, model, cells=[("det", "0.0")]))
    probe.attach(study_use(dev_file, model, checks=0))
    with pytest.raises(InputError, match="keeps subtypes apart"):
        probe.read_against_used()
    probe.attach(study_use(dev_file, model, checks=0, subtypes=True))
    assert "nmod:poss" in [each.label for each in probe.read_against_used().labels]


def test_a_hybrids_cells_have_their_layers_real_numbers(tmp_path, dev_file):
    study = study_use(dev_file, save_language_model(tmp_path, "lfm2"), limit=4, draws=1, cells=["det:3.1"])
    rows = study.to_records()
    assert {row["layer"] for row in rows} == {2, 3}
    [cut] = [row for row in rows if row["exact"] is not None]
    assert (cut["layer"], cut["head"], cut["value"]) == (3, 1, study.checked[0].estimate)
    best = max(rows, key=lambda row: row["value"])
    assert f"| {best['layer']}.{best['head']}, " in study.to_markdown()
    assert f"| {best['value']:.3g}" in study.to_markdown()
