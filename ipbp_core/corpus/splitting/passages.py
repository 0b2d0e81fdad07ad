"""A text's layout: the paragraphs and list items that no sentence runs beyond, each as one clean line."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from ipbp_core.corpus.given_words import CONTROL
from ipbp_core.corpus.splitting.patterns import LIST_NUMBER, UNSPACED

_SHORT_LINE = 60
_BLANK_LINE = regex.compile(r"(?>\r\n|[\r\n])[^\S\r\n]*+[\r\n]|\u2029")
_LIST_MARK = regex.compile(rf"(?:[-–—*+]|{LIST_NUMBER}|\(?[a-z]\)) |[•◦▪‣·]")
_STOPPED = regex.compile(r"(?r)[\p{Sentence_Terminal}…:][\p{Pe}\p{Quotation_Mark}]{0,4}(?:\[[0-9]{1,3}\]){0,9}$")
_BROKEN_WORD = regex.compile(r"(?r)\p{L}\p{Ll}[-‐\u00ad]$")
# The hyphen is the word's own in `self-made` and `state-of-the-art`, and stands for a word in `pre- and post-war`.
_COMPOUND_START = regex.compile(r"(?ir)(?:\b(?:self|well|half|non)|\p{L}-\p{L}{1,20})-$")
_COMPOUND_END = regex.compile(r"\p{L}{1,20}-\p{L}")
_CONJUNCTION = regex.compile(r"(?:and|or|und|oder|ja|och|og) ")
_UNSPACED_SEAM = regex.compile(rf"(?:{UNSPACED}|[。、，！？]){{2}}")


class Passage(NamedTuple):
    text: str
    joins_lines: bool = False
    """It runs on over a line break that may have been meant to end a sentence."""


def clean_lines(text: str) -> list[str]:
    return [line for raw in text.splitlines() if (line := " ".join(CONTROL.sub(" ", raw).split()))]


def passages_of(text: str) -> Iterator[Passage]:
    for paragraph in _BLANK_LINE.split(text):
        for lines in _items(clean_lines(paragraph)):
            yield Passage(_joined(lines), _has_loose_line(lines))


def _items(lines: Sequence[str]) -> list[list[str]]:
    """A line with a list's mark starts an item. One such line amid a sentence is only where the text was wrapped."""
    marked = [bool(_LIST_MARK.match(line)) for line in lines]
    is_list = sum(marked) > 1
    items: list[list[str]] = []
    for line, has_mark in zip(lines, marked, strict=True):
        if not items or (has_mark and (is_list or _STOPPED.search(items[-1][-1]))):
            items.append([])
        items[-1].append(line)
    return items


def _joined(lines: Sequence[str]) -> str:
    parts = []
    for line, following in pairwise(lines):
        if _BROKEN_WORD.search(line) and following[0].isalnum() and not _CONJUNCTION.match(following):
            is_compound = not following[0].islower() or _COMPOUND_START.search(line) or _COMPOUND_END.match(following)
            parts.append(line if is_compound else line[:-1])
        else:
            parts.append(line if _UNSPACED_SEAM.match(line[-1] + following[0]) else f"{line} ")
    return "".join([*parts, lines[-1]])


def _has_loose_line(lines: Sequence[str]) -> bool:
    """Wrapped prose fills its lines and ends with a stop. A title, or a list with no marks, does not."""
    full = max(_SHORT_LINE, 0.8 * max(map(len, lines)))
    has_end = _STOPPED.search(lines[-1])
    return any(
        len(line) + len(following.partition(" ")[0]) < full or (not has_end and not following[0].islower())
        for line, following in pairwise(lines)
        if not _STOPPED.search(line) and not _BROKEN_WORD.search(line)
    )
