"""A probe's scores on a treebank, beside its controls."""

from collections.abc import Sequence

from ipbp_core.pooling.method import Method
from ipbp_core.record import Accuracy, Origin, ProbeRecord, TreebankRecord, accuracy_row
from ipbp_core.tabular import Rows


class Evaluation(Accuracy, Origin):
    treebank: TreebankRecord
    controls: tuple[Accuracy, ...]
    """Scored on the same sentences. If random weights are missing, `reasons` says why."""
    random_weights_sentences: int | None
    """How many training sentences the random-weights control had; null if the probe has none."""

    @classmethod
    def beside_controls(
        cls,
        accuracy: Accuracy,
        controls: Sequence[Accuracy],
        treebank: TreebankRecord,
        probe: str,
        record: ProbeRecord,
        method: Method,
        precision: str,
    ) -> "Evaluation":
        """Random weights are too costly to rerun, so they come from the record if it has them for this treebank."""
        held_out = record.under(method.orientation).held_out
        reasons = dict(accuracy.reasons)
        random = held_out.find(accuracy.pooling, accuracy.decoder, "random-weights") if held_out else None
        if not held_out or not random or not record.controls:
            reasons["random-weights"] = "This probe was fitted without --controls."
        elif not method.is_as_fitted(record.settings.budget):
            reasons["random-weights"] = (
                "They were scored only with all heads, and the default budget, alpha and orientation."
            )
        elif held_out.treebank.checksum != treebank.checksum:
            reasons["random-weights"] = (
                f"Not scored on these sentences. On held-out sentences of {held_out.treebank.name} they get "
                f"{random.uas:.1f} UAS and {random.las:.1f} LAS."
            )
        else:
            controls = [*controls, random]
        more = {"reasons": reasons, "probe": probe, "treebank": treebank, "controls": controls, "precision": precision}
        settings = method.as_origin(record.settings.budget)
        fitted = record.controls and record.controls.random_weights_sentences
        return cls.model_validate(dict(accuracy) | more | settings | {"random_weights_sentences": fitted})

    def _rows(self) -> Rows:
        """The probe, and then each control. How the probe was read does not apply to the controls."""
        treebank = {"treebank": self.treebank.name}
        origin = {name: getattr(self, name) for name in Origin.model_fields if name != "applied_to"}
        yield accuracy_row(self) | treebank | origin
        for control in self.controls:
            yield accuracy_row(control) | treebank | dict.fromkeys(origin) | {"probe": self.probe}

    def _notes(self) -> list[str]:
        return ["Attachment scores, in percent.", *(f"{name}: {reason}" for name, reason in self.reasons.items())]
