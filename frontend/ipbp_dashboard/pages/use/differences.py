"""This finds where the trees of two nearly equal texts differ. Their words need not be equal in number."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from ipbp_dashboard.api.types import Parse, Word

_Place = tuple[int, int]
"""This is a sentence's index, and a word's id in it."""


@dataclass(frozen=True)
class Difference:
    """Both lists hold ids of one sentence's words."""

    words: list[int]
    arcs: list[int]


def differences(parse: Parse, other: Parse) -> list[Difference]:
    """For each sentence of `parse`, find the words and the arcs that `other` does not have."""
    own = _words(parse)
    theirs = _words(other)
    partners = _partners(own, theirs)

    def same_word(place: _Place) -> bool:
        return place in partners and own[place]["form"] == theirs[partners[place]]["form"]

    def same_arc(place: _Place) -> bool:
        if place not in partners:
            return False
        word = own[place]
        partner = theirs[partners[place]]
        if word["head"] == 0 or partner["head"] == 0:
            same_governor = word["head"] == partner["head"]
        else:
            same_governor = partners.get((place[0], word["head"])) == (partners[place][0], partner["head"])
        return same_governor and word["deprel"] == partner["deprel"]

    return [
        Difference(
            words=[word["id"] for word in sentence["words"] if not same_word((index, word["id"]))],
            arcs=[word["id"] for word in sentence["words"] if not same_arc((index, word["id"]))],
        )
        for index, sentence in enumerate(parse["sentences"])
    ]


def _words(parse: Parse) -> dict[_Place, Word]:
    return {(index, word["id"]): word for index, each in enumerate(parse["sentences"]) for word in each["words"]}


def _partners(own: dict[_Place, Word], theirs: dict[_Place, Word]) -> dict[_Place, _Place]:
    """A word's partner is the same word in the other text, or the one that stands in its place."""
    forms = [[word["form"] for word in words.values()] for words in (own, theirs)]
    partners: dict[_Place, _Place] = {}
    for _, start, end, their_start, their_end in SequenceMatcher(
        None, forms[0], forms[1], autojunk=False
    ).get_opcodes():
        if end - start == their_end - their_start:
            partners.update(zip(list(own)[start:end], list(theirs)[their_start:their_end], strict=True))
    return partners
