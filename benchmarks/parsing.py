"""Time parsing a CoNLL-U file with a loaded probe against the model's bare forward passes."""

import argparse
import json

from bare import BarePasses

from ipbp_core import Probe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--bare-every", type=int, default=3, help="time every K-th bare batch and scale by pieces")
    given = parser.parse_args()
    probe = Probe.load(device="cpu", precision=given.precision)
    precision = probe.parse("This loads the model.").precision
    result = BarePasses(probe.record.model.name, given.bare_every).measure(lambda: probe.parse_file(given.treebank))
    print(json.dumps(result | {"precision": precision}, indent=2))


if __name__ == "__main__":
    main()
