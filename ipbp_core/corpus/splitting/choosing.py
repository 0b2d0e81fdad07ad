"""Choosing edits greedily, as in Brill's transformation-based learning."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping

from ipbp_core.corpus.splitting.contexts import Between, Inside
from ipbp_core.corpus.splitting.conventions import MOST_EDITS, Edit, Outcome

Seen = Mapping[tuple[Inside | Between, Outcome], int]
"""How often each place had each outcome in the treebank."""

_LEAST_GAIN = 2
"""For an edit that generalises. One that names the very word may mend a single place."""


def choose_edits(seen: Seen) -> list[Edit]:
    """Take the edit that mends most places less those that it spoils, apply it, and repeat."""
    table = _Table(seen)
    edits: list[Edit] = []
    while len(edits) < MOST_EDITS and (edit := table.best()):
        table.apply(edit)
        edits.append(edit)
    return edits


class _Table:
    """For each context, how many of its places should have each outcome, and how many are right so far."""

    def __init__(self, seen: Seen) -> None:
        self._wanted = [outcome for _, outcome in seen]
        self._counts = list(seen.values())
        self._current: list[Outcome] = ["join" if isinstance(place, Inside) else "tokens" for place, _ in seen]
        self._contexts = [place.contexts() for place, _ in seen]
        # Only a context with a wrong place can start an edit, or one that an edit has since made wrong.
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for index, contexts in enumerate(self._contexts):
            for context in contexts:
                self._places[context].append(index)
        self._totals: dict[str, Counter[Outcome]] = {}
        self._right: dict[str, int] = {}
        self._queue: list[tuple[int, int, str, Outcome]] = []
        self._offer([index for index, now in enumerate(self._current) if now != self._wanted[index]])

    def best(self) -> Edit | None:
        while self._queue:
            loss, _, context, outcome = heapq.heappop(self._queue)
            if -loss == self._totals[context][outcome] - self._right[context]:  # or else it is out of date
                return Edit(context, outcome, -loss)
        return None

    def apply(self, edit: Edit) -> None:
        changed = [index for index in self._places[edit.context] if self._current[index] != edit.outcome]
        for index in changed:
            mended = (edit.outcome == self._wanted[index]) - (self._current[index] == self._wanted[index])
            self._current[index] = edit.outcome
            for context in self._contexts[index]:
                if context in self._right:
                    self._right[context] += mended * self._counts[index]
        self._offer(changed)

    def _offer(self, indices: list[int]) -> None:
        """Queue the edits that these places' contexts now allow. Of equal gains, the most specific comes first."""
        ranks = {context: rank for index in indices for rank, context in enumerate(self._contexts[index])}
        for context, rank in ranks.items():
            if context not in self._totals:
                self._count(context)
            outcome, total = self._totals[context].most_common(1)[0]
            gain = total - self._right[context]
            if gain >= (_LEAST_GAIN if rank else 1):
                heapq.heappush(self._queue, (-gain, rank, context, outcome))

    def _count(self, context: str) -> None:
        self._totals[context] = Counter()
        self._right[context] = 0
        for index in self._places[context]:
            self._totals[context][self._wanted[index]] += self._counts[index]
            if self._current[index] == self._wanted[index]:
                self._right[context] += self._counts[index]
