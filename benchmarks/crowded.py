"""Time every page with 100 probes and 500 jobs, in turn with a server that has only the five bundled probes.

The further probes are copies of gpt2's, and the jobs are finished evaluations, parses and studies of all of them.
"""

import argparse
import json
import os
import shutil
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import Page
from servers import chromium, seconds, server, show

from ipbp_core.store import catalog
from ipbp_dashboard.shell.navigation import PAGES
from ipbp_server.jobs.orders import read_order
from ipbp_server.jobs.store import JobStore

PROBES = 100
JOBS = 500
ORDERS = (
    {"kind": "evaluate", "treebank": "trees"},
    {"kind": "parse", "text": "text"},
    {"kind": "use", "treebank": "trees"},
)


def fill(home: Path) -> None:
    first = shutil.copytree(catalog.BUNDLED / "gpt2", catalog.user_probes(home) / "copy")
    for number in range(PROBES - len(catalog.probe_folders(home))):
        shutil.copytree(first, first.with_name(f"copy-{number}"), copy_function=os.link)
    store = JobStore(home)
    for (probe, folder), order in islice(zip(cycle(catalog.probe_folders(home).items()), cycle(ORDERS)), JOBS):
        job = store.add(read_order(order | {"probe": probe}), [])
        with store.finishing(job.id, probe, catalog.read_fit_id(folder)):
            pass


def opening(page: Page, address: str) -> float:
    page.goto("about:blank")
    return seconds(lambda: (show(page, address), page.evaluate("ipbp.drawn()")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    found = {}
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many, chromium() as browser:
        fill(Path(many))
        with server(few) as (one, _), server(many) as (other, _), browser.new_page() as page:
            for address in (one, other):
                httpx.post(f"{address}/api/v1/parse", json={"text": "It loads."}, trust_env=False, timeout=None)
            for path in PAGES:
                turns = [[opening(page, address + path) for address in (one, other)] for _ in range(1 + repeats)]
                found[path] = [round(median(each), 3) for each in zip(*turns[1:], strict=True)]
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
