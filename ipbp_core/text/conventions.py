"""What a treebank teaches about splitting one language, as edits to a breaker's tokens. It holds no sentence."""

import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import Annotated, Literal, NamedTuple

import regex
from pydantic import Field

from ipbp_core.corpus.annotation import Token
from ipbp_core.frozen import Count, Frozen

MOST_EDITS = 1500
MOST_FORMS = 2500
MOST_PLAIN = 4000
LONGEST_FORM = 40
MOST_PARTS = 8

VOWEL_POINTS = regex.compile(r"[\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670]")
"""Those of Hebrew and Arabic, which most text leaves out."""

CHINESE_PRONOUNS = "我你妳您他她它"
HONORIFIC = "(?:くださ|下さ|なさ|ござ|おっしゃ|いらっしゃ)[いっ]"
"""The five Japanese verbs of respect that inflect irregularly, in the forms that ICU's dictionary lacks."""

Outcome = Literal["join", "tokens", "words"]
"""What two neighbouring characters belong to: one word, two tokens, or two words of one multiword token."""

Form = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f\x7f-\x9f]+$", max_length=LONGEST_FORM)]

_LONGEST_AFFIX = 7
_LONG = 5
_NEVER_CUT = regex.compile(rf"@|://|^www\.|^{HONORIFIC}$")
_DASHES = frozenset("-‐–")

_MOST_PIECES = 32  # in one token, or else edits could join an endless text into one word

_Piece = tuple[str, Outcome, bool]
"""Some characters, the outcome at the place after them, and whether a space is there."""


class Edit(NamedTuple):
    context: Annotated[str, Field(max_length=8 * LONGEST_FORM)]
    """As `Inside.contexts` or `Between.contexts` writes it."""
    outcome: Outcome
    gain: Count
    """How many more places of the treebank it mended than it spoilt."""


class Contraction(Frozen):
    """A multiword token that is not its words written together."""

    words: tuple[Form, ...] = Field(min_length=2, max_length=MOST_PARTS)
    count: Count
    whole_after: tuple[str, ...] = Field((), max_length=MOST_FORMS)
    """The tokens after which it is mostly one word, as French `des` is after `avec`."""


class Conventions(Frozen):
    edits: tuple[Edit, ...] = Field((), max_length=MOST_EDITS)
    """Where several apply, the last one holds."""
    contractions: dict[Form, Contraction] = Field(default_factory=dict, max_length=MOST_FORMS)
    """By their form in lower case."""
    forms: tuple[Form, ...] = Field((), max_length=MOST_FORMS)
    """The commonest words, in lower case, for edits that ask whether a part of a token is a word by itself."""
    plain: tuple[Form, ...] = Field((), max_length=MOST_PLAIN)
    """Common words that are neither names nor abbreviations, in lower case. With a capital, one starts a sentence."""

    @cached_property
    def ranked_edits(self) -> dict[str, tuple[int, Outcome]]:
        return {edit.context: (rank, edit.outcome) for rank, edit in enumerate(self.edits)}

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.forms)

    @cached_property
    def plain_words(self) -> frozenset[str]:
        return frozenset(self.plain)

    @cached_property
    def is_pointed(self) -> bool:
        """Whether the treebank writes vowel points as a rule."""
        return 10 * sum(bool(VOWEL_POINTS.search(edit.context)) for edit in self.edits) > len(self.edits)

    def spelt(self, form: str) -> str:
        """Without vowel points, unless the treebank has them."""
        return form if self.is_pointed else VOWEL_POINTS.sub("", form) or form


class Inside(NamedTuple):
    """A place within a token, between `head` and `tail`. Each `known` says whether that part is a word by itself."""

    head: str
    tail: str
    head_known: bool
    tail_known: bool
    whole_known: bool
    rest_known: bool
    """Of the tail less its first letter, which may be a second prefix."""

    @property
    def sides(self) -> tuple[str, str]:
        return folded(self.head), folded(self.tail)

    def contexts(self) -> list[str]:
        """The first names the very word, and the others are ever looser."""
        head, tail = self.sides
        head_size = min(len(head), _LONG)
        tail_size = min(len(tail), _LONG)
        seam = f"{_kind(self.head[-1])} {_kind(self.tail[0])}"
        known = f"{self.head_known:d}{self.tail_known:d}{self.whole_known:d}"
        found = [f"w {head} {tail}"]
        if len(head) <= _LONGEST_AFFIX:
            found += [f"P {head} {tail[:2]}", f"Q {head} {tail[0]}", f"R {head} {tail_size}"]
            found += [f"K {head} {known[1:]}{self.rest_known:d}", f"T {head} {tail_size} {known[1:]}", f"p {head}"]
        if len(tail) <= _LONGEST_AFFIX:
            found += [f"S {head[-2:]} {tail}", f"U {head[-1]} {tail}", f"V {head_size} {tail}"]
            found += [f"L {known[::2]} {tail}", f"s {tail}"]
        found += [f"c {head[-1]} {tail[0]}", f"k {seam} {head_size} {tail_size} {known}"]
        return [*found, f"n {seam} {head_size} {tail_size}", f"g {seam}"]


class Between(NamedTuple):
    """The place between two tokens.

    `before` and `after` are the shapes of the tokens that touch them. `_` is a space, and `_a` one before lower case.
    """

    before: str
    left: str
    spaced: bool
    right: str
    after: str
    left_known: bool
    right_known: bool
    joined_known: bool

    @property
    def sides(self) -> tuple[str, str]:
        return folded(self.left), folded(self.right)

    def contexts(self) -> list[str]:
        """The first names the very tokens."""
        left, right = self.sides
        shapes = f"{_shape(self.left)} {_shape(self.right)}"
        if self.spaced:
            return [f"_ {left} {right}", f"# {shapes} {min(len(left), _LONG)} {min(len(right), _LONG)}"]
        sizes = f"{min(len(left), _LONG)} {min(len(right), _LONG)}"
        specific = [f"b {left} {right}", f"d {self.before} {left} {right}", f"e {left} {right} {self.after}"]
        known = f"{self.left_known:d}{self.right_known:d}{self.joined_known:d}"
        sized = [f"j {shapes} {sizes} {known}", f"z {shapes} {sizes} {self.after}"]
        if right == ".":  # a word that takes its full stop cannot end a sentence, so no loose context may join it
            return [*specific, *sized]
        half = [f"l {left} {_shape(self.right)}", f"r {_shape(self.left)} {right}", f"m {left[-1]} {right}"]
        loose = [f"i {shapes} {known}", f"h {shapes}", f"x {self.before} {shapes}", f"y {shapes} {self.after}"]
        return [*specific, *half, *sized, *loose, *(["clitic"] if "'" in right[:-1] else [])]


def folded(form: str) -> str:
    return form.lower().replace("’", "'")


def as_previous(form: str) -> str:
    """A sentence's first token follows nothing in a treebank, and punctuation in a text. The two count alike."""
    return folded(form[-LONGEST_FORM:]) if any(map(str.isalnum, form)) else ""


def places_inside(form: str, known: Container[str]) -> Iterator[tuple[int, Inside]]:
    """Each with its offset. An address, or a letter and its accent, is never cut."""
    if len(form) > LONGEST_FORM or _NEVER_CUT.search(form):
        return
    whole_known = folded(form) in known
    for offset in range(1, len(form)):
        head = form[:offset]
        tail = form[offset:]
        if not unicodedata.category(tail[0]).startswith(("M", "Cf", "S")) and head[-1] != "\u200d":
            is_known = (folded(head) in known, folded(tail) in known, whole_known, folded(tail[1:]) in known)
            yield offset, Inside(head, tail, *is_known)


def place_after(tokens: Sequence[Token], index: int, known: Container[str]) -> Between:
    left = tokens[index]
    right = tokens[index + 1]
    before = _shape(tokens[index - 1].form) if index and not tokens[index - 1].spaced else "_"
    after = "_"
    if index + 2 < len(tokens):
        following = tokens[index + 2].form
        if not right.spaced:
            after = _shape(following)
        elif following[0].islower():
            after = "_a"
    one = left.form[-LONGEST_FORM:]
    other = right.form[:LONGEST_FORM]
    is_known = (folded(one) in known, folded(other) in known, folded(one + other) in known)
    return Between(before, one, left.spaced, other, after, *is_known)


def _shape(form: str) -> str:
    first = _kind(form[0])
    last = _kind(form[-1])
    return first if first == last else first + last


@lru_cache(maxsize=1 << 14)
def _kind(character: str) -> str:
    """`A`, `a` and `9` for cased letters and digits, the script for other letters, and any other sign as itself."""
    if character.isdecimal():
        return "9"
    if character in CHINESE_PRONOUNS:  # or else an edit that joins a name's rare characters would join these too
        return character
    if character.isupper() or character.islower():
        return "A" if character.isupper() else "a"
    if unicodedata.category(character)[0] in "LM":
        return unicodedata.name(character, "?")[:3]
    return folded(character)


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
    cuts = cache(partial(_cuts, conventions=conventions))
    for (form, spaced, _), last in zip(tokens, _outcomes_after(tokens, conventions), strict=False):
        start = 0
        for offset, outcome in cuts(form):
            yield form[start:offset], outcome, False
            start = offset
        yield form[start:], last, spaced


def _cuts(form: str, conventions: Conventions) -> list[tuple[int, Outcome]]:
    spelt = conventions.spelt(form)
    offsets = [at for at, character in enumerate(form) if spelt == form or not VOWEL_POINTS.match(character)]
    found = ((at, _outcome(place, conventions, "join")) for at, place in places_inside(spelt, conventions.known))
    return [(offsets[at], outcome) for at, outcome in found if outcome != "join"]


def _outcomes_after(tokens: Sequence[Token], conventions: Conventions) -> list[Outcome]:
    spelt = [Token(conventions.spelt(token.form), token.spaced) for token in tokens]
    between = cache(partial(_outcome, conventions=conventions, unedited="tokens"))
    outcomes = [between(place_after(spelt, index, conventions.known)) for index in range(len(tokens) - 1)]
    for index, (before, dash, after) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        is_range = dash.form in _DASHES and (before.form[-1] + after.form[0]).isdecimal()
        if is_range and outcomes[index] != outcomes[index + 1]:  # its dash joins both numbers or neither
            outcomes[index] = outcomes[index + 1] = "tokens"
    return [*outcomes, "tokens"]


def _outcome(place: Inside | Between, conventions: Conventions, unedited: Outcome) -> Outcome:
    edits = conventions.ranked_edits
    return max((edits[context] for context in place.contexts() if context in edits), default=(0, unedited))[1]


def _expanded(token: Token, previous: str, conventions: Conventions) -> Token:
    contraction = conventions.contractions.get(folded(conventions.spelt(token.form)))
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
