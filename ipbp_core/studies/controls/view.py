"""A finished control study, ranked again under any controls and weight, and as tables."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ipbp_core.errors import InputError, require_choice
from ipbp_core.evaluation.correlation import spearman
from ipbp_core.export.tables import figure, markdown_table, markdown_text
from ipbp_core.frozen import Frozen
from ipbp_core.options import ALL_RELATIONS, CONTROL_TASKS, HELD_OUT_SETS, ControlTaskName, RankingName, SetName
from ipbp_core.studies.claims import claims_table
from ipbp_core.studies.controls.ranking import BEST_HEADS, CONDITIONS, controlled, overlap, ranked, require_weight
from ipbp_core.studies.controls.result import BySet, Consistency, ControlFindings, HeadFigures
from ipbp_core.studies.result import settings_text
from ipbp_core.tabular import Rows, Tabular

_SET_TITLES = {
    "real": "real instances",
    "uncommon": "uncommon word pairs",
    "rws": "random word substitutions, where lower is better",
    "rlm": "random label matchings, where lower is better",
}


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
    probes: tuple[ProbeRanking, ...]
    agreement: list[list[float | None]]
    """Spearman's ρ between the probes' scores; null for a probe that scores every head alike."""
    overlaps: tuple[Overlap, ...]

    def _rows(self) -> Rows:
        for each in self.probes:
            for rank, place in enumerate(each.order, 1):
                layer, head = divmod(place, self.heads)
                yield {
                    "probe": each.probe,
                    "rank": rank,
                    "layer": layer,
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
            probes=tuple(probes),
            agreement=nulled(spearman(scores)),
            overlaps=tuple(
                Overlap(probes=(probes[a].probe, probes[b].probe), shared=overlap(*scores[[a, b]]).round(1).tolist())
                for a, b in combinations(range(len(probes)), 2)
            ),
        )

    def _rows(self) -> Rows:
        return self._with_origin(self.rows, self.settings)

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
            markdown_table(("Probe", "Control", *range(self.model.layers)), layers),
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
    order = ranked(scores)
    uncontrolled = ranked(np.array(figures.train["real"]))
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
        slice_heads={name: ranked(each)[:BEST_HEADS].tolist() for name, each in slices.items() if each is not None},
    )


def _of_best(sets: BySet, order: np.ndarray) -> dict[SetName, float]:
    return {name: round(float(np.array(values)[order[:BEST_HEADS]].mean()), 2) for name, values in sets.items()}
