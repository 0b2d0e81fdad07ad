"""A row of CoNLL-U, as a token of the `conllu` package.

Its ID is parsed and its other cells stay text, because the package's parsers do not give back what they read: they
split a cell at two spaces, cut a value at a second `=`, and drop repeated attributes and comments.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import conllu
from conllu.parser import DEFAULT_FIELDS, parse_id_value

COLUMNS = tuple(map(str.upper, DEFAULT_FIELDS))

Row: TypeAlias = conllu.Token

_parsed_id = lru_cache(maxsize=1 << 12)(parse_id_value)


def parse_row(cells: Sequence[str]) -> Row:
    """From its ten cells."""
    row = conllu.Token(zip(DEFAULT_FIELDS, cells, strict=True))
    row["id"] = _parsed_id(cells[0])
    return row


def new_row(**cells: Any) -> Row:
    return conllu.Token(dict.fromkeys(DEFAULT_FIELDS, "_"), **cells)


def is_word(row: Row) -> bool:
    """Otherwise it is a multiword token, with an ID such as `(1, "-", 2)`, or an empty node, as `(1, ".", 1)`."""
    return isinstance(row["id"], int)


def rows_of(sentence: str) -> list[Row]:
    """Of a sentence that has been read before, and so has ten sound columns."""
    return [parse_row(line.split("\t")) for line in sentence.split("\n") if line and not line.startswith("#")]


def written(comments: Iterable[str], rows: list[Row]) -> str:
    """The sentence's lines, with no line end after the last."""
    return "\n".join([*comments, conllu.TokenList(rows).serialize().removesuffix("\n\n")])
