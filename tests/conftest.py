import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from hypothesis import settings

from ipbp_cli.main import main
from ipbp_core import ModelError, Probe, study_baselines, study_controls
from tests import grammar
from tests.tiny_models import save_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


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
        patch.setenv("IPBP_WORDNET", str(folder / "no-wordnet"))
        yield folder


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
    """Runs the command, and gives what it exited with and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ipbp", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return run


@contextmanager
def serving(home, **settings):
    """`ipbp serve` on a free loopback port. Gives its address, and ends by killing it."""
    log, command = home / "server.log", [sys.executable, "-m", "ipbp_cli", "serve", "--port", "0"]
    environment = os.environ | {f"IPBP_{name.upper()}": str(x) for name, x in (settings | {"home": home}).items()}
    with log.open("w") as stream:
        process = subprocess.Popen(command, stderr=stream, env=environment)
    try:
        deadline = time.monotonic() + 120
        while not (started := re.search(r"Dashboard: (\S+)\n", log.read_text())):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, "The server did not start."
            time.sleep(0.2)
        yield started[1]
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text()
