"""A breaker's tokens, cut and joined as a treebank's conventions say."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from ipbp_core.corpus.splitting.contexts import Between, Inside, as_previous, folded, place_after, places_inside
from ipbp_core.corpus.splitting.conventions import Conventions, Outcome
from ipbp_core.corpus.tokens import Token

_MOST_PIECES = 32  # in one token, or else edits could join an endless text into one word

_Piece = tuple[str, Outcome, bool]
"""Some characters, the outcome at the place after them, and whether a space is there."""


def edited(tokens: Sequence[Token], conventions: Conventions) -> list[Token]:
    result: list[Token] = []
    words: list[str] = []
    letters: list[str] = []
    for piece, outcome, spaced in _pieces(tokens, conventions):
        if len(words) + len(letters) >= _MOST_PIECES:
            outcome = "tokens"
        letters.append(f"{piece} " if spaced and outcome == "join" else piece)
        if outcome == "join":
            continue
        words.append("".join(letters))
        letters = []
        if outcome == "tokens" or spaced:
            token = Token("".join(words), spaced, tuple(words) if len(words) > 1 else ())
            result += _without_spaces(_expanded(token, result[-1].form if result else "", conventions))
            words = []
    return result


def _pieces(tokens: Sequence[Token], conventions: Conventions) -> Iterator[_Piece]:
    cuts: dict[str, list[tuple[int, Outcome]]] = {}
    between = cache(partial(_outcome, conventions=conventions, unedited="tokens"))
    for index, (form, spaced, _) in enumerate(tokens):
        if form not in cuts:
            places = places_inside(form, conventions.known)
            cuts[form] = [(offset, _outcome(place, conventions, "join")) for offset, place in places]
        start = 0
        for offset, outcome in cuts[form]:
            if outcome != "join":
                yield form[start:offset], outcome, False
                start = offset
        if index + 1 < len(tokens):
            yield form[start:], between(place_after(tokens, index, conventions.known)), spaced
        else:
            yield form[start:], "tokens", spaced


def _outcome(place: Inside | Between, conventions: Conventions, unedited: Outcome) -> Outcome:
    edits = conventions.ranked_edits
    return max((edits[context] for context in place.contexts() if context in edits), default=(0, unedited))[1]


def _expanded(token: Token, previous: str, conventions: Conventions) -> Token:
    contraction = conventions.contractions.get(folded(token.form))
    if not contraction:
        return token
    if as_previous(previous) in contraction.whole_after:
        return token._replace(parts=())
    first, *others = contraction.words
    if token.form.isupper():
        return token._replace(parts=tuple(word.upper() for word in contraction.words))
    return token._replace(parts=(first.capitalize() if token.form[0].isupper() else first, *others))


def _without_spaces(token: Token) -> list[Token]:
    """CoNLL-U allows a space in a word, as in `10 000`, but not in a multiword token."""
    if not token.parts or " " not in token.form:
        return [token]
    return [*(Token(word, spaced=False) for word in token.parts[:-1]), Token(token.parts[-1], token.spaced)]
