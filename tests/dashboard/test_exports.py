"""No chart goes without a test of its CSV. This also has those tests for the Use page and the page of one head."""

import ast
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from ipbp_dashboard.charts.exports import record_rows
from ipbp_dashboard.charts.theme import themed
from ipbp_dashboard.pages.head.figures import offset_bars, part_of_speech_bars
from ipbp_dashboard.pages.pairs.scoring import margin_histogram
from ipbp_dashboard.pages.use.figures import information_heatmap, read_against_used_scatter, use_heatmap
from ipbp_dashboard.pages.use.pair_figures import switch_off_curves
from tests.dashboard.exported import cells, rows_of, table
from tests.servers import client

BUILDING_BLOCKS = {"themed", "label_grid", "layer_grid", "made_with", "frame_cell", "exported"}


@pytest.fixture(scope="module")
def get():
    api = client()
    return lambda resource: api.get(f"/probes/gpt2{resource}").raise_for_status().json()


def functions(paths):
    for path in paths:
        yield from (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef))


def test_every_figure_is_drawn_in_a_test_that_reads_its_csv():
    figures = {
        each.name
        for each in functions(Path(files("ipbp_dashboard")).rglob("*.py"))
        if not each.name.startswith("_") and "Figure" in ast.unparse(each.returns)
    }
    covered = set()
    for test in functions(Path(__file__).parent.glob("test_*.py")):
        called = {ast.unparse(node.func).split(".")[-1] for node in ast.walk(test) if isinstance(node, ast.Call)}
        if test.name.startswith("test_") and called & {"table", "rows_of"}:
            covered |= called
    assert figures > BUILDING_BLOCKS
    assert figures - covered - BUILDING_BLOCKS == set()


def test_a_column_that_pandas_would_misread_is_caught():
    with pytest.raises(AssertionError, match="misreads the column head"):
        rows_of(themed([], rows=record_rows([{"head": "0.10"}])))


def test_the_use_maps_and_their_scatter(get):
    study, mi = get("/use"), get("/mi")
    labels = study["labels"]
    columns = ("label", "layer", "head")
    assert table(use_heatmap(study, labels, "arcs"), *columns, "value") == cells(labels, study["values"])
    assert table(use_heatmap(study, labels, "control"), *columns, "value") == cells(labels, study["matched"])
    excess = np.array(table(use_heatmap(study, labels, "excess"), "value"), dtype=float)
    np.testing.assert_allclose(excess.ravel(), np.ravel(study["values"] - np.array(study["matched"], dtype=float)))

    read = [mi["values"][mi["labels"].index(label)] for label in labels]
    assert table(information_heatmap(mi, study, labels), *columns, "value") == cells(labels, read)
    [obj] = [each for each in get("/use/comparison")["labels"] if each["label"] == "obj"]
    scatter = read_against_used_scatter(mi, study, obj, (0, 0))
    row = labels.index("obj")
    assert table(scatter, *columns, "information_share_of_entropy") == cells(["obj"], [read[row]])
    assert table(scatter, *columns, "use_nats_per_arc") == cells(["obj"], [study["values"][row]])


@pytest.mark.parametrize("measure", ["accuracy", "margin"])
def test_the_curves_of_heads_that_are_switched_off(get, measure):
    study = get("/pairs")
    paradigm = study["paradigms"][0]
    figure = switch_off_curves(paradigm, study["rows"], measure)
    expected = set()
    for row in study["rows"]:
        if row["paradigm"] == paradigm["name"]:
            curve = (row["matched_to"], "random") if row["matched_to"] else (row["ranking"], "ranked")
            expected.add((*curve, row["k"], row[measure], *row[f"{measure}_interval"]))
            expected.add((*curve, 0, paradigm[measure], *paradigm[f"{measure}_interval"]))
    assert sorted(table(figure, "order", "chosen", "heads_off", "value", "low", "high")) == sorted(expected)


def test_the_margins_of_minimal_pairs_and_no_bar_mixes_those_that_fail_with_the_rest():
    margins = [-3.0, 0.0, 0.001, 0.2, 9.0]
    pairs = [{"good": f"good {at}", "bad": f"bad {at}"} for at in range(5)]
    figure = margin_histogram({"margins": margins, "pairs": pairs})
    assert table(figure, "good", "margin") == [(f"good {at}", margin) for at, margin in enumerate(margins)]
    [bars] = figure.data
    assert (bars.y[bars.x < 0].sum(), bars.y[bars.x > 0].sum()) == (2, 3)


def test_where_a_heads_attention_goes(get):
    head = get("/heads/4/11")
    rows = table(offset_bars(head["offsets"], head["special"]), "offset", "token", "share", "even")
    assert set(rows) == {
        (x.get("offset"), x.get("token"), x["share"], x["even"]) for x in head["offsets"] + head["special"]
    }
    assert rows_of(part_of_speech_bars(head["parts_of_speech"])) == head["parts_of_speech"]
