"""What the use study found."""

from typing import Literal

import numpy as np

from ipbp_core.analysis.use import UseMap
from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head, layer_row
from ipbp_core.names import RARE_BELOW
from ipbp_core.record import TreebankRecord
from ipbp_core.studies.result import StudyResult, settings_text
from ipbp_core.tabular import Rows

_BEST = 5
Intervals = list[list[list[Interval | None]]]


class UseSettings(Frozen):
    subtypes: bool
    draws: int
    limit: int | None
    seed: int
    pattern: str | None = None
    """The pattern whose pairs were cut, in place of each label's arcs. Their only label is its two names, as `S,V`."""


class CheckedCell(Frozen):
    """A cell that was really cut, on the same sentences. Figures are in nats for each arc."""

    label: str
    layer: int
    head: int
    estimate: float
    exact: float
    exact_interval: Interval | None


class UseStudy(StudyResult, UseMap):
    study: Literal["use"] = "use"
    train: TreebankRecord
    settings: UseSettings
    all_labels: bool
    """False if only the labels of some named cells were studied, or the pairs of a pattern."""
    intervals: Intervals
    """Of `values`: 95%, by bootstrap over sentences; null with one sentence."""
    excess_intervals: Intervals
    """Of `values` less `matched`, paired. One that lies above 0 shows use of the arcs beyond their offsets."""
    checked: tuple[CheckedCell, ...]
    agreement: float | None
    """Spearman's ρ between the checked cells' estimates and real cuts; null with fewer than three."""

    @property
    def is_whole(self) -> bool:
        return self.all_labels

    def _rows(self) -> Rows:
        exact = {(each.label, each.layer, each.head): each.exact for each in self.checked}
        numbers = self.model.layer_numbers
        origin = {"model": self.model.name, "train": self.train.name} | dict(self.settings)
        return (
            {
                "label": self.labels[row],
                "layer": numbers[layer],
                "head": head,
                "arcs": self.arcs[row],
                "value": self.values[row][layer][head],
                "interval": self.intervals[row][layer][head],
                "matched": self.matched[row][layer][head],
                "excess_interval": self.excess_intervals[row][layer][head],
                "exact": exact.get((self.labels[row], numbers[layer], head)),
            }
            | origin
            for row, layer, head in np.ndindex(np.shape(self.values))
        )

    def findings(self) -> list[str]:
        basis = f"Arcs were cut in {counted(self.train.sentences, 'sentence')} of {self.train.name}."
        if self.agreement is None:
            return [basis]
        checked = (
            f"In {counted(len(self.checked), 'cell')} that were really cut, the rank correlation between the "
            f"estimate and the cut is {self.agreement:.2f}."
        )
        return [basis, checked]

    def to_markdown(self) -> str:
        cut = "The pattern's pairs" if self.settings.pattern else "Each label's arcs"
        about = (
            f"{cut} were cut in each head, on {self.train.sentences:,} sentences of {self.train.name}. "
            "Figures are the KL divergence of the model's predictions, in nats for each arc cut. Brackets hold 95% "
            f"bootstrap intervals over sentences. Settings: {settings_text(self.settings)}."
        )
        header = ("Label", "Arcs", "Most used heads", "Estimate for the first", "On matched pairs")
        parts = [
            f"# What {markdown_text(self.model.name)} uses",
            markdown_text(about),
            markdown_table(header, map(self._label_row, range(len(self.labels)))),
        ]
        if self.checked:
            parts += ["## Estimates against real cuts", self._checked_table()]
        if self.agreement is not None:
            parts.append(f"Over these cells, Spearman's ρ between the two is {figure(self.agreement, digits=2)}.")
        return "\n\n".join(parts) + "\n"

    def _label_row(self, row: int) -> tuple[object, ...]:
        best = self.most_used(self.labels[row])[:_BEST]
        layer, head = layer_row(best[0].layer, self.model), best[0].head
        return (
            self.labels[row],
            f"{self.arcs[row]:,}" if self.arcs[row] >= RARE_BELOW else f"{self.arcs[row]} (too few to rely on)",
            ", ".join(map(str, best)),
            _nats(self.values[row][layer][head], self.intervals[row][layer][head]),
            _nats(self.matched[row][layer][head]),
        )

    def _checked_table(self) -> str:
        rows = [
            (each.label, Head(each.layer, each.head), _nats(each.estimate), _nats(each.exact, each.exact_interval))
            for each in self.checked
        ]
        return markdown_table(("Label", "Head", "Estimate", "Real cut"), rows)


def _nats(value: float | None, interval: Interval | None = None) -> str:
    """Use spans many powers of ten, so it is written to three significant digits."""
    if value is None:
        return "–"
    return f"{value:.3g} ({interval[0]:.3g} to {interval[1]:.3g})" if interval else f"{value:.3g}"
