"""Tokens of any language, from ICU's word breaker. It has dictionaries for the scripts that use no spaces."""

import regex
from icu4py.breakers import WordBreaker

from ipbp_core.corpus.splitting.abbreviations import with_abbreviations
from ipbp_core.corpus.splitting.patterns import EMOTICON, INITIALS, MAIL_ADDRESS, UNSPACED, WEB_ADDRESS
from ipbp_core.corpus.tokens import Token

_ANYWHERE = rf"{WEB_ADDRESS}|{MAIL_ADDRESS}|(?<![\p{{L}}.]){INITIALS}|[.!?]{{2,}}|-{{2,}}|``|''|{EMOTICON}"
_WHOLE = regex.compile(f"({_ANYWHERE})")
# A French pronoun after its verb keeps the hyphen, as in `a -t-il`.
_INVERTED = r"(?<=\p{L})(?<![Rr]endez)(?:-t)?-(?:je|tu|ils?|elles?|on|nous|vous|ce|moi|toi)\b"
_WHOLE_IN = {"fr": regex.compile(f"({_ANYWHERE}|{_INVERTED})")}
_BLANK = regex.compile(r"[\s\p{Cf}]*")
_INSIDE_WORD = regex.compile(rf"[[\p{{L}}\p{{Nd}}\p{{M}}]--{UNSPACED}]{{2}}", regex.V1)
# These languages write an elided word as a word of its own, with its apostrophe.
_ELIDED = {
    "fr": regex.compile(r"(?i)(?:[cdjlmnstç]|(?:jus|lors|puis|quoi)?qu)['’](?=\p{L})"),
    "it": regex.compile(r"\p{L}{1,10}['’](?=\p{L})"),
    "ca": regex.compile(r"(?i)[dlmnst]['’](?=\p{L})"),
}


def broken_tokens(text: str, language: str) -> list[Token]:
    tokens: list[Token] = []
    for piece in _pieces(text, language):
        if piece.startswith(" ") and tokens:
            tokens[-1] = tokens[-1]._replace(spaced=True)
        if _BLANK.fullmatch(piece):
            continue
        form = piece.lstrip()
        if language in _ELIDED and (elided := _ELIDED[language].match(form)):
            tokens.append(Token(elided[0], spaced=False))
            form = form[elided.end() :]
        tokens.append(Token(form, spaced=False))
    return with_abbreviations(tokens, language)


def _pieces(text: str, language: str) -> list[str]:
    """ICU would cut an address at every slash, and a Korean word wherever it has a digit."""
    pieces: list[list[str]] = []
    for index, part in enumerate(_WHOLE_IN.get(language, _WHOLE).split(text)):
        if index % 2:
            pieces.append([part])
        elif part:
            for position, piece in enumerate(WordBreaker(part, language)):
                if position and _INSIDE_WORD.match(pieces[-1][-1][-1] + piece[0]):
                    pieces[-1].append(piece)
                else:
                    pieces.append([piece])
    return ["".join(each) for each in pieces]
