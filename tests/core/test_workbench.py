import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from ipbp_core import InputError, Probe, ProbeError, check_treebank, split_treebank, study_baselines, study_controls
from ipbp_core.analysis.comparison import sampling_variance
from ipbp_core.drawing.latex import latex_tree
from ipbp_core.estimation.estimates import SingleHeads
from ipbp_core.estimation.histograms import Grid, Histograms
from ipbp_core.parses import Arc
from ipbp_core.passes import Supervisor, supervised
from tests import grammar
from tests.tiny_models import save_model


@pytest.fixture(scope="module")
def inspection(probe, dev_file):
    return probe.inspect(dev_file, pooling="ipbp")


def test_a_split_is_seeded_whole_and_keeps_a_repeated_sentence_on_one_side(dev_file):
    train, held_out = split_treebank([dev_file, dev_file], 0.25)
    assert (len(train.examples), len(held_out.examples)) == (60, 20)
    assert not {each.words for each in train.examples} & {each.words for each in held_out.examples}
    assert split_treebank([dev_file, dev_file], 0.25)[1] == held_out != split_treebank([dev_file] * 2, 0.25, seed=1)[1]
    with pytest.raises(InputError, match="between 0 and 1"):
        split_treebank(dev_file, 10)


@pytest.mark.parametrize(("sentences", "warned"), [(499, True), (500, False)])
def test_a_small_treebank_gets_a_warning(tmp_path, tiny_bert, caplog, sentences, warned):
    (path := tmp_path / "small.conllu").write_text(grammar.conllu(grammar.sentences(sentences)))
    Probe.fit(path, tiny_bert)
    assert (
        ("too small for a good probe" in caplog.text) == ("too small" in str(check_treebank(path).warnings)) == warned
    )


def test_searching_agrees_with_the_scores_and_the_confusion_matrix(inspection, probe, dev_file):
    scores = probe.evaluate(dev_file, pooling="ipbp")

    def words(**filters):
        return sum(len(each.matched) for each in inspection.find(limit=99, **filters).sentences)

    assert inspection.evaluation == scores
    assert 100 - 100 * words(error="governor") / scores.words == pytest.approx(scores.uas, abs=0.01)
    assert 100 - 100 * words(error="any") / scores.words == pytest.approx(scores.las, abs=0.01)
    for gold, row in scores.confusion.items():
        assert {predicted: words(label=gold, predicted=predicted) for predicted in row} == row
    trees = grammar.sentences(40, seed=1)
    assert words(word=" THE", label="det") == sum(row[0] == "the" for rows in trees for row in rows)
    assert inspection.find(min_words=7, max_words=8).total == sum(len(rows) in (7, 8) for rows in trees)
    assert inspection.find(error="none").total + inspection.find(error="any").total == 40
    assert [each.number for each in inspection.find(offset=38).sentences] == [39, 40]


@pytest.mark.parametrize("label", ["obj", "no-arc", None])
def test_a_heads_strongest_pairs_are_the_top_of_all_its_scores(probe, train_file, label):
    scores = []
    for rows in grammar.sentences(300):
        matrix = probe.head_scores([row[0] for row in rows], 1, 3).scores
        for word, (_, head, name) in enumerate(rows, 1):
            others = (other for other in range(1, len(rows) + 1) if other != word)
            scores += [matrix[word][x] for x in others if label in (None, name if x == head else "no-arc")]
    pairs = probe.inspect(train_file).pairs(1, 3, label)
    np.testing.assert_allclose([pair.score for pair in pairs], sorted(scores)[::-1][:10], atol=2e-3)
    for pair in pairs:
        own = probe.head_scores(pair.words, 1, 3).scores[pair.dependent][pair.governor]
        assert pair.score == pytest.approx(own, abs=2e-3)


@pytest.mark.parametrize("measure", ["binary", "positive"])
def test_the_standard_error_of_information_is_its_spread_over_samples(measure):
    """Each of 400 heads is another sample from the same distributions."""
    classes = torch.tensor([0] * 300 + [1] * 700 + [2] * 5000)
    scores = (
        torch.randn(6000, 400, generator=torch.Generator().manual_seed(0)) + torch.tensor([2.0, 0.5, 0])[classes, None]
    )
    histograms = Histograms(Grid.covering(scores), 3, bands=1)
    histograms.update(scores, classes)
    heads = SingleHeads.from_histograms(histograms)
    stated, spread = (
        sampling_variance(heads.densities, measure).mean(1).sqrt(),
        heads.information[measure].bits[:2].std(1),
    )
    np.testing.assert_allclose(stated, spread, rtol=0.15)


def test_a_comparison_is_the_second_less_the_first_and_says_what_else_differs(probe, tmp_path, train_file, dev_file):
    same = probe.compare(probe)
    assert (same.notes, same.heads.beyond_noise, np.abs(same.heads.difference).max()) == ((), 0, 0)
    other = Probe.fit(train_file, save_model(tmp_path, "bert", seed=5), limit=200)
    found, rows = probe.compare(other), list(csv.DictReader(io.StringIO(probe.compare(other).to_csv())))
    first, second = (
        np.array(mi.values[mi.labels.index("det")]) for mi in (x.mutual_information() for x in (probe, other))
    )
    np.testing.assert_allclose(found.heads.difference[found.labels.index("det")], second - first, atol=2e-6)
    np.testing.assert_allclose([float(x["second"]) for x in rows if x["label"] == "det"], second.ravel(), atol=1e-6)
    np.testing.assert_allclose(found.depth[1].best[found.labels.index("det")], second.max(1), atol=1e-6)
    assert abs(found.heads.moved[0].difference) == np.abs(found.heads.difference).max()
    assert found.heads.moved[0].beyond_noise
    assert [("fitted on" in note, "scored on" in note) for note in found.notes] == [(True, False), (False, True)]
    with pytest.raises(InputError, match="architecture"):
        probe.compare(Probe.load("gpt2")).to_svg()


def test_a_notebook_gets_valid_svg_for_trees_and_heatmaps(probe, inspection):
    mi = probe.mutual_information()
    for result in (
        mi,
        probe.compare(probe),
        probe.head_scores(["<", "a"], 0, 0),
        probe.parse("a <b> & c"),
        inspection.sentences[0],
    ):
        assert ElementTree.fromstring(result._repr_svg_()).tag.endswith("svg")
    fills = [each.get("fill") for each in ElementTree.fromstring(mi.to_svg()).iterfind(".//{*}g/{*}g/{*}rect")]
    assert fills[int(np.argmax(mi.values))] == "#fde725"


def test_latex_has_every_arc_and_no_users_command():
    words = [Arc(form=r"\input{x}&%", head=2, deprel="a_b", probability=0.2), Arc(form="~$#^", head=0, deprel="root")]
    lines = [line.strip() for line in latex_tree(words).split("\n")]
    assert lines[2] == r"{\textbackslash{}input\{x\}\symbol{38}\%} \& {\textasciitilde{}\$\#\textasciicircum{}} \\"
    assert lines[4:6] == [
        r"\depedge[edge height=3ex, edge style={dashed}]{2}{1}{a\_b}",
        r"\deproot[edge height=7.5ex]{2}{root}",
    ]
    assert r"{1}{2}{a\_b}" in latex_tree(words, right_to_left=True)


def test_an_archive_opens_as_the_folder_does_and_replaces_only_an_archive_of_a_probe(studied, tmp_path):
    stored, path = Probe.load(studied / "probes" / "studied"), tmp_path / "mine.zip"
    stored.save(path)
    opened = Probe.load(path)
    assert (opened.id, opened.record, opened.control_study()) == ("mine", stored.record, stored.control_study())
    assert opened.parse("the fox saw a hen") == stored.parse("the fox saw a hen")
    with pytest.raises(ProbeError, match="exists"):
        stored.save(path)
    stored.save(path, overwrite=True)
    path.write_text("a thesis")
    with pytest.raises(ProbeError, match="other things"):
        stored.save(path, overwrite=True)
    assert path.read_text() == "a thesis"


@pytest.mark.parametrize("work", ["inspect", "baselines", "controls"])
def test_every_kind_of_pass_resumes_from_its_checkpoints_to_the_same_result(work, probe, tiny_bert, tmp_path):
    (path := tmp_path / "trees.conllu").write_text(grammar.conllu([grammar.DERIVED, *grammar.sentences(800)]))
    run, stages = {
        "inspect": (lambda: probe.inspect(path), ["Evaluating"]),
        "baselines": (lambda: study_baselines(path, path, tiny_bert, random_weights=False), ["Fitting", "Scoring"]),
        "controls": (lambda: study_controls(path, path, tiny_bert, limit=80), ["Ranking heads", "Scoring heads"]),
    }[work]

    def attempt(crash_in):
        reports = []

        def report(supervisor):
            reports.append(supervisor.stage)
            if reports.count(crash_in) == 2:  # its start, then its first step
                raise KeyboardInterrupt

        with supervised(supervisor := Supervisor(report, tmp_path / "checkpoints", 0)):
            return run(), supervisor

    for stage in stages:
        with pytest.raises(KeyboardInterrupt):
            attempt(stage)
    resumed, supervisor = attempt(None)
    assert 0 < supervisor.restored < supervisor.done
    assert resumed == run()


def test_a_checkpoint_of_other_weights_is_not_used_and_seen_sentences_get_a_warning(tmp_path, train_file, caplog):
    restored = []
    for seed in (0, 0, 1):
        with supervised(supervisor := Supervisor(lambda _: None, tmp_path / "checkpoints", 0)):
            Probe.fit(train_file, save_model(tmp_path / "model", "bert", seed=seed), held_out=train_file)
        restored.append(supervisor.restored > 0)
    assert restored == [False, True, False]
    assert "not those of unseen text" in caplog.text


def test_work_goes_on_when_no_checkpoint_can_be_saved(tmp_path, probe, dev_file, caplog):
    (tmp_path / "file").touch()
    with supervised(Supervisor(lambda _: None, tmp_path / "file" / "checkpoints", 0)):
        found = probe.evaluate(dev_file)
    assert found == probe.evaluate(dev_file)
    assert "checkpoint cannot be saved" in caplog.text


def test_two_passes_with_one_label_each_give_their_own_result(tmp_path, probe, dev_file):
    poolings = ("joint", "ipbp")
    direct = [probe.evaluate(dev_file, pooling=name) for name in poolings]
    assert direct[0].uas != direct[1].uas
    for restored in (False, True):
        with supervised(supervisor := Supervisor(lambda _: None, tmp_path, 0)):
            assert [probe.evaluate(dev_file, pooling=name) for name in poolings] == direct
        assert (supervisor.restored > 0) == restored
