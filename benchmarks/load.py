"""One server under four loads in turn.

1. Many clients parse at once, and must get the trees that one client gets. Their rate is set beside that of parsing
   the same sentences from a file, in the server's float32 and by default.
2. A short parse is timed alone, and while four of the largest permitted requests run.
3. For `--minutes`, clients send a mix of work and abandon some of it, while the server's memory is watched.
4. More clients than may wait ask at once, and must each get a tree or a refusal that says when to try again.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
import psutil
from servers import seconds, server

from ipbp_core import Probe
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings

SENTENCES = 200
FLOOD = 400
TOLERANCE = 0.001
LARGEST = {"sentences": [["a", "b"] * 149 + ["c"]] * 330}
WATCHED = {"health": "/api/v1/health", "heatmap": "/api/v1/probes/roberta-base/mi", "page": "/"}


def is_same(sentences: list[Any], expected: list[Any]) -> bool:
    return all(
        (one["head"], one["deprel"]) == (other["head"], other["deprel"])
        and abs(one["probability"] - other["probability"]) <= TOLERANCE
        for one, other in zip(sentences[0]["words"], expected[0]["words"], strict=True)
    )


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
            return "same" if is_same(response.json()["sentences"], self.alone[index]) else "different"
        return f"{response.status_code}{' with Retry-After' * ('retry-after' in response.headers)}"

    async def client(self, first: int, end: float) -> None:
        for index in islice(cycle(range(len(self.sentences))), first, None):
            if (start := time.monotonic()) > end:
                return
            self.outcomes.update([await self.outcome(index)])
            self.waits["parse"].append(time.monotonic() - start)

    async def short_parses(self) -> list[float]:
        waits = []
        for index in range(0, len(self.sentences), 5):
            await asyncio.sleep(0.2)
            start = time.monotonic()
            (await self.parse(index)).raise_for_status()
            waits.append(time.monotonic() - start)
        return waits

    async def short_beside_largest(self) -> list[float]:
        """Each short parse's time, over its time alone."""
        alone = await self.short_parses()
        largest = [asyncio.create_task(self.http.post("/api/v1/parse", json=LARGEST, timeout=None)) for _ in range(4)]
        await asyncio.sleep(1)
        beside = await self.short_parses()
        assert all(each.cancel() for each in largest), "They were refused, or ended too soon."
        return [slow / quick for slow, quick in zip(beside, alone, strict=True)]

    async def other_work(self, end: float) -> None:
        """Each kind of request on a sentence of some length, and then two of the largest, which are abandoned."""
        words = [word for sentence in self.sentences for word in sentence]
        for length in cycle((20, 250, 60, 140)):
            own = {"words": words[:length]}
            pair = {"good": ["It", "is", *words[:12]], "bad": ["It", "are", *words[:12]]}
            for path, body in {
                "parse": own,
                "mask": own | {"word": 2},
                "explain": own | {"dependent": 2, "governor": 9},
                "scores": own | {"layer": 7, "head": 9},
                "intervene": own | {"probe": "gpt2", "off": [[7, 9]]},
                "read": {"probe": "gpt2", "words": words[: length // 4]},
                "trace": pair | {"probe": "gpt2"},
                "attribute": pair,
                "report": {"traces": [pair], "sentences": [own]},
            }.items():
                if time.monotonic() > end:
                    return
                start = time.monotonic()
                (await self.http.post(f"/api/v1/{path}", json=body)).raise_for_status()
                self.waits["other work"].append(time.monotonic() - start)
            for path, body in (("parse", LARGEST), ("attribute", {"good": words[:170], "bad": words[1:171]})):
                with suppress(httpx.ReadTimeout):
                    (await self.http.post(f"/api/v1/{path}", json=body, timeout=5)).raise_for_status()

    async def together(self, clients: int, seconds: float, *others: Callable[[float], Awaitable[None]]) -> float:
        """The sentences that the clients got each second."""
        before = self.outcomes.total()
        start = time.monotonic()
        each = (self.client(number * len(self.sentences) // clients, start + seconds) for number in range(clients))
        await asyncio.gather(*each, *(other(start + seconds) for other in others))
        return (self.outcomes.total() - before) / (time.monotonic() - start)

    async def watch(self, end: float) -> None:
        while time.monotonic() < end:
            for name, path in WATCHED.items():
                start = time.monotonic()
                (await self.http.get(path)).raise_for_status()
                self.waits[name].append(time.monotonic() - start)
            self.memory.append(self.process.memory_info().rss / 1e6)
            await asyncio.sleep(0.5)


async def measure(address: str, pid: int, sentences: list[list[str]], clients: int, minutes: float) -> dict[str, Any]:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=2)
    async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=120, limits=limits) as http:
        load = Load(http, psutil.Process(pid), sentences)
        alone = await load.one_client()
        together = await load.together(clients, 30)
        ratios = await load.short_beside_largest()
        load.waits.clear()
        await load.together(4, 60 * minutes, load.watch, load.other_work, load.other_work)
        flood = await asyncio.gather(*(load.outcome(index % len(sentences)) for index in range(FLOOD)))
    return {
        "outcomes": load.outcomes,
        "sentences_a_second": {"one client": round(alone, 1), "all": round(together, 1)},
        "median_and_longest_wait": {name: [round(f(x), 3) for f in (median, max)] for name, x in load.waits.items()},
        "short_beside_largest": [round(each, 2) for each in ratios],
        "most_mb_in_each_fifth": [round(each.max()) for each in np.array_split(load.memory, 5)],
        "flood": Counter(flood),
    }


def from_file(sentences: list[list[str]], folder: str, precision: str | None) -> float:
    """Sentences a second, with the model loaded."""
    rows = ("".join(f"{at}\t{word}" + "\t_" * 8 + "\n" for at, word in enumerate(each, 1)) for each in sentences)
    (file := Path(folder, "sentences.conllu")).write_text("\n".join(rows))
    probe = Probe.load(device="cpu", precision=precision)
    times = [seconds(lambda: probe.parse_file(file).model_dump_json()) for _ in range(4)]
    probe.unload_model()
    return round(len(sentences) / median(times[1:]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--minutes", type=float, default=10)
    given = parser.parse_args()
    examples = read_treebank(given.treebank, Settings.read()).examples
    sentences = [list(each.words) for each in examples[:: max(1, len(examples) // SENTENCES)][:SENTENCES]]
    with tempfile.TemporaryDirectory() as home:
        files = {f"file, {name or 'default'}": from_file(sentences, home, name) for name in (None, "float32")}
        with server(home) as (address, pid):
            found = asyncio.run(measure(address, pid, sentences, given.clients, given.minutes))
    found["sentences_a_second"] |= files
    print(json.dumps(found, indent=2))
    if set(found["outcomes"]) != {"same"} or set(found["flood"]) - {"same", "503 with Retry-After"}:
        raise SystemExit("A client got another tree, or an error.")


if __name__ == "__main__":
    main()
