"""Stimuli that no treebank has: sentences in which two words stand in square brackets."""

import io
import os
import re
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from jaxtyping import Int

from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.given import in_order
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.sheets import TOP_ROWS, Row, is_json, json_rows, line_rows, most, table_rows
from ipbp_core.corpus.treebank import Example, Treebank
from ipbp_core.errors import InputError, LimitError, counted, quoted
from ipbp_core.pausing import pause
from ipbp_core.settings import Settings
from ipbp_core.text.boundaries import clean_lines, labelled
from ipbp_core.text.sentences import Languages
from ipbp_core.text.words import tokens_of

_MOST_CHARACTERS = 2_000_000
_MARK = re.compile(r"\[ ?([^\[\] ](?:[^\[\]]{0,200}[^\[\] ])?) ?\]")
_TABLE_SIGN = re.compile(r"\t|^[0-9]+[,;]|[,;](?![ ”’]|\"(?: |$))")
_HEADING = re.compile(r"[\w .-]+")
_REMEDY = "Put two words of each sentence in square brackets, as in: The [keys] to the door [are] here."


class Marked(NamedTuple):
    treebank: Treebank
    """Each different sentence once. They have no trees, so every word hangs from ROOT."""
    sets: tuple[Int[np.ndarray, "pair 3"], ...]
    """For each column of marked sentences: a pair's sentence, its earlier word and its later word."""
    notes: tuple[str, ...]


def read_marked(given: object, settings: Settings, languages: Languages) -> Marked:
    """From a file, or from a list of its lines."""
    if isinstance(given, TextFile):
        return _in_file(given, settings, languages)
    if isinstance(given, str | os.PathLike):
        with open_text(Path(given), settings.max_file_bytes) as file:
            return _in_file(file, settings, languages)
    lines = in_order(given)
    if lines is None or not all(isinstance(line, str) for line in lines):
        raise InputError("Give the marked sentences as a file, or as a list of strings.")
    stream = io.BytesIO("\n".join(lines).encode(errors="surrogatepass"))
    return _in_file(TextFile(stream, "marked sentences in memory", None), settings, languages)


def _in_file(file: TextFile, settings: Settings, languages: Languages) -> Marked:
    if any(size > _MOST_CHARACTERS for size in accumulate(map(len, file.chunks()))):
        raise LimitError(f"{file.name} has over {_MOST_CHARACTERS:,} characters. Give fewer marked sentences.")
    rows, columns, notes = _marked_rows(file)
    sample = " ".join(_MARK.sub(r"\1", row.cell(columns[0])) for row in rows[:TOP_ROWS])
    rules = languages.rules_for(next(languages.of([sample])).language)

    examples: dict[tuple[str, ...], Example] = {}
    sets: list[list[tuple[int, int, int]]] = [[] for _ in columns]
    for row in rows:
        pause()
        if not (cells := [(pairs, row.cell(at)) for pairs, at in zip(sets, columns, strict=True) if row.cell(at)]):
            raise InputError(f"{row.place}: no word is marked. {_REMEDY}")
        for pairs, cell in cells:
            before, first, between, second, after = _parts(cell, row.place)
            runs = [[x for token in tokens_of(run, *rules) for x in token.words] for run in (before, between, after)]
            words = (*runs[0], first, *runs[1], second, *runs[2])
            if reason := settings.too_many_words(words):
                raise LimitError(f"{row.place} is too long: {reason}. Shorten it.")
            tree = Tree((0,) * len(words), ("",) * len(words))
            own = Example(words, tree, row.place, document=row.place, treebank=file.name, number=len(examples))
            pairs.append((examples.setdefault(words, own).number, len(runs[0]) + 1, len(words) - len(runs[2])))
    distinct = tuple(np.unique(pairs, axis=0) for pairs in sets)
    if repeated := sum(map(len, sets)) - sum(map(len, distinct)):
        notes.append(f"A sentence with the same marks counts once, which leaves out {counted(repeated, 'repeat')}.")
    return Marked(Treebank(file.name, tuple(examples.values())), distinct, tuple(notes))


def _marked_rows(file: TextFile) -> tuple[list[Row], list[int], list[str]]:
    """The rows under any heading, the columns that hold marked sentences, and what was passed over."""
    if is_json(file):
        rows = json_rows(file)
    elif most(map(_TABLE_SIGN.search, islice(filter(str.strip, file.lines()), TOP_ROWS))):
        rows = table_rows(file, lambda cells: len(cells) > 1 and all(map(_HEADING.fullmatch, cells)))
    else:  # a comma with a space after it is the sentence's own
        rows = line_rows(file)
    first = next((at for at, row in enumerate(rows) if any("[" in cell for cell in row.cells)), None)
    if first is None:
        raise InputError(f"{file.name} has no marked word. {_REMEDY}")
    rows = rows[first:]
    columns = sorted({at for row in rows for at, cell in enumerate(row.cells) if "[" in cell})
    if len(columns) > 2:
        raise InputError(
            f"{file.name} has marked sentences in {len(columns)} columns. Keep one, and at most one more to compare "
            "it with."
        )
    notes = [f"What stands above {rows[0].place} marks no word, and was taken for a heading."] if first else []
    if other := next((x for row in rows for at, x in enumerate(row.cells) if x and at not in columns), None):
        notes.append(f"The columns with no marked word were not read, such as the one that holds {quoted(other)}.")
    return rows, columns, notes


def _parts(cell: str, place: str) -> Sequence[str]:
    """The two marked words, and the text around them. A handout's number and star are left out."""
    _, text = next(labelled(normalize("NFC", " ".join(clean_lines(cell))), "lines"), ("", ""))
    parts = _MARK.split(text)
    if any(bracket in run for run in parts[::2] for bracket in "[]"):
        raise InputError(f"{place}: {quoted(text)} has a square bracket that marks no word. {_REMEDY}")
    if len(parts) != 5:
        raise InputError(f"{place}: {quoted(text)} has {counted(len(parts) // 2, 'marked word')}. {_REMEDY}")
    return [part.strip() for part in parts]
