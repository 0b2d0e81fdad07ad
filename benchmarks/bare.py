"""The plain transformers model in float32, timed on the very batches that IPBP runs.

A shared machine's speed drifts by tens of percent within minutes, so bare batches run between IPBP's own, and their
time is taken out of it. The bare model's own memory is taken out of the peak.
"""

import resource
import time
from collections.abc import Callable, Sequence
from typing import Any
from unittest.mock import patch

import psutil
import torch
from transformers import AutoModel, RobertaModel  # noqa: F401 (its code is not the bare model's own memory)

from ipbp_core.attention.model import AttentionModel


class BarePasses:
    def __init__(self, name: str, every: int) -> None:
        before = psutil.Process().memory_info().rss
        self._network = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
        self._every = every
        self._run(torch.ones(8, 64, dtype=torch.int64))  # the first pass reads the weights from disk
        self._own_gb = (psutil.Process().memory_info().rss - before) / 1e9

    def measure(self, work: Callable[[], object], *, distinct: bool = False) -> dict[str, Any]:
        """`work` against bare passes over the same batches or, if `distinct`, each sequence once with no padding."""
        padded, needed = AttentionModel.padded, set()
        batches = pieces = timed_pieces = 0
        timed_seconds = 0.0

        def with_bare(model: AttentionModel, batch: Sequence[Sequence[int]]) -> Any:
            nonlocal batches, pieces, timed_pieces, timed_seconds
            needed.update(map(tuple, batch) if distinct else ())
            pieces += len(batch) * max(map(len, batch))
            batches += 1
            if batches % self._every == 2 % self._every:  # the first is one short sentence, run as the model loads
                ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), True, -1)
                timed_seconds += self._run(ids)
                timed_pieces += ids.numel()
            return padded(model, batch)

        start = time.perf_counter()
        with patch.object(AttentionModel, "padded", with_bare):
            work()
        seconds = time.perf_counter() - start - timed_seconds
        bare_seconds = timed_seconds * (sum(map(len, needed)) if distinct else pieces) / timed_pieces
        return {
            "threads": torch.get_num_threads(),
            "seconds": round(seconds, 1),
            "bare_seconds": round(bare_seconds, 1),
            "ratio": round(seconds / bare_seconds, 3),
            "share_timed": round(timed_pieces / pieces, 3),
            "peak_gb": round(peak_gb() - self._own_gb, 3),
        }

    def _run(self, ids: torch.Tensor) -> float:
        start = time.perf_counter()
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):  # it is called from within IPBP's pass
            self._network(input_ids=ids.clamp(min=1), attention_mask=(ids >= 0).long())
        return time.perf_counter() - start


def peak_gb() -> float:
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2)  # Linux counts in KiB
