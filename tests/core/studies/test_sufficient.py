import csv
import io
import json

import numpy as np
import pytest

from ipbp_core import InputError, Probe
from ipbp_core.attention import model
from ipbp_core.compute.passes import Supervisor, supervised
from ipbp_core.estimation import features
from ipbp_core.tables.layout import BANDS
from tests.servers import add, as_json, client, problem, start, wait


@pytest.fixture(scope="module")
def study(probe, dev_file):
    return probe.study_sufficient(dev_file)


def figures(scored):
    return [scored.uas, scored.las, *scored.uas_interval, *scored.las_interval]


def assert_as_evaluated(study, probe, dev_file, **options):
    orders = {"greedy": study.heads, "mi": study.heads_by_mi}
    cases = [(x, {"heads": orders[x.ranking][: x.k]}) for x in study.curve if x.ranking in orders]
    cases += [(x, {"layers": range(x.layer * (x.span == "alone"), x.layer + 1)}) for x in study.layers]
    all_heads, whole, position = study.references
    for point, chosen in [*cases, (all_heads, {"heads": study.heads}), (whole, {"pooling": "joint"})]:
        evaluation = probe.evaluate(dev_file, **chosen, **options)
        assert figures(point) == pytest.approx(figures(evaluation), abs=0.011), point
    assert figures(position) == pytest.approx(figures(evaluation.controls[1]), abs=0.011)


def test_every_point_is_what_an_evaluation_of_those_heads_gives(study, probe, dev_file):
    assert [(x.k, x.ranking) for x in study.curve] == [(k, x) for k in (1, 2, 4, 8) for x in ("greedy", "mi", "random")]
    assert len({point.uas for point in study.curve}) > 4
    assert study.notes == ()
    assert_as_evaluated(study, probe, dev_file)
    information = np.array(probe.mutual_information("all").values[0])
    assert [information[head] for head in study.heads_by_mi] == sorted(information.flat, reverse=True)
    greedy, by_mi, random = study.curve[:3]
    assert greedy.uas_against_mi == pytest.approx(greedy.uas - by_mi.uas, abs=0.011)
    assert random.draws_interval[0] < random.uas < random.draws_interval[1]


def test_visible_scores_and_the_other_decoder(causal_probe, probe, dev_file):
    options = {"orientation": "visible", "decoder": "mst"}
    study = causal_probe.study_sufficient(dev_file, sizes=[3], **options)
    assert_as_evaluated(study, causal_probe, dev_file, **options)
    default, hidden = (causal_probe.study_sufficient(dev_file, limit=2, orientation=x) for x in (None, "original"))
    assert (default.settings.orientation, default.notes) == ("visible", ())
    assert "scores that the causal mask hides" in hidden.notes[0]
    with pytest.raises(InputError, match="is not causal"):
        probe.study_sufficient(dev_file, orientation="visible")


def test_the_greedy_order_is_that_of_whole_determinants(study, probe):
    joint = probe._runtime.estimates.joint
    cells = joint.cells.numpy()
    colouring = np.linalg.inv(joint.whitening.double().numpy())
    scales = []
    for cell, scale in enumerate(joint.shapes.scales.tolist()):
        variances, directions = (each.double().numpy() for each in joint.shapes.axes(cell))
        rest = np.eye(len(colouring)) - directions.T @ directions
        scales.append(colouring @ (directions.T @ np.diag(variances) @ directions + scale * rest) @ colouring.T)
    means = joint.means.double().numpy() @ colouring.T
    weights = joint.counts.double().numpy()
    is_arc = cells // BANDS < len(probe.record.labels)
    bands = []
    for band in set(cells[is_arc] % BANDS):
        own = cells % BANDS == band
        arcs = weights[own & is_arc].sum()
        weights[own & ~is_arc] *= arcs / weights[own & ~is_arc].sum()
        apart = means[own] - np.average(means[own], 0, weights[own])
        within = np.einsum("c,cij->ij", weights[own], np.array(scales)[own])
        bands.append((arcs, within + np.einsum("c,ci,cj->ij", weights[own], apart, apart), within))

    def separation(heads):
        block = np.ix_(*[[head + 8 * way for head in heads for way in (0, 1)]] * 2)
        return sum(arcs * (np.linalg.slogdet(x[block])[1] - np.linalg.slogdet(y[block])[1]) for arcs, x, y in bands)

    order = []
    for _ in range(8):
        order.append(max(set(range(8)) - set(order), key=lambda head: separation([*order, head])))
    assert [4 * layer + head for layer, head in study.heads] == order
    assert study.heads != study.heads_by_mi


@pytest.mark.parametrize("kept", [1, 5])
def test_a_model_with_more_heads_than_are_kept(kept, tiny_bert, train_file, dev_file, monkeypatch):
    monkeypatch.setattr(features, "MAX_HEADS", kept)
    probe = Probe.fit(train_file, tiny_bert, limit=100)
    study = probe.study_sufficient(dev_file)
    assert len(study.heads) == sum(point.k for point in study.layers if point.span == "alone") == kept
    assert f"only the {kept} most informative of this model's 8" in study.notes[0]
    assert_as_evaluated(study, probe, dev_file)
    assert "fitted on 100 of the 300 sentences" in probe.study_sufficient(train_file, limit=2).notes[0]


def test_it_warns_of_training_sentences_and_refuses_sizes_that_cannot_be(probe, train_file, tmp_path, caplog):
    (renamed := tmp_path / "other.conllu").write_text(train_file.read_text())
    study = probe.study_sufficient(renamed, limit=1)
    assert "fitted on 300 of the 300 sentences" in study.notes[0]
    assert study.notes[0] in caplog.text
    assert (study.treebank.sentences, study.curve[0].uas_interval) == (1, None)
    with pytest.raises(InputError, match="reads 8 heads, so 9 cannot"):
        probe.study_sufficient(renamed, sizes=[9])
    with pytest.raises(InputError, match="option sizes is 0"):
        probe.study_sufficient(renamed, sizes=[0])


def test_it_resumes_to_the_same_result(probe, train_file, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "_GROUP_PAIRS", 1)

    def crash(supervisor):
        if supervisor.done:
            raise KeyboardInterrupt

    with supervised(Supervisor(crash, tmp_path, 0)), pytest.raises(KeyboardInterrupt):
        probe.study_sufficient(train_file, sizes=[2])
    with supervised(supervisor := Supervisor(lambda _: None, tmp_path, 0)):
        resumed = probe.study_sufficient(train_file, sizes=[2])
    assert 0 < supervisor.restored < supervisor.done == supervisor.expected
    assert resumed == probe.study_sufficient(train_file, sizes=[2])


def test_it_attaches_to_its_own_probe_alone(study, ipbp, own_home, tiny_bert, train_file, dev_file):
    other = Probe.fit(train_file, tiny_bert, pieces="first", limit=50)
    with pytest.raises(InputError, match="holds for one probe"):
        other.attach(study)
    other.save(own_home / "probes" / "other")
    command = ("study", "sufficient", "--probe", "tiny", "--json", "--attach")
    assert "holds for one probe" in ipbp(*command, "other", "read-only-afterwards.conllu")[0]
    code, printed = ipbp(*command, "tiny", dev_file)
    assert (code, json.loads(printed)) == (0, as_json(study))
    assert Probe.load("tiny").sufficient_study() == study


@pytest.mark.slow
def test_it_is_a_job_and_a_route_with_exports(study, own_home, dev_file):
    with client() as api:
        assert "no study of sufficient" in problem(api.get("/probes/tiny/sufficient"), 404)
        add(api, dev_file.read_bytes())
        job = wait(api, start(api, kind="sufficient", probe="tiny", treebank="trees"))
        assert job["state"] == "done", job["error"]
        served = api.get("/probes/tiny/sufficient").json()
        rows = list(csv.DictReader(io.StringIO(api.get("/probes/tiny/sufficient?format=csv").text)))
        markdown = api.get("/probes/tiny/sufficient?format=markdown").text
    for part in ("heads", "curve", "layers", "references"):
        assert served[part] == as_json(study)[part]
    assert [float(row["uas"]) for row in rows] == [x.uas for x in (*study.curve, *study.layers, *study.references)]
    assert [(row["choice"], row["layer"], row["k"]) for row in rows[15:17]] == [
        ("up-to", "1", "8"),
        ("all-heads", "", ""),
    ]
    assert f"| up to 1 | 8 | {study.layers[-1].uas:.1f} " in markdown


def test_a_probe_with_too_few_arcs_has_no_order(tiny_bert, train_file, dev_file):
    with pytest.raises(InputError, match="too few arcs"):
        Probe.fit(train_file, tiny_bert, limit=1).study_sufficient(dev_file, limit=2)
