"""Every chart's rows hold the API's numbers. Reading a figure's rows also checks its CSV."""

import json
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from ipbp_core import Probe
from ipbp_dashboard.charts.attention import score_matrix
from ipbp_dashboard.charts.confusion import confusion_matrix
from ipbp_dashboard.charts.grids import HeadOrder
from ipbp_dashboard.pages.accuracy import figures as accuracy
from ipbp_dashboard.pages.compare import figures as compare
from ipbp_dashboard.pages.controls import figures as controls
from ipbp_dashboard.pages.depth import figures as depth
from ipbp_dashboard.pages.heads import figures as heads
from ipbp_dashboard.pages.methods import figures as methods
from ipbp_dashboard.pages.methods import page as methods_page
from ipbp_dashboard.pages.parse import figures as sentence
from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.choices import METHODS, RANKINGS
from tests.dashboard.exported import cells, rows_of, table
from tests.formats.keep import HERE
from tests.servers import WORDS, client, post

LAYERS = HEADS = 12
MARKUP = "<b>R&D</b>"


@pytest.fixture(scope="module")
def api():
    return client()


@pytest.fixture(scope="module")
def get(api):
    """Reads a resource of a bundled probe, which needs no model."""
    return lambda resource, **query: api.get(f"/probes/roberta-base{resource}", params=query).raise_for_status().json()


@pytest.fixture(scope="module")
def scores(get):
    """The default pooling's score comes first, and then its controls'."""
    record = get("")
    usual = [x for x in record["held_out"]["scores"] if x["pooling"] in (record["pooling"], None)]
    by_control = {each["control"]: each for each in usual if each["decoder"] in ("eisner", None)}
    names = {None: "Probe", "random-weights": "Untrained model", "position": "Position only", "next-word": "Next word"}
    return {name: by_control[control] for control, name in names.items()}


@pytest.fixture(scope="module")
def comparison(get):
    return get("/compare/bert-base-uncased")


@pytest.fixture(scope="module")
def baselines(get):
    return get("/baselines")


@pytest.fixture(scope="module")
def rankings(get):
    return get("/controls/ranking", relation="obj")


def test_the_heatmap_keeps_hidden_values_beside_their_noise_floor(get):
    mi = get("/mi", orientation="original")
    figure = heads.label_heatmap(mi, mark=True, hide_noise=True)
    assert table(figure, "label", "layer", "head", "value") == cells(mi["labels"], mi["values"])
    assert set(table(figure, "label", "noise_floor")) == set(zip(mi["labels"], mi["noise_floor"], strict=True))
    assert set(table(figure, "unit")) == {(mi["unit"],)}
    rows = rows_of(figure)
    assert {(row["label"], row["layer"], row["head"]) for row in rows if row["selected"]} == {
        (label, *place) for label, places in zip(mi["labels"], mi["selected"], strict=True) for place in places
    }
    hidden = np.isnan(figure.data[0].z).ravel().tolist()
    assert any(hidden)
    assert hidden == [row["value"] <= row["noise_floor"] for row in rows]


def test_the_heatmap_is_scaled_to_the_rows_that_it_draws_in_the_order_that_it_is_given(get):
    mi = get("/mi")
    labels = ["obj", "punct"]
    values = np.array([mi["values"][mi["labels"].index(label)] for label in labels])
    order = HeadOrder("Sorted", get("/overview")["clustered"])
    names = [f"{layer}.{head}" for layer, head in order.heads]
    expected = np.array([[row[layer, head] for layer, head in order.heads] for row in values])
    options = {"mark": False, "hide_noise": False, "labels": labels, "order": order}

    shared = heads.label_heatmap(mi, **options)
    assert (list(shared.data[0].x), shared.data[0].zmax) == (names, values.max())
    np.testing.assert_array_equal(shared.data[0].z, expected)
    assert list(shared.layout.meta["key"]) == ["▲", "▼"]

    figure = heads.label_heatmap(mi, by_row=True, **options)
    np.testing.assert_allclose(figure.data[0].z, expected / expected.max(1, keepdims=True))
    np.testing.assert_array_equal(figure.data[0].customdata, expected)
    assert table(figure, "label", "layer", "head", "value") == cells(labels, values)
    for row in rows_of(figure):
        assert names[row["column"]] == f"{row['layer']}.{row['head']}"
        assert figure.data[0].z[labels.index(row["label"]), row["column"]] == row["part_of_best_in_row"]


def test_one_labels_map_has_only_that_labels_rows(get):
    mi = get("/mi", normalized=False)
    figure = heads.layer_map(mi, 3, 0, 0, mark=False, hide_noise=True)
    assert table(figure, "label", "layer", "head", "value") == cells(mi["labels"][3:4], mi["values"][3:4])
    assert set(table(figure, "noise_floor", "unit")) == {(mi["noise_floor"][3], "bits")}


def test_a_large_heatmap_names_each_label_once_as_plain_text_and_keeps_missing_values():
    labels = [MARKUP, *map(str, range(49))]
    values = np.random.default_rng(0).random((50, 16, 64)).round(6).tolist()
    values[0][1][2] = None
    mi = {"labels": labels, "values": values, "unit": "bits", "noise_floor": None, "selected": [[] for _ in labels]}
    mi |= {"hidden_share": None, "orientation": "original", "selected_by": "ipbp", "rare": []}
    mi |= {"layer_numbers": list(range(16)), "errors": None, "directions": None}
    figure = heads.label_heatmap(mi, mark=True, hide_noise=True)
    assert table(figure, "label", "layer", "head", "value") == cells(labels, values)
    assert len(json.dumps(figure.layout.meta)) < 1.5 * len(json.dumps(values))


def triangles(figure):
    """Each marked cell's row and column, with how far its triangle's tip is from its centre and from its base."""
    paths = "".join(shape.path for shape in figure.layout.shapes if shape.name == "directions")
    corners = np.array(re.findall(r"-?[\d.]+", paths), dtype=float).reshape(-1, 3, 2)
    return {(round(tip[1]), round(tip[0])): (tip[1] - round(tip[1]), tip[1] - base[1]) for tip, base, _ in corners}


def test_each_cell_has_its_direction_and_error_under_its_layers_real_number():
    values = [[[0.1, 0.4], [0.3, None]], [[0.02, 0.0], [0.01, 0.019]]]
    errors = [[[0.01, 0.04], [0.03, None]], [[0.002, 0.0], [0.001, 0.005]]]
    up, down = "original", "transposed"
    directions = [[[up, down], [up, up]], [[down, up], [up, up]]]
    mi = {"labels": ["det", "aux"], "values": values, "errors": errors, "directions": directions, "unit": "bits"}
    mi |= {"layer_numbers": [3, 7], "orientation": "either", "coverage": [0.9, 0.18], "selected": [[[7, 0]], []]}
    mi |= {"noise_floor": None, "hidden_share": None, "selected_by": "ipbp", "rare": []}
    order = HeadOrder("Sorted", [(7, 0), (3, 1), (3, 0), (7, 1)])
    figure = heads.label_heatmap(mi, mark=True, hide_noise=False, order=order)

    assert table(figure, "layer", "head", "value", "standard_error", "direction", "coverage", "selected")[:4] == [
        (3, 0, 0.1, 0.01, up, 0.9, 0),
        (3, 1, 0.4, 0.04, down, 0.9, 0),
        (7, 0, 0.3, 0.03, up, 0.9, 1),
        (7, 1, None, None, up, 0.9, 0),
    ]
    assert list(figure.data[0].x) == ["7.0", "3.1", "3.0", "7.1"]
    assert figure.data[0].hovertext[0][1] == "<br>standard error 0.04<br>▼ the governor looks at its dependent"
    assert [re.sub("<.*?>", "", tick).split() for tick in figure.layout.yaxis.ticktext] == [
        ["det", "90%"],
        ["aux", "18%"],
    ]
    # Rows run down this chart, so a triangle that stands at the top and points up has negative offsets.
    signs = {cell: set(np.sign(offsets)) for cell, offsets in triangles(figure).items()}
    assert signs == {(0, 0): {-1}, (0, 1): {1}, (1, 2): {1}, (1, 3): {-1}}

    by_layer = heads.layer_map(mi, 0, 7, 0, mark=True, hide_noise=False)
    signs = {cell: set(np.sign(offsets)) for cell, offsets in triangles(by_layer).items()}
    assert signs == {(0, 0): {1}, (0, 1): {-1}, (1, 0): {1}}
    assert (by_layer.layout.yaxis.ticktext, by_layer.data[1].y, by_layer.layout.shapes[-1].y0) == (
        ("3", "7"),
        (1,),
        0.5,
    )
    one_way = heads.label_heatmap(mi | {"orientation": "transposed"}, mark=False, hide_noise=False)
    assert (triangles(one_way), one_way.layout.xaxis.ticktext) == ({}, ("3", "7"))


def test_densities(get):
    density = get("/density", layer=7, head=9, label="obj")
    figure = heads.density_chart(density)
    assert table(figure, "class", "score", "density", "posterior") == [
        (curve["name"], *point)
        for curve in density["curves"]
        for point in zip(density["grid"], curve["likelihood"], density["posterior"], strict=True)
    ]
    assert set(table(figure, "label", "layer", "head", "prior")) == {("obj", 7, 9, density["prior"])}


@pytest.mark.parametrize("metric", ["uas", "las"])
def test_accuracy_leaves_out_a_control_that_lacks_the_metric(scores, metric):
    shown = {name: score for name, score in scores.items() if score[metric] is not None}
    assert ("Next word" in shown) == (metric == "uas")
    assert table(accuracy.headline_bars(scores, metric), "method", metric, "low", "high") == [
        (name, score[metric], *score[f"{metric}_interval"]) for name, score in shown.items()
    ]
    listed = list(scores.values())
    figures = {"label": accuracy.by_label(listed, metric, "frequent"), "length": accuracy.by_length(listed, metric)}
    for column, figure in figures.items():
        assert table(figure, "method", column, "words", metric) == [
            (name, part["name"], part["words"], part[metric])
            for name, score in shown.items()
            for part in score[f"by_{column}"]
        ]


def test_accuracy_by_label_is_sorted_with_its_counts_and_its_controls(scores):
    parts = {name: {part["name"]: part for part in score["by_label"]} for name, score in scores.items()}
    own = parts["Probe"]
    controls = [parts[name] for name in ("Untrained model", "Position only")]  # the third has no labels
    rising = {
        "frequent": lambda label: -own[label]["words"],
        "best": lambda label: -own[label]["las"],
        "worst": lambda label: own[label]["las"],
        "lead": lambda label: max(each[label]["las"] for each in controls) - own[label]["las"],
        "name": lambda label: label,
    }
    assert set(rising) == set(accuracy.LABEL_ORDERS)
    for order, key in rising.items():
        figure = accuracy.by_label(list(scores.values()), "las", order)
        labels = list(figure.layout.xaxis.ticktext)
        assert labels == sorted(own, key=key)
        assert list(figure.layout.xaxis2.ticktext) == [f"{own[label]['words']:,}" for label in labels]
        for trace in figure.data[:3]:
            assert list(trace.y) == [parts[trace.name][labels[at]]["las"] for at in trace.x]


def test_confusions(scores):
    confusion = scores["Probe"]["confusion"]
    rows = table(confusion_matrix(scores["Probe"]), "gold", "predicted", "words", "percent_of_gold")
    assert {(gold, predicted): words for gold, predicted, words, _ in rows if words} == {
        (gold, predicted): words for gold, counts in confusion.items() for predicted, words in counts.items()
    }
    expected = [100 * words / sum(confusion[gold].values()) for gold, _, words, _ in rows]
    assert [percent for *_, percent in rows] == pytest.approx(expected)


def test_the_steps_of_pooling_with_and_without_a_control(scores):
    own, untrained, other = (scores[name] for name in ("Probe", "Untrained model", "Position only"))
    figure = accuracy.step_bars({"First": (other, None), "Second": (own, untrained)}, "las")
    expected = [("First", "Probe", other), ("Second", "Probe", own), ("Second", "Untrained model", untrained)]
    assert table(figure, "pooling", "method", "las", "low", "high") == [
        (step, method, score["las"], *score["las_interval"]) for step, method, score in expected
    ]
    assert [list(trace.y) for trace in figure.data] == [[0, 1], [1]]


def test_reliability(scores):
    assert table(accuracy.reliability_chart(scores["Probe"]), "probability", "accuracy", "arcs") == [
        (each["probability"], each["accuracy"], each["words"]) for each in scores["Probe"]["reliability"]
    ]


def test_depth(get):
    points = get("/depth")["points"]
    assert rows_of(depth.depth_scatter(points)) == points


def test_two_probes_by_head(own_home, tiny_bert, train_file):
    Probe.fit(train_file, tiny_bert, pieces="last", scores="centred").save(own_home / "probes" / "other")
    comparison = client().get("/probes/tiny/compare/other").json()
    labels, compared = comparison["labels"], comparison["heads"]
    assert np.any(compared["difference"])
    change = compare.difference_heatmap(comparison, compared, labels, hide_noise=True)
    assert table(change, "label", "layer", "head", "value") == cells(labels, compared["difference"])
    assert table(change, "label", "layer", "head", "standard_error") == cells(labels, compared["standard_error"])
    assert [bool(row["beyond_noise"]) for row in rows_of(change)] == np.isfinite(change.data[0].z).ravel().tolist()
    for figure, probe in zip(compare.probe_heatmaps(comparison, labels), comparison["probes"], strict=True):
        assert table(figure, "label", "layer", "head", "value") == cells(labels, probe["values"])


def test_two_probes_by_depth_and_by_label(comparison):
    probes = ("roberta-base", "bert-base-uncased")
    obj = comparison["labels"].index("obj")
    assert table(compare.depth_lines(comparison, "obj"), "probe", "layer", "relative_depth", "value") == [
        (probe, layer, profile["depths"][layer], profile["best"][obj][layer])
        for probe, profile in zip(probes, comparison["depth"], strict=True)
        for layer in range(LAYERS)
    ]
    means = [sum(layer) / len(layer) for each in comparison["depth"] for layer in zip(*each["best"], strict=True)]
    assert [row["value"] for row in rows_of(compare.depth_lines(comparison, "All labels"))] == pytest.approx(means)
    assert table(compare.accuracy_by_label(comparison, "las"), "probe", "label", "words", "las") == [
        (probe, each["label"] or "all words", each["words"][side], each["las"][side])
        for side, probe in enumerate(probes)
        for each in comparison["accuracy"]
    ]


def test_methods_their_budgets_and_directions(baselines):
    assert table(methods.method_bars(baselines["rows"], "uas"), "method", "kind", "uas", "low", "high") == [
        (METHODS[row["method"]], row["kind"], row["uas"], *row["uas_interval"]) for row in baselines["rows"]
    ]
    points = baselines["budget_curve"]
    names = METHODS | {"ipbp": "Mutual information"}
    assert table(methods.budget_curve(points, baselines["settings"]["budget"], "las"), "method", "budget", "las") == [
        (names[point["method"]], point["budget"], point["las"]) for point in points
    ]
    directions = baselines["direction"]["points"]
    rows = rows_of(methods.direction_chart(directions))
    assert {row["label"]: row for row in rows} == {point["label"]: point for point in directions}


def test_the_methods_page_shows_rivals_and_says_when_a_study_has_none(baseline_study):
    def shown(study):
        api = SimpleNamespace(baseline_study=lambda probe, job: study.model_dump(mode="json"))
        return str(methods_page.layout(api, {"id": "tiny"}, Query("")))

    rivals = [row for row in baseline_study.rows if row.kind == "rival"]
    bars = table(methods.method_bars([row.model_dump() for row in rivals], "uas"), "method", "uas")
    assert bars == [(METHODS[row.method], row.uas) for row in rivals]
    page = shown(baseline_study)
    assert [row.note in page and f"'{row.uuas:.1f}'" in page for row in rivals] == [True] * 4
    stored = Probe.load(HERE / "version-1" / "home" / "probes" / "kept").baseline_study()
    assert ["before there were rivals" in each for each in (page, shown(stored))] == [False, True]


def test_a_methods_heads_and_their_agreement(baselines):
    classes = baselines["classes"]
    [iou] = [each for each in baselines["importances"] if each["method"] == "iou"]
    every = cells(classes, iou["values"])
    columns = ("label", "layer", "head", "value")
    assert table(methods.importance_heatmap(baselines, iou, "All labels"), *columns) == every
    assert table(methods.importance_heatmap(baselines, iou, "det"), *columns) == [x for x in every if x[0] == "det"]
    assert table(methods.agreement_bars(classes, iou, "det"), "label", "spearman_rho", "shared_top_five") == list(
        zip(classes, iou["agreement"], iou["shared_top_five"], strict=True)
    )


def test_controlled_scores(rankings):
    ranking = rankings["probes"][0]
    layers = [2 * row + 3 for row in range(LAYERS)]  # as in a hybrid model
    places = list(enumerate(product(layers, range(HEADS))))
    assert table(controls.controlled_map(ranking, layers, HEADS), "layer", "head", "value", "rank") == [
        (*place, ranking["scores"][at], ranking["order"].index(at) + 1) for at, place in places
    ]
    scatter = controls.real_against_control(ranking, layers, HEADS, "ACC@3, %")
    assert sorted(table(scatter, "layer", "head", "real", "control")) == [
        (*place, ranking["real"][at], ranking["control"][at]) for at, place in places
    ]
    best = {layers.index(row["layer"]) * HEADS + row["head"] for row in rows_of(scatter) if row["group"] == "Best five"}
    assert best == set(ranking["order"][:5])
    slices = {"training sentences": ranking["order"][:5]} | ranking["slice_heads"]
    assert table(controls.slice_layers(ranking, layers, HEADS), "slice", "layer", "best_heads") == [
        (name, layer, sum(at // HEADS == row for at in top))
        for name, top in slices.items()
        for row, layer in enumerate(layers)
    ]


def test_a_relation_with_no_control_has_nothing_to_set_against_it(rankings):
    figure = controls.real_against_control(rankings["probes"][0] | {"control": None}, range(LAYERS), HEADS, "ACC@3, %")
    assert (figure.data, rows_of(figure)) == ((), [])


def test_agreement_between_rankings(rankings):
    names = [RANKINGS[each["probe"]] for each in rankings["probes"]]
    assert table(controls.agreement_matrix(rankings), "ranking", "other_ranking", "spearman_rho") == [
        (names[one], names[other], rankings["agreement"][one][other])
        for one, other in product(range(len(names)), repeat=2)
    ]
    [overlap] = [each for each in rankings["overlaps"] if set(each["probes"]) == {"norm", "mi"}]
    rows = rows_of(controls.overlap_curves(rankings, "norm"))
    assert {row["other_ranking"] for row in rows} == set(names) - {"Norm"}
    with_mi = [(row["k"], row["percent_shared"]) for row in rows if row["other_ranking"] == "MI"]
    assert with_mi == list(enumerate(overlap["shared"], 1))
    assert [row["percent_by_chance"] for row in rows] == [100 * row["k"] / (LAYERS * HEADS) for row in rows]


def test_the_heads_behind_an_arc_are_those_drawn(api, probe):
    effects = post(api, "/explain", words=WORDS, dependent=2, governor=3).json()["heads"]
    figure = sentence.effect_bars(effects)
    rows = table(figure, "layer", "head", "effect_in_nats")
    assert set(rows) <= {(each["layer"], each["head"], each["effect"]) for each in effects}
    assert rows
    assert [f"{layer}.{head}" for layer, head, _ in rows] == [name for bars in figure.data for name in bars.y]


def test_repeated_words_are_told_apart_by_their_ids(api, probe):
    scores = post(api, "/scores", words=WORDS, layer=1, head=2).json()
    words = scores["words"]
    assert table(score_matrix(scores, (2, 3), "original"), "query_id", "query", "key_id", "key", "score") == [
        (query, words[query], key, words[key], scores["scores"][query][key])
        for query, key in product(range(1, len(words)), range(len(words)))
    ]
    moves = np.mean(post(api, "/mask", words=WORDS, word=2).json()["attention"], 1) * 100
    moves[:, 1] = np.nan
    assert table(sentence.movement_map(moves, WORDS, [3, 7]), "layer", "word_id", "word", "percent_moved") == [
        (layer, at + 1, word, None if at == 1 else moves[row, at])
        for row, layer in enumerate([3, 7])
        for at, word in enumerate(WORDS)
    ]
