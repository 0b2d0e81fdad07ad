"""Full stops that belong to a word, in languages other than English."""

from collections.abc import Sequence

import regex
from icu4py.breakers import SentenceBreaker

from ipbp_core.corpus.tokens import Token

_SHORT_WORD = regex.compile(r"[\p{Lu}\p{Ll}]{1,5}")
_INITIAL = regex.compile(r"\p{Lu}")
_UNSPEAKABLE = regex.compile(r"Prof|(?i:[b-df-hj-np-tv-xz])[b-df-hj-np-tv-xz]*")


def with_abbreviations(tokens: Sequence[Token], language: str) -> list[Token]:
    """Each abbreviation takes its full stop."""
    joined: list[Token] = []
    for index, token in enumerate(tokens):
        if token.form == "." and closes_abbreviation(tokens, index, language):
            token = token._replace(form=f"{joined.pop().form}.")
        joined.append(token)
    return joined


def closes_abbreviation(tokens: Sequence[Token], stop: int, language: str) -> bool:
    """That is an initial, a word with no vowel, or a short word that ICU's sentence breaker reads on after."""
    if not 0 < stop < len(tokens) - 1 or tokens[stop - 1].spaced or not _SHORT_WORD.fullmatch(tokens[stop - 1].form):
        return False
    word = tokens[stop - 1].form
    following = tokens[stop + 1].form
    if not following[0].isalnum():
        return False
    if following[0].islower():
        return _reads_on(word, following, language)
    if stop > 1 and (tokens[stop - 2].form[-1].isdigit() or tokens[stop - 2].form in ("°", "/", "-")):
        return False  # a unit, as in `5 km`, can end a sentence
    if _INITIAL.fullmatch(word) or _UNSPEAKABLE.fullmatch(word):
        return True
    # ICU's lists also match a word's last letters. They hold plain words too, but those are in lower case.
    is_listed = _reads_on(word, "A", language) and not _reads_on(word[1:], "A", language)
    return is_listed and (word.istitle() or following[0].isdigit())


def _reads_on(word: str, following: str, language: str) -> bool:
    return len(list(SentenceBreaker(f"{word}. {following}", f"{language}@ss=standard"))) == 1
