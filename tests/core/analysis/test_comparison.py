import csv
import io

import numpy as np
import pytest

from ipbp_core import InputError, Probe
from tests.tiny_models import save_model


def test_a_comparison_is_the_second_less_the_first_and_says_what_else_differs(probe, tmp_path, train_file, dev_file):
    same = probe.compare(probe)
    assert (same.heads.beyond_noise, np.abs(same.heads.difference).max()) == (0, 0)
    assert ["with itself" in note for note in same.notes] == [True]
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
