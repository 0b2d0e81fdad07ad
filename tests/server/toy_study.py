"""A study that the product knows nothing of: one file, and the one line at its end."""

from typing import Literal

import torch

from ipbp_core.compute.passes import Accumulator
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.options import TreebankOptions
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.table import STUDIES, ProbeSubject, Study


class ToyOptions(TreebankOptions):
    """Sum the scores of some heads."""

    places: tuple[int, ...] = (0,)
    """The places of the heads whose scores are summed."""


class ToyStudy(StudyResult):
    study: Literal["toy"] = "toy"
    totals: list[float]

    def findings(self):
        return [f"The toy summed {len(self.totals)} heads."]

    def to_markdown(self):
        return f"# Totals of {len(self.totals)} heads\n"

    def _rows(self):
        return ({"total": total} for total in self.totals)


def run_toy(subject: ProbeSubject, options: ToyOptions) -> ToyStudy:
    sentences = [example.words for example in read_treebank(options.treebank, subject.context.settings).examples]
    totals = []
    for place in options.places:  # each has a pass of its own, and all the passes have one label
        total = Accumulator(torch.zeros(1))
        for _, batch in subject.runtime.scorer()(sentences, "Summing", total):
            total.tensor += sum(scores[..., place].sum() for scores in batch)
        totals.append(float(total.tensor))
    return ToyStudy(model=subject.probe.record.model, totals=totals)


STUDIES["toy"] = Study("toy", "A toy", *(f"{__name__}:{x}" for x in ("run_toy", "ToyOptions", "ToyStudy")), True)
