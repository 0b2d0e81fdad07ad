"""What a sentence's rows say besides its tree: its tokens, each word's tags, and coreference."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from conllu.parser import parse_pair_value

from ipbp_core.corpus.rows import Row, is_word, new_row, rows_of
from ipbp_core.corpus.sentence import Tree

# An opening, with its attributes and perhaps its own closing; or a closing. [1/2] marks a part of a split mention.
_BRACKET = re.compile(r"\(([^-()\[]+)(\[\d+/\d+\])?[^()]*(\))?|([^-()\[]{1,60}+)(\[\d+/\d+\])?\)")
_MOST_WORK = 1_000_000  # mentions times words, far beyond any real sentence


class Token(NamedTuple):
    form: str
    spaced: bool = True
    """Whether a space follows it."""
    parts: tuple[str, ...] = ()
    """The words of a multiword token. Any other token has none."""

    @property
    def words(self) -> tuple[str, ...]:
        return self.parts or (self.form,)


class Tag(NamedTuple):
    lemma: str
    upos: str
    features: str


# Tokens and tags recur, so one copy of each keeps a large treebank small.
_shared_token = lru_cache(maxsize=1 << 16)(Token)
_shared_tag = lru_cache(maxsize=1 << 16)(Tag)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(f"{token.form} " if token.spaced else token.form for token in tokens).rstrip()


def unspaced_words(tokens: Sequence[Token]) -> tuple[int, ...]:
    """The id of the last word of each token that no space follows."""
    lasts = accumulate(len(token.words) for token in tokens)
    return tuple(last for token, last in zip(tokens, lasts, strict=True) if not token.spaced)


def read_tokens(conllu: str, words: Sequence[str]) -> tuple[Token, ...]:
    return tokens_in(rows_of(conllu), words)


def tokens_in(rows: Iterable[Row], words: Sequence[str]) -> tuple[Token, ...]:
    """A range that does not cover the words that follow it is passed over."""
    tokens = []
    covered = 0
    for row in rows:
        spaced = _in_misc(row, "SpaceAfter") != "No"
        if row["id"] == covered + 1:
            tokens.append(_shared_token(words[covered], spaced))
            covered += 1
        elif not is_word(row):
            first, mark, last = row["id"]
            if mark == "-" and covered + 1 == first < last <= len(words):
                tokens.append(_shared_token(normalize("NFC", row["form"]), spaced, tuple(words[covered:last])))
                covered = last
    return tuple(tokens)


def token_rows(tokens: Iterable[Token]) -> list[Row]:
    """Rows with no tree. A multiword token is a range, which carries the spacing, and then its words."""
    rows = []
    written = 0
    for token in tokens:
        own_id = (written + 1, "-", written + len(token.parts)) if token.parts else written + 1
        rows.append(new_row(id=own_id, form=token.form, misc="_" if token.spaced else "SpaceAfter=No"))
        rows += [new_row(id=number, form=word) for number, word in enumerate(token.parts, written + 1)]
        written += len(token.words)
    return rows


def tags_in(rows: Iterable[Row]) -> tuple[Tag, ...]:
    return tuple(_shared_tag(row["lemma"], row["upos"], row["feats"]) for row in filter(is_word, rows))


def entities_in(rows: Sequence[Row], tree: Tree) -> tuple[tuple[int, ...], ...]:
    """From CorefUD's `Entity=` brackets: for each entity, its mentions' head words in order, if there are several.

    A mention that runs beyond the sentence, or has only empty nodes, is left out.
    """
    misc = "".join([row["misc"] for row in rows])
    if "Entity=" not in misc or misc.count("(") * len(tree.governors) > _MOST_WORK:
        return ()
    opened: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    mentions: defaultdict[str, list[list[int]]] = defaultdict(list)
    word = 0
    for row in rows:
        word += is_word(row)
        for entity, part, closes, closed, closed_part in _BRACKET.findall(_in_misc(row, "Entity")):
            if entity:
                opened[entity, part].append(word + (not is_word(row)))
            entity = entity or closed
            part = part or closed_part
            if (closes or closed) and opened[entity, part]:
                if not mentions[entity] or not part or part.startswith("[1/"):
                    mentions[entity].append([])
                mentions[entity][-1] += range(opened[entity, part].pop(), word + 1)
    rank = cache(partial(_rank, tree))
    heads = (sorted({min(span, key=rank) for span in spans if span}) for spans in mentions.values())
    return tuple(tuple(words) for words in heads if len(words) > 1)


def _in_misc(row: Row, name: str) -> str:
    return _attributes(row["misc"]).get(name) or ""


@lru_cache(maxsize=16)  # most cells that have any are alike
def _attributes(cell: str) -> dict[str, str | None]:
    """`parse_dict_value` would cut a value at a second `=`."""
    return dict(map(parse_pair_value, cell.split("|")))


def _rank(tree: Tree, word: int) -> tuple[bool, int]:
    """A mention's head is its word nearest the root, punctuation last."""
    arcs = 0
    above = word
    while above := tree.governors[above - 1]:
        arcs += 1
    return tree.labels[word - 1] == "punct", arcs
