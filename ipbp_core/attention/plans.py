"""What one forward pass is to do: what it records, which heads are off, which pairs are cut, and where it stops."""

from dataclasses import dataclass
from typing import Literal

from jaxtyping import Bool, Float
from torch import Tensor


@dataclass(frozen=True)
class HeadsOff:
    """A head that is off gives its mean output at every position but the first."""

    heads: Bool[Tensor, "sentence layer head"]
    means: Float[Tensor, "layer head value"]


@dataclass(frozen=True)
class Cuts:
    """In the chosen heads, the scores of the chosen pairs become −∞ before the softmax."""

    heads: Bool[Tensor, "sentence layer head"]
    pairs: Bool[Tensor, "sentence piece piece"]


@dataclass(frozen=True)
class PassPlan:
    record: Literal["nothing", "scores", "attention"] = "scores"
    """`attention` is the scores and all that follows them in a head: weights, values and outputs."""
    stop_after: int | None = None
    """The pass ends once this many layers are recorded."""
    hidden: bool = False
    """Whether the result holds every layer's hidden states. A pass that is stopped has no result."""
    off: HeadsOff | None = None
    cuts: Cuts | None = None
    predict_at: Bool[Tensor, "sentence piece"] | None = None
    """The only positions that a language-model head is run on."""
    gradients: bool = False
    """Whether the result can be differentiated with respect to the recorded weights and outputs."""
