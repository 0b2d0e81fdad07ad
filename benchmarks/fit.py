"""Time a whole fit against the model's bare forward passes, and measure its peak memory.

    python benchmarks/fit.py TREEBANK [--model M] [--bare-every K]

"Bare" is the plain transformers model in float32 on the same sentences, in the same length-sorted batches.
Half of the bare batches run before the fit and half after it, so that a drift in the machine's speed cancels.
"""

import argparse
import json
import resource
import time

import torch
from transformers import AutoModel

from ipbp_core import Probe
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.scoring import load_model, runnable

Batch = list[tuple[int, ...]]


def batches_of(treebank: str, name: str) -> tuple[str, list[Batch]]:
    model = load_model(name, torch.device("cpu"))
    examples = runnable(read_treebank(treebank), model, strict=False).examples
    ids = [model.align(example.words).ids for example in examples]
    return model.name, [[ids[i] for i in batch] for batch in model.batches(dict(enumerate(map(len, ids))))]


def padded_pieces(batches: list[Batch]) -> int:
    return sum(len(batch) * max(map(len, batch)) for batch in batches)


def bare_seconds(name: str, batches: list[Batch]) -> float:
    network = AutoModel.from_pretrained(name, dtype=torch.float32).eval()

    def run(batch: Batch) -> None:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in batch], batch_first=True, padding_value=-1)
        with torch.inference_mode():
            network(input_ids=ids.clamp(min=1), attention_mask=(ids >= 0).long())

    for batch in batches[:1]:
        run(batch)  # the first pass reads the weights from disk
    start = time.perf_counter()
    for batch in batches:
        run(batch)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--model", default="roberta-base")
    parser.add_argument("--bare-every", type=int, default=1, help="time every K-th bare batch and scale by pieces")
    arguments = parser.parse_args()

    name, batches = batches_of(arguments.treebank, arguments.model)
    timed = batches[arguments.bare_every // 2 :: arguments.bare_every]
    bare = bare_seconds(name, timed[::2])
    start = time.perf_counter()
    sentences = Probe.fit(arguments.treebank, name, device="cpu", progress=True).record.treebank.sentences
    fit = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
    bare = (bare + bare_seconds(name, timed[1::2])) * padded_pieces(batches) / padded_pieces(timed)
    result = {
        "model": name,
        "sentences": sentences,
        "threads": torch.get_num_threads(),
        "fit_seconds": round(fit, 1),
        "bare_seconds": round(bare, 1),
        "bare_batches_timed": f"{len(timed)} of {len(batches)}",
        "ratio": round(fit / bare, 3),
        "peak_gb": round(peak / 1e9, 2),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
