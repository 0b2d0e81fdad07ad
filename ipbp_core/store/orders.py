"""What a job is asked to do, naming by their ids the things that are kept under `IPBP_HOME`.

Orders are stored with their jobs, so a later release must still read these fields.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from ipbp_core.corpus.treebank import Treebank, read_treebank, split_treebank
from ipbp_core.frozen import Natural, Options
from ipbp_core.models.source import REVISION, ModelSource
from ipbp_core.settings import Settings
from ipbp_core.store.treebanks import TreebankStore

Text = Annotated[str, Field(min_length=1, max_length=1000)]
Revision = Annotated[str, Field(max_length=250, pattern=f"^{REVISION}$")]


def listed(ids: str | Sequence[str]) -> tuple[str, ...]:
    return (ids,) if isinstance(ids, str) else tuple(ids)


@dataclass(frozen=True)
class Needs:
    """What must exist when a job is ordered, and cannot be deleted until it ends."""

    treebanks: tuple[str, ...] = ()
    pair_files: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    probe: str | None = None
    models: tuple[ModelSource, ...] = ()
    """A server refuses the order if one names a folder outside its limits, which it checks again at every load."""


class Order(Options, ABC):
    kind: str

    @property
    @abstractmethod
    def needs(self) -> Needs: ...


class ModelParts(Options):
    """Where the parts are that a model does not hold itself. Each is a name, `name@revision` or a server's folder."""

    tokenizer: Text | None = None
    """By default the model's own is taken, then its parent folder's, then an adapter's base's."""
    base: Text | None = None
    """An adapter's base, if that is not where the adapter says."""

    def source_of(self, model: str, revision: str | None = None) -> ModelSource:
        return ModelSource(model, revision, tokenizer=self.tokenizer, base=self.base)


class ModelChoice(ModelParts):
    model: Text
    """A Hugging Face model's name, or a folder on the server. It may be a PEFT adapter."""
    revision: Revision | None = None
    """A commit, branch or tag on Hugging Face."""

    @property
    def source(self) -> ModelSource:
        return self.source_of(self.model, self.revision)


class OnTreebanks(Options):
    treebank: Text | Annotated[list[Text], Field(min_length=1, max_length=50)]
    """A treebank's id, or several."""
    strict: bool = False

    @property
    def treebank_ids(self) -> tuple[str, ...]:
        return listed(self.treebank)

    def read_treebank(self, settings: Settings) -> Treebank:
        store = TreebankStore(settings)
        return read_treebank([store.read(each, strict=self.strict) for each in listed(self.treebank)], settings)


class WithHeldOut(OnTreebanks):
    held_out: Text | None = None
    """The id of a treebank to score on."""
    split: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Or the share of `treebank` to hold out."""
    seed: Natural = 0

    @model_validator(mode="after")
    def _one_held_out(self) -> Self:
        if self.held_out and self.split:
            raise ValueError("Give `held_out` or `split`, and not both")
        if self.held_out in listed(self.treebank):
            raise ValueError("A treebank cannot be held out from itself. Hold out a share of it, or another treebank")
        return self

    @property
    def treebank_ids(self) -> tuple[str, ...]:
        return (*listed(self.treebank), self.held_out) if self.held_out else listed(self.treebank)

    def read_parts(self, settings: Settings) -> tuple[Treebank, Treebank | None]:
        """The part to learn from, and the part to score on if there is one."""
        whole = self.read_treebank(settings)
        if self.split:
            return split_treebank(whole, self.split, seed=self.seed)
        return whole, TreebankStore(settings).read(self.held_out, strict=self.strict) if self.held_out else None
