"""Tokens, which are what a text shows. Most are one word, but French `du` is the two words `de le`."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from ipbp_core.corpus.blocks import FORM, ID, MISC

_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


class Token(NamedTuple):
    form: str
    spaced: bool = True
    """Whether a space follows it."""
    parts: tuple[str, ...] = ()
    """The words of a multiword token. Any other token has none."""

    @property
    def words(self) -> tuple[str, ...]:
        return self.parts or (self.form,)


_shared_token = lru_cache(maxsize=1 << 16)(Token)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(f"{token.form} " if token.spaced else token.form for token in tokens).rstrip()


def unspaced_words(tokens: Sequence[Token]) -> tuple[int, ...]:
    """The id of the last word of each token that no space follows."""
    lasts = accumulate(len(token.words) for token in tokens)
    return tuple(last for token, last in zip(tokens, lasts, strict=True) if not token.spaced)


def read_tokens(conllu: str, words: Sequence[str]) -> tuple[Token, ...]:
    """From a sentence's rows. A range that does not cover the words that follow it is passed over."""
    tokens = []
    covered = 0
    for row in (line.split("\t") for line in conllu.split("\n") if line and not line.startswith("#")):
        spaced = "SpaceAfter=No" not in row[MISC]
        if row[ID] == str(covered + 1):
            tokens.append(_shared_token(words[covered], spaced))
            covered += 1
        elif (ends := _RANGE.fullmatch(row[ID])) and covered + 1 == int(ends[1]) < int(ends[2]) <= len(words):
            parts = tuple(words[covered : int(ends[2])])
            tokens.append(_shared_token(normalize("NFC", row[FORM]), spaced, parts))
            covered += len(parts)
    return tuple(tokens)


def token_rows(tokens: Iterable[Token]) -> list[str]:
    """CoNLL-U rows with no tree. A multiword token is a range, which carries the spacing, and then its words."""
    rows = []
    written = 0
    for token in tokens:
        own_id = f"{written + 1}-{written + len(token.parts)}" if token.parts else str(written + 1)
        rows.append(_row(own_id, token.form, "_" if token.spaced else "SpaceAfter=No"))
        rows += [_row(str(number), word, "_") for number, word in enumerate(token.parts, written + 1)]
        written += len(token.words)
    return rows


def _row(own_id: str, form: str, misc: str) -> str:
    return "\t".join([own_id, form, *"_" * 7, misc])
