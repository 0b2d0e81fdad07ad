"""Which model to load."""

from dataclasses import dataclass

from ipbp_core.record import ModelRecord


@dataclass(frozen=True)
class ModelSource:
    name: str
    """A Hugging Face model's name, or a folder."""
    revision: str | None = None
    """A commit, branch or tag on Hugging Face. By default the cached copy is taken, or else the newest."""
    random_seed: int | None = None
    """If it is given, the architecture gets untrained weights drawn with this seed."""
    expected: ModelRecord | None = None
    """If it is given, a model that gives other scores than this one is refused."""

    @classmethod
    def recorded(cls, record: ModelRecord, moved_to: str | None = None) -> "ModelSource":
        """The model that a probe was fitted on. One that the user names is taken as it is, at no other revision."""
        if moved_to:
            return cls(moved_to, expected=record.model_copy(update={"revision": None}))
        return cls(record.name, expected=record)
