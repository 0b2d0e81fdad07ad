"""A long list of jobs can be asked for in parts, and reads no probe's record twice. A fit job reads its text once."""

from collections import Counter

import pytest

from ipbp_core import Probe
from ipbp_core.attention.model import AttentionModel
from ipbp_core.store import catalog
from ipbp_server.jobs.orders import read_order
from ipbp_server.jobs.store import JobStore
from ipbp_server.jobs.work import perform
from ipbp_server.settings import ServerSettings
from tests import grammar
from tests.servers import add, client, problem

ORDERS = {"evaluate": {"treebank": "trees"}, "parse": {"text": "text"}}


def test_the_list_is_narrowed_by_kind_probe_and_number(own_home, monkeypatch):
    store, folders, ids = JobStore(own_home), catalog.probe_folders(own_home), []
    for number, (kind, probe) in enumerate([(x, y) for x in ORDERS for y in ("tiny", "gpt2")] * 2):
        ids.append(store.add(read_order({"kind": kind, "probe": probe, **ORDERS[kind]}), []).id)
        if number:  # the oldest still waits, and the next is of a fit that has been replaced
            with store.finishing(ids[-1], probe, catalog.read_fit_id(folders[probe]) if number > 1 else "earlier"):
                pass
    monkeypatch.setenv("IPBP_READ_ONLY", "1")
    with client() as api:

        def listed(**asked):
            return [ids.index(job["id"]) for job in api.get("/jobs", params=asked).json()["jobs"]]

        assert listed() == listed(kind=list(ORDERS)) == [7, 6, 5, 4, 3, 2, 1, 0]
        monkeypatch.setattr(catalog, "decode_record", lambda *_: pytest.fail("A record was read again."))
        assert listed(kind="parse") == [7, 6, 3, 2]
        assert listed(probe="gpt2") == [7, 5, 3]
        assert listed(limit=2) == [7, 6, 0]
        assert listed(kind="parse", probe="tiny", limit=1) == [6]
        assert "evaluate" in problem(api.get("/jobs", params={"kind": "evalute"}), 422)


@pytest.mark.slow
@pytest.mark.parametrize("causal", [False, True])
def test_a_fit_job_runs_each_held_out_sentence_once(own_home, tiny_bert, causal_probe, train_file, causal, monkeypatch):
    held_out = [[("zebra" + "s" * at, *first[1:]), *rest] for at, (first, *rest) in enumerate(grammar.sentences(20, 5))]
    (file := own_home / "zebras.conllu").write_text(grammar.conllu(held_out))
    with client() as api:
        add(api, train_file.read_bytes(), train_file.name)
        add(api, file.read_bytes(), file.name)
    model = causal_probe.record.model.name if causal else str(tiny_bert)
    order = {"kind": "fit", "name": "new", "treebank": "train", "held_out": "zebras", "model": model, "controls": False}
    store, runs, scores = JobStore(own_home), Counter(), AttentionModel.scores

    def counting(model, sentences, *more, **named):
        runs.update(tuple(each) for each in sentences if each[0].startswith("zebra"))
        return scores(model, sentences, *more, **named)

    monkeypatch.setattr(AttentionModel, "scores", counting)
    job = store.add(read_order(order), [])
    perform(store, job, ServerSettings())
    assert list(runs.values()) == [1] * 20
    expected = Probe.load("new").inspect(file)
    kept = expected.model_validate_json(store.result_file(job.id, "fit").read_bytes())
    assert (kept.sentences, kept.strongest) == (expected.sentences, expected.strongest)
    assert (kept.evaluation.uas, kept.evaluation.las) == (expected.evaluation.uas, expected.evaluation.las)
