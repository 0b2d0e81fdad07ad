"""What one forward pass is to do: what it records, which heads are off, which pairs are cut, and where it stops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from jaxtyping import Bool, Float
from torch import Tensor


@dataclass(frozen=True)
class Attended:
    """What follows one layer's softmax. A model that is read at its softmax gives only the weights."""

    weights: Float[Tensor, "sentence head piece piece"]
    values: Float[Tensor, "sentence head piece value"] | None = None
    outputs: Float[Tensor, "sentence head piece value"] | None = None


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
    watch: Callable[[int, Attended], None] | None = None
    """It is shown each layer in turn, with its number, so that a long sentence's layers need not all be kept."""
    hidden: bool = False
    """Whether the result holds every layer's hidden states. A pass that is stopped has no result."""
    off: HeadsOff | None = None
    cuts: Cuts | None = None
    predict_at: Bool[Tensor, "sentence piece"] | None = None
    """The only positions that a language-model head is run on."""
    gradients: bool = False
    """Whether the result can be differentiated with respect to the recorded weights and outputs."""
