"""What a user gives to an intervention, a trace or a reading. It is checked before any model is loaded."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral

from ipbp_core.corpus.given import Words, from_words
from ipbp_core.corpus.minimal_pairs import tidy_sentence
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.corpus.stimuli import Stimulus
from ipbp_core.errors import InputError, quoted
from ipbp_core.head_ids import HeadSet, HeadsLike, ModelShape, listed_heads
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import DEFAULT_CAUSAL_PROBE, LONGEST_PREFIX, SplitName, WordPair
from ipbp_core.settings import Settings
from ipbp_core.text.sentences import Languages, sentences_of


def require_arc(words: int, dependent: int, governor: int) -> None:
    if not (1 <= dependent <= words and 0 <= governor <= words) or dependent == governor:
        raise InputError(
            f"There is no arc from word {governor} to word {dependent}. Give two different words from 1 to "
            f"{words}; the governor may also be 0, for ROOT."
        )


@dataclass(frozen=True)
class Change:
    """Heads to switch off, and pairs of words to cut in some heads or in all."""

    off: HeadSet | None
    cut: tuple[WordPair, ...]
    cut_in: HeadSet | None

    @classmethod
    def read(
        cls,
        model: ModelShape,
        words: int,
        off: HeadsLike | None,
        cut: Iterable[Sequence[int]] | None,
        heads: HeadsLike | None,
    ) -> "Change":
        pairs = tuple(_word_pair(pair, words) for pair in (() if cut is None else cut))
        switched_off = heads_off(model, off)
        if not switched_off and not pairs:
            raise InputError("There is nothing to change. Name heads to switch off, or pairs of words to cut.")
        if heads is not None and not pairs:
            raise InputError("`heads` says in which heads pairs are cut, and none was given. To switch off, use `off`.")
        return cls(off=switched_off, cut=pairs, cut_in=None if heads is None else HeadSet.read(model, heads))


def heads_off(model: ModelShape, off: HeadsLike | None) -> HeadSet | None:
    """An empty list switches nothing off."""
    named = [] if off is None else list(listed_heads(off))
    return HeadSet.read(model, named) if named else None


def _word_pair(given: Sequence[int], words: int) -> WordPair:
    numbers = list(given) if isinstance(given, Iterable) else []
    if len(numbers) != 2 or not all(isinstance(number, Integral) for number in numbers):
        raise InputError(f"{quoted(str(given))} is not a pair of words. Give each as [dependent, governor].")
    require_arc(words, *numbers)
    return int(numbers[0]), int(numbers[1])


def pair_sentence(given: str | Words, side: str, settings: Settings) -> str | Sentence:
    """One sentence of a minimal pair: a text, which is scored as it is written, or a list of words."""
    if not isinstance(given, str):
        return from_words(given, settings)
    if not (text := tidy_sentence(given)):
        raise InputError(f"The {side} sentence is blank. Type a sentence.")
    refuse_long([_by_spaces(text, side)], settings.too_many_words)
    return text


def _by_spaces(text: str, side: str) -> Sentence:
    return Sentence(tuple(text.split()), place=f"The {side} sentence")


def traced_sentences(
    good: str | Words, bad: str | Words, settings: Settings, languages: Languages
) -> tuple[Sentence, Sentence]:
    """A text is one sentence, in the words that `parse` finds in a line. So a linguist's star is set aside."""

    def read(given: str | Words, side: str) -> Sentence:
        found = pair_sentence(given, side, settings)
        if isinstance(found, str):
            found = sentences_of(found, settings, "lines", languages=languages)[0]
        return replace(found, place=f"The {side} sentence")

    return read(good, "good"), read(bad, "bad")


@dataclass(frozen=True)
class Passage:
    """Sentences that the model predicts as one text."""

    sentences: Sequence[Sentence]
    columns: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, stimulus: Stimulus, settings: Settings, split: SplitName, languages: Languages) -> "Passage":
        try:
            sentences = sentences_of(stimulus.text, settings, split, languages=languages)
        except InputError as error:
            raise type(error)(f"{stimulus.place}: {error}") from None
        return cls([replace(each, place=stimulus.place) for each in sentences], stimulus.cells)


def require_causal(model: ModelRecord) -> None:
    if not model.causal:
        raise InputError(
            f"{model.name} is an encoder: each word sees the whole sentence, so it does not read word by word. Choose "
            f"a causal model, such as that of the probe {DEFAULT_CAUSAL_PROBE}."
        )


def tree_words(sentences: Sequence[Sentence]) -> int:
    """How many words the trees of all their prefixes have."""
    return sum(math.comb(min(len(each.words), LONGEST_PREFIX) + 1, 2) for each in sentences)
