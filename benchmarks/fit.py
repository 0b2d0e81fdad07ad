"""Time a whole fit against the model's bare forward passes, and measure its peak memory.

    python benchmarks/fit.py TREEBANK [--model M] [--bare-every K]

"Bare" is the plain transformers model in float32, on the fit's own length-sorted batches. A shared machine's speed
drifts by tens of percent within minutes, so bare batches run between the fit's, and their time is taken out of it.
The peak memory includes the bare model's copy of the weights.
"""

import argparse
import json
import resource
import time
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModel

from ipbp_core import Probe
from ipbp_core.attention.model import AttentionModel


class BarePasses:
    def __init__(self, name: str, every: int) -> None:
        self._network = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
        self._every = every
        self._run(torch.ones(8, 64, dtype=torch.int64))  # the first pass reads the weights from disk
        self.batches = self.pieces = self.timed_batches = self.timed_pieces = 0
        self.seconds = 0.0

    def _run(self, ids: torch.Tensor) -> None:
        with torch.inference_mode():
            self._network(input_ids=ids.clamp(min=1), attention_mask=(ids >= 0).long())

    def offer(self, batch: Sequence[Sequence[int]]) -> None:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in batch], batch_first=True, padding_value=-1)
        if self.batches % self._every == 0:
            start = time.perf_counter()
            self._run(ids)
            self.seconds += time.perf_counter() - start
            self.timed_batches += 1
            self.timed_pieces += ids.numel()
        self.batches += 1
        self.pieces += ids.numel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--bare-every", type=int, default=1, help="time every K-th bare batch and scale by pieces")
    arguments = parser.parse_args()

    bare, piece_scores = BarePasses(arguments.model, arguments.bare_every), AttentionModel.piece_scores

    def with_bare(model: AttentionModel, batch: Sequence[Sequence[int]]) -> Any:
        bare.offer(batch)
        return piece_scores(model, batch)

    start = time.perf_counter()
    with patch.object(AttentionModel, "piece_scores", with_bare):
        record = Probe.fit(arguments.treebank, arguments.model, device="cpu", progress=True).record
    fit_seconds = time.perf_counter() - start - bare.seconds
    bare_seconds = bare.seconds * bare.pieces / bare.timed_pieces
    result = {
        "model": record.model.name,
        "sentences": record.treebank.sentences,
        "threads": torch.get_num_threads(),
        "fit_seconds": round(fit_seconds, 1),
        "bare_seconds": round(bare_seconds, 1),
        "bare_batches_timed": f"{bare.timed_batches} of {bare.batches}",
        "ratio": round(fit_seconds / bare_seconds, 3),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),  # Linux counts in KiB
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
