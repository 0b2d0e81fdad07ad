"""From a user's text, or a file of plain text or CoNLL-U, to its sentences."""

import io
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import get_args
from unicodedata import normalize

from ipbp_core.corpus.annotation import Token, text_of
from ipbp_core.corpus.blocks import has_rows, looks_like_conllu
from ipbp_core.corpus.conllu import Reading, is_wordless, without_words
from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.given import Words, from_given, from_tokens, refuse_many
from ipbp_core.corpus.rows import COLUMNS
from ipbp_core.corpus.sentence import Sentence, refuse_long, require_unicode
from ipbp_core.errors import InputError, LimitError, quoted, require_choice
from ipbp_core.languages import ENGLISH, UNDETERMINED
from ipbp_core.names import SplitName
from ipbp_core.pausing import pause
from ipbp_core.settings import Settings
from ipbp_core.text.boundaries import Passage, clean_lines, passages_of, sentences_among
from ipbp_core.text.conventions import Conventions
from ipbp_core.text.language import identify
from ipbp_core.text.words import tokens_of

logger = logging.getLogger(__name__)

LINES_HINT = "If each line is a sentence, split the text by `lines`."
_WINDOW = 10_000  # characters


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
            pause()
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
        return _with_languages(from_given(text, settings, most), languages)
    require_unicode(text)
    if has_rows(io.StringIO(text, newline=None)):
        return _with_languages(_of_conllu(text, settings, most), languages)
    text = normalize("NFC", text)
    passages = list(passages_of(text) if split == "auto" else map(Passage, clean_lines(text)))
    sentences: list[Sentence] = []
    refuse_many(len(passages), most)
    for passage, language in zip(passages, languages.of([each.text for each in passages]), strict=True):
        for tokens in _split(passage.text, split, language, languages, settings.max_words):
            refuse_many(len(sentences) + 1, most)
            sentence = _sentence(tokens, len(sentences) + 1, passage, settings)
            sentences.append(replace(sentence, language=language, joins_lines=passage.joins_lines))
    if not sentences:
        raise InputError("The text is blank. Type a sentence.")
    return sentences


def _with_languages(sentences: Sequence[Sentence], languages: Languages) -> list[Sentence]:
    found = languages.of([" ".join(sentence.words) for sentence in sentences])
    return [replace(sentence, language=language) for sentence, language in zip(sentences, found, strict=True)]


def _of_conllu(text: str, settings: Settings, most: int | None) -> list[Sentence]:
    sentences: list[Sentence] = []
    for sentence in Reading(TextFile(io.BytesIO(text.encode()), "The CoNLL-U text", None)).every():
        refuse_many(len(sentences) + 1, most)
        refuse_long([sentence], settings.too_many_words)
        sentences.append(sentence)
    return sentences


def _split(
    text: str, split: SplitName, language: str | None, languages: Languages, most_words: int
) -> Iterator[Sequence[Token] | None]:
    """A long passage is split a window at a time, so that what is over a limit is refused before the rest is read.

    None stands for a sentence that has passed `most_words` and not yet ended.
    """
    if split == "spaces":
        yield list(map(Token, text.split()))
        return
    carried = ""
    start = 0
    while start < len(text):
        end = start + max(_WINDOW, len(carried))
        if end < len(text) and (space := text.rfind(" ", start + 1, end)) > 0:
            end = space
        tokens, rules = languages.tokens((carried + text[start:end]).lstrip(), language)
        start = end
        if tokens and end >= len(text):
            tokens[-1] = tokens[-1]._replace(spaced=True)  # a line break follows it
        found = [tokens] if split == "lines" and tokens else list(sentences_among(tokens, rules))
        if end >= len(text):
            yield from found
            return
        # The last sentence is unfinished, and its first words bear on where the one before it ends.
        yield from found[:-2]
        unsettled = [token for each in found[-2:] for token in each]
        if len(unsettled) > 2 * most_words:
            yield from found[-2:-1]
            yield None
        carried = text_of(unsettled)


def _sentence(tokens: Sequence[Token] | None, number: int, passage: Passage, settings: Settings) -> Sentence:
    hint = f" {LINES_HINT}" if passage.joins_lines else ""
    if tokens is None:
        raise LimitError(
            f"Sentence {number} is too long: it has over {settings.max_words:,} words, and IPBP_MAX_WORDS allows "
            f"{settings.max_words:,}. Shorten it or split it in two.{hint}"
        )
    try:
        return from_tokens(tokens, number, settings)
    except LimitError as error:
        raise LimitError(f"{error}{hint}") from None


def read_sentences(
    path: Path, settings: Settings, split: SplitName = "auto", languages: Languages | None = None
) -> list[Sentence]:
    with open_text(path, settings.max_file_bytes) as file:
        return sentences_in(file, settings, split, languages)


def sentences_in(file: TextFile, settings: Settings, split: SplitName, languages: Languages | None) -> list[Sentence]:
    if not any(map(str.strip, file.chunks())):
        raise InputError(f"{file.name} is empty.")
    if not any(x.lower().startswith(".conll") for x in PurePath(file.name).suffixes) and not looks_like_conllu(file):
        return sentences_of("".join(file.chunks()), settings, split, languages=languages)
    reading = Reading(file)
    sentences = list(reading.every())
    if not sentences:
        raise InputError(f"{file.name} has no sentences.")
    if wordless := [sentence for sentence in sentences if is_wordless(sentence.words)]:
        if not any(map(str.isalnum, "".join(word for sentence in sentences for word in sentence.words))):
            raise without_words(file.name)
        logger.warning("%s has _ in place of its words, so its tree means nothing.", wordless[0].place)
    reading.warn_of_repairs()
    if others := [name for name in reading.columns if name not in COLUMNS]:
        logger.warning("%s: the output is plain CoNLL-U, so it leaves out %s.", file.name, quoted(" ".join(others)))
    return _with_languages(sentences, languages) if languages else sentences
