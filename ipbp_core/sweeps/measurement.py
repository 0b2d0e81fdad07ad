"""What is kept of one checkpoint of a sweep."""

from dataclasses import dataclass

from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.names import CellDirection, MapOrientation
from ipbp_core.record import ProbeRecord
from ipbp_core.sweeps.result import PairsScore, SweepMeasure


class Peak(Frozen):
    """A label's most informative head."""

    label: str
    measure: SweepMeasure
    orientation: MapOrientation
    head: Head
    bits: float
    noise_floor: float | None
    error: float | None = None
    direction: CellDirection | None = None
    coverage: float | None = None


class Measurement(Frozen):
    """This is what is stored of a checkpoint beside its tables. The record has the scores of every method."""

    files: tuple[str, ...]
    record: ProbeRecord
    peaks: tuple[Peak, ...]
    pairs: tuple[PairsScore, ...]
    notes: tuple[str, ...]

    @property
    def is_outdated(self) -> bool:
        """An earlier release measured in another way, which gave no errors."""
        return self.peaks[0].error is None


@dataclass(frozen=True)
class Measured:
    measurement: Measurement
    tables: bytes
    """As safetensors."""
    probe: dict[str, bytes] | None
    """The whole probe's files, if they were asked for."""
