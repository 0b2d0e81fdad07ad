"""Time what a user of a running server waits for: a heatmap of 1,024 heads, one parse and one reading."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import httpx
import torch
from many_heads import save_wide_model
from playwright.sync_api import Browser, Page
from servers import IPBP, chromium, environment, seconds, server, show
from transformers import AutoModel, AutoTokenizer

WORDS = (
    "After the storm had passed , the old ferry that we took every summer crossed the river twice and brought the "
    "children safely home ."
)
REQUESTS = 20


def click_heatmap(page: Page) -> float:
    page.wait_for_selector("#heads-density .legendtext")
    before, area = page.inner_text("#heads-title"), page.locator("#heads-heatmap .nsewdrag")
    page.wait_for_timeout(1000)
    area.hover()
    page.wait_for_selector("#heads-heatmap .hovertext")
    changed = "before => document.getElementById('heads-title').innerText !== before"
    return seconds(lambda: (area.click(), page.wait_for_function(changed, arg=before)))


def parse_ratios(address: str, repeats: int) -> dict[str, list[float]]:
    """Requests and bare passes take turns, with a pause in which the other process's threads go to sleep."""
    name = "FacebookAI/roberta-base"
    network = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    inputs = AutoTokenizer.from_pretrained(name)(WORDS, return_tensors="pt")
    client = httpx.Client(base_url=address, trust_env=False, timeout=None)

    def rested(work: Callable[[], object]) -> float:
        time.sleep(0.05)
        return seconds(work)

    def request() -> None:
        assert len(client.post("/api/v1/parse", json={"text": WORDS}).json()["sentences"][0]["words"]) == 25

    request()
    found: dict[str, list[float]] = {"parse_seconds": [], "bare_seconds": [], "parse_ratios": []}
    for _ in range(repeats):
        with torch.inference_mode():
            turns = [(rested(request), rested(lambda: network(**inputs))) for _ in range(REQUESTS)]
        parse, bare = map(median, zip(*turns, strict=True))
        for values, value in zip(found.values(), (parse, bare, parse / bare), strict=True):
            values.append(value)
    return found


def read_ratios(address: str, repeats: int) -> list[float]:
    """`/read` against `/parse`, both with gpt2. With no space before punctuation, a reading runs two texts."""
    text = WORDS.replace(" ,", ",").replace(" .", ".")
    client = httpx.Client(base_url=f"{address}/api/v1", trust_env=False, timeout=None)

    def request(path: str) -> httpx.Response:
        return client.post(path, json={"probe": "gpt2", "text": text}).raise_for_status()

    def ratio() -> float:
        turns = [(seconds(lambda: request("/read")), seconds(lambda: request("/parse"))) for _ in range(REQUESTS)]
        read, parse = map(median, zip(*turns, strict=True))
        return read / parse

    assert len(request("/read").json()["sentences"][0]["prefixes"]) == 25
    return [ratio() for _ in range(repeats)]


def large_heatmap(browser: Browser, address: str) -> dict[str, float]:
    """The page is a new one, with nothing in the browser's cache."""
    with browser.new_page() as page:
        opening = seconds(lambda: show(page, f"{address}/?probe=wide", "#heads-heatmap .hm image"))
        return {"large_heatmap": opening, "large_click": click_heatmap(page)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    found: defaultdict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        model = save_wide_model(Path(folder) / "model")
        home = f"{folder}/home"
        options = ["--model", str(model), "--limit", "100", "--no-controls", "--out", f"{home}/probes/wide"]
        subprocess.run([*IPBP, "fit", given.treebank, *options], env=environment(home), stdout=sys.stderr, check=True)
        with server(home) as (address, _):
            found |= parse_ratios(address, given.repeats)
            for _ in range(given.repeats):
                for name, value in large_heatmap(browser, address).items():
                    found[name].append(value)
            found["read_ratios"] = read_ratios(address, given.repeats)
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
