"""A model's report card on minimal pairs: how often it prefers the good sentence, and whether that beats chance."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from ipbp_core.corpus.minimal_pairs import MinimalPair, Paradigm
from ipbp_core.errors import counted
from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen

Chance = Literal["above", "below", "not shown"]

_SHOWN_FAILURES = 10
_VERDICTS: dict[Chance, str] = {
    "above": "beats chance",
    "below": "is worse than chance",
    "not shown": "cannot be told from chance",
}


class Tally(Frozen):
    scored: int
    """How many pairs."""
    accuracy: float
    """Percent of them with a margin above 0."""
    interval: Interval
    """Clopper and Pearson's exact 95% interval, in percent."""
    p_value: float
    """Of the two-sided binomial test against 50%."""
    chance: Chance
    """Whether the interval lies `above` 50% or `below` it."""
    margin: float
    """The mean margin, in nats."""
    summary: str


class FileScore(Tally):
    name: str
    skipped: int
    """Pairs that repeat, are in doubt or cannot be scored. Warnings name them."""
    margins: tuple[float, ...]
    """Each pair's log p(good) − log p(bad) in nats, in the file's order. An encoder gives pseudo-log-likelihoods."""
    pairs: tuple[MinimalPair, ...]
    """The pair of each margin. They are left out of a result that is attached to a probe."""

    @classmethod
    def of(cls, paradigm: Paradigm, margins: Mapping[MinimalPair, float]) -> FileScore:
        scored = {pair: round(float(margins[pair]), 5) for pair in paradigm.pairs if pair in margins}
        values = tuple(scored.values())
        return cls(name=paradigm.name, skipped=paradigm.skipped, margins=values, pairs=tuple(scored), **_tally(values))

    def _failures(self) -> list[str]:
        """As Markdown, the worst first."""
        failed = [(margin, pair) for margin, pair in zip(self.margins, self.pairs, strict=False) if margin <= 0]
        worst = sorted(failed, key=lambda each: each[0])[:_SHOWN_FAILURES]
        more = f" These are the {len(worst)} worst." if len(worst) < len(failed) else ""
        title = markdown_text(f"In {self.name}, it fails {counted(len(failed), 'pair')}.{more}")
        rows = [(figure(margin, digits=2), pair.good, pair.bad) for margin, pair in worst]
        return [title, markdown_table(("Margin", "Good sentence", "Bad sentence"), rows)] if worst else []


class ReportCard(Tally):
    """Its own figures are of all the files' pairs together."""

    files: tuple[FileScore, ...]

    @classmethod
    def of(cls, files: Sequence[FileScore], **more: Any) -> Self:
        return cls(files=tuple(files), **_tally([margin for file in files for margin in file.margins]), **more)

    def _without_sentences(self) -> Self:
        return self.model_copy(update={"files": tuple(x.model_copy(update={"pairs": ()}) for x in self.files)})

    def _paragraphs(self) -> Iterator[str]:
        """As Markdown."""
        yield markdown_text(self.summary)
        rows = [
            (
                x.name,
                x.scored,
                x.skipped,
                figure(x.accuracy, x.interval),
                _VERDICTS[x.chance],
                figure(x.margin, digits=2),
            )
            for x in self.files
        ]
        yield markdown_table(("File", "Pairs", "Left out", "Accuracy, %", "Verdict", "Mean margin, nats"), rows)
        for file in self.files:
            yield from file._failures()


def _tally(margins: Sequence[float]) -> dict[str, Any]:
    """The bootstrap would give a few pairs that are all right an interval of no width, so the exact test is taken."""
    from scipy.stats import binomtest  # slow to import, and opening a stored result does not need it

    test = binomtest(sum(margin > 0 for margin in margins), len(margins))
    low, high = (100 * float(end) for end in test.proportion_ci())
    accuracy = 100 * float(test.statistic)
    chance: Chance = "above" if low > 50 else "below" if high < 50 else "not shown"
    summary = (
        f"The model prefers the good sentence in {figure(accuracy)}% of {counted(len(margins), 'pair')}, with a 95% "
        f"interval of {figure(low)} to {figure(high)}. That {_VERDICTS[chance]}, which is 50%."
    )
    return {
        "scored": len(margins),
        "accuracy": round(accuracy, 2),
        "interval": (round(low, 2), round(high, 2)),
        "p_value": float(f"{test.pvalue:.3g}"),
        "chance": chance,
        "margin": round(sum(margins) / len(margins), 4),
        "summary": summary,
    }


def swapped_notes(files: Sequence[FileScore]) -> list[str]:
    swapped = (file.name for file in files if file.chance == "below")
    return [f"The model prefers the bad sentences of {name}. Check which column is which." for name in swapped]
