"""What the study of sufficient heads found. It holds no sentence."""

from typing import Literal

from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.names import DecoderName
from ipbp_core.record import TreebankRecord, hidden_scores_notes
from ipbp_core.studies.result import OneProbeResult, settings_text
from ipbp_core.tabular import Rows

HeadRanking = Literal["greedy", "mi", "random"]

_REFERENCES = {"all-heads": "All heads, no summaries", "whole-probe": "The whole probe", "position": "Position only"}


class SufficientSettings(Frozen):
    decoder: DecoderName
    orientation: Literal["original", "visible"]
    limit: int | None
    seed: int
    precision: str = "float32"


class Attachment(Frozen):
    """In percent, as an evaluation gives them. Intervals are 95%, by bootstrap over sentences."""

    uas: float
    uas_interval: Interval | None
    las: float
    las_interval: Interval | None

    def _cells(self) -> tuple[str, str]:
        return figure(self.uas, self.uas_interval), figure(self.las, self.las_interval)


class CurvePoint(Attachment):
    """The probe with only the first `k` heads of one order. For `random`, it is the mean over several orders."""

    k: int
    ranking: HeadRanking
    uas_against_mi: float | None = None
    """For `greedy`, its UAS less that of `mi`. The interval is paired."""
    uas_against_mi_interval: Interval | None = None
    draws_interval: Interval | None = None
    """For `random`, the lowest and the highest UAS among its orders, which the other intervals do not take in."""


class LayerPoint(Attachment):
    """The probe with only the heads of one layer, or of all layers from the first up to it."""

    layer: int
    span: Literal["alone", "up-to"]
    k: int
    """How many heads that is."""


class ReferencePoint(Attachment):
    """`all-heads` is where the curves end. `whole-probe` adds the words' summaries, and `position` reads no head."""

    name: Literal["all-heads", "whole-probe", "position"]


class SufficientStudy(OneProbeResult):
    """Heads outside a set are left out of the probe. They still run in the model."""

    study: Literal["sufficient"] = "sufficient"
    treebank: TreebankRecord
    settings: SufficientSettings
    heads: tuple[Head, ...]
    """Every head that joint pooling keeps, in the greedy order."""
    heads_by_mi: tuple[Head, ...]
    """The same heads, by their `all` mutual information in the probe's default map, unless an orientation was named."""
    curve: tuple[CurvePoint, ...]
    layers: tuple[LayerPoint, ...]
    references: tuple[ReferencePoint, ...]
    summary: str
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        """Every point in one table, whose first column says how the heads were chosen."""
        origin = {"model": self.model.name, "treebank": self.treebank.name} | dict(self.settings)
        columns = ["choice", "k", "layer", *CurvePoint.model_fields]
        points = [
            *((point.ranking, point) for point in self.curve),
            *((point.span, point) for point in self.layers),
            *((point.name, point) for point in self.references),
        ]
        for choice, point in points:
            known = dict(point) | {"choice": choice}
            yield {name: known.get(name) for name in columns if name != "ranking"} | origin

    def findings(self) -> list[str]:
        basis = (
            f"Scored on {counted(self.treebank.sentences, 'sentence')} of {self.treebank.name}, in the orientation "
            f"{self.settings.orientation}."
        )
        hidden = hidden_scores_notes(self.settings.orientation, causal=self.model.causal)
        return [basis, self.summary, *self.notes, *(x for x in hidden if not any(x in note for note in self.notes))]

    def to_markdown(self) -> str:
        about = (
            f"Scored on {self.treebank.sentences:,} sentences of {self.treebank.name}, in percent. Other heads are "
            "left out of the probe, and still run in the model. Brackets hold 95% bootstrap intervals over "
            f"sentences. Settings: {settings_text(self.settings)}."
        )
        by_size = [
            (x.k, x.ranking, *x._cells(), figure(x.uas_against_mi, x.uas_against_mi_interval, signed=True))
            for x in self.curve
        ]
        by_layer = [(x.layer if x.span == "alone" else f"up to {x.layer}", x.k, *x._cells()) for x in self.layers]
        parts = [
            f"# Sufficient heads of {markdown_text(self.model.name)}",
            *map(markdown_text, (self.summary, about, *self.notes)),
            markdown_table(("Reference", "UAS", "LAS"), [(_REFERENCES[x.name], *x._cells()) for x in self.references]),
            "## By number of heads",
            markdown_table(("Heads", "Order", "UAS", "LAS", "UAS against mi"), by_size),
            f"The greedy order is {', '.join(map(str, self.heads))}.",
            "## By layer",
            markdown_table(("Layers", "Heads", "UAS", "LAS"), by_layer),
        ]
        return "\n\n".join(parts) + "\n"
