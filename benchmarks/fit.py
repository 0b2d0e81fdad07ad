"""Time a whole fit against the model's bare forward passes, and measure its peak memory."""

import argparse
import json

from bare import BarePasses

from ipbp_core import Probe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--bare-every", type=int, default=1, help="time every K-th bare batch and scale by pieces")
    given = parser.parse_args()
    bare = BarePasses(given.model, given.bare_every)
    result = bare.measure(lambda: Probe.fit(given.treebank, given.model, device="cpu", progress=True))
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
