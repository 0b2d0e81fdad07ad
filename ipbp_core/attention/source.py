"""Which model to load."""

from dataclasses import dataclass, field
from typing import Any

from ipbp_core.record import ModelPlace, ModelRecord

IN_MEMORY = " in memory"
"""It ends the name of a model that was never on disk. Stored probes hold such names."""


@dataclass(frozen=True, eq=False)
class ModelCopy:
    """A caller's model and tokenizer, as they were when they were given."""

    name: str
    network: Any = field(repr=False)
    tokenizer: Any = field(repr=False)


@dataclass(frozen=True)
class ModelSource:
    name: str
    """A Hugging Face model's name, or a folder. It may be a PEFT adapter."""
    revision: str | None = None
    """A commit, branch or tag on Hugging Face. By default the cached copy is taken, or else the newest."""
    random_seed: int | None = None
    """If it is given, the architecture gets untrained weights drawn with this seed."""
    expected: ModelRecord | None = None
    """If it is given, a model that gives other scores than this one is refused."""
    copy: ModelCopy | None = None
    """If it is given, nothing is read from disk, and `name` is only for the record."""
    spaces_in_words: bool = False
    """Whether a piece that is a bare space may count as a part of the next word, as a probe's settings can ask."""
    tokenizer: str | None = None
    """A name or a folder. By default the model's own is taken, then its parent folder's, then an adapter's base's."""
    tokenizer_revision: str | None = None
    base: ModelPlace | None = None
    """An adapter's base. By default it is the one that the adapter names."""
    allow_pickle: bool = False
    """Whether weights may be read from `.bin` files, which `IPBP_ALLOW_PICKLE` also allows. No record grants it."""

    @classmethod
    def of(cls, model: str | ModelCopy, expected: ModelRecord | None = None) -> "ModelSource":
        if isinstance(model, ModelCopy):
            return cls(model.name, expected=expected, copy=model)
        return cls(model, expected=expected)

    @classmethod
    def recorded(cls, record: ModelRecord, moved_to: str | ModelCopy | None = None) -> "ModelSource":
        """The model that a probe was fitted on. One that the user names is taken as it is, at no other revision."""
        if moved_to:
            return cls.of(moved_to, expected=record.model_copy(update={"revision": None}))
        return cls(record.name, expected=record)
