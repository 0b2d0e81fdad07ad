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
from functools import partial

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


def to_heatmap(browser: Browser, home: str, command: list[str] | None = None) -> float:
    with browser.new_page() as page:
        start = time.perf_counter()
        with server(home, command) as (address, _):
            show(page, address, ".hm image")
            return time.perf_counter() - start


def with_api_running(browser: Browser, home: str) -> tuple[float, float]:
    """The page alone, and then a dashboard from its start whose API is already running in another process."""
    with server(home, ["env", "IPBP_PRELOAD=false", *IPBP, "serve", "--port", "0"]) as (address, _):
        for _ in range(2):
            with browser.new_page() as page:
                alone = seconds(partial(show, page, address, ".hm image"))
        return alone, to_heatmap(browser, home, [*IPBP, "serve", "--port", "0", "--api", address])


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
            found["heatmap"].append(to_heatmap(browser, home))
            found["minimal_dash"].append(to_heatmap(browser, home, [sys.executable, "-c", MINIMAL_DASH]))
            for name, value in zip(("page_alone", "without_api"), with_api_running(browser, home), strict=True):
                found[name].append(value)
            found["parse"].append(to_end(home, *IPBP, "parse", SENTENCE))
            found["bare_model"].append(to_end(home, sys.executable, "-c", BARE_MODEL, SENTENCE))
            found["help"].append(to_end(home, *IPBP, "--help"))
    print(json.dumps({name: each[1:] for name, each in found.items()}, indent=2))  # the first round warms the disk


if __name__ == "__main__":
    main()
