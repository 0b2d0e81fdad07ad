"""Peak memory of a server that uses the five bundled probes in turn, twice over, each with interventions."""

import json
import re
import tempfile
from pathlib import Path

import httpx
from servers import server

WORDS = ["The", "keys", "to", "the", "old", "cabinet", "are", "on", "the", "table", "."]
PAIR = {"good": " ".join(WORDS), "bad": " ".join(WORDS).replace("are", "is")}
REQUESTS = {
    "parse": {"words": WORDS},
    "mask": {"words": WORDS, "word": 2},
    "intervene": {"words": WORDS, "off": [[7, 3]]},
    "attribute": PAIR,
    "trace": PAIR,
}


def gigabytes(pid: int, field: str) -> float:
    """Linux counts in KiB."""
    return round(int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e9, 2)


def main() -> None:
    after = []
    with tempfile.TemporaryDirectory() as home, server(home) as (address, pid):
        api = httpx.Client(base_url=f"{address}/api/v1", trust_env=False, timeout=None)
        probes = [each["id"] for each in api.get("/probes").json()["probes"]]
        before = gigabytes(pid, "VmRSS")
        for probe in probes * 2:
            for path, body in REQUESTS.items():
                api.post(path, json=body | {"probe": probe}).raise_for_status()
            after.append((probe, gigabytes(pid, "VmRSS")))
        print(json.dumps({"with_no_model_gb": before, "after_gb": after, "peak_gb": gigabytes(pid, "VmHWM")}))


if __name__ == "__main__":
    main()
