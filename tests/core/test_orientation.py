"""A probe has one default orientation, and every result names the one that it read."""

import csv
import io

import numpy as np
import pytest
from scipy.stats import spearmanr

from ipbp_core import InputError, Probe
from ipbp_core.report.document import html_report
from tests import grammar
from tests.stored import files_of, without_visible_scores, write_files

WORDS = grammar.TEXT.split()
HIDDEN = "scores that the causal mask hides"

RESULTS = {
    "information": lambda probe, _, **chosen: probe.mutual_information(**chosen),
    "density": lambda probe, _, **chosen: probe.density(1, 2, "nsubj", **chosen),
    "profile": lambda probe, _, **chosen: probe.head(1, 2, **chosen),
    "overview": lambda probe, _, **chosen: probe.overview(**chosen),
    "depth": lambda probe, _, **chosen: probe.depth(**chosen),
    "parse": lambda probe, _, **chosen: probe.parse(WORDS, **chosen),
    "explanation": lambda probe, _, **chosen: probe.explain(WORDS, 3, 4, **chosen),
    "evaluation": lambda probe, gold, **chosen: probe.evaluate(gold, **chosen),
}
POOLED = ("parse", "explanation", "evaluation")


@pytest.fixture(scope="module")
def without_visible(causal_probe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("older")
    causal_probe.save(folder / "new")
    return Probe.load(write_files(folder / "older", without_visible_scores(files_of(folder / "new"))))


def view_of(result):
    return result._repr_svg_() or result._repr_markdown_() or result._repr_html_()


def figures(result):
    """Its rows, less the columns that only say how it was read."""
    return [
        {name: row[name] for name in row if name not in ("orientation", "hidden_share")} for row in result.to_records()
    ]


@pytest.mark.parametrize("name", RESULTS)
def test_a_causal_probe_is_read_from_visible_scores_unless_told_otherwise(causal_probe, dev_file, name):
    default = RESULTS[name](causal_probe, dev_file)
    visible, original = (RESULTS[name](causal_probe, dev_file, orientation=x) for x in ("visible", "original"))
    assert default == visible
    assert figures(default) != figures(original)
    for result, orientation in ((default, "visible"), (original, "original")):
        assert result.orientation == result.to_records()[0]["orientation"] == orientation
        assert orientation in view_of(result)
        assert (HIDDEN in result.model_dump_json(), HIDDEN in view_of(result)) == (orientation == "original",) * 2
    assert "refit" not in original.model_dump_json()


@pytest.mark.parametrize("name", RESULTS)
def test_an_encoders_maps_are_read_either_way_and_its_trees_in_the_papers_orientation(probe, dev_file, name):
    default = RESULTS[name](probe, dev_file)
    assert default == RESULTS[name](probe, dev_file, orientation="original" if name in POOLED else "either")
    if name not in POOLED:
        one, other = (RESULTS[name](probe, dev_file, orientation=x) for x in ("original", "transposed"))
        assert (one.orientation, other.orientation) == ("original", "transposed")
        assert figures(one) != figures(other)
        assert default in (one, other) if name == "density" else default.orientation == "either"
    assert HIDDEN not in default.model_dump_json()


@pytest.mark.parametrize("name", RESULTS)
def test_a_probe_with_no_visible_scores_says_once_that_a_refit_adds_them(without_visible, dev_file, name):
    result = RESULTS[name](without_visible, dev_file)
    said = result.model_dump_json()
    assert (result.orientation, said.count(HIDDEN), said.count("needs a refit")) == ("original", 1, 1)


@pytest.mark.parametrize("pooling", ["ipbp", "ipbp-mixed"])
@pytest.mark.parametrize("name", POOLED)
def test_the_papers_poolings_keep_its_orientation_and_say_so(causal_probe, dev_file, name, pooling):
    default = RESULTS[name](causal_probe, dev_file, pooling=pooling)
    assert default == RESULTS[name](causal_probe, dev_file, pooling=pooling, orientation="original")
    assert HIDDEN in " ".join(default.notes)


def test_arc_probabilities_and_strongest_pairs_follow_the_default(causal_probe, dev_file, caplog):
    default = causal_probe.arc_probabilities(WORDS)
    np.testing.assert_array_equal(default, causal_probe.arc_probabilities(WORDS, orientation="visible"))
    assert HIDDEN not in caplog.text
    assert not np.array_equal(default, causal_probe.arc_probabilities(WORDS, orientation="original"))
    assert HIDDEN in caplog.text
    inspection = causal_probe.inspect(dev_file)
    assert inspection.evaluation.orientation == "visible"
    assert inspection.pairs(1, 2) == inspection.pairs(1, 2, orientation="visible")


def test_an_encoders_strongest_pairs_are_in_the_direction_of_their_cell(probe, dev_file):
    inspection, table = probe.inspect(dev_file), probe.mutual_information()
    scores = {each.number: probe.attention([x.form for x in each.gold]) for each in inspection.sentences}
    directions = np.array(table.directions[table.labels.index("nsubj")])
    assert set(directions.flat) == {"original", "transposed"}
    for (layer, head), direction in np.ndenumerate(directions):
        arcs = [
            scores[each.number][layer, head][(word, arc.head) if direction == "original" else (arc.head, word)]
            for each in inspection.sentences
            for word, arc in enumerate(each.gold, 1)
            if arc.deprel == "nsubj"
        ]
        pairs = inspection.pairs(layer, head, "nsubj")
        assert {each.orientation for each in pairs} == {direction}
        assert [each.score for each in pairs] == pytest.approx(sorted(arcs, reverse=True)[:10], abs=2e-3)

    older = type(inspection).model_validate(inspection.model_dump(exclude={"strongest_transposed", "from_governor"}))
    layer, head = np.argwhere(directions == "transposed")[0].tolist()
    as_before = inspection.pairs(layer, head, "nsubj", orientation="original")
    assert older.pairs(layer, head, "nsubj", orientation="original") == as_before
    [first, *_] = older.pairs(layer, head, "nsubj")
    assert (first.score, first.orientation, "Run it again" in first.notes[0]) == (as_before[0].score, "original", True)
    with pytest.raises(InputError, match="Run it again"):
        older.pairs(layer, head, orientation="transposed")


@pytest.mark.parametrize("name", ["probe", "causal_probe"])
def test_depth_weighs_layers_by_the_information_of_the_default_map(request, name):
    probe = request.getfixturevalue(name)
    information = probe.mutual_information("positive", normalized=False)
    by_layer = dict(zip(information.labels, np.sum(information.values, 2), strict=True))
    points = probe.depth().points
    expected = [np.average([0, 1], weights=by_layer[point.label]) for point in points]
    assert [point.layer for point in points] == pytest.approx(expected, abs=1e-5)


def test_compare_reads_each_probe_under_its_own_default(probe, causal_probe, without_visible, dev_file):
    found = probe.compare(causal_probe)
    assert (found.orientations, found.accuracy_orientations) == (("either", "visible"), ("original", "visible"))
    assert [row["orientation"] for row in found.to_records()[:: len(found.to_records()) - 1]] == ["either", "visible"]
    assert HIDDEN not in " ".join(found.notes)

    for pooling, orientation in (("refined", "visible"), ("joint", "visible"), ("ipbp", "original")):
        found = probe.compare(causal_probe, pooling=pooling)
        assert found.accuracy_orientations[1] == orientation
        assert found.accuracy[0].las[1] == causal_probe.evaluate(dev_file, pooling=pooling).las
        assert (HIDDEN in " ".join(found.notes)) == (orientation == "original")

    assert probe.compare(causal_probe, orientation="transposed").accuracy == ()
    assert not np.any(without_visible.compare(causal_probe, orientation="original").heads.difference)
    found = without_visible.compare(causal_probe)
    assert np.any(found.heads.difference)
    assert "with itself" not in " ".join(found.notes)
    row = next(csv.DictReader(io.StringIO(found.to_csv())))
    assert (row["first_orientation"], row["second_orientation"]) == ("original", "visible")
    assert all(each in found.to_svg() for each in ("(orientation visible)", "(orientation original)", HIDDEN))


def test_a_records_rows_and_its_report_lead_with_the_default(causal_probe, without_visible):
    first = causal_probe.to_records()[0]
    own = causal_probe.record.visible.held_out.find(first["pooling"], first["decoder"])
    assert (first["orientation"], first["calibration_error"]) == ("visible", own.calibration_error)
    header = html_report(causal_probe).split("</header>")[0]
    assert "refined pooling, in the orientation <code>visible</code>" in header
    assert html_report(without_visible).count("needs a refit") == 1


def test_a_sweep_of_a_causal_model_gives_visible_scores(swept):
    assert swept.mutual_information() == swept.mutual_information(orientation="visible")
    assert swept.head(1, 2) == swept.head(1, 2, orientation="visible")
    assert [HIDDEN in " ".join(swept.head(1, 2, orientation=x).notes) for x in (None, "original")] == [False, True]
    assert any(row.las != row.visible.las for row in swept.rows)
    for row, cells in zip(swept.rows, swept.to_records(), strict=True):
        assert (cells["orientation"], cells["las"], cells["original_las"]) == ("visible", row.visible.las, row.las)
        assert cells["random_weights_las"] == row.visible.controls["random-weights"].las
    assert "in the orientation visible" in swept.to_markdown()


@pytest.mark.parametrize(
    ("name", "subjects", "least"), [("roberta-base", (8, 6), 0.62), ("bert-base-uncased", (4, 10), 0.75)]
)
def test_an_encoders_default_map_finds_its_subject_head_and_agrees_with_use(name, subjects, least):
    probe = Probe.load(name)
    found, one_way = probe.read_against_used(), probe.read_against_used(orientation="original")
    nsubj = next(each for each in found.labels if each.label == "nsubj")
    assert (nsubj.most_readable[0], nsubj.directions[0]) == (subjects, "transposed")

    bits, use = probe.mutual_information(normalized=False), probe.use_study()
    commonest = [label for label in probe.record.label_names if label not in ("punct", "root")][:15]
    rhos = [
        spearmanr(*(np.ravel(x.values[x.labels.index(label)]) for x in (bits, use))).statistic for label in commonest
    ]
    assert found.median_rho_commonest == pytest.approx(np.median(rhos), abs=1e-3)
    assert found.median_rho_commonest >= least > one_way.median_rho_commonest
    assert found.median_rho > one_way.median_rho
    assert all(f"is {x:.2f}." in found.summary for x in (found.median_rho, found.median_rho_commonest))
    assert ["look the other way" in each.summary for each in (found, one_way)] == [False, True]


def test_gpt2s_leading_head_is_one_that_it_uses():
    gpt2 = Probe.load("gpt2")
    default, hidden = (gpt2.overview(**chosen).standouts[0] for chosen in ({}, {"orientation": "original"}))
    assert default.rank_by_use <= 14 < 72 < hidden.rank_by_use
    assert gpt2.read_against_used() == gpt2.read_against_used(orientation="visible")
    assert HIDDEN in view_of(gpt2.read_against_used(orientation="original"))


def test_compare_finds_gpt2s_objects_in_its_visible_scores():
    gpt2, encoder = Probe.load("gpt2"), Probe.load("roberta-base")
    best = {}
    for orientation in (None, "original"):
        found = encoder.compare(gpt2, orientation=orientation)
        table = gpt2.mutual_information(orientation=orientation)
        best[orientation] = max(found.depth[1].best[found.labels.index("obj")])
        assert best[orientation] == pytest.approx(np.max(table.values[table.labels.index("obj")]), abs=1e-6)
    assert best[None] > best["original"]
