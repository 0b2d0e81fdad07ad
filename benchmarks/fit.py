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

import torch

from ipbp_core.attention.precision import has_bfloat16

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
IPBP = "from ipbp_cli.main import main; main()"
UNPACKED = f"import ipbp_core.attention.precision as precision; precision._MOST_BYTES = 0; {IPBP}"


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

        def fit(name: str, program: str, treebank: Path, precision: str) -> dict[str, float]:
            options = ("--model", MODEL, "--device", "cpu", "--precision", precision, "--out", Path(folder, name))
            return measured(program, "fit", treebank, "--no-controls", *options)

        before = measured(BARE, MODEL, path)
        found = {
            "unpacked": fit("unpacked", UNPACKED, path, "float32"),
            "float32": fit("float32", IPBP, path, "float32"),
        }
        if has_bfloat16(torch.device("cpu")):
            found["auto"] = fit("auto", IPBP, path, "auto")
        bare = [before["seconds"], measured(BARE, MODEL, path)["seconds"]]
        found["tenth"] = fit("tenth", IPBP, tenth, "float32")
        for name in found.keys() & {"float32", "auto"}:
            command = [sys.executable, "-c", IPBP, "evaluate", given.dev, "--probe", f"{folder}/{name}", "--json"]
            scores = json.loads(
                subprocess.run([*command, "--precision", name], stdout=subprocess.PIPE, check=True).stdout
            )
            found[name] |= {"uas": scores["uas"], "las": scores["las"]}
    for figures in found.values():
        figures["ratio"] = round(figures["seconds"] / mean(bare), 3)
    print(json.dumps({"bare_seconds": bare, **found}, indent=2))


if __name__ == "__main__":
    main()
