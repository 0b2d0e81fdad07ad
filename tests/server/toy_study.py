"""A study that the product knows nothing of. Importing this module adds its line to the table."""

from typing import Literal

import torch

from ipbp_core.attention.opening import load_model
from ipbp_core.attention.scorer import Scorer
from ipbp_core.studies.kind import StudyKind, TreebankStudyOrder
from ipbp_core.studies.kinds import STUDIES
from ipbp_core.studies.result import StudyResult


class Total:
    def __init__(self):
        self.value = torch.zeros(1)

    def state(self):
        return {"value": self.value}

    def restore(self, state):
        self.value = state["value"]


class ToyStudy(StudyResult):
    study: Literal["toy"] = "toy"
    totals: list[float]

    def to_markdown(self):
        return f"# Totals of {len(self.totals)} heads\n"

    def _rows(self):
        return ({"total": total} for total in self.totals)


class ToyOrder(TreebankStudyOrder):
    """Sums each named head's scores, in a pass of its own. All the passes have one label."""

    kind: Literal["toy"]
    heads: list[int]

    def run(self, context):
        model = load_model(self.source(context.settings), context)
        sentences = [example.words for example in self.read_treebank(context.settings).examples]
        totals = []
        for head in self.heads:
            total = Total()
            for _, batch in Scorer(model, "mean", "raw")(sentences, "Summing", total):
                total.value += sum(scores[..., head].sum() for scores in batch)
            totals.append(float(total.value))
        return ToyStudy(package_version="0", model=model.record, totals=totals)


STUDIES["toy"] = StudyKind("A toy", ToyOrder, ToyStudy)
