"""IPBP installed in a new environment outside the checkout. It takes minutes, so only `make check-install` runs it."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.visits import visiting
from tests.servers import serving

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_shows_the_heatmap_and_parses(browser, tmp_path, source):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    package, programs = f"git+{CHECKOUT.as_uri()}", tmp_path / "environment" / "bin"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT)
        [package] = tmp_path.glob("ipbp-*.whl")
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", package)
    assert str(programs.parent) in run(programs / "python", "-c", "import ipbp_core; print(ipbp_core.__file__)")

    with serving(tmp_path / "home", program=[programs / "ipbp"]) as server, visiting(browser, server.address) as page:
        page.goto("/")
        expect(page.locator("#heads-heatmap .hm image")).to_be_visible()
        page.goto("/parse?text=Owls hunt mice.")
        expect(page.locator(".tree .arc text")).to_have_text(["nsubj", "root", "obj", "punct"], timeout=600_000)
        page.goto("/api/v1/docs")
        expect(page.get_by_text("The labelled tree of each sentence")).to_be_visible()
