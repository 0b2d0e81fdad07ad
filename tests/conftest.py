import gc
import json
import logging
import os
import shutil
import sys
from collections import Counter
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import settings

from ipbp_cli.main import main
from ipbp_core import ModelError, Probe, study_baselines, study_controls, sweep
from ipbp_server.jobs import runner
from tests import forking, grammar
from tests.references import MODULES, Reference, save_language_model
from tests.tiny_models import save_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_LONG = ("slow", "browser", "real_model")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


def pytest_configure(config):
    gc.set_threshold(50_000)  # as the command does
    if config.getoption("numprocesses", None):  # the workers, and the servers that they start, share the cores
        os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The files with the most long tests start first, so that no worker is left with one at the end."""
    long = Counter(item.path for item in items if any(map(item.get_closest_marker, _LONG)))
    items.sort(key=lambda item: (-long[item.path], item.path))


def pytest_collection_finish():
    gc.freeze()  # a sweep collects garbage at each checkpoint, and would walk all that was imported


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test sees the user's own probes or settings."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("IPBP_")]:
            patch.delenv(name)
        patch.setenv("IPBP_HOME", str(folder))
        patch.setenv("IPBP_DEVICE", "cpu")
        patch.setenv("IPBP_PRECISION", "float32")  # so that results are the same with and without bfloat16
        patch.setenv("IPBP_UD_ADDRESS", (folder / "no-treebanks").as_uri())  # a made-up name must go nowhere
        patch.setenv("IPBP_WORDNET", str(folder / "no-wordnet"))
        patch.setenv("IPBP_MODEL_FOLDERS", str(tmp_path_factory.getbasetemp()))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def forks(home):
    """A server in this process forks its workers too."""
    with forking.forks(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "subprocess", forking.FOR_RUNNER)
        yield


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("tiny-bert"), "bert")


@pytest.fixture(scope="session")
def train_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "train.conllu"
    path.write_text(grammar.conllu(grammar.sentences(300)))
    return path


@pytest.fixture(scope="session")
def dev_file(train_file):
    path = train_file.with_name("dev.conllu")
    path.write_text(grammar.conllu(grammar.sentences(40, seed=1)))
    return path


@pytest.fixture(scope="session")
def derived_file(train_file):
    path = train_file.with_name("derived.conllu")
    path.write_text(grammar.conllu([grammar.DERIVED, *grammar.sentences(60)]))
    return path


@pytest.fixture(scope="session")
def baseline_study(tiny_bert, train_file, dev_file):
    return study_baselines(train_file, dev_file, tiny_bert, seed=1)


@pytest.fixture(scope="session")
def control_study(tiny_bert, derived_file, dev_file):
    return study_controls(derived_file, dev_file, tiny_bert)


@pytest.fixture(scope="session")
def studied(probe, home, baseline_study, control_study):
    """The tiny probe with both studies, in a home of its own under the id `studied`."""
    copy = Probe.load(home / "probes" / "tiny")
    copy.attach(baseline_study)
    copy.attach(control_study)
    copy.save(home / "studied-home" / "probes" / "studied")
    return home / "studied-home"


@pytest.fixture(scope="session")
def probe(home, tiny_bert, train_file, dev_file):
    """Fitted with every control, and stored under the id `tiny`."""
    fitted = Probe.fit(train_file, tiny_bert, held_out=dev_file, controls=True, language="English")
    fitted.save(home / "probes" / "tiny")
    return fitted


@pytest.fixture(scope="session")
def stored_probe(home, probe):
    """The same probe as a server or the command has it, for exact comparisons with their answers.

    Its numbers are equal but aligned differently in memory, which can change the last digit of a sum.
    """
    return Probe.load(home / "probes" / "tiny")


@pytest.fixture(scope="session")
def real_probe():
    """Opens a bundled probe with its model, and skips the test if the model cannot be downloaded."""

    def load(name="roberta-base"):
        bundled = Probe.load(name)
        try:
            bundled.load_model()
        except ModelError as error:
            if "cannot be reached" not in str(error):
                raise
            pytest.skip(str(error))
        return bundled

    return load


@pytest.fixture
def ipbp(probe, monkeypatch, capsys):
    """Runs the command, and gives what it exited with and what it printed. `errors` then holds its stderr."""

    for package in ("ipbp_core", "ipbp_cli"):  # the command's handler must not outlive the captured stream
        monkeypatch.setattr(logging.getLogger(package), "handlers", [])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ipbp", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, run.errors = capsys.readouterr()
        return stopped.value.code, out

    return run


@pytest.fixture
def own_home(probe, home, tmp_path, monkeypatch):
    """A home for one test to change, with a copy of `tiny`."""
    shutil.copytree(home / "probes" / "tiny", tmp_path / "probes" / "tiny")
    monkeypatch.setenv("IPBP_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="session", params=MODULES)
def language_model(request, dev_file):
    """A tiny language model of each family: its folder, its probe, and the model through plain transformers."""
    return _language_model(request.param, dev_file)


@cache  # pytest keeps one parameter's value at a time, so each file would fit them all again
def _language_model(family, dev_file):
    folder = save_language_model(dev_file.parent / f"language-model-{family}", family)
    return SimpleNamespace(
        folder=folder, probe=Probe.fit(dev_file, folder, controls=False), reference=Reference(folder, family)
    )


@pytest.fixture(scope="session")
def causal_probe(tmp_path_factory, train_file, dev_file):
    """A probe of a tiny GPT-2 with its language-model head, fitted with every control."""
    folder = save_language_model(tmp_path_factory.mktemp("causal"), "gpt2")
    return Probe.fit(train_file, folder, held_out=dev_file, controls=True)


@pytest.fixture(scope="session")
def reading_home(tmp_path_factory, train_file, dev_file):
    """It has two probes of a tiny GPT-2: `reader` with the study of prefixes, and `plain` without."""
    folder, probe = tmp_path_factory.mktemp("reading"), _language_model("gpt2", dev_file).probe
    for name in ("plain", "reader"):
        copy = Probe(name, probe._data, probe._context)
        if name == "reader":
            with pytest.MonkeyPatch.context() as patch:  # so that sentences are left for the correction
                patch.setattr("ipbp_core.training.accumulating._PILOT_SENTENCES", 100)
                copy.attach(probe.study("prefixes", treebank=train_file, held_out=dev_file, control_limit=20))
        copy.save(folder / "probes" / name)
    return folder


@pytest.fixture(scope="session")
def pairs_file(train_file):
    path = train_file.with_name("swapped.jsonl")
    path.write_text("".join(json.dumps({"sentence_good": x, "sentence_bad": y}) + "\n" for x, y in grammar.pairs(16)))
    return path


@pytest.fixture(scope="session")
def training_run(tmp_path_factory):
    """Three checkpoints of a tiny GPT-2 as a trainer leaves them, with the tokenizer in the run's folder."""
    run = tmp_path_factory.mktemp("training") / "run"
    for step in (0, 20, 100):
        folder = save_language_model(run / f"checkpoint-{step}", "gpt2", seed=step)
        for file in folder.glob("tokenizer*"):
            file.replace(run / file.name)
    return run


@pytest.fixture(scope="session")
def swept(home, training_run, derived_file, dev_file, pairs_file):
    """A sweep of that run with controls and minimal pairs, stored under the id `run`."""
    out = home / "sweeps" / "run"
    return sweep(derived_file, out, run=training_run, held_out=dev_file, pairs=pairs_file, controls=True)
