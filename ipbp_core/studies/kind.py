"""What a study must offer so that it can be a job, be kept with a probe, and be served."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from pydantic import model_validator

from ipbp_core.compute.devices import Context
from ipbp_core.corpus.treebank import Treebank
from ipbp_core.models.source import ModelSource
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.store import catalog
from ipbp_core.store.orders import ModelParts, Needs, OnTreebanks, Order, Revision, Text, WithHeldOut
from ipbp_core.studies.result import StudyResult


class StudyOrder(Order):
    @abstractmethod
    def run(self, context: Context) -> StudyResult: ...


@dataclass(frozen=True)
class StudyKind:
    summary: str
    order: type[StudyOrder]
    result: type[StudyResult]

    @property
    def name(self) -> str:
        """The study's name in commands, routes, jobs and stored files."""
        name: str = self.result.model_fields["study"].default
        return name


class TreebankStudyOrder(StudyOrder, OnTreebanks, ModelParts):
    """An order for a study of one model on treebanks."""

    probe: Text | None = None
    """The probe whose model is studied. Unless it is a bundled one, the study is attached to it."""
    model: Text | None = None
    """Or a model's name or folder. It may be a PEFT adapter."""
    revision: Revision | None = None
    """A commit, branch or tag of `model` on Hugging Face."""

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if (self.probe is None) == (self.model is None):
            raise ValueError("Give either `probe` or `model`, and not both")
        if self.probe and (self.revision or self.tokenizer or self.base):
            raise ValueError("`revision`, `tokenizer` and `base` go with `model`. A probe has its own on record")
        return self

    @property
    def needs(self) -> Needs:
        models = (self.source_of(self.model, self.revision),) if self.model else ()
        return Needs(treebanks=self.treebank_ids, probe=self.probe, models=models)

    def record(self, settings: Settings) -> ProbeRecord | None:
        return None if self.probe is None else catalog.read_record(catalog.folder_of(self.probe, settings.home))

    def source(self, settings: Settings) -> ModelSource:
        record = self.record(settings)
        return ModelSource.recorded(record.model) if record else self.needs.models[0]


class HeldOutStudyOrder(TreebankStudyOrder, WithHeldOut):
    """An order for a study that learns on one part of its sentences and scores on another."""

    @model_validator(mode="after")
    def _has_held_out(self) -> Self:
        if not self.held_out and not self.split:
            raise ValueError("A study needs `held_out` or `split`")
        return self

    def read_both(self, settings: Settings) -> tuple[Treebank, Treebank]:
        train, held_out = self.read_parts(settings)
        assert held_out  # the validator saw to it
        return train, held_out
