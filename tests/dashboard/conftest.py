import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from ipbp_core import Probe
from tests import grammar
from tests.dashboard.visits import visiting
from tests.servers import serving
from tests.stored import write_older_probe
from tests.tiny_models import save_model

expect.set_options(timeout=45_000)
MARKUP = "<b>x</b>"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="module")
def browser():
    """The headless shell is preferred. It draws pages as Chromium does, and spends no time on a window around them."""
    names = (os.environ.get("CHROMIUM", "chromium-headless-shell"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("Chromium is not installed. Install it, or give its path in CHROMIUM.")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", only_loopback])


@pytest.fixture(scope="module")
def site(browser, real_probe, tiny_bert, tmp_path_factory):
    """A real server with the bundled probes, `older`, and `bare`, with no controls and a label that looks like HTML."""
    real_probe()
    home = tmp_path_factory.mktemp("site")
    (home / "odd.conllu").write_text(grammar.conllu(grammar.sentences(60)).replace("amod", MARKUP))
    Probe.fit(home / "odd.conllu", tiny_bert, controls=False).save(home / "probes" / "bare")
    write_older_probe(home / "probes" / "older")
    with serving(home) as server:
        yield server.address


@pytest.fixture(scope="session")
def causal_home(tmp_path_factory, tiny_bert, train_file, dev_file):
    """It has three tiny probes: `causal`, the encoder `masked`, and `headless`, whose model cannot predict words."""
    folder = tmp_path_factory.mktemp("causal")
    models = {
        "causal": save_model(folder / "gpt2", "gpt2", builder=AutoModelForCausalLM),
        "masked": save_model(folder / "bert", "bert", builder=AutoModelForMaskedLM),
        "headless": tiny_bert,
    }
    for name, model in models.items():
        Probe.fit(train_file, model, held_out=dev_file, limit=80).save(folder / "probes" / name)
    return folder


@pytest.fixture(scope="module")
def get(server):
    """Asks the API of the `server` that a test's module defines."""
    return lambda path, **query: server.api.get(path, params=query).raise_for_status().json()


@pytest.fixture
def newcomer(browser, site):
    """A page on a laptop's screen, with no settings opened."""
    with visiting(browser, site, newcomer=True) as opened:
        opened.set_viewport_size({"width": 1366, "height": 768})
        yield opened


@pytest.fixture
def page(browser, site):
    with visiting(browser, site) as opened:
        yield opened
