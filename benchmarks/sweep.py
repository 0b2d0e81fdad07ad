"""Time a sweep of five checkpoints against one fit, and compare their peak memory.

Each runs in a process of its own, and is timed without its imports. The single fit runs before and after the sweep,
because a machine's speed drifts.
"""

import argparse
import json
import os
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

from transformers import AutoModel, AutoTokenizer

from ipbp_core import Probe, sweep

CHECKPOINTS = 5


def save_run(model: str, run: Path) -> None:
    """The checkpoints have the same weights, which a sweep does not know and which changes no time."""
    first = run / "checkpoint-0"
    AutoModel.from_pretrained(model).save_pretrained(first)
    AutoTokenizer.from_pretrained(model).save_pretrained(run)
    for step in range(1, CHECKPOINTS):
        shutil.copytree(first, run / f"checkpoint-{step}", copy_function=os.link)


def measured(treebank: Path, run: Path, limit: int, *, whole: bool) -> tuple[float, float]:
    """The seconds that it took, and the process's peak memory in GB."""
    options = {"limit": limit, "controls": False, "device": "cpu"}
    start = time.perf_counter()
    if whole:
        assert len(sweep(treebank, run.with_name("out"), run=run, **options).rows) == CHECKPOINTS
    else:
        Probe.fit(treebank, run / "checkpoint-0", **options)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--limit", type=int, default=500)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            fresh.submit(save_run, given.model, run).result()
            before, swept, after = (
                fresh.submit(measured, given.treebank, run, given.limit, whole=whole).result()
                for whole in (False, True, False)
            )
    seconds, peak = map(mean, zip(before, after, strict=True))
    found = {"fit_seconds": seconds, "fit_gb": peak, "sweep_seconds": swept[0], "sweep_gb": swept[1]}
    print(json.dumps(found | {"time_ratio": swept[0] / seconds, "memory_ratio": swept[1] / peak}, indent=2))


if __name__ == "__main__":
    main()
