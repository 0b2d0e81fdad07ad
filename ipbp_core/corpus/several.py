"""Sentences that come from several treebanks."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ipbp_core.corpus.treebank import Example, Treebank
from ipbp_core.languages import treebank_in_file_name

MOST_TREEBANKS = 50
"""Each takes memory during a fit. More files than this are likely to be the documents of one treebank."""


def treebank_of(example: Example) -> str:
    return treebank_in_file_name(example.treebank)


def by_treebank(examples: Sequence[Example]) -> dict[str, list[int]]:
    """The examples' indices under each treebank's name, in the order that the treebanks were given."""
    indices: defaultdict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        indices[treebank_of(example)].append(index)
    return dict(indices)


def kept_apart(examples: Sequence[Example]) -> dict[str, list[int]]:
    """As `by_treebank`, but empty if there is only one treebank, or if there are too many to keep figures for each."""
    indices = by_treebank(examples)
    return indices if 1 < len(indices) <= MOST_TREEBANKS else {}


def language_of(examples: Sequence[Example], languages: Mapping[str, str | None]) -> str | None:
    """Of one treebank's sentences, given each file's language."""
    return Counter(languages[example.treebank] for example in examples).most_common(1)[0][0]


def balanced(whole: Treebank, words: int | None, seed: int) -> Treebank:
    """Random sentences of each treebank, until they have this many words or the treebank has no more."""
    if words is None:
        return whole
    chosen = []
    for name, indices in by_treebank(whole.examples).items():
        wanted = words
        # Seeded by name, so that a treebank's sample does not depend on which others are there.
        for index in random.Random(f"{seed} {name}").sample(indices, len(indices)):
            if wanted <= 0:
                break
            chosen.append(index)
            wanted -= len(whole.examples[index].words)
    return replace(whole, examples=tuple(whole.examples[index] for index in sorted(chosen)))
