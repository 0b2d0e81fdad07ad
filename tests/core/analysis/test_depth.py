import pytest
from scipy import stats

from ipbp_core.analysis.depth import Depth, DepthPoint, correlate

RISING = [0, 1, 2, 4, 3, 5, 6, 8, 7, 9]


def depth_of(layers):
    points = [
        DepthPoint(label=str(depth), count=50, rare=False, depth=depth, layer=layer, best_predicted=True)
        for depth, layer in enumerate(layers)
    ]
    return Depth(points=points, correlations=[correlate("best-predicted", points), correlate("all", points)])


@pytest.mark.parametrize(
    ("layers", "verdict", "answer"),
    [(RISING, "held", "Yes"), (RISING[::-1], "failed", "No:"), ([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], "not shown", "This")],
)
def test_the_verdict_follows_the_sign_of_a_significant_correlation(layers, verdict, answer):
    depth, reference = depth_of(layers), stats.pearsonr(range(10), layers)
    assert depth.model_dump()["verdict"] == verdict
    assert depth.summary.startswith(answer)
    assert f"r = {reference.statistic:.2f}".replace("-", "−") in depth.summary
    assert depth.summary.endswith(f"p = {reference.pvalue:.3f}." if verdict == "not shown" else "p < 0.001.")
    assert Depth.model_validate_json(depth.model_dump_json()) == depth


def test_a_verdict_that_the_other_labels_do_not_bear_out_says_so():
    ten, others = depth_of(RISING), depth_of(RISING[::-1]).points
    depth = ten.model_copy(update={"correlations": (ten.correlations[0], correlate("all", ten.points + others))})
    assert depth.summary.startswith("Over all 20 labels no trend is shown")
    assert depth.summary.endswith(f"by that test its claim held. {ten.summary.split('. ', 1)[1]}")


def test_too_few_labels_give_no_verdict():
    depth = depth_of([1, 2])
    assert (depth.verdict, depth.summary.split(",")[0]) == ("not shown", "There is no verdict")
