import os
import shutil
import signal
import time
from threading import Thread

import numpy as np
import pytest
import torch
from distributed import LocalCluster

from ipbp_core import InputError, Probe, sweep
from ipbp_core.store import codec
from ipbp_core.store.packing import unpacked
from ipbp_core.training import cluster
from tests import grammar

pytestmark = pytest.mark.slow

OPTIONS = {"controls": True, "control_limit": 300}


@pytest.fixture(scope="module", autouse=True)
def small_steps():
    """With these, a small treebank gives each worker several shards, of the fit and of its control."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ipbp_core.attention.model._GROUP_PAIRS", 3000)
        patch.setattr("ipbp_core.training.accumulating._PILOT_SENTENCES", 100)
        patch.setattr("ipbp_core.training.refining.CORRECTION_ENTRIES", 2000)
        yield


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("cluster") / "trees.conllu"
    path.write_text(grammar.conllu(grammar.sentences(700)))
    return path


@pytest.fixture(scope="module")
def alone(treebank, tiny_bert):
    return Probe.fit(treebank, tiny_bert, **OPTIONS)


@pytest.fixture(scope="module")
def workers():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as started:
        yield started


def assert_same_probe(found, expected):
    assert found.record == expected.record
    torch.testing.assert_close(vars(found._data.targets), vars(expected._data.targets))
    torch.testing.assert_close(found._data.head_means, expected._data.head_means)
    one, other = (codec.encode(probe._data) for probe in (found, expected))
    for name in ("densities.safetensors", "joint.safetensors"):
        # Sums in another order differ in their last bits, which can tip the rounding of what is stored.
        for (key, tensor), wanted in zip(
            sorted(unpacked(one[name]).items()), dict(sorted(unpacked(other[name]).items())).values(), strict=True
        ):
            tensor, wanted = tensor.astype(float), wanted.astype(float)
            if key.endswith("log_mass"):
                tensor, wanted = np.exp(tensor), np.exp(wanted)
            if not key.endswith("directions"):
                rtol = 5e-3 * key.endswith("log_mass") + 1e-4
                torch.testing.assert_close(tensor, wanted, rtol=rtol, atol=1e-5, msg=key)
    # Directions with equal variances can turn into each other, so they are compared as whole matrices.
    joints = [probe._runtime.estimates.joint for probe in (found, expected)]
    whole = (list(x.shapes.mapped(torch.eye(x.features.size), torch.arange(len(x.cells)))) for x in joints)
    for matrix, wanted in zip(*whole, strict=True):  # one step of a stored direction is 1/31 of its length
        torch.testing.assert_close(matrix, wanted, rtol=0, atol=float(torch.linalg.matrix_norm(wanted, 2)) / 31)


def test_two_workers_give_the_single_process_probe(workers, treebank, tiny_bert, alone):
    assert_same_probe(Probe.fit(treebank, tiny_bert, scheduler=workers.scheduler_address, **OPTIONS), alone)
    with workers.get_client() as client:
        assert list(client.run(lambda: len(cluster._loaded)).values()) == [1, 1]


def test_so_do_they_when_one_is_killed_midway(workers, treebank, tiny_bert, alone):
    killed, scheduler = [], workers.scheduler

    def kill_a_busy_worker():
        deadline = time.monotonic() + 200
        while not killed and time.monotonic() < deadline:
            for nanny in workers.workers.values():
                state = scheduler.workers.get(nanny.worker_address)
                if not killed and state and state.processing:
                    os.kill(nanny.pid, signal.SIGKILL)
                    killed.append(nanny.pid)
            time.sleep(0.01)

    Thread(target=kill_a_busy_worker, daemon=True).start()
    found = Probe.fit(treebank, tiny_bert, scheduler=workers.scheduler_address, **OPTIONS)
    assert len(killed) == 1
    assert_same_probe(found, alone)


def test_a_wrong_address_is_explained(treebank, tiny_bert):
    with pytest.raises(InputError, match="No Dask scheduler"):
        Probe.fit(treebank, tiny_bert, scheduler="nonsense://x")


def test_a_sweep_on_workers_equals_one_in_this_process(workers, training_run, dev_file, pairs_file, tmp_path):
    run = shutil.copytree(training_run, tmp_path / "run")
    (run / "checkpoint-5").mkdir()
    options = {"run": run, "pairs": pairs_file, "limit": 12}
    spread = sweep(dev_file, tmp_path / "spread", scheduler=workers.scheduler_address, **options)
    alone = sweep(dev_file, tmp_path / "alone", **options)
    assert (spread.rows, spread.courses) == (alone.rows, alone.courses)
    assert "On a worker" in spread.failures["checkpoint-5"]
    assert all("random-weights" in row.scores.controls for row in spread.rows)


def test_a_fit_on_workers_gets_the_default_control(workers, dev_file, tiny_bert, monkeypatch):
    monkeypatch.setattr("ipbp_core.training.accumulating._PILOT_SENTENCES", 10)  # the workers get the rest
    spread, alone = (Probe.fit(dev_file, tiny_bert, scheduler=each) for each in (workers.scheduler_address, None))
    assert spread.record.controls
    assert spread.record == alone.record
