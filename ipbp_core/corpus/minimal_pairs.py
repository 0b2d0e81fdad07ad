"""Minimal pairs: a good sentence and a bad one. They are read from BLiMP's JSON Lines, or from two columns."""

import csv
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.sentence import require_unicode
from ipbp_core.corpus.treebank import PathLike
from ipbp_core.errors import InputError, counted, quoted
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

BLIMP_FIELDS = ("sentence_good", "sentence_bad")
_GOOD = re.compile(r"(sentence[ _-])?(good|grammatical|acceptable|correct)([ _-]sentence)?", re.IGNORECASE)
_BAD = re.compile(r"(sentence[ _-])?(bad|ungrammatical|unacceptable|incorrect)([ _-]sentence)?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!…。？！؟]\W*$")
_LAYOUT = "Give JSON Lines with sentence_good and sentence_bad, or a CSV or TSV file with the columns good and bad"

Row = tuple[int, Sequence[object]]
"""A line's number, and what it holds."""


@dataclass(frozen=True)
class MinimalPair:
    good: str
    bad: str
    place: str = field(default="", compare=False)


@dataclass(frozen=True)
class Paradigm:
    """The pairs of one file, each once."""

    name: str
    pairs: tuple[MinimalPair, ...] = field(repr=False)
    skipped: int = 0

    @property
    def checksum(self) -> str:
        """SHA-256 of the sentences, so that the file's format does not change it."""
        return hashlib.sha256("".join(f"{pair.good}\t{pair.bad}\n" for pair in self.pairs).encode()).hexdigest()


def tidy_sentence(text: str) -> str:
    require_unicode(text)
    return " ".join(normalize("NFC", text).split())


def read_paradigm(source: PathLike | Paradigm, settings: Settings) -> Paradigm:
    if isinstance(source, Paradigm):
        return source
    with open_text(Path(source), settings.max_file_bytes) as file:
        return parse_paradigm(file)


def read_paradigms(given: PathLike | Paradigm | Iterable[PathLike | Paradigm], settings: Settings) -> list[Paradigm]:
    """Results refer to a file by its name, so files of one name are numbered."""
    sources = [given] if isinstance(given, str | os.PathLike | Paradigm) else given
    paradigms = [read_paradigm(source, settings) for source in sources]
    names = [each.name for each in paradigms]
    return [x if names.count(x.name) == 1 else replace(x, name=f"{x.name} ({n})") for n, x in enumerate(paradigms, 1)]


def parse_paradigm(file: TextFile) -> Paradigm:
    """A faulty line stops the reading. A pair that repeats, or whose sentences are the same, is left out."""
    first = next(filter(None, map(str.strip, file.lines())), "")
    rows = _json_rows(file) if first.startswith(("{", "[{")) or first == "[" else _table_rows(file, first)
    read = [_pair(f"{file.name}, line {number}", *cells) for number, cells in rows]
    pairs = tuple(dict.fromkeys(pair for pair in read if pair.good != pair.bad))
    if len(pairs) < 2:
        raise InputError(
            f"{file.name} has fewer than two different pairs, and heads are ranked on some pairs and scored on others. "
            f"{_LAYOUT}."
        )
    if skipped := len(read) - len(pairs):
        logger.warning("%s: left out %d pairs that repeat or whose two sentences are the same.", file.name, skipped)
    return Paradigm(file.name, pairs, skipped)


def _pair(place: str, good: object, bad: object) -> MinimalPair:
    sentences = []
    for side, text in (("good", good), ("bad", bad)):
        if not isinstance(text, str) or not any(map(str.isalpha, text)):
            raise InputError(f"{place}: the {side} sentence is missing, or has no letters. {_LAYOUT}.")
        try:
            sentences.append(tidy_sentence(text))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return MinimalPair(sentences[0], sentences[1], place)


def _json_rows(file: TextFile) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError):
                fields = None
            if not isinstance(fields, dict):
                raise InputError(f"{file.name}, line {number}: it is not one whole JSON object. {_LAYOUT}.")
            yield number, [fields.get(name) for name in BLIMP_FIELDS]


def _table_rows(file: TextFile, first_line: str) -> Iterator[Row]:
    if not first_line:
        return
    rows = list(_cells(file, _delimiter(file.name, first_line)))
    columns = _named_columns(rows[0][1]) if rows else None
    if rows and not columns and _looks_like_header(rows):
        raise InputError(
            f"{file.name}, line {rows[0][0]}: {quoted(first_line)} may be a header, and does not say which column is "
            "which. Start the file with a row that names the columns good and bad."
        )
    width = len(rows[0][1]) if columns else 2
    for number, cells in rows[1:] if columns else rows:
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{file.name}, line {number}: it has {counted(len(cells), 'column')} where {width} were expected. "
                f"Put a sentence that holds the separator in double quotes. {_LAYOUT}."
            )
        yield number, [cells[column] for column in columns or (0, 1)]


def _delimiter(name: str, first_line: str) -> str:
    """Sentences hold commas and semicolons too, so the separator is the one that makes a header or two cells."""
    if "\t" in first_line:
        return "\t"
    start = first_line[: csv.field_size_limit()]
    splits = {each: next(csv.reader([start], delimiter=each, skipinitialspace=True)) for each in ";,"}
    fitting = [each for each, cells in splits.items() if _named_columns(cells) or sum(map(bool, cells)) == 2]
    if len(fitting) != 1:
        raise InputError(f"{name}: its first line, {quoted(first_line)}, is not clearly two columns. {_LAYOUT}.")
    return fitting[0]


def _cells(file: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader((f"{line}\n" for line in file.lines()), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {reader.line_num}: it cannot be read ({error}). Put a sentence that holds a quotation "
            "mark in double quotes, and double the marks within it."
        ) from None


def _named_columns(header: Sequence[str]) -> tuple[int, int] | None:
    good, bad = ([at for at, cell in enumerate(header) if name.fullmatch(cell.strip())] for name in (_GOOD, _BAD))
    return (good[0], bad[0]) if len(good) == len(bad) == 1 else None


def _looks_like_header(rows: Sequence[tuple[int, list[str]]]) -> bool:
    """Taking a header for a pair could swap good and bad in the whole file, so any sign of one counts."""

    def unpunctuated(cells: Sequence[str]) -> bool:
        return not any(map(_SENTENCE_END.search, cells))

    def single_words(cells: Sequence[str]) -> bool:
        return all(" " not in cell for cell in cells)

    first = rows[0][1]
    second = rows[min(1, len(rows) - 1)][1]
    words = re.findall(r"[^\W_]+", " ".join(first))
    names_both = any(map(_GOOD.fullmatch, words)) and any(map(_BAD.fullmatch, words))
    unlike_second = not unpunctuated(second) or (single_words(first) and not single_words(second))
    return unpunctuated(first) and (names_both or unlike_second)
