"""Time a whole fit against the model's bare forward passes, and measure its peak memory."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from bare import BarePasses

from ipbp_core import Probe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--share", type=float, default=1, help="fit a file with this share of the sentences")
    parser.add_argument("--bare-every", type=int, default=10, help="time every K-th bare batch and scale by pieces")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        blocks, path = given.treebank.read_text().strip().split("\n\n"), Path(folder) / given.treebank.name
        kept = sorted(random.Random(0).sample(range(len(blocks)), round(given.share * len(blocks))))
        path.write_text("\n\n".join(blocks[index] for index in kept) + "\n\n")
        del blocks
        bare, fitted = BarePasses(given.model, given.bare_every), []
        result = bare.measure(
            lambda: fitted.append(Probe.fit(path, given.model, device="cpu", precision=given.precision))
        )
    print(json.dumps(result | {"sentences": len(kept), "precision": fitted[0].record.settings.precision}, indent=2))


if __name__ == "__main__":
    main()
