"""What a change in the model did to a sentence, and each head's share in a minimal pair's margin."""

from __future__ import annotations

from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.model_record import FromModel
from ipbp_core.names import MeansOrigin, WordPair
from ipbp_core.tabular import Rows


class WordChange(Frozen):
    """A word's log probability in nats: given the words before it in a causal model, and all others in an encoder."""

    form: str
    before: float
    after: float


class Intervention(FromModel):
    words: tuple[WordChange, ...]
    means: MeansOrigin | None
    """A head that is off gives its mean output over the probe's `treebank`, or over IPBP's `samples` if the probe
    holds no means for this model. Null if no head is off."""
    instead: tuple[WordPair, ...] = ()
    """A causal model predicts a word at the word before it, so a cut cannot affect the later of its own two words.
    These cuts can, and `notes` explains them."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        return ({"word": number} | dict(word) for number, word in enumerate(self.words, 1))

    def _notes(self) -> list[str]:
        return ["Each word's log probability in nats, before and after the change.", *self.notes]


class Attribution(FromModel):
    margin: float
    """log p(good) − log p(bad) in nats, with every head on. An encoder gives pseudo-log-likelihoods."""
    margin_off: float | None
    """The same with the heads in `off` switched off; null if none was named."""
    values: list[list[float]]
    """`[layer][head]`: how much of the margin, to first order, would be lost if that head alone were off."""
    layer_numbers: tuple[int, ...]
    """The layer of each row of `values`. In a hybrid model only some layers attend, and only they have a row."""
    best: tuple[Head, ...]
    """The ten heads with the highest values, highest first."""
    means: MeansOrigin
    """A head that is off gives its mean output over the probe's `treebank`, or over IPBP's `samples` if the probe
    holds no means for this model."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        """The highest value comes first."""
        margins = {"margin": self.margin, "margin_off": self.margin_off}
        layers = zip(self.layer_numbers, self.values, strict=True)
        cells = [(layer, head, value) for layer, row in layers for head, value in enumerate(row)]
        cells.sort(key=lambda cell: -cell[2])
        return ({"layer": layer, "head": head, "value": value} | margins for layer, head, value in cells)

    def _notes(self) -> list[str]:
        value = "A head's value is how much of the margin, in nats, would be lost if that head alone were off."
        return [value, *self.notes]
