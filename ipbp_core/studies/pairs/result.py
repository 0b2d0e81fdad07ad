"""What the study of minimal pairs found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from jaxtyping import Float

from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, interval, observed, verdict
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head, ModelShape
from ipbp_core.names import MapOrientation
from ipbp_core.results.report_card import ReportCard
from ipbp_core.studies.pairs.path_flows import PathFlows
from ipbp_core.studies.result import StudyResult, settings_text
from ipbp_core.tabular import Rows

HeadOrder = Literal["attribution", "mi", "use"]

_DIGITS = {"accuracy": 2, "margin": 4}
_TOLD_SIZE = 5
_ORDER_NAMES = {"attribution": "attribution", "mi": "mutual information for {}", "use": "use for {}"}
_MEANS = {
    "treebank": "the treebank that the probe was fitted on",
    "samples": "the few sample sentences that come with IPBP, since the probe holds no means",
    "pairs": "the pairs that ranked the heads",
}


class PairsSettings(Frozen):
    orientation: MapOrientation
    """Of the information that `mi` ranks by. By default it is that of the probe's map: `either` for an encoder."""
    means: Literal["treebank", "samples", "pairs"] = "pairs"
    """A head that is off gives its mean output over the probe's `treebank`, or over IPBP's `samples` if the probe
    holds no means. A study from an earlier release took it over the `pairs` that ranked the heads."""
    limit: int | None
    seed: int


class SwitchedOff(Frozen):
    """One set of heads off, on the scored half of one file. Intervals are 95%, by bootstrap over pairs."""

    paradigm: str
    ranking: Literal[HeadOrder, "random"]
    matched_to: HeadOrder | None
    """For `random`, the ranking whose heads it matches layer by layer."""
    k: int
    heads: tuple[Head, ...]
    """For `random`, every pair has a set of its own, and this is the first pair's."""
    accuracy: float
    """Percent of pairs with a margin above 0."""
    accuracy_interval: Interval | None
    margin: float
    """The mean of log p(good) − log p(bad), in nats."""
    margin_interval: Interval | None
    accuracy_change: float
    """From every head on. Its interval is paired, as are those below."""
    accuracy_change_interval: Interval | None
    margin_change: float
    margin_change_interval: Interval | None
    accuracy_against_random: float | None
    """Less that of the random heads that match these; null for `random` itself."""
    accuracy_against_random_interval: Interval | None
    margin_against_random: float | None
    margin_against_random_interval: Interval | None


class ParadigmResult(Frozen):
    """One file of pairs. Its accuracy and margin are those of the scored half, with every head on."""

    name: str
    checksum: str
    label: str
    ranked_on: int
    scored_on: int
    skipped: int
    accuracy: float
    accuracy_interval: Interval | None
    margin: float
    margin_interval: Interval | None
    attribution: list[list[float]]
    """`[layer][head]`: the derivative of the ranking half's mean margin with respect to the head's gate, in nats."""
    summary: str
    flows: PathFlows | None = None
    """Null in a study from an earlier release, and if no pair has a flow between two words."""


class PairsStudy(StudyResult):
    study: Literal["pairs"] = "pairs"
    settings: PairsSettings
    accuracy: float
    """Percent of the scored halves' pairs with a margin above 0, with every head on."""
    report_card: ReportCard | None = None
    """Of both halves, as the study `score` gives it. A study from an earlier release has none."""
    paradigms: tuple[ParadigmResult, ...]
    rows: tuple[SwitchedOff, ...]
    notes: tuple[str, ...]

    @property
    def extent(self) -> int:
        return sum(each.ranked_on + each.scored_on for each in self.paradigms)

    def as_attached(self) -> Self:
        return self.model_copy(update={"report_card": self.report_card and self.report_card._without_sentences()})

    def _rows(self) -> Rows:
        labels = {each.name: each.label for each in self.paradigms}
        return (
            dict(row) | {"label": labels[row.paradigm], "model": self.model.name} | dict(self.settings)
            for row in self.rows
        )

    @property
    def _basis(self) -> str:
        orientation = self.settings.orientation
        directions = ", which takes each head in its better direction" if orientation == "either" else ""
        return (
            "Heads were ranked on one half of each file’s pairs, and switched off on the other. Their information "
            f"is that of the orientation {orientation}{directions}. A head that is off gives its mean output over "
            f"{_MEANS[self.settings.means]}."
        )

    def findings(self) -> list[str]:
        card = [self.report_card.summary] if self.report_card else []
        files = (f"{x.name}: {x.summary} {x.flows.summary if x.flows else ''}".rstrip() for x in self.paradigms)
        return [self._basis, *card, *files, *self.notes]

    def to_markdown(self) -> str:
        about = (
            f"{self._basis} Accuracy is in percent and margins are in nats. Brackets hold paired 95% bootstrap "
            f"intervals over pairs. Settings: {settings_text(self.settings)}."
        )
        parts = [
            f"# Minimal pairs for {markdown_text(self.model.name)}",
            *(self.report_card._paragraphs() if self.report_card else ()),
            *map(markdown_text, (about, *self.notes)),
        ]
        for paradigm in self.paradigms:
            parts += [f"## {markdown_text(paradigm.name)}", markdown_text(paradigm.summary), self._table(paradigm)]
            parts += [paradigm.flows.to_markdown()] if paradigm.flows else []
        return "\n\n".join(parts) + "\n"

    def _table(self, paradigm: ParadigmResult) -> str:
        rows = [
            (
                row.ranking,
                row.k,
                figure(row.accuracy),
                figure(row.accuracy_change, row.accuracy_change_interval, signed=True),
                figure(row.accuracy_against_random, row.accuracy_against_random_interval, signed=True),
                figure(row.margin, digits=2),
                figure(row.margin_against_random, row.margin_against_random_interval, 2, signed=True),
            )
            for row in self.rows
            if row.paradigm == paradigm.name and row.ranking != "random"
        ]
        intact = ("none", 0, figure(paradigm.accuracy), "", "", figure(paradigm.margin, digits=2), "")
        header = ("Order", "Heads off", "Accuracy", "Change", "Against random", "Margin", "Against random")
        return markdown_table(header, [intact, *rows])


@dataclass(frozen=True)
class Figures:
    """Accuracy and mean margin. Each holds the observed value, and then the resamples'."""

    accuracy: np.ndarray
    margin: np.ndarray

    @classmethod
    def of(cls, margins: Float[np.ndarray, " pair"], bootstrap: Bootstrap) -> "Figures":
        pairs = np.arange(len(margins))
        return cls(bootstrap.percent(margins > 0, pairs), bootstrap.percent(margins, pairs) / 100)

    def __sub__(self, other: "Figures") -> "Figures":
        return Figures(self.accuracy - other.accuracy, self.margin - other.margin)


def fields(figures: Figures | None, suffix: str = "") -> dict[str, Any]:
    """Both figures with their intervals, under the names that the result gives them."""
    found: dict[str, Any] = {}
    for name, digits in _DIGITS.items():
        values = getattr(figures, name, None)
        found[f"{name}{suffix}"] = observed(values, digits)
        found[f"{name}{suffix}_interval"] = interval(values, digits)
    return found


def rows_of(
    paradigm: str,
    order: HeadOrder,
    places: tuple[Sequence[int], Sequence[int]],
    figures: tuple[Figures, Figures],
    intact: Figures,
    model: ModelShape,
) -> tuple[SwitchedOff, SwitchedOff]:
    """The row of an order's best heads, and that of the random heads which match them."""

    def row(side: int, **own: Any) -> SwitchedOff:
        return SwitchedOff(
            paradigm=paradigm,
            k=len(places[side]),
            heads=tuple(Head.at(place, model) for place in places[side]),
            **fields(figures[side]),
            **fields(figures[side] - intact, "_change"),
            **own,
        )

    return (
        row(0, ranking=order, matched_to=None, **fields(figures[0] - figures[1], "_against_random")),
        row(1, ranking="random", matched_to=order, **fields(None, "_against_random")),
    )


def summarise(rows: Sequence[SwitchedOff], accuracy: float, pairs: int, label: str) -> str:
    size = min((row.k for row in rows), key=lambda k: abs(k - _TOLD_SIZE))
    told = [f"Heads are switched off on {counted(pairs, 'pair')}, of which the model gets {accuracy:.0f}% right."]
    for row in rows:
        if row.k == size and row.ranking != "random":
            beside_random = {
                "held": "lowers the margin more than random heads of the same layers do",
                "failed": "lowers the margin less than random heads of the same layers do",
                "not shown": "cannot be told from switching off random heads of the same layers",
            }[verdict([row.margin_against_random_interval], -1)]
            told.append(
                f"Switching off the best {size} by {_ORDER_NAMES[row.ranking].format(label)} leaves "
                f"{row.accuracy:.0f}%, and {beside_random}."
            )
    return " ".join(told)
