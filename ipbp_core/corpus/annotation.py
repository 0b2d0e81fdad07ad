"""What a treebank says besides its trees: each word's tags, and coreference."""

import re
from collections import defaultdict
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ipbp_core.corpus.blocks import FEATS, ID, LEMMA, MISC, UPOS
from ipbp_core.corpus.sentence import Tree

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
