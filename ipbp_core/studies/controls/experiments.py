"""The paper's three experiments, from the tallies of the two splits.

A head's controlled score is its result on real instances, less λ times its mean result on the chosen control tasks.
It is the difference of two estimates and is noisier than either, so its rank correlations depend on the sample's size.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from jaxtyping import Float

from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, interval, observed, verdict
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.export.tables import figure
from ipbp_core.head_ids import ModelShape
from ipbp_core.names import ALL_RELATIONS, HELD_OUT_SETS, RANKING_SETS, SETS, SLICES, RankingName, SetName
from ipbp_core.studies.controls.result import (
    BEST_HEADS,
    CONDITIONS,
    AccuracyRow,
    Agreement,
    Coverage,
    HeadFigures,
    Robustness,
    controlled,
    nulled,
)
from ipbp_core.studies.controls.tally import TOP, WHOLE, Tally
from ipbp_core.studies.result import Claim
from ipbp_core.tables.measures import falling

_SMALLEST_SLICE = 10
_BOTH = "rws+rlm"

Scores = dict[SetName, Float[np.ndarray, "draw method head"]]


class Experiments:
    """Figures are arrays as `Bootstrap` makes them: the observed value, then the resamples'."""

    def __init__(
        self, train: Tally, held_out: Tally, relations: Sequence[str], model: ModelShape, weight: float, seed: int
    ) -> None:
        self._train = train
        self._held_out = held_out
        self._relations = relations
        self._methods = train.methods
        self._model = model
        self._weight = weight
        self._bootstraps = {tally: Bootstrap(int(tally.sentences.max()) + 1, seed) for tally in (train, held_out)}
        self.heads: list[HeadFigures] = []
        self._accuracies: dict[tuple[RankingName, str, str, SetName], np.ndarray] = {}
        between: dict[str, list[np.ndarray]] = {name: [] for name in CONDITIONS}
        across: dict[str, list[np.ndarray]] = {name: [] for name in CONDITIONS}
        self._top_layers = {name: np.zeros((len(self._methods), model.layers)) for name in CONDITIONS}
        # Every mean is over the same relations, or the conditions could not be compared.
        made = {
            x: sum(bool(len(each.chosen(x, name))) for each in (train, held_out) for name in SETS) for x in relations
        }
        self.averaged = [relation for relation, sets in made.items() if sets == max(made.values())]
        for relation in relations:
            trained = self._scores(train, relation, WHOLE)
            parts = [self._scores(held_out, relation, part) for part in range(WHOLE + 1)]
            self._record_heads(relation, trained, parts)
            for name, controls in CONDITIONS.items():
                if (scores := controlled(trained, controls, weight)) is not None:
                    self._score_best(relation, name, falling(scores[0])[:, :BEST_HEADS])
                    if relation in self.averaged:
                        between[name].append(spearman(scores))
                        across[name].append(self._across_slices(name, parts))
        self._between = {name: _mean(found) for name, found in between.items()}
        """`[draw, method, method]`"""
        self._across = {name: _mean(found) for name, found in across.items()}
        """`[draw, method, pair of slices]`"""
        self._average_relations()

    def rows(self) -> Iterator[AccuracyRow]:
        for key in product(self._methods, CONDITIONS, (*self._relations, ALL_RELATIONS), HELD_OUT_SETS):
            method, condition, relation, name = key
            found = self._accuracies.get(key)
            change = self._change(*key)
            counted = self.averaged if relation == ALL_RELATIONS else [relation]
            reason = None if interval(found) else "An interval needs at least two sentences."
            if found is None:
                reason = "No instance could be made for this set, or for one of this condition's controls."
            yield AccuracyRow(
                probe=method,
                condition=condition,
                relation=relation,
                set=name,
                acc_at_3=observed(found),
                interval=interval(found),
                change=observed(change),
                change_interval=interval(change),
                instances=sum(len(self._held_out.chosen(each, name)) for each in counted),
                reason=reason,
            )

    def agreement(self) -> Iterator[Agreement]:
        size = len(self._methods)
        for name, matrix in self._between.items():
            figures = _consistency(self._paper_pairs(name), self._paper_pairs("none"))
            yield Agreement(
                condition=name, matrix=nulled(np.full((size, size), np.nan) if matrix is None else matrix[0]), **figures
            )

    def robustness(self) -> Iterator[Robustness]:
        for (index, method), name in product(enumerate(self._methods), CONDITIONS):
            draws = slice(1 if method == "mi" else None)
            own, plain = (None if x is None else x[draws, index] for x in (self._across[name], self._across["none"]))
            tops = self._top_layers[name][index]
            shares = (100 * tops / max(tops.sum(), 1)).round(1).tolist()
            yield Robustness(condition=name, probe=method, layer_shares=shares, **_consistency(own, plain))

    def coverage(self) -> Iterator[Coverage]:
        splits = ((self._train, RANKING_SETS), (self._held_out, SETS))
        for relation, (tally, sets) in product(self._relations, splits):
            for name in sets:
                chances = [min(1, TOP / (len(tally.instances[i].words) - 1)) for i in tally.chosen(relation, name)]
                yield Coverage(
                    relation=relation,
                    split="train" if tally is self._train else "held-out",
                    set=name,
                    instances=len(chances),
                    share=round(100 * len(chances) / len(tally.chosen(relation, "real")), 1),
                    chance=round(100 * float(np.mean(chances)), 1) if chances else None,
                )

    def claims(self) -> Iterator[Claim]:
        """Each is about `rws+rlm`, averaged over the paper's methods and over relations."""

        def gain(name: SetName, against: str = "none") -> np.ndarray | None:
            changes = [self._change(method, _BOTH, ALL_RELATIONS, name, against) for method in self._methods[:-1]]
            return _mean([each for each in changes if each is not None])

        def of_accuracy(claim: str, sign: Any, *names: SetName, against: str = "none") -> Claim:
            gains = {name: gain(name, against) for name in names}
            told = [f"{name} {figure(observed(x), interval(x), signed=True)}" for name, x in gains.items()]
            return Claim(
                claim=claim,
                verdict=verdict([interval(each) for each in gains.values()], sign),
                evidence=f"ACC@3 under {_BOTH} less that under {against}: {', '.join(told)}.",
            )

        def of_rho(claim: str, pairs: dict[str, np.ndarray | None], against: str = "none") -> Claim:
            found = _consistency(pairs[_BOTH], pairs[against])
            before = _consistency(pairs[against], None)["rho"]
            return Claim(
                claim=claim,
                verdict=verdict([found["change_interval"]]),
                evidence=f"Mean ρ is {figure(before, digits=2)} under {against} and {figure(found['rho'], digits=2)} "
                f"under {_BOTH}: {figure(found['change'], found['change_interval'], 2, signed=True)}.",
            )

        between = {name: self._paper_pairs(name) for name in CONDITIONS}
        across = {name: x if x is None else x[:, :-1].reshape(len(x), -1) for name, x in self._across.items()}
        yield of_accuracy("The controls raise accuracy on real instances.", 1, "real")
        yield of_accuracy("They raise it on uncommon word pairs.", 1, "uncommon")
        yield of_accuracy("They lower it on the negative sets.", -1, "rws", "rlm")
        yield of_accuracy("They beat the random control on real instances.", 1, "real", against="rand")
        yield of_rho("They make the probes agree more.", between)
        yield of_rho("They do so more than the random control does.", between, "rand")
        yield of_rho("They make rankings agree more across slices.", across)

    def _scores(self, tally: Tally, relation: str, part: int) -> Scores:
        """What heads are ranked by. Under `mi`, every draw has the observed value."""
        found: Scores = {}
        if part != WHOLE and len(tally.chosen(relation, "real", part)) < _SMALLEST_SLICE:
            return found
        for name in RANKING_SETS:
            if len(chosen := tally.chosen(relation, name, part)):
                times = self._bootstraps[tally].times[:, tally.sentences[chosen]].astype(float)
                with np.errstate(invalid="ignore"):
                    scores = 100 * np.tensordot(times, tally.hits(chosen), 1) / times.sum(1)[:, None, None]
                scores[:, -1] = tally.information(relation, name, part)
                found[name] = scores.round(2)
        return found

    def _record_heads(self, relation: str, trained: Scores, parts: Sequence[Scores]) -> None:
        chosen = {name: self._held_out.chosen(relation, name) for name in SETS}
        held_out = {name: 100 * self._held_out.hits(x).mean(0, dtype=float) for name, x in chosen.items() if len(x)}
        for index, method in enumerate(self._methods):
            train, *slices = ({name: x[0, index].tolist() for name, x in each.items()} for each in (trained, *parts))
            self.heads.append(
                HeadFigures(
                    relation=relation,
                    probe=method,
                    train=train,
                    slices={name: sets for name, sets in zip(SLICES, slices, strict=False) if sets},
                    held_out={name: values[index].round(2).tolist() for name, values in held_out.items()},
                )
            )

    def _score_best(self, relation: str, condition: str, best: np.ndarray) -> None:
        tally = self._held_out
        for name in HELD_OUT_SETS:
            if len(chosen := tally.chosen(relation, name)):
                hits = np.take_along_axis(tally.hits(chosen), best[None], 2).mean(2)
                for method, own in zip(self._methods, hits.T, strict=True):
                    percent = self._bootstraps[tally].percent(own, tally.sentences[chosen])
                    self._accuracies[method, condition, relation, name] = percent

    def _across_slices(self, condition: str, parts: Sequence[Scores]) -> Float[np.ndarray, "draw method pair"]:
        scores = [controlled(sets, CONDITIONS[condition], self._weight) for sets in parts]
        blank = np.full_like(parts[WHOLE]["real"], np.nan)
        for each in (each for each in scores[:WHOLE] if each is not None):
            for method, heads in enumerate(falling(each[0])[:, :BEST_HEADS]):
                np.add.at(self._top_layers[condition][method], heads // self._model.heads, 1)
        matrix = spearman(np.stack([blank if each is None else each for each in scores], 2))
        return matrix[(..., *np.triu_indices(len(scores), 1))]

    def _average_relations(self) -> None:
        for method, condition, name in product(self._methods, CONDITIONS, HELD_OUT_SETS):
            found = [self._accuracies.get((method, condition, relation, name)) for relation in self.averaged]
            if all(each is not None for each in found):
                self._accuracies[method, condition, ALL_RELATIONS, name] = np.mean(np.array(found), 0)

    def _change(
        self, method: RankingName, condition: str, relation: str, name: SetName, against: str = "none"
    ) -> np.ndarray | None:
        after, before = (self._accuracies.get((method, each, relation, name)) for each in (condition, against))
        return None if after is None or before is None else after - before

    def _paper_pairs(self, condition: str) -> Float[np.ndarray, "draw pair"] | None:
        matrix = self._between[condition]
        return None if matrix is None else matrix[(..., *np.triu_indices(len(self._methods) - 1, 1))]


def _mean(values: Sequence[np.ndarray] | np.ndarray, axis: int = 0) -> np.ndarray | None:
    """Over what is defined."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis) if len(values) else None


def _consistency(pairs: np.ndarray | None, uncontrolled: np.ndarray | None) -> dict[str, Any]:
    rho, before = (None if each is None else _mean(each, 1) for each in (pairs, uncontrolled))
    change = None if rho is None or before is None else rho - before
    defined = [] if pairs is None else pairs[0][~np.isnan(pairs[0])].round(3).tolist()
    return {
        "rho": observed(rho, 3),
        "interval": _around(rho),
        "change": observed(change, 3),
        "change_interval": _around(change),
        "least": min(defined, default=None),
        "most": max(defined, default=None),
    }


def _around(values: np.ndarray | None) -> Interval | None:
    """Resampling adds noise, which lowers a correlation, so percentiles would not be centred on the observed one."""
    if values is None or np.isnan(values[0]) or np.isnan(values[1:]).all():
        return None
    reach = 1.96 * float(np.nanstd(values[1:]))
    return round(float(values[0]) - reach, 3), round(float(values[0]) + reach, 3)
