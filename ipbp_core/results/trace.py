"""The flows of a minimal pair: which head, at which word, reads which word."""

from __future__ import annotations

from ipbp_core.errors import quoted
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import FromModel
from ipbp_core.names import MeansOrigin
from ipbp_core.tabular import Rows


class Flow(Frozen):
    """One head, at the word `query`, reads the word `key`."""

    layer: int
    head: int
    query: int
    key: int
    value: float
    """How much of the margin, in nats and to first order, would be lost if this flow alone were off."""


class Trace(FromModel):
    probe: str
    margin: float
    """log p(good word) − log p(bad word) in nats, at the first word where the two sentences differ."""
    margin_off: float | None
    """The same with the flows in `off` switched off; null if none was named."""
    words: tuple[str, ...]
    """The good sentence's. They count from 1, and 0 is ROOT, which stands for the special tokens around them."""
    word: int
    """The first word that differs."""
    compared: tuple[str, str]
    """What the good sentence and the bad one have there."""
    flows: tuple[Flow, ...]
    """With every flow on, largest value first. A negative one speaks for the bad word."""
    omitted: int
    """How many flows, all closer to 0 than these, were left out for `limit`."""
    attribution: list[list[float]]
    """`[layer][head]`: the sum of all of a head's flows, which is its attribution for this margin."""
    layer_numbers: tuple[int, ...]
    """The layer of each row of `attribution`."""
    means: MeansOrigin
    """What a flow that is off brings in place of its word's value: the head's mean output over the probe's
    `treebank`, or over IPBP's `samples` if the probe holds no means for this model."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        forms = ("ROOT", *self.words)
        margins = {"margin": self.margin, "margin_off": self.margin_off}
        return (dict(x) | {"query_form": forms[x.query], "key_form": forms[x.key]} | margins for x in self.flows)

    def _notes(self) -> list[str]:
        good, bad = map(quoted, self.compared)
        value = (
            f"The margin of {good} over {bad} is {self.margin:+.2f} nats. In each flow a head, at the word `query`, "
            "reads the word `key`. Its value is how much of the margin that carries."
        )
        return [value, *self.notes]
