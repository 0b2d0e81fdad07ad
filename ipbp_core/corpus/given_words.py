"""Sentences whose words are already known."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import regex

from ipbp_core.corpus.containers import SpacyToken, are_tokens, in_order, token_sentences
from ipbp_core.corpus.sentence import Sentence, refuse_long, require_unicode
from ipbp_core.corpus.tokens import Token, text_of, token_rows
from ipbp_core.errors import InputError, LimitError, quoted
from ipbp_core.pausing import pause
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

Words = Iterable[str] | Iterable[SpacyToken]
"""One sentence, as a list or an array of strings, or as a spaCy `Doc` or `Span`."""

Tokens = list[tuple[str, bool]]
"""Each word, and whether a space follows it."""

CONTROL = regex.compile(r"[\p{Cc}\ufffe\uffff]")
_SPACES = regex.compile(r"\s{2,}")
_WHOLE_SENTENCE = regex.compile(
    r"""
      ^\S+(?:\ \S+){2,}$(?<!^[\d\ .,]+)  # three words or more, unless they are one number's digits
    | ^\p{Lu}\S*\ \S*\p{Ll}{2}[.!?]$     # two words, written as a sentence is
    | \w[。！？]$
    """,
    regex.VERBOSE,
)


def from_words(words: Words, settings: Settings) -> Sentence:
    """One sentence whose words are given."""
    if isinstance(words, str):
        raise InputError("Give the sentence as a list of words, not as one string.")
    first, *others = from_given(words, settings)
    if others:
        raise InputError(f"These are {len(others) + 1:,} sentences, and this call takes one. Give one at a time.")
    return first


def from_given(given: Words | Iterable[Words], settings: Settings, most: int | None = None) -> list[Sentence]:
    """A list of strings is one sentence, and a list of lists is many. `most` is a server's limit on their number."""
    items = _items(given)
    if isinstance(items[0], str) or are_tokens(items) or not isinstance(items[0], Iterable):
        found = _tokens_in(items)
    else:
        refuse_many(len(items), most)
        found = []
        for number, words in enumerate(items, 1):
            pause()
            try:
                found += _tokens_in(_items(words))
            except InputError as error:
                raise InputError(f"Sentence {number}: {error}") from None
    return [from_tokens(tokens, number, settings) for number, tokens in enumerate(found, 1)]


def refuse_many(sentences: int, most: int | None) -> None:
    if most and sentences > most:
        raise LimitError(
            f"There are {sentences:,} sentences, and one request may have {most:,} (IPBP_MAX_SENTENCES). "
            "Send them in parts."
        )


def checked_forms(words: Sequence[object]) -> list[str]:
    forms = []
    for number, word in enumerate(words, 1):
        if not isinstance(word, str) or not word.strip():
            raise InputError(f"Word {number} is blank or not a string. Give each word as text.")
        require_unicode(word)
        if CONTROL.search(word) or len(word.splitlines()) > 1:
            raise InputError(f"Word {number} holds a tab, a line break or a control character. Remove it.")
        forms.append(_SPACES.sub(" ", normalize("NFC", str(word)).strip()))
    return forms


def _items(given: object) -> list[Any]:
    items = in_order(given)
    if items is None:
        raise InputError(f"{quoted(str(given))} is not a list of words. Give a list, an array or a spaCy Doc.")
    if not items:
        raise InputError("The list of words is empty. Give at least one word.")
    return items


def _tokens_in(words: Sequence[Any]) -> list[list[Token]]:
    """Only spaCy's tokens can make more than one sentence."""
    if not are_tokens(words):
        forms = checked_forms(words)
        _refuse_whole_sentences(forms)
        return [list(map(Token, forms))]
    if not (sentences := token_sentences(words)):
        raise InputError("These tokens are all white space. Give at least one word.")
    return list(map(_with_spacing, sentences))


def _with_spacing(tokens: Sequence[Any]) -> list[Token]:
    # A gap in the tokens' numbers is white space that was left out.
    spaced = [bool(one.whitespace_) or other.i != one.i + 1 for one, other in pairwise(tokens)]
    return list(map(Token, checked_forms([token.text for token in tokens]), [*spaced, True]))


def _refuse_whole_sentences(forms: Sequence[str]) -> None:
    """A word may hold a space, as most Vietnamese ones do, so only a clear case is an error."""
    whole = list(filter(_WHOLE_SENTENCE.search, forms))
    if 2 * len(whole) > len(forms):
        raise InputError(
            f"A list of strings is one sentence's words, and {quoted(whole[0])} looks like a whole sentence. Give a "
            "list of words for each sentence, or one text with blank lines between its sentences."
        )
    if all(" " in form for form in forms):
        logger.warning("Each of these strings holds a space, and each was read as one word of a single sentence.")


def from_tokens(tokens: Sequence[Token], number: int, settings: Settings) -> Sentence:
    bare = Sentence(tuple(word for token in tokens for word in token.words), place=f"Sentence {number}")
    refuse_long([bare], settings.too_many_words)  # before its rows take a hundred times the text's memory
    conllu = "\n".join([f"# sent_id = {number}", f"# text = {text_of(tokens)}", *token_rows(tokens)])
    return replace(bare, conllu=conllu)
