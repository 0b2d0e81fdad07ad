"""The study of sufficient heads as a job."""

from typing import Literal

from ipbp_core.compute.devices import Context
from ipbp_core.inference.runtime import Runtime
from ipbp_core.store import catalog, codec
from ipbp_core.store.orders import Needs, OnTreebanks, Text
from ipbp_core.studies.kind import StudyOrder
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.sufficient.study import SufficientOptions, run_sufficient


class SufficientOrder(StudyOrder, OnTreebanks, SufficientOptions):
    """As `Probe.study_sufficient`."""

    kind: Literal["sufficient"]
    probe: Text
    """The probe that is studied. Unless it is a bundled one, the study is attached to it."""

    @property
    def needs(self) -> Needs:
        return Needs(treebanks=self.treebank_ids, probe=self.probe)

    def run(self, context: Context) -> SufficientStudy:
        settings = context.settings
        data = codec.read(catalog.folder_of(self.probe, settings.home), settings)
        runtime = Runtime(data, context, None, None)
        return run_sufficient(self.read_treebank(settings), data, runtime, self, progress=context.progress)
