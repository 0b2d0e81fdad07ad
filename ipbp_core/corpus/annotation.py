"""What a treebank says besides its trees: its tokens, each word's tags, and coreference."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from ipbp_core.corpus.rows import FEATS, FORM, ID, LEMMA, MISC, UPOS
from ipbp_core.corpus.sentence import Tree

_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


class Token(NamedTuple):
    form: str
    spaced: bool = True
    """Whether a space follows it."""
    parts: tuple[str, ...] = ()
    """The words of a multiword token. Any other token has none."""

    @property
    def words(self) -> tuple[str, ...]:
        return self.parts or (self.form,)


_shared_token = lru_cache(maxsize=1 << 16)(Token)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(f"{token.form} " if token.spaced else token.form for token in tokens).rstrip()


def unspaced_words(tokens: Sequence[Token]) -> tuple[int, ...]:
    """The id of the last word of each token that no space follows."""
    lasts = accumulate(len(token.words) for token in tokens)
    return tuple(last for token, last in zip(tokens, lasts, strict=True) if not token.spaced)


def read_tokens(conllu: str, words: Sequence[str]) -> tuple[Token, ...]:
    """From a sentence's rows. A range that does not cover the words that follow it is passed over."""
    tokens = []
    covered = 0
    for row in (line.split("\t") for line in conllu.split("\n") if line and not line.startswith("#")):
        spaced = "SpaceAfter=No" not in row[MISC]
        if row[ID] == str(covered + 1):
            tokens.append(_shared_token(words[covered], spaced))
            covered += 1
        elif (ends := _RANGE.fullmatch(row[ID])) and covered + 1 == int(ends[1]) < int(ends[2]) <= len(words):
            parts = tuple(words[covered : int(ends[2])])
            tokens.append(_shared_token(normalize("NFC", row[FORM]), spaced, parts))
            covered += len(parts)
    return tuple(tokens)


def token_rows(tokens: Iterable[Token]) -> list[str]:
    """CoNLL-U rows with no tree. A multiword token is a range, which carries the spacing, and then its words."""
    rows = []
    written = 0
    for token in tokens:
        own_id = f"{written + 1}-{written + len(token.parts)}" if token.parts else str(written + 1)
        rows.append(_row(own_id, token.form, "_" if token.spaced else "SpaceAfter=No"))
        rows += [_row(str(number), word, "_") for number, word in enumerate(token.parts, written + 1)]
        written += len(token.words)
    return rows


def _row(own_id: str, form: str, misc: str) -> str:
    return "\t".join([own_id, form, *"_" * 7, misc])


_ENTITY = re.compile(r"(?:^|\|)Entity=([^|]*)")
# An opening, with its attributes and perhaps its own closing; or a closing. [1/2] marks a part of a split mention.
_BRACKET = re.compile(r"\(([^-()\[]+)(\[\d+/\d+\])?[^()]*(\))?|([^-()\[]{1,60}+)(\[\d+/\d+\])?\)")
_MOST_WORK = 1_000_000  # mentions times words, far beyond any real sentence


class Tag(NamedTuple):
    lemma: str
    upos: str
    features: str


_shared_tag = lru_cache(maxsize=1 << 16)(Tag)


def read_tags(conllu: str) -> tuple[Tag, ...]:
    return tuple(_shared_tag(row[LEMMA], row[UPOS], row[FEATS]) for row in _rows(conllu) if row[ID].isdigit())


def read_entities(conllu: str, tree: Tree) -> tuple[tuple[int, ...], ...]:
    """From CorefUD's `Entity=` brackets: for each entity, its mentions' head words in order, if there are several.

    A mention that runs beyond the sentence, or has only empty nodes, is left out.
    """
    if "Entity=" not in conllu or conllu.count("(") * len(tree.governors) > _MOST_WORK:
        return ()
    opened: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    mentions: defaultdict[str, list[list[int]]] = defaultdict(list)
    word = 0
    for row in _rows(conllu):
        word += row[ID].isdigit()
        brackets = _ENTITY.search(row[MISC])
        for entity, part, closes, closed, closed_part in _BRACKET.findall(brackets[1] if brackets else ""):
            if entity:
                opened[entity, part].append(word + (not row[ID].isdigit()))
            entity = entity or closed
            part = part or closed_part
            if (closes or closed) and opened[entity, part]:
                if not mentions[entity] or not part or part.startswith("[1/"):
                    mentions[entity].append([])
                mentions[entity][-1] += range(opened[entity, part].pop(), word + 1)
    rank = cache(partial(_rank, tree))
    heads = (sorted({min(span, key=rank) for span in spans if span}) for spans in mentions.values())
    return tuple(tuple(words) for words in heads if len(words) > 1)


def _rank(tree: Tree, word: int) -> tuple[bool, int]:
    """A mention's head is its word nearest the root, punctuation last."""
    arcs = 0
    above = word
    while above := tree.governors[above - 1]:
        arcs += 1
    return tree.labels[word - 1] == "punct", arcs


def _rows(conllu: str) -> list[list[str]]:
    return [line.split("\t") for line in conllu.split("\n") if not line.startswith("#")]
