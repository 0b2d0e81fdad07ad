"""Gathering where each head's attention weights go."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.compute.passes import Additive, State
from ipbp_core.names import UNTAGGED
from ipbp_core.tables.targets import NEAREST, OFFSETS, PARTS_OF_SPEECH, REACH, SPECIAL, Targets

_WIDTHS = (len(OFFSETS), len(PARTS_OF_SPEECH), len(SPECIAL))
_PART_COLUMNS = {name: len(OFFSETS) + index for index, name in enumerate(PARTS_OF_SPEECH)}
_FIRST_COLUMN = len(OFFSETS) + len(PARTS_OF_SPEECH)


@dataclass(frozen=True)
class Weighed:
    """One sentence's attention weights."""

    weights: Float[Tensor, "head piece piece"]
    members: Float[Tensor, "word piece"]
    """Row 0 is ROOT, which is the first piece."""
    parts_of_speech: Sequence[str]


class TargetStatistics(Additive):
    """Sums over the words that attend. They stay on the CPU, since not every device has float64."""

    def __init__(self, heads: int, *, causal: bool) -> None:
        self._causal = causal
        self._words = torch.zeros((), dtype=torch.int64)
        self._totals = torch.zeros(heads + 1, sum(_WIDTHS), dtype=torch.float64)
        self._products = torch.zeros(heads, heads, dtype=torch.float64)

    def update(self, batch: Sequence[Weighed]) -> None:
        table = torch.cat([self._by_word(each) for each in batch], 1)
        columns = torch.from_numpy(np.concatenate([_columns(each.parts_of_speech) for each in batch])).to(table.device)
        self._words += sum(len(each.parts_of_speech) for each in batch)
        self._totals += (table @ columns).cpu()
        # Many heads rest on a special token, and counting it would make them all alike.
        roots = table[:-1].sqrt_().mul_(1 - columns[:, _FIRST_COLUMN:].sum(1))
        self._products += (roots @ roots.T).cpu()

    def _by_word(self, sentence: Weighed) -> Float[Tensor, "row pair"]:
        """Each word's attention to the first piece, each word and the closing pieces, averaged over its own pieces."""
        members = sentence.members
        queries = members[1:] / members[1:].sum(1, keepdim=True)
        owners = members.sum(0)
        closing = owners.flip(0).cumsum(0).flip(0) == 0
        # A piece that runs across a space belongs to two words, and is divided between them.
        keys = torch.cat([members / owners.clamp(min=1), closing[None]])
        seen = members.new_ones(len(owners), len(owners))
        if self._causal:
            seen = seen.tril()
        even = queries @ (seen / seen.sum(1, keepdim=True))
        return (torch.cat([queries @ sentence.weights, even[None]]) @ keys.T).flatten(1)

    def state(self) -> State:
        return {"words": self._words, "totals": self._totals, "products": self._products}

    def estimate(self) -> Targets:
        shares = (self._totals / self._words).clamp(max=1).float()
        offsets, parts_of_speech, special = (part.contiguous() for part in shares.split(list(_WIDTHS), 1))
        lengths = self._products.diagonal().sqrt().clamp(min=1e-30)
        overlaps = (self._products / lengths / lengths[:, None]).clamp(max=1).fill_diagonal_(-1)
        ordered = overlaps.sort(dim=1, descending=True, stable=True)
        kept = min(NEAREST, len(overlaps) - 1)
        nearest = ordered.indices[:, :kept].contiguous()
        parts = (offsets, parts_of_speech, special, nearest, ordered.values[:, :kept].float().contiguous())
        return Targets(*(each.numpy() for each in parts))


def _columns(parts_of_speech: Sequence[str]) -> Float[np.ndarray, "pair column"]:
    """For each pair of `_by_word`, 1 in the columns that its weight counts toward."""
    words = len(parts_of_speech)
    columns = np.zeros((words, words + 2, sum(_WIDTHS)), np.float32)
    queries, keys = np.indices((words, words))
    parts = np.array([_PART_COLUMNS.get(part, _PART_COLUMNS[UNTAGGED]) for part in parts_of_speech])
    columns[queries, keys + 1, (keys - queries).clip(-REACH, REACH) + REACH] = 1
    columns[queries, keys + 1, parts[keys]] = 1
    columns[:, 0, _FIRST_COLUMN] = 1
    columns[:, -1, _FIRST_COLUMN + 1] = 1
    return columns.reshape(-1, sum(_WIDTHS))
