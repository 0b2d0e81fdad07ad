"""Sentences whose words are already known."""

from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import regex

from ipbp_core.corpus.sentence import Sentence, refuse_long, require_unicode
from ipbp_core.errors import InputError
from ipbp_core.settings import Settings

Tokens = list[tuple[str, bool]]
"""Each word, and whether a space follows it."""

CONTROL = regex.compile(r"[\p{Cc}\ufffe\uffff]")


def from_words(words: Sequence[str], settings: Settings) -> Sentence:
    """One sentence whose words are given."""
    if isinstance(words, str):
        raise InputError("Give the sentence as a list of words, not as one string.")
    if not words:
        raise InputError("The list of words is empty. Give at least one word.")
    for number, word in enumerate(words, 1):
        if not isinstance(word, str) or not word.strip():
            raise InputError(f"Word {number} is blank or not a string. Give each word as text.")
        require_unicode(word)
        if CONTROL.search(word) or len(word.splitlines()) > 1:
            raise InputError(f"Word {number} holds a tab, a line break or a control character. Remove it.")
    return from_tokens(
        [(regex.sub(r"\s{2,}", " ", normalize("NFC", word).strip()), True) for word in words], 1, settings
    )


def from_tokens(tokens: Tokens, number: int, settings: Settings) -> Sentence:
    bare = Sentence(tuple(word for word, _ in tokens), place=f"Sentence {number}")
    refuse_long([bare], settings.too_many_words)  # before its rows take a hundred times the text's memory
    text = "".join(f"{word} " if spaced else word for word, spaced in tokens).rstrip()
    rows = [
        "\t".join([str(index), word, *"_" * 7, "_" if spaced else "SpaceAfter=No"])
        for index, (word, spaced) in enumerate(tokens, 1)
    ]
    conllu = "\n".join([f"# sent_id = {number}", f"# text = {text}", *rows])
    return replace(bare, conllu=conllu)
