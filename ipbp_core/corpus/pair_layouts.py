"""Which sentences of a file are pairs, and which of each two is the good one.

They stand in two columns, or on neighbouring lines with a judgement each. Where a file does not say, the user must.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple
from unicodedata import normalize

import regex

from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.sheets import SENTENCE_END, TOP_ROWS, Row, is_json, json_rows, line_rows, most, table_rows
from ipbp_core.errors import InputError, counted, quoted

BLIMP_FIELDS = ("sentence_good", "sentence_bad")
STARS = "*＊∗"
ALIKE = 0.25
"""The least `likeness` that most minimal pairs have."""

_SENTENCE = "sen|sent|sentence"
_GOOD_WORDS = "good|gram|grammatical|acceptable|correct"
_BAD_WORDS = "bad|ungram|ungrammatical|unacceptable|incorrect|wrong"
_GOOD, _BAD = (f"(({_SENTENCE})[ _-]?)?({each})([ _-]?({_SENTENCE}))?" for each in (_GOOD_WORDS, _BAD_WORDS))
# The clearest names come first. MultiBLiMP has `sen` and `wrong_sen`.
_HEADERS = (
    BLIMP_FIELDS,
    ("good", "bad"),
    (f"(?=.*sen){_GOOD}", f"(?=.*sen){_BAD}"),
    (_GOOD, _BAD),
    (_SENTENCE, f"(?=.*sen){_BAD}"),
)
_TRUTHS = ("true|yes", "false|no")
_ASKS_IF_GOOD = f"(is[ _-]?)?({_GOOD_WORDS})|label|judge?ment|grammaticality|acceptability"
_LINES = {"odd", "even"}
_MOST_COLUMNS = 30
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--[_\p{Han}\p{Hiragana}\p{Katakana}]]+", regex.V1)
_ADD_HEADER = "start the file with a row that names the columns good and bad"


class Sides(NamedTuple):
    """What stands for the good sentences and for the bad: a column's name or number, a judgement, `odd` or `even`."""

    good: str
    bad: str

    @property
    def as_options(self) -> str:
        """For a message, in the forms that the command, Python and an upload take."""
        good, bad = (each if re.fullmatch(r"[\w.-]{1,60}", each) else quoted(each) for each in self)
        return f"the options good={good} and bad={bad} (--good {good} --bad {bad})"


class Found(NamedTuple):
    """Two sentences as they stand in the file."""

    place: str
    good: str
    bad: str


def likeness(one: str, other: str) -> float:
    """Dice's coefficient over the runs of three letters in two sentences' words, from 0 to 1."""
    mine, theirs = (
        {f" {word} "[at : at + 3] for word in _WORD.findall(normalize("NFD", each.lower())) for at in range(len(word))}
        for each in (one, other)
    )
    return 2 * len(mine & theirs) / (len(mine) + len(theirs) or 1)


def find_pairs(file: TextFile, sides: Sides | None) -> list[Found]:
    has_keys = is_json(file)
    if sides and set(sides) == _LINES and not has_keys:
        return _alternating(line_rows(file), sides)
    rows = json_rows(file) if has_keys else table_rows(file, partial(_named_columns, sides=sides))
    if len(rows) <= has_keys:
        return []
    for at, row in enumerate(rows[: 1 if has_keys else TOP_ROWS]):
        if columns := _named_columns(row.cells, sides):
            return _under_header(rows, at, columns)
    if (judged := judged_pairs(rows, sides)) is not None:
        return judged
    if sides:
        return _by_numbers(rows, sides, has_keys=has_keys)
    filled = sorted({at for row in rows[:2] for at, cell in enumerate(row.cells) if cell})
    if has_keys or len(filled) != 2 or _digits_column(rows):
        raise InputError(
            f"{rows[0].place}: it does not say which sentences are the good ones. {_advice(rows, has_keys=has_keys)}"
        )
    return _without_header(rows, (filled[0], filled[1]), width=filled[1] + 1)


def _is(pattern: str, cell: str) -> bool:
    return bool(re.fullmatch(pattern, cell, re.IGNORECASE))


def _named_columns(header: Sequence[str], sides: Sides | None) -> tuple[int, int] | None:
    if sides and any(map(str.isdecimal, sides)):
        return None
    for patterns in [tuple(map(re.escape, sides))] if sides else _HEADERS:
        good, bad = ([at for at, cell in enumerate(header) if _is(pattern, cell)] for pattern in patterns)
        if len(good) == len(bad) == 1:
            return good[0], bad[0]
    return None


def _under_header(rows: Sequence[Row], at: int, columns: tuple[int, int]) -> list[Found]:
    """Titles may stand above the header. Files that were joined end to end repeat it."""
    header = rows[at]
    for row in rows[:at]:
        if likeness(*map(row.cell, columns)) >= ALIKE:
            raise InputError(f"{row.place}: it has a pair above the header. Move the header to the file's start.")
    return _in_columns([row for row in rows[at + 1 :] if row.cells != header.cells], columns, len(header.cells))


def _by_numbers(rows: Sequence[Row], sides: Sides, *, has_keys: bool) -> list[Found]:
    width = max(len(row.cells) for row in rows[:2])
    if not all(re.fullmatch("[0-9]{1,4}", each) and 1 <= int(each) <= width for each in sides):
        raise InputError(
            f"{rows[0].place}: it has no columns {quoted(sides.good)} and {quoted(sides.bad)}. "
            f"{_advice(rows, has_keys=has_keys)}"
        )
    columns = (int(sides.good) - 1, int(sides.bad) - 1)
    if has_keys or _named_columns(rows[0].cells, None):
        return _under_header(rows, 0, columns)
    return _without_header(rows, columns, width)


def _without_header(rows: Sequence[Row], columns: tuple[int, int], width: int) -> list[Found]:
    first, second = ([row.cell(at) for at in columns] for row in (rows[0], rows[min(1, len(rows) - 1)]))
    if _looks_like_header(first, second):
        raise InputError(
            f"{rows[0].place}: it may be a header, and does not say which column is which. If it is, give "
            f"{Sides(*first).as_options}, or the reverse. If not, {_ADD_HEADER}."
        )
    return _in_columns(rows, columns, width)


def _looks_like_header(first: Sequence[str], second: Sequence[str]) -> bool:
    """Taking a header for a pair could swap good and bad in the whole file, so any sign of one counts."""

    def single_words(cells: Sequence[str]) -> bool:
        return all(" " not in cell for cell in cells)

    def mentions(pattern: str, cell: str) -> bool:
        return any(_is(pattern, word) for word in re.findall(r"[^\W\d_]+", cell))

    if not all(first) or any(map(SENTENCE_END.search, first)):
        return False
    return (
        all(mentions(each, " ".join(first)) for each in (_GOOD_WORDS, _BAD_WORDS))
        or all(_is(rf"({_SENTENCE})[ _-]?\w", cell) for cell in first)
        or any(map(SENTENCE_END.search, second))
        or (single_words(first) and not single_words(second))
        or likeness(*first) == 0 < likeness(*second)
    )


def _in_columns(rows: Sequence[Row], columns: tuple[int, int], width: int) -> list[Found]:
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                f"{row.place}: it has {counted(len(row.cells), 'column')} where {width} were expected. Give every row "
                "the same columns, and put a sentence that holds the separator in double quotes."
            )
        if _named_columns([row.cells[at] for at in columns], None):
            raise InputError(f"{row.place}: it is a second header, unlike the first. Give each table a file.")
    for column in columns:
        if most(_is("|".join((*_TRUTHS, _GOOD_WORDS, _BAD_WORDS)), row.cells[column]) for row in rows):
            raise InputError(
                f"{rows[0].place}: column {column + 1} holds judgements such as {quoted(rows[0].cells[column])}, and "
                "no sentences. Name two columns of sentences, or else the two judgements, as `good` and `bad`."
            )
    return [Found(row.place, row.cells[columns[0]], row.cells[columns[1]]) for row in rows]


def _alternating(rows: Sequence[Row], sides: Sides) -> list[Found]:
    for row in rows:
        if "\t" in row.cells[0]:
            raise InputError(f"{row.place}: it has columns, and `odd` and `even` need one sentence on each line.")
    if len(rows) % 2:
        raise InputError(
            f"{rows[-1].place}: the file has {counted(len(rows), 'line')} of text, so one has no partner. Remove any "
            "title, and look for a missing sentence."
        )
    return _neighbours(rows, 0, [(at % 2 == 0) == (sides.good == "odd") for at in range(len(rows))])


def judged_pairs(rows: Sequence[Row], sides: Sides | None = None) -> list[Found] | None:
    """The pairs of rows that each have one sentence and its judgement, as in CLAMS. None for any other layout."""
    if all(len(row.cells) == 1 for row in rows):
        good = [not re.match(rf"(\(\w{{1,4}}\) *)?(\w[.)] *)?\?*[{STARS}]", row.cells[0]) for row in rows]
        return None if sides or all(good) else _neighbours(rows, 0, good)
    sentences = _sentence_column(rows)
    others = [at for at in _columns(rows) if at != sentences]
    if any(_column_likeness(rows, sentences, at) >= 2 * ALIKE for at in others):
        return None
    named = [(re.escape(sides.good), re.escape(sides.bad))] if sides else [(_GOOD_WORDS, _BAD_WORDS), _TRUTHS]
    for column in others:
        for judgements in named:
            if all(any(_is(each, row.cell(column)) for row in rows) for each in judgements) and most(
                _is("|".join(judgements), row.cell(column)) for row in rows
            ):
                return _by_judgements(rows, sentences, column, judgements)
    return None


def _by_judgements(rows: Sequence[Row], sentences: int, column: int, judgements: tuple[str, str]) -> list[Found]:
    either = "|".join(judgements)
    start = next(at for at, row in enumerate(rows) if _is(either, row.cell(column)))
    has_header = start and rows[start - 1].cell(sentences)
    if has_header and judgements == _TRUTHS and not _is(_ASKS_IF_GOOD, title := rows[start - 1].cell(column)):
        raise InputError(
            f"{rows[start - 1].place}: {quoted(title)} does not say which judgement is that of a good sentence. Call "
            f"the column grammatical, or give {_values(rows[start:], column).as_options}, or the reverse."
        )
    width = min(len(row.cells) for row in rows[max(start - 1, 0) :] if len(row.cells) > max(sentences, column))
    for row in rows[start:]:
        if not _is(either, row.cell(column)):
            raise InputError(f"{row.place}: {quoted(row.cell(column))} is not a judgement that the other lines have.")
        if any(row.cells[width:]):
            raise InputError(f"{row.place}: it has too many columns. Put its sentence in double quotes.")
    return _neighbours(rows[start:], sentences, [_is(judgements[0], row.cell(column)) for row in rows[start:]])


def _neighbours(rows: Sequence[Row], column: int, good: Sequence[bool]) -> list[Found]:
    """Rows come in twos, in either order, or else each good one is followed by all of its bad ones."""
    return [Found(rows[max(pair)].place, *(rows[at].cell(column) for at in pair)) for pair in _partners(rows, good)]


def _partners(rows: Sequence[Row], good: Sequence[bool]) -> Iterator[tuple[int, int]]:
    twos = range(0, len(good), 2)
    if len(good) % 2 == 0 and all(good[at] != good[at + 1] for at in twos):
        yield from ((at, at + 1) if good[at] else (at + 1, at) for at in twos)
        return
    for start, end in pairwise([0, *(at for at in range(1, len(good)) if good[at]), len(good)]):
        if not good[start] or end == start + 1:
            raise InputError(
                f"{rows[start].place}: its {'good' if good[start] else 'bad'} sentence has no partner. Put each good "
                "sentence on the line before its bad ones."
            )
        yield from ((start, at) for at in range(start + 1, end))


def _columns(rows: Sequence[Row]) -> range:
    return range(min(max(len(row.cells) for row in rows[:TOP_ROWS]), _MOST_COLUMNS))


def _sentence_column(rows: Sequence[Row]) -> int:
    """That with the most words, since a paradigm's name can have more letters than a sentence."""
    return max(_columns(rows), key=lambda at: sum(_words(row.cell(at)) for row in rows[:TOP_ROWS]), default=0)


def _words(cell: str) -> float:
    """A rough count, in which two characters of a script with no spaces make a word, and length breaks a tie."""
    return cell.count(" ") + sum(not each.isascii() for each in cell) / 2 + len(cell) / 100


def _column_likeness(rows: Sequence[Row], one: int, other: int) -> float:
    return fmean(likeness(row.cell(one)[:500], row.cell(other)[:500]) for row in rows[:TOP_ROWS][-10:])


def _values(rows: Sequence[Row], column: int) -> Sides:
    first, second, *_ = dict.fromkeys(row.cell(column) for row in rows)
    return Sides(first, second)


def _digits_column(rows: Sequence[Row]) -> bool:
    """Whether a column holds 1 and 0. Those can be judgements, or the numbers of a pair's two sentences."""
    return any({row.cell(at) for row in rows[1:]} | {"1"} == {"0", "1"} for at in _columns(rows))


def _advice(rows: Sequence[Row], *, has_keys: bool) -> str:
    """It names the options that would fit this file, and a way to mend the file itself."""
    if len(_columns(rows)) < 2 and not has_keys:
        return (
            f"If its lines are good and bad by turns, give {Sides('odd', 'even').as_options}, or the reverse. Or put a "
            "* before each bad sentence."
        )
    mend = f"call the fields {' and '.join(BLIMP_FIELDS)}" if has_keys else _ADD_HEADER
    longest = _sentence_column(rows)
    twins = [each for each in combinations(_columns(rows), 2) if longest in each]
    twin = max(twins, key=lambda each: _column_likeness(rows, *each), default=None)
    if twin and _column_likeness(rows, *twin) >= ALIKE:
        first, second = ([row.cell(at) for at in twin] for row in (rows[0], rows[min(1, len(rows) - 1)]))
        is_named = has_keys or _looks_like_header(first, second)
        sides = Sides(*first) if is_named else Sides(*(str(at + 1) for at in twin))
        return f"Give {sides.as_options}, or the reverse. Or {mend}."
    if _digits_column(rows):
        return (
            f"If 1 marks a good sentence and 0 a bad one, give {Sides('1', '0').as_options}. Or write True and False."
        )
    return f"Name two columns, or two judgements, with the options good and bad (--good, --bad). Or {mend}."
