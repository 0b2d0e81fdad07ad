"""These prepare trees for `assets/trees.js` to show."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import (
    Arc,
    DrawnPair,
    MultiwordToken,
    Parse,
    ParsedSentence,
    ParseRequest,
    ScoredSentence,
    Word,
)
from ipbp_dashboard.ui.choices import PAPERS, Orientation, language_name
from ipbp_dashboard.ui.wording import counted

Arcs = list[list[tuple[int, str]]]
"""For each sentence, each word's governor and label."""


class Reference(NamedTuple):
    """Trees that are not drawn, and that the drawn ones are set against."""

    whose: str
    arcs: Arcs


class Drawing(TypedDict):
    svg: str
    marked: list[int]
    tokens: list[MultiwordToken]
    no_space_after: list[int]
    number: int
    """The sentence's place in its text or among the scored sentences, from 1."""
    title: str
    remark: str
    origin: str
    notes: list[str]
    """Both go into the tree's exports."""


class ParsedTree(Drawing):
    words: list[Word]
    sentence: int
    pooling: str
    orientation: Orientation
    heads: list[tuple[int, int]]
    """It is empty if the whole probe was read."""
    method: ParseRequest
    """These settings gave the tree, and an explanation of one of its arcs must use the same."""


class HeldOutTree(Drawing):
    words: list[Arc]
    found: list[int]
    compact: bool


def draw(
    api: Api,
    words: list[Arc] | list[Word],
    marked: list[int],
    title: str,
    remark: str,
    origin: str,
    notes: list[str],
    sentence: ParsedSentence | ScoredSentence | DrawnPair,
    number: int,
) -> Drawing:
    tokens = sentence.get("multiword_tokens", [])
    return Drawing(
        svg=api.draw(words, marked, tokens),
        marked=marked,
        tokens=tokens,
        no_space_after=sentence.get("no_space_after", []),
        number=number,
        title=title,
        remark=remark,
        origin=origin,
        notes=notes,
    )


def label_of(word: Word) -> str:
    """With its subtype, as the tree shows it."""
    return f"{word['deprel'].partition(':')[0]}:{subtype}" if (subtype := word.get("subtype")) else word["deprel"]


def arcs_of(parse: Parse) -> Arcs:
    return [[(word["head"], word["deprel"]) for word in sentence["words"]] for sentence in parse["sentences"]]


def side_by_side(
    api: Api, parses: Sequence[Parse], titles: Sequence[str], reference: Reference | None = None
) -> list[ParsedTree]:
    """Draw each sentence's tree in each parse, and mark the arcs that differ from the `reference`.

    With none, the later parses are set against the first, and the first against them all.
    """
    trees: list[ParsedTree] = []
    first, *later = all_arcs = list(map(arcs_of, parses))
    for index in range(len(first)):
        for parse, title, own in zip(parses, titles, all_arcs, strict=True):
            sentence = parse["sentences"][index]
            words = sentence["words"]
            others = [reference.arcs] if reference else later if own is first else [first]
            differing = [at + 1 for at, arc in enumerate(own[index]) if any(x[index][at] != arc for x in others)]
            settings = ParseRequest(budget=parse["budget"], alpha=parse["alpha"], orientation=parse["orientation"])
            heads = parse.get("heads")
            remarks = [f"Read from {counted(len(heads), 'head')}"] if heads else []
            if others:
                whose = reference.whose if reference else "another tree’s" if own is first else "the first tree’s"
                remarks.append(f"{len(differing)} of {len(words)} arcs differ from {whose}, in orange")
            if len(parse["sentences"]) > 1:
                remarks.append(f"Sentence {index + 1}")
            if (code := sentence.get("language")) and code != "en":
                remarks.append(f"As {language_name(code)}")
            if parse["pooling"] in PAPERS or parse["orientation"] != "original":
                remarks += [f"{name} {value}" for name, value in settings.items() if value is not None]
            remark = " · ".join(remarks)
            trees.append(
                {
                    **draw(api, words, differing, title, remark, parse["origin"], parse["notes"], sentence, index + 1),
                    "words": words,
                    "sentence": index,
                    "pooling": parse["pooling"],
                    "orientation": parse["orientation"],
                    "heads": heads or [],
                    "method": {**settings, "pooling": parse["pooling"], "heads": [*heads] if heads else None},
                }
            )
    return trees
