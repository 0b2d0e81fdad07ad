"""Sentences and dependency trees. Words count from 1, and governor 0 is ROOT."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ipbp_core.errors import InputError, LimitError
from ipbp_core.pausing import pause

_NAMED_IN_CYCLE = 12


@dataclass(frozen=True, slots=True)
class Tree:
    governors: tuple[int, ...]
    labels: tuple[str, ...]

    def without_subtypes(self) -> "Tree":
        return replace(self, labels=tuple(map(base_label, self.labels)))

    def heights(self) -> list[int]:
        """Each word's longest path down to a leaf, in arcs."""
        heights = [0] * (len(self.governors) + 1)
        for word in range(1, len(heights)):
            node = word
            climbed = 0
            while node:
                node = self.governors[node - 1]
                climbed += 1
                heights[node] = max(heights[node], climbed)
        return heights[1:]


@dataclass(frozen=True, slots=True)
class Sentence:
    words: tuple[str, ...]
    conllu: str = ""
    """The sentence's comments and ten-column rows, kept so that output changes only what was predicted."""
    place: str = ""
    """Where it came from, for messages."""
    language: str | None = None
    """Its code, if it was stated or could be told."""
    joins_lines: bool = False
    """Its paragraph ran on over a line break that may have been meant to end a sentence."""
    rival_language: str | None = None
    """Another language that it may well be in."""
    set_aside: str = ""
    """The number and the mark that stood before it on a handout, as `(3) a. *`."""


def base_label(label: str) -> str:
    """`nmod:poss` becomes `nmod`, as in the official UD scorer."""
    return label.split(":")[0] or label


def with_subtype(label: str, subtype: str | None) -> str:
    return f"{base_label(label)}:{subtype}" if subtype else label


def find_cycle(governors: Sequence[int]) -> list[int]:
    """The words of one cycle, or an empty list."""
    visited_from = [0] * (len(governors) + 1)
    for start in range(1, len(visited_from)):
        path = []
        word = start
        while word and not visited_from[word]:
            visited_from[word] = start
            path.append(word)
            word = governors[word - 1]
        if word and visited_from[word] == start:
            return path[path.index(word) :]
    return []


def tree_defect(governors: Sequence[int]) -> str | None:
    """Why these governors are not a tree with one root, if they are not."""
    for word, governor in enumerate(governors, 1):
        if governor > len(governors):
            return f"word {word} has HEAD {governor}, but the sentence has {len(governors)} words"
    if cycle := find_cycle(governors):
        named = cycle if len(cycle) <= _NAMED_IN_CYCLE else [*cycle[:_NAMED_IN_CYCLE], "…"]
        way = [*named, cycle[0]]
        return f"its arcs form a cycle ({' → '.join(map(str, way))})"
    if (roots := list(governors).count(0)) != 1:
        return f"it has {roots} roots, and a tree has one"
    return None


def refuse_long(sentences: Iterable[Sentence], too_long: Callable[[Sequence[str]], str | None]) -> None:
    for sentence in sentences:
        pause()
        if reason := too_long(sentence.words):
            raise LimitError(f"{sentence.place} is too long: {reason}. Shorten it or split it in two.")


def require_unicode(text: str) -> None:
    """Refuse lone surrogates, which no tokenizer or file can hold."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"Character {error.start + 1} (U+{ord(text[error.start]):04X}) is not valid Unicode: it is half of a "
            "surrogate pair or a byte from another encoding. Remove it or type it again."
        ) from None


def main_script(words: Iterable[str]) -> str | None:
    return script_of(Counter("".join(words)))


def script_of(characters: Counter[str]) -> str | None:
    """The script of most letters, by the first word of their Unicode names."""
    scripts: Counter[str] = Counter()
    for character, count in characters.items():
        if character.isalpha() and (name := unicodedata.name(character, "")):
            scripts[name.split()[0].title().replace("Cjk", "Han")] += count
    return scripts.most_common(1)[0][0] if scripts else None


def is_right_to_left(words: Sequence[str]) -> bool:
    """Whether most letters belong to a script written from right to left."""
    kinds = [unicodedata.bidirectional(character) for word in words for character in word]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")
