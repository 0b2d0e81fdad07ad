"""What a probe returns about one sentence's heads, and about one treebank."""

from collections.abc import Sequence

from ipbp_core.export.heatmaps import draw_matrix
from ipbp_core.export.svg import to_svg
from ipbp_core.frozen import Frozen
from ipbp_core.options import PoolingName, ScoresName
from ipbp_core.pooling.choice import Method
from ipbp_core.record import Accuracy, Origin, ProbeRecord, TreebankRecord


class HeadScores(Frozen):
    layer: int
    head: int
    words: tuple[str, ...]
    """ROOT, then the sentence's words."""
    scores: list[list[float]]
    """`[query][key]`: scaled query-key products before the mask and the softmax."""
    kind: ScoresName
    causal: bool
    """If so, the model never uses the scores for keys after the query."""

    def to_svg(self) -> str:
        drawing = draw_matrix(self.scores, self.words, f"Score, {self.kind}")
        return to_svg([drawing], f"IPBP, head {self.layer}.{self.head}: rows are queries and columns keys")

    def _repr_svg_(self) -> str:
        return self.to_svg()


class HeadEffect(Frozen):
    layer: int
    head: int
    effect: float
    """In nats of the pooling's own score, before the temperature. Above 0 speaks for the arc."""


class Explanation(Frozen):
    dependent: int
    governor: int
    label: str
    pooling: PoolingName
    score: float
    """The arc's own score in nats: log odds against no-arc under `joint`, and a log probability otherwise."""
    method: str
    heads: tuple[HeadEffect, ...]
    """Every head with an effect, the largest in size first."""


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
        held_out, reasons = record.held_out, dict(accuracy.reasons)
        random = held_out.find(accuracy.pooling, accuracy.decoder, "random-weights") if held_out else None
        if not held_out or not random or not record.controls:
            reasons["random-weights"] = "This probe was fitted without --controls."
        elif not method.is_default(record.settings.budget):
            reasons["random-weights"] = "They were scored only under the default budget, alpha and orientation."
        elif held_out.treebank.checksum != treebank.checksum:
            reasons["random-weights"] = (
                f"Not scored on these sentences. On held-out sentences of {held_out.treebank.name} they get "
                f"{random.uas:.1f} UAS and {random.las:.1f} LAS."
            )
        else:
            controls = [*controls, random]
        more = {"reasons": reasons, "probe": probe, "treebank": treebank, "controls": controls, "precision": precision}
        settings = vars(method.spelt_out(record.settings.budget))
        fitted = record.controls and record.controls.random_weights_sentences
        return cls.model_validate(dict(accuracy) | more | settings | {"random_weights_sentences": fitted})
