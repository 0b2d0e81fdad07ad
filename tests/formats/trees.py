"""The trees that the kept probes give. `trees.json.gz` holds them as the release that wrote version 2 gave them."""

from itertools import product
from pathlib import Path

from ipbp_core import Probe

HERE = Path(__file__).parent
TREES = HERE / "trees.json.gz"
PROBES = {
    "version-1/home/probes/kept": "model",
    "version-1-saved-as-2": "model",
    "version-2/home/probes/kept": "model",
    "version-2/home/probes/causal": "causal",
}
"""Each with its model's folder. The second is the first, as that release saved it again."""


def trees_of(probe: Probe, sentences):
    """Each sentence's governors and labels, under every pooling, orientation and decoder."""
    trees = {}
    orientations = ["original", "transposed", *["visible"] * probe.record.model.causal]
    for pooling, orientation, decoder in product(("joint", "ipbp", "ipbp-mixed"), orientations, ("eisner", "mst")):
        if (pooling, orientation) != ("joint", "transposed"):
            parse = probe.parse(sentences, pooling=pooling, orientation=orientation, decoder=decoder)
            trees[f"{pooling} {orientation} {decoder}"] = [
                " ".join(f"{word.head}:{word.deprel}" for word in sentence.words) for sentence in parse.sentences
            ]
    return trees
