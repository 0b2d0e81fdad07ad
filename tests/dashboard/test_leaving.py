"""A page's work on the model stops when the browser leaves the page."""

import sys

import pytest

from tests.dashboard.visits import visiting
from tests.servers import serving, until

SLOW_MODEL = """
import sys, time
from ipbp_cli.main import main
from ipbp_core.inference.parsing import Parsing
from ipbp_core.pausing import pause

def parse(*_, **__):
    print("At work.", file=sys.stderr, flush=True)
    try:
        while True:
            time.sleep(0.02)
            pause()
    finally:
        print("Stopped.", file=sys.stderr, flush=True)

Parsing.parse = parse
main()
"""


@pytest.mark.slow
def test_work_stops_when_a_tab_is_chosen_and_when_the_window_closes(browser, probe, home):
    with serving(home, program=(sys.executable, "-c", SLOW_MODEL), preload=False) as server:

        def count(line):
            return server.log.read_text().count(line)

        with visiting(browser, server.address) as page:
            page.goto("/parse?probe=tiny&text=the+fox+saw+a+hen")
            until(lambda: count("At work.") == 1)
            assert not count("Stopped.")
            page.get_by_role("link", name="Workbench", exact=True).click()
            until(lambda: count("Stopped.") == 1)
            page.go_back()
            until(lambda: count("At work.") == 2)
        until(lambda: count("Stopped.") == 2)
