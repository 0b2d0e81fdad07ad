"""Time a parse and an explanation of 300 words against the bare forward pass, and show what the shortlist changes.

The long sentences are a treebank's own, joined end to end. For accuracy, only arcs between words count.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import median
from unittest.mock import patch

import numpy as np
import torch
from serving import seconds
from transformers import AutoModel, AutoTokenizer

from ipbp_core import Probe
from ipbp_core.corpus.treebank import Example, read_treebank
from ipbp_core.pooling import joint
from ipbp_core.settings import Settings

WORDS = 300
Joined = tuple[list[str], list[tuple[int, str]]]


def joined(examples: Sequence[Example], length: int) -> Iterator[Joined]:
    """A governor of 0 marks a root, or a word whose governor was cut off."""
    words: list[str] = []
    arcs: list[tuple[int, str]] = []
    for example in examples:
        own = zip(example.tree.governors, example.tree.labels, strict=True)
        arcs += [(governor and governor + len(words), label.split(":")[0]) for governor, label in own]
        words += example.words
        if len(words) >= length:
            yield words[:length], [(governor * (governor <= length), label) for governor, label in arcs[:length]]
            words, arcs = [], []


def accuracy(probe: Probe, sentences: Sequence[Joined]) -> dict[str, float]:
    parse = probe.parse([words for words, _ in sentences])
    right = [
        (word.head == governor, (word.head, word.deprel) == (governor, label))
        for found, (_, arcs) in zip(parse.sentences, sentences, strict=True)
        for word, (governor, label) in zip(found.words, arcs, strict=True)
        if governor
    ]
    uas, las = (100 * np.mean(right, 0)).round(2).tolist()
    return {"words": len(right), "uas": uas, "las": las}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--sentences", type=int, default=20)
    given = parser.parse_args()
    probe = Probe.load(device="cpu", precision="float32")
    network = AutoModel.from_pretrained(probe.record.model.name, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(probe.record.model.name)
    examples = read_treebank(given.treebank, Settings.read()).examples
    fitting = (each for each in joined(examples, WORDS) if len(tokenizer(" ".join(each[0])).input_ids) <= 512)
    sentences = list(islice(fitting, given.sentences))

    def turn(words: list[str]) -> tuple[float, float, float]:
        with torch.inference_mode():
            bare = seconds(lambda: network(**tokenizer(" ".join(words), return_tensors="pt")))
        return bare, seconds(lambda: probe.parse(words)), seconds(lambda: probe.explain(words, 2, 9))

    turns = [turn(words) for words, _ in sentences[:8]][1:]
    found: dict[str, object] = {
        "parse_seconds": median(parse for _, parse, _ in turns),
        "parse_ratios": [parse / bare for bare, parse, _ in turns],
        "explain_ratios": [explain / bare for bare, _, explain in turns],
        "shortlisted": accuracy(probe, sentences),
    }
    with patch.object(joint, "_LONG_SENTENCE", WORDS):
        found["all_pairs"] = accuracy(probe, sentences)
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
