"""A model's record: where it came from, its shape and its fingerprint. Every probe and every result holds one."""

import math
from html import escape
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from ipbp_core.frozen import Frozen
from ipbp_core.tabular import Tabular

_FINGERPRINT_TOLERANCE = 2e-3  # well above the rounding that differs between devices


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
    layers: PositiveInt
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

    @property
    def parts(self) -> list[str]:
        """A sentence for each part that was taken from elsewhere."""
        said = []
        if self.adapter:
            said.append(f"It is an adapter ({self.adapter.method}), merged into {self.adapter.base}.")
        if self.tokenizer:
            said.append(f"Its tokenizer is that of {self.tokenizer}.")
        return said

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
