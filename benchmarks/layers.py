"""Time parsing with the first six layers against parsing with all. The two take turns on the same sentences."""

import argparse
import json
import tempfile
import time
from pathlib import Path

from ipbp_core import Probe

SENTENCES = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    probe = Probe.load(device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.conllu")
        blocks = Path(given.treebank).read_text(encoding="utf-8").split("\n\n")[:SENTENCES]
        sample.write_text("\n\n".join(blocks) + "\n\n", encoding="utf-8")

        def seconds(layers: str | None) -> float:
            probe.parse("This builds the pooling.", layers=layers)
            start = time.perf_counter()
            probe.parse_file(sample, layers=layers)
            return time.perf_counter() - start

        print(json.dumps({"ratios": [round(seconds("0-5") / seconds(None), 3) for _ in range(given.repeats)]}))


if __name__ == "__main__":
    main()
