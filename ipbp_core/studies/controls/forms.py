"""Words to put in another's place: its forms in other parts of speech, and words that seldom go with a governor."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from ipbp_core.corpus.annotation import Tag
from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import InputError
from ipbp_core.options import FormsName
from ipbp_core.studies.controls import wordnet

_OPEN_CLASSES = ("NOUN", "VERB", "ADJ", "ADV")
_STEM = 4
_ENGLISH_SHARE = 0.7
_COMMON_FROM = 5
_TRIES = 30


class Forms:
    """A word's forms in other parts of speech, such as `decision` for `decide`."""

    def __init__(self, examples: Sequence[Example], source: FormsName, wordnet_folder: Path) -> None:
        self._parts: defaultdict[str, set[str]] = defaultdict(set)
        self._by_stem: defaultdict[str, set[str]] = defaultdict(set)
        entries = []
        for example in examples:
            for word, tag in zip(example.words, example.tags, strict=True):
                self._parts[word.lower()].add(tag.upos)
                if tag.upos in _OPEN_CLASSES and word.isalpha():
                    self._by_stem[word.lower()[:_STEM]].add(word.lower())
                    entries.append(_entry(word, tag))

        folder = wordnet_folder.expanduser()
        installed = source != "treebank" and wordnet.is_installed(folder)
        if source == "wordnet" and not installed:
            raise InputError(f"There is no WordNet in {folder}. Install it, and name its folder in IPBP_WORDNET.")
        self._derivations = wordnet.read_derivations(folder) if installed else {}
        english = sum(entry in self._derivations for entry in entries) > _ENGLISH_SHARE * len(entries)
        self.source: Literal["wordnet", "treebank"] = "wordnet" if english or source == "wordnet" else "treebank"

    def of(self, word: str, tag: Tag) -> list[str]:
        """No form is given that is also known in the word's own part of speech, since that might be grammatical."""
        if tag.upos not in _OPEN_CLASSES:
            return []
        form = word.lower()
        if self.source == "wordnet":
            entry = _entry(word, tag)
            found = {
                other
                for other, _ in self._derivations.get(entry, ())
                if other.isalpha() and other[:3] == entry[0][:3] and (other, tag.upos) not in self._derivations
            }
        else:
            found = {other for other in self._by_stem.get(form[:_STEM], ()) if _share_stem(form, other)}
        return sorted(other for other in found - {form} if tag.upos not in self._parts.get(other, ()))


def _entry(word: str, tag: Tag) -> wordnet.Entry:
    return (word if tag.lemma == "_" else tag.lemma).lower(), tag.upos


def _share_stem(one: str, other: str) -> bool:
    """They start alike for four letters, for all but two of the shorter, and for half of the longer."""
    shorter, longer = sorted(map(len, (one, other)))
    stem = max(_STEM, shorter - 2, -(-longer // 2))
    return shorter >= stem and one[:stem] == other[:stem]


class Strangers:
    """Words of the treebank that share under five of a corpus's sentences with a given word."""

    def __init__(self, examples: Sequence[Example], corpus: Iterable[Sequence[str]]) -> None:
        pools: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
        for example in examples:
            for word, tag in zip(example.words, example.tags, strict=True):
                for features in (tag.features, None):
                    pools[tag.upos, features].add(word if tag.upos == "PROPN" else word.lower())
        self._pools = {key: sorted(words) for key, words in pools.items() if key[0] != "_"}
        self._sentences: defaultdict[str, set[int]] = defaultdict(set)
        for index, words in enumerate(corpus):
            for word in words:
                self._sentences[word.lower()].add(index)

    def draw(self, word: str, tag: Tag, governor: str, rng: random.Random) -> str | None:
        """A word of the same UPOS, and if possible the same features, which keeps the sentence grammatical."""
        with_governor = self._sentences.get(governor.lower(), set())
        for features in (tag.features, None):
            pool = self._pools.get((tag.upos, features), [])
            for other in rng.sample(pool, min(_TRIES, len(pool))):
                together = with_governor & self._sentences.get(other.lower(), set())
                if other.lower() != word.lower() and len(together) < _COMMON_FROM:
                    return other
        return None
