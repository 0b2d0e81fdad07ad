"""`ipbp serve` in a process of its own, on the CPU in float32."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

IPBP = [sys.executable, "-m", "ipbp_cli"]


def environment(home: str) -> dict[str, str]:
    return {**os.environ, "IPBP_HOME": home, "IPBP_DEVICE": "cpu", "IPBP_PRECISION": "float32"}


@contextmanager
def server(home: str) -> Iterator[tuple[str, int]]:
    """Its address and its process id."""
    command = [*IPBP, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment(home)) as process:
        try:
            log = process.stderr or ()
            address = next(found[1] for line in log if (found := re.match(r"Dashboard: (\S+)", line)))
            Thread(target=sys.stderr.writelines, args=(log,), daemon=True).start()
            yield address, process.pid
        finally:
            process.kill()
