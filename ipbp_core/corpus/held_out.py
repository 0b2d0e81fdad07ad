"""Holding out whole documents of a treebank, so that what is scored is unseen text."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ipbp_core.corpus.treebank import (
    MOST_TREEBANKS,
    Example,
    Files,
    Treebank,
    by_treebank,
    read_treebank,
    report_skipped,
    why_unscored,
)
from ipbp_core.errors import InputError, counted, require_range
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

_LEAST_OF_WANTED = 0.25
"""Whole documents that come to less than this part of what was asked for are too few to score on."""
_FILES_AS_DOCUMENTS = 5
"""This many files of one document each are taken for one treebank, and not for as many treebanks."""

Document = list[int]
"""The indices of its sentences."""


class Parts(NamedTuple):
    """Every example is in one of the three, in its original order."""

    kept: tuple[Example, ...]
    scored: tuple[Example, ...]
    unscored: tuple[Example, ...]
    """Held out with their documents, but they have several roots or are also among the kept sentences."""


def split_treebank(
    source: Files, held_out: float = 0.1, *, seed: int = 0, strict: bool = False
) -> tuple[Treebank, Treebank]:
    """A part to fit on, and random whole documents to score on: about this share of each treebank's sentences.

    Where no documents are marked, single sentences are held out. No sentence is on both sides, and the parts' names
    give the share that was reached.
    """
    require_range("seed", seed, 0)
    if not 0 < held_out < 1:
        raise InputError(f"The held-out share is {held_out}. Give a number between 0 and 1, such as 0.1.")
    whole = read_treebank(source, Settings.read(), strict=strict)
    if len({example.words for example in whole.examples}) < 2:
        raise InputError(f"{whole.name} has only one distinct sentence, so it cannot be split.")
    kept, scored, unscored = hold_out(whole.examples, max(1, round(held_out * len(whole.examples))), seed)
    if not scored:
        raise InputError(
            f"Holding out {100 * held_out:g}% of {whole.name} leaves no sentence that can be scored. "
            "Hold out a larger share, or give another treebank to score on."
        )
    share = f"{100 * (1 - len(kept) / len(whole.examples)):.2g}%"
    return (
        Treebank(f"{whole.name} less {share}", kept, whole.skipped),
        Treebank(f"{share} of {whole.name}", scored, len(unscored)),
    )


def hold_out(examples: Sequence[Example], wanted: int, seed: int, *, most: int | None = None) -> Parts:
    """Whole documents with about `wanted` sentences, and never over `most`. Each treebank gives its share of them."""
    held: set[int] = set()
    for name, documents in documents_by_treebank(examples).items():
        sentences = sum(map(len, documents))
        own = min(wanted, max(1, round(wanted * sentences / len(examples))))
        room = min((sentences + own) // 2, sentences - 1)  # a fit keeps at least half of what it was meant to
        if most is not None:
            room = min(room, -(-most * sentences // len(examples)), most - len(held))
        held.update(_chosen(name, documents, min(own, room), room, seed))

    kept = tuple(example for index, example in enumerate(examples) if index not in held)
    known = {example.words for example in kept}
    others = [examples[index] for index in sorted(held)]
    faults = [f"{example.place}: {reason}" for example in others if (reason := why_unscored(example))]
    report_skipped(faults, len(faults), strict=False)
    if repeated := sum(example.words in known for example in others):
        logger.warning("Not scored: %s that the other documents have too.", counted(repeated, "held-out sentence"))

    def is_scored(example: Example) -> bool:
        return example.words not in known and not why_unscored(example)

    return Parts(kept, tuple(filter(is_scored, others)), tuple(x for x in others if not is_scored(x)))


def documents_by_treebank(examples: Sequence[Example]) -> dict[str, list[Document]]:
    """A sentence outside any document is one by itself. Copies of a document count as one, in the first's treebank."""
    treebanks = by_treebank(examples)
    too_many = len(treebanks) > MOST_TREEBANKS
    marked: dict[str, list[Document]] = {}
    for name, indices in treebanks.items():
        by_id: defaultdict[str | int, Document] = defaultdict(list)
        for index in indices:
            by_id[examples[index].document or (name if too_many else index)].append(index)
        marked[name] = list(by_id.values())

    single = {name for name, documents in marked.items() if len(documents) == 1}
    pooled = set(marked) if too_many else single if len(single) >= _FILES_AS_DOCUMENTS else set()
    found: defaultdict[str, list[Document]] = defaultdict(list)
    by_content: dict[tuple[tuple[str, ...], ...], Document] = {}
    for name, documents in marked.items():
        for document in documents:
            first = by_content.setdefault(tuple(examples[index].words for index in document), document)
            if first is document:
                found["the treebank" if name in pooled else name].append(document)
            else:
                first += document
    return found


def _chosen(name: str, documents: Sequence[Document], wanted: int, room: int, seed: int) -> list[int]:
    """Random documents while they fit, and then the shortest other one if it brings the count nearer."""
    if wanted < 1:
        return []
    held: list[int] = []
    passed = []
    for document in random.Random(seed).sample(documents, len(documents)):
        if len(held) + len(document) <= wanted:
            held += document
        else:
            passed.append(document)
    shortest = min(passed, key=len)
    missing = wanted - len(held)
    too_few = len(held) < _LEAST_OF_WANTED * wanted
    if len(held) + len(shortest) <= room and (too_few or len(shortest) < 2 * missing):
        return held + shortest
    if too_few:
        logger.warning(
            "The documents of %s are too few or too long to hold out whole ones, so the end of one is held out. "
            "Scores on it may be higher than on other documents.",
            name,
        )
        return held + shortest[-missing:]
    return held
