"""What the control study found. Its fields use the paper's word `probe` for a method of ranking heads."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from jaxtyping import Float
from pydantic import model_validator

from ipbp_core.errors import InputError, require_choice
from ipbp_core.evaluation.bootstrap import Interval
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.names import (
    ALL_RELATIONS,
    CONTROL_TASKS,
    HELD_OUT_SETS,
    ControlTaskName,
    DirectionName,
    RankingName,
    SetName,
)
from ipbp_core.record import TreebankRecord
from ipbp_core.studies.result import Claim, HeldOutStudyResult, claims_table, settings_text
from ipbp_core.tables.measures import falling
from ipbp_core.tabular import Rows, Tabular

BEST_HEADS = 5
CONDITIONS: dict[str, tuple[ControlTaskName, ...]] = {
    {0: "none", 3: "all"}.get(size, "+".join(chosen)): chosen
    for size in range(4)
    for chosen in combinations(CONTROL_TASKS, size)
}
_MAX_WEIGHT = 100

BySet = dict[SetName, list[float]]
"""A figure for every head, layer by layer, for each set that has instances."""
_SET_TITLES = {
    "real": "real instances",
    "uncommon": "uncommon word pairs",
    "rws": "random word substitutions, where lower is better",
    "rlm": "random label matchings, where lower is better",
}


def require_weight(weight: float) -> None:
    if not (math.isfinite(weight) and 0 <= weight <= _MAX_WEIGHT):
        raise InputError(f"The controls' weight λ is {weight}. Give a number from 0 to {_MAX_WEIGHT}.")


def controlled(
    sets: Mapping[SetName, Float[np.ndarray, "*batch head"] | Sequence[float]],
    controls: Sequence[ControlTaskName],
    weight: float,
) -> Float[np.ndarray, "*batch head"] | None:
    """The score on real instances, less λ times the mean score on the controls. None if a set has no instance."""
    if "real" not in sets or any(name not in sets for name in controls):
        return None
    penalty = np.array([sets[name] for name in controls]).mean(0) if controls else 0
    # Rounded, so that heads whose scores are equal are tied whatever the order of the arithmetic.
    scores: np.ndarray = np.round(np.asarray(sets["real"]) - weight * penalty, 6)
    return scores


def overlap(one: Float[np.ndarray, " head"], other: Float[np.ndarray, " head"]) -> Float[np.ndarray, " k"]:
    """For k from 1, the percent of the top k heads that two rankings share."""
    shared_from = np.maximum(falling(one).argsort(), falling(other).argsort())
    shared: np.ndarray = 100 * np.bincount(shared_from, minlength=len(one)).cumsum() / np.arange(1, len(one) + 1)
    return shared


class ControlSettings(Frozen):
    weight: float
    """λ."""
    direction: DirectionName
    forms: Literal["wordnet", "treebank"]
    """Where the forms for `rws` came from."""
    grammar_checked: bool
    """Whether a LanguageTool server confirmed each `rws` sentence as ungrammatical."""
    corpus: str
    """Where co-occurrences for `uncommon` were counted."""
    mask_token: str
    limit: int | None
    seed: int


class AccuracyRow(Frozen):
    """The mean held-out ACC@3 of the five heads that one condition ranks best on the training split."""

    probe: RankingName
    condition: str
    relation: str
    """`all` is the mean over the relations that have every set."""
    set: SetName
    acc_at_3: float | None
    """In percent. On `rws` and `rlm` lower is better."""
    interval: Interval | None
    """95%, by bootstrap over held-out sentences, with the five heads fixed."""
    change: float | None
    """From the condition `none`. Its interval is paired."""
    change_interval: Interval | None
    instances: int
    reason: str | None
    """Why figures are null."""


class Consistency(Frozen):
    """Spearman's ρ over heads, averaged over pairs of rankings and over relations."""

    condition: str
    rho: float | None
    interval: Interval | None
    """1.96 bootstrap standard errors either side. `mi` has none, since its densities are not resampled."""
    change: float | None
    change_interval: Interval | None
    least: float | None
    """Of any one pair, averaged over relations."""
    most: float | None


class Agreement(Consistency):
    """Between the paper's probes, on the training split."""

    matrix: list[list[float | None]]
    """Between all of `probes`, `mi` included."""


class Robustness(Consistency):
    """Between one probe's rankings on the held-out split and on each of its slices."""

    probe: RankingName
    layer_shares: list[float]
    """Percent of the slices' top five heads in each layer."""


class Coverage(Frozen):
    relation: str
    split: Literal["train", "held-out"]
    set: SetName
    instances: int
    share: float
    """Percent of the real instances that have a counterpart in this set."""
    chance: float | None
    """ACC@3 of a random ranking; null with no instances."""


class HeadFigures(Frozen):
    """One probe's score for each head in percent: ACC@3, or under `mi` the share of entropy removed."""

    relation: str
    probe: RankingName
    train: BySet
    slices: dict[str, BySet]
    """On each held-out slice that has at least ten instances."""
    held_out: BySet
    """Always ACC@3."""


class Sample(Frozen):
    relation: str
    set: SetName
    words: tuple[str, ...]
    governor: int
    dependent: int


class ControlFindings(HeldOutStudyResult):
    study: Literal["controls"] = "controls"
    coreference: TreebankRecord | None
    """The file that was split by document for `coref`, if one was named."""
    settings: ControlSettings
    relations: tuple[str, ...]
    probes: tuple[RankingName, ...]
    skipped: dict[str, str]
    """The relations that could not be studied, each with the cause."""
    notes: tuple[str, ...]
    rows: tuple[AccuracyRow, ...]
    agreement: tuple[Agreement, ...]
    robustness: tuple[Robustness, ...]
    coverage: tuple[Coverage, ...]
    claims: tuple[Claim, ...]
    samples: tuple[Sample, ...]
    """Each real instance is followed by its counterparts."""
    samples_from: Literal["treebank", "built-in"]
    heads: tuple[HeadFigures, ...]

    @model_validator(mode="after")
    def _every_head(self) -> Self:
        tables = [table for each in self.heads for table in (each.train, each.held_out, *each.slices.values())]
        sizes = {len(figures) for table in tables for figures in table.values()}
        ranked = {each.relation for each in self.heads}
        if sizes != {self.model.layers * self.model.heads} or ranked != set(self.relations):
            raise ValueError("a relation or a head has no figure")
        if not all("real" in table for each in self.heads for table in (each.train, *each.slices.values())):
            raise ValueError("the figures on real instances are missing")
        return self


class ProbeRanking(Frozen):
    """Lists have an entry for every head, layer by layer."""

    probe: RankingName
    scores: list[float]
    """Real less λ times control, on the training split."""
    real: list[float]
    control: list[float] | None
    """The mean over the chosen controls, or over all that have instances if none is chosen."""
    order: list[int]
    """Heads from best to worst."""
    uncontrolled_order: list[int]
    held_out: dict[SetName, float]
    """Mean ACC@3 of the best five."""
    uncontrolled_held_out: dict[SetName, float]
    slice_heads: dict[str, list[int]]
    """The best five on each held-out slice."""


class Overlap(Frozen):
    probes: tuple[RankingName, RankingName]
    shared: list[float]
    """For k from 1, the percent of the top k heads that both have."""


class Ranking(Frozen, Tabular):
    relation: str
    controls: tuple[ControlTaskName, ...]
    weight: float
    heads: int
    """In each layer of the model."""
    layer_numbers: tuple[int, ...]
    """The model's own number for each layer that attends."""
    probes: tuple[ProbeRanking, ...]
    agreement: list[list[float | None]]
    """Spearman's ρ between the probes' scores; null for a probe that scores every head alike."""
    overlaps: tuple[Overlap, ...]

    def _rows(self) -> Rows:
        for each in self.probes:
            for rank, place in enumerate(each.order, 1):
                row, head = divmod(place, self.heads)
                yield {
                    "probe": each.probe,
                    "rank": rank,
                    "layer": self.layer_numbers[row],
                    "head": head,
                    "score": each.scores[place],
                    "real": each.real[place],
                    "control": each.control[place] if each.control else None,
                    "relation": self.relation,
                    "controls": self.controls,
                    "weight": self.weight,
                }


class ControlStudy(ControlFindings):
    def ranking(
        self, relation: str, controls: Sequence[ControlTaskName] = ("rws", "rlm"), weight: float = 1.0
    ) -> Ranking:
        """Every probe's ranking of the heads for one relation, under these controls with weight λ."""
        require_choice("relation", relation, self.relations)
        require_weight(weight)
        for name in controls:
            require_choice("control", name, CONTROL_TASKS)
        controls = [name for name in CONTROL_TASKS if name in controls]
        probes = [_rank(each, controls, weight) for each in self.heads if each.relation == relation]
        scores = np.array([each.scores for each in probes])
        return Ranking(
            relation=relation,
            controls=tuple(controls),
            weight=weight,
            heads=self.model.heads,
            layer_numbers=self.model.layer_numbers,
            probes=tuple(probes),
            agreement=nulled(spearman(scores)),
            overlaps=tuple(
                Overlap(probes=(probes[a].probe, probes[b].probe), shared=overlap(*scores[[a, b]]).round(1).tolist())
                for a, b in combinations(range(len(probes)), 2)
            ),
        )

    def _rows(self) -> Rows:
        return self._with_origin(self.rows, self.settings)

    def findings(self) -> list[str]:
        key = (
            "The claims are those of Ma et al. (2023). ACC@3 is the percent of instances in which a head puts the "
            "dependent among its top three words. Of the control tasks, `rws` substitutes a word form, `rlm` picks an "
            "unrelated word as the dependent, and `rand` picks one by an arbitrary rule."
        )
        return [self._basis, key, *self.skipped.values(), *self.notes]

    def to_markdown(self) -> str:
        settings = settings_text(self.settings)
        about = (
            f"Heads were ranked on {self.train.sentences:,} sentences of {self.train.name} and scored on "
            f"{self.held_out.sentences:,} of {self.held_out.name}. Relations: {', '.join(self.relations)}. "
            f"Settings: {settings}. Brackets hold 95% bootstrap intervals over sentences."
        )
        parts = [
            f"# Control tasks for {markdown_text(self.model.name)}",
            *map(markdown_text, (about, *self.skipped.values(), *self.notes)),
            "## The paper's claims",
            claims_table(self.claims),
        ]
        cells = {(x.probe, x.condition, x.relation, x.set): figure(x.acc_at_3, x.interval) for x in self.rows}
        for name in HELD_OUT_SETS:
            rows = [(x, *(cells[probe, x, ALL_RELATIONS, name] for probe in self.probes)) for x in CONDITIONS]
            parts += [f"## ACC@3 on {_SET_TITLES[name]}", markdown_table(("Control", *self.probes), rows)]
        by_relation = [
            (relation, condition, *(cells[probe, condition, relation, "real"] for probe in self.probes))
            for relation in self.relations
            for condition in ("none", "rws+rlm")
        ]
        by_slices = {(each.probe, each.condition): _consistency(each) for each in self.robustness}
        layers = [
            (x.probe, x.condition, *x.layer_shares) for x in self.robustness if x.condition in ("none", "rws+rlm")
        ]
        covered = [(x.relation, x.split, x.set, x.instances, figure(x.share), figure(x.chance)) for x in self.coverage]
        parts += [
            "## ACC@3 on real instances, by relation",
            markdown_table(("Relation", "Control", *self.probes), by_relation),
            "## Agreement between probes, as Spearman's ρ",
            self._agreement(),
            "## Agreement between slices, as Spearman's ρ",
            markdown_table(
                ("Control", *self.probes), [(x, *(by_slices[probe, x] for probe in self.probes)) for x in CONDITIONS]
            ),
            "## Percent of the slices' top five heads in each layer",
            markdown_table(("Probe", "Control", *self.model.layer_numbers), layers),
            "## Coverage",
            markdown_table(("Relation", "Split", "Set", "Instances", "% of real", "ACC@3 by chance"), covered),
        ]
        return "\n\n".join(parts) + "\n"

    def _agreement(self) -> str:
        rows = [
            (
                each.condition,
                _consistency(each),
                f"{figure(each.least, digits=2)} to {figure(each.most, digits=2)}",
                *(figure(rho, digits=2) for rho in each.matrix[-1][:-1]),
            )
            for each in self.agreement
        ]
        with_mi = [f"mi with {probe}" for probe in self.probes[:-1]]
        return markdown_table(("Control", "The paper's probes, mean", "Range", *with_mi), rows)


def nulled(values: np.ndarray) -> Any:
    return np.where(np.isnan(values), None, values.round(3)).tolist()  # type: ignore[call-overload]


def _consistency(found: Consistency) -> str:
    return figure(found.rho, found.interval, 2)


def _rank(figures: HeadFigures, controls: Sequence[ControlTaskName], weight: float) -> ProbeRanking:
    scores = controlled(figures.train, controls, weight)
    if scores is None:
        missing = " or ".join(name for name in controls if name not in figures.train)
        raise InputError(f"No instance of {figures.relation} could be made for {missing}. Turn that control off.")
    order = falling(scores)
    uncontrolled = falling(np.array(figures.train["real"]))
    shown = [figures.train[name] for name in controls or CONTROL_TASKS if name in figures.train]
    slices = {name: controlled(sets, controls, weight) for name, sets in figures.slices.items()}
    return ProbeRanking(
        probe=figures.probe,
        scores=scores.tolist(),
        real=figures.train["real"],
        control=np.mean(shown, 0).round(2).tolist() if shown else None,
        order=order.tolist(),
        uncontrolled_order=uncontrolled.tolist(),
        held_out=_of_best(figures.held_out, order),
        uncontrolled_held_out=_of_best(figures.held_out, uncontrolled),
        slice_heads={name: falling(each)[:BEST_HEADS].tolist() for name, each in slices.items() if each is not None},
    )


def _of_best(sets: BySet, order: np.ndarray) -> dict[SetName, float]:
    return {name: round(float(np.array(values)[order[:BEST_HEADS]].mean()), 2) for name, values in sets.items()}
