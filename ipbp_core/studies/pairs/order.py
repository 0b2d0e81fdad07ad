"""The study of minimal pairs as a job."""

from typing import Annotated, Literal

from pydantic import Field

from ipbp_core.compute.devices import Context
from ipbp_core.models.source import ModelSource
from ipbp_core.store import catalog, codec
from ipbp_core.store.orders import Needs, Text, listed
from ipbp_core.store.pair_files import PairFileStore
from ipbp_core.studies.kind import StudyOrder
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.pairs.study import PairsOptions, run_pairs


class PairsOrder(StudyOrder, PairsOptions):
    """As `Probe.study_pairs`."""

    kind: Literal["pairs"]
    pairs: Text | Annotated[list[Text], Field(min_length=1, max_length=200)]
    """The id of an uploaded file of pairs, or several."""
    probe: Text
    """The probe whose model is studied. Unless it is a bundled one, the study is attached to it."""

    @property
    def needs(self) -> Needs:
        return Needs(pair_files=listed(self.pairs), probe=self.probe)

    def run(self, context: Context) -> PairsStudy:
        settings = context.settings
        paradigms = [PairFileStore(settings).read(each) for each in listed(self.pairs)]
        data = codec.read(catalog.folder_of(self.probe, settings.home), settings)
        return run_pairs(paradigms, data, ModelSource.recorded(data.record.model), self, context)
