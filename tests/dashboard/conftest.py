import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from ipbp_core import Probe
from tests import grammar
from tests.servers import serving
from tests.tiny_models import save_model

expect.set_options(timeout=45_000)
MARKUP = "<b>x</b>"


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("Chromium is not installed. Install it, or give its path in CHROMIUM.")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic", only_loopback])


@pytest.fixture(scope="module")
def site(browser, real_probe, tiny_bert, tmp_path_factory):
    """A real server with the bundled probes, and `bare`, which has no controls and a label that looks like HTML."""
    real_probe()
    home = tmp_path_factory.mktemp("site")
    (home / "odd.conllu").write_text(grammar.conllu(grammar.sentences(60)).replace("amod", MARKUP))
    Probe.fit(home / "odd.conllu", tiny_bert).save(home / "probes" / "bare")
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


@contextmanager
def visiting(browser, site):
    """A page that fails its test on any script's error, and on any request to another address."""
    context = browser.new_context(base_url=site, viewport={"width": 1024, "height": 900})
    page, problems = context.new_page(), []
    page.set_default_timeout(45_000)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    own = (site, "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    yield page
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    failure = page.locator("#failure").all_inner_texts()
    context.close()
    assert [each for each in problems if not re.search("status of (401|409|422)", each)] == []  # refusals are logged
    assert overflow <= 0
    assert not any(failure)


@pytest.fixture
def page(browser, site):
    with visiting(browser, site) as opened:
        yield opened
