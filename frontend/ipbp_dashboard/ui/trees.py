"""These prepare trees for `assets/trees.js` to show."""

from collections.abc import Sequence
from typing import TypedDict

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
from ipbp_dashboard.ui.choices import Orientation, language_name
from ipbp_dashboard.ui.wording import counted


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


def side_by_side(
    api: Api, parses: Sequence[Parse], titles: Sequence[str], whole: Parse | None = None
) -> list[ParsedTree]:
    """Draw each sentence's tree in each of one or two parses. With two, the arcs on which they differ are marked.

    One parse from only some heads is marked where it differs from `whole`, which is not drawn.
    """
    trees: list[ParsedTree] = []
    for index, versions in enumerate(zip(*(parse["sentences"] for parse in parses), strict=True)):
        against = whole["sentences"][index] if whole else versions[-1]
        differing = [
            one["id"]
            for one, other in zip(versions[0]["words"], against["words"], strict=True)
            if (one["head"], one["deprel"]) != (other["head"], other["deprel"])
        ]
        for parse, sentence, title in zip(parses, versions, titles, strict=True):
            words = sentence["words"]
            settings = ParseRequest(budget=parse["budget"], alpha=parse["alpha"], orientation=parse["orientation"])
            heads = parse.get("heads")
            remarks = [f"Read from {counted(len(heads), 'head')}"] if heads else []
            if whole:
                remarks.append(f"{len(differing)} of {len(words)} arcs differ from the whole probe’s, in orange")
            if len(parses) > 1:
                remarks.append(f"{len(differing)} of {len(words)} arcs differ, in orange")
            if len(parse["sentences"]) > 1:
                remarks.append(f"Sentence {index + 1}")
            if (code := sentence.get("language")) and code != "en":
                remarks.append(f"As {language_name(code)}")
            if parse["pooling"] != "joint" or parse["orientation"] != "original":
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
