"""The Parse page's panels share these two stores, `parse-result` and `parse-arc`."""

from typing import NotRequired, TypedDict

from ipbp_dashboard.api_types import Word
from ipbp_dashboard.trees import ParsedTree


class ShownTrees(TypedDict):
    trees: list[ParsedTree]
    asked: str
    """The text, split and language that gave them, as JSON, whose escapes can carry even an invalid text."""
    footnote: NotRequired[str]


class ChosenArc(TypedDict):
    sentence: int
    word: int
    pooling: str
    keep_head: NotRequired[bool]
    """An address names its head, whereas a click takes the arc's strongest."""


def chosen_tree(result: ShownTrees | None, chosen: ChosenArc | None) -> tuple[ParsedTree | None, Word | None]:
    """Find the chosen tree and word. With no such arc on the page, give the first tree and no word."""
    trees = result["trees"] if result else []
    for tree in trees:
        if chosen and (tree["sentence"], tree["pooling"]) == (chosen["sentence"], chosen["pooling"]):
            return tree, next((word for word in tree["words"] if word["id"] == chosen["word"]), None)
    return next(iter(trees), None), None
