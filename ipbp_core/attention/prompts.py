"""What a language model is shown, and which pieces it is asked to predict."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Bool
from torch import Tensor

from ipbp_core.attention.alignment import Alignment

WordPair = tuple[int, int]
"""A dependent and its governor. Words count from 1, and 0 is ROOT."""


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    positions: tuple[int, ...]
    """Where predictions are read, in rising order."""
    targets: tuple[int, ...]
    """The true piece for each of those positions."""


def word_spans(alignment: Alignment) -> list[range]:
    """Each word's positions. A piece that is only a space counts with the word after it, so no piece is left out."""
    return [range(before[-1] + 1, own[-1] + 1) for before, own in pairwise(alignment.positions)]


def next_piece_prompt(alignment: Alignment) -> Prompt:
    """A causal model predicts every piece from those before it."""
    last = alignment.positions[-1][-1]
    return Prompt(alignment.ids, tuple(range(last)), alignment.ids[1 : last + 1])


def masked_prompt(alignment: Alignment, hidden: Collection[int], predicted: Iterable[int], mask_id: int) -> Prompt:
    ids = tuple(mask_id if position in hidden else piece for position, piece in enumerate(alignment.ids))
    positions = tuple(sorted(predicted))
    return Prompt(ids, positions, tuple(alignment.ids[position] for position in positions))


def pseudo_likelihood_prompts(alignment: Alignment, mask_id: int) -> list[Prompt]:
    """An encoder predicts each piece in turn, with that piece and the later pieces of its word masked."""
    return [
        masked_prompt(alignment, range(position, span.stop), [position], mask_id)
        for span in word_spans(alignment)
        for position in span
    ]


def pieces_between(alignment: Alignment, pairs: Iterable[WordPair]) -> Bool[Tensor, "piece piece"]:
    """The scores between each pair's two words, both ways. A piece always keeps its score with itself."""
    between = torch.zeros(len(alignment.ids), len(alignment.ids), dtype=torch.bool)
    for one, other in pairs:
        between[torch.tensor(alignment.positions[one])[:, None], torch.tensor(alignment.positions[other])] = True
    return (between | between.T).fill_diagonal_(False)


def stacked(squares: Iterable[Bool[Tensor, "piece piece"]]) -> Bool[Tensor, "sentence piece piece"]:
    """Several sentences' tables, padded to the longest."""
    squares = list(squares)
    longest = max(map(len, squares))
    return torch.stack([torch.nn.functional.pad(each, (0, longest - len(each)) * 2) for each in squares])
