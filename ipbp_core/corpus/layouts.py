"""Which column is which in a treebank file, and what to tell the owner of a file in another format."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ipbp_core.corpus.files import TextFile
from ipbp_core.errors import InputError, quoted

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")

_SAMPLED_LINES = 500
_SAMPLED_CHARACTERS = 2000  # of each line
_ID = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_CONLL_2009 = ("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT", "HEAD", "PHEAD", "DEPREL", "PDEPREL")
_CONVERT = "Convert it to CoNLL-U."
_DECLARE = "If its columns are in another order, name them in a first line such as `# global.columns = {}`."
_OTHER_FORMATS = {
    r'^"?1"?([,;]).*\1.*\1': "a table with commas or semicolons between its columns. Save it with tabs.",
    r"^0\t.*\t": "a table whose words count from 0. Count them from 1, and give the root word HEAD 0.",
    r"^(?![0-9]+\t)[^\t\n]+\t(?:[^\t\n]+\t)?[0-9]+\t[^\t\n]+$": (
        "Malt-TAB, which has no ID column. Number each sentence's words from 1 in a new first column, and name the "
        "columns in a first line such as `# global.columns = ID FORM XPOS HEAD DEPREL`."
    ),
    r"^[\w:]+\(\S+-[0-9]+, \S+-[0-9]+\)$": f"a list of Stanford's typed dependencies. {_CONVERT}",
    r"\A\s*\(\s*\(?[A-Z]+\b": f"bracketed constituency trees, as in the Penn Treebank. {_CONVERT}",
    r"\A\s*<[?!\w]": f"XML or a web page. {_CONVERT}",
    r"\A\s*[\[{]": f"JSON. {_CONVERT}",
    r"\Aversion https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`.",
}


class Layout(NamedTuple):
    columns: tuple[str, ...]
    guessed: str | None = None
    """Its name, if it was told from the rows."""
    open_ended: bool = False
    """Any number of further columns may follow."""


_GUESSES = (
    Layout(("ID", "FORM", "HEAD", "DEPREL"), "a table of four"),
    Layout(("ID", "FORM", "LEMMA", "XPOS", "NER", "HEAD", "DEPREL"), "CoreNLP's seven"),
    Layout(COLUMNS[:8], "the first eight of CoNLL-U"),
    Layout(COLUMNS[:9], "the first nine of CoNLL-U"),
    Layout(_CONLL_2009, "those of CoNLL-2009", open_ended=True),
    Layout(COLUMNS, "the ten of CoNLL-U with others after them", open_ended=True),
)


def layout_of(file: TextFile) -> Layout:
    """A declaration or a row of names decides. Otherwise a layout is guessed only if all the first rows fit it."""
    lines = _first_lines(file)
    rows = [cells for cells in map(_cells, lines) if _ID.fullmatch(cells[0]) and len(cells) >= 4]
    for line in lines:
        if declared := DECLARATION.match(line.lstrip()):
            return Layout(_declared(declared[1], file.name))
        names = tuple(cell.strip('" ').upper() for cell in _cells(line.strip()))
        if not line.startswith("#") and {"ID", "FORM", "HEAD", "DEPREL"} <= set(names):
            return Layout(names)
        if _ID.fullmatch(names[0]):
            break
    tabs = {line.count("\t") for line in lines}  # a row's last cells may be empty
    if not rows or len(COLUMNS) - 1 in tabs or any(len(cells) == len(COLUMNS) for cells in rows):
        return Layout(COLUMNS)
    return next((layout for layout in _GUESSES if _fits(layout, rows)), Layout(COLUMNS))


def way_out(file: TextFile) -> str:
    """For a file in which no sentence could be read."""
    start = "\n".join(line for line in _first_lines(file) if not line.startswith("#"))
    for pattern, advice in _OTHER_FORMATS.items():
        if re.search(pattern, start, re.MULTILINE):
            return f"It looks like {advice}"
    return _DECLARE.format("ID FORM XPOS HEAD DEPREL")


def _first_lines(file: TextFile) -> list[str]:
    return [line[:_SAMPLED_CHARACTERS] for line in islice(filter(str.strip, file.lines()), _SAMPLED_LINES)]


def _cells(line: str) -> list[str]:
    return line.rstrip("\t ").split("\t") if line.count("\t") >= len(line.split()) / 2 else line.split()


def _declared(names: str, file: str) -> tuple[str, ...]:
    columns = tuple(names.upper().split())
    if not {"ID", "FORM"} <= set(columns):
        raise InputError(f"{file}: global.columns must name ID and FORM, but names {quoted(' '.join(columns))}.")
    return columns


def _fits(layout: Layout, rows: Sequence[list[str]]) -> bool:
    width = len(layout.columns)
    if not all(len(cells) == width or (layout.open_ended and len(cells) > width) for cells in rows):
        return False
    head, label = map(layout.columns.index, ("HEAD", "DEPREL"))
    words = [cells for cells in rows if cells[0].isdigit()]
    return bool(words) and all(cells[head].isdigit() and not cells[label].isdigit() for cells in words)
