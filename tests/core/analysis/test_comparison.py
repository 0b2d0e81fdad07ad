import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

from ipbp_core import InputError, Probe, compare_probes
from tests.servers import as_json, client, problem
from tests.stored import with_maps, write_older_probe
from tests.tiny_models import save_model

BUNDLED = ("roberta-base", "bert-base-uncased", "gpt2", "xlm-roberta-base")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def renamed(probe, name, **changes):
    return Probe(name, replace(probe._data, **changes), probe._context)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, train_file):
    """The tiny model with new queries in head 1.2. Nothing in its record names the model that it came from."""
    folder = save_model(tmp_path_factory.mktemp("tuned"), "bert")
    weights = load_file(folder / "model.safetensors")
    attention = "encoder.layer.1.attention.self"
    weights[f"{attention}.query.weight"][16:24] = 2 * weights[f"{attention}.key.weight"][:8]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return renamed(Probe.fit(train_file, folder, controls=False), "tuned")


@pytest.fixture(scope="module")
def bundled():
    return [Probe.load(name) for name in BUNDLED]


@pytest.mark.parametrize("measure", ["binary", "matched"])
def test_a_fine_tuned_copy_differs_beyond_noise_in_the_head_that_changed_and_in_no_other(probe, tuned, measure):
    found = probe.compare(tuned, measure=measure)
    heads = found.heads
    assert "maps agree" in heads.origin
    beyond = np.abs(heads.difference) > heads.threshold * np.array(heads.standard_error)
    assert (np.argwhere(beyond.any(0)).tolist(), beyond.sum()) == ([[1, 2]], heads.beyond_noise)
    assert "in head 1.2" in found.findings[-1]

    most = heads.moved[0]
    first, second = (
        mi.values[mi.labels.index(most.label)][1][2]
        for mi in (x.mutual_information(measure, orientation=most.direction) for x in (probe, tuned))
    )
    assert (most.first, most.second, most.difference) == pytest.approx((first, second, second - first), abs=2e-6)
    assert abs(most.difference) == np.abs(heads.difference).max()
    assert [float(row["difference"]) for row in rows_of(found.to_csv())] == np.ravel(heads.difference).tolist()


def test_each_probe_is_paired_with_the_earliest_of_its_origin_and_the_rest_say_why_not(
    probe, tuned, causal_probe, tmp_path, train_file
):
    stranger = Probe.fit(train_file, save_model(tmp_path, "bert", seed=5), limit=200, controls=False)
    probes = [renamed(causal_probe, "unsaved"), stranger, renamed(probe, "tiny"), tuned]
    found = compare_probes(probes)
    assert ([each.probes for each in found.differences], found.heads) == ([(2, 3)], None)
    assert [each.name for each in found.probes] == ["unsaved", "unsaved (2)", "tiny", "tuned"]
    assert "differ in architecture" in found.probes[1].reasons["differences"]
    assert "neither their records nor their maps" in found.probes[2].reasons["differences"]
    assert found.probes[2].reasons["differences"] in found.notes
    assert found.orientations == ("visible", "either", "either", "either")
    assert "fitted on different sentences" in " ".join(found.notes)
    assert "leaves out unsaved (2) and tuned" in found.findings[0]
    assert "cannot be ranked" in probe.compare(stranger).findings[0]
    assert (found.probes[1].control, "control" in found.probes[1].reasons) == (None, True)
    for own, shown, depth in zip(probes, found.probes, found.depth, strict=True):
        mi = own.mutual_information()
        rows = list(map(mi.labels.index, found.labels))
        np.testing.assert_allclose(shown.values, np.array(mi.values)[rows], atol=1e-6)
        np.testing.assert_allclose(depth.best, np.array(mi.values)[rows].max(2), atol=1e-6)
        assert shown.best == [mi.best[row] for row in rows]
        assert shown.ties == tuple(sum(each.tied for each in best) - 1 for best in shown.best)
    with pytest.raises(InputError, match=r"no table of differences.*neither their records"):
        probe.compare(stranger, table="differences")


def test_a_probe_does_not_differ_from_itself_and_an_older_one_flags_nothing(probe, tmp_path):
    same = probe.compare(probe)
    assert (same.heads.beyond_noise, np.abs(same.heads.difference).max()) == (0, 0)
    assert "with itself" in same.notes[0]

    older = Probe.load(write_older_probe(tmp_path / "older"))
    maps = older._data.maps
    found = older.compare(
        renamed(older, "turned", arrays=with_maps(older._data, maps | {"original": maps["transposed"]}).arrays)
    )
    heads = found.heads
    assert np.any(heads.difference)
    assert (heads.standard_error, heads.threshold, heads.beyond_noise) == (None, None, None)
    assert {(each.standard_error, each.beyond_noise) for each in heads.moved} == {(None, None)}
    assert "refit" in heads.reasons["standard_error"]
    assert "cannot be told from noise" in found.findings[-1]
    with pytest.raises(InputError, match=r"older: .*matched.*refit"):
        probe.compare(older, measure="matched")


def test_the_bundled_probes_give_one_table_and_one_figure_on_one_scale(bundled):
    found = compare_probes(bundled)
    assert found.differences == ()
    assert "equally well, from roberta-base and bert-base-uncased. This leaves out xlm" in found.findings[0]
    assert " ".join(found.notes).count("needs a refit") == 0
    table = {row[0]: row[1:] for row in found.side_by_side()}
    assert [cell.split()[0] for cell in table["nsubj"][:2]] == ["8.6▼", "4.10▼"]
    summary = {row["probe"]: row for row in rows_of(found.to_csv())}
    for own in bundled:
        scores = own.record.under().held_out
        assert float(summary[own.id]["las"]) == scores.find("refined", "eisner").las
        assert float(summary[own.id]["untrained_las"]) == scores.find("refined", "eisner", "random-weights").las

    maps = [np.array(x.values)[list(map(found.labels.index, found.common_labels))] for x in found.probes]
    svg = ElementTree.fromstring(found.to_svg())
    assert list(svg.itertext()).count(f"{np.max(maps):.3g}") == len(bundled)
    assert all(f"{name} (orientation" in "".join(svg.itertext()) for name in BUNDLED)


def test_a_users_text_stays_text(probe, tuned):
    name = "=<b>|[red]"
    found = compare_probes([renamed(probe, name), tuned])
    assert name in "".join(ElementTree.fromstring(found.to_svg()).itertext())
    assert rows_of(found.to_csv())[0]["probe"] == f"'{name}"
    assert r"| =\<b\>\|\[red\] | tuned |" in found.to_markdown()


def test_python_the_command_and_rest_agree(ipbp, stored_probe):
    expected = compare_probes([stored_probe, "gpt2", stored_probe])
    names = ["tiny", "gpt2", "tiny"]
    api = client()
    assert json.loads(ipbp("compare", *names, "--json")[1]) == as_json(expected)
    assert api.get("/compare", params={"probe": names}).json() == as_json(expected)
    for kind in ("csv", "markdown", "svg"):
        text = getattr(expected, f"to_{kind}")()
        assert ipbp("compare", *names, "--format", kind)[1].rstrip() == text.rstrip()
        assert api.get("/compare", params={"probe": names, "format": kind}).text == text
    printed = ipbp("compare", *names)[1]
    assert printed.startswith(expected.findings[0])
    assert all(cell in printed for cell in expected.side_by_side()[-1])
    cells = rows_of(ipbp("compare", *names, "--format", "csv", "--table", "maps")[1])
    assert [float(x["value"]) for x in cells if x["probe"] == "gpt2"] == np.ravel(expected.probes[1].values).tolist()

    assert "two or more" in ipbp("compare", "tiny")[0]
    assert "--format csv" in ipbp("compare", *names, "--table", "maps")[0]
    assert "probe" in problem(api.get("/compare", params={"probe": "tiny"}), 422)
    assert "nobody" in problem(api.get("/compare", params={"probe": ["tiny", "nobody"]}), 404)
    with pytest.raises(InputError, match="two or more"):
        compare_probes("gpt2")
