"""A treebank's lines cut into sentences and cells, whatever its columns and whatever an editor did to it.

The `conllu` package reads shifted columns and merged sentences without a word, and knows no line numbers, so this
step comes before it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.rows import COLUMNS
from ipbp_core.errors import InputError, LimitError, quoted

_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_SAMPLED_LINES = 500
_SAMPLED_CHARACTERS = 2000  # of each line
_ID = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_CONLL_2009 = ("ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT", "HEAD", "PHEAD", "DEPREL", "PDEPREL")
_CONVERT = "Convert it to CoNLL-U."
_DECLARE = "in a first line such as `# global.columns = ID FORM XPOS HEAD DEPREL`."
_OTHER_FORMATS = {
    r'^"?1"?([,;]).*\1.*\1': "a table with commas or semicolons between its columns. Save it with tabs.",
    r"^0\t.*\t": "a table whose words count from 0. Count them from 1, and give the root word HEAD 0.",
    r"^(?![0-9]+\t)[^\t\n]+\t(?:[^\t\n]+\t)?[0-9]+\t[^\t\n]+$": (
        "Malt-TAB, which has no ID column. Number each sentence's words from 1 in a new first column, and name the "
        f"columns {_DECLARE}"
    ),
    r"^[\w:]+\(\S+-[0-9]+, \S+-[0-9]+\)$": f"a list of Stanford's typed dependencies. {_CONVERT}",
    r"\A\s*\(\s*\(?[A-Z]+\b": f"bracketed constituency trees, as in the Penn Treebank. {_CONVERT}",
    r"\A\s*<[?!\w]": f"XML or a web page. {_CONVERT}",
    r"\A\s*[\[{]": f"JSON. {_CONVERT}",
    r"\Aversion https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`.",
}

_LONGEST_SENTENCE = 1_000_000
_TITLE_LINES = 3
_FIRST_ROW = re.compile(r'"?[0-9]++(?:[-.][0-9]++)?+"?+(?:\t.*\t|.*[ ,;]_[ ,;]|(?: +\S+){5} +[0-9]+(?: +\S+){3} *$)')
_FIRST_ID = re.compile(r"1|1-[0-9]+|0\.1")
_WHOLE_FIRST_ROW = re.compile(
    r"1(?:-[0-9]++)?+(?:(?:\t[^\t]*+){6}|(?=.* _ )(?: ++\S++){5} ++(?:_|[0-9]++)(?: ++\S++){3}$)"
)
_ANY_ROW = re.compile(r'\s*+"?[0-9]++(?:[-.][0-9]++)?+"?+(?:\t| .* (?:_|[0-9]++) )')
_SPREADSHEET_CELL = re.compile(r'"(?:[^"]|"")++"')
_UNTIDY = re.compile(r"\s(?:\s|$)")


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


def _layout_of(file: TextFile) -> Layout:
    """A declaration or a row of names decides. Otherwise a layout is guessed only if all the first rows fit it."""
    lines = _first_lines(file)
    rows = [cells for cells in map(_cells, lines) if _ID.fullmatch(cells[0]) and len(cells) >= 4]
    for line in lines:
        if declared := _DECLARATION.match(line.lstrip()):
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
    return f"If its columns are in another order, name them {_DECLARE}"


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


@dataclass
class Block:
    comments: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    """Each one's line number and cells."""
    has_first_word: bool = False


def looks_like_conllu(file: TextFile) -> bool:
    for content in filter(None, map(str.strip, file.lines())):
        if _DECLARATION.match(content):
            return True
        if not content.lstrip('"').startswith("#"):
            names_columns = {"ID", "FORM"} <= set(content.upper().split("\t"))
            return bool(_FIRST_ROW.match(content)) or names_columns or has_rows(file.lines())
    return False


def has_rows(lines: Iterable[str]) -> bool:
    """Whether a treebank's first row follows any comments and titles. Typed prose does not pass for one."""
    contents = (line for line in map(str.strip, lines) if line and not line.startswith("#"))
    return any(map(_WHOLE_FIRST_ROW.match, islice(contents, _TITLE_LINES + 1)))


class Blocks:
    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._from_spreadsheet = _is_from_spreadsheet(file)
        self._layout = _layout_of(file)
        self.columns = self._layout.columns
        self.repairs: dict[str, int] = {}
        """Each kind of repair so far, with the line where it was first needed."""

    def __iter__(self) -> Iterator[Block]:
        block = Block()
        size = 0
        id_column = self.columns.index("ID")
        comments: list[str] = []  # they belong to the sentence of the next row
        first_title: list[tuple[int, list[str]]] = []
        any_rows = False
        for number, line in enumerate(self._file.lines(), 1):
            if not line or line.isspace():
                if block.rows:
                    yield block
                    block = Block()
                    size = 0
                continue
            if (size := size + len(line) + 1) > _LONGEST_SENTENCE:
                raise LimitError(
                    f"{self._file.name}, line {number}: no sentence has ended for {_LONGEST_SENTENCE:,} characters. "
                    "Check that this is CoNLL-U, with a blank line after each sentence."
                )
            if not block.rows and self._is_title(line):
                self.repairs.setdefault("a line that is not a row was read as a comment", number)
                first_title = first_title or [(number, [line])]
                comments.append(f"# {line.strip()}")
            elif isinstance(cells := self._read(line, number), str):
                comments.append(cells)
            elif cells:
                any_rows = True
                own_id = cells[id_column] if id_column < len(cells) else ""
                if block.has_first_word and _FIRST_ID.fullmatch(own_id):
                    self.repairs.setdefault("a blank line between sentences was missing", number)
                    yield block
                    block = Block()
                    size = 0
                block.rows.append((number, cells))
                block.has_first_word |= own_id == "1"
                if comments:
                    block.comments += comments
                    comments = []
        if block.rows:
            yield block
        elif first_title and not any_rows:  # this is no treebank, and its first line shows why
            yield Block(rows=first_title)

    def _is_title(self, line: str) -> bool:
        """For a line between sentences. What may be a damaged row is none, so that its fault is named."""
        if _ANY_ROW.match(line) or line.lstrip(' "').startswith("#") or line.strip().count("\t") > 1:
            return False
        cells = line.upper().split()
        return len(cells) != len(self.columns) or not re.fullmatch("ID|[0-9.-]+", cells[self.columns.index("ID")])

    def _read(self, line: str, number: int) -> list[str] | str | None:
        """A row's cells, a comment, or None for a line that only names the columns."""
        cells = line.split("\t")
        width = len(self.columns)
        if self._layout.guessed and _ANY_ROW.match(line):
            self.repairs.setdefault(
                f"the columns were read as {self._layout.guessed}: {' '.join(self.columns)}", number
            )
            if self._layout.open_ended:
                line = "\t".join((cells if len(cells) >= width else line.split())[:width])
                cells = line.split("\t")
        if not self._from_spreadsheet and len(cells) == width and line[0].isdigit() and not _UNTIDY.search(line):
            return cells
        written = len(cells)
        cells = line.strip(" ").rstrip("\t").split("\t")
        if self._from_spreadsheet and any(map(_SPREADSHEET_CELL.fullmatch, cells)):
            self.repairs.setdefault("a spreadsheet's quotes around cells were removed", number)
            cells = [cell[1:-1].replace('""', '"') if _SPREADSHEET_CELL.fullmatch(cell) else cell for cell in cells]
        if cells[0].startswith("#"):
            if self.columns != COLUMNS and _DECLARATION.match(cells[0]):
                return None
            return "\t".join(cells) if self._from_spreadsheet else line.lstrip(" ")
        if len(cells) != width and len(loose := " ".join(cells).split()) == width:
            self.repairs.setdefault("spaces between columns were read as tabs", number)
            cells = loose
        cells = [cell.strip() or cell.strip(" ") for cell in cells]
        if len(cells) < width <= written:
            cells += [""] * (width - len(cells))
        if len(cells) == width and "" in cells:
            self.repairs.setdefault("empty cells were read as _", number)
        if tuple(cell.upper() for cell in cells) == self.columns:
            self.repairs.setdefault("a row of column names was passed over", number)
            return None
        return cells


def _is_from_spreadsheet(file: TextFile) -> bool:
    """A spreadsheet doubles quotes and wraps the cell, and pads blank lines and comments with tabs."""
    padded_or_wrapped = doubled = bare = False
    for chunk in file.chunks():
        chunk = "\n" + chunk
        padded_or_wrapped = padded_or_wrapped or bool(re.search(r'\n(?:\t++(?:\n|\Z)|"[#0-9])', chunk))
        # Four quotes can be a real word, but then the sentence's text has them too, and is not wrapped.
        doubled = doubled or '\t""""\t' in chunk
        bare = bare or bool(re.search(r'\n#[^"\n]*+"', chunk))
    return padded_or_wrapped or (doubled and not bare)
