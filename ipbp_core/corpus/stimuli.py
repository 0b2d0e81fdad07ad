"""A table of stimuli: a text in each row, beside the user's own columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from ipbp_core.corpus.blocks import looks_like_conllu
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.sheets import TOP_ROWS, Row, is_json, json_rows, most, table_rows
from ipbp_core.errors import InputError, counted, first_few, listed, quoted

_USUAL_NAMES = ("sentence", "text", "stimulus", "sentences", "stimuli")
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl"}
_TITLE_ROWS = 4
# In prose a space follows a comma or a semicolon.
_BETWEEN_CELLS = re.compile(r'\S\t+\S|[,;]"?[^\W\d]')
_CELL_EDGE = re.compile(r'^"|"$|"?[\t,;](?! )"?')


@dataclass(frozen=True)
class Stimulus:
    text: str
    place: str
    cells: dict[str, str]
    """Its whole row, by the columns' names."""


def stimuli_in(file: TextFile, column: str | None) -> list[Stimulus] | None:
    """None if the file is plain text or CoNLL-U. `column` names the one that holds the texts."""
    top = list(islice(filter(str.strip, file.lines()), TOP_ROWS))
    if not top or (not column and looks_like_conllu(file)):
        return None
    names = [_plain(column)] if column else _USUAL_NAMES

    def is_header(cells: Sequence[str]) -> bool:
        return any(_plain(cell) in names for cell in cells)

    has_suffix = any(each.lower() in _TABLE_SUFFIXES for each in PurePath(file.name).suffixes)
    has_header = any(is_header(_CELL_EDGE.split(line)) for line in top[:_TITLE_ROWS])
    has_cells = has_header or most(map(_BETWEEN_CELLS.search, top))
    if not (column or has_suffix or has_cells or is_json(file)):
        return None
    rows = json_rows(file) if is_json(file) else table_rows(file, is_header)
    widths = [sum(map(bool, row.cells)) for row in rows[:TOP_ROWS]]
    # Only a title may stand above the header. Otherwise a cell of the data could be taken for a column's name.
    heading = (at for at, width in enumerate(widths) if width > max(widths[:at], default=0))
    if (start := next((at for at in heading if is_header(rows[at].cells)), None)) is None:
        if not column and not any(any(row.cells[1:]) for row in rows) and not is_json(file):
            return [Stimulus(row.cells[0], row.place, {}) for row in rows] or None
        raise InputError(
            f"{file.name} has no column called {listed(map(quoted, [column] if column else _USUAL_NAMES[:3]), 'or')}. "
            f"Its first row holds {first_few(map(quoted, rows[0].cells if rows else ()), 8) or 'nothing'}. Give the "
            "table a header, and name the column of texts with `column`."
        )
    return _under(rows[start], rows[start + 1 :], names)


def _under(header: Row, rows: Sequence[Row], names: Sequence[str]) -> list[Stimulus]:
    """A column with no name is kept as `column_3`, unless it is empty."""
    rows = [row for row in rows if list(row.cells) != list(header.cells)]  # as in files that were joined
    if not rows:
        raise InputError(f"{header.place}: the header has no rows under it.")
    columns = {
        at: name or f"column_{at + 1}" for at, name in enumerate(header.cells) if name or any(x.cell(at) for x in rows)
    }
    if repeated := [name for name, count in Counter(columns.values()).items() if count > 1]:
        raise InputError(f"{header.place}: two columns are called {quoted(repeated[0])}. Rename one.")
    named = [at for at, name in columns.items() if _plain(name) in names]
    if len(named) > 1:
        which = listed(quoted(columns[at]) for at in named)
        raise InputError(f"{header.place}: the texts could be in {which}. Name their column with `column`.")
    [own] = named
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise InputError(
                f"{row.place}: it has {len(row.cells)} cells, and the header {counted(len(header.cells), 'column')}. "
                "Put a text that holds the separator in double quotes."
            )
        if not row.cell(own):
            raise InputError(f"{row.place}: its {quoted(columns[own])} is blank. Fill it in, or delete the row.")
    if not any(re.search(r"[^\W\d]{2}", row.cell(own)) for row in rows):
        raise InputError(
            f"{header.place}: the column {quoted(columns[own])} holds no words. Name that of the texts with `column`."
        )
    return [Stimulus(row.cell(own), row.place, {name: row.cell(at) for at, name in columns.items()}) for row in rows]


def _plain(name: str) -> str:
    return name.strip().casefold()
