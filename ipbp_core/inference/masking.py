"""Masking one word of a sentence, and measuring whose attention moves."""

from collections.abc import Sequence

from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.alignment import piece_memberships
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.head_ids import Head
from ipbp_core.results.masking import Masking, Mover

_MOVERS = 10


def mask_word(reader: PatternReader, words: Sequence[str], word: int) -> Masking:
    model = reader.model
    alignment = model.align(words)
    [members] = piece_memberships([alignment], model.device)
    moved = reader.movement_by_layer(alignment, members, word)[..., 1:].cpu().double().round(decimals=4)
    kinds = moved.unflatten(1, (model.layers, -1)).tolist()
    notes = model_notes(reader)
    if model.causal:
        notes.append("The model is causal, so earlier words cannot move.")
    return Masking(
        words=tuple(words),
        masked=word,
        mask_token=model.mask_token,
        layer_numbers=model.layer_numbers,
        attention=kinds[0],
        norm=kinds[1] if len(kinds) > 1 else None,
        attention_movers=_movers(moved[0], word, reader),
        norm_movers=_movers(moved[1], word, reader) if len(kinds) > 1 else None,
        notes=tuple(notes),
    )


def _movers(moved: Float[Tensor, "head word"], masked: int, reader: PatternReader) -> tuple[Mover, ...]:
    """The masked word's own row always changes, so it is left out."""
    means = moved.mean(0)
    order = [index for index in means.argsort(descending=True, stable=True).tolist() if index + 1 != masked]
    return tuple(
        Mover(
            word=index + 1,
            mean=round(float(means[index]), 4),
            head=Head.at(int(moved[:, index].argmax()), reader.model),
            most=float(moved[:, index].max()),
        )
        for index in order[:_MOVERS]
    )


def model_notes(reader: PatternReader) -> list[str]:
    model = reader.model
    notes = []
    if not model.has_mask_token:
        notes.append(
            f"This model has no mask token, so a masked word's pieces become {model.mask_token}, which it was not "
            "trained to read as a gap."
        )
    if not reader.projections:
        notes.append(f"The value vectors of {model.architecture} models cannot be read, so there are no norms.")
    return notes
