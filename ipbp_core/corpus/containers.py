"""The things that hold a caller's words: lists, arrays, iterators and spaCy's documents. spaCy is never imported."""

import logging
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise
from typing import Any, Protocol

from ipbp_core.errors import counted

logger = logging.getLogger(__name__)

_FINAL = (".", "!", "?")


class SpacyToken(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def whitespace_(self) -> str: ...


def in_order(given: object) -> list[Any] | None:
    """Its items, or None for what has no items in order. A table is refused since it would give its columns' names."""
    if isinstance(given, str | bytes | Mapping | Set) or hasattr(given, "columns") or getattr(given, "ndim", 1) == 0:
        return None
    return list(given) if isinstance(given, Iterable) else None


def is_token(item: object) -> bool:
    return hasattr(item, "text") and hasattr(item, "whitespace_")


def are_tokens(items: Sequence[object]) -> bool:
    return bool(items) and all(map(is_token, items))


def token_sentences(tokens: Sequence[Any]) -> list[list[Any]]:
    """Cut where spaCy says that a sentence starts. Tokens of white space are not words, and are left out."""
    sentences: list[list[Any]] = [[]]
    for token in tokens:
        if getattr(token, "is_sent_start", None):
            sentences.append([])
        if token.text.strip():
            sentences[-1].append(token)
    if blank := len(tokens) - sum(map(len, sentences)):
        logger.warning("Left out %s of white space, so later words have lower numbers.", counted(blank, "token"))
    if any(one.text in _FINAL and _may_start_sentence(other) for one, other in pairwise(tokens)):
        logger.warning("This Doc has no sentence boundaries, so it is one sentence. Add spaCy's sentencizer for them.")
    return [words for words in sentences if words]


def _may_start_sentence(token: Any) -> bool:
    return getattr(token, "is_sent_start", None) is None and any(map(str.isalpha, token.text))
