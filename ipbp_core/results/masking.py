"""Whose attention moves when one word of a sentence is masked."""

import numpy as np

from ipbp_core.export.charts import draw_heatmap
from ipbp_core.export.svg import to_svg
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import FromModel
from ipbp_core.tabular import Rows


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
