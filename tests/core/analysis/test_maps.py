"""A map in either direction, against the two that it is made of, and its ties against a plain jackknife."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ipbp_core import InputError, Probe
from ipbp_core.analysis.heads import mutual_information
from ipbp_core.estimation.measures import jackknife
from ipbp_core.names import MEASURES
from ipbp_core.tables.measures import Information, Maps
from tests.stored import with_maps, write_older_probe
from tests.tiny_models import save_model

ONE_WAY = ("original", "transposed")


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("normalized", [True, False])
def test_a_cell_has_the_larger_direction_with_its_own_error(probe, measure, normalized):
    found, *sides = (probe.mutual_information(measure, normalized=normalized, orientation=x) for x in (None, *ONE_WAY))
    values, errors, floors = (
        np.array([getattr(x, name) for x in sides], float) for name in ("values", "errors", "noise_floor")
    )
    turned = values[1] > values[0]
    np.testing.assert_allclose(np.array(found.values, float), values.max(0), atol=1e-7)
    np.testing.assert_array_equal(np.array(found.errors, float), np.where(turned, errors[1], errors[0]))
    np.testing.assert_array_equal(found.directions, np.where(turned, "transposed", "original"))
    np.testing.assert_allclose(np.array(found.noise_floor, float), floors.max(0), atol=1e-7)
    for best, entropy in zip(found.best, found.entropy, strict=True):
        known = [each for each in best if each.value is not None]
        assert all(
            0 <= x.interval[0] <= x.value <= x.interval[1] <= (1 if normalized else entropy + 1e-6) for x in known
        )


def test_ties_and_intervals_are_those_of_a_paired_jackknife_of_means(probe):
    """A cell is a mean over 16 groups, whose jackknife is Student's t-test. Heads share most of their noise."""
    random = np.random.default_rng(0)
    rows = len(probe.record.labels) + 1
    samples = 0.4 + random.normal(0, 0.08, (1, 16, rows, 1)) + random.normal(0, 0.03, (2, 16, rows, 8))
    maps = {}
    for name, groups in zip(ONE_WAY, samples, strict=True):
        copies = np.array([groups.mean(0), *(np.delete(groups, at, 0).mean(0) for at in range(16))])
        measure = jackknife(Information(copies, np.ones((17, rows))), np.ones(16, bool))
        maps[name] = Maps({"binary": measure}, ())
    found = mutual_information("", with_maps(probe._data, maps), "binary", None, normalized=True)

    chosen = np.where(samples[1].mean(0) > samples[0].mean(0), samples[1], samples[0])
    for row, (first, *others) in enumerate(found.best):
        leader, *rest = (chosen[:, row, 4 * each.layer + each.head] for each in (first, *others))
        assert first.interval == pytest.approx(stats.ttest_1samp(leader, 0).confidence_interval(), abs=1e-3)
        tied = [stats.ttest_rel(leader, each).pvalue >= 0.05 for each in rest]
        assert ([each.tied for each in (first, *others)], found.ties[row]) == ([True, *tied], sum(tied))
    assert 0 < sum(found.ties) < 7 * rows


def test_the_exports_have_each_cells_direction_error_and_coverage(probe):
    found = probe.mutual_information("matched")
    values, directions = np.array(found.values, float), np.array(found.directions)
    known = ~np.isnan(values)
    frame = pd.read_csv(io.StringIO(found.to_csv())).dropna(subset="value")
    assert frame["direction"].tolist() == directions[known].tolist()
    np.testing.assert_allclose(frame["standard_error"], np.array(found.errors, float)[known])
    assert set(zip(frame["label"], frame["coverage"], strict=True)) <= set(
        zip(found.labels, found.coverage, strict=True)
    )

    dots = "".join(re.findall(r'class="from-governor" d="([^"]*)"', found.to_svg()))
    assert dots.count("M") == (directions[known] == "transposed").sum() > 0
    one_way = probe.mutual_information(orientation="transposed").to_svg()
    assert ("from-governor" in one_way, "looks from the governor to its dependent" in one_way) == (False, True)

    low = {x for x, share in zip(found.labels, found.coverage, strict=True) if share < 0.5 and x not in found.reasons}
    assert set(found.cautions) == {"errors", *low}
    assert found.notes == ()


def test_an_older_probe_gives_what_it_has_and_says_what_a_refit_adds(tmp_path):
    probe = Probe.load(write_older_probe(tmp_path / "older"))
    found = probe.mutual_information()
    assert (found.orientation, found.errors, found.ties, found.cautions, found.notes) == ("either", None, None, {}, ())
    assert set(MEASURES) - set(found.measures) == {"matched"}
    assert "needs a refit" in found.reasons["errors"]
    assert probe.mutual_information(orientation="either").measures == ("binary", "positive", "mixed")
    one_way = probe.mutual_information("beyond-position")
    assert (one_way.orientation, "needs a refit" in one_way.notes[0]) == ("original", True)
    for measure, orientation in (("matched", None), ("beyond-position", "either"), ("all", "transposed")):
        with pytest.raises(InputError, match="needs a refit"):
            probe.mutual_information(measure, orientation=orientation)


@pytest.mark.slow
def test_a_hybrids_views_have_its_layers_real_numbers(dev_file, tmp_path):
    probe = Probe.fit(dev_file, save_model(tmp_path, "lfm2"), controls=False)
    table = probe.mutual_information()
    assert {row["layer"] for row in table.to_records()} == {each.layer for each in table.best[0]} == {2, 3}
    assert (">3</text>" in table.to_svg(), ">1</text>" in table.to_svg().split("Layer (")[0]) == (True, False)
    assert {x.label: x.share for x in probe.head(3, 1).labels["binary"]}["det"] == table.values[
        table.labels.index("det")
    ][1][1]
    assert {each.layer for each in probe.overview().clustered} == {2, 3}
    assert all(2 <= each.layer <= 3 for each in probe.depth().points)
