"""Time the scoring of minimal pairs on roberta-base, by default and in float32, with the model loaded.

With `--minicons`, the Python of an environment that has minicons, that scores them too, at its best batch size.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from ipbp_core import Probe

MINICONS = """
import json, sys, time
from minicons.scorer import MaskedLMScorer

rows = [json.loads(line) for line in open(sys.argv[1])]
texts = [row[side] for row in rows for side in ("sentence_good", "sentence_bad")]
scorer = MaskedLMScorer("FacebookAI/roberta-base", "cpu")
type(scorer.tokenizer).batch_encode_plus = type(scorer.tokenizer).__call__  # transformers 5 has dropped that name

def scored(texts, size):
    start, found = time.perf_counter(), []
    for at in range(0, len(texts), size):
        found += scorer.sequence_score(texts[at : at + size], lambda x: x.sum().item(), PLL_metric="within_word_l2r")
    return time.perf_counter() - start, found

scored(texts[:4], 4)
seconds, found = scored(texts, min((2, 8, 32), key=lambda size: scored(texts[:32], size)[0]))
print(json.dumps([seconds, [good - bad for good, bad in zip(found[::2], found[1::2])]]))
"""


def figures(seconds: float, margins: list[float]) -> dict[str, float]:
    right = sum(margin > 0 for margin in margins)
    return {"seconds": seconds, "pairs_a_second": len(margins) / seconds, "accuracy": 100 * right / len(margins)}


def own(file: Path, precision: str | None) -> dict[str, float]:
    probe = Probe.load(device="cpu", precision=precision)
    probe.score_pairs(file, limit=4)
    start = time.perf_counter()
    margins = probe.score_pairs(file).files[0].margins
    return figures(time.perf_counter() - start, list(margins))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", help="BLiMP's JSON Lines")
    parser.add_argument("--limit", type=int, default=300, help="take this many pairs, evenly from all the files")
    parser.add_argument("--minicons")
    given = parser.parse_args()
    lines = [line for each in given.files for line in each.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pairs.jsonl")
        file.write_text("\n".join(lines[:: max(1, len(lines) // given.limit)]))
        found = {"default": own(file, None)}
        if given.minicons:
            done = subprocess.run([given.minicons, "-c", MINICONS, file], stdout=subprocess.PIPE, check=True)
            found["minicons"] = figures(*json.loads(done.stdout))
        found["float32"] = own(file, "float32")
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
