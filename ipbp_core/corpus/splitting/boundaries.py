"""Where sentences end among a passage's tokens."""

from collections.abc import Iterator, Sequence

import regex

from ipbp_core.corpus.splitting.abbreviations import closes_abbreviation
from ipbp_core.corpus.splitting.english import TRAILING
from ipbp_core.corpus.splitting.patterns import EMOTICON, INITIALS
from ipbp_core.corpus.tokens import Token, text_of
from ipbp_core.languages import ENGLISH

_FINAL = regex.compile(r"[\p{Sentence_Terminal}…]+")
_FULL_WIDTH = regex.compile(r"[。！？]")
_CLOSING = regex.compile(r"[\p{Pe}\p{Quotation_Mark}--\p{Ps}]|''", regex.V1)
_FOOTNOTE = regex.compile(r"\[[0-9]{1,3}\]|[⁰¹²³⁴-⁹]+")
_EMOTICON = regex.compile(EMOTICON)
_PAUSES = {",", ";", ":", "،", "、", "，"}
_SPACED_QUOTES = {"fr"}
_DOTTED_ORDINALS = regex.compile("cs|da|de|et|fi|fo|hr|hu|is|lv|nb|nn|no|sk|sl|sr|tr")
_ORDINAL = regex.compile(r"[0-9]{1,3}|[IVX]{1,5}")

_ABBREVIATION = regex.compile(r"\p{L}{1,5}\.|" + INITIALS)
_TRAILING = regex.compile(rf"(?:{TRAILING})\.|[ap]\.m\.")
_OPENERS = {"The", "A", "An", "It", "I", "He", "She", "We", "They", "You", "This", "That", "There", "But", "Then"}
_SPEECH_TAG = regex.compile(
    r"(?:I |(?:\p{Lu}[\p{Ll}.]{0,20} ){1,3})"
    r"(?:(?:said|says|told|thought|asks|(?:ask|repli|cri|shout|yell|whisper|answer|exclaim)ed)\b|\p{Ll}{2,20}ed [.,])"
)


def sentences_among(tokens: Sequence[Token], language: str) -> Iterator[Sequence[Token]]:
    """A sentence ends at final punctuation, and takes the quotes, brackets and footnote marks that close it."""
    start = 0
    index = 0
    while index < len(tokens):
        end = index + 1
        if _FINAL.fullmatch(tokens[index].form):
            end = _past_closers(tokens, index, language)
            ends = end == len(tokens) or _stop_ends(tokens, start, index, end, language)
        else:
            ends = language == ENGLISH and _abbreviation_ends(tokens, start, index)
        if ends or end == len(tokens):
            yield tokens[start:end]
            start = end
        index = end


def _past_closers(tokens: Sequence[Token], stop: int, language: str) -> int:
    end = stop + 1
    while end < len(tokens):
        form = tokens[end].form
        touches = not tokens[end - 1].spaced
        if touches and _FOOTNOTE.fullmatch(text_of(tokens[end : end + 3])):
            end = min(end + 3, len(tokens))
        elif touches and _FULL_WIDTH.match(tokens[stop].form) and form in ("“", "‘"):
            break
        elif (
            (touches and any(kind.fullmatch(form) for kind in (_CLOSING, _FINAL, _FOOTNOTE)))
            or (form == "»" and language in _SPACED_QUOTES)
            or _EMOTICON.fullmatch(form)
        ):
            end += 1
        else:
            break
    return end


def _stop_ends(tokens: Sequence[Token], start: int, stop: int, end: int, language: str) -> bool:
    """Whether the sentence from `start` ends with the mark at `stop`, whose closers run up to `end`."""
    mark = tokens[stop].form
    following = tokens[end].form
    is_closed = bool(_CLOSING.fullmatch(tokens[end - 1].form))
    if following in _PAUSES:
        return False
    if _FULL_WIDTH.match(mark):
        return not (is_closed and regex.match(r"[とっ]", following))  # Japanese goes on after a quotation with these
    if not tokens[end - 1].spaced:
        return False
    # A lower-case word carries on after an ellipsis or a quoted question, but not after a plain full stop.
    if following[0].islower() and (is_closed or mark.startswith(("..", "…"))):
        return False
    if mark == "." and end == stop + 1 and stop > start:
        before = tokens[stop - 1].form
        if _ORDINAL.fullmatch(before) and (stop == start + 1 or _DOTTED_ORDINALS.fullmatch(language)):
            return False
        return language == ENGLISH or not closes_abbreviation(tokens, stop, language)
    return not (language == ENGLISH and is_closed and mark[-1] in "!?" and _is_speech_tag(tokens[end : end + 5]))


def _is_speech_tag(tokens: Sequence[Token]) -> bool:
    """As `Maria said` is after `"Stop!"`. A pronoun with a capital starts a new sentence."""
    if tokens[0].form in _OPENERS - {"I"}:
        return False
    return bool(_SPEECH_TAG.match(" ".join(token.form for token in tokens)))


def _abbreviation_ends(tokens: Sequence[Token], start: int, index: int) -> bool:
    """An English abbreviation's full stop can be the sentence's too."""
    if index + 1 == len(tokens) or not tokens[index].form.endswith("."):
        return False
    form = tokens[index].form
    following = tokens[index + 1].form
    if following in _OPENERS:
        return bool(_ABBREVIATION.fullmatch(form) or _TRAILING.fullmatch(form)) and form not in ("e.g.", "i.e.", "vs.")
    # In `Acme Inc. Chairman Lee spoke`, no clause comes before the abbreviation.
    lower_case = sum(token.form.islower() for token in tokens[max(start, index - 8) : index])
    return bool(_TRAILING.fullmatch(form)) and following.istitle() and lower_case >= 2
