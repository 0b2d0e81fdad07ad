"""The work that a request is queued and bounded by is near what really goes through the model."""

import pytest
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from ipbp_core import Probe
from ipbp_core.attention.model import AttentionModel
from ipbp_server.scheduling.scheduler import Scheduler
from tests.servers import client, post, problem
from tests.tiny_models import save_model

pytestmark = pytest.mark.slow
SPACED = ["the", "old", "fox", "saw", "a", "hen", "near", "the", "river"]
UNSPACED = ["狐狸在河边看见了一只母鸡和一只老猫头鹰"]


@pytest.fixture(scope="module")
def served(tmp_path_factory, dev_file):
    home = tmp_path_factory.mktemp("work")
    for name, builder in (("gpt2", AutoModelForCausalLM), ("bert", AutoModelForMaskedLM)):
        Probe.fit(dev_file, save_model(home / name, name, builder=builder), controls=False).save(home / "probes" / name)
    return home


def requests_for(words):
    pair = {"good": " ".join([*words, "fox ran"]), "bad": " ".join([*words, "hen ran"])}
    return {
        "/parse": {"words": words},
        "/scores": {"words": words, "layer": 1, "head": 0},
        "/explain": {"words": words, "dependent": 1, "governor": 0},
        "/mask": {"words": words, "word": 1},
        "/intervene": {"words": words, "off": [[0, 1]]},
        "/attribute": pair | {"off": [[0, 1]]},
        "/trace": pair,
        "/read": {"words": words},
    }


@pytest.mark.parametrize("words", [SPACED, UNSPACED])
@pytest.mark.parametrize("probe", ["gpt2-local", "bert"])
def test_the_count_is_within_a_factor_of_two(served, monkeypatch, probe, words):
    api, counted, sent = client(home=served), [], []
    run, padded = Scheduler.run, AttentionModel.padded
    monkeypatch.setattr(Scheduler, "run", lambda self, task: counted.append(task.size) or run(self, task))
    monkeypatch.setattr(AttentionModel, "padded", lambda self, ids: sent.extend(map(len, ids)) or padded(self, ids))
    for path, body in requests_for(words).items():
        if (path, probe) == ("/read", "bert"):
            continue
        for _ in range(2):  # the first time, the model is also loaded and checked
            sent.clear()
            assert post(api, path, probe=probe, **body).is_success, path
        assert sum(sent) / 2 <= counted[-1] <= 2 * sum(sent), path


def test_a_pair_with_no_spaces_does_not_pass_for_two_words(served):
    good = UNSPACED[0] * 2
    answer = post(client(home=served, max_request_words=2000), "/attribute", probe="bert", good=good, bad=good[::-1])
    assert "subword pieces through the model" in problem(answer, 422)
