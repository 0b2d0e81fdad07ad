"""The places where a token could be cut or joined to the next, and the contexts by which an edit names them.

A context is a letter for its pattern and then its values, with spaces between. Probes store contexts, so a pattern's
meaning may never change. In each list the most specific comes first.
"""

import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ipbp_core.corpus.splitting.conventions import LONGEST_FORM
from ipbp_core.corpus.tokens import Token

_LONGEST_AFFIX = 7
_LONG = 5


class Inside(NamedTuple):
    """A place within a token, between `head` and `tail`. Each `known` says whether that part is a word by itself."""

    head: str
    tail: str
    head_known: bool
    tail_known: bool
    whole_known: bool
    rest_known: bool
    """Of the tail less its first letter, which may be a second prefix."""

    def contexts(self) -> list[str]:
        head = folded(self.head)
        tail = folded(self.tail)
        head_size = min(len(head), _LONG)
        tail_size = min(len(tail), _LONG)
        seam = f"{_kind(self.head[-1])} {_kind(self.tail[0])}"
        known = f"{self.head_known:d}{self.tail_known:d}{self.whole_known:d}"
        found = [f"w {head} {tail}"]
        if len(head) <= _LONGEST_AFFIX:
            found += [f"P {head} {tail[:2]}", f"Q {head} {tail[0]}", f"R {head} {tail_size}"]
            found += [f"K {head} {known[1:]}{self.rest_known:d}", f"T {head} {tail_size} {known[1:]}", f"p {head}"]
        if len(tail) <= _LONGEST_AFFIX:
            found += [f"S {head[-2:]} {tail}", f"U {head[-1]} {tail}", f"V {head_size} {tail}"]
            found += [f"L {known[::2]} {tail}", f"s {tail}"]
        found += [f"c {head[-1]} {tail[0]}", f"k {seam} {head_size} {tail_size} {known}"]
        return [*found, f"n {seam} {head_size} {tail_size}", f"g {seam}"]


class Between(NamedTuple):
    """The place between two tokens.

    `before` and `after` are the shapes of the tokens that touch them. `_` is a space, and `_a` one before lower case.
    """

    before: str
    left: str
    spaced: bool
    right: str
    after: str
    left_known: bool
    right_known: bool
    joined_known: bool

    def contexts(self) -> list[str]:
        left = folded(self.left)
        right = folded(self.right)
        shapes = f"{_shape(self.left)} {_shape(self.right)}"
        if self.spaced:
            return [f"_ {left} {right}", f"# {shapes} {min(len(left), _LONG)} {min(len(right), _LONG)}"]
        sizes = f"{min(len(left), _LONG)} {min(len(right), _LONG)}"
        specific = [f"b {left} {right}", f"d {self.before} {left} {right}", f"e {left} {right} {self.after}"]
        sized = [
            f"j {shapes} {sizes} {self.left_known:d}{self.right_known:d}{self.joined_known:d}",
            f"z {shapes} {sizes} {self.after}",
        ]
        if right == ".":  # a word that takes its full stop cannot end a sentence, so no loose context may join it
            return [*specific, *sized]
        half = [f"l {left} {_shape(self.right)}", f"r {_shape(self.left)} {right}", f"m {left[-1]} {right}"]
        return [*specific, *half, *sized, f"x {self.before} {shapes}", f"y {shapes} {self.after}", f"h {shapes}"]


def folded(form: str) -> str:
    return form.lower().replace("’", "'")


def as_previous(form: str) -> str:
    """A sentence's first token follows nothing in a treebank, and punctuation in a text. The two count alike."""
    return folded(form[-LONGEST_FORM:]) if any(map(str.isalnum, form)) else ""


def places_inside(form: str, known: Container[str]) -> Iterator[tuple[int, Inside]]:
    """Each with its offset. An address, or a letter and its accent, is never cut."""
    if len(form) > LONGEST_FORM or "@" in form or "://" in form:
        return
    whole_known = folded(form) in known
    for offset in range(1, len(form)):
        head = form[:offset]
        tail = form[offset:]
        if not unicodedata.category(tail[0]).startswith(("M", "Cf", "S")) and head[-1] != "\u200d":
            is_known = (folded(head) in known, folded(tail) in known, whole_known, folded(tail[1:]) in known)
            yield offset, Inside(head, tail, *is_known)


def place_after(tokens: Sequence[Token], index: int, known: Container[str]) -> Between:
    left = tokens[index]
    right = tokens[index + 1]
    before = _shape(tokens[index - 1].form) if index and not tokens[index - 1].spaced else "_"
    after = "_"
    if index + 2 < len(tokens):
        following = tokens[index + 2].form
        if not right.spaced:
            after = _shape(following)
        elif following[0].islower():
            after = "_a"
    one = left.form[-LONGEST_FORM:]
    other = right.form[:LONGEST_FORM]
    is_known = (folded(one) in known, folded(other) in known, folded(one + other) in known)
    return Between(before, one, left.spaced, other, after, *is_known)


def _shape(form: str) -> str:
    first = _kind(form[0])
    last = _kind(form[-1])
    return first if first == last else first + last


@lru_cache(maxsize=1 << 14)
def _kind(character: str) -> str:
    """`A`, `a` and `9` for cased letters and digits, the script for other letters, and any other sign as itself."""
    if character.isdecimal():
        return "9"
    if character.isupper() or character.islower():
        return "A" if character.isupper() else "a"
    if unicodedata.category(character)[0] in "LM":
        return unicodedata.name(character, "?")[:3]
    return folded(character)
