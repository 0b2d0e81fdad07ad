"""`ipbp` in a process of its own, on the CPU and with default settings, and a browser to visit it."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

from playwright.sync_api import Browser, Page, sync_playwright

IPBP = [sys.executable, "-m", "ipbp_cli"]
UNPACKED = "import ipbp_core.models.packing as packing; packing.packing_gains = lambda _: False"
"""A program that starts with this gains nothing from packed weights."""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def environment(home: str) -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if not name.startswith("IPBP_")}
    return {**others, "IPBP_HOME": home, "IPBP_DEVICE": "cpu"}


@contextmanager
def server(home: str, command: list[str] | None = None) -> Iterator[tuple[str, int]]:
    """Its address and its process id."""
    command = command or [*IPBP, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment(home)) as process:
        try:
            log = process.stderr or ()
            address = next(found[1] for line in log if (found := re.match(r"Dashboard: (\S+)", line)))
            Thread(target=sys.stderr.writelines, args=(log,), daemon=True).start()
            yield address, process.pid
        finally:
            process.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        names = (os.environ.get("CHROMIUM", "chromium-headless-shell"), "chromium")
        yield playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names))))


def show(page: Page, address: str, drawn: str = "main") -> None:
    """Wait until the page is shown, with something in it that the selector `drawn` finds."""
    page.goto(address)
    # Unlike `wait_for_selector`, which looks only twice a second, this looks at every frame.
    page.wait_for_function("x => document.querySelector(x) && !document.querySelector('main[aria-busy]')", arg=drawn)
