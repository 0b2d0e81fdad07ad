"""Stored studies keep the sentences that they were written with, and the pages show them with titles."""

import pytest

from ipbp_dashboard.pages.controls.page import CONTROL_NAMES
from ipbp_dashboard.pages.methods.page import BASELINE_NAMES, method_title
from ipbp_dashboard.ui.studies import with_titles


@pytest.mark.parametrize("opening", ["UAS less ipbp's", "UAS difference from ipbp"])
def test_old_and_new_evidence_read_alike(opening):
    stored = f"{opening}: ipbp-mixed +0.3, v-information −0.9, raw −2.0."
    assert with_titles(stored, BASELINE_NAMES) == (
        "UAS difference from the paper’s pooling: Paper’s, mixed +0.3, V-information −0.9, Raw scores −2.0."
    )


def test_only_whole_names_change():
    assert with_titles("r = −0.90, p = 0.000 and p = 0.0001", BASELINE_NAMES) == "r = −0.90, p < 0.001 and p = 0.0001"
    assert with_titles("random, 0.7 under none and 0.6 under rand", CONTROL_NAMES) == (
        "random, 0.7 with no control task and 0.6 under the random rule"
    )
    assert list(map(method_title, ["iou", "pieces=last", "alpha=0.25"])) == [
        "IoU",
        "A word’s last piece",
        "Mixed, with alpha 0.25",
    ]
