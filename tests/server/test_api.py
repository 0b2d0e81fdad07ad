import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from xml.etree import ElementTree

import numpy as np
import pytest

from ipbp_core import ModelError, Probe
from ipbp_core.inference.parsing import Parsing
from tests.servers import WORDS, as_json, client, post, problem


@pytest.fixture
def api(probe):
    with client(max_waiting=2) as started:
        yield started


def test_read_routes_give_what_python_gives_with_no_model(api, probe):
    assert [each["id"] for each in api.get("/probes").json()["probes"]] == [
        "roberta-base",
        "bert-base-uncased",
        "gpt2",
        "smollm2-135m",
        "xlm-roberta-base",
        "tiny",
    ]
    assert api.get("/probes/tiny").json() == as_json(probe.record) | {"id": "tiny"}
    mi = api.get("/probes/tiny/mi?measure=beyond-position&normalized=false").json()
    assert mi == as_json(probe.mutual_information("beyond-position", normalized=False))
    assert np.shape(mi["values"]) == (len(mi["labels"]), 2, 4)
    density = api.get("/probes/tiny/density?layer=1&head=3&label=det").json()
    assert density == as_json(probe.density(1, 3, "det"))
    for curve in density["curves"]:
        assert np.trapezoid(curve["likelihood"], density["grid"]) == pytest.approx(1, abs=0.01)
    assert api.get("/probes/tiny/depth").json() == as_json(probe.depth())
    assert api.get("/health").json()["models"] == {}


def test_a_head_is_served_with_no_model_and_an_unknown_one_is_refused(api, probe):
    assert api.get("/probes/tiny/heads/1/3").json() == as_json(probe.head(1, 3))
    transposed = api.get("/probes/tiny/heads/1/3?orientation=transposed").json()
    assert transposed == as_json(probe.head(1, 3, orientation="transposed"))
    assert api.get("/health").json()["models"] == {}
    assert "no layer 2" in problem(api.get("/probes/tiny/heads/2/0"), 422)
    assert "no head -1" in problem(api.get("/probes/tiny/heads/0/-1"), 422)
    assert "integer" in problem(api.get("/probes/tiny/heads/1.3/0"), 422)
    assert "not causal" in problem(api.get("/probes/tiny/heads/0/0?orientation=visible"), 422)
    assert "no probe" in problem(api.get("/probes/absent/heads/0/0"), 404)


def test_sentence_routes_give_what_python_gives(api, stored_probe):
    parse = post(api, "/parse", text=" ".join(WORDS), pooling="ipbp", decoder="mst").json()
    assert parse == as_json(stored_probe.parse(WORDS, pooling="ipbp", decoder="mst"))
    many = [WORDS, ["a", "hen"], WORDS[:1]]
    assert post(api, "/parse", sentences=many).json() == as_json(stored_probe.parse(many))
    assert post(api, "/scores", words=WORDS, layer=1, head=2).json() == as_json(stored_probe.head_scores(WORDS, 1, 2))
    weights = post(api, "/scores", words=WORDS, layer=1, head=2, weights=True).json()
    assert weights == as_json(stored_probe.head_scores(WORDS, 1, 2, weights=True))
    assert post(api, "/explain", words=WORDS, dependent=1, governor=2).json() == as_json(
        stored_probe.explain(WORDS, 1, 2)
    )
    svg = ElementTree.fromstring(api.post("/draw", json={"words": parse["sentences"][0]["words"], "marked": [2]}).text)
    assert [each.get("data-word") for each in svg.iter() if each.get("class") == "arc differs"] == ["2"]
    assert api.get("/health").json()["models"]["tiny"]["state"] == "ready"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"text": " \n"}, 422, "blank"),
        ({}, 422, "either `text` or `words`"),
        ({"text": "a", "words": ["a"]}, 422, "not both"),
        ({"words": []}, 422, "empty"),
        ({"words": ["Owls hunt mice.", "Mice hide."]}, 422, "looks like a whole sentence"),
        ({"words": ["a"], "sentences": [["a"]]}, 422, "only `sentences`"),
        ({"sentences": []}, 422, "`sentences` is empty"),
        ({"sentences": ["Owls hunt mice."]}, 422, "sentences.0"),
        ({"sentences": [["a"], [" "]]}, 422, "Sentence 2: Word 1 is blank"),
        ({"sentences": [["a"], ["a"] * 301]}, 422, "Sentence 2 is too long"),
        ({"sentences": [["a"]] * 501}, 422, "501 sentences"),
        ({"words": ["a", 3]}, 422, "words.1"),
        ({"text": "a \ud83d"}, 422, "nicode"),
        ({"text": "a", "\ud83d": 1}, 422, r"'\ud83d' is not valid Unicode"),
        ({"text": "a", "pooling": "\ud83d"}, 422, r"pooling: '\ud83d' is not valid Unicode"),
        ({"text": "a", "poling": "ipbp"}, 422, "poling"),
        ({"text": "a", "pooling": "best"}, 422, "'joint'"),
        ({"text": "a " * 301}, 422, "301 words"),
        ({"text": "zqxjvkwpfh " * 120}, 422, "allows 128"),
        ({"text": "Go. " * 501}, 422, "501 sentences"),
        ({"text": "a" * 1_000_001}, 413, "1,000,000 bytes"),
        ({"text": "a", "probe": "../probes/tiny"}, 404, "no probe"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_parse_requests_get_a_clear_error(api, body, status, message):
    assert message in problem(post(api, "/parse", **body), status)


def test_every_other_error_has_the_same_shape(api):
    for content in (b"{", b"", b"[1]", b"\xff\xfe\xfa"):
        response = api.post("/parse", content=content, headers={"content-type": "application/json"})
        assert problem(response, 400 if b"\xff" in content else 422)
    assert "Content-Type" in problem(api.post("/parse", data={"text": "a"}), 422)
    assert problem(api.get("/nothing"), 404)
    assert problem(api.get("/parse"), 405)
    assert "0 to 1" in problem(api.get("/probes/tiny/density?layer=9&head=0&label=det"), 422)
    assert "label" in problem(api.get("/probes/tiny/density?layer=0&head=0"), 422)
    assert "no arc" in problem(post(api, "/explain", words=WORDS, dependent=9, governor=0), 422)
    loop = [{"form": "a", "head": 1, "deprel": "x", "probability": 1}]
    assert "cycle" in problem(api.post("/draw", json={"words": loop}), 422)


def test_a_damaged_probe_does_not_hide_the_others(probe, home, tmp_path):
    shutil.copytree(home / "probes", tmp_path / "probes")
    (tmp_path / "probes/broken").mkdir()
    api = client(home=tmp_path)
    listing = api.get("/probes").json()
    assert "tiny" in [each["id"] for each in listing["probes"]]
    assert "damaged" in listing["unreadable"]["broken"]
    assert "damaged" in problem(api.get("/probes/broken/mi"), 409)


@pytest.mark.parametrize(("owner", "step"), [(Probe, "load_model"), (Parsing, "parse")])
def test_model_work_blocks_no_read_and_overload_is_turned_away(api, monkeypatch, owner, step):
    release, real = Event(), getattr(owner, step)

    def held(*arguments, **options):
        assert release.wait(60)
        return real(*arguments, **options)

    monkeypatch.setattr(owner, step, held)
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(post, api, "/parse", words=WORDS) for _ in range(2)]
        try:
            for _ in range(600):
                if len(api.app.state.library.admission.waiting) == 2:
                    break
                time.sleep(0.05)
            refused = post(api, "/parse", words=WORDS)
            assert "already waiting" in problem(refused, 503)
            assert refused.headers["retry-after"]
            assert api.get("/health").status_code == api.get("/probes/tiny/mi").status_code == 200
            assert not any(each.done() for each in waiting)
        finally:
            release.set()
        assert [each.result().status_code for each in waiting] == [200, 200]


def test_a_failed_download_is_reported_and_tried_again(api, monkeypatch):
    def offline(_):
        raise ModelError("No network.")

    with monkeypatch.context() as patch:
        patch.setattr(Probe, "load_model", offline)
        assert problem(post(api, "/parse", words=WORDS), 503) == "No network."
        assert api.get("/health").json()["models"]["tiny"] == {"state": "failed", "message": "No network."}
    assert post(api, "/parse", words=WORDS).status_code == 200


def test_the_openapi_examples_are_valid_requests(api):
    spec = api.get("/openapi.json").json()
    assert "HTTPValidationError" not in spec["components"]["schemas"]
    for example in spec["components"]["schemas"]["ParseRequest"]["examples"]:
        assert post(api, "/parse", **example).status_code == 200
    assert "//" not in api.get("/docs").text.replace("<!--", "")


def test_studies_are_served_in_every_format_and_ranked_again(api, studied, baseline_study, control_study):
    assert "--attach" in problem(api.get("/probes/tiny/controls"), 404)
    api = client(home=studied)
    for name, study in (("baselines", baseline_study), ("controls", control_study)):
        assert api.get(f"/probes/studied/{name}").json() == as_json(study)
        assert api.get(f"/probes/studied/{name}?format=csv").text == study.to_csv()
    ranking = "/probes/studied/controls/ranking?relation="
    assert api.get(f"{ranking}obj&control=rand&weight=2").json() == as_json(control_study.ranking("obj", ["rand"], 2))
    assert api.get(f"{ranking}obj&control=none").json()["controls"] == []
    assert api.get(f"{ranking}obj").json()["controls"] == ["rws", "rlm"]
    assert "nsubj, obj" in problem(api.get(f"{ranking}iobj"), 422)
    assert "λ" in problem(api.get(f"{ranking}obj&weight=nan"), 422)


def test_parse_takes_the_papers_settings_and_mask_gives_what_python_gives(api, stored_probe):
    settings = {"pooling": "ipbp-mixed", "budget": 3, "alpha": 0.2, "orientation": "transposed"}
    assert post(api, "/parse", words=WORDS, **settings).json() == as_json(stored_probe.parse(WORDS, **settings))
    assert "takes no budget" in problem(post(api, "/parse", words=WORDS, budget=3), 422)
    assert post(api, "/mask", words=WORDS, word=2).json() == as_json(stored_probe.mask(WORDS, 2))
