"""A file's flows, summed by the paths of their two words in the probe's tree, so that sentences of any length line up.

They are ranked on one half of the pairs. On the other half the best are switched off, and so are random ones.
"""

from __future__ import annotations

import random
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from jaxtyping import Float

from ipbp_core.compute.passes import Accumulator, expect, steps
from ipbp_core.corpus.minimal_pairs import MinimalPair
from ipbp_core.corpus.sentence import Tree, base_label
from ipbp_core.errors import InputError, counted, listed
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, observed
from ipbp_core.head_ids import Head
from ipbp_core.inference.flows import PlacedFlow, TracedPair, flows_of, margins_without
from ipbp_core.inference.given import traced_sentences
from ipbp_core.inference.minimal_pairs import step_groups
from ipbp_core.inference.parsing import Parsing
from ipbp_core.options import TreeOptions
from ipbp_core.studies.pairs.path_flows import FlowCheck, Path, PathFlow, PathFlows
from ipbp_core.text.sentences import Languages

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel
    from ipbp_core.studies.table import ProbeSubject


_MOST_ROUTES = 2000
_LISTED = 20
_TOLD = 3
_NOUNS = {
    **dict.fromkeys(("nsubj", "csubj"), "subject"),
    **dict.fromkeys(("ccomp", "xcomp"), "complement"),
    "acl": "attached clause",
    "advcl": "adverbial clause",
    "advmod": "adverb",
    "amod": "adjective",
    "appos": "apposition",
    "aux": "auxiliary",
    "case": "preposition",
    "case:post": "case marker",
    "cc": "conjunction",
    "compound": "compounded word",
    "conj": "conjunct",
    "cop": "copula",
    "det": "determiner",
    "expl": "expletive",
    "flat": "further name",
    "iobj": "indirect object",
    "mark": "subordinator",
    "nmod": "modifying noun",
    "nummod": "numeral",
    "obj": "object",
    "obl": "oblique",
    "punct": "punctuation",
}


def paths_from(word: int, tree: Tree) -> list[Path]:
    """Each word's path from `word`."""

    def ancestors(of: int) -> list[int]:
        return [of, *ancestors(tree.governors[of - 1])] if of else []

    def step(to: int) -> str:
        label = base_label(tree.labels[to - 1])
        return "case:post" if label == "case" and to > tree.governors[to - 1] else label

    above = ancestors(word)
    if step(word) in ("aux", "cop") and len(above) > 1:
        above = above[1:]
    paths: list[Path] = []
    for other in range(1, len(tree.governors) + 1):
        own = ancestors(other)
        below = [each for each in own if each not in above]
        path = ("governor",) * above.index(own[len(below)]) + tuple(map(step, reversed(below)))
        paths.append(() if other == word else path or ("predicate",))
    return paths


def _named(path: Path) -> str:
    # In a tree a preposition hangs from the noun after it. A subject or an object has none of its own to be taken for.
    if path[-3:] in (("nsubj", "nmod", "case"), ("obj", "nmod", "case")):
        path = (*path[:-2], "case")
    return "the " + "’s ".join(_NOUNS.get(step, step) for step in path) if path else "the word that differs"


def in_words(head: Head, query: Path, key: Path) -> str:
    if query == key:
        return f"{head} reads {_named(key)}, at that word itself"
    return f"{head} reads {_named(key)}, at {_named(query)}"


def _leading(flows: Sequence[PathFlow]) -> str:
    return " ".join(
        f"At {_named(query)}, {listed(f'{Head(x.layer, x.head)} reads {_named(x.key)}' for x in own)}."
        for query, own in groupby(flows, lambda each: each.query)
    )


class _Route(NamedTuple):
    query: Path
    key: Path


@dataclass(frozen=True)
class _Routed:
    """A pair, with the queries and keys that each route stands for in it. ROOT has no path, and so is on no route."""

    pair: TracedPair
    routes: dict[_Route, list[tuple[int, int]]]

    @classmethod
    def of(cls, pair: TracedPair, tree: Tree, *, causal: bool) -> _Routed:
        paths = paths_from(pair.word, tree)
        routes: dict[_Route, list[tuple[int, int]]] = {}
        for query, key in sorted(pair.readings(causal=causal)):
            if query and key:
                routes.setdefault(_Route(paths[query - 1], paths[key - 1]), []).append((query, key))
        return cls(pair, routes)

    def placed(self, flows: Sequence[tuple[int, _Route]]) -> list[PlacedFlow]:
        return [(place, *words) for place, route in flows for words in self.routes.get(route, ())]


class FlowStudy:
    """One file's flows. `rank` needs gradients, and `check` comes after it.

    A pair that cannot be traced, as where one sentence only goes on after the other, is left out.
    """

    def __init__(
        self,
        subject: ProbeSubject,
        model: LanguageModel,
        halves: tuple[Sequence[MinimalPair], Sequence[MinimalPair]],
        sizes: Sequence[int],
    ) -> None:
        self._subject = subject
        self._model = model
        self._sizes = sizes
        self._sentences = []
        self._pairs: tuple[list[TracedPair], list[TracedPair]] = ([], [])
        languages = Languages(subject.probe.record.languages, subject.probe.conventions)
        for half, traced in zip(halves, self._pairs, strict=True):
            for pair in half:
                with suppress(InputError):
                    good, bad = traced_sentences(pair.good, pair.bad, subject.context.settings, languages)
                    traced.append(TracedPair.of(good, bad, model))
                    self._sentences.append(good)
        self._scoring: list[_Routed] = []
        self._best: list[tuple[int, _Route]] = []
        self._listed: list[PathFlow] = []
        if all(self._pairs):
            ranking, scoring = (sum(pair.pieces for pair in half) for half in self._pairs)
            expect(sum(len(each.words) for each in self._sentences) + ranking + (1 + 2 * len(sizes)) * scoring)

    def rank(self) -> None:
        if not all(self._pairs):
            return
        model, usual = self._model, TreeOptions()
        runtime = self._subject.runtime
        parsing = Parsing("", runtime, self._sentences, usual.method(runtime.record), usual.decoder, None)
        parsed = parsing.parse(self._sentences, progress=self._subject.context.progress)
        trees = (Tree(tuple(x.head for x in each.words), tuple(x.deprel for x in each.words)) for each in parsed)
        ranking, self._scoring = ([_Routed.of(x, next(trees), causal=model.causal) for x in own] for own in self._pairs)
        common = Counter(route for each in ranking for route in each.routes).most_common(_MOST_ROUTES)
        means = self._sums(ranking, [route for route, _ in common]) / len(ranking)
        for at in means.flatten().argsort(descending=True, stable=True)[: max(_LISTED, *self._sizes)].tolist():
            row, place = divmod(at, means.shape[1])
            (route, count), head = common[row], Head.at(place, model)
            self._best.append((place, route))
            figures = {"value": round(float(means[row, place]), 5), "share": round(100 * count / len(ranking), 1)}
            named = {**head._asdict(), **route._asdict(), "sentence": in_words(head, *route)}
            self._listed.append(PathFlow.model_validate(named | figures))

    def _sums(self, pairs: Sequence[_Routed], routes: Sequence[_Route]) -> Float[torch.Tensor, "route head"]:
        rows = {route: row for row, route in enumerate(routes)}
        sums = Accumulator(torch.zeros(len(routes), self._model.layers * self._model.heads, dtype=torch.float64))
        for group in self._groups("Tracing flows", pairs, sums, [each.routes for each in pairs]):
            for index, _, table in flows_of(self._model, [pairs[at].pair for at in group]):
                own = pairs[group[index]].routes
                if cells := [(rows[route], *words) for route in own if route in rows for words in own[route]]:
                    row, query, key = torch.tensor(cells).T
                    sums.tensor.index_add_(0, row, table[:, query, key].T.double())
        return sums.tensor

    def _groups(self, what: str, pairs: Sequence[_Routed], kept: Accumulator, given: object) -> Iterator[list[int]]:
        """The probe's trees can change while a job is stopped, so saved work is tied to what it was `given`."""
        groups = step_groups([each.pair.pieces for each in pairs])
        work = [sum(pairs[at].pair.pieces for at in group) for group in groups]
        identity = (*self._model.identity_with_means, zlib.crc32(repr(given).encode()))
        for step in steps(what, work, [kept], identity, show=self._subject.context.progress):
            yield groups[step]

    def check(self, seed: int) -> PathFlows | None:
        """There is no result if no pair has a flow, as when all differ at a causal model's first word."""
        if not self._best:
            return None
        rng = random.Random(seed)
        cases: list[tuple[_Routed, list[PlacedFlow]]] = []
        for each in self._scoring:  # each pair gets random flows of its own, so intervals take in their spread
            chosen = ((best, self._like(best, rng)) for best in (self._best[:size] for size in self._sizes))
            cases += [(each, each.placed(flows)) for flows in ([], *chain.from_iterable(chosen))]
        margins = Accumulator(torch.zeros(len(cases), dtype=torch.float64))
        for group in self._groups("Switching flows off", [x for x, _ in cases], margins, [off for _, off in cases]):
            found = margins_without(self._model, [(cases[at][0].pair, cases[at][1]) for at in group])
            margins.tensor[group] = torch.tensor(found, dtype=torch.float64)
        return self._result(margins.tensor.view(len(self._scoring), -1).T.numpy(), seed)

    def _like(self, best: Sequence[tuple[int, _Route]], rng: random.Random) -> list[tuple[int, _Route]]:
        """As many flows on the same routes and in the same layers. They are other heads', while there are any."""
        heads = self._model.heads
        drawn = []
        for (row, route), count in Counter((place // heads, route) for place, route in best).items():
            offered = [(row * heads + head, route) for head in rng.sample(range(heads), heads)]
            drawn += sorted(offered, key=best.__contains__)[:count]
        return drawn

    def _result(self, margins: Float[np.ndarray, "condition pair"], seed: int) -> PathFlows:
        scored = margins.shape[1]
        bootstrap = Bootstrap(scored, seed)
        accuracies = [bootstrap.percent(each > 0, np.arange(scored)) for each in margins]

        def figures(condition: int, prefix: str = "") -> dict[str, object]:
            return {
                f"{prefix}accuracy": observed(accuracies[condition]),
                f"{prefix}accuracy_change_interval": interval(accuracies[condition] - accuracies[0]),
                f"{prefix}margin": round(float(margins[condition].mean()), 4),
            }

        checks = [
            FlowCheck.model_validate(
                {"k": min(k, len(self._best))} | figures(2 * at + 1) | figures(2 * at + 2, "random_")
            )
            for at, k in enumerate(self._sizes)
        ]
        told = min(checks, key=lambda each: abs(each.k - _LISTED))
        summary = (
            f"{_leading(self._listed[:_TOLD])} On "
            f"{counted(scored, 'other pair')}, the model picks the good word in {accuracies[0][0]:.0f}%. With the best "
            f"{counted(told.k, 'flow')} off it does in {told.accuracy:.0f}%, and with as many random ones off in "
            f"{told.random_accuracy:.0f}%."
        )
        return PathFlows(
            ranked_on=len(self._pairs[0]),
            scored_on=scored,
            accuracy=round(float(accuracies[0][0]), 2),
            margin=round(float(margins[0].mean()), 4),
            best=tuple(self._listed),
            checks=tuple(checks),
            summary=summary,
        )
