"""From a user's text, or a file of plain text or CoNLL-U, to its sentences."""

import io
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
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
from ipbp_core.text.boundaries import Passage, clean_lines, labelled, passages_of, sentences_among
from ipbp_core.text.conventions import Conventions
from ipbp_core.text.language import Guess, guess
from ipbp_core.text.words import tokens_of

logger = logging.getLogger(__name__)

LINES_HINT = "If each line is a sentence, split the text by `lines`."
_WINDOW = 10_000  # characters
_FEW = 40


@dataclass(frozen=True)
class Languages:
    """What is known of a text's language before it is read."""

    expected: Sequence[str] = (ENGLISH,)
    """The probe's languages."""
    conventions: Mapping[str, Conventions] = field(default_factory=dict)
    stated: str | None = None
    """The code of the language that the user chose."""

    def of(self, texts: Sequence[str], whole: Guess | None = None) -> Iterator[Guess]:
        """Each part of a text is taken to be in the language of the whole, unless it is plainly in another.

        If a quarter of them are, the text is a mixture, and each part is judged by itself.
        """
        sample = texts[:: 1 + len(texts) // _FEW]
        whole = whole or self._guess(" ".join(sample), None)
        if len(texts) == 1:
            return iter([whole])
        others = sum(self._guess(text, whole.language).language != whole.language for text in sample)
        return (self._guess(text, whole.language if 4 * others < len(sample) else None) for text in texts)

    def _guess(self, text: str, around: str | None) -> Guess:
        pause()
        return Guess(self.stated) if self.stated else guess(text, self.expected, around)

    def rules_for(self, language: str | None) -> tuple[str, Conventions | None]:
        """The language whose rules divide a text, and what was learned of it."""
        if not self.expected and not self.stated and UNDETERMINED in self.conventions:
            language = UNDETERMINED  # the identifier could not name the treebank's language, so it cannot name this
        return language or ENGLISH, self.conventions.get(language or ENGLISH)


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
    passages = list(passages_of(text)) if split == "auto" else [Passage([line]) for line in clean_lines(text)]
    sentences: list[Sentence] = []
    refuse_many(len(passages), most)
    for passage, around in _in_one_language(passages, languages):
        joins_lines = passage.joins_lines
        for label, body in labelled(passage.text, split):
            for tokens, found in _each_in_its_language(body, split, around, languages, settings.max_words):
                refuse_many(len(sentences) + 1, most)
                sentence = _sentence(tokens, len(sentences) + 1, label, settings, joins_lines=joins_lines)
                sentences.append(replace(sentence, language=found.language, rival_language=found.rival))
                label = ""
    if not sentences:
        raise InputError("The text is blank. Type a sentence.")
    return sentences


def _in_one_language(passages: Sequence[Passage], languages: Languages) -> Iterator[tuple[Passage, Guess]]:
    """Lines in different languages are not joined, unless they are those of wrapped prose."""
    for passage, found in zip(passages, languages.of([each.text for each in passages]), strict=True):
        lines = () if len(passage.lines) > _FEW or passage.is_wrapped else passage.lines
        by_language = groupby(zip(lines, languages.of(lines, found), strict=True), lambda each: each[1].language)
        parts = [Passage([line for line, _ in run]) for _, run in by_language] or [passage]
        yield from zip(parts, languages.of([each.text for each in parts], found), strict=True)


def _each_in_its_language(
    text: str, split: SplitName, whole: Guess, languages: Languages, most_words: int
) -> Iterator[tuple[Sequence[Token] | None, Guess]]:
    """The text is split as the language of the whole is, and each run of sentences in another is split again."""
    sentences = _split(text, split, whole.language, languages, most_words)
    while some := list(islice(sentences, _FEW)):
        ended = list(filter(None, some))
        guessed = zip(ended, languages.of(list(map(text_of, ended)), whole), strict=True)
        for language, run in groupby(guessed, lambda each: each[1].language):
            if language == whole.language:
                yield from run
            else:
                parts, guesses = zip(*run, strict=True)
                again = _split(text_of(chain(*parts)), split, language, languages, most_words)
                yield from ((tokens, guesses[0]) for tokens in again)
        if some[-1] is None:
            yield None, whole


def _with_languages(sentences: Sequence[Sentence], languages: Languages) -> list[Sentence]:
    found = languages.of([" ".join(sentence.words) for sentence in sentences])
    return [replace(sentence, language=own.language) for sentence, own in zip(sentences, found, strict=True)]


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
    rules, conventions = languages.rules_for(language)
    plain = conventions.plain_words if conventions else ()
    carried = ""
    start = 0
    while start < len(text):
        end = start + max(_WINDOW, len(carried))
        if end < len(text) and (space := text.rfind(" ", start + 1, end)) > 0:
            end = space
        tokens = tokens_of((carried + text[start:end]).lstrip(), rules, conventions)
        start = end
        if tokens and end >= len(text):
            tokens[-1] = tokens[-1]._replace(spaced=True)  # a line break follows it
        found = [tokens] if split == "lines" and tokens else list(sentences_among(tokens, rules, plain))
        if end >= len(text):
            yield from found
            return
        # The last sentence is unfinished, and its first words bear on where the one before it ends.
        yield from found[:-2]
        unsettled = [token for each in found[-2:] for token in each]
        if len(unsettled) > 2 * most_words:
            yield from found[-2:-1]
            yield None
            return
        carried = text_of(unsettled)


def _sentence(
    tokens: Sequence[Token] | None, number: int, label: str, settings: Settings, *, joins_lines: bool
) -> Sentence:
    hint = f" {LINES_HINT}" if joins_lines else ""
    if tokens is None:
        raise LimitError(
            f"Sentence {number} is too long: it has over {settings.max_words:,} words, and IPBP_MAX_WORDS allows "
            f"{settings.max_words:,}. Shorten it or split it in two.{hint}"
        )
    try:
        return replace(from_tokens(tokens, number, settings, label), joins_lines=joins_lines)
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
