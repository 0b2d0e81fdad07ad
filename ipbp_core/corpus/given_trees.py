"""Gold sentences in memory, as the rows that a CoNLL-U file would have, so that one reader checks them both."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from ipbp_core.corpus.blocks import Block
from ipbp_core.corpus.containers import are_tokens, in_order, token_sentences
from ipbp_core.corpus.layouts import COLUMNS
from ipbp_core.errors import InputError, quoted

GoldSentence = Iterable[Any] | Mapping[str, Iterable[Any]]
"""Words as `(form, head, deprel)` or as mappings; or a table or mapping of columns; or a parsed spaCy `Doc`."""

Fields = Mapping[str, Any]

_NEEDED = ("form", "head", "deprel")
_READ = ("id", "lemma", "upos", "feats", *_NEEDED)
_NOT_IN_A_CELL = re.compile("[\t\r\n\0\ud800-\udfff]")
_REMEDY = "Give a list of sentences, each a list of words, and each word as (form, head, deprel) or a dict of those."


class GivenBlocks:
    """What `Blocks` is for a file. Its rows are numbered by their sentence, since they have no lines."""

    columns = COLUMNS

    def __init__(self, sentences: Sequence[Any], name: str) -> None:
        self.name = name
        self.repairs: dict[str, int] = {}
        self._sentences = [sentences] if are_tokens(sentences) else sentences

    def __iter__(self) -> Iterator[Block]:
        for number, words in enumerate(chain.from_iterable(map(_sentences_in, self._sentences)), 1):
            try:
                rows = _rows(words)
            except InputError as error:
                raise InputError(f"{self.name}, sentence {number}: {error}") from None
            yield Block(rows=[(number, row) for row in rows])


def _sentences_in(given: Any) -> list[Any]:
    """Only a spaCy document can hold more than one."""
    items = in_order(given)
    if items is None:
        return [given]
    return list(map(_token_fields, token_sentences(items))) if are_tokens(items) else [items]


def _token_fields(tokens: Sequence[Any]) -> list[Fields]:
    numbers = {token.i: number for number, token in enumerate(tokens, 1)}

    def governor(token: Any) -> int | str | None:
        if not token.dep_:
            return None
        return 0 if token.head.i == token.i else numbers.get(token.head.i, "outside the sentence")

    return [
        {"form": x.text, "head": governor(x), "deprel": x.dep_, "lemma": x.lemma_, "upos": x.pos_, "feats": x.morph}
        for x in tokens
    ]


def _rows(sentence: Any) -> list[list[str]]:
    words = _by_word(sentence) if isinstance(sentence, Mapping) or hasattr(sentence, "columns") else sentence
    if not isinstance(words, list) or not words:
        raise InputError(f"{quoted(str(sentence))} is not a list of words. {_REMEDY}")
    return [_row(word, number) for number, word in enumerate(words, 1)]


def _by_word(table: Any) -> list[Fields]:
    columns = {name: in_order(table[name]) or [] for name in _READ if name in table}
    if not all(map(columns.get, _NEEDED)):
        raise InputError(f"it needs a list under each of form, head and deprel. {_REMEDY}")
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in columns.items())
        raise InputError(f"its columns differ in length ({lengths}). Give each a value for every word.")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _row(word: Any, number: int) -> list[str]:
    fields = word
    if (values := in_order(word)) and len(values) == len(_NEEDED):
        fields = dict(zip(_NEEDED, values, strict=True))
    if not isinstance(fields, Mapping) or not all(name in fields for name in _NEEDED):
        raise InputError(f"word {number} is {quoted(str(word))}. {_REMEDY}")
    if not isinstance(fields["form"], str) or not isinstance(fields["deprel"], str | None):
        raise InputError(f"word {number} is {quoted(str(word))}. Give its form and its deprel as text.")
    cells = {"ID": str(number)} | {name.upper(): _cell(fields[name]) for name in _READ if name in fields}
    if any(map(_NOT_IN_A_CELL.search, cells.values())):
        raise InputError(f"word {number} holds a tab, a line break or a character that is not text. Remove it.")
    return [cells.get(column, "_") for column in COLUMNS]


def _cell(value: Any) -> str:
    """The conllu package gives features as a mapping, and the ID 1-2 as a tuple of three parts."""
    if isinstance(value, Mapping):
        return "|".join(f"{name}={each}" for name, each in value.items())
    if isinstance(value, tuple):
        return "".join(map(str, value))
    return "_" if value is None else str(value).strip()
