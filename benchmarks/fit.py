"""Time `ipbp fit --no-controls` against the bare model on the same sentences, and measure its peak memory.

Each is timed from its start to its end. The bare one runs before and after the fits, because a machine's speed drifts.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from servers import UNPACKED

MODEL = "FacebookAI/roberta-base"
BARE = """
import sys, torch
from transformers import AutoModel, AutoTokenizer

name, path = sys.argv[1:]
network = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
tokenizer = AutoTokenizer.from_pretrained(name)
blocks = ([line.split("\\t") for line in block.split("\\n")] for block in open(path).read().strip().split("\\n\\n"))
texts = [" ".join(row[1] for row in rows if row[0].isdigit()) for rows in blocks]
batches = [[]]
for ids in sorted(tokenizer(texts).input_ids, key=len):
    if (len(batches[-1]) + 1) * len(ids) > 1024:
        batches.append([])
    batches[-1].append(ids)
with torch.inference_mode():
    for batch in batches:
        network(**tokenizer.pad({"input_ids": batch}, return_tensors="pt"))
"""
FLOAT32 = ("--precision", "float32")
IPBP = "from ipbp_cli.main import main; main()"


def measured(program: str, *arguments: object) -> dict[str, float]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("A measured process failed.")
    return {"seconds": round(time.perf_counter() - start, 1), "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2)}


def save_share(treebank: Path, share: float, path: Path) -> Path:
    blocks = treebank.read_text().strip().split("\n\n")
    kept = sorted(random.Random(0).sample(range(len(blocks)), round(share * len(blocks))))
    path.write_text("\n\n".join(blocks[index] for index in kept) + "\n\n")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("dev", help="each probe is scored on this afterwards, outside the timing")
    parser.add_argument("--share", type=float, default=0.5, help="fit a file with this share of the sentences")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = save_share(given.treebank, given.share, Path(folder, "share.conllu"))
        tenth = save_share(path, 0.1, Path(folder, "tenth.conllu"))

        def fit(name: str, program: str, treebank: Path, *options: str) -> dict[str, float]:
            where = ("--model", MODEL, "--device", "cpu", "--out", Path(folder, name))
            return measured(program, "fit", treebank, "--no-controls", *where, *options)

        before = measured(BARE, MODEL, path)
        found = {
            "float32": fit("float32", f"{UNPACKED}; {IPBP}", path, *FLOAT32),
            "default": fit("default", IPBP, path),
        }
        bare = [before["seconds"], measured(BARE, MODEL, path)["seconds"]]
        found["tenth"] = fit("tenth", IPBP, tenth)
        for name, options in (("float32", FLOAT32), ("default", ())):
            command = [sys.executable, "-c", IPBP, "evaluate", given.dev, "--probe", f"{folder}/{name}", "--json"]
            scores = json.loads(subprocess.run([*command, *options], stdout=subprocess.PIPE, check=True).stdout)
            found[name] |= {key: scores[key] for key in ("uas", "las", "precision")}
    for figures in found.values():
        figures["ratio"] = round(figures["seconds"] / mean(bare), 3)
    print(json.dumps({"bare_seconds": bare, **found}, indent=2))


if __name__ == "__main__":
    main()
