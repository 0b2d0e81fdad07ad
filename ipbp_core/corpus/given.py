"""Words and gold trees that a caller holds in memory: in lists, arrays, data frames or spaCy's documents."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import pairwise
from typing import Any, Protocol
from unicodedata import normalize

import regex
from conllu import TokenList
from conllu.exceptions import ParseException
from conllu.serializer import serialize_field

from ipbp_core.corpus.annotation import Token, text_of, token_rows
from ipbp_core.corpus.blocks import Block
from ipbp_core.corpus.rows import COLUMNS, written
from ipbp_core.corpus.sentence import Sentence, refuse_long, require_unicode
from ipbp_core.errors import InputError, LimitError, counted, quoted
from ipbp_core.pausing import pause
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

_FINAL = (".", "!", "?")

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

GoldSentence = Iterable[Any] | Mapping[str, Iterable[Any]]
"""Words as `(form, head, deprel)` or as mappings; or a table or mapping of columns; or a parsed spaCy `Doc`."""

Fields = Mapping[str, Any]

_NEEDED = ("form", "head", "deprel")
_READ = ("id", "lemma", "upos", "feats", *_NEEDED)
_NOT_IN_A_CELL = re.compile("[\t\r\n\0\ud800-\udfff]")
_REMEDY = "Give a list of sentences, each a list of words, and each word as (form, head, deprel) or a dict of those."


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


def _are_tokens(items: Sequence[object]) -> bool:
    return bool(items) and all(hasattr(item, "text") and hasattr(item, "whitespace_") for item in items)


def _token_sentences(tokens: Sequence[Any]) -> list[list[Any]]:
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


Words = Iterable[str] | Iterable[SpacyToken]
"""One sentence, as a list or an array of strings, or as a spaCy `Doc` or `Span`."""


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
    if isinstance(items[0], str) or _are_tokens(items) or not isinstance(items[0], Iterable):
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
            f"There are at least {sentences:,} sentences, and one request may have {most:,} (IPBP_MAX_SENTENCES). "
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
    if not _are_tokens(words):
        forms = checked_forms(words)
        _refuse_whole_sentences(forms)
        return [list(map(Token, forms))]
    if not (sentences := _token_sentences(words)):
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


def from_tokens(tokens: Sequence[Token], number: int, settings: Settings, set_aside: str = "") -> Sentence:
    bare = Sentence(tuple(word for token in tokens for word in token.words), place=f"Sentence {number}")
    refuse_long([bare], settings.too_many_words)  # before its rows take a hundred times the text's memory
    comments = {"sent_id": number, "text": text_of(tokens), "set_aside": set_aside}
    conllu = written([f"# {name} = {value}" for name, value in comments.items() if value != ""], token_rows(tokens))
    return replace(bare, conllu=conllu, set_aside=set_aside)


class GivenBlocks:
    """What `Blocks` is for a file. Its rows are numbered by their sentence, since they have no lines."""

    columns = COLUMNS

    def __init__(self, sentences: Sequence[Any], name: str) -> None:
        self.name = name
        self.repairs: dict[str, int] = {}
        self._sentences = [sentences] if _are_tokens(sentences) else sentences

    def __iter__(self) -> Iterator[Block]:
        for number, (words, comments) in enumerate(self._with_comments(), 1):
            try:
                rows = _rows(words)
            except InputError as error:
                raise InputError(f"{self.name}, sentence {number}: {error}") from None
            yield Block(comments, [(number, row) for row in rows])

    def _with_comments(self) -> Iterator[tuple[Any, list[str]]]:
        """The comments tell documents apart: each of spaCy's is one, and the `conllu` package keeps a file's."""
        documents: dict[int, int] = {}
        for given in self._sentences:
            items = in_order(given)
            if items and _are_tokens(items):
                document = documents.setdefault(id(getattr(items[0], "doc", given)), len(documents) + 1)
                for tokens in _token_sentences(items):
                    yield _token_fields(tokens), [f"# newdoc id = {document}"]
            else:
                metadata = given.metadata if isinstance(given, TokenList) else {}
                yield given if items is None else items, [f"# {key} = {x or ''}" for key, x in metadata.items()]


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
    try:
        cells = {"ID": str(number)} | {x.upper(): serialize_field(fields[x]).strip() for x in _READ if x in fields}
    except (ParseException, TypeError, IndexError, ValueError):
        raise InputError(f"word {number} is {quoted(str(word))}. Give each field as text or a number.") from None
    if any(map(_NOT_IN_A_CELL.search, cells.values())):
        raise InputError(f"word {number} holds a tab, a line break or a character that is not text. Remove it.")
    return [cells.get(column, "_") for column in COLUMNS]
