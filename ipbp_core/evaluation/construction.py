"""The accuracy of a construction: attachment scores on the words that a pattern finds in the gold trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool

from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.pattern import Edge, Pattern
from ipbp_core.errors import InputError, counted, listed
from ipbp_core.evaluation.accuracy import Marks
from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, interval
from ipbp_core.export.tables import figure
from ipbp_core.frozen import Frozen
from ipbp_core.names import RARE_BELOW


class Construction(Frozen):
    """Scores are in percent, with 95% intervals by bootstrap over sentences. A word counts once."""

    pattern: str
    scored: tuple[str, ...]
    """The pattern's names for the words whose arcs are scored."""
    words: int
    sentences: int
    uas: float
    las: float
    uas_interval: Interval | None
    las_interval: Interval | None
    """Null with one sentence, or for a score of 0 or 100."""
    elsewhere_uas: float | None
    elsewhere_las: float | None
    """On the other words with the same gold labels, in the same proportions. Null if a label has no other word."""
    summary: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ConstructionWords:
    pattern: str
    scored: tuple[str, ...]
    chosen: Bool[np.ndarray, " word"]
    """The sentences' words are end to end."""
    notes: tuple[str, ...]

    @classmethod
    def find(cls, trees: Matcher, text: str, scored: str | Sequence[str] | None) -> "ConstructionWords":
        """By default the dependents of the pattern's arcs are scored or, if it has no arc, all of its words."""
        pattern = Pattern.read(text)
        given = scored.replace(",", " ").split() if isinstance(scored, str) else scored
        dependents = [x.second for x in pattern.wanted.relations if isinstance(x, Edge) and not x.remote]
        names = tuple(dict.fromkeys(given or dependents or pattern.names))
        for name in names:
            pattern.require_name(name)
        matches = trees.find(pattern).required()
        chosen = np.zeros_like(trees.is_word)
        for name in names:
            chosen[trees.roots[matches.sentences] + matches.of(name)] = True
        if not chosen[trees.is_word].any():
            raise InputError(f"In every match {listed(names)} is ROOT, which has no arc to score. Name another word.")
        return cls(text, names, chosen[trees.is_word], matches.notes)

    def score(self, marks: Marks) -> Construction:
        chosen = self.chosen
        own, sentences = np.unique(marks.sentences[chosen], return_inverse=True)
        bootstrap = Bootstrap(len(own))
        uas, las = (bootstrap.percent(right[chosen], sentences) for right in (marks.attached, marks.labelled))
        elsewhere = [self._elsewhere(right, marks.gold) for right in (marks.attached, marks.labelled)]
        # Where every word is right, or none is, all resamples agree. That tells nothing of the error.
        ends = [interval(each) if 0 < each[0] < 100 else None for each in (uas, las)]
        words = int(chosen.sum())
        summary = (
            f"As {listed(self.scored, 'or')}, the pattern finds {counted(words, 'word')} in "
            f"{counted(len(own), 'sentence')}. On these, UAS is {figure(uas[0], ends[0])} and LAS is "
            f"{figure(las[0], ends[1])}."
        )
        if None not in elsewhere:
            summary += f" On other words with the same labels, they are {listed(map(figure, elsewhere))}."
        if words < RARE_BELOW:
            summary += f" Fewer than {RARE_BELOW} words are too few to rely on."
        return Construction(
            pattern=self.pattern,
            scored=self.scored,
            words=words,
            sentences=len(own),
            uas=round(uas[0], 2),
            las=round(las[0], 2),
            uas_interval=ends[0],
            las_interval=ends[1],
            elsewhere_uas=elsewhere[0],
            elsewhere_las=elsewhere[1],
            summary=summary,
            notes=self.notes,
        )

    def _elsewhere(self, right: Bool[np.ndarray, " word"], gold: np.ndarray) -> float | None:
        labels, counts = np.unique(gold[self.chosen], return_counts=True)
        others = [right[(gold == label) & ~self.chosen] for label in labels]
        if not all(map(len, others)):
            return None
        return round(100 * float(np.average([each.mean() for each in others], weights=counts)), 2)
