"""A user's file as rows of cells, whether it was saved as JSON, as a table or as plain lines."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ipbp_core.corpus.files import TextFile
from ipbp_core.errors import InputError, quoted

TOP_ROWS = 50
"""A header stands among the first so many rows, and they show how the file is laid out."""
SENTENCE_END = re.compile(r"[.?!…。？！؟।]\W{0,9}$")

_MOST_KEYS = 200
_JSON_START = re.compile(r"""(\[\s*)?\{\s*(["']|$)|\[$""")
_NOT_SPACE = re.compile(r"\S")
_NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')


class Row(NamedTuple):
    place: str
    """The file's name and the line, for a message."""
    cells: Sequence[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def most(truths: Iterable[object]) -> bool:
    found = list(map(bool, truths))
    return 2 * sum(found) > len(found)


def is_json(file: TextFile) -> bool:
    """JSON under a comment or a code fence counts too, so that the message is about that line."""
    return any(map(_JSON_START.match, _top_lines(file)[:2]))


def json_rows(file: TextFile) -> list[Row]:
    """The first objects' keys as a header, and then every object. A list or a null is a blank cell."""
    objects = list(_objects(file))
    keys = list(islice(dict.fromkeys(key for _, fields in objects[:TOP_ROWS] for key in fields), _MOST_KEYS))
    rows = (Row(place, [_as_cell(fields.get(key)) for key in keys]) for place, fields in objects)
    return [Row(file.name, keys), *rows]


def _as_cell(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _objects(file: TextFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """They may follow one another, as in JSON Lines, or stand in an array."""
    text = "".join(file.chunks())
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while following := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            value = None
            if text[start] == "[" and isinstance(error, json.JSONDecodeError):
                line = error.lineno
        for item, fields in enumerate(value, 1) if isinstance(value, list) else [(0, value)]:
            place = f"{file.name}, item {item}" if item else f"{file.name}, line {line}"
            if not isinstance(fields, dict):
                raise InputError(f"{place}: it is not one whole JSON object. Mend it, or fetch the file again.")
            yield place, fields


def line_rows(file: TextFile) -> list[Row]:
    """Each line that is not blank is one cell. A spreadsheet has put quotes around any that holds a comma."""
    lines = ((number, line.strip()) for number, line in enumerate(file.lines(), 1))
    return [Row(f"{file.name}, line {number}", [_unquoted(line, '",;')]) for number, line in lines if line]


def table_rows(file: TextFile, is_header: Callable[[Sequence[str]], object]) -> list[Row]:
    """The rows that are not blank. A file with no separator has one column."""
    top = _top_lines(file)
    if top and (named := _NAMED_SEPARATOR.fullmatch(top[0])) and named[1] != '"':
        return _separated(file, named[1])[1:]
    separator = _separator(file.name, top, is_header)
    return _separated(file, separator) if separator else line_rows(file)


def _top_lines(file: TextFile) -> list[str]:
    lines = (line.strip(" ")[: csv.field_size_limit()] for line in file.lines() if line.strip(" \t,;"))
    return list(islice(lines, TOP_ROWS))


def _separator(name: str, top: Sequence[str], is_header: Callable[[Sequence[str]], object]) -> str | None:
    """Sentences hold commas and semicolons too, so one counts only if it makes a header, or cells in most lines."""
    splits = {each: [_filled(line, each) for line in top] for each in "\t;,"}
    for separator, rows in splits.items():
        if any(map(is_header, rows)):
            return separator
    if any(len(cells) > 1 for cells in splits.pop("\t")):
        return "\t"
    fitting = [
        each
        for each, rows in splits.items()
        if most(len(cells) > 1 and not _is_prose(line, each, cells) for line, cells in zip(top, rows, strict=True))
    ]
    if len(fitting) < 2:
        return next(iter(fitting), None)
    if len(halving := [each for each in fitting if most(len(cells) == 2 for cells in splits[each])]) != 1:
        raise InputError(
            f"{name}: commas or semicolons could part the columns of {quoted(top[0])}. Start the file with the line "
            "sep=, or sep=; to say which."
        )
    return halving[0]


def _filled(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return list(filter(None, map(str.strip, cells)))


def _is_prose(line: str, separator: str, cells: Sequence[str]) -> bool:
    """The line is one sentence, in which a space follows every such mark."""
    *before, last = map(SENTENCE_END.search, cells)
    return bool(last) and not any(before) and line.count(f"{separator} ") >= len(before)


def _separated(file: TextFile, separator: str) -> list[Row]:
    """Spreadsheets put quotes around a cell, but a script that writes tabs leaves a sentence's own quotes bare."""
    if separator != "\t":
        return _csv_rows(file, separator)
    try:
        rows = _csv_rows(file, separator)
        if not any("\t" in cell for row in rows for cell in row.cells):
            return rows
    except InputError:
        pass  # a fault that is not in its quotes is met again below
    lines = ((number, line.split("\t")) for number, line in enumerate(file.lines(), 1) if line.strip())
    return [Row(f"{file.name}, line {number}", [_unquoted(x.strip(), '"') for x in cells]) for number, cells in lines]


def _unquoted(cell: str, reasons: str) -> str:
    """Without the quotes around it, if it holds one of the characters for which a spreadsheet adds them."""
    within = _QUOTED_CELL.fullmatch(cell)
    return within[1].replace('""', '"') if within and any(each in within[1] for each in reasons) else cell


def _csv_rows(file: TextFile, separator: str) -> list[Row]:
    reader = csv.reader((f"{line}\n" for line in file.lines()), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [Row(f"{file.name}, line {reader.line_num}", [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {reader.line_num}: it cannot be read ({error}). Put a sentence that holds a quotation "
            "mark in double quotes, and double the marks within it."
        ) from None
    return [row for row in rows if any(row.cells)]
