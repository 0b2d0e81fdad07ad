"""From a user's text to its sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args
from unicodedata import normalize

from ipbp_core.corpus.given_words import Words, from_given, from_tokens
from ipbp_core.corpus.identifying import identify
from ipbp_core.corpus.sentence import Sentence, require_unicode
from ipbp_core.corpus.splitting.boundaries import sentences_among
from ipbp_core.corpus.splitting.conventions import Conventions
from ipbp_core.corpus.splitting.passages import Passage, clean_lines, passages_of
from ipbp_core.corpus.splitting.tokenizing import tokens_of
from ipbp_core.corpus.tokens import Token
from ipbp_core.errors import InputError, LimitError, require_choice
from ipbp_core.languages import ENGLISH, UNDETERMINED
from ipbp_core.options import SplitName
from ipbp_core.settings import Settings

LINES_HINT = "If each line is a sentence, split the text by `lines`."


@dataclass(frozen=True)
class Languages:
    """What is known of a text's language before it is read."""

    expected: Sequence[str] = (ENGLISH,)
    """The probe's languages."""
    conventions: Mapping[str, Conventions] = field(default_factory=dict)
    stated: str | None = None
    """The code of the language that the user chose."""

    def of(self, texts: Sequence[str]) -> Iterator[str | None]:
        """Each part of a text is taken to be in the language of the whole, unless it is plainly in another."""
        whole = self.stated or identify(" ".join(texts[:: 1 + len(texts) // 40]), self.expected)
        for text in texts:
            yield whole if self.stated or len(texts) == 1 else identify(text, self.expected, whole)

    def tokens(self, text: str, language: str | None) -> tuple[list[Token], str]:
        """The tokens, and the language whose rules made them."""
        if not self.expected and not self.stated and UNDETERMINED in self.conventions:
            language = UNDETERMINED  # the identifier could not name the treebank's language, so it cannot name this
        rules = language or ENGLISH
        return tokens_of(text, rules, self.conventions.get(rules)), rules


def sentences_of(
    text: str | Words | Iterable[Words],
    settings: Settings,
    split: SplitName = "auto",
    most: int | None = None,
    languages: Languages | None = None,
) -> list[Sentence]:
    """The sentences of a text, or those whose words are given. `most` is a server's limit on their number."""
    require_choice("way of splitting", split, get_args(SplitName))
    languages = languages or Languages()
    if not isinstance(text, str):
        return with_languages(from_given(text, settings, most), languages)
    require_unicode(text)
    text = normalize("NFC", text)
    passages = list(passages_of(text) if split == "auto" else map(Passage, clean_lines(text)))
    sentences: list[Sentence] = []
    _refuse_many(len(passages), most, at_least=split == "auto")
    for passage, language in zip(passages, languages.of([each.text for each in passages]), strict=True):
        found = _split(passage.text, split, language, languages)
        _refuse_many(len(sentences) + len(found), most, at_least=passage is not passages[-1])
        for tokens in found:
            try:
                sentence = from_tokens(tokens, len(sentences) + 1, settings)
            except LimitError as error:
                raise LimitError(f"{error} {LINES_HINT}" if passage.joins_lines else str(error)) from None
            sentences.append(replace(sentence, language=language, joins_lines=passage.joins_lines))
    if not sentences:
        raise InputError("The text is blank. Type a sentence.")
    return sentences


def with_languages(sentences: Sequence[Sentence], languages: Languages) -> list[Sentence]:
    found = languages.of([" ".join(sentence.words) for sentence in sentences])
    return [replace(sentence, language=language) for sentence, language in zip(sentences, found, strict=True)]


def _split(text: str, split: SplitName, language: str | None, languages: Languages) -> list[Sequence[Token]]:
    if split == "spaces":
        return [list(map(Token, text.split()))]
    tokens, rules = languages.tokens(text, language)
    return [tokens] if split == "lines" and tokens else list(sentences_among(tokens, rules))


def _refuse_many(count: int, most: int | None, *, at_least: bool) -> None:
    if most and count > most:
        raise LimitError(
            f"The text has {'at least ' * at_least}{count:,} sentences, and one request may have {most:,} "
            "(IPBP_MAX_SENTENCES). Send it in parts."
        )
