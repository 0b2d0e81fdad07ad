"""The server's peak memory above rest while it answers `/mask` at 512 pieces."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
from servers import server

WORDS = ["owls", "hunt", "unfathomable", "unfathomable", "mice"] * 51  # with the special tokens, 512 pieces


def peak_mb() -> float:
    with tempfile.TemporaryDirectory() as home, server(home) as (address, pid), ThreadPoolExecutor(1) as pool:
        http = httpx.Client(base_url=f"{address}/api/v1", trust_env=False, timeout=None)
        http.post("/mask", json={"words": WORDS[:5], "word": 2}).raise_for_status()
        process = psutil.Process(pid)
        peak = rest = process.memory_info().rss
        answer = pool.submit(http.post, "/mask", json={"words": WORDS, "word": 2})
        while not answer.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)
        answer.result().raise_for_status()
    return (peak - rest) / 1e6


if __name__ == "__main__":
    print(json.dumps({"mb": peak_mb()}))
