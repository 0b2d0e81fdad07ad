"""Sentences with their trees from a small grammar, so that the check needs no treebank."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

_DETERMINERS = ("the", "a", "every", "this", "that")
_ADJECTIVES = ("old", "quiet", "green", "narrow", "heavy", "distant")
_NOUNS = ("ferry", "miller", "lantern", "orchard", "heron", "bridge", "parcel", "tailor", "harbour", "wagon")
_VERBS = ("carried", "passed", "watched", "mended", "followed", "reached")
_PREPOSITIONS = ("near", "behind", "with", "under")
_ADVERBS = ("slowly", "often", "again")
_CONJUNCTIONS = ("because", "while", "before")

Row = tuple[str, int, str]
"""A word, its governor and its label."""


@dataclass(eq=False)
class _Word:
    form: str
    label: str
    before: list["_Word"] = field(default_factory=list)
    after: list["_Word"] = field(default_factory=list)

    def in_order(self, governor: "_Word | None") -> Iterator[tuple["_Word", "_Word | None"]]:
        for each in self.before:
            yield from each.in_order(self)
        yield self, governor
        for each in self.after:
            yield from each.in_order(self)


def generated(count: int) -> list[list[Row]]:
    """They are the same on every run."""
    random = Random(0)
    sentences = []
    for _ in range(count):
        top = _clause(random, "root")
        top.after.append(_Word(".", "punct"))
        arcs = list(top.in_order(None))
        order = [None, *(word for word, _ in arcs)]
        sentences.append([(word.form, order.index(governor), word.label) for word, governor in arcs])
    return sentences


def _clause(random: Random, label: str) -> _Word:
    verb = _Word(random.choice(_VERBS), label, [_noun(random, "nsubj")], [_noun(random, "obj")])
    if random.random() < 0.3:
        verb.before.append(_Word(random.choice(_ADVERBS), "advmod"))
    if label == "advcl":
        verb.before.insert(0, _Word(random.choice(_CONJUNCTIONS), "mark"))
    elif random.random() < 0.4:
        verb.after.append(_clause(random, "advcl"))
    return verb


def _noun(random: Random, label: str) -> _Word:
    noun = _Word(random.choice(_NOUNS), label, [_Word(random.choice(_DETERMINERS), "det")])
    noun.before += [_Word(form, "amod") for form in random.sample(_ADJECTIVES, random.choice((0, 0, 1, 2)))]
    if label == "nmod":
        noun.before.insert(0, _Word(random.choice(_PREPOSITIONS), "case"))
    elif random.random() < 0.3:
        noun.after.append(_noun(random, "nmod"))
    return noun
