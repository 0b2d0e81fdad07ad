"""How far a model's maps can be trusted: `matched` beside its controls, and the errors against a second fit.

The treebank's documents are dealt into two halves, and a probe is fitted on each. The untrained model gets the first.
"""

import argparse
import json
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ipbp_core import Probe
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.settings import Settings

LABELS = 15


def halves(path: str, seed: int) -> list[Treebank]:
    whole = read_treebank(path, Settings.read())
    documents = sorted({example.document for example in whole.examples})
    first = set(random.Random(seed).sample(documents, len(documents) // 2))
    return [replace(whole, examples=tuple(x for x in whole.examples if (x.document in first) == y)) for y in (1, 0)]


def save_untrained(model: str, folder: Path) -> Path:
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.from_pretrained(model)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)
    return folder


def rows(probe: Probe, measure: str, labels: list[str], part: str = "values") -> np.ndarray:
    found = probe.mutual_information(measure)
    return np.array([getattr(found, part)[found.labels.index(label)] for label in labels], float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank", help="a CoNLL-U file that marks its documents")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--limit", type=int, default=3000, help="the sentences of each fit")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    parts = halves(given.treebank, given.seed)
    one, other = (Probe.fit(part, given.model, limit=given.limit, controls=False) for part in parts)
    with tempfile.TemporaryDirectory() as folder:
        untrained = Probe.fit(parts[0], save_untrained(given.model, Path(folder)), limit=given.limit, controls=False)

    common = list(one.overview().common_labels)
    labels = [label for label in common if label != "punct"][:LABELS]
    matched = rows(one, "matched", labels)
    beyond = {}
    for measure in ("binary", "matched"):
        error = np.hypot(*(rows(each, measure, common, "errors") for each in (one, other)))
        beyond[measure] = np.mean(np.abs(rows(one, measure, common) - rows(other, measure, common)) > 1.96 * error)
    binary = one.mutual_information()
    best = binary.best[binary.labels.index("nsubj")][0]
    result = {
        "best_nsubj": f"{best.layer}.{best.head}",
        "matched_best": matched.max((1, 2)).mean(),
        "matched_best_of_layer_0": matched[:, 0].max(1).mean(),
        "matched_best_untrained": rows(untrained, "matched", labels).max((1, 2)).mean(),
        "share_beyond_errors": beyond,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
