"""Time whole processes from their start, each in turn with the least that does the same.

`ipbp serve` is timed until a new browser page shows the heatmap, against a Dash page with one heatmap. `ipbp parse` of
one sentence is timed against a script that loads and runs the bare model.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

from playwright.sync_api import Browser
from servers import IPBP, chromium, environment, seconds, server, show

SENTENCE = "The old ferry crossed the river twice."
MINIMAL_DASH = """
import sys, numpy, plotly.graph_objects as go
from dash import Dash, dcc
from werkzeug.serving import make_server

app = Dash()
app.layout = dcc.Graph(figure=go.Figure(go.Heatmap(z=numpy.random.rand(37, 144))))
server = make_server("127.0.0.1", 0, app.server, threaded=True)
print(f"Dashboard: http://127.0.0.1:{server.port}", file=sys.stderr, flush=True)
server.serve_forever()
"""
BARE_MODEL = """
import sys, torch
from transformers import AutoModel, AutoTokenizer

name = "FacebookAI/roberta-base"
network, tokenizer = AutoModel.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
with torch.inference_mode():
    network(**tokenizer(sys.argv[1], return_tensors="pt"))
"""


def to_heatmap(browser: Browser, home: str, command: list[str] | None = None) -> tuple[float, float]:
    """From the server's start, and then for a second new page alone."""
    with browser.new_page() as page, browser.new_page() as second:
        start = time.perf_counter()
        with server(home, command) as (address, _):
            show(page, address, ".hm image")
            return time.perf_counter() - start, seconds(lambda: show(second, address, ".hm image"))


def to_end(home: str, *command: str) -> float:
    """Neither asks the Hub for news, since that would time the network."""
    offline = environment(home) | {"HF_HUB_OFFLINE": "1"}
    return seconds(lambda: subprocess.run(command, capture_output=True, check=True, env=offline))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    found: defaultdict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        for _ in range(1 + parser.parse_args().repeats):
            whole, page_alone = to_heatmap(browser, home)
            found["heatmap"].append(whole)
            found["page_alone"].append(page_alone)
            found["minimal_dash"].append(to_heatmap(browser, home, [sys.executable, "-c", MINIMAL_DASH])[0])
            found["parse"].append(to_end(home, *IPBP, "parse", SENTENCE))
            found["bare_model"].append(to_end(home, sys.executable, "-c", BARE_MODEL, SENTENCE))
            found["help"].append(to_end(home, *IPBP, "--help"))
    print(json.dumps({name: each[1:] for name, each in found.items()}, indent=2))  # the first round warms the disk


if __name__ == "__main__":
    main()
