"""The use study as a job."""

from typing import Literal

from ipbp_core.compute.context import Context
from ipbp_core.studies.kind import TreebankStudyOrder
from ipbp_core.studies.use.options import UseOptions
from ipbp_core.studies.use.result import UseStudy
from ipbp_core.studies.use.study import run_use


class UseOrder(TreebankStudyOrder, UseOptions):
    """As `study_use`. With `cells`, the result stays with the job and is not attached to the probe."""

    kind: Literal["use"]

    def run(self, context: Context) -> UseStudy:
        return run_use(self.read_treebank(context.settings), self.source(context.settings), self, context)
