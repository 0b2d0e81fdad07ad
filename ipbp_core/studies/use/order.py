"""The use study as a job."""

from typing import Literal

from ipbp_core.compute.devices import Context
from ipbp_core.studies.kind import TreebankStudyOrder
from ipbp_core.studies.use.result import UseStudy
from ipbp_core.studies.use.study import UseOptions, run_use


class UseOrder(TreebankStudyOrder, UseOptions):
    """As `study_use`. A probe's own `subtypes` setting is followed. With `cells`, the result is not attached."""

    kind: Literal["use"]

    def run(self, context: Context) -> UseStudy:
        settings = context.settings
        record = self.record(settings)
        options = self.model_copy(update={"subtypes": record.settings.subtypes}) if record else self
        return run_use(self.read_treebank(settings), self.source(settings), options, context)
