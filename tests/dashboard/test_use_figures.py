"""The Use page's figures and its comparison of two trees, on made-up numbers."""

import json

import numpy as np
import pytest

from ipbp_dashboard.pages.use.figures import information_heatmap, read_against_used_scatter, use_heatmap
from ipbp_dashboard.pages.use.pair_figures import switch_off_curves
from ipbp_dashboard.ui.wording import format_nats

STUDY = {
    "model": {"layer_numbers": [3, 7]},
    "labels": ["det", "<b>", "root"],
    "arcs": [100, 5, 50],
    "values": [[[1.0, 0.1], [0.01, 0.0]], [[0.001, 0.01], [0.1, 1e-9]], [[0.0, 0.0], [0.0, 0.0]]],
    "matched": [[[0.9, 0.2], [0.01, 0.0]], [[0.001, 0.01], [0.1, 1e-9]], [[None, None], [None, None]]],
}
MI = {
    "labels": ["<b>", "root", "det"],
    "rare": [],
    "layer_numbers": [3, 7],
    "orientation": "visible",
    "errors": None,
    "directions": None,
    "unit": "share of entropy",
    "values": [[[0.5, 0.5], [0.5, 0.5]], [[None, None], [None, None]], [[0.1, 0.4], [0.3, 0.2]]],
}


def column(figure, name):
    return next(each["values"] for each in json.loads(figure.layout.meta["columns"]) if each["name"] == name)


def ticks(figure):
    bar = figure.data[0].colorbar
    return dict(zip(bar.ticktext, bar.tickvals, strict=True))


def test_colour_is_logarithmic_and_the_rows_keep_the_values():
    figure = use_heatmap(STUDY, ["det"], "arcs")
    scale = ticks(figure)
    np.testing.assert_allclose(figure.data[0].z[0], [scale[x] for x in ("10⁰", "10⁻¹", "10⁻²", "≤ 10⁻³")])
    assert column(figure, "value") == [1.0, 0.1, 0.01, 0.0]
    assert ticks(use_heatmap(STUDY, ["det"], "control")) == scale


def test_one_huge_cell_does_not_leave_the_rest_dark():
    values = [[[1.0, 2e-5], [3e-5, 4e-5]]]
    figure = use_heatmap(STUDY | {"values": values, "matched": values}, ["det"], "arcs")
    assert figure.data[0].z.min() > 0


def test_arcs_less_control_keeps_its_sign_and_has_no_value_without_a_control():
    figure = use_heatmap(STUDY, ["det", "root"], "excess")
    cells = figure.data[0]
    np.testing.assert_allclose(cells.z[0], [ticks(figure)[x] for x in ("10⁻¹", "−10⁻¹", "≈ 0", "≈ 0")])
    assert cells.zmin == -cells.zmax
    assert np.isnan(cells.z[1]).all()


@pytest.mark.parametrize("table", ["arcs", "control", "excess"])
def test_a_map_of_zeros_has_a_scale(table):
    cells = use_heatmap(STUDY, ["root"], table).data[0]
    assert cells.zmin < cells.zmax


def test_both_maps_have_the_same_axes_whatever_order_the_probe_has():
    labels = ["det", "<b>"]
    use = use_heatmap(STUDY, labels, "arcs")
    information = information_heatmap(MI, STUDY, labels)
    assert (use.layout.xaxis, use.layout.yaxis) == (information.layout.xaxis, information.layout.yaxis)
    assert use.layout.yaxis.ticktext == ("det", "&lt;b&gt; †")
    assert information.data[0].z[0].tolist() == [0.1, 0.4, 0.3, 0.2]


def test_the_scatter_has_every_head_and_names_the_best():
    label = {"label": "det", "rho": -0.2, "most_readable": [[3, 1], [7, 0]], "most_used": [[3, 0], [3, 1]]}
    figure = read_against_used_scatter(MI, STUDY, label, (7, 1))
    assert {trace.name: list(zip(trace.text, trace.x, trace.y, strict=True)) for trace in figure.data} == {
        "Other heads": [("", 0.2, 0.01)],
        "Most used": [("3.0", 0.1, 1.0)],
        "Most readable": [("7.0", 0.3, 0.01)],
        "Both": [("3.1", 0.4, 0.1)],
        "Chosen": [("", 0.2, 0.01)],
    }
    assert "ρ = −0.20" in figure.layout.annotations[0].text
    assert column(figure, "use_nats_per_arc") == [1.0, 0.1, 0.01, 0.0]


def test_each_order_starts_from_none_off_beside_its_own_random_heads():
    def row(ranking, matched_to, accuracy, paradigm="a"):
        figures = {"accuracy": accuracy, "accuracy_interval": [accuracy - 5, accuracy + 5]}
        return {
            "paradigm": paradigm,
            "ranking": ranking,
            "matched_to": matched_to,
            "k": 1,
            "heads": [[0, 10]],
        } | figures

    paradigm = {"name": "a", "label": "nsubj", "accuracy": 80, "accuracy_interval": None}
    rows = [
        row("mi", None, 75),
        row("random", "mi", 78),
        row("attribution", None, 40),
        row("random", "attribution", 70),
        row("use", None, 10, "b"),
    ]
    figure = switch_off_curves(paradigm, rows, "accuracy")
    lines = [(trace.xaxis, trace.x, trace.y) for trace in figure.data if trace.fill is None]
    assert lines == [(axis, (0, 1), (80, y)) for axis, y in (("x", 70), ("x", 40), ("x2", 78), ("x2", 75))]
    assert figure.data[2].y == (35, 45)
    assert column(figure, "heads")[:4] == ["", "[0.10]", "", ""]


@pytest.mark.parametrize(
    ("value", "text"), [(0.01234, "0.0123"), (-1.234e-7, "−1.23×10⁻⁷"), (-0.0, "0"), (None, "–"), (np.nan, "–")]
)
def test_nats_have_three_digits(value, text):
    assert format_nats(value) == text
