"""CoNLL-U, CoNLL-X and CoNLL-U Plus text to sentences, with each fault named by its line.

Rows are kept as written and not parsed into fields, so that they can be written back unchanged.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ipbp_core.corpus.sentence import Sentence, Tree, tree_defect
from ipbp_core.errors import InputError, quoted
from ipbp_core.options import NO_ARC, ROOT_LABEL

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(len(COLUMNS))

_NUMBER = re.compile(r"[0-9]{1,9}")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_SPREADSHEET_CELL = re.compile(r'"(?:[^"]|"")+"')
_FIRST_ROW = re.compile(r'"?[0-9]+(?:-[0-9]+)?"?(?:\t.*\t|.*[ ,;]_[ ,;]|(?: +\S+){5} +[0-9]+(?: +\S+){3} *$)')


@dataclass
class Reading:
    """What a file held. A sentence whose annotation is faulty is still read, without its tree."""

    sentences: list[Sentence] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    bad_trees: list[str] = field(default_factory=list)
    repairs: dict[str, int] = field(default_factory=dict)
    """Each kind of repair, with the line where it was first needed."""

    def warnings(self, name: str) -> list[str]:
        return [f"{name}, first at line {line}: {repair}." for repair, line in self.repairs.items()]


@dataclass
class _Block:
    comments: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


class _BadRowError(Exception):
    pass


def looks_like_conllu(text: str) -> bool:
    for line in re.finditer(r"(?m)^.*\S.*$", text):
        content = line[0].strip()
        if _DECLARATION.match(content):
            return True
        if not content.lstrip('"').startswith("#"):
            return bool(_FIRST_ROW.match(content)) or content.upper().startswith("ID\tFORM")
    return False


def read_conllu(text: str, name: str) -> Reading:
    reading = Reading()
    columns = _declared_columns(text, name)
    for block in _blocks(text, columns, reading.repairs):
        place = f"{name}, line {block.rows[0][0]}"
        try:
            rows = [_standard_row(line, cells, columns) for line, cells in block.rows]
            words = _word_rows([line for line, _ in block.rows], rows)
        except _BadRowError as error:
            reading.unreadable.append(f"{name}, {error}")
            continue
        tree = _tree(words)
        if isinstance(tree, str):
            reading.bad_trees.append(f"{place}: {tree}")
        reading.sentences.append(
            Sentence(
                words=tuple(row[FORM] for row in words),
                tree=tree if isinstance(tree, Tree) else None,
                conllu="\n".join([*block.comments, *map("\t".join, rows)]),
                place=place,
            )
        )
    return reading


def _declared_columns(text: str, name: str) -> tuple[str, ...]:
    declared = _DECLARATION.match(text.lstrip())
    if not declared:
        return COLUMNS
    columns = tuple(declared[1].upper().split())
    if not {"ID", "FORM"} <= set(columns):
        raise InputError(f"{name}: global.columns must name ID and FORM, but names {quoted(' '.join(columns))}.")
    return columns


def _blocks(text: str, columns: tuple[str, ...], repairs: dict[str, int]) -> Iterator[_Block]:
    block = _Block()
    comments: list[str] = []  # they belong to the sentence of the next row
    # A spreadsheet doubles quotes and wraps the cell, and pads blank lines and comments with tabs.
    spreadsheet = bool(re.search(r'(?m)^\t+$|\t""""\t|^"[#0-9]', text))
    for number, line in enumerate(text.split("\n"), 1):
        cells = line.strip(" ").rstrip("\t").split("\t")
        if spreadsheet and any(_SPREADSHEET_CELL.fullmatch(cell) for cell in cells):
            repairs.setdefault("a spreadsheet's quotes around cells were removed", number)
            cells = [cell[1:-1].replace('""', '"') if _SPREADSHEET_CELL.fullmatch(cell) else cell for cell in cells]
        if not line.strip():
            if block.rows:
                yield block
                block = _Block()
            continue
        is_comment = cells[0].startswith("#")
        if not is_comment:
            cells = _separated(cells, line.count("\t") + 1, len(columns), repairs, number)
        if tuple(cell.upper() for cell in cells) == columns:
            repairs.setdefault("a row of column names was passed over", number)
            continue
        if block.rows and not is_comment and _starts_again(cells, block, columns.index("ID")):
            repairs.setdefault("a blank line between sentences was missing", number)
            yield block
            block = _Block()
        if not is_comment:
            block.rows.append((number, cells))
            block.comments += comments
            comments = []
        elif not _DECLARATION.match(cells[0]):
            comments.append("\t".join(cells))
    if block.rows:
        yield block


def _separated(cells: list[str], written: int, width: int, repairs: dict[str, int], line: int) -> list[str]:
    if len(cells) != width and len(loose := " ".join(cells).split()) == width:
        repairs.setdefault("spaces between columns were read as tabs", line)
        return loose
    cells = [cell.strip() or cell.strip(" ") for cell in cells]
    if len(cells) < width <= written:
        cells += [""] * (width - len(cells))
    if len(cells) == width and "" in cells:
        repairs.setdefault("empty cells were read as _", line)
    return cells


def _starts_again(cells: list[str], block: _Block, id_column: int) -> bool:
    """Whether this row opens a sentence although the block already holds a word."""
    opens = re.fullmatch(r"1|1-[0-9]+|0\.1", "".join(cells[id_column : id_column + 1]))
    return bool(opens) and any(row[id_column : id_column + 1] == ["1"] for _, row in block.rows)


def _standard_row(line: int, cells: list[str], columns: tuple[str, ...]) -> list[str]:
    if len(cells) != len(columns):
        raise _BadRowError(
            f"line {line}: expected {len(columns)} columns separated by tabs, found {len(cells)} "
            f"in {quoted(' '.join(cells), 40)}"
        )
    named = dict(zip(columns, cells, strict=True))
    if not named["FORM"]:
        raise _BadRowError(f"line {line}: FORM is empty")
    return [named.get(column) or "_" for column in COLUMNS]


def _word_rows(lines: list[int], rows: list[list[str]]) -> list[list[str]]:
    words: list[list[str]] = []
    for line, row in zip(lines, rows, strict=True):
        if _RANGE_OR_EMPTY_NODE.fullmatch(row[ID]) and row[HEAD] == "_":
            continue
        if row[ID] != str(len(words) + 1):
            hint = "" if _NUMBER.fullmatch(row[ID]) else " (a spreadsheet may have turned it into a date or decimal)"
            raise _BadRowError(f"line {line}: expected ID {len(words) + 1}, found {quoted(row[ID])}{hint}")
        words.append(row)
    if not words:
        raise _BadRowError(f"line {lines[0]}: the sentence has no words")
    return words


def _tree(words: list[list[str]]) -> Tree | str | None:
    """The gold tree, the reason why there is none, or None for a sentence with no annotation."""
    if all(row[HEAD] == "_" for row in words):
        return None
    for row in words:
        if not _NUMBER.fullmatch(row[HEAD]):
            return f"word {row[ID]} has HEAD {quoted(row[HEAD])}, which is not a word's number"
    governors = tuple(int(row[HEAD]) for row in words)
    if defect := tree_defect(governors):
        return defect
    for row, governor in zip(words, governors, strict=True):
        if governor and row[DEPREL] == "_":
            return f"word {row[ID]} has no DEPREL"
        if governor and row[DEPREL].split(":")[0] in (ROOT_LABEL, NO_ARC):
            return f"word {row[ID]} has the reserved label {quoted(row[DEPREL])} under word {governor}"
    # Other schemes call the top arc ROOT or PRED.
    labels = tuple(row[DEPREL] if governor else ROOT_LABEL for row, governor in zip(words, governors, strict=True))
    return Tree(governors, labels)
