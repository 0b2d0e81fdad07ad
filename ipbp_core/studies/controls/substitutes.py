"""Words to put in another's place: its forms in other parts of speech, and words that seldom go with a governor."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from ipbp_core.corpus.annotation import Tag
from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import InputError, quoted
from ipbp_core.names import FormsName

_FILES = {"n": ("noun", "NOUN"), "v": ("verb", "VERB"), "a": ("adj", "ADJ"), "r": ("adv", "ADV")}
_DERIVED = ("+", "\\")  # a derivationally related form; the adjective that an adverb comes from

Entry = tuple[str, str]
"""A lemma in lower case, and its UPOS."""

_OPEN_CLASSES = ("NOUN", "VERB", "ADJ", "ADV")
_STEM = 4
_ENGLISH_SHARE = 0.7
_COMMON_FROM = 5
_TRIES = 30
_TIMEOUT_SECONDS = 60
# Words are sent with a space between each, and WordNet's forms can be rare, so these say nothing about grammar.
_NOT_GRAMMAR = {"misspelling", "whitespace", "typographical", "style"}


def is_installed(folder: Path) -> bool:
    return all((folder / f"data.{name}").is_file() for name, _ in _FILES.values())


def read_derivations(folder: Path) -> dict[Entry, set[Entry]]:
    """Every entry, with those that it is derived from or gives rise to."""
    synsets: dict[tuple[str, str], list[Entry]] = {}
    pointers: list[tuple[list[Entry], list[str]]] = []
    related: defaultdict[Entry, set[Entry]] = defaultdict(set)
    try:
        for kind, (name, upos) in _FILES.items():
            for line in (folder / f"data.{name}").read_text(encoding="latin-1").splitlines():
                if line.startswith(" "):  # the licence
                    continue
                offset, _, _, size, *rest = line.partition(" | ")[0].split()
                words = 2 * int(size, 16)
                entries = synsets[kind, offset] = [(word.partition("(")[0].lower(), upos) for word in rest[:words:2]]
                links = (rest[at : at + 4] for at in range(words + 1, words + 1 + 4 * int(rest[words]), 4))
                pointers += [(entries, link) for link in links if link[0] in _DERIVED and link[3] != "0000"]
        for entries, (_, offset, kind, ends) in pointers:
            one = entries[int(ends[:2], 16) - 1]
            other = synsets[kind.replace("s", "a"), offset][int(ends[2:], 16) - 1]
            related[one].add(other)
            related[other].add(one)
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"The WordNet files in {folder} cannot be read ({error}). Install them again."
            " The treebank can give the forms instead."
        ) from None
    return {entry: related[entry] for entries in synsets.values() for entry in entries}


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
        installed = source != "treebank" and is_installed(folder)
        if source == "wordnet" and not installed:
            raise InputError(f"There is no WordNet in {folder}. Install it, and name its folder in IPBP_WORDNET.")
        self._derivations = read_derivations(folder) if installed else {}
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


def _entry(word: str, tag: Tag) -> Entry:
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


class GrammarChecker:
    def __init__(self, address: str, language: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise InputError(f"The LanguageTool address {quoted(address)} must start with http:// or https://.")
        self._url = address.rstrip("/").removesuffix("/check").removesuffix("/v2") + "/v2/check"
        self._language = language
        self._opener = build_opener(ProxyHandler({}))  # the sentences go to the named server and nowhere else
        self._faults: dict[str, int] = {}

    def worsens(self, original: Sequence[str], changed: Sequence[str]) -> bool:
        return self._count(" ".join(changed)) > self._count(" ".join(original))

    def _count(self, text: str) -> int:
        if text not in self._faults:
            form = urlencode({"text": text, "language": self._language}).encode()
            try:
                with self._opener.open(self._url, form, _TIMEOUT_SECONDS) as response:
                    kinds = [match["rule"].get("issueType") for match in json.load(response)["matches"]]
            except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{self._url} does not answer as a LanguageTool server ({error}). Start it, or name none."
                ) from None
            self._faults[text] = sum(kind not in _NOT_GRAMMAR for kind in kinds)
        return self._faults[text]
