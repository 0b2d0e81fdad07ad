"""Where sentences end: at a paragraph or a list item, and among a passage's tokens."""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from ipbp_core.corpus.annotation import Token, text_of
from ipbp_core.corpus.given import CONTROL
from ipbp_core.languages import ENGLISH
from ipbp_core.names import SplitName
from ipbp_core.text.words import (
    EMOTICON,
    FINAL,
    INITIALS,
    LIST_NUMBER,
    OPENERS,
    PAUSES,
    TITLES,
    TRAILING,
    UNSPACED,
    closes_abbreviation,
    starts_sentence,
)

_SHORT_LINE = 60
_BLANK_LINE = regex.compile(r"(?>\r\n|[\r\n])[^\S\r\n]*+[\r\n]|\u2029")
# A linguist numbers an example as `(3) a.`, and marks it with `*` if it is ungrammatical or `?` if it is doubtful.
_EXAMPLE_NUMBER = r"\((?:[0-9]{1,3}(?:\.[0-9]{1,3})?[a-z]?|[ivx]{1,4})['’′]{0,2}\)"
_EXAMPLE_LETTER = r"(?:[0-9]{1,3}[a-h][.)]|[a-h]['’′]?\.(?!\ \p{L}\.)|\(?[a-h]\))"
_JUDGEMENT = r"[*?#%✓]{1,3}+"
_LABEL = regex.compile(
    rf"""
    (?: (?:{_EXAMPLE_NUMBER}\ ?|{LIST_NUMBER}\ )?{_EXAMPLE_LETTER}\ (?:{_JUDGEMENT}\ ?)?+
      | {_EXAMPLE_NUMBER}\ ?+(?:{_JUDGEMENT}\ ?)?+
      | (?:{LIST_NUMBER}\ )?[*?]{{1,3}}+(?![^*]{{1,200}}(?<=[\w.!?])\*)  # a star that has a partner is emphasis
    ) (?=[\p{{L}}\p{{Quotation_Mark}}\p{{Ps}}¿¡])
    """,
    regex.VERBOSE,
)
_NEXT_EXAMPLE = regex.compile(rf"\p{{Sentence_Terminal}}\ (?={_LABEL.pattern})", regex.VERBOSE)
_LONE_NUMBER = regex.compile(_EXAMPLE_NUMBER)
_LIST_MARK = regex.compile(rf"(?:[-–—*+]|{LIST_NUMBER}|\(?[a-z]\)) |[•◦▪‣·]")
_STOPPED = regex.compile(r"(?r)[\p{Sentence_Terminal}…:][\p{Pe}\p{Quotation_Mark}]{0,4}(?:\[[0-9]{1,3}\]){0,9}$")
_BROKEN_WORD = regex.compile(r"(?r)\p{L}\p{Ll}[-‐\u00ad]$")
# The hyphen is the word's own in `self-made` and `state-of-the-art`, and stands for a word in `pre- and post-war`.
_COMPOUND_START = regex.compile(r"(?ir)(?:\b(?:self|well|half|non)|\p{L}-\p{L}{1,20})-$")
_COMPOUND_END = regex.compile(r"\p{L}{1,20}-\p{L}")
_CONJUNCTION = regex.compile(r"(?:and|or|und|oder|ja|och|og) ")
_UNSPACED_SEAM = regex.compile(rf"(?:{UNSPACED}|[。｡．、､，！？]){{2}}")

_FULL_WIDTH = regex.compile(r"[。｡︒！？﹖﹗]")
_UNSPACED_STOP = regex.compile(rf"{UNSPACED}[!?．]+{UNSPACED}")
_CLOSING = regex.compile(r"[\p{Pe}\p{Quotation_Mark}--\p{Ps}]|''", regex.V1)
_FOOTNOTE = regex.compile(r"\[[0-9]{1,3}\]|[⁰¹²³⁴-⁹]+")
_EMOTICON = regex.compile(EMOTICON)
_SPACED_QUOTES = {"fr"}
_OWN_STOPS = {"el": ";", "hy": ":"}  # the Greek question mark and the Armenian full stop, as they are typed
_DOTTED_ORDINALS = regex.compile("cs|da|de|et|fi|fo|hr|hu|is|lv|nb|nn|no|pl|sk|sl|sr|tr")
_ORDINAL = regex.compile(r"[0-9]{1,3}|[IVX]{1,5}")

_ABBREVIATION = regex.compile(r"\p{L}{1,5}\.|" + INITIALS)
_TRAILING = regex.compile(rf"(?:{TRAILING})\.|[ap]\.m\.")
_LEADING = regex.compile(rf"(?:{TITLES}|e\.g|i\.e|\p{{Lu}})\.")
_SPEECH_TAG = regex.compile(
    r"(?:I |(?:\p{Lu}[\p{Ll}.]{0,20} ){1,3})"
    r"(?:(?:said|says|told|thought|asks|(?:ask|repli|cri|shout|yell|whisper|answer|exclaim)ed)\b|\p{Ll}{2,20}ed [.,])"
)


class Passage(NamedTuple):
    lines: Sequence[str]

    @property
    def text(self) -> str:
        """A single line break is a space, and a word hyphenated over it is joined again."""
        return _joined(self.lines)

    @property
    def joins_lines(self) -> bool:
        """It runs on over a line break that may have been meant to end a sentence."""
        return _has_loose_line(self.lines)

    @property
    def is_wrapped(self) -> bool:
        """A sentence plainly runs on from one line to the next."""
        return not self.joins_lines and not all(map(_STOPPED.search, self.lines[:-1]))


def clean_lines(text: str) -> list[str]:
    return [line for raw in text.splitlines() if (line := " ".join(CONTROL.sub(" ", raw).split()))]


def passages_of(text: str) -> Iterator[Passage]:
    """Paragraphs and list items."""
    for paragraph in _BLANK_LINE.split(text):
        yield from map(Passage, _items(clean_lines(paragraph)))


def labelled(text: str, split: SplitName) -> Iterator[tuple[str, str]]:
    """A handout's number and mark, which may be empty, and the text after them. One line may hold several."""
    start = 0
    while start < len(text):
        label = None if split == "spaces" else _LABEL.match(text, start)
        body = label.end() if label else start
        following = _NEXT_EXAMPLE.search(text, body) if label and split == "auto" else None
        end = following.end() if following else len(text)
        yield text[start:body].strip(), text[body:end].rstrip()
        start = end


def _items(lines: Sequence[str]) -> list[list[str]]:
    """A line with a list's mark starts an item. One such line amid a sentence is only where the text was wrapped."""
    marked = [bool(_LIST_MARK.match(line) or _LABEL.match(line) or _LONE_NUMBER.fullmatch(line)) for line in lines]
    is_list = sum(marked) > 1
    items: list[list[str]] = []
    for line, has_mark in zip(lines, marked, strict=True):
        if not items or (
            has_mark and (is_list or _STOPPED.search(items[-1][-1])) and not _LONE_NUMBER.fullmatch(items[-1][-1])
        ):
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
        if not (_STOPPED.search(line) or _BROKEN_WORD.search(line) or _LONE_NUMBER.fullmatch(line))
    )


def sentences_among(tokens: Sequence[Token], language: str, plain: Container[str]) -> Iterator[Sequence[Token]]:
    """A sentence ends at final punctuation, and takes the quotes, brackets and footnote marks that close it."""
    start = 0
    index = 0
    while index < len(tokens):
        end = index + 1
        if FINAL.fullmatch(tokens[index].form) or tokens[index].form == _OWN_STOPS.get(language):
            end = _past_closers(tokens, index, language)
            ends = end == len(tokens) or _stop_ends(tokens, start, index, end, language, plain)
        else:
            ends = language == ENGLISH and _abbreviation_ends(tokens, start, index, plain)
        if ends or end == len(tokens):
            yield tokens[start:end]
            start = end
        index = end


def _past_closers(tokens: Sequence[Token], stop: int, language: str) -> int:
    end = stop + 1
    while end < len(tokens):
        form = tokens[end].form
        touches = not tokens[end - 1].spaced
        if touches and _FOOTNOTE.fullmatch(text_of(tokens[end : end + 3])):
            end = min(end + 3, len(tokens))
        elif touches and _FULL_WIDTH.match(tokens[stop].form) and form in ("“", "‘"):
            break
        elif (
            (touches and any(kind.fullmatch(form) for kind in (_CLOSING, FINAL, _FOOTNOTE)))
            or (form == "»" and language in _SPACED_QUOTES)
            or _EMOTICON.fullmatch(form)
        ):
            end += 1
        else:
            break
    return end


def _stop_ends(tokens: Sequence[Token], start: int, stop: int, end: int, language: str, plain: Container[str]) -> bool:
    """Whether the sentence from `start` ends with the mark at `stop`, whose closers run up to `end`."""
    mark = tokens[stop].form
    following = tokens[end].form
    is_closed = bool(_CLOSING.fullmatch(tokens[end - 1].form))
    if following in PAUSES:
        return False
    if _FULL_WIDTH.match(mark) or _UNSPACED_STOP.search(text_of(tokens[max(start, stop - 1) : stop + 2])):
        return not (is_closed and regex.match(r"[とっ]", following))  # Japanese goes on after a quotation with these
    if not tokens[end - 1].spaced:
        return False
    # A lower-case word carries on after an ellipsis or a quoted question, but not after a plain full stop.
    if following[0].islower() and (is_closed or mark.startswith(("..", "…"))):
        return False
    if mark == "." and end == stop + 1 and stop > start:
        before = tokens[stop - 1].form
        if _ORDINAL.fullmatch(before) and (stop == start + 1 or _DOTTED_ORDINALS.fullmatch(language)):
            return False
        return not closes_abbreviation(tokens, start, stop, language, plain)
    return not (language == ENGLISH and is_closed and mark[-1] in "!?" and _is_speech_tag(tokens[end : end + 5]))


def _is_speech_tag(tokens: Sequence[Token]) -> bool:
    """As `Maria said` is after `"Stop!"`. A pronoun with a capital starts a new sentence."""
    if tokens[0].form in OPENERS - {"I"}:
        return False
    return bool(_SPEECH_TAG.match(" ".join(token.form for token in tokens)))


def _abbreviation_ends(tokens: Sequence[Token], start: int, index: int, plain: Container[str]) -> bool:
    """An English abbreviation's full stop can be the sentence's too."""
    if index + 1 == len(tokens) or not tokens[index].form.endswith("."):
        return False
    form = tokens[index].form
    following = tokens[index + 1].form
    if starts_sentence(tokens, index + 1, ENGLISH, () if _LEADING.fullmatch(form) else plain):
        return bool(_ABBREVIATION.fullmatch(form) or _TRAILING.fullmatch(form)) and form not in ("e.g.", "i.e.", "vs.")
    # In `Acme Inc. Chairman Lee spoke`, no clause comes before the abbreviation.
    lower_case = sum(token.form.islower() for token in tokens[max(start, index - 8) : index])
    return bool(_TRAILING.fullmatch(form)) and following.istitle() and lower_case >= 2
