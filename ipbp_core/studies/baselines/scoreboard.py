"""Every method's figures on the same resamples of the held-out sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ipbp_core.evaluation.accuracy import Marks
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed
from ipbp_core.studies.baselines.result import MethodRow
from ipbp_core.studies.baselines.undirected import GoldEdges


class Scoreboard:
    def __init__(self, marks: Mapping[str, Marks], edges: GoldEdges, bootstrap: Bootstrap) -> None:
        self._marks = marks
        self._edges = edges
        self._bootstrap = bootstrap

    def percent(self, method: str, metric: str) -> np.ndarray:
        """The observed `uas`, `las` or `uuas`, and then each resample's."""
        marks = self._marks[method]
        if metric == "uuas":
            return self._bootstrap.percent(self._edges.found(marks.governors), self._edges.sentences)
        return self._bootstrap.percent(marks.attached if metric == "uas" else marks.labelled, marks.sentences)

    def row(self, method: str, kind: str, note: str | None = None) -> MethodRow:
        marks = self._marks[method]
        words = ~marks.punctuation
        has = {"uas": True, "las": marks.has_labels, "uuas": len(self._edges.sentences) > 0}
        figures: dict[str, Any] = {}
        for name, is_defined in has.items():
            score = self.percent(method, name) if is_defined else None
            difference = None if score is None else score - self.percent("ipbp", name)
            figures |= {name: observed(score), f"{name}_interval": interval(score)}
            figures |= {f"{name}_difference": observed(difference), f"{name}_difference_interval": interval(difference)}
        for name, right in (("uas", marks.attached), ("las", marks.labelled)):
            is_defined = has[name] and bool(words.any())
            figures[f"{name}_no_punct"] = round(100 * float(right[words].mean()), 2) if is_defined else None
        reasons = {
            "This method predicts no labels.": not has["las"],
            "An interval needs at least two sentences.": not figures["uas_interval"],
            "Every word is punctuation.": not words.any(),
            "No arc joins two words that are not punctuation.": not has["uuas"],
        }
        reason = " ".join(text for text, applies in reasons.items() if applies) or None
        return MethodRow.model_validate({"method": method, "kind": kind, "reason": reason, "note": note, **figures})
