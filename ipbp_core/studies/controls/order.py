"""The control study as a job."""

from typing import Annotated, Literal

from pydantic import Field

from ipbp_core.compute.devices import Context
from ipbp_core.options import DEFAULT_RELATIONS
from ipbp_core.store.orders import Text
from ipbp_core.store.treebanks import TreebankStore
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.controls.study import ControlOptions, run_controls
from ipbp_core.studies.kind import HeldOutStudyOrder


class ControlsOrder(HeldOutStudyOrder, ControlOptions):
    """As `study_controls`."""

    kind: Literal["controls"]
    relations: Annotated[tuple[Text, ...], Field(min_length=1, max_length=200)] = DEFAULT_RELATIONS
    coreference: Text | None = None
    """The id of a treebank to split by document, for `coref`."""

    @property
    def treebank_ids(self) -> tuple[str, ...]:
        return (*super().treebank_ids, self.coreference) if self.coreference else super().treebank_ids

    def run(self, context: Context) -> ControlStudy:
        settings = context.settings
        train, held_out = self.read_both(settings)
        coreference = TreebankStore(settings).read(self.coreference, strict=self.strict) if self.coreference else None
        return run_controls(train, held_out, self.source(settings), self, context, coreference=coreference)
