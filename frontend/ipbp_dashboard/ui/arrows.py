"""One head's attention on a sentence, as the arrows that `assets/arrows.js` draws under its words."""

from collections.abc import Collection, Sequence
from typing import TypedDict

import numpy as np
from dash import Dash, Input, dcc, html

from ipbp_dashboard.charts.exports import Rows, grid_rows, listed_heads

_MOST_PER_WORD = 2
_LEAST_OF_LARGEST = 0.15
_LEAST_OF_WORDS_BEST = 0.5


class Arrow(TypedDict):
    query: int
    key: int
    weight: float
    marked: bool


class Arrows(TypedDict):
    tree: str
    """The sentence's drawing, which gives each word its place."""
    arrows: list[Arrow]
    title: str
    key: str
    settings: dict[str, object]
    columns: Rows


def strongest(weights: np.ndarray, marked: Collection[tuple[int, int]] = ()) -> list[Arrow]:
    """`weights` is `[query][key]` over the words alone. Each word keeps its strongest few, unless they are faint.

    What a word gives to itself is no link between words, and so does not set the scale.
    """
    between = np.where(np.eye(len(weights), dtype=bool), 0, weights)
    least = np.maximum(_LEAST_OF_LARGEST * between.max(), _LEAST_OF_WORDS_BEST * between.max(1))
    return [
        Arrow(query=query, key=key, weight=weight, marked=(query, key) in marked or (key, query) in marked)
        for query, row in enumerate(between, 1)
        for key in (np.argsort(-row, kind="stable")[:_MOST_PER_WORD] + 1).tolist()
        if (weight := float(row[key - 1])) > 0 and weight >= least[query - 1]
    ]


def head_arrows(
    tree: str,
    words: Sequence[str],
    weights: Sequence[Sequence[float]],
    layer: int,
    head: int,
    marked: Collection[tuple[int, int]] = (),
) -> Arrows:
    """`weights` is as `/scores` gives it, with ROOT first. An arrow along a `marked` arc is orange."""
    table = np.array(weights)[1:, 1:]
    arrows = strongest(table, marked)
    key = "This head gives these words almost none of each other’s attention."
    if arrows:
        key = (
            "Each arrow leads from a word to one that it attends to. The thickest is "
            f"{max(each['weight'] for each in arrows):.0%} of a word’s attention, and faint ones are left out."
        )
    key += (
        f" Special tokens take {max(0, 1 - table.sum(1).mean()):.0%} and are set "
        f"aside, as is the {table.diagonal().mean():.0%} that words give to themselves."
    )
    ids = range(1, len(words) + 1)
    return Arrows(
        tree=tree,
        arrows=arrows,
        title=f"Head {head} of layer {layer}",
        key=key,
        settings={"head": listed_heads([(layer, head)]), "text": " ".join(words)},
        columns=grid_rows({"query_id": ids, "query": words}, {"key_id": ids, "key": words}, weight=table),
    )


def holder(name: str, *, with_tree: bool = False) -> list[dcc.Store | html.Div]:
    """A callback puts `Arrows` into the store `name`. It needs `register`."""
    return [dcc.Store(name), html.Div(id=f"{name}-drawn", className="arrows with-tree" if with_tree else "arrows")]


def register(app: Dash, name: str) -> None:
    app.clientside_callback(f"drawn => {{ ipbp.showArrows('{name}-drawn', drawn); }}", Input(name, "data"))
