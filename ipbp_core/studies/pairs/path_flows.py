"""The flows that carry a file of pairs, each named by the paths of its two words in the tree."""

from __future__ import annotations

from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen

Path = tuple[str, ...]
"""The steps from the word that differs to another word: `governor` goes up, and a label goes down to a dependent."""


class PathFlow(Frozen):
    """One head, at the word on the path `query`, reads the word on the path `key`."""

    layer: int
    head: int
    query: Path
    """The steps from the word that differs: `governor` goes up, and a label goes down to a dependent. From an auxiliary
    or a copula they start at its `predicate`, so that they are the same as from a main verb."""
    key: Path
    value: float
    """Its mean over the pairs that ranked the flows, in nats. A pair without these paths counts as 0."""
    share: float
    """Percent of those pairs that have both paths."""
    sentence: str
    """The flow in words."""


class FlowCheck(Frozen):
    """The best `k` flows off, on the scored half. The changes' intervals are 95%, by paired bootstrap."""

    k: int
    accuracy: float
    accuracy_change_interval: Interval | None
    margin: float
    random_accuracy: float
    """With as many random flows off. They join the same words, in other heads of the same layers."""
    random_accuracy_change_interval: Interval | None
    random_margin: float


class PathFlows(Frozen):
    """Here a margin is that of the first word at which a pair differs, so accuracy is not that of whole sentences."""

    ranked_on: int
    scored_on: int
    accuracy: float
    """Percent of the scored pairs with a margin above 0, with every flow on."""
    margin: float
    best: tuple[PathFlow, ...]
    checks: tuple[FlowCheck, ...]
    summary: str

    def to_markdown(self) -> str:
        best = [(each.sentence, figure(each.value, digits=3), figure(each.share)) for each in self.best]
        checks = [
            (
                x.k,
                figure(x.accuracy),
                figure(x.accuracy - self.accuracy, x.accuracy_change_interval, signed=True),
                figure(x.random_accuracy - self.accuracy, x.random_accuracy_change_interval, signed=True),
            )
            for x in self.checks
        ]
        return "\n\n".join(
            [
                markdown_text(self.summary),
                markdown_table(("Flow", "Nats", "% of pairs"), best),
                markdown_table(("Flows off", "Accuracy", "Change", "Change with random flows"), checks),
            ]
        )
