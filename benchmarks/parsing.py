"""Time parsing a CoNLL-U file with a loaded probe against the model's bare forward passes, and score its trees."""

import argparse
import json

from bare import BarePasses

from ipbp_core import Probe
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.models import packing
from ipbp_core.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--float32", action="store_true", help="and with no gain from packed weights")
    parser.add_argument("--bare-every", type=int, default=3, help="time every K-th bare batch and scale by pieces")
    given = parser.parse_args()
    if given.float32:
        packing.packing_gains = lambda _: False
    probe = Probe.load(device="cpu", precision="float32" if given.float32 else None)
    probe.parsing(probe.sentences("This loads the model."), is_file=True).whole()
    parses = []
    bare = BarePasses(probe.record.model.name, given.bare_every)
    result = bare.measure(lambda: parses.append(probe.parse_file(given.treebank)))
    trees = [each.tree.without_subtypes() for each in read_treebank(given.treebank, Settings.read()).examples]
    right = [
        (word.head, word.deprel) == gold
        for sentence, tree in zip(parses[0].sentences, trees, strict=True)
        for word, gold in zip(sentence.words, zip(tree.governors, tree.labels, strict=True), strict=True)
    ]
    print(json.dumps(result | {"precision": parses[0].precision, "las": 100 * sum(right) / len(right)}, indent=2))


if __name__ == "__main__":
    main()
