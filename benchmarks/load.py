"""Many clients parse at once. They must get one client's trees, while the server's memory stays flat and it answers.

Then more clients than may wait ask at once, and must each get a tree or a refusal that says when to try again.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle, islice
from statistics import median
from typing import Any

import httpx
import psutil
from servers import server

from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings

SENTENCES = 200
FLOOD = 400
WATCHED = {"health": "/api/v1/health", "heatmap": "/api/v1/probes/roberta-base/mi", "page": "/"}


class Load:
    def __init__(self, http: httpx.AsyncClient, process: psutil.Process, sentences: list[list[str]]) -> None:
        self.http, self.process, self.sentences = http, process, sentences
        self.alone: list[Any] = []
        self.outcomes: Counter[str] = Counter()
        self.waits: defaultdict[str, list[float]] = defaultdict(list)
        self.memory: list[float] = []

    async def parse(self, index: int) -> httpx.Response:
        return await self.http.post("/api/v1/parse", json={"words": self.sentences[index]})

    async def one_client(self) -> float:
        await self.parse(0)
        start = time.monotonic()
        self.alone = [(await self.parse(index)).json()["sentences"] for index in range(len(self.sentences))]
        return len(self.sentences) / (time.monotonic() - start)

    async def outcome(self, index: int) -> str:
        response = await self.parse(index)
        if response.is_success:
            return "same" if response.json()["sentences"] == self.alone[index] else "different"
        return f"{response.status_code}{' with Retry-After' * ('retry-after' in response.headers)}"

    async def client(self, first: int, end: float) -> None:
        for index in islice(cycle(range(len(self.sentences))), first, None):
            if (start := time.monotonic()) > end:
                return
            self.outcomes.update([await self.outcome(index)])
            self.waits["parse"].append(time.monotonic() - start)

    async def watch(self, end: float) -> None:
        while time.monotonic() < end:
            for name, path in WATCHED.items():
                start = time.monotonic()
                (await self.http.get(path)).raise_for_status()
                self.waits[name].append(time.monotonic() - start)
            self.memory.append(self.process.memory_info().rss / 1e6)
            await asyncio.sleep(0.5)


async def measure(address: str, pid: int, sentences: list[list[str]], clients: int, seconds: float) -> dict[str, Any]:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=2)
    async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=120, limits=limits) as http:
        load = Load(http, psutil.Process(pid), sentences)
        alone = await load.one_client()
        start = time.monotonic()
        each = (load.client(number * len(sentences) // clients, start + seconds) for number in range(clients))
        await asyncio.gather(load.watch(start + seconds), *each)
        together = load.outcomes.total() / (time.monotonic() - start)
        flood = await asyncio.gather(*(load.outcome(index % len(sentences)) for index in range(FLOOD)))
    quarter = len(load.memory) // 4
    return {
        "outcomes": load.outcomes,
        "sentences_a_second": {"one client": round(alone, 1), "all": round(together, 1)},
        "median_and_longest_wait": {name: [round(f(x), 3) for f in (median, max)] for name, x in load.waits.items()},
        "most_mb_in_each_quarter": [round(max(load.memory[at * quarter : (at + 1) * quarter])) for at in range(4)],
        "flood": Counter(flood),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    examples = read_treebank(given.treebank, Settings.read()).examples
    sentences = [list(each.words) for each in examples[:: max(1, len(examples) // SENTENCES)][:SENTENCES]]
    with tempfile.TemporaryDirectory() as home, server(home) as (address, pid):
        found = asyncio.run(measure(address, pid, sentences, given.clients, given.seconds))
    print(json.dumps(found, indent=2))
    if set(found["outcomes"]) != {"same"} or set(found["flood"]) - {"same", "503 with Retry-After"}:
        raise SystemExit("A client got another tree, or an error.")


if __name__ == "__main__":
    main()
