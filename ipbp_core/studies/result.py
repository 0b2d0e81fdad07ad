"""What the result of either study says about where it came from."""

from collections.abc import Iterable
from typing import Literal

from ipbp_core.export.tables import csv_table
from ipbp_core.frozen import Frozen
from ipbp_core.options import StudyName
from ipbp_core.record import ModelRecord, TreebankRecord


class StudyResult(Frozen):
    format_version: Literal[1] = 1
    study: StudyName
    package_version: str
    model: ModelRecord
    train: TreebankRecord
    held_out: TreebankRecord

    def _csv(self, rows: Iterable[Frozen], settings: Frozen) -> str:
        origin = {"model": self.model.name, "train": self.train.name, "held_out": self.held_out.name}
        return csv_table(dict(row) | origin | dict(settings) for row in rows)


def listed(settings: Frozen) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings if value is not None)
