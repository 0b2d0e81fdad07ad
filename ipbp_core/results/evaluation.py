"""A probe's scores on a gold treebank, beside the controls."""

from ipbp_core.evaluation.construction import Construction
from ipbp_core.record import (
    Accuracy,
    Origin,
    TreebankRecord,
    accuracy_row,
)
from ipbp_core.tabular import Rows


class Evaluation(Accuracy, Origin):
    treebank: TreebankRecord
    seen: bool = False
    """Whether these sentences are training text, by their content. Their scores must then not be called held out."""
    seen_sentences: int | None = None
    """How many of them the probe was fitted on; null if it cannot tell. Any two parts of a treebank share a few."""
    unseen: Accuracy | None = None
    """The scores on the other sentences alone; null unless there are some of each kind."""
    controls: tuple[Accuracy, ...]
    """Scored on the same sentences, or random weights on a sample of them. If those are missing, `reasons` says why."""
    random_weights_sentences: int | None
    """How many training sentences the random-weights control had; null if the probe has none."""
    construction: Construction | None = None
    """The scores on the words that a `pattern` finds; null if none was given."""
    notes: tuple[str, ...] = ()
    """What a reader must know beside the scores."""

    def _rows(self) -> Rows:
        """The probe, and then each control. How the probe was read does not apply to the controls."""
        scored = {"treebank": self.treebank.name, "seen": self.seen, "seen_sentences": self.seen_sentences}
        origin = {name: getattr(self, name) for name in Origin.model_fields if name != "applied_to"}
        yield accuracy_row(self) | scored | origin
        for control in self.controls:
            yield accuracy_row(control) | scored | dict.fromkeys(origin) | {"probe": self.probe}

    def _notes(self) -> list[str]:
        reasons = (f"{name}: {reason}" for name, reason in self.reasons.items())
        construction = [self.construction.summary, *self.construction.notes] if self.construction else []
        return ["Attachment scores, in percent.", *construction, *self.notes, *reasons]
