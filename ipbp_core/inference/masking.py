"""Whose attention moves when one word of a sentence is masked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ipbp_core.attention.alignment import piece_memberships
from ipbp_core.frozen import Frozen

if TYPE_CHECKING:
    from ipbp_core.attention.patterns import PatternReader


class Masking(Frozen):
    words: tuple[str, ...]
    masked: int
    """The masked word's id."""
    mask_token: str
    attention: list[list[list[float]]]
    """`[layer][head][word]`: the share of the word's attention that moves, as total variation from 0 to 1."""
    norm: list[list[list[float]]] | None
    """The same for norms; null if the model's value vectors cannot be read."""
    notes: tuple[str, ...]


def mask_word(reader: PatternReader, words: Sequence[str], word: int) -> Masking:
    model, alignment = reader.model, reader.model.align(words)
    plain, masked = reader.run([alignment.ids, reader.masked(alignment, word)])
    [members] = piece_memberships([alignment], model.device)
    moved = reader.movement(plain, masked, members, word)[..., 1:].unflatten(1, (model.layers, -1))
    kinds = moved.cpu().double().round(decimals=4).tolist()
    return Masking(
        words=tuple(words),
        masked=word,
        mask_token=model.mask_token,
        attention=kinds[0],
        norm=kinds[1] if len(kinds) > 1 else None,
        notes=(*model_notes(reader), *["The model is causal, so earlier words cannot move."] * model.causal),
    )


def model_notes(reader: PatternReader) -> list[str]:
    model, notes = reader.model, []
    if not model.has_mask_token:
        notes.append(
            f"This model has no mask token, so a masked word's pieces become {model.mask_token}, which it was not "
            "trained to read as a gap."
        )
    if not reader.projections:
        notes.append(f"The value vectors of {model.architecture} models cannot be read, so there are no norms.")
    return notes
