"""Whose attention moves when one word of a sentence is masked."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.alignment import piece_memberships
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import FromModel
from ipbp_core.tabular import Rows

_MOVERS = 10


class Mover(Frozen):
    word: int
    """Its id."""
    mean: float
    """The share of its attention that moves, as the mean over all heads."""
    head: Head
    """The head in which it moves most."""
    most: float


class Masking(FromModel):
    words: tuple[str, ...]
    masked: int
    """The masked word's id."""
    mask_token: str
    layer_numbers: tuple[int, ...]
    """The number of the layer at each index of the tables."""
    attention: list[list[list[float]]]
    """`[layer][head][word]`: the share of the word's attention that moves, as total variation from 0 to 1."""
    norm: list[list[list[float]]] | None
    """The same for norms; null if the model's value vectors cannot be read."""
    attention_movers: tuple[Mover, ...]
    """The ten other words that move most, the most moved first."""
    norm_movers: tuple[Mover, ...] | None
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        for layer, head, at in np.ndindex(np.shape(self.attention)):
            yield {
                "layer": self.layer_numbers[layer],
                "head": head,
                "word": at + 1,
                "form": self.words[at],
                "attention": self.attention[layer][head][at],
                "norm": self.norm[layer][head][at] if self.norm else None,
                "masked": self.masked,
            }

    def _picture(self) -> str:
        by_word = np.moveaxis(np.array(self.attention), -1, 0).tolist()
        drawing = draw_heatmap(by_word, self.words, "Share of attention that moves", layer_numbers=self.layer_numbers)
        return to_svg([drawing], f"IPBP, with word {self.masked} replaced by {self.mask_token}")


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
