"""What a language model is shown, and where its predictions are read."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from ipbp_core.attention.alignment import Alignment


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    positions: tuple[int, ...]
    """Where predictions are read. One may be read twice."""
    targets: tuple[int, ...]
    """The true piece for each of those positions."""
    fork: tuple[int, int] | None = None
    """Where two endings start, if one row holds both after their common start. The second does not see the first."""

    def with_targets_of(self, other: Prompt) -> Prompt:
        return Prompt(self.ids, self.positions + other.positions, self.targets + other.targets)


def shared_start(one: Sequence[int], other: Sequence[int]) -> int:
    """How many pieces the two start with alike."""
    differing = (at for at, (own, theirs) in enumerate(zip(one, other, strict=False)) if own != theirs)
    return next(differing, min(len(one), len(other)))


def word_spans(alignment: Alignment) -> list[range]:
    """Each word's positions. A piece that is only a space counts with the word after it, so no piece is left out."""
    return [range(before[-1] + 1, own[-1] + 1) for before, own in pairwise(alignment.positions)]


def next_piece_prompt(alignment: Alignment) -> Prompt:
    """A causal model predicts every piece from those before it."""
    last = alignment.positions[-1][-1]
    return Prompt(alignment.ids, tuple(range(last)), alignment.ids[1 : last + 1])


def masked_prompt(ids: Sequence[int], hidden: Collection[int], predicted: Iterable[int], mask_id: int) -> Prompt:
    shown = tuple(mask_id if position in hidden else piece for position, piece in enumerate(ids))
    positions = tuple(sorted(predicted))
    return Prompt(shown, positions, tuple(ids[position] for position in positions))


def forked(one: Prompt, other: Prompt) -> Prompt:
    """Two prompts of a causal model as one, in which the pieces that they start with are run once."""
    start = shared_start(one.ids, other.ids)
    moved = tuple(at if at < start else at - start + len(one.ids) for at in other.positions)
    fork = (start, len(one.ids)) if start < min(len(one.ids), len(other.ids)) else None
    return Prompt(one.ids + other.ids[start:], one.positions + moved, one.targets + other.targets, fork)


def forks_of(prompts: Sequence[Prompt]) -> tuple[Int[Tensor, "sentence piece"], Bool[Tensor, "sentence piece piece"]]:
    """Each piece's place in its own sentence, and the pairs in which a second ending would read a first."""
    places = torch.arange(max(len(each.ids) for each in prompts))
    first, second = torch.tensor([each.fork or (0, 0) for each in prompts]).T[..., None]
    in_first, in_second = (first <= places) & (places < second), second <= places
    return places - in_second * (second - first), in_second[:, :, None] & in_first[:, None]
