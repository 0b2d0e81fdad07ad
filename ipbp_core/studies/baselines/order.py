"""The baseline study as a job."""

from typing import Literal

from ipbp_core.compute.devices import Context
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.baselines.study import BaselineOptions, run_baselines
from ipbp_core.studies.kind import HeldOutStudyOrder


class BaselinesOrder(HeldOutStudyOrder, BaselineOptions):
    """As `study_baselines`."""

    kind: Literal["baselines"]

    def run(self, context: Context) -> BaselineStudy:
        train, held_out = self.read_both(context.settings)
        return run_baselines(train, held_out, self.source(context.settings), self, context)
