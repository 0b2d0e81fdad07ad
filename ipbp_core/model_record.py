"""A model's record: where it came from, its shape and its fingerprint. Every probe and every result holds one."""

import math
from html import escape
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from ipbp_core.errors import quoted
from ipbp_core.frozen import Frozen
from ipbp_core.tabular import Tabular

_FINGERPRINT_TOLERANCE = 2e-3  # well above the rounding that differs between devices
_MOST_LAYERS = 1000


class ModelPlace(Frozen):
    """A repository on Hugging Face, or a folder."""

    name: str = Field(min_length=1)
    revision: Annotated[str, Field(pattern=r"^[\w-]+$")] | None
    """The commit on Hugging Face; null for a local folder."""

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:7]}" if self.revision else self.name

    @property
    def in_full(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name


class AdapterRecord(Frozen):
    base: ModelPlace
    """The model that the adapter was merged into."""
    method: str
    """peft's name for it, such as `LORA`."""
    checksum: str
    """SHA-256 of its weights and settings. A light adapter can have the fingerprint of its base."""


class ModelRecord(ModelPlace):
    architecture: str
    layers: int = Field(ge=1, le=_MOST_LAYERS)
    """How many layers attend. A table by layer and head has a row for each of them, and for no other."""
    layer_numbers: tuple[int, ...]
    """The number of each of those layers in the model, by which its heads are named."""
    total_layers: int = Field(ge=1, le=_MOST_LAYERS)
    """In a hybrid model it is more than `layers`, since the others are recurrent or convolutional."""
    heads: PositiveInt
    """In each layer."""
    causal: bool
    """A causal model has scores for later words too, but never uses them."""
    fingerprint: tuple[float, ...]
    """Each layer's root-mean-square score on a fixed sentence. A model that gives other values is refused."""
    adapter: AdapterRecord | None = None
    """Null unless `name` is a PEFT adapter."""
    tokenizer: ModelPlace | None = None
    """Null unless the tokenizer came from elsewhere than `name`."""
    ignores_mask_bias: bool = False
    """Whether a position bias that the model adds to its mask, as Falcon does, is left out of the scores."""
    root_token: str | None = None
    """The token that opens every sentence and stands for ROOT. Null if the fit did not record it."""
    dequantised: str | None = None
    """The format, such as `FP8`, that the weights were saved in and expanded from. Null if they were not quantised."""

    @model_validator(mode="before")
    @classmethod
    def _all_layers_attend_unless_numbered(cls, given: Any) -> Any:
        match given:
            case {"layers": int(layers)} if layers <= _MOST_LAYERS:
                return {"layer_numbers": tuple(range(layers)), "total_layers": layers} | dict(given)
        return given

    @model_validator(mode="after")
    def _numbers_fit_layers(self) -> Self:
        rising = all(one < other for one, other in pairwise((-1, *self.layer_numbers, self.total_layers)))
        if not rising or len(self.layer_numbers) != self.layers:
            raise ValueError(f"layer_numbers must be {self.layers} rising numbers from 0 to {self.total_layers - 1}")
        return self

    @property
    def parts(self) -> list[str]:
        """A sentence for each part that was taken from elsewhere."""
        said = []
        if self.adapter:
            said.append(f"It is an adapter ({self.adapter.method}), merged into {self.adapter.base}.")
        if self.tokenizer:
            said.append(f"Its tokenizer is that of {self.tokenizer}.")
        return said

    def treatment(self, *, centred: bool, precision: str) -> tuple[str, ...]:
        """What a fit did to the model, in sentences. Every summary of a probe shows these."""
        said = self.parts
        if self.dequantised:
            said.append(
                f"Its weights were saved as {self.dequantised} and were dequantised, so its scores can differ a little "
                "from those of the quantised model."
            )
        if self.layers < self.total_layers:
            said.append(
                f"Attention is in {self.layers} of its {self.total_layers} layers, which keep their own numbers: "
                f"{', '.join(map(str, self.layer_numbers))}."
            )
        elif self.root_token is not None:  # an older record does not show whether its model is a hybrid
            said.append("Its one layer attends." if self.layers == 1 else f"All its {self.layers} layers attend.")
        if self.root_token is not None:
            said.append(f"The token {quoted(self.root_token)} opens each sentence and stands for ROOT.")
        said.append(
            "Scores were centred: each word's mean score was taken from all its scores, which changes no attention."
            if centred
            else "Scores were read as the model gave them, without centring."
        )
        said.append(
            "The model ran in float32."
            if precision == "float32"
            else f"The model's linear maps ran in {precision}, and its attention in float32."
        )
        return tuple(said)

    @property
    def adapter_checksum(self) -> str | None:
        return self.adapter.checksum if self.adapter else None

    def same_as(self, other: "ModelRecord") -> bool:
        if self.adapter_checksum != other.adapter_checksum:
            return False
        return (self.heads, len(self.fingerprint)) == (other.heads, len(other.fingerprint)) and all(
            math.isclose(mine, theirs, rel_tol=_FINGERPRINT_TOLERANCE)
            for mine, theirs in zip(self.fingerprint, other.fingerprint, strict=True)
        )


def applied_note(fitted_on: ModelRecord, applied_to: ModelRecord) -> str:
    return (
        f"This probe was fitted on {fitted_on}, and is applied unchanged to another checkpoint, {applied_to}. Its "
        "probabilities were not calibrated for that one."
    )


class FromModel(Frozen, Tabular):
    """A result for which a probe ran a model."""

    applied_to: ModelRecord | None = None
    """The checkpoint that the probe was applied to on purpose; null if it ran the model that it was fitted on."""

    def to_records(self) -> list[dict[str, Any]]:
        """The rows of an applied probe have one more column, which names the checkpoint."""
        mark = {"applied_to": self.applied_to.in_full} if self.applied_to else {}
        return [row | mark for row in super().to_records()]

    def _repr_html_(self) -> str | None:
        view = super()._repr_html_()
        if view and self.applied_to:
            return f"<p>The probe is applied to another checkpoint: {escape(str(self.applied_to))}.</p>{view}"
        return view
