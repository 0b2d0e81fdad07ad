"""What the study of minimal pairs found. It holds no sentence."""

from typing import Literal

from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head
from ipbp_core.options import OrientationName
from ipbp_core.studies.result import StudyResult, settings_text
from ipbp_core.tabular import Rows

HeadOrder = Literal["attribution", "mi", "use"]


class PairsSettings(Frozen):
    orientation: OrientationName
    """Of the information that `mi` ranks by."""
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
    """One file of pairs, with every head on."""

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


class PairsStudy(StudyResult):
    study: Literal["pairs"] = "pairs"
    settings: PairsSettings
    accuracy: float
    """Percent of all scored pairs with a margin above 0, with every head on."""
    paradigms: tuple[ParadigmResult, ...]
    rows: tuple[SwitchedOff, ...]
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        labels = {each.name: each.label for each in self.paradigms}
        return (
            dict(row) | {"label": labels[row.paradigm], "model": self.model.name} | dict(self.settings)
            for row in self.rows
        )

    def to_markdown(self) -> str:
        about = (
            "Heads were ranked on one half of each file's pairs and switched off on the other. Accuracy is in percent "
            "and margins are in nats. Brackets hold paired 95% bootstrap intervals over pairs. "
            f"Settings: {settings_text(self.settings)}."
        )
        parts = [f"# Minimal pairs for {markdown_text(self.model.name)}", *map(markdown_text, (about, *self.notes))]
        for paradigm in self.paradigms:
            parts += [f"## {markdown_text(paradigm.name)}", markdown_text(paradigm.summary), self._table(paradigm)]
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
