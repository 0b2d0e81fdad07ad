import pytest

from ipbp_core import Probe, study_use
from tests.servers import WORDS, add, as_json, client, post, problem, start, wait
from tests.stored import files_of, without_visible_scores, write_files


@pytest.fixture
def home_with_causal(own_home, causal_probe):
    causal_probe.save(own_home / "probes" / "causal")
    return own_home


def assert_close(found, expected):
    """A job runs on fewer threads, so its sums can differ in their last digits."""
    if isinstance(expected, dict | list):
        assert len(found) == len(expected)
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_close(found[key], expected[key])
    else:
        assert found == (pytest.approx(expected, rel=2e-3, abs=2e-4) if isinstance(expected, float) else expected)


def test_the_routes_give_what_python_gives(home_with_causal):
    probe = Probe.load("causal")
    api = client()
    change = {"off": [[0, 1]], "cut": [[2, 3]], "heads": [[1, 0]]}
    found = post(api, "/intervene", probe="causal", words=WORDS, **change).json()
    assert found == as_json(probe.intervene(WORDS, **change))
    found = post(api, "/attribute", probe="causal", good="the fox saw", bad=["fox", "the"], off=[[1, 1]]).json()
    assert found == as_json(probe.attribute("the fox saw", ["fox", "the"], off="1.1"))
    pair = {"good": "the fox saw a hen", "bad": ["the", "fox", "found"]}
    found = post(api, "/trace", probe="causal", **pair).json()
    assert found == as_json(probe.trace(**pair))
    first = found["flows"][0]
    for off in (first, "{layer}.{head}:{query}:{key}".format(**first), list(first.values())[:4]):
        changed = post(api, "/trace", probe="causal", **pair, off=[off], limit=3).json()
        assert changed == as_json(probe.trace(**pair, off=[first], limit=3))
        assert changed["margin_off"] != found["margin"]
    visible = {"orientation": "visible"}
    assert api.get("/probes/causal/mi", params=visible).json() == as_json(probe.mutual_information(**visible))
    density = api.get("/probes/causal/density?layer=0&head=1&label=det&orientation=visible").json()
    assert density == as_json(probe.density(0, 1, "det", **visible))
    assert post(api, "/parse", probe="causal", words=WORDS, **visible).json() == as_json(probe.parse(WORDS, **visible))


def test_what_cannot_be_done_is_refused_with_its_cause(home_with_causal):
    api = client()
    assert "no language-model head" in problem(post(api, "/intervene", words=WORDS, off=[[0, 0]]), 422)
    assert "no language-model head" in problem(post(api, "/attribute", good="a hen", bad="hen a"), 422)
    assert "no head 4" in problem(post(api, "/intervene", probe="causal", words=WORDS, off=[[0, 4]]), 422)
    assert "are the same" in problem(post(api, "/trace", probe="causal", good="a hen", bad="a  hen"), 422)
    assert "not a flow" in problem(post(api, "/trace", probe="causal", good="a hen", bad="a fox", off=["x"]), 422)
    probes = home_with_causal / "probes"
    write_files(probes / "older", without_visible_scores(files_of(probes / "causal")))
    assert "needs a refit" in problem(api.get("/probes/older/mi?orientation=visible"), 422)
    assert "not causal" in problem(api.get("/probes/tiny/mi?orientation=visible"), 422)
    assert "ipbp study use" in problem(api.get("/probes/causal/use"), 404)
    assert "line 2" in problem(api.post("/pairs", files={"file": ("x.csv", "good,bad\na,b,c\n")}), 422)
    assert api.get("/pairs").json() == {"pair_files": [], "unreadable": {}}


@pytest.mark.slow
def test_jobs_give_what_the_direct_calls_give(home_with_causal, dev_file, pairs_file):
    model = Probe.load("causal").record.model.name
    with client() as api:
        add(api, dev_file.read_bytes(), dev_file.name)
        for _ in range(2):
            uploaded = api.post("/pairs", files={"file": (pairs_file.name, pairs_file.read_bytes())}).json()
        assert (uploaded["id"], uploaded["pairs"]) == ("swapped", 16)
        cell = {"label": "det", "layer": 1, "head": 0}
        whole = start(api, kind="use", probe="causal", treebank="dev", checks=4)
        cut = start(api, kind="use", probe="causal", treebank="dev", cells=[cell])
        pairs = start(api, kind="pairs", probe="causal", pairs="swapped", sizes=[1, 2])
        assert "still needs" in problem(api.delete("/pairs/swapped"), 409)
        assert wait(api, pairs)["state"] == "done"
        results = {job: api.get(f"/jobs/{job}/result").json() for job in (whole, cut, pairs)}
        assert api.get("/probes/causal/use").json() == results[whole]  # the single cell did not take its place
        attached = api.get("/probes/causal/pairs").json()
        assert api.get("/probes/causal/use/comparison").json() == as_json(Probe.load("causal").read_against_used())
        assert api.delete("/pairs/swapped").status_code == 204

    assert_close(results[whole], as_json(study_use(dev_file, model, checks=4)))
    assert_close(results[cut], as_json(study_use(dev_file, model, cells=[("det", "1.0")])))
    direct = Probe.load("causal").study_pairs(pairs_file, sizes=[1, 2])
    assert_close(attached, as_json(direct.as_attached()))
    [file] = results[pairs]["report_card"]["files"]
    assert [(x["good"], x["bad"]) for x in file["pairs"]] == [
        (x.good, x.bad) for x in direct.report_card.files[0].pairs
    ]
    file["pairs"] = []  # a probe keeps all but these
    assert attached == results[pairs]
    assert len({row["margin"] for row in results[pairs]["rows"]}) > 4
