"""What every study's result has: where it came from, its verdicts on claims, and its exports."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import Field

from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Verdict
from ipbp_core.export.tables import csv_table, markdown_table
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import ModelRecord
from ipbp_core.record import TreebankRecord, package_version
from ipbp_core.tabular import Rows, Tabular


class Claim(Frozen):
    claim: str
    verdict: Verdict
    """`held` only if every 95% interval lies on the claim's side of 0, `failed` only if one lies on the other."""
    evidence: str


def claims_table(claims: Sequence[Claim]) -> str:
    return markdown_table(("Claim", "Here", "Evidence"), [(x.claim, x.verdict, x.evidence) for x in claims])


class StudyResult(Frozen, Tabular):
    format_version: Literal[1] = 1
    study: str
    package_version: str = Field(default_factory=package_version)
    model: ModelRecord

    @property
    def is_whole(self) -> bool:
        """Only a whole study can be attached to a probe."""
        return True

    @property
    def extent(self) -> int:
        """How many sentences or pairs it rests on. A smaller study does not displace a larger one unasked."""
        return sum(value.sentences for _, value in self if isinstance(value, TreebankRecord))

    def as_attached(self) -> Self:
        """What a probe keeps of it. A probe is shared, so a study may hold back the user's sentences."""
        return self

    @abstractmethod
    def findings(self) -> list[str]:
        """What it concluded, for a probe's report. The first sentence says what it was run on."""

    @abstractmethod
    def to_markdown(self) -> str: ...

    def to_csv(self) -> str:
        return csv_table(self._rows())

    def _report(self) -> str:
        return self.to_markdown()


class OneProbeResult(StudyResult):
    """A result that holds for one probe, and not for every probe of its model."""

    probe_checksum: str
    """SHA-256 of the probe's densities. The study can be attached to no other probe."""


class HeldOutStudyResult(StudyResult):
    train: TreebankRecord
    held_out: TreebankRecord

    @property
    def _basis(self) -> str:
        return (
            f"Fitted on {counted(self.train.sentences, 'sentence')} of {self.train.name}, and scored on "
            f"{self.held_out.sentences:,} of {self.held_out.name}."
        )

    def _with_origin(self, rows: Iterable[Frozen], settings: Frozen) -> Rows:
        origin = {"model": self.model.name, "train": self.train.name, "held_out": self.held_out.name}
        return (dict(row) | origin | dict(settings) for row in rows)


def settings_text(settings: Frozen) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings if value is not None)
